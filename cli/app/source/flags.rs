//! The flags that say how to read a source, and how to reach a server.

use std::path::PathBuf;

use anyhow::{Context as _, Result};
use http::{HeaderMap, HeaderName, HeaderValue};
use tenon_bundle::sql::UrlLogin;
use tenon_http::Http;
use tenon_profiles::{ConnectorSettings, Network};
use url::Url;

use super::lasting;
use crate::ui;

/// How to read a source.
#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Source options")]
pub struct SourceFlags {
    /// The API description or the database, in place of the one that the connector names
    #[arg(long, value_name = "PATH_OR_URL")]
    pub spec: Option<String>,
    /// A header for downloading a spec that is behind a login; it is not stored
    #[arg(
        long,
        value_name = "NAME: VALUE",
        env = "TENON_SPEC_HEADER",
        hide_env_values = true
    )]
    pub(super) spec_header: Vec<String>,
    /// The folder that a spec's $refs must stay in
    #[arg(long, value_name = "DIR")]
    ref_root: Option<PathBuf>,
    /// Another server that a spec's $refs may reach
    #[arg(long, value_name = "URL")]
    allow_ref: Vec<Url>,
    /// Give one of the connector's variables a value
    #[arg(long, value_name = "VAR=VALUE", value_parser = name_and_value)]
    pub set: Vec<(String, String)>,
    #[command(flatten)]
    pub network: NetworkFlags,
}

#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Network options")]
pub struct NetworkFlags {
    /// Trust this certificate authority, besides the system's
    #[arg(long, value_name = "PEM")]
    ca_file: Option<PathBuf>,
    /// A certificate to show to servers that ask for one
    #[arg(long, value_name = "PEM")]
    client_cert: Option<PathBuf>,
    /// That certificate's private key, if it is in a file of its own
    #[arg(long, value_name = "PEM", requires = "client_cert")]
    client_key: Option<PathBuf>,
    /// Send every request through this HTTP proxy; `none` ignores the system's
    #[arg(long, value_name = "URL")]
    proxy: Option<String>,
}

pub fn name_and_value(text: &str) -> Result<(String, String)> {
    let (name, value) = text.split_once('=').context("write it as NAME=VALUE")?;
    Ok((name.trim().to_owned(), value.to_owned()))
}

/// A server starts in any folder, so a stored path is absolute.
fn absolute(path: &Option<PathBuf>) -> Result<Option<PathBuf>> {
    Ok(path.as_ref().map(std::path::absolute).transpose()?)
}

impl NetworkFlags {
    /// These flags over `stored`.
    pub fn over(&self, stored: &Network) -> Result<Network> {
        let given = Network {
            ca_file: absolute(&self.ca_file)?,
            client_cert: absolute(&self.client_cert)?,
            client_key: absolute(&self.client_key)?,
            proxy: self.proxy.clone(),
            sealed_proxy: None,
        };
        if given != Network::default()
            && let Err(cause) = Http::new(given.clone()).check()
        {
            let hint = "check --ca-file, --client-cert, --client-key and --proxy";
            return Err(ui::problem(cause.to_string(), hint));
        }
        Ok(given.or(stored))
    }
}

impl SourceFlags {
    /// These flags over a connector's `stored` settings.
    pub fn over(&self, mut stored: ConnectorSettings) -> Result<ConnectorSettings> {
        if let Some(spec) = &self.spec {
            stored.spec = Some(lasting(spec)?);
        }
        stored.ref_root = absolute(&self.ref_root)?.or(stored.ref_root);
        for url in self.allow_ref.iter().map(Url::to_string) {
            if !stored.allowed_refs.contains(&url) {
                stored.allowed_refs.push(url);
            }
        }
        stored.vars.extend(self.set.iter().cloned());
        stored.network = self.network.over(&stored.network)?;
        Ok(stored)
    }

    /// The login in a database's URL, given as `--spec` or else as the `source`.
    pub fn login_in_url(&self, source: Option<&str>) -> Option<UrlLogin> {
        UrlLogin::within(self.spec.as_deref().or(source)?)
    }

    /// These flags, with `headers` in place of each `--spec-header`.
    pub fn with_headers(&self, headers: HeaderMap) -> Self {
        let as_flag = |(name, value): (&HeaderName, &HeaderValue)| {
            format!("{name}: {}", String::from_utf8_lossy(value.as_bytes()))
        };
        Self {
            spec_header: headers.iter().map(as_flag).collect(),
            ..self.clone()
        }
    }

    pub(super) fn headers(&self) -> Result<HeaderMap> {
        let mut headers = HeaderMap::new();
        for text in &self.spec_header {
            let Some((name, value)) = header(text) else {
                // The text is not repeated: it holds a secret.
                let hint = "write it as 'Name: value'";
                return Err(ui::problem("--spec-header is not a header", hint));
            };
            headers.append(name, value);
        }
        Ok(headers)
    }
}

fn header(text: &str) -> Option<(HeaderName, HeaderValue)> {
    let (name, value) = text.split_once(':')?;
    Some((name.trim().parse().ok()?, value.trim().parse().ok()?))
}
