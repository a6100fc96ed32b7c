//! What a profile stores: its connectors, settings, policy, credentials and audit log.
//!
//! Nothing here opens a connection. This crate is internal to Tenon; its files are stable.

pub mod audit;
mod credentials;
mod error;
mod files;
mod key;
mod keyring;
mod login;
mod policy;
mod profile;
mod settings;
mod shelf;

pub use credentials::{Credentials, LoginLock, LoginSummary};
pub use error::Error;
pub use files::{random_id, write_atomically};
pub use key::{Cipher, KeySource, KeyStore};
pub use login::{Login, Refusal, StoredCookie};
pub use policy::{AuditSettings, Decision, Policy, Role, Verdict};
pub use profile::{Home, Profile, check_name};
pub use settings::{ConnectorSettings, Network, Preference, ProxyChoice, Settings};
pub use shelf::{Kept, Shelf};
