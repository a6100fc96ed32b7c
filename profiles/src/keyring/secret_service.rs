//! A second way to read from the Secret Service of Linux and BSD desktops.
//!
//! The `keyring` crate connects once in a process's life, and only to the bus that the environment
//! names. MCP clients strip that name, and a server may outlive the keyring's daemon.

use std::collections::HashMap;

use secret_service::{EncryptionType, Error, blocking::SecretService};
use zbus::blocking::connection::Builder;

use super::{KeyringFault, SERVICE};

/// Nothing, if no service answers at the last known address or at the usual one.
pub fn get(account: &str, last_address: Option<&str>) -> Option<Result<String, KeyringFault>> {
    let service = match last_address.map(Builder::address).and_then(connect) {
        Some(service) => service,
        None => connect(Builder::session())?,
    };
    Some(match read(&service, account) {
        Ok(Some(bytes)) => Ok(String::from_utf8_lossy(&bytes).into_owned()),
        Ok(None) => Err(KeyringFault::Missing),
        Err(cause) => Err(KeyringFault::Locked(cause.to_string())),
    })
}

fn connect(bus: zbus::Result<Builder<'_>>) -> Option<SecretService<'static>> {
    let connection = bus.ok()?.build().ok()?;
    SecretService::connect_with_existing(EncryptionType::Dh, connection).ok()
}

/// If the item is locked, the desktop asks the person to unlock it.
fn read(service: &SecretService<'_>, account: &str) -> Result<Option<Vec<u8>>, Error> {
    let attributes = HashMap::from([("service", SERVICE), ("username", account)]);
    let mut found = service.search_items(attributes)?;
    if let Some(item) = found.unlocked.pop() {
        return item.get_secret().map(Some);
    }
    let Some(item) = found.locked.pop() else {
        return Ok(None);
    };
    item.unlock()?;
    item.get_secret().map(Some)
}
