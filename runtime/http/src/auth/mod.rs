//! Logins: obtaining them, putting them on requests, and keeping them alive.
//!
//! - `login` obtains a credential, with a person or without.
//! - `browser` gets one from a real browser, in which a person signs in.
//! - `scheme` puts a credential on real bytes, and answers challenges.
//! - A [`Session`] is a login in use, and a [`Signer`] applies it to one request.
//! - [`Logins`] finds each caller's session, renews it and saves it.

pub mod browser;
mod cookies;
mod download;
pub(crate) mod login;
mod logins;
mod params;
mod renewal;
mod scheme;
mod scope;
mod secrets;
mod session;
mod signer;

pub use login::oauth;
pub(crate) use logins::Logins;
pub(crate) use session::Session;
pub(crate) use signer::Signer;
