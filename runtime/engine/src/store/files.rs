//! The default store: a profile's own folder, and memory for shortened results.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use parking_lot::Mutex;
use tenon_bundle::ErrorCode;
use tenon_profiles::{
    Credentials, Error, Kept, KeySource, KeyStore, Login, LoginLock, LoginSummary, PendingItems,
    Policy, Profile,
    audit::{self, Log, Record, Verified},
};
use tokio::time::Instant;

use super::{
    Keep, LineVisitor, LockedLogin, PlanStore, RENEWAL_PATIENCE, Store, Sweeps, blocking,
    plan_files::PlanFolder, results::Results,
};
use crate::{Approval, Failure};

/// Adding a record takes microseconds, so a process that needs longer has been suspended.
const AUDIT_PATIENCE: Duration = Duration::from_secs(3);
const FIRST_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(16);

/// A profile's state in its own files. Processes on one machine share it through file locks.
pub struct FileStore {
    profile: Profile,
    credentials: Arc<Credentials>,
    log: Log,
    plans: PlanFolder,
    pending: PendingItems,
    pending_sweeps: Sweeps,
    results: Mutex<Results>,
    result_sweeps: Sweeps,
}

impl FileStore {
    /// Touches no file until it is used.
    pub fn new(profile: &Profile, policy: &Policy) -> Self {
        let credentials = Arc::new(Credentials::new(profile.clone()));
        Self {
            profile: profile.clone(),
            plans: PlanFolder::new(profile, credentials.clone()),
            credentials,
            log: Log::new(profile, policy.audit.retention_days.map(Into::into)),
            pending: PendingItems::new(profile),
            pending_sweeps: Sweeps::default(),
            results: Mutex::default(),
            result_sweeps: Sweeps::default(),
        }
    }
}

fn pending_id(kind: Keep, id: &str) -> String {
    format!("{}/{id}", kind.as_str())
}

