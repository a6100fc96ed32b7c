//! One login, in the clear. It has no `Debug`, so that it cannot reach a log.

use std::path::PathBuf;

use indexmap::IndexMap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tenon_bundle::ClientAuth;

/// All that one person's login to one connector consists of.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Login {
    /// The name of the bundle's method that made it.
    pub method: String,
    /// Changes with each renewal, so that a process can tell that another has renewed.
    pub revision: String,
    /// The only origins that any part of this login is sent to.
    pub origins: Vec<String>,
    /// Where its calls go, if the login itself has said.
    pub base_url: Option<String>,
    /// The person's answers to `ask`.
    pub secrets: IndexMap<String, String>,
    /// The questions that the environment answered. Those answers are not stored.
    pub from_environment: Vec<String>,
    /// Tokens, and what `capture` kept.
    pub session: Map<String, Value>,
    /// The API's cookies.
    pub cookies: Vec<StoredCookie>,
    /// Rises with each save, so that a process can tell that another has newer cookies.
    pub cookie_revision: u64,
    /// The provider's URLs as they were at login, by their names in connector.yaml.
    pub provider: IndexMap<String, String>,
    /// What the provider's metadata calls it.
    pub issuer: Option<String>,
    /// The provider puts that name in every redirect (RFC 9207).
    pub issuer_names_itself: bool,
    /// The provider offers `offline_access`, and the method wants it wherever it is offered.
    pub offers_offline_access: bool,
    /// How the client must prove who it is, where the provider's metadata decided that.
    pub client_auth: Option<ClientAuth>,
    /// The scopes that were granted.
    pub scopes: Vec<String>,
    /// When it was made or last renewed.
    pub obtained_at: Timestamp,
    /// When it ends, if that is known.
    pub expires_at: Option<Timestamp>,
    /// The last refusal to renew it.
    pub refusal: Option<Refusal>,
    /// What a sign-in with a browser left, besides its cookies.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub browser: Option<BrowserSession>,
}

/// The part of a login that only a browser's has.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct BrowserSession {
    /// The browser that was used. MCP clients strip the variable that may have named it.
    pub program: PathBuf,
    /// The credentials that the page sent as headers.
    pub headers: Vec<PageHeader>,
    /// A digest of each other origin that the sign-in passed, to recognise a redirect there.
    pub detours: Vec<String>,
    /// It was renewed with no person, and no call has worked with it yet.
    pub is_unproven: bool,
}

/// A header that a page sent to the API.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct PageHeader {
    /// The only origin that gets it.
    pub origin: String,
    /// Its name, in lower case.
    pub name: String,
    /// Its value.
    pub value: String,
}

/// A renewal was refused. Trying a wrong password on every call would lock the account.
#[derive(Clone, Serialize, Deserialize)]
pub struct Refusal {
    /// What the provider said.
    pub reason: String,
    /// When it may be tried again, since a server in trouble can look like one that refuses.
    pub until: Timestamp,
}

/// A cookie of a login.
#[derive(Clone, Serialize, Deserialize)]
pub struct StoredCookie {
    /// The origin that set it, which is the only one that gets it back.
    pub origin: String,
    /// The path under which it is sent.
    pub path: String,
    /// Its name.
    pub name: String,
    /// Its value, as it was set.
    pub value: String,
    /// When it ends. Without an end, it lasts as long as the login.
    #[serde(default)]
    pub expires_at: Option<Timestamp>,
    /// The server hides it from scripts, which marks it as a secret.
    #[serde(default)]
    pub http_only: bool,
}
