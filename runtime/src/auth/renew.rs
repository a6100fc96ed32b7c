//! Finds a caller's login, and renews it once however many calls and processes want to.

use std::{collections::HashMap, sync::Arc};

use futures_util::FutureExt;
use jiff::{SignedDuration, Timestamp};
use parking_lot::RwLock;
use tenon_bundle::{AuthMethod, ErrorCode};
use tenon_profiles::{Login, Refusal};
use tokio::sync::Mutex;

use super::Session;
use crate::{Connector, Failure, store::Store};

const REST_AFTER_REFUSAL: SignedDuration = SignedDuration::from_mins(15);

/// The logins of one connector that are in use.
pub struct Logins {
    pub connector: Arc<Connector>,
    store: Arc<dyn Store>,
    unattended: Mutex<Option<Result<Arc<Session>, Failure>>>,
    /// By subject.
    stored: RwLock<HashMap<String, Arc<Session>>>,
    /// Calls of one subject queue here, rather than each holding a thread at the store's lock.
    renewing: parking_lot::Mutex<HashMap<String, Arc<Mutex<()>>>>,
}

impl Connector {
    /// The method that the environment can log in with alone.
    pub fn unattended_method(&self) -> Option<&AuthMethod> {
        let choose = || {
            let is_answered = |method: &AuthMethod| {
                let is_given = |name: &String| self.mount.secrets.contains_key(name);
                !method.needs_a_person()
                    && method
                        .ask
                        .iter()
                        .all(|name| is_given(name) || method.optional.contains(name))
            };
            self.choose_method(None)
                .into_iter()
                .chain(self.methods())
                .filter(is_answered)
                .min_by_key(|method| method.ask.is_empty())
        };
        self.unattended_method.get_or_init(choose).as_ref()
    }

    /// Waits for renewals that are under way, so that the process can end without losing one.
    pub async fn finish_renewals(&self) {
        self.renewals.close();
        self.renewals.wait().await;
    }
}

impl Logins {
    pub fn new(connector: Arc<Connector>, store: Arc<dyn Store>) -> Self {
        Self {
            connector,
            store,
            unattended: Mutex::default(),
            stored: RwLock::default(),
            renewing: parking_lot::Mutex::default(),
        }
    }

    /// The caller's login as it stands, with no request made.
    pub(crate) async fn peek_session(
        &self,
        subject: &str,
    ) -> Result<Option<Arc<Session>>, Failure> {
        match self.connector.unattended_method() {
            Some(method) => Ok(Some(Arc::new(Session::new(
                &self.connector,
                method.clone(),
                Login::default(),
                true,
            )))),
            None => self.stored_session(subject).await,
        }
    }

    /// The caller's login, renewed first if it is about to end.
    pub(crate) async fn session(
        self: &Arc<Self>,
        subject: &str,
    ) -> Result<Option<Arc<Session>>, Failure> {
        let session = match self.connector.unattended_method() {
            Some(method) if !method.ask.is_empty() => Some(self.unattended_session(method).await?),
            // A method that asks for nothing yields to a login that the user made.
            other => match (self.stored_session(subject).await?, other) {
                (None, Some(method)) => Some(self.unattended_session(method).await?),
                (stored, _) => stored,
            },
        };
        match session {
            Some(old) if old.is_expiring() => match self.renew(subject, &old).await {
                Ok(new) => Ok(Some(new)),
                Err(failure) if old.has_expired() && failure.code != ErrorCode::AuthRequired => {
                    Err(failure)
                }
                // Clocks differ; the API has the last word.
                Err(_) => Ok(Some(old)),
            },
            other => Ok(other),
        }
    }

    async fn unattended_session(&self, method: &AuthMethod) -> Result<Arc<Session>, Failure> {
        let mut known = self.unattended.lock().await;
        if let Some(known) = &*known {
            return known.clone();
        }
        let login = async {
            self.connector
                .finish_login(method, self.connector.begin_login(method).await?, None)
                .await
        }
        .boxed()
        .await;
        let session =
            login.map(|login| Arc::new(Session::new(&self.connector, method.clone(), login, true)));
        // A refusal is remembered: trying a wrong password on each call would lock the account.
        if session
            .as_ref()
            .err()
            .is_none_or(|failure| failure.code == ErrorCode::AuthRequired)
        {
            *known = Some(session.clone());
        }
        session
    }

