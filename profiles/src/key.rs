//! Where the one key that seals a profile's credentials lives.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::{
    cipher::Cipher,
    error::{Error, KEY_VARIABLE, KeyFault},
    files,
    keyring::{self, KeyringFault},
};

/// A place for the key that the user can ask for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum KeyStore {
    /// The OS keyring.
    Keyring,
    /// The variable `TENON_KEY`.
    Environment,
    /// An owner-only file in the profile.
    File,
}

impl KeyStore {
    /// The place that `TENON_KEY_STORE` asks for.
    pub(crate) fn from_environment() -> Option<Self> {
        match std::env::var("TENON_KEY_STORE")
            .ok()?
            .to_lowercase()
            .as_str()
        {
            "keyring" => Some(Self::Keyring),
            "env" => Some(Self::Environment),
            "file" => Some(Self::File),
            _ => None,
        }
    }

    /// The safest place that this machine has.
    fn best() -> Self {
        if keyring::is_present() {
            Self::Keyring
        } else if Cipher::from_environment().is_ok() {
            Self::Environment
        } else {
            Self::File
        }
    }
}

/// Where a profile's key is. It is recorded, so that a missing key is never replaced by a new one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "in", rename_all = "snake_case")]
pub enum KeySource {
    /// The OS keyring.
    Keyring {
        /// The name of the key's entry.
        account: String,
        /// The D-Bus address at the time, which MCP clients do not pass on.
        bus: Option<String>,
    },
    /// The variable `TENON_KEY`.
    Environment,
    /// An owner-only file in the profile.
    File,
}

impl KeySource {
    /// Makes a key for the profile called `profile`, whose key file would be `file`.
    pub(crate) fn create(
        profile: &str,
        file: &Path,
        wanted: Option<KeyStore>,
    ) -> Result<Self, Error> {
        let key = hex::encode(files::random_bytes::<32>()?);
        match wanted.unwrap_or_else(KeyStore::best) {
            KeyStore::Keyring => Self::create_in_keyring(profile, &key),
            KeyStore::Environment => {
                Cipher::from_environment()?;
                Ok(Self::Environment)
            }
            KeyStore::File => {
                files::write_secret(file, key.as_bytes())?;
                Ok(Self::File)
            }
        }
    }

    fn create_in_keyring(profile: &str, key: &str) -> Result<Self, Error> {
        if !keyring::is_present() {
            return Err(KeyFault::NoKeyring.into());
        }
        let account = format!("{profile}-{}", files::random_id()?);
        keyring::set(&account, key).map_err(|cause| KeyFault::KeyringRefused(cause.into()))?;
        Ok(Self::Keyring {
            account,
            bus: keyring::address(),
        })
    }

    /// Reads the key of the profile called `profile`, whose key file would be `file`.
    pub(crate) fn cipher(&self, profile: &str, file: &Path) -> Result<Cipher, Error> {
        let loss = match self {
            Self::Environment => return Cipher::from_environment(),
            Self::File => match files::read_text(file)? {
                Some(key) => return Ok(Cipher::new(&key)),
                None => "this profile's key file is gone; restore it",
            },
            Self::Keyring { account, bus } => match keyring::get(account, bus.as_deref()) {
                Ok(key) => return Ok(Cipher::new(&key)),
                Err(KeyringFault::Locked(cause)) => {
                    return Err(KeyFault::KeyringLocked(cause).into());
                }
                Err(KeyringFault::Unreachable) => {
                    "the OS keyring cannot be reached; run Tenon in your desktop session"
                }
                Err(KeyringFault::Missing) => {
                    "the OS keyring is locked, or has lost this profile's key; unlock it"
                }
            },
        };
        let profile = profile.to_owned();
        Err(KeyFault::Lost { loss, profile }.into())
    }

    pub(crate) fn forget(&self) {
        if let Self::Keyring { account, .. } = self {
            // A key that stays behind opens nothing once its files are gone.
            keyring::delete(account).ok();
        }
    }

    /// The place, in words for a person.
    pub fn label(&self) -> &'static str {
        match self {
            Self::Keyring { .. } => "the OS keyring",
            Self::Environment => KEY_VARIABLE,
            Self::File => "an owner-only key file in the profile",
        }
    }
}
