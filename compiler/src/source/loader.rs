//! The compiler's only way to anything that is not a file on this machine.

use std::error::Error;

use encoding_rs::Encoding;
use serde_json::Value;

use super::Reflection;

/// The size of the largest document that is read.
pub const MAX_DOCUMENT_BYTES: usize = 256 << 20;

/// A document's bytes, and what its server said of them.
#[derive(Default)]
pub struct Loaded {
    /// As they arrived.
    pub bytes: Vec<u8>,
    /// The charset that was named for them.
    pub charset: Option<&'static Encoding>,
    /// The URL that answered, after any redirects.
    pub landed_at: Option<url::Url>,
}

impl From<Vec<u8>> for Loaded {
    fn from(bytes: Vec<u8>) -> Self {
        Self {
            bytes,
            ..Self::default()
        }
    }
}

/// Why a loader brought nothing.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    /// It has no network.
    #[error("nothing is downloaded here")]
    Offline,
    /// The server refused, with this status.
    #[error("the server answered {0}")]
    Status(u16),
    /// The server's certificate was not trusted, or ours was not.
    #[error("{0}; a private CA needs --ca-file, and some servers need --client-cert")]
    Tls(Box<dyn Error + Send + Sync>),
    /// Anything else on the way.
    #[error(transparent)]
    Failed(Box<dyn Error + Send + Sync>),
}

/// Brings in what is not a file on this machine.
pub trait Loader {
    /// The body at `url`, of at most [`MAX_DOCUMENT_BYTES`].
    fn fetch(&self, url: &url::Url) -> Result<Loaded, LoadError>;

    /// A file that is embedded in the program, by its path there.
    fn built_in(&self, path: &str) -> Option<Vec<u8>>;

    /// As [`Self::fetch`], for the answer to a POST of JSON.
    fn post(&self, _url: &url::Url, _json: &Value) -> Result<Vec<u8>, LoadError> {
        Err(LoadError::Offline)
    }

    /// What the gRPC server at this http(s) URL says of itself.
    fn reflect(&self, _server: &url::Url) -> Result<Reflection, LoadError> {
        Err(LoadError::Offline)
    }
}

/// A loader for compiling from files alone.
pub struct Offline;

impl Loader for Offline {
    fn fetch(&self, _: &url::Url) -> Result<Loaded, LoadError> {
        Err(LoadError::Offline)
    }

    fn built_in(&self, _: &str) -> Option<Vec<u8>> {
        None
    }
}
