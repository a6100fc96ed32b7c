//! A database as one of the engine's backends.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use async_trait::async_trait;
use jiff::Timestamp;
use parking_lot::Mutex;
use tenon_bundle::{AuthKind, AuthMethod, ErrorCode, sql::DatabaseAddress};
use tenon_engine::{
    Backend, Connector, Failure, Person,
    backend::{Authenticator, CallScope, Draft, Observation, Prepared, Preview},
    mask::Masker,
    store::Store,
};
use tenon_profiles::Login;
use tokio::{
    net::TcpStream,
    time::{Instant, timeout},
};
use url::Url;

use crate::{
    account::{Account, Accounts},
    call::{Question, SqlCall},
    database::Database,
    drivers::{Dialer, StatementMode, TlsSetup},
    examine::examine,
    fault::FaultKind,
    pool::SessionPool,
    reads::KnownReads,
    schema::{Catalogs, KnownColumns},
};

/// A server has few connections to give, so this is less than an API's default.
const DEFAULT_CONNECTIONS: u16 = 8;
/// For `tenon doctor`.
const PATIENCE: Duration = Duration::from_secs(30);

/// One connector's database, with the connections that are open to it.
pub struct SqlBackend {
    accounts: Accounts,
    tls: TlsSetup,
    pool: OnceLock<Result<Arc<SessionPool>, Failure>>,
    catalogs: Catalogs,
    columns: KnownColumns,
    reads: KnownReads,
}

impl SqlBackend {
    /// Opens no connection.
    pub fn new(connector: Connector, store: Arc<dyn Store>, tls: TlsSetup) -> Self {
        Self {
            accounts: Accounts {
                connector: Arc::new(connector),
                store,
                on_trial: Mutex::default(),
            },
            tls,
            pool: OnceLock::new(),
            catalogs: Catalogs::default(),
            columns: KnownColumns::default(),
            reads: KnownReads::default(),
        }
    }

    /// For a test that records or replays requests. It must not reach the real database.
    #[must_use]
    pub fn cut_off(self) -> Self {
        let failure = Failure::mapping("a database's calls cannot be recorded or replayed");
        let hint =
            "Check its statements with `tenon doctor`, or call them on a copy with --base-url.";
        self.pool.get_or_init(|| Err(failure.hint(hint)));
        self
    }

    fn pool(&self) -> Result<&Arc<SessionPool>, Failure> {
        let pool = self.pool.get_or_init(|| self.new_pool().map(Arc::new));
        pool.as_ref().map_err(Clone::clone)
    }

    fn new_pool(&self) -> Result<SessionPool, Failure> {
        let connector = self.connector();
        let settings = &connector.mount.settings;
        let verb = if connector.mount.installed {
            "login"
        } else {
            "serve"
        };
        let dialer = Dialer {
            address: address_of(connector)?,
            network: settings.network.clone(),
            allows_plain: settings.allow_http,
            tls: self.tls,
            tls_hint: format!(
                "For a private certificate authority: {} To go without TLS: `{} --allow-http`.",
                connector.setting_hint("--ca-file PEM"),
                connector.command(verb)
            ),
        };
        let limits = settings.limits.or(connector.bundle.manifest.limits);
        let size = limits.concurrency.map_or(DEFAULT_CONNECTIONS, Into::into);
        Ok(SessionPool::new(dialer, size.into()))
    }

    async fn database(
        &self,
        person: Option<&str>,
        deadline: Instant,
    ) -> Result<Database<'_>, Failure> {
        let pool = self.pool()?;
        Ok(Database {
            pool,
            account: self.accounts.of(&pool.dialer.address, person).await?,
            deadline,
        })
    }
}

fn address_of(connector: &Connector) -> Result<DatabaseAddress, Failure> {
    let manifest = &connector.bundle.manifest;
    let url = match (&connector.mount.settings.base_url, &manifest.base_url) {
        (Some(chosen), _) => chosen.clone(),
        (None, Some(template)) => connector.render_url(template)?,
        (None, None) => String::new(),
    };
    let why = match DatabaseAddress::parse(&url) {
        Some(Ok((address, _))) if Some(address.dialect) == manifest.database => return Ok(address),
        Some(Err(cause)) => cause.to_string(),
        _ => "the base URL is not that of the kind of database that the connector is for".into(),
    };
    Err(Failure::mapping(why).hint(connector.setting_hint("--base-url URL")))
}

#[async_trait]
impl Backend for SqlBackend {
    fn connector(&self) -> &Arc<Connector> {
        &self.accounts.connector
    }

    fn address(&self) -> Result<&Url, Failure> {
        Ok(self.pool()?.dialer.address.url())
    }

