//! Where a connector's requests may go.

use http::Method;
use percent_encoding::percent_decode_str;
use tenon_bundle::{Endpoint, text::glob_matches};
use tenon_engine::{Connector, Failure};
use url::Url;

use crate::net::origin_of;

/// Reads the address of an API, or says what is wrong with it.
pub fn parse_base_url(text: &str) -> Result<Url, Failure> {
    // gRPC is HTTP/2, so the URL that names a server for reflection names it here too.
    let as_http = match text.trim().strip_prefix("grpc") {
        Some(rest) => format!("http{rest}"),
        None => text.trim().to_owned(),
    };
    let url = match Url::parse(&as_http) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => url,
        _ => {
            return Err(Failure::invalid(format!(
                "`{text}` is not an http(s) URL; write it as https://host/path"
            )));
        }
    };
    if !url.username().is_empty() || url.password().is_some() {
        return Err(Failure::invalid(
            "a base URL cannot hold a user name or password; use `tenon login`",
        ));
    }
    Ok(url)
}

pub(crate) struct Servers {
    pub base: Url,
    /// Those of single operations. Empty when the base URL was replaced.
    pub others: Vec<Url>,
    pub endpoints: Vec<Endpoint>,
}

impl Servers {
    pub fn of_connector(connector: &Connector) -> Result<Self, Failure> {
        let manifest = &connector.bundle.manifest;
        let chosen = &connector.mount.settings.base_url;
        let base = match (chosen, &manifest.base_url) {
            (Some(chosen), _) => chosen.clone(),
            (None, Some(template)) => connector.render_url(template)?,
            (None, None) => {
                let flag = format!("--base-url https://HOST{}", manifest.base_path);
                let failure = Failure::mapping("the connector does not say where its API is");
                return Err(failure.hint(connector.setting_hint(&flag)));
            }
        };
        let base = parse_base_url(&base).map_err(|cause| {
            let template = manifest.base_url.as_ref().filter(|_| chosen.is_none());
            let path = template.and_then(|template| template.paths().first());
            let flag = match path.and_then(|path| path.strip_prefix("vars.")) {
                Some(var) => format!("--set {var}=VALUE"),
                None => "--base-url URL".to_owned(),
            };
            Failure::mapping(&cause.message).hint(connector.setting_hint(&flag))
        })?;
        let mut others = Vec::new();
        if chosen.is_none() {
            for url in &manifest.other_servers {
                others.push(base.join(url).unwrap_or(base.clone()));
            }
        }
        Ok(Self {
            base,
            others,
            endpoints: manifest.endpoints.clone(),
        })
    }

    /// The server that a plan names by its index.
    pub fn of(&self, server: Option<usize>) -> &Url {
        let own = server.and_then(|index| self.others.get(index));
        own.unwrap_or(&self.base)
    }

    pub fn all(&self) -> impl Iterator<Item = &Url> {
        std::iter::once(&self.base).chain(&self.others)
    }

    pub fn has_origin_of(&self, url: &Url) -> bool {
        self.all().any(|server| server.origin() == url.origin())
    }

    /// Whether anything at all on `url`'s origin may be asked for.
    pub fn permit_origin(&self, url: &Url) -> bool {
        let origin = origin_of(url);
        let is_listed = |endpoint: &Endpoint| glob_matches(endpoint.split().0, &origin);
        self.has_origin_of(url) || self.endpoints.iter().any(is_listed)
    }

    pub fn permit(&self, method: &Method, url: &Url) -> bool {
        let paths = self.paths_under_servers(url);
        if !self.are_narrowed() && !paths.is_empty() {
            return true;
        }
        for endpoint in &self.endpoints {
            let (origin, glob) = endpoint.split();
            let matches = if endpoint.is_absolute() {
                glob_matches(origin, &origin_of(url)) && path_matches(glob, url.path())
            } else {
                paths.iter().any(|path| path_matches(glob, path))
            };
            if matches && endpoint.permits_method(method.as_str()) {
                return true;
            }
        }
        false
    }

    /// The endpoints that requests may reach, for people.
    pub fn described(&self) -> Vec<String> {
        let mut described = Vec::new();
        if !self.are_narrowed() {
            for server in self.all() {
                described.push(under(server, "/*"));
            }
        }
        for endpoint in &self.endpoints {
            let mut whole = endpoint.clone();
            if !endpoint.is_absolute() {
                whole.glob = under(&self.base, &endpoint.glob);
            }
            described.push(whole.to_string());
        }
        described
    }

    /// Only paths narrow; listing a download host must not shut the API itself.
    fn are_narrowed(&self) -> bool {
        !self.endpoints.iter().all(Endpoint::is_absolute)
    }

    /// The rest of `url`'s path, for each server that it lies under.
    fn paths_under_servers<'u>(&self, url: &'u Url) -> Vec<&'u str> {
        let mut paths = Vec::new();
        for server in self.all() {
            if server.scheme() != url.scheme() || server.authority() != url.authority() {
                continue;
            }
            match url.path().strip_prefix(server.path().trim_end_matches('/')) {
                Some("") => paths.push("/"),
                Some(path) if path.starts_with('/') => paths.push(path),
                _ => {}
            }
        }
        paths
    }
}

fn under(server: &Url, path: &str) -> String {
    format!("{}{path}", server.as_str().trim_end_matches('/'))
}

fn path_matches(glob: &str, path: &str) -> bool {
    glob_matches(glob, &percent_decode_str(path).decode_utf8_lossy())
}
