//! The contents of `profile.json`. It names secrets' homes, and never holds one.

use std::path::PathBuf;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use tenon_bundle::Limits;

use crate::KeySource;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub login: Option<Preference>,
    /// Where the key of the credentials is. Set by the first login.
    pub key: Option<KeySource>,
    /// For every connector that does not have its own.
    pub network: Network,
    pub limits: Limits,
    pub connectors: IndexMap<String, ConnectorSettings>,
}

/// The kind of login that a profile picks when a connector has several.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Preference {
    Browser,
    Token,
    Device,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ConnectorSettings {
    /// The bundle's file in the profile's `bundles` folder.
    pub bundle: String,
    /// What it was compiled from, for `connector update`.
    pub from: Option<String>,
    pub spec: Option<String>,
    pub ref_root: Option<PathBuf>,
    pub allowed_refs: Vec<String>,
    pub base_url: Option<String>,
    pub vars: IndexMap<String, String>,
    pub network: Network,
    pub limits: Limits,
    /// Credentials may travel over plain HTTP beyond this machine.
    pub allow_http: bool,
}

/// How to get through a company's network. MCP clients strip the variables that would say so.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Network {
    pub ca_file: Option<PathBuf>,
    pub client_cert: Option<PathBuf>,
    pub client_key: Option<PathBuf>,
    pub proxy: Option<String>,
}

impl Network {
    /// These settings, with each gap filled from `fallback`.
    #[must_use]
    pub fn or(self, fallback: &Self) -> Self {
        let fallback = fallback.clone();
        let identity = if self.client_cert.is_some() {
            (self.client_cert, self.client_key)
        } else {
            (fallback.client_cert, fallback.client_key)
        };
        Self {
            ca_file: self.ca_file.or(fallback.ca_file),
            client_cert: identity.0,
            client_key: identity.1,
            proxy: self.proxy.or(fallback.proxy),
        }
    }
}

impl Settings {
    /// A connector's settings, with the profile's where it has none.
    pub fn completed(&self, own: ConnectorSettings) -> ConnectorSettings {
        ConnectorSettings {
            network: own.network.clone().or(&self.network),
            limits: own.limits.or(self.limits),
            ..own
        }
    }
}
