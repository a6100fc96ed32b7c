//! What a profile stores: its connectors, settings, policy, credentials and audit log.
//!
//! Nothing here opens a connection. This crate is internal to Tenon; its files are stable.

pub mod audit;
mod browser;
mod cipher;
mod credentials;
mod error;
mod files;
mod key;
mod keyring;
mod login;
mod names;
mod pending;
mod plans;
mod policy;
mod profile;
mod proxy;
mod sealed_settings;
mod settings;

pub use browser::{BrowserFolder, BrowserLock};
pub use cipher::Cipher;
pub use credentials::{Credentials, LoginLock, LoginSummary};
pub use error::{Error, KeyFault, PolicyFault};
pub use files::{random_id, write_atomically};
pub use key::{KeySource, KeyStore};
pub use login::{BrowserSession, Login, PageHeader, Refusal, StoredCookie};
pub use names::check_name;
pub use pending::{Kept, PendingItems};
pub use plans::{LockedPlanFiles, PlanFiles, SealedContents, SealedSummary};
pub use policy::{AuditSettings, Decision, Gap, GapKind, Policy, Role, Served, Verdict};
pub use profile::{Home, Profile};
pub use settings::{ConnectorSettings, Network, Preference, ProxyChoice, Settings};