    fn endpoints(&self) -> Result<Vec<String>, Failure> {
        Ok(vec![self.pool()?.dialer.address.to_string()])
    }

    async fn reach(&self) -> Result<(), Failure> {
        let dialer = &self.pool()?.dialer;
        let address = &dialer.address;
        if address.file().is_some() {
            return Ok(dialer.open(&Account::default()).await.map(drop)?);
        }
        let connecting = TcpStream::connect((address.host(), dialer.port()));
        let why = match timeout(PATIENCE, connecting).await {
            Ok(Ok(_)) => return Ok(()),
            Ok(Err(cause)) => cause.to_string(),
            Err(_) => "the server does not answer".to_owned(),
        };
        let message = format!("cannot reach {address}: {why}");
        Err(Failure::new(ErrorCode::ServiceUnavailable, message))
    }

    async fn prepare<'a>(
        &'a self,
        draft: &'a Draft<'a>,
        scope: &'a CallScope<'a>,
    ) -> Result<Box<dyn Prepared + 'a>, Failure> {
        let question =
            Question::new(&self.pool()?.dialer.address, &self.reads, draft, scope).await?;
        let database = self.database(scope.person, scope.deadline.end()).await?;
        scope.journal.add_secrets(&database.account.secrets());
        Ok(Box::new(SqlCall {
            question,
            database,
            catalogs: &self.catalogs,
            columns: &self.columns,
            scope,
        }))
    }

    async fn preview(&self, draft: &Draft<'_>, scope: &CallScope<'_>) -> Result<Preview, Failure> {
        let address = &self.pool()?.dialer.address;
        let question = Question::new(address, &self.reads, draft, scope).await?;
        Ok(question.into_preview(address, scope))
    }

    async fn secrets(&self, account: &str) -> Result<Arc<Masker>, Failure> {
        let stored = self
            .accounts
            .store
            .login(self.connector().name(), account)
            .await?;
        let login = stored.unwrap_or_default();
        Ok(Arc::new(
            Account::of_login(self.connector(), &login).secrets(),
        ))
    }

    async fn examine(&self) -> Result<Vec<Observation>, Failure> {
        let database = self.database(None, Instant::now() + PATIENCE).await?;
        let examining = examine(self.connector(), &database, &self.catalogs);
        let silence = |_| Failure::new(ErrorCode::Timeout, "the database does not answer");
        timeout(PATIENCE, examining).await.map_err(silence)?
    }

    async fn finish(&self) {
        if let Some(Ok(pool)) = self.pool.get() {
            pool.finish().await;
        }
    }
}

#[async_trait]
impl Authenticator for SqlBackend {
    async fn begin_login(&self, method: &AuthMethod) -> Result<Login, Failure> {
        let address = &self.pool()?.dialer.address;
        if address.file().is_some() {
            return Err(Failure::invalid("a SQLite file has no login").hint("Use it as it is."));
        }
        if !matches!(method.kind, AuthKind::Basic) {
            let command = self.connector().command("login");
            let failure = Failure::invalid("a database takes a user's name and a password");
            return Err(failure.hint(format!("Run `{command}`.")));
        }
        Ok(Login {
            method: method.name.clone(),
            origins: vec![address.origin()],
            ..Login::default()
        })
    }

    async fn finish_login(
        &self,
        method: &AuthMethod,
        mut login: Login,
        _: Option<(&dyn Person, Duration)>,
    ) -> Result<Login, Failure> {
        let in_environment = &self.connector().mount.secrets;
        for name in &method.ask {
            if in_environment.contains_key(name) && !login.secrets.contains_key(name) {
                login.from_environment.push(name.clone());
            }
        }
        login.obtained_at = Timestamp::now();
        let account = Account::of_login(self.connector(), &login);
        match self.pool()?.lease(&account, StatementMode::Check).await {
            Err(fault) if fault.kind == FaultKind::Login => {
                let message = format!("the login was not accepted: {}", fault.message);
                let hint = "Check what you entered, and log in again. Any earlier login is still in place.";
                Err(Failure::new(ErrorCode::AuthRequired, message).hint(hint))
            }
            Err(fault) if matches!(fault.kind, FaultKind::NoDatabase | FaultKind::Tls) => {
                Err(fault.into())
            }
            // A server that is down says nothing about a login.
            _ => Ok(login),
        }
    }

    fn put_on_trial(&self, login: Option<Login>) -> Option<Login> {
        std::mem::replace(&mut self.accounts.on_trial.lock(), login)
    }

    async fn try_login(&self, login: &Login) -> Result<bool, Failure> {
        let account = Account::of_login(self.connector(), login);
        self.pool()?.dialer.open(&account).await?;
        Ok(true)
    }
}
