//! The audit log: JSON Lines by date, each line chained to the last by its hash.
//!
//! A record names the manifest and the policy in force by their digests. The log keeps a snapshot
//! of each, so that a record can still be explained after both have changed.

mod read;
mod write;

use jiff::Timestamp;
pub use read::{Verified, lines, verify};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tenon_bundle::text::sha256_hex;
pub use write::Log;

use crate::{files::FORMAT_VERSION, policy::Decision};

/// What a record is about.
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

/// One line of the log, without its place in the chain.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    /// When it was written.
    pub time: Timestamp,
    /// What happened.
    pub event: Event,
    /// The same on every record of one call.
    pub call_id: String,
    /// The call id of the script that made this call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<String>,
    /// The change set that the call planned, applied, or was a write of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan: Option<String>,
    /// The profile's name.
    pub profile: String,
    /// Who called.
    pub subject: String,
    /// The role that they called in.
    pub role: Option<String>,
    /// The piece of work that the call belongs to.
    pub ticket: Option<String>,
    /// The connector's name.
    pub connector: String,
    /// The digest of the manifest in force.
    pub bundle: String,
    /// The digest of the policy in force.
    pub policy: Option<String>,
    /// The tool's name within its connector.
    pub tool: String,
    /// Request lines. They hold values only where `arguments` does.
    pub requests: Vec<String>,
    /// What the policy said.
    pub decision: Decision,
    /// The rule that decided.
    pub rule: Option<String>,
    /// `ok`, or an error code.
    pub outcome: String,
    /// The API's last HTTP status.
    pub status: Option<u16>,
    /// How long the call had taken by then.
    pub duration_ms: u64,
    /// The call's arguments, if the policy asks for them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arguments: Option<Value>,
}

const HASH_KEY: &str = ",\"hash\":\"";

/// The record as a line that follows the one whose hash is `previous`, and its own hash.
pub fn chained(record: &Record, previous: &str) -> (String, String) {
    #[derive(Serialize)]
    struct ChainedLine<'a> {
        format_version: u32,
        #[serde(flatten)]
        record: &'a Record,
        previous: &'a str,
    }
    let line = ChainedLine {
        format_version: FORMAT_VERSION,
        record,
        previous,
    };
    let mut text = serde_json::to_string(&line).unwrap_or_default();
    // The hash goes in before the closing brace.
    text.pop();
    let hash = sha256_hex(&text);
    text.extend([HASH_KEY, &hash, "\"}"]);
    (text, hash)
}

/// The text that a line's hash covers, and the hash that it claims.
fn split_hash(line: &str) -> Option<(&str, &str)> {
    line.trim_end().strip_suffix("\"}")?.rsplit_once(HASH_KEY)
}

/// The names of the snapshots behind a record's digests: the manifest's, and the policy's.
pub fn snapshot_names(bundle: &str, policy: Option<&str>) -> (String, Option<String>) {
    let manifest = format!("manifests/{bundle}.json");
    let policy = policy.map(|digest| format!("policies/{digest}.yaml"));
    (manifest, policy)
}

/// A manifest or a policy that a record names.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Snapshot {
    /// The name that the log keeps it under.
    pub name: String,
    digest: String,
}

impl Snapshot {
    /// Whether `text` is what the record named.
    pub fn is_intact(&self, text: &str) -> bool {
        sha256_hex(text) == self.digest
    }
}

impl Record {
    /// What was in force. A login's record names nothing.
    pub fn snapshots(&self) -> Vec<Snapshot> {
        let (manifest, policy) = snapshot_names(&self.bundle, self.policy.as_deref());
        let named = [
            policy.zip(self.policy.clone()),
            Some((manifest, self.bundle.clone())),
        ];
        let mut snapshots = Vec::new();
        for (name, digest) in named.into_iter().flatten() {
            // Anything but hex would be a forged path.
            if !digest.is_empty() && digest.chars().all(|c| c.is_ascii_hexdigit()) {
                snapshots.push(Snapshot { name, digest });
            }
        }
        snapshots
    }
}
