//! Logins: obtaining them, putting them on requests, and keeping them alive.
//!
//! - `login` obtains a credential, with a person or without.
//! - `scheme` puts a credential on real bytes, and answers challenges.
//! - A [`Session`] is a login in use, and a [`Signer`] applies it to one request.
//! - [`Logins`] finds each caller's session, renews it and saves it.

mod cookies;
mod download;
mod login;
mod logins;
mod methods;
mod params;
mod renewal;
mod scheme;
mod scope;
mod secrets;
mod session;
mod signer;

use async_trait::async_trait;
pub(crate) use login::oauth::{self, browser, discovery};
pub(crate) use logins::Logins;
pub(crate) use session::Session;
pub(crate) use signer::Signer;
use url::Url;

use crate::Failure;

/// The person at the terminal, as a login needs them.
#[async_trait]
pub trait Person: Send + Sync {
    /// Has them open `url`, and enter `code` there if there is one.
    fn visit(&self, url: &Url, code: Option<&str>);

    /// The next line that they paste. Never returns if there is none.
    async fn pasted(&self) -> String;

    /// The index of the option that they pick as `name`.
    fn choose(&self, name: &str, options: &[String]) -> Result<usize, Failure>;
}

/// The environment variable that answers a connector's `ask`.
pub fn secret_variable(connector: &str, name: &str) -> String {
    format!("TENON_SECRET_{connector}_{name}")
        .to_uppercase()
        .replace(|character: char| !character.is_alphanumeric(), "_")
}
