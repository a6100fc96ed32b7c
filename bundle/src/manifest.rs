//! What a bundle says about itself. It stays small however big the API is: start-up reads it.

use std::{fmt, str::FromStr};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{AuthMethod, JsonTemplate, ResponseRules, Target, Template, is_default, sql::Dialect};

/// The format that is written. Every earlier one is read.
pub const FORMAT_VERSION: u32 = 3;

/// In `requires`, for a bundle that holds JavaScript.
pub(crate) const SCRIPTS: &str = "scripts";

/// The contents of `manifest.json`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Manifest {
    /// The file format.
    pub format_version: u32,
    /// `scripts`, if it holds JavaScript, which the user is told before it is added.
    #[serde(skip_serializing_if = "is_default")]
    pub requires: Vec<String>,
    /// The connector's own name, which a profile may replace.
    pub name: String,
    /// The API's title.
    pub title: String,
    /// What the API is for.
    pub description: String,
    /// The English name of the language that the tools are described in. Empty if it is not known.
    #[serde(skip_serializing_if = "is_default")]
    pub language: String,
    /// The version that the spec gives its API.
    pub api_version: String,
    /// The files that it was compiled from.
    pub sources: Vec<SourceDigest>,
    /// Absent when the spec names no usable server; the profile must then give one.
    pub base_url: Option<Template>,
    /// The kind of database that `base_url` names. Absent for an API.
    #[serde(skip_serializing_if = "is_default")]
    pub database: Option<Dialect>,
    /// The path of a relative server, which a `--base-url` should usually keep.
    pub base_path: String,
    /// Servers that single operations name instead of `base_url`.
    pub other_servers: Vec<String>,
    /// Where requests may go. Empty means anywhere under the servers.
    pub endpoints: Vec<Endpoint>,
    /// The values that each profile sets.
    pub vars: IndexMap<String, Var>,
    /// Those of `vars` that only the build read, so that a new value needs a new build.
    #[serde(skip_serializing_if = "is_default")]
    pub built_in_vars: Vec<String>,
    /// Set on every API request, logins included.
    pub fixed: Vec<(Target, JsonTemplate)>,
    /// The ways to log in, the default first.
    pub auth: Vec<AuthMethod>,
    /// The login method for each profile name.
    pub auth_profiles: IndexMap<String, String>,
    /// The profile that the connector is meant for.
    pub expected_profile: Option<String>,
    /// Judges replies to login requests; each step carries its own rules.
    pub response: Option<ResponseRules>,
    /// How hard the API may be called.
    pub limits: Limits,
    /// Send header names as `X-Api-Key`, for a server that reads no other case.
    #[serde(skip_serializing_if = "is_default")]
    pub title_case_headers: bool,
    /// A harmless read and its arguments, for `tenon doctor`.
    pub check: Option<(String, Value)>,
    /// A tool that says who is logged in, and takes no arguments. It stands in for a `check`.
    #[serde(skip_serializing_if = "is_default")]
    pub who_am_i: Option<String>,
    /// No tool can send an ETag back.
    #[serde(skip_serializing_if = "is_default")]
    pub has_no_use_for_etags: bool,
    /// How many tools there are.
    pub tools: usize,
    /// How many tools, at the front, connector.yaml names. Search mode still lists them.
    pub pinned: usize,
    /// Covers every other entry of the archive.
    pub contents_sha256: String,
}

impl Manifest {
    /// A read that shows whether a login works, and its arguments.
    pub fn check_or_who_am_i(&self) -> Option<(String, Value)> {
        let inferred = || Some((self.who_am_i.clone()?, serde_json::json!({})));
        self.check.clone().or_else(inferred)
    }

    /// Whether any of its tools is a script.
    pub fn holds_scripts(&self) -> bool {
        self.requires.iter().any(|name| name == SCRIPTS)
    }

    /// The origins of its servers, as they are written.
    pub fn server_origins(&self) -> Vec<String> {
        let others = self.other_servers.iter().map(String::as_str);
        self.origins(self.base_url.iter().map(Template::as_str).chain(others))
    }

    /// The origins that its logins may send a secret to, besides the servers'.
    pub fn login_origins(&self) -> Vec<String> {
        let mut urls = Vec::new();
        for method in &self.auth {
            urls.extend(method.urls().into_iter().chain(&method.base_url));
        }
        self.origins(urls.into_iter().map(Template::as_str))
    }

    /// The origins that its `endpoints` permit.
    pub fn endpoint_origins(&self) -> Vec<String> {
        self.origins(self.endpoints.iter().map(|endpoint| endpoint.glob.as_str()))
    }

    fn origins<'u>(&self, urls: impl Iterator<Item = &'u str>) -> Vec<String> {
        let mut origins = Vec::new();
        for url in urls {
            let origin = self.origin_of(url);
            if !origin.is_empty() && !origins.contains(&origin) {
                origins.push(origin);
            }
        }
        origins
    }

    /// The scheme and host of a URL's template, once each variable has its default.
    fn origin_of(&self, template: &str) -> String {
        let mut url = template.to_owned();
        for (name, var) in &self.vars {
            if let Some(default) = &var.default {
                url = url.replace(&format!("{{{{vars.{name}}}}}"), default);
            }
        }
        let parts = if url.contains("://") { 3 } else { 1 };
        let origin: Vec<_> = url.split('/').take(parts).collect();
        origin.join("/")
    }
}

/// A file that the bundle was compiled from.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SourceDigest {
    /// The file's name, without its folder.
    pub name: String,
    /// The digest of its bytes.
    pub sha256: String,
}

/// A value that each profile sets with `--set NAME=VALUE`. Not for secrets.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Var {
    /// What to set it to.
    #[serde(skip_serializing_if = "is_default")]
    pub description: String,
    /// Its value in a profile that sets none.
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
    /// The one HTTP method that is permitted, if not all.
    pub method: Option<String>,
    /// A path or a URL, with `*` and `?`.
    pub glob: String,
}

impl Endpoint {
    /// Whether the glob names its own origin, rather than a path under the servers.
    pub fn is_absolute(&self) -> bool {
        !self.glob.starts_with('/')
    }

    /// Whether a request with this HTTP method is permitted.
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

/// A text that cannot be an [`Endpoint`].
#[derive(Debug, thiserror::Error)]
#[error("`{0}` is neither a path nor an http(s) URL")]
pub struct NotAnEndpoint(String);

impl FromStr for Endpoint {
    type Err = NotAnEndpoint;

    fn from_str(text: &str) -> Result<Self, NotAnEndpoint> {
        let (method, glob) = text.trim().split_once(' ').unwrap_or(("*", text));
        let glob = glob.trim().to_owned();
        if !["/", "http://", "https://"]
            .iter()
            .any(|start| glob.starts_with(start))
        {
            return Err(NotAnEndpoint(text.to_owned()));
        }
        let method = (method != "*").then(|| method.to_ascii_uppercase());
        Ok(Self { method, glob })
    }
}

crate::stored_as_text!(Endpoint);
