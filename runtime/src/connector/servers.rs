//! Where a connector's requests may go.

use http::Method;
use percent_encoding::percent_decode_str;
use tenon_bundle::{Endpoint, text::glob_matches};
use url::Url;

use crate::net::origin_of;

pub fn parse_base_url(text: &str) -> Result<Url, String> {
    // gRPC is HTTP/2, so the URL that names a server for reflection names it here too.
    let as_http = text
        .trim()
        .strip_prefix("grpc")
        .map(|rest| format!("http{rest}"));
    let url = Url::parse(as_http.as_deref().unwrap_or(text.trim()))
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"));
    match url {
        Some(url) if url.username().is_empty() && url.password().is_none() => Ok(url),
        Some(_) => {
            Err("a base URL cannot hold a user name or password; use `tenon login`".to_owned())
        }
        None => Err(format!(
            "`{text}` is not an http(s) URL; write it as https://host/path"
        )),
    }
}

pub(crate) struct Servers {
    pub base: Url,
    /// Those of single operations. Empty when the base URL was replaced.
    pub others: Vec<Url>,
    pub endpoints: Vec<Endpoint>,
}

impl Servers {
    pub fn of(&self, server: Option<usize>) -> &Url {
        server
            .and_then(|index| self.others.get(index))
            .unwrap_or(&self.base)
    }

    pub fn all(&self) -> impl Iterator<Item = &Url> {
        std::iter::once(&self.base).chain(&self.others)
    }

    pub fn has_origin_of(&self, url: &Url) -> bool {
        self.all().any(|server| server.origin() == url.origin())
    }

    pub fn permit(&self, method: &Method, url: &Url) -> bool {
        let is_under =
            |server: &Url| server.scheme() == url.scheme() && server.authority() == url.authority();
        let paths = self
            .all()
            .filter(|server| is_under(server))
            .filter_map(|server| url.path().strip_prefix(server.path().trim_end_matches('/')));
        let mut paths = paths
            .filter(|path| path.is_empty() || path.starts_with('/'))
            .peekable();
        // Only paths narrow; listing a download host must not shut the API itself.
        if self.endpoints.iter().all(Endpoint::is_absolute) && paths.peek().is_some() {
            return true;
        }
        let paths: Vec<_> = paths.collect();
        let fits = |glob: &str, path: &str| {
            glob_matches(glob, &percent_decode_str(path).decode_utf8_lossy())
        };
        self.endpoints
            .iter()
            .filter(|endpoint| endpoint.permits_method(method.as_str()))
            .any(|endpoint| match endpoint.split() {
                ("", glob) => paths
                    .iter()
                    .any(|path| fits(glob, if path.is_empty() { "/" } else { path })),
                (origin, glob) => glob_matches(origin, &origin_of(url)) && fits(glob, url.path()),
            })
    }
}
