//! The macOS Keychain and the Windows Credential Manager.

use keyring::{Entry, Error};

use super::SERVICE;

pub struct Keyring;

impl Keyring {
    pub fn open(_last_address: Option<&str>) -> Option<Self> {
        Entry::store_status().is_ok().then_some(Self)
    }

    pub fn address(&self) -> Option<String> {
        None
    }

    pub fn get(&self, account: &str) -> Result<Option<String>, Error> {
        match Entry::new(SERVICE, account)?.get_password() {
            Err(Error::NoEntry) => Ok(None),
            found => found.map(Some),
        }
    }

    pub fn set(&self, account: &str, secret: &str) -> Result<(), Error> {
        Entry::new(SERVICE, account)?.set_password(secret)
    }

    pub fn delete(&self, account: &str) -> Result<(), Error> {
        Entry::new(SERVICE, account)?.delete_credential()
    }
}
