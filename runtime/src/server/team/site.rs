//! The names that the server answers to, and the web pages that may call it.
//!
//! The SDK has such checks too, but for its own endpoint alone and only after authentication.

use std::net::SocketAddr;

use http::{HeaderMap, header};
use tenon_bundle::{ErrorCode, text::clip};
use url::{Host, Url};

use super::TeamOptions;
use crate::{Failure, net::origin_of};

pub struct Site {
    /// The origin at which people reach the server.
    public: String,
    hosts: Vec<String>,
    origins: Vec<String>,
}

impl Site {
    pub fn new(bound: SocketAddr, options: &TeamOptions) -> Self {
        let public = options
            .public_url
            .as_ref()
            .map_or_else(|| format!("http://{bound}"), origin_of);
        let hosts = options.allowed_hosts.iter().map(String::as_str);
        Self {
            hosts: (hosts
                .chain(options.public_url.as_ref().and_then(Url::host_str))
                .chain(["localhost"]))
            .map(str::to_lowercase)
            .collect(),
            origins: options
                .allowed_origins
                .iter()
                .map(origin_of)
                .chain([public.clone()])
                .collect(),
            public,
        }
    }

    pub fn url(&self, path: &str) -> String {
        format!("{}{path}", self.public)
    }

    pub fn has_tls(&self) -> bool {
        self.public.starts_with("https:")
    }

    /// Stops DNS rebinding. That needs a name, so any IP address passes.
    pub fn check_host(&self, headers: &HeaderMap) -> Result<(), Failure> {
        let stated = text_of(headers, header::HOST).unwrap_or_default();
        let host = stated
            .parse::<http::uri::Authority>()
            .ok()
            .and_then(|host| Host::parse(host.host()).ok());
        match host {
            Some(Host::Ipv4(_) | Host::Ipv6(_)) => Ok(()),
            Some(Host::Domain(name)) if self.hosts.contains(&name) => Ok(()),
            _ => Err(unwelcome("Host", stated, "--public-url or --allow-host")),
        }
    }

    /// For a request whose `Host` has passed. Only browsers send an `Origin`.
    pub fn check_origin(&self, headers: &HeaderMap) -> Result<(), Failure> {
        let Some(origin) = text_of(headers, header::ORIGIN) else {
            return Ok(());
        };
        let is_own = origin
            .strip_prefix("http://")
            .is_some_and(|host| Some(host) == text_of(headers, header::HOST));
        if is_own || self.origins.iter().any(|allowed| allowed == origin) {
            Ok(())
        } else {
            Err(unwelcome("Origin", origin, "--allow-origin"))
        }
    }
}

/// A header that is present but not text is empty, so that it matches nothing.
pub fn text_of(headers: &HeaderMap, name: header::HeaderName) -> Option<&str> {
    headers
        .get(name)
        .map(|value| value.to_str().unwrap_or_default())
}

fn unwelcome(header: &str, value: &str, flags: &str) -> Failure {
    Failure::new(
        ErrorCode::PermissionDenied,
        format!("the {header} `{}` is not allowed", clip(value, 100)),
    )
    .hint(format!("If it is right, start the server with {flags}."))
}
