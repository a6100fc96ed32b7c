//! The one key that a profile's credentials are sealed with, and where it lives.

use base64::{Engine, prelude::BASE64_STANDARD};
use chacha20poly1305::{
    KeyInit, XChaCha20Poly1305,
    aead::{Aead, Payload},
};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{
    Error, Login, Profile, files,
    keyring::{self, Fault},
};

const KEY_VARIABLE: &str = "TENON_KEY";
const NONCE_BYTES: usize = 24;

/// A place for the key that the user can ask for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum KeyStore {
    Keyring,
    Environment,
    File,
}

/// Where a profile's key is. It is recorded, so that a missing key is never replaced by a new one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "in", rename_all = "snake_case")]
pub enum KeySource {
    /// `bus` is the D-Bus address at the time, which MCP clients do not pass on.
    Keyring {
        account: String,
        bus: Option<String>,
    },
    Environment,
    File,
}

impl KeySource {
    /// Makes a key: in `wanted`, or else in the first of the three places that exists.
    pub(crate) fn create(profile: &Profile, wanted: Option<KeyStore>) -> Result<Self, Error> {
        let store = wanted.unwrap_or_else(|| match (keyring::is_present(), from_environment()) {
            (true, _) => KeyStore::Keyring,
            (false, Some(_)) => KeyStore::Environment,
            (false, None) => KeyStore::File,
        });
        let key = hex::encode(files::random_bytes::<32>()?);
        match store {
            KeyStore::Keyring if !keyring::is_present() => Err(Error::Key(
                "no OS keyring can be reached; log in with --key-store file".to_owned(),
            )),
            KeyStore::Keyring => {
                let account = format!("{}-{}", profile.name, files::random_id()?);
                let remedy = "unlock it, or log in with --key-store file";
                keyring::set(&account, &key).map_err(|cause| {
                    Error::Key(format!(
                        "the OS keyring is locked or refused the key ({cause}); {remedy}"
                    ))
                })?;
                Ok(Self::Keyring {
                    account,
                    bus: keyring::address(),
                })
            }
            KeyStore::Environment => Cipher::from_environment().map(|_| Self::Environment),
            KeyStore::File => files::write_private(&profile.folder.join("key"), key.as_bytes())
                .map(|()| Self::File),
        }
    }

    pub(crate) fn cipher(&self, profile: &Profile) -> Result<Cipher, Error> {
        let start_over = format!(
            "or start over with `tenon logout --forget-key --profile {}`",
            profile.name
        );
        let lost = |what: &str| Error::Key(format!("{what}, {start_over}"));
        let key = match self {
            Self::Keyring { account, bus } => {
                keyring::get(account, bus.as_deref()).map_err(|fault| match fault {
                    Fault::Unreachable => {
                        lost("the OS keyring cannot be reached; run Tenon in your desktop session")
                    }
                    Fault::Missing => {
                        lost("the OS keyring is locked, or has lost this profile's key; unlock it")
                    }
                    Fault::Locked(cause) => Error::Key(format!(
                        "the OS keyring is locked ({cause}); unlock it and try again"
                    )),
                })?
            }
            Self::Environment => return Cipher::from_environment(),
            Self::File => files::read_text(&profile.folder.join("key"))?
                .ok_or_else(|| lost("this profile's key file is gone; restore it"))?,
        };
        Ok(Cipher::new(&key))
    }

    pub(crate) fn forget(&self) {
        if let Self::Keyring { account, .. } = self {
            // A key that stays behind opens nothing once its files are gone.
            keyring::delete(account).ok();
        }
    }

    pub fn label(&self) -> &'static str {
        match self {
            Self::Keyring { .. } => "the OS keyring",
            Self::Environment => KEY_VARIABLE,
            Self::File => "an owner-only key file in the profile",
        }
    }
}

fn from_environment() -> Option<String> {
    std::env::var(KEY_VARIABLE)
        .ok()
        .filter(|key| !key.trim().is_empty())
}

/// Seals data with XChaCha20-Poly1305, bound to its owner so that it cannot be moved to another.
#[derive(Clone)]
pub struct Cipher(XChaCha20Poly1305);

impl Cipher {
    fn new(key: &str) -> Self {
        Self(XChaCha20Poly1305::new(&Sha256::digest(key.trim())))
    }

    pub fn from_environment() -> Result<Self, Error> {
        let missing = || {
            Error::Key(format!(
                "the credentials are sealed with {KEY_VARIABLE}, which is not set; set it for this command and in the MCP client's `env`"
            ))
        };
        from_environment()
            .map(|key| Self::new(&key))
            .ok_or_else(missing)
    }

    pub fn seal(&self, owner: &str, plain: &[u8]) -> Result<Vec<u8>, Error> {
        let nonce = files::random_bytes::<NONCE_BYTES>()?;
        let sealed = self.0.encrypt(
            &nonce.into(),
            Payload {
                msg: plain,
                aad: owner.as_bytes(),
            },
        );
        Ok([
            nonce.as_slice(),
            &sealed.map_err(|_| Error::Key("the data is too long to seal".to_owned()))?,
        ]
        .concat())
    }

    pub fn open(&self, owner: &str, sealed: &[u8]) -> Option<Vec<u8>> {
        let (nonce, sealed) = sealed.split_first_chunk::<NONCE_BYTES>()?;
        self.0
            .decrypt(
                &(*nonce).into(),
                Payload {
                    msg: sealed,
                    aad: owner.as_bytes(),
                },
            )
            .ok()
    }

    pub fn seal_login(&self, owner: &str, login: &Login) -> Result<String, Error> {
        let plain = serde_json::to_vec(login).map_err(|cause| Error::Key(cause.to_string()))?;
        Ok(BASE64_STANDARD.encode(self.seal(owner, &plain)?))
    }

    pub fn open_login(&self, owner: &str, sealed: &str) -> Result<Login, Error> {
        let plain = BASE64_STANDARD
            .decode(sealed)
            .ok()
            .and_then(|sealed| self.open(owner, &sealed));
        plain.and_then(|plain| serde_json::from_slice(&plain).ok()).ok_or_else(|| {
            Error::Key(format!("the stored login does not open with this key; check {KEY_VARIABLE} if you use it, or log in again"))
        })
    }
}
