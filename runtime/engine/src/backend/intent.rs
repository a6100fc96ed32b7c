//! A request as the gate sees it, whatever backend will send it.

use serde_json::Value;
use tenon_bundle::Effect;

/// What a request would do.
pub struct Intent {
    /// Its step's effect.
    pub effect: Effect,
    /// For a remote procedure call, the method that it really calls.
    pub remote_method: Option<String>,
    /// Other operations that the system might take it for.
    pub lookalikes: Vec<Lookalike>,
    /// The system chose where it goes, by a link or a redirect.
    pub is_detour: bool,
    /// One line for the audit log, such as `GET https://host/orders/{id}`. Of the arguments it has only
    /// those that say which record a write is for.
    pub outline: String,
    /// The same line with the arguments. The gate masks it.
    pub summary: String,
}

/// An operation that a value can turn a request into, as `deleteAll` does `GET /users/{id}`.
pub enum Lookalike {
    /// A tool of the connector, by its index.
    Served(usize),
    /// An operation that the connector leaves out.
    Withheld(String),
}

/// A request as a person reads it, with secrets masked.
pub struct Preview {
    /// What it would do.
    pub intent: Intent,
    /// What `--dry-run` prints: an object.
    pub request: Value,
    /// What an approval shows. Values are JSON, so that none can draw lines of its own.
    pub lines: Vec<String>,
    /// Where it goes. An approval holds for this place alone.
    pub destination: String,
}