/// Tries again while another process holds a lock. Unlike the system's own wait, this holds no
/// thread, and ends when it is dropped.
///
/// Its patience starts anew whenever `others_progress`: they are then busy, not suspended, so a turn
/// will come.
async fn when_unlocked<T>(
    patience: Duration,
    others_progress: impl Fn() -> bool,
    mut attempt: impl FnMut() -> Result<T, Error>,
) -> Result<T, Failure> {
    let mut give_up = Instant::now() + patience;
    let mut pause = FIRST_PAUSE;
    loop {
        match attempt() {
            Err(Error::Locked(_)) if Instant::now() < give_up => {}
            Err(Error::Locked(_)) if others_progress() => give_up = Instant::now() + patience,
            Err(locked @ Error::Locked(_)) => {
                let failure = Failure::new(ErrorCode::ServiceUnavailable, locked.to_string());
                return Err(failure);
            }
            outcome => return Ok(outcome?),
        }
        tokio::time::sleep(pause).await;
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}

#[async_trait]
impl Store for FileStore {
    async fn key(&self) -> Result<Option<KeySource>, Failure> {
        if self.profile.settings()?.key.is_none() {
            return Ok(None);
        }
        Ok(Some(self.prepare_key(None).await?))
    }

    async fn prepare_key(&self, wanted: Option<KeyStore>) -> Result<KeySource, Failure> {
        let credentials = self.credentials.clone();
        blocking(move || credentials.prepare_key(wanted)).await
    }

    async fn forget_key(&self) -> Result<(), Failure> {
        let credentials = self.credentials.clone();
        blocking(move || credentials.forget_key()).await
    }

    async fn login(&self, connector: &str, subject: &str) -> Result<Option<Arc<Login>>, Failure> {
        let slot = Credentials::slot(connector, subject);
        if let Some(known) = self.credentials.unchanged(&slot) {
            return Ok(known);
        }
        let credentials = self.credentials.clone();
        blocking(move || credentials.load(&slot)).await
    }

    async fn login_summary(
        &self,
        connector: &str,
        subject: &str,
    ) -> Result<Option<LoginSummary>, Failure> {
        let slot = Credentials::slot(connector, subject);
        Ok(self.credentials.summary(&slot)?)
    }

    async fn lock_login(
        &self,
        connector: &str,
        subject: &str,
    ) -> Result<Box<dyn LockedLogin>, Failure> {
        let slot = Credentials::slot(connector, subject);
        let try_lock = || self.credentials.try_lock(&slot);
        let lock = when_unlocked(RENEWAL_PATIENCE, || false, try_lock).await?;
        Ok(Box::new(LockedFile {
            credentials: self.credentials.clone(),
            slot,
            lock,
        }))
    }

    async fn remove_logins(&self, connector: &str) -> Result<bool, Failure> {
        let credentials = self.credentials.clone();
        let connector = connector.to_owned();
        blocking(move || credentials.remove(&connector)).await
    }

    async fn keep(&self, kind: Keep, id: &str, item: Kept) -> Result<(), Failure> {
        if kind == Keep::Result {
            let mut results = self.results.lock();
            if self.result_sweeps.is_due() {
                results.remove_expired();
            }
            results.put(id, item);
            return Ok(());
        }
        let is_sweep_due = self.pending_sweeps.is_due();
        let pending = self.pending.clone();
        let id = pending_id(kind, id);
        blocking(move || {
            if is_sweep_due {
                pending.remove_expired()?;
            }
            pending.put(&id, &item)
        })
        .await
    }

    async fn kept(&self, kind: Keep, id: &str) -> Result<Option<Kept>, Failure> {
        match kind {
            Keep::Result => Ok(self.results.lock().get(id)),
            _ => Ok(self.pending.get(&pending_id(kind, id))?),
        }
    }

    async fn take(&self, kind: Keep, id: &str) -> Result<Option<Kept>, Failure> {
        match kind {
            Keep::Result => Ok(self.results.lock().take(id)),
            _ => Ok(self.pending.take(&pending_id(kind, id))?),
        }
    }

    /// A file's name does not tell its kind, and no other kind of item reads as an approval.
    async fn approvals(&self) -> Result<Vec<Approval>, Failure> {
        let items = self.pending.all()?;
        let approval = |item: &Kept| serde_json::from_str(&item.text).ok();
        Ok(items.iter().filter_map(approval).collect())
    }

    fn plans(&self) -> &dyn PlanStore {
        &self.plans
    }

    async fn record(&self, record: &mut Record, durable: bool) -> Result<(), Failure> {
        let log_grows = || self.log.grew_within(AUDIT_PATIENCE);
        let file = when_unlocked(AUDIT_PATIENCE, log_grows, || self.log.try_append(record)).await?;
        if durable {
            let synced = tokio::task::spawn_blocking(move || file.sync_data()).await;
            synced
                .map_err(Failure::internal)?
                .map_err(Failure::internal)?;
        }
        Ok(())
    }

    async fn audit_lines(&self, visit: &mut LineVisitor<'_>) -> Result<(), Failure> {
        Ok(audit::lines(&self.profile, visit)?)
    }

    async fn verify_audit(&self) -> Result<Verified, Failure> {
        Ok(audit::verify(&self.profile)?)
    }

    async fn keep_snapshot(&self, name: &str, text: &str) -> Result<(), Failure> {
        Ok(self.log.keep_snapshot(name, text)?)
    }

    async fn snapshot(&self, name: &str) -> Result<Option<String>, Failure> {
        Ok(self.log.snapshot(name)?)
    }
}

struct LockedFile {
    credentials: Arc<Credentials>,
    slot: String,
    lock: LoginLock,
}

#[async_trait]
impl LockedLogin for LockedFile {
    async fn current(&mut self) -> Result<Option<Arc<Login>>, Failure> {
        let credentials = self.credentials.clone();
        let slot = self.slot.clone();
        blocking(move || credentials.load(&slot)).await
    }

    async fn save(self: Box<Self>, login: Arc<Login>) -> Result<(), Failure> {
        blocking(move || self.credentials.save(&self.slot, &login, &self.lock)).await
    }

    async fn remove(self: Box<Self>) -> Result<bool, Failure> {
        blocking(move || self.credentials.remove_slot(&self.slot, &self.lock)).await
    }
}
