//! A connector's API: where it is, and the client that reaches it.

use std::sync::{Arc, OnceLock};

use tenon_engine::{Connector, Failure};
use url::Url;

use crate::{Connections, Http, parse_base_url, servers::Servers};

/// What calls and logins both need in order to send anything.
pub struct HttpApi {
    pub(crate) connector: Arc<Connector>,
    pub(crate) http: Http,
    servers: OnceLock<Result<Servers, Failure>>,
}

impl HttpApi {
    pub(crate) fn new(connector: Arc<Connector>, connections: &Connections) -> Self {
        let network = connector.mount.settings.network.clone();
        Self {
            http: Http::sharing(
                connections,
                network,
                connector.bundle.manifest.title_case_headers,
            ),
            connector,
            servers: OnceLock::new(),
        }
    }

    pub(crate) fn servers(&self) -> Result<&Servers, Failure> {
        let servers = self
            .servers
            .get_or_init(|| Servers::of_connector(&self.connector));
        servers.as_ref().map_err(Failure::clone)
    }

    pub(crate) fn base_url(&self) -> Result<&Url, Failure> {
        Ok(&self.servers()?.base)
    }

    /// A path under the base URL, or a whole URL.
    pub(crate) fn login_url(&self, text: &str) -> Result<Url, Failure> {
        let mut whole = text.to_owned();
        if text.starts_with('/') {
            whole.insert_str(0, self.base_url()?.as_str().trim_end_matches('/'));
        }
        parse_base_url(&whole)
            .map_err(|_| Failure::mapping("the login request's `url` is not an http(s) URL"))
    }
}
