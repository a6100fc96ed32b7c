//! The OS keyring.

#[cfg(not(any(target_os = "macos", windows)))]
mod secret_service;

use keyring::{Entry, Error};

const SERVICE: &str = "tenon";

/// Why a key could not be read.
pub enum KeyringFault {
    Unreachable,
    /// A locked collection can also answer as if it were empty.
    Missing,
    Locked(String),
}

pub fn is_present() -> bool {
    Entry::store_status().is_ok()
}

/// Where the keyring is, on systems where a program must be told.
pub fn address() -> Option<String> {
    std::env::var("DBUS_SESSION_BUS_ADDRESS").ok()
}

pub fn set(account: &str, secret: &str) -> Result<(), Error> {
    Entry::new(SERVICE, account)?.set_password(secret)
}

pub fn delete(account: &str) -> Result<(), Error> {
    Entry::new(SERVICE, account)?.delete_credential()
}

#[cfg_attr(
    any(target_os = "macos", windows),
    expect(unused_variables, reason = "they have no address")
)]
pub fn get(account: &str, last_address: Option<&str>) -> Result<String, KeyringFault> {
    let fault = match Entry::new(SERVICE, account).and_then(|entry| entry.get_password()) {
        Ok(secret) => return Ok(secret),
        Err(Error::NoStorageAccess(cause)) => return Err(KeyringFault::Locked(cause.to_string())),
        Err(Error::NoDefaultStore) => KeyringFault::Unreachable,
        Err(Error::NoEntry) => KeyringFault::Missing,
        Err(other) => KeyringFault::Locked(other.to_string()),
    };
    #[cfg(not(any(target_os = "macos", windows)))]
    if let Some(found) = secret_service::get(account, last_address) {
        return found;
    }
    Err(fault)
}
