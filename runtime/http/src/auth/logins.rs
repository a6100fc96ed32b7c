//! Finds each caller's login: in the environment, or in the store.

use std::{collections::HashMap, sync::Arc};

use futures_util::FutureExt;
use jiff::Timestamp;
use parking_lot::{Mutex, RwLock};
use tenon_bundle::{AuthMethod, ErrorCode};
use tenon_engine::{Cause, Failure, store::Store};
use tenon_profiles::Login;
use tokio_util::task::TaskTracker;

use super::{
    Session, login,
    renewal::{self, Unsaved},
    session::LoginPlace,
};
use crate::HttpApi;

/// The logins of one connector that are in use.
pub(crate) struct Logins {
    pub api: HttpApi,
    /// A new login that calls use in place of any other, to see whether it works.
    pub on_trial: Mutex<Option<Login>>,
    /// Renewals under way, which must end before the process does.
    pub(super) renewals: TaskTracker,
    /// The method that the environment answers in full, if any.
    unattended_method: Option<AuthMethod>,
    pub(super) store: Arc<dyn Store>,
    /// Locked while the environment's login is made or renewed, so that calls share one.
    pub(super) unattended: Arc<tokio::sync::Mutex<Unattended>>,
    /// By subject.
    pub(super) stored: RwLock<HashMap<String, Arc<Session>>>,
    /// Renewed logins that the store has not taken yet, by subject.
    pub(super) unsaved: Mutex<HashMap<String, Unsaved>>,
    /// Calls of one subject queue here, rather than all at the store's lock.
    pub(super) queues: Mutex<HashMap<String, Arc<tokio::sync::Mutex<()>>>>,
}

/// The login that the environment's answers make.
#[derive(Default)]
pub(super) enum Unattended {
    #[default]
    NotTried,
    Ready(Arc<Session>),
    /// Trying a wrong password on each call would lock the account.
    Refused {
        failure: Failure,
        until: Timestamp,
    },
}

impl Logins {
    pub fn new(api: HttpApi, store: Arc<dyn Store>) -> Self {
        Self {
            unattended_method: api.connector.unattended_method(),
            api,
            on_trial: Mutex::default(),
            renewals: TaskTracker::new(),
            store,
            unattended: Arc::default(),
            stored: RwLock::default(),
            unsaved: Mutex::default(),
            queues: Mutex::default(),
        }
    }

    /// The caller's login as it stands, with no request made.
    pub async fn peek_session(&self, subject: &str) -> Result<Option<Arc<Session>>, Failure> {
        if let Some(stored) = self.stored_unless_overridden(subject).await? {
            return Ok(Some(stored));
        }
        let Some(method) = self.unattended_method.as_ref() else {
            return Ok(None);
        };
        if let Ok(known) = self.unattended.try_lock()
            && let Unattended::Ready(session) = &*known
        {
            return Ok(Some(session.clone()));
        }
        Ok(Some(self.open(
            method,
            Login::default(),
            LoginPlace::Environment,
        )))
    }

    /// The caller's login, renewed first if it is about to end.
    pub async fn session(self: &Arc<Self>, subject: &str) -> Result<Option<Arc<Session>>, Failure> {
        let on_trial = self.on_trial.lock().clone();
        if let Some(login) = on_trial {
            let method = self.api.connector.choose_method(Some(&login.method))?;
            return Ok(Some(self.open(&method, login, LoginPlace::Unsaved)));
        }
        let stored = self.stored_unless_overridden(subject).await?;
        let session = match (stored, self.unattended_method.as_ref()) {
            (Some(stored), _) => stored,
            (None, Some(method)) => self.unattended_session(method).await?,
            (None, None) => return Ok(None),
        };
        if session.is_outdated() {
            return self.renew(&session).await.map(Some);
        }
        if !session.is_expiring() {
            return Ok(Some(session));
        }
        match self.renew(&session).await {
            Ok(renewed) => Ok(Some(renewed)),
            Err(failure) if session.has_expired() && failure.code != ErrorCode::AuthRequired => {
                Err(failure)
            }
            // Clocks differ; the API has the last word.
            Err(_) => Ok(Some(session)),
        }
    }

    /// The stored login, unless a variable that names the connector overrides it.
    async fn stored_unless_overridden(
        &self,
        subject: &str,
    ) -> Result<Option<Arc<Session>>, Failure> {
        let unattended = self.unattended_method.as_ref();
        let is_overridden =
            unattended.is_some_and(|method| self.api.connector.overrides_a_login(method));
        if is_overridden || !self.api.connector.mount.installed {
            return Ok(None);
        }
        match self.store.login(self.api.connector.name(), subject).await? {
            Some(login) => Ok(self.session_for(subject, &login)),
            None => Ok(None),
        }
    }

    /// The session to use while the store has `stored`. Nothing, if the bundle no longer has the
    /// login's method.
    pub(super) fn session_for(&self, subject: &str, stored: &Login) -> Option<Arc<Session>> {
        if let Some(unsaved) = self.unsaved.lock().get(subject)
            && unsaved.replaces == stored.revision
        {
            return Some(unsaved.session.clone());
        }
        let known = self.stored.read().get(subject).cloned();
        if let Some(known) = known
            && known.login.revision == stored.revision
        {
            known.adopt_cookies(stored);
            return Some(known);
        }
        let method = self
            .api
            .connector
            .choose_method(Some(&stored.method))
            .ok()?;
        let session = self.open(
            &method,
            stored.clone(),
            LoginPlace::Store(subject.to_owned()),
        );
        // Calls that arrive together must share one session, and with it one try of a password.
        let mut sessions = self.stored.write();
        let shared = sessions
            .entry(subject.to_owned())
            .or_insert(session.clone());
        if shared.login.revision != stored.revision {
            *shared = session;
        }
        Some(shared.clone())
    }

    pub(super) fn open(&self, method: &AuthMethod, login: Login, home: LoginPlace) -> Arc<Session> {
        Arc::new(Session::new(
            &self.api.connector,
            method.clone(),
            login,
            home,
        ))
    }

    async fn unattended_session(&self, method: &AuthMethod) -> Result<Arc<Session>, Failure> {
        let mut known = self.unattended.lock().await;
        match &*known {
            Unattended::Ready(session) => return Ok(session.clone()),
            Unattended::Refused { failure, until } if *until > Timestamp::now() => {
                return Err(failure.clone());
            }
            _ => {}
        }
        // Boxed, since a login's future is large and every call's would hold it.
        match self.log_in_alone(method).boxed().await {
            Ok(login) => {
                let session = self.open(method, login, LoginPlace::Environment);
                *known = Unattended::Ready(session.clone());
                Ok(session)
            }
            Err(failure) => {
                if failure.cause == Cause::LoginRefused {
                    *known = Unattended::Refused {
                        failure: failure.clone(),
                        until: renewal::end_of_rest(),
                    };
                }
                Err(failure)
            }
        }
    }

    async fn log_in_alone(&self, method: &AuthMethod) -> Result<Login, Failure> {
        let begun = login::begin_login(&self.api, method).await?;
        login::finish_login(&self.api, method, begun, None).await
    }
}
