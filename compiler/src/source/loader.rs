//! The compiler's only way to anything that is not a file on this machine.

use serde_json::Value;

use super::Reflection;

/// The size of the largest document that is read.
pub const MAX_DOCUMENT_BYTES: usize = 256 << 20;

const NO_NETWORK: &str = "nothing is downloaded here";

/// Brings in what is not a file on this machine.
pub trait Loader {
    /// The body at `url`, of at most [`MAX_DOCUMENT_BYTES`], or what went wrong and what to do.
    fn fetch(&self, url: &url::Url) -> Result<Vec<u8>, String>;

    /// Where the latest [`Self::fetch`] ended, if it was redirected.
    fn redirected_to(&self) -> Option<url::Url> {
        None
    }

    /// A file that is embedded in the program, by its path there.
    fn built_in(&self, path: &str) -> Option<Vec<u8>>;

    /// As [`Self::fetch`], for the answer to a POST of JSON.
    fn post(&self, _url: &url::Url, _json: &Value) -> Result<Vec<u8>, String> {
        Err(NO_NETWORK.to_owned())
    }

    /// What the gRPC server at this http(s) URL says of itself.
    fn reflect(&self, _server: &url::Url) -> Result<Reflection, String> {
        Err(NO_NETWORK.to_owned())
    }
}

/// A loader for compiling from files alone.
pub struct Offline;

impl Loader for Offline {
    fn fetch(&self, _: &url::Url) -> Result<Vec<u8>, String> {
        Err(NO_NETWORK.to_owned())
    }

    fn built_in(&self, _: &str) -> Option<Vec<u8>> {
        None
    }
}
