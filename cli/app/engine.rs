//! The one place that gives a connector its backend, and builds an engine.

use std::sync::Arc;

use tenon_engine::{
    Backend, Connector, Engine, Options,
    store::{FileStore, Store},
};
use tenon_http::{Connections, Exchange, HttpBackend, tls_config};
use tenon_profiles::Policy;
use tenon_sql::SqlBackend;

use crate::context::Context;

/// Makes backends that keep their logins in one store, and share their connections.
pub struct Backends {
    store: Arc<dyn Store>,
    connections: Connections,
    /// Stands in for the network, or watches it.
    exchange: Option<Arc<dyn Exchange>>,
}

impl Backends {
    pub fn new(store: Arc<dyn Store>) -> Self {
        Self {
            store,
            connections: Connections::default(),
            exchange: None,
        }
    }

    /// For the commands that take no `--store`.
    pub fn in_profile(context: &Context) -> Self {
        Self::new(Arc::new(FileStore::new(
            &context.profile,
            &Policy::default(),
        )))
    }

    pub fn recorded_by(self, exchange: Arc<dyn Exchange>) -> Self {
        Self {
            exchange: Some(exchange),
            ..self
        }
    }

    pub fn backend(&self, connector: Connector) -> Arc<dyn Backend> {
        if connector.bundle.manifest.database.is_none() {
            return Arc::new(self.http_backend(connector));
        }
        let backend = SqlBackend::new(connector, self.store.clone(), tls_config);
        match self.exchange {
            Some(_) => Arc::new(backend.cut_off()),
            None => Arc::new(backend),
        }
    }

    pub fn http_backend(&self, connector: Connector) -> HttpBackend {
        HttpBackend::new(
            connector,
            self.store.clone(),
            &self.connections,
            self.exchange.clone(),
        )
    }

    pub fn engine(&self, connectors: Vec<Connector>, options: Options, policy: Policy) -> Engine {
        let backends = connectors.into_iter().map(|it| self.backend(it)).collect();
        self.engine_over(backends, options, policy)
    }

    /// For backends that are in use already, and keep their logins, connections and rate limits.
    pub fn engine_over(
        &self,
        backends: Vec<Arc<dyn Backend>>,
        mut options: Options,
        policy: Policy,
    ) -> Engine {
        options.is_recorded = self.exchange.is_some();
        Engine::new(backends, options, policy, self.store.clone())
    }
}
