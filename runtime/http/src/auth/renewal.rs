//! Renews a login once, however many calls and processes want to, and sees that it is saved.
//!
//! A provider that rotates refresh tokens honours only the newest. So once a renewal has begun it
//! outlives the call that asked for it, and a login that the store cannot take stays in memory.

use std::{
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use jiff::{SignedDuration, Timestamp};
use tenon_bundle::ErrorCode;
use tenon_engine::{Cause, Failure, store::LockedLogin};
use tenon_profiles::{Login, Refusal};

use super::{Logins, Session, login, logins::Unattended, session::LoginPlace};

const REST_AFTER_REFUSAL: SignedDuration = SignedDuration::from_mins(15);
const PAUSE_BETWEEN_SAVES: Duration = Duration::from_secs(1);
/// A process that is ending waits no longer for another to let go of the login.
const PATIENCE_WITH_LOCK: Duration = Duration::from_secs(2);

/// A renewed login that only this process has.
pub(super) struct Unsaved {
    /// The revision in the store. If that changes, someone has logged in or out, and this is void.
    pub replaces: String,
    pub session: Arc<Session>,
}

/// When what has just been refused may be tried again.
pub(super) fn end_of_rest() -> Timestamp {
    let now = Timestamp::now();
    now.checked_add(REST_AFTER_REFUSAL).unwrap_or(now)
}

impl Logins {
    /// Waits for renewals that are under way, and makes a last try at saving what is unsaved, so
    /// that the process can end without losing a login.
    pub async fn finish_renewals(&self) {
        self.renewals.close();
        self.renewals.wait().await;
    }

    /// A login newer than `stale`.
    ///
    /// The locks are awaited here, where the call's deadline ends the wait. The rest is a task.
    pub async fn renew(self: &Arc<Self>, stale: &Arc<Session>) -> Result<Arc<Session>, Failure> {
        let logins = self.clone();
        let stale = stale.clone();
        let renewals = &self.renewals;
        let task = match stale.home.clone() {
            LoginPlace::Unsaved => {
                let message = "it has only just been made";
                return Err(Failure::new(ErrorCode::AuthRequired, message));
            }
            LoginPlace::Environment => {
                let mut known = self.unattended.clone().lock_owned().await;
                renewals.spawn(async move { logins.renew_unattended(&mut known, &stale).await })
            }
            LoginPlace::Store(subject) => {
                let queue = self
                    .queues
                    .lock()
                    .entry(subject.clone())
                    .or_default()
                    .clone();
                let turn = queue.lock_owned().await;
                let locked = self
                    .store
                    .lock_login(self.api.connector.name(), &subject)
                    .await?;
                renewals.spawn(async move {
                    let _turn = turn;
                    logins.renew_stored(locked, &subject, &stale).await
                })
            }
        };
        task.await.map_err(Failure::internal)?
    }

    async fn renew_unattended(
        &self,
        known: &mut Unattended,
        stale: &Arc<Session>,
    ) -> Result<Arc<Session>, Failure> {
        if let Unattended::Ready(current) = known
            && !Arc::ptr_eq(current, stale)
        {
            return Ok(current.clone());
        }
        let renewed = self.renewed(stale).await?;
        *known = Unattended::Ready(renewed.clone());
        Ok(renewed)
    }

    async fn renew_stored(
        self: &Arc<Self>,
        mut locked: Box<dyn LockedLogin>,
        subject: &str,
        stale: &Session,
    ) -> Result<Arc<Session>, Failure> {
        let gone = || Failure::new(ErrorCode::AuthRequired, "the login was removed");
        let stored = locked.current().await?.ok_or_else(gone)?;
        let current = self.session_for(subject, &stored).ok_or_else(gone)?;
        if current.login.revision != stale.login.revision {
            return Ok(current);
        }
        respect(stored.refusal.as_ref())?;
        let renewed = match self.renewed(&current).await {
            Ok(renewed) => renewed,
            Err(failure) => {
                share_refusal(locked, &stored, &current).await;
                return Err(failure);
            }
        };
        let unsaved = Unsaved {
            replaces: stored.revision.clone(),
            session: renewed.clone(),
        };
        self.unsaved.lock().insert(subject.to_owned(), unsaved);
        if let Err(cause) = self.save(locked, subject, &renewed).await {
            tracing::warn!("the renewed login is kept in memory until it can be saved: {cause}");
            self.save_soon(&renewed);
        }
        Ok(renewed)
    }

    /// Asks the provider, unless it has lately refused.
    async fn renewed(&self, stale: &Session) -> Result<Arc<Session>, Failure> {
        respect(stale.refusal.lock().as_ref())?;
        tracing::debug!(connector = self.api.connector.name(), "renewing the login");
        match login::renewed_login(&self.api, stale).await {
            Ok(login) => Ok(self.open(&stale.method, login, stale.home.clone())),
            Err(failure) => {
                if failure.cause == Cause::LoginRefused {
                    *stale.refusal.lock() = Some(Refusal {
                        reason: failure.message.clone(),
                        until: end_of_rest(),
                    });
                }
                Err(failure)
            }
        }
    }

    /// Notes that a call has worked with `session`, so that it is worth renewing when it ends.
    pub fn note_success(self: &Arc<Self>, session: &Arc<Session>) {
        if session.is_unproven.swap(false, Ordering::SeqCst) {
            self.save_soon(session);
        }
    }

    /// Saves the session in the background, and goes on trying for as long as the process lives.
    pub(super) fn save_soon(self: &Arc<Self>, session: &Arc<Session>) {
        let subject = match &session.home {
            LoginPlace::Store(subject) => subject.clone(),
            LoginPlace::Environment => return,
            LoginPlace::Unsaved => {
                *self.on_trial.lock() = Some(session.current_login());
                return;
            }
        };
        if session.save_is_due.swap(true, Ordering::SeqCst) {
            return;
        }
        let logins = self.clone();
        let session = session.clone();
        self.renewals
            .spawn(async move { logins.keep_saving(&subject, &session).await });
    }

    async fn keep_saving(&self, subject: &str, session: &Arc<Session>) {
        loop {
            let is_last_try = self.renewals.is_closed();
            // A cookie that changes from here on needs a save of its own.
            session.save_is_due.store(false, Ordering::SeqCst);
            let Err(cause) = self.lock_and_save(subject, session).await else {
                return;
            };
            if is_last_try {
                let command = self.api.connector.command("login");
                tracing::warn!("the login could not be saved, so it may need `{command}`: {cause}");
                return;
            }
            let another_task_will = session.save_is_due.swap(true, Ordering::SeqCst);
            if another_task_will {
                return;
            }
            tokio::time::sleep(PAUSE_BETWEEN_SAVES).await;
        }
    }

    async fn lock_and_save(&self, subject: &str, session: &Arc<Session>) -> Result<(), Failure> {
        let locking = self.store.lock_login(self.api.connector.name(), subject);
        let Ok(locked) = tokio::time::timeout(PATIENCE_WITH_LOCK, locking).await else {
            return Err(Failure::new(ErrorCode::Timeout, "another process holds it"));
        };
        self.save(locked?, subject, session).await
    }

    /// Writes the session, unless the store has moved on to another login or to none.
    async fn save(
        &self,
        mut locked: Box<dyn LockedLogin>,
        subject: &str,
        session: &Arc<Session>,
    ) -> Result<(), Failure> {
        let Some(stored) = locked.current().await? else {
            self.unsaved.lock().remove(subject);
            return Ok(());
        };
        let current = self.session_for(subject, &stored);
        if !current.is_some_and(|current| Arc::ptr_eq(&current, session)) {
            return Ok(());
        }
        let mut login = session.current_login();
        login.cookie_revision = stored.cookie_revision + 1;
        if stored.revision == login.revision {
            login.refusal.clone_from(&stored.refusal);
        }
        // First, or a call that reads the store now would take the cookies for another process's.
        session.note_saved(&login);
        self.stored
            .write()
            .insert(subject.to_owned(), session.clone());
        locked.save(Arc::new(login)).await?;
        let mut unsaved = self.unsaved.lock();
        if unsaved
            .get(subject)
            .is_some_and(|it| Arc::ptr_eq(&it.session, session))
        {
            unsaved.remove(subject);
        }
        Ok(())
    }
}

/// Other processes hold the same password or browser folder, and must not try it either.
async fn share_refusal(locked: Box<dyn LockedLogin>, stored: &Login, session: &Session) {
    let refusal = session.refusal.lock().clone();
    let has_password = stored.secrets.keys().any(|name| name.contains("pass"));
    if respect(refusal.as_ref()).is_ok() || !(has_password || stored.browser.is_some()) {
        return;
    }
    let refused = Login {
        refusal,
        ..stored.clone()
    };
    if let Err(cause) = locked.save(Arc::new(refused)).await {
        tracing::warn!("other processes may try the refused password: {cause}");
    }
}

fn respect(refusal: Option<&Refusal>) -> Result<(), Failure> {
    match refusal {
        Some(refusal) if refusal.until > Timestamp::now() => {
            Err(Failure::new(ErrorCode::AuthRequired, &refusal.reason))
        }
        _ => Ok(()),
    }
}
