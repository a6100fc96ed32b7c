//! Where the API is: `servers`, or Swagger's `schemes`, `host` and `basePath`.

use indexmap::IndexSet;
use serde_json::Value;
use url::Url;

use super::{entries, items, text};
use crate::{
    diagnostics::{Code, Diagnostics},
    ir::Api,
    source::Document,
};

pub struct SpecServers<'d> {
    spec: &'d Document,
    diagnostics: &'d Diagnostics,
    /// Absolute, or a bare path where no host is known.
    main: String,
    others: IndexSet<String>,
}

impl<'d> SpecServers<'d> {
    pub fn new(spec: &'d Document, diagnostics: &'d Diagnostics) -> Self {
        let mut servers = Self {
            spec,
            diagnostics,
            main: String::new(),
            others: IndexSet::new(),
        };
        servers.main = match servers.first_of(&spec.root["servers"]) {
            Some(listed) => listed,
            None => servers.resolve(&servers.swagger_url()),
        };
        servers
    }

    /// The index of the server that an operation or its path names instead of the main one.
    pub fn of_operation(&mut self, operation: &Value, item: &Value) -> Option<usize> {
        let url = self
            .first_of(&operation["servers"])
            .or_else(|| self.first_of(&item["servers"]))?;
        if url == self.main {
            return None;
        }
        let (index, _) = self.others.insert_full(url);
        Some(index)
    }

    pub fn finish(self, api: &mut Api) {
        api.other_servers = self.others.into_iter().collect();
        match Url::parse(&self.main) {
            Ok(_) => api.base_url = Some(self.main),
            Err(_) => api.base_path = self.main,
        }
    }

    fn swagger_url(&self) -> String {
        let host = text(&self.spec.root["host"]);
        let base_path = text(&self.spec.root["basePath"]);
        let scheme = self.swagger_scheme(&host);
        let path = format!("/{}", base_path.trim_matches('/'));
        match host.trim_end_matches('/') {
            // Some servers fill `basePath` with their whole URL.
            "" if base_path.contains("://") => base_path.into_owned(),
            "" => path,
            host if host.contains("://") => format!("{host}{path}"),
            host => format!("{scheme}://{host}{path}"),
        }
    }

    /// The scheme that this host served the spec with, or else the safest one that it lists.
    fn swagger_scheme(&self, host: &str) -> &str {
        let fetched_from = self.spec.origin.url();
        if let Some(url) = fetched_from
            && url.authority() == host
        {
            return url.scheme();
        }
        let listed = items(&self.spec.root["schemes"]);
        for scheme in ["https", "http"] {
            if listed
                .iter()
                .any(|one| text(one).eq_ignore_ascii_case(scheme))
            {
                return scheme;
            }
        }
        fetched_from.map_or("https", Url::scheme)
    }

    fn first_of(&self, list: &Value) -> Option<String> {
        let node = items(list).first()?;
        let mut url = text(node.get("url").unwrap_or(node)).into_owned();
        for (name, variable) in entries(&node["variables"]) {
            let default = variable.get("default").unwrap_or(&variable["enum"][0]);
            url = url.replace(&format!("{{{name}}}"), &text(default));
        }
        let url = self.resolve(url.trim());
        let is_usable = match Url::parse(&url) {
            Ok(parsed) => matches!(parsed.scheme(), "http" | "https"),
            Err(_) => !url.contains("://"),
        };
        if url.contains('{') || !is_usable {
            let message = format!("`{url}` is not a complete http(s) URL");
            let fault = Code::InvalidServer.at(node, message);
            self.diagnostics
                .push(fault.hint("set `base_url` in connector.yaml, or pass --base-url"));
            return None;
        }
        Some(url)
    }

    /// The URL made absolute where that can be done, without a last slash.
    fn resolve(&self, url: &str) -> String {
        let first_segment = url.split('/').next().unwrap_or_default();
        let resolved = if url.contains("://") {
            url.to_owned()
        } else if first_segment.contains(['.', ':']) && !first_segment.starts_with('.') {
            format!("https://{url}")
        } else if let Some(base) = self.spec.origin.url() {
            match base.join(if url.is_empty() { "/" } else { url }) {
                Ok(joined) => joined.origin().ascii_serialization() + joined.path(),
                Err(_) => url.to_owned(),
            }
        } else if url.starts_with("//") {
            format!("https:{url}")
        } else {
            url.to_owned()
        };
        resolved.trim_end_matches('/').to_owned()
    }
}
