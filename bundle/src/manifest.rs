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

impl Manifest {
    /// Every origin that the bundle names, as it is written: its logins', its endpoints', and its
    /// `servers`' unless a base URL replaces those.
    pub fn origins(&self, servers: bool) -> Vec<String> {
        let mut urls: Vec<&str> = self
            .endpoints
            .iter()
            .map(|endpoint| endpoint.glob.as_str())
            .collect();
        if servers {
            urls.extend(
                self.base_url
                    .iter()
                    .map(Template::as_str)
                    .chain(self.other_servers.iter().map(String::as_str)),
            );
        }
        for method in &self.auth {
            urls.extend(
                method
                    .request
                    .iter()
                    .chain(&method.refresh)
                    .map(|request| request.url.as_str()),
            );
            let provider = method.oauth().map(|it| {
                [
                    &it.issuer,
                    &it.authorize_url,
                    &it.token_url,
                    &it.refresh_url,
                    &it.device_url,
                    &it.revoke_url,
                ]
            });
            urls.extend(
                provider
                    .into_iter()
                    .flatten()
                    .flatten()
                    .map(Template::as_str),
            );
        }
        let origin = |url: &str| {
            let defaults = self.vars.iter().filter_map(|(name, var)| {
                Some((format!("{{{{vars.{name}}}}}"), var.default.as_ref()?))
            });
            let url = defaults.fold(url.to_owned(), |url, (var, default)| {
                url.replace(&var, default)
            });
            url.split('/')
                .take(if url.contains("://") { 3 } else { 1 })
                .collect::<Vec<_>>()
                .join("/")
        };
        let origins: indexmap::IndexSet<_> = urls
            .into_iter()
            .map(origin)
            .filter(|origin| !origin.is_empty())
            .collect();
        origins.into_iter().collect()
    }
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

impl Limits {
    /// These limits, with each gap filled from `fallback`.
    #[must_use]
    pub fn or(self, fallback: Self) -> Self {
        Self {
            concurrency: self.concurrency.or(fallback.concurrency),
            requests_per_minute: self.requests_per_minute.or(fallback.requests_per_minute),
        }
    }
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
        let host = if self.is_absolute() {
            self.glob.find("://").map_or(0, |at| at + 3)
        } else {
            0
        };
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
        if !["/", "http://", "https://"]
            .iter()
            .any(|start| glob.starts_with(start))
        {
            return Err(format!("`{text}` is neither a path nor an http(s) URL"));
        }
        let method = (method != "*").then(|| method.to_ascii_uppercase());
        Ok(Self { method, glob })
    }
}

crate::stored_as_text!(Endpoint);
