//! The audit log: JSON Lines by date, each line chained to the last by its hash.

mod read;
mod write;

use jiff::Timestamp;
pub use read::{Verified, lines, verify};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tenon_bundle::text::sha256_hex;
pub use write::Log;

use crate::Decision;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// A call has ended, however it did.
    #[default]
    Call,
    /// A write is about to be sent.
    Sending,
    /// A person answered a request for approval.
    Approval,
    /// A login was stored, or was tried and refused.
    Login,
    /// A login was removed.
    Logout,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub time: Timestamp,
    pub event: Event,
    pub call_id: String,
    /// The call id of the script that made this call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<String>,
    pub profile: String,
    pub subject: String,
    pub role: Option<String>,
    pub ticket: Option<String>,
    pub connector: String,
    /// The digests of the manifest and the policy in force.
    pub bundle: String,
    pub policy: Option<String>,
    pub tool: String,
    /// Request lines. They hold values only where `arguments` does.
    pub requests: Vec<String>,
    pub decision: Decision,
    pub rule: Option<String>,
    /// `ok`, or an error code.
    pub outcome: String,
    /// The API's last HTTP status.
    pub status: Option<u16>,
    pub duration_ms: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arguments: Option<Value>,
}

const HASH_KEY: &str = ",\"hash\":\"";

/// The record as a line that follows the one whose hash is `previous`, and its own hash.
pub fn chained(record: &Record, previous: &str) -> (String, String) {
    #[derive(Serialize)]
    struct Line<'a> {
        format_version: u32,
        #[serde(flatten)]
        record: &'a Record,
        previous: &'a str,
    }
    let line = Line {
        format_version: crate::files::FORMAT_VERSION,
        record,
        previous,
    };
    let mut text = serde_json::to_string(&line).unwrap_or_default();
    text.pop();
    let hash = sha256_hex(&text);
    text.extend([HASH_KEY, &hash, "\"}"]);
    (text, hash)
}

/// The text that a line's hash covers, and the hash that it claims.
fn split_hash(line: &str) -> Option<(&str, &str)> {
    line.trim_end().strip_suffix("\"}")?.rsplit_once(HASH_KEY)
}

/// The names under which the documents behind a record's digests are kept.
pub fn exhibit_names(bundle: &str, policy: Option<&str>) -> (String, Option<String>) {
    (
        format!("manifests/{bundle}.json"),
        policy.map(|digest| format!("policies/{digest}.yaml")),
    )
}
