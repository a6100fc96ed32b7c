//! The names that the server answers to, and the web pages that may call it.
//!
//! The SDK has such checks too, but for its own endpoint alone and only after authentication.

use std::net::SocketAddr;

use http::{HeaderMap, header};
use tenon_bundle::{ErrorCode, text::clip};
use tenon_engine::Failure;
use tenon_http::origin_of;
use url::Host;

use super::TeamOptions;

pub struct Site {
    /// The origin at which people reach the server.
    public: String,
    hosts: Vec<String>,
    origins: Vec<String>,
}

impl Site {
    pub fn new(bound: SocketAddr, options: &TeamOptions) -> Self {
        let mut public = format!("http://{bound}");
        let mut hosts = vec!["localhost".to_owned()];
        if let Some(url) = &options.public_url {
            public = origin_of(url);
            hosts.extend(url.host_str().map(str::to_lowercase));
        }
        for host in &options.allowed_hosts {
            hosts.push(host.to_lowercase());
        }
        let mut origins = vec![public.clone()];
        origins.extend(options.allowed_origins.iter().map(origin_of));
        Self {
            public,
            hosts,
            origins,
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
        let authority = stated.parse::<http::uri::Authority>();
        match authority.map(|authority| Host::parse(authority.host())) {
            Ok(Ok(Host::Ipv4(_) | Host::Ipv6(_))) => Ok(()),
            Ok(Ok(Host::Domain(name))) if self.hosts.contains(&name) => Ok(()),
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
