//! HTTP as one of the engine's backends.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use http::{HeaderValue, Method, header};
use serde_json::{Map, Value};
use tenon_bundle::{AuthMethod, Request};
use tenon_engine::{
    Backend, Connector, Failure, Person,
    backend::{Authenticator, CallScope, Draft, Prepared, Preview},
    mask::Masker,
    store::Store,
};
use tenon_profiles::Login;
use url::Url;

use crate::{
    Connections, Download, Exchange, HttpApi, Outgoing, Provider,
    auth::{Logins, login},
    call::{HttpCall, require_own_login},
    net::GRPC_MEDIA_TYPE,
    protocol::ProtocolCache,
};

/// One connector's API, with the logins that are in use there.
pub struct HttpBackend {
    logins: Arc<Logins>,
    loaded: ProtocolCache,
    exchange: Option<Arc<dyn Exchange>>,
}

impl HttpBackend {
    /// Opens no connection. `exchange` stands in for the network, or watches it.
    pub fn new(
        connector: Connector,
        store: Arc<dyn Store>,
        connections: &Connections,
        exchange: Option<Arc<dyn Exchange>>,
    ) -> Self {
        let api = HttpApi::new(Arc::new(connector), connections);
        Self {
            logins: Arc::new(Logins::new(api, store)),
            loaded: ProtocolCache::default(),
            exchange,
        }
    }

    /// For a browser login that goes through a team server.
    pub fn api(&self) -> &HttpApi {
        &self.logins.api
    }

    /// Completes such a login, given its token reply.
    pub async fn finish_login_with(
        &self,
        method: &AuthMethod,
        login: Login,
        tokens: Value,
    ) -> Result<Login, Failure> {
        login::finish_login_with(self.api(), method, login, tokens).await
    }

    /// Starts a GET of `url` with the profile's login. Nothing, if it has none that may go there.
    pub async fn download(&self, url: &Url) -> Result<Option<Download>, Failure> {
        self.logins.download(url).await
    }

    fn call<'a>(&'a self, draft: &'a Draft<'a>, scope: &'a CallScope<'a>) -> HttpCall<'a> {
        HttpCall {
            logins: &self.logins,
            loaded: &self.loaded,
            exchange: self.exchange.as_deref(),
            draft,
            scope,
        }
    }
}

#[async_trait]
impl Backend for HttpBackend {
    fn connector(&self) -> &Arc<Connector> {
        &self.api().connector
    }

    fn address(&self) -> Result<&Url, Failure> {
        self.api().base_url()
    }

    fn endpoints(&self) -> Result<Vec<String>, Failure> {
        Ok(self.api().servers()?.described())
    }

    async fn reach(&self) -> Result<(), Failure> {
        let mut request = Outgoing::new(Method::HEAD, self.address()?.clone());
        let first = self.connector().bundle.plan(0);
        if first.is_ok_and(|plan| {
            plan.steps()
                .any(|step| matches!(step.request, Request::Grpc(_)))
        }) {
            // This picks HTTP/2, which is all that such a server speaks.
            request.method = Method::POST;
            request.headers.insert(
                header::CONTENT_TYPE,
                HeaderValue::from_static(GRPC_MEDIA_TYPE),
            );
        }
        self.api().http.fetch(request).await.map(drop)
    }

    async fn session_values(
        &self,
        scope: &CallScope<'_>,
        may_log_in: bool,
    ) -> Result<Map<String, Value>, Failure> {
        let session = if self
            .exchange
            .as_deref()
            .is_some_and(Exchange::replaces_the_network)
        {
            None
        } else if may_log_in {
            self.logins.session(scope.account()).await?
        } else {
            self.logins.peek_session(scope.account()).await?
        };
        require_own_login(self.connector(), scope, session.as_deref())?;
        Ok(session.map(|it| it.public_captures()).unwrap_or_default())
    }

    async fn prepare<'a>(
        &'a self,
        draft: &'a Draft<'a>,
        scope: &'a CallScope<'a>,
    ) -> Result<Box<dyn Prepared + 'a>, Failure> {
        Ok(Box::new(self.call(draft, scope).prepare().await?))
    }

    async fn preview(&self, draft: &Draft<'_>, scope: &CallScope<'_>) -> Result<Preview, Failure> {
        self.call(draft, scope).preview().await
    }

    async fn secrets(&self, account: &str) -> Result<Arc<Masker>, Failure> {
        let session = self.logins.peek_session(account).await?;
        Ok(session.map(|session| session.masker()).unwrap_or_default())
    }

    async fn finish(&self) {
        self.logins.finish_renewals().await;
    }
}

#[async_trait]
impl Authenticator for HttpBackend {
    async fn begin_login(&self, method: &AuthMethod) -> Result<Login, Failure> {
        login::begin_login(self.api(), method).await
    }

    async fn finish_login(
        &self,
        method: &AuthMethod,
        login: Login,
        person: Option<(&dyn Person, Duration)>,
    ) -> Result<Login, Failure> {
        login::finish_login(self.api(), method, login, person).await
    }

    fn put_on_trial(&self, login: Option<Login>) -> Option<Login> {
        std::mem::replace(&mut self.logins.on_trial.lock(), login)
    }

    async fn try_login(&self, login: &Login) -> Result<bool, Failure> {
        login::try_challenge(self.api(), login).await
    }

    async fn revoke(&self, login: &Login) -> Result<bool, Failure> {
        if !login.provider.contains_key("revoke_url") {
            return Ok(false);
        }
        let method = self.connector().choose_method(Some(&login.method))?;
        Provider::new(self.api(), &method, login)?.revoke().await?;
        Ok(true)
    }
}
