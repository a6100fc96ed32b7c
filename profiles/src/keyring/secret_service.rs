//! A second way to read from the Secret Service of Linux and BSD desktops.
//!
//! The `keyring` crate connects once in a process's life, and only to the bus that the environment
//! names. MCP clients strip that name, and a server may outlive the keyring's daemon.

use std::collections::HashMap;

use secret_service::{EncryptionType, Error, blocking::SecretService};
use zbus::blocking::connection::Builder;

use super::{Fault, SERVICE};

/// Nothing, if no service answers at the last known address or at the usual one.
pub fn get(account: &str, last_address: Option<&str>) -> Option<Result<String, Fault>> {
    let connect = |bus: zbus::Result<Builder<'_>>| {
        SecretService::connect_with_existing(EncryptionType::Dh, bus.ok()?.build().ok()?).ok()
    };
    let service = last_address
        .map(Builder::address)
        .and_then(connect)
        .or_else(|| connect(Builder::session()))?;
    let secret = read(&service, account).map_err(|cause| Fault::Locked(cause.to_string()));
    Some(
        secret.and_then(|bytes| {
            Ok(String::from_utf8_lossy(&bytes.ok_or(Fault::Missing)?).into_owned())
        }),
    )
}

/// If the item is locked, the desktop asks the person to unlock it.
fn read(service: &SecretService<'_>, account: &str) -> Result<Option<Vec<u8>>, Error> {
    let mut found =
        service.search_items(HashMap::from([("service", SERVICE), ("username", account)]))?;
    let item = match found.unlocked.pop() {
        Some(item) => Some(item),
        None => found
            .locked
            .pop()
            .map(|item| item.unlock().map(|()| item))
            .transpose()?,
    };
    item.map(|item| item.get_secret()).transpose()
}