    async fn stored_session(&self, subject: &str) -> Result<Option<Arc<Session>>, Failure> {
        if !self.connector.mount.installed {
            return Ok(None);
        }
        Ok(self
            .store
            .login(self.connector.name(), subject)
            .await?
            .and_then(|login| self.session_for(subject, &login)))
    }

    /// Nothing, if the bundle no longer has the login's method.
    fn session_for(&self, subject: &str, login: &Login) -> Option<Arc<Session>> {
        if let Some(known) = self
            .stored
            .read()
            .get(subject)
            .filter(|known| known.login.revision == login.revision)
        {
            return Some(known.clone());
        }
        let session = Arc::new(Session::new(
            &self.connector,
            self.connector.choose_method(Some(&login.method)).ok()?,
            login.clone(),
            false,
        ));
        self.stored
            .write()
            .insert(subject.to_owned(), session.clone());
        Some(session)
    }

    /// A login newer than `stale`. The work outlives the call that asked: a rotated refresh token
    /// that is received and not saved would end the grant.
    pub(crate) async fn renew(
        self: &Arc<Self>,
        subject: &str,
        stale: &Arc<Session>,
    ) -> Result<Arc<Session>, Failure> {
        let logins = self.clone();
        let subject = subject.to_owned();
        let stale = stale.clone();
        let work = async move {
            let queue = logins
                .renewing
                .lock()
                .entry(subject.clone())
                .or_default()
                .clone();
            let _turn = queue.lock().await;
            if stale.is_unattended {
                logins.renew_unattended(&stale).await
            } else {
                logins.renew_stored(&subject, &stale).await
            }
        };
        self.connector
            .renewals
            .spawn(work)
            .await
            .map_err(Failure::internal)?
    }

    async fn renew_unattended(&self, stale: &Arc<Session>) -> Result<Arc<Session>, Failure> {
        let mut known = self.unattended.lock().await;
        if let Some(Ok(newer)) = known.as_ref().filter(|known| {
            !known
                .as_ref()
                .is_ok_and(|session| Arc::ptr_eq(session, stale))
        }) {
            return Ok(newer.clone());
        }
        let session = Arc::new(Session::new(
            &self.connector,
            stale.method.clone(),
            self.renewed_once(stale).await?,
            true,
        ));
        *known = Some(Ok(session.clone()));
        Ok(session)
    }

    async fn renew_stored(&self, subject: &str, stale: &Session) -> Result<Arc<Session>, Failure> {
        let gone = || Failure::new(ErrorCode::AuthRequired, "the login was removed");
        let mut locked = self
            .store
            .lock_login(self.connector.name(), subject)
            .await?;
        let mut login = locked.current().await?.ok_or_else(gone)?;
        if login.revision == stale.login.revision {
            respect(login.refusal.as_ref())?;
            match self.renewed_once(stale).await {
                Ok(renewed) => {
                    login = Arc::new(Login {
                        refusal: None,
                        ..renewed
                    })
                }
                Err(failure) => {
                    // Other processes hold the same password, and must not try it either.
                    let refusal = stale.refusal.lock().clone();
                    if refusal.is_some() && login.secrets.keys().any(|name| name.contains("pass")) {
                        locked
                            .save(Arc::new(Login {
                                refusal,
                                ..(*login).clone()
                            }))
                            .await?;
                    }
                    return Err(failure);
                }
            }
            locked.save(login.clone()).await?;
        }
        self.session_for(subject, &login).ok_or_else(gone)
    }

    async fn renewed_once(&self, stale: &Session) -> Result<Login, Failure> {
        respect(stale.refusal.lock().as_ref())?;
        tracing::debug!(connector = self.connector.name(), "renewing the login");
        self.connector.renewed(stale).await.inspect_err(|failure| {
            let until = Timestamp::now()
                .checked_add(REST_AFTER_REFUSAL)
                .ok()
                .filter(|_| failure.code == ErrorCode::AuthRequired);
            *stale.refusal.lock() = until.map(|until| Refusal {
                reason: failure.message.clone(),
                until,
            });
        })
    }
}

fn respect(refusal: Option<&Refusal>) -> Result<(), Failure> {
    match refusal.filter(|refusal| refusal.until > Timestamp::now()) {
        Some(refusal) => Err(Failure::new(ErrorCode::AuthRequired, &refusal.reason)),
        None => Ok(()),
    }
}
