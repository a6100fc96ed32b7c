//! Seals and opens logins, and whatever else a store must keep secret.

use base64::{Engine, prelude::BASE64_STANDARD};
use chacha20poly1305::{
    KeyInit, XChaCha20Poly1305,
    aead::{Aead, Payload},
};
use sha2::{Digest, Sha256};

use crate::{
    error::{Error, KEY_VARIABLE, KeyFault},
    files,
    login::Login,
};

const NONCE_BYTES: usize = 24;

/// Seals data with XChaCha20-Poly1305, bound to its owner so that it cannot be moved to another.
#[derive(Clone)]
pub struct Cipher(XChaCha20Poly1305);

impl Cipher {
    pub(crate) fn new(key: &str) -> Self {
        Self(XChaCha20Poly1305::new(&Sha256::digest(key.trim())))
    }

    /// The cipher whose key is `TENON_KEY`.
    pub fn from_environment() -> Result<Self, Error> {
        match std::env::var(KEY_VARIABLE) {
            Ok(key) if !key.trim().is_empty() => Ok(Self::new(&key)),
            _ => Err(KeyFault::VariableUnset.into()),
        }
    }

    /// A random nonce, followed by the sealed bytes.
    pub fn seal(&self, owner: &str, plain: &[u8]) -> Result<Vec<u8>, Error> {
        let nonce = files::random_bytes::<NONCE_BYTES>()?;
        let payload = Payload {
            msg: plain,
            aad: owner.as_bytes(),
        };
        let Ok(sealed) = self.0.encrypt(&nonce.into(), payload) else {
            return Err(KeyFault::Unsealable.into());
        };
        Ok([nonce.as_slice(), &sealed].concat())
    }

    /// Nothing, if the bytes were changed, or sealed with another key or for another owner.
    pub fn open(&self, owner: &str, sealed: &[u8]) -> Option<Vec<u8>> {
        let (nonce, sealed) = sealed.split_first_chunk::<NONCE_BYTES>()?;
        let payload = Payload {
            msg: sealed,
            aad: owner.as_bytes(),
        };
        self.0.decrypt(&(*nonce).into(), payload).ok()
    }

    /// The login as sealed base64.
    pub fn seal_login(&self, owner: &str, login: &Login) -> Result<String, Error> {
        let plain = serde_json::to_vec(login).or(Err(KeyFault::Unsealable))?;
        Ok(BASE64_STANDARD.encode(self.seal(owner, &plain)?))
    }

    /// The reverse of [`Self::seal_login`].
    pub fn open_login(&self, owner: &str, sealed: &str) -> Result<Login, Error> {
        if let Ok(sealed) = BASE64_STANDARD.decode(sealed)
            && let Some(plain) = self.open(owner, &sealed)
            && let Ok(login) = serde_json::from_slice(&plain)
        {
            return Ok(login);
        }
        Err(KeyFault::WrongForLogin.into())
    }
}
