//! Where the API is: `servers`, or Swagger's `schemes`, `host` and `basePath`.

use openapiv3::Server;
use serde_json::{Map, Value, json};
use url::Url;

use super::{entries, items, text};
use crate::{
    diagnostics::{Code, Diagnostics},
    ir::Api,
    source::Document,
};

pub struct Servers<'d> {
    spec: &'d Document,
    diagnostics: &'d Diagnostics,
    /// Absolute, or a bare path where no host is known.
    main: String,
    others: Vec<String>,
}

impl<'d> Servers<'d> {
    pub fn new(spec: &'d Document, diagnostics: &'d Diagnostics) -> Self {
        let mut servers = Self {
            spec,
            diagnostics,
            main: String::new(),
            others: Vec::new(),
        };
        let listed = servers.first_of(&spec.root["servers"]);
        servers.main = listed.unwrap_or_else(|| servers.resolve(&servers.swagger_url()));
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
        self.others
            .iter()
            .position(|known| *known == url)
            .or_else(|| {
                self.others.push(url);
                Some(self.others.len() - 1)
            })
    }

    pub fn finish(self, api: &mut Api) {
        api.other_servers = self.others;
        match Url::parse(&self.main) {
            Ok(_) => api.base_url = Some(self.main),
            Err(_) => api.base_path = self.main,
        }
    }

    fn swagger_url(&self) -> String {
        let root = &self.spec.root;
        let (host, base_path) = (text(&root["host"]), text(&root["basePath"]));
        let path = format!("/{}", base_path.trim_matches('/'));
        let schemes: Vec<_> = items(&root["schemes"])
            .iter()
            .map(|scheme| text(scheme).to_lowercase())
            .collect();
        let served_by = self
            .spec
            .origin
            .url()
            .filter(|url| url.authority() == host)
            .map(Url::scheme);
        let scheme = served_by.unwrap_or(match schemes.iter().any(|scheme| scheme == "https") {
            false if schemes.iter().any(|scheme| scheme == "http") => "http",
            false => self.spec.origin.url().map_or("https", Url::scheme),
            true => "https",
        });
        match host.trim_end_matches('/') {
            // Some servers fill `basePath` with their whole URL.
            "" if base_path.contains("://") => base_path.into_owned(),
            "" => path,
            host if host.contains("://") => format!("{host}{path}"),
            host => format!("{scheme}://{host}{path}"),
        }
    }

    fn first_of(&self, list: &Value) -> Option<String> {
        let node = items(list).first()?;
        let variables = entries(&node["variables"]).map(|(name, variable)| {
            let default = variable.get("default").unwrap_or(&variable["enum"][0]);
            (name.clone(), json!({"default": text(default)}))
        });
        let url = text(node.get("url").unwrap_or(node));
        let server: Server = serde_json::from_value(
            json!({"url": url, "variables": variables.collect::<Map<_, _>>()}),
        )
        .ok()?;
        let variables = server.variables.into_iter().flatten();
        let url = variables.fold(server.url, |url, (name, variable)| {
            url.replace(&format!("{{{name}}}"), &variable.default)
        });
        let url = self.resolve(url.trim());
        let usable = Url::parse(&url).map_or(!url.contains("://"), |url| {
            matches!(url.scheme(), "http" | "https")
        });
        if url.contains('{') || !usable {
            let fault =
                Code::InvalidServer.at(node, format!("`{url}` is not a complete http(s) URL"));
            self.diagnostics
                .push(fault.hint("set `base_url` in connector.yaml, or pass --base-url"));
            return None;
        }
        Some(url)
    }

    fn resolve(&self, url: &str) -> String {
        let first = url.split('/').next().unwrap_or_default();
        let bare_host =
            !url.contains("://") && first.contains(['.', ':']) && !first.starts_with('.');
        let resolved = match self.spec.origin.url() {
            _ if bare_host => format!("https://{url}"),
            Some(base) if !url.contains("://") => base
                .join(if url.is_empty() { "/" } else { url })
                .map_or_else(
                    |_| url.to_owned(),
                    |joined| format!("{}{}", joined.origin().ascii_serialization(), joined.path()),
                ),
            None if url.starts_with("//") => format!("https:{url}"),
            _ => url.to_owned(),
        };
        resolved.trim_end_matches('/').to_owned()
    }
}
