//! One login, in the clear. It has no `Debug`, so that it cannot reach a log.

use indexmap::IndexMap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Login {
    /// The name of the bundle's method that made it.
    pub method: String,
    /// Changes with each renewal, so that a process can tell that another has renewed.
    pub revision: String,
    /// The only origins that any part of this login is sent to.
    pub origins: Vec<String>,
    /// The person's answers to `ask`.
    pub secrets: IndexMap<String, String>,
    /// Tokens, and what `capture` kept.
    pub session: Map<String, Value>,
    pub cookies: Vec<StoredCookie>,
    /// The provider's URLs as they were at login, by their names in connector.yaml.
    pub provider: IndexMap<String, String>,
    pub scopes: Vec<String>,
    pub obtained_at: Timestamp,
    pub expires_at: Option<Timestamp>,
    pub refusal: Option<Refusal>,
}

/// A renewal was refused. Trying a wrong password on every call would lock the account.
#[derive(Clone, Serialize, Deserialize)]
pub struct Refusal {
    pub reason: String,
    /// When it may be tried again, since a server in trouble can look like one that refuses.
    pub until: Timestamp,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct StoredCookie {
    pub origin: String,
    pub path: String,
    pub name: String,
    pub value: String,
}
