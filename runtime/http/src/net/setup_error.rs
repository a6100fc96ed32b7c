//! Why no client can be made from a connector's certificates and proxy.

use std::{io, path::PathBuf};

/// A setting of the network that cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    /// The system refused to read a file.
    #[error("cannot read {}: {}", .0.display(), .1)]
    Unreadable(PathBuf, io::Error),
    /// The file is not one of certificates.
    #[error("{} holds no PEM certificate", .0.display())]
    NoCertificate(PathBuf),
    /// The file is not a key that can sign.
    #[error("{} holds no unencrypted PEM key of a supported kind", .0.display())]
    NoKey(PathBuf),
    /// The key belongs to another certificate.
    #[error("{} is not the key of {}", key.display(), certificate.display())]
    WrongKey {
        /// The key's file.
        key: PathBuf,
        /// The certificate's file.
        certificate: PathBuf,
    },
    /// The proxy's URL is left out, since it may hold a password.
    #[error("the proxy is not an http(s) URL")]
    BadProxy,
    /// The library refused, for this reason.
    #[error("cannot set up TLS: {0}")]
    Tls(String),
}
