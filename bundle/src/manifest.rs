//! What a bundle says about itself. It stays small however big the API is: start-up reads it.

use std::{fmt, str::FromStr};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{AuthMethod, JsonTemplate, ResponseRules, Target, Template, is_default};

/// The bundle format that this build writes, and the newest that it reads.
pub const FORMAT_VERSION: u32 = 1;

/// The contents of `manifest.json`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Manifest {
    pub format_version: u32,
    pub name: String,
    pub title: String,
    pub description: String,
    pub api_version: String,
    pub sources: Vec<SourceDigest>,
    /// Absent when the spec names no usable server; the profile must then give one.
    pub base_url: Option<Template>,
    /// The path of a relative server, which a `--base-url` should usually keep.
    pub base_path: String,
    /// Servers that single operations name instead of `base_url`.
    pub other_servers: Vec<String>,
    /// Where requests may go. Empty means anywhere under the servers.
    pub endpoints: Vec<Endpoint>,
    pub vars: IndexMap<String, Var>,
    /// Set on every API request, logins included.
    pub fixed: Vec<(Target, JsonTemplate)>,
    pub auth: Vec<AuthMethod>,
    /// The login method for each profile name.
    pub auth_profiles: IndexMap<String, String>,
    pub expected_profile: Option<String>,
    /// Judges replies to login requests; each step carries its own rules.
    pub response: Option<ResponseRules>,
    pub limits: Limits,
    /// A harmless read and its arguments, for `tenon doctor`.
    pub check: Option<(String, Value)>,
    pub tools: usize,
    /// How many tools, at the front, connector.yaml names. Search mode still lists them.
    pub pinned: usize,
    /// Covers every other entry of the archive.
    pub contents_sha256: String,
}

/// A file that the bundle was compiled from.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SourceDigest {
    pub name: String,
    pub sha256: String,
}

/// A value that each profile sets with `--set NAME=VALUE`. Not for secrets.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Var {
    #[serde(skip_serializing_if = "is_default")]
    pub description: String,
    #[serde(skip_serializing_if = "is_default")]
    pub default: Option<String>,
}

/// How hard the API may be called.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// Requests in flight at once. The default is 64.
    #[serde(skip_serializing_if = "is_default")]
    pub concurrency: Option<std::num::NonZeroU16>,
    /// Requests a minute, spread evenly.
    #[serde(skip_serializing_if = "is_default")]
    pub requests_per_minute: Option<std::num::NonZeroU32>,
}

/// A permitted endpoint: `GET /orders/*` under the servers, or a whole URL glob elsewhere.
#[derive(Clone, Debug, PartialEq)]
pub struct Endpoint {
    pub method: Option<String>,
    pub glob: String,
}

impl Endpoint {
    /// Whether the glob names its own origin, rather than a path under the servers.
    pub fn is_absolute(&self) -> bool {
        !self.glob.starts_with('/')
    }

    pub fn permits_method(&self, method: &str) -> bool {
        self.method.as_ref().is_none_or(|only| only == method)
    }

    /// The origin's glob (empty under the servers) and the path's.
    pub fn split(&self) -> (&str, &str) {
        let host = if self.is_absolute() { self.glob.find("://").map_or(0, |at| at + 3) } else { 0 };
        match self.glob[host..].find('/') {
            Some(slash) => self.glob.split_at(host + slash),
            None => (&self.glob, "/*"),
        }
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.method {
            Some(method) => write!(out, "{method} {}", self.glob),
            None => out.write_str(&self.glob),
        }
    }
}

impl FromStr for Endpoint {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (method, glob) = text.trim().split_once(' ').unwrap_or(("*", text));
        let glob = glob.trim().to_owned();
        if !["/", "http://", "https://"].iter().any(|start| glob.starts_with(start)) {
            return Err(format!("`{text}` is neither a path nor an http(s) URL"));
        }
        let method = (method != "*").then(|| method.to_ascii_uppercase());
        Ok(Self { method, glob })
    }
}

crate::stored_as_text!(Endpoint);
