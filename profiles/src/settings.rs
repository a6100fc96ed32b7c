//! The contents of `profile.json`. It names secrets' homes, and holds none in the clear.

use std::{path::PathBuf, time::Duration};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use tenon_bundle::Limits;

use crate::key::KeySource;

/// Everything that a profile remembers, apart from its logins and its policy.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    /// The kind of login to pick when a connector has several.
    pub login: Option<Preference>,
    /// Where the key of the credentials is. Set by the first login.
    pub key: Option<KeySource>,
    /// For every connector that does not have its own.
    pub network: Network,
    /// For every connector that does not have its own.
    pub limits: Limits,
    /// The installed connectors, by name.
    pub connectors: IndexMap<String, ConnectorSettings>,
}

/// The kind of login that a profile picks when a connector has several.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Preference {
    /// A sign-in in this machine's browser.
    Browser,
    /// A token, key or password that is typed in.
    Token,
    /// A code that is entered on another device.
    Device,
}

/// One installed connector.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ConnectorSettings {
    /// The bundle's file in the profile's `bundles` folder.
    pub bundle: String,
    /// What it was compiled from, for `connector update`.
    pub from: Option<String>,
    /// The API description that replaces the one which the connector names.
    pub spec: Option<String>,
    /// The folder that the spec's `$ref`s must stay in.
    pub ref_root: Option<PathBuf>,
    /// Other servers that the spec's `$ref`s may reach.
    pub allowed_refs: Vec<String>,
    /// Replaces every server URL of the spec.
    pub base_url: Option<String>,
    /// The values of the connector's variables.
    pub vars: IndexMap<String, String>,
    /// The whole values of the settings above that hold a secret, sealed like a login.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub sealed: IndexMap<String, String>,
    /// How to reach the API.
    pub network: Network,
    /// How hard the API may be called.
    pub limits: Limits,
    /// Credentials may travel over plain HTTP beyond this machine.
    pub allow_http: bool,
    /// What tells this install from another of the same API, such as `production`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// The seconds that a call may take.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout: Option<f64>,
    /// The folders that uploads may be read from.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<PathBuf>,
    /// The folder that replies which are files are saved in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub downloads: Option<PathBuf>,
    /// The encoding of replies that name none, as a WHATWG label such as `gbk`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub encoding: Option<String>,
}

impl ConnectorSettings {
    /// The stored `timeout`. A value that is no length of time, such as -1, counts as none.
    pub fn time_limit(&self) -> Option<Duration> {
        Duration::try_from_secs_f64(self.timeout?).ok()
    }

    /// These settings, which were made from `before`, with what has changed between that and `now`.
    /// Nothing, if both changed the same one.
    pub(crate) fn merged(&self, before: &Self, now: &Self) -> Option<Self> {
        let [mut ours, before, now] =
            [self, before, now].map(|one| serde_json::to_value(one).unwrap_or_default());
        let keys = before.as_object()?.keys().chain(now.as_object()?.keys());
        for key in keys.filter(|key| before[key] != now[key]) {
            if ours[key] != before[key] && ours[key] != now[key] {
                return None;
            }
            match now.get(key) {
                Some(value) => ours.as_object_mut()?.insert(key.clone(), value.clone()),
                None => ours.as_object_mut()?.shift_remove(key),
            };
        }
        serde_json::from_value(ours).ok()
    }
}

/// How to get through a company's network. MCP clients strip the variables that would say so.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Network {
    /// A certificate authority to trust, besides the system's.
    pub ca_file: Option<PathBuf>,
    /// A certificate to show to servers that ask for one.
    pub client_cert: Option<PathBuf>,
    /// That certificate's private key, if it is in a file of its own.
    pub client_key: Option<PathBuf>,
    /// A proxy's URL, or `none`. [`Network::proxy_choice`] tells which.
    pub proxy: Option<String>,
    /// The proxy's whole URL, sealed like a login, if it has a password. `proxy` then has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sealed_proxy: Option<String>,
}

/// Which proxy requests go through.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ProxyChoice<'a> {
    /// The one that the environment or the system names, if any.
    System,
    /// None, whatever the environment says.
    Direct,
    /// The one at this URL.
    Through(&'a str),
}

impl Network {
    /// What the `proxy` setting means.
    pub fn proxy_choice(&self) -> ProxyChoice<'_> {
        match self.proxy.as_deref() {
            None => ProxyChoice::System,
            Some(word) if word.eq_ignore_ascii_case("none") => ProxyChoice::Direct,
            Some(url) => ProxyChoice::Through(url),
        }
    }

    /// These settings, with each gap filled from `fallback`.
    #[must_use]
    pub fn or(mut self, fallback: &Self) -> Self {
        let fallback = fallback.clone();
        // A key belongs to its certificate, so the two are taken together.
        if self.client_cert.is_none() {
            self.client_cert = fallback.client_cert;
            self.client_key = fallback.client_key;
        }
        self.ca_file = self.ca_file.or(fallback.ca_file);
        if self.proxy.is_none() {
            self.proxy = fallback.proxy;
            self.sealed_proxy = fallback.sealed_proxy;
        }
        self
    }
}

impl Settings {
    /// The profile's own, and each connector's.
    pub(crate) fn networks_mut(&mut self) -> impl Iterator<Item = &mut Network> {
        let own = self.connectors.values_mut().map(|own| &mut own.network);
        own.chain([&mut self.network])
    }

    /// A connector's settings, with the profile's where it has none.
    pub fn completed(&self, own: ConnectorSettings) -> ConnectorSettings {
        ConnectorSettings {
            network: own.network.clone().or(&self.network),
            limits: own.limits.or(self.limits),
            ..own
        }
    }
}
