//! The Secret Service of Linux and BSD desktops. The `keyring` crate does not do here: it connects
//! once in a process's life, and only to the bus that the environment names.

use std::collections::HashMap;

use secret_service::{
    EncryptionType, Error,
    blocking::{Item, SecretService},
};
use zbus::blocking::connection::Builder;

use super::SERVICE;

pub struct Keyring(SecretService<'static>);

impl Keyring {
    /// MCP clients strip the bus's address from the environment, so the last known one comes first.
    pub fn open(last_address: Option<&str>) -> Option<Self> {
        let connect = |bus: zbus::Result<Builder<'_>>| {
            SecretService::connect_with_existing(EncryptionType::Dh, bus.ok()?.build().ok()?).ok()
        };
        last_address.map(Builder::address).and_then(connect).or_else(|| connect(Builder::session())).map(Self)
    }

    pub fn address(&self) -> Option<String> {
        std::env::var("DBUS_SESSION_BUS_ADDRESS").ok()
    }

    pub fn get(&self, account: &str) -> Result<Option<String>, Error> {
        let secret = self.item(account)?.map(|item| item.get_secret()).transpose()?;
        Ok(secret.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    }

    pub fn set(&self, account: &str, secret: &str) -> Result<(), Error> {
        let collection = self.0.get_default_collection()?;
        if collection.is_locked()? {
            collection.unlock()?;
        }
        let label = format!("Tenon key {account}");
        collection.create_item(&label, attributes(account), secret.as_bytes(), true, "text/plain").map(drop)
    }

    pub fn delete(&self, account: &str) -> Result<(), Error> {
        self.item(account)?.map_or(Ok(()), |item| item.delete())
    }

    /// If it is locked, the desktop asks the person to unlock it.
    fn item(&self, account: &str) -> Result<Option<Item<'_>>, Error> {
        let mut found = self.0.search_items(attributes(account))?;
        match found.unlocked.pop() {
            Some(item) => Ok(Some(item)),
            None => found.locked.pop().map(|item| item.unlock().map(|()| item)).transpose(),
        }
    }
}

fn attributes(account: &str) -> HashMap<&str, &str> {
    HashMap::from([("service", SERVICE), ("username", account)])
}
