//! All that outlives a call: logins, handles, approvals, plans and the audit log.
//!
//! [`Store`] is the whole of it, so no caller needs to know whether it has files or a database.

mod files;
mod plan_files;
mod plans;
mod results;

use std::{
    fmt::Display,
    sync::Arc,
    time::{Duration, Instant},
};

use async_trait::async_trait;
pub use files::FileStore;
use jiff::Timestamp;
use parking_lot::Mutex;
pub use plans::{LockedPlan, PlanStore};
use tenon_profiles::{
    Error, Kept, KeySource, KeyStore, Login, LoginSummary,
    audit::{Event, Record, Verified},
};

use crate::{Approval, Failure};

/// The longest wait for a login that another process is renewing, which holds its lock while a
/// provider answers. A call's own deadline usually ends the wait first.
pub const RENEWAL_PATIENCE: Duration = Duration::from_secs(90);
const SWEEP_EVERY: Duration = Duration::from_secs(300);

/// What is being kept for a while.
#[derive(Clone, Copy, PartialEq)]
pub enum Keep {
    /// The whole of a result that was shortened.
    Result,
    /// A next-page link.
    Link,
    /// A call that waits for a person, or has their consent.
    Approval,
    /// A link by which one person can log in to a shared server's connector.
    LoginLink,
    /// A browser that is on its way through such a link.
    LoginVisit,
    /// A browser that is signing in to a shared server's review page.
    ReviewVisit,
    /// One that has signed in there.
    ReviewSession,
}

impl Keep {
    /// The name that stores file it under.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Result => "result",
            Self::Link => "link",
            Self::Approval => "approval",
            Self::LoginLink => "login_link",
            Self::LoginVisit => "loginvisit",
            Self::ReviewVisit => "review_visit",
            Self::ReviewSession => "review_session",
        }
    }

    /// How long it is kept.
    pub fn lifetime(self) -> Duration {
        match self {
            Self::Link | Self::ReviewSession => Duration::from_mins(60),
            _ => Duration::from_mins(15),
        }
    }

    /// `text`, as `owner`'s from now until its lifetime ends.
    pub fn item(self, owner: &str, text: impl Into<Arc<str>>) -> Kept {
        let expires_at = Timestamp::now()
            .checked_add(self.lifetime())
            .unwrap_or(Timestamp::MAX);
        Kept {
            owner: owner.to_owned(),
            expires_at,
            text: text.into(),
        }
    }
}

/// Says when a store should next remove what has expired.
#[derive(Default)]
pub struct Sweeps(Mutex<Option<Instant>>);

impl Sweeps {
    /// True for the first caller in each period.
    pub fn is_due(&self) -> bool {
        let mut last = self.0.lock();
        let is_due = last.is_none_or(|last| last.elapsed() > SWEEP_EVERY);
        if is_due {
            *last = Some(Instant::now());
        }
        is_due
    }
}

/// Takes a line of the audit log, after its place in words.
pub type LineVisitor<'a> = dyn FnMut(&dyn Display, &str) + Send + 'a;

/// Where one profile keeps its state.
#[async_trait]
pub trait Store: Send + Sync {
    /// Fails while a store that is elsewhere cannot be used.
    async fn check(&self) -> Result<(), Failure> {
        Ok(())
    }

    /// Where the key of the logins is, or nothing before the first login. Fails if the key cannot
    /// be read.
    async fn key(&self) -> Result<Option<KeySource>, Failure>;

    /// Like [`Self::key`], but makes the key if there is none: in `wanted`, where there is a choice.
    async fn prepare_key(&self, wanted: Option<KeyStore>) -> Result<KeySource, Failure>;

    /// Drops the key with all that it sealed: the way out when the key is lost.
    async fn forget_key(&self) -> Result<(), Failure>;

    /// The login of `subject` to `connector`, in the clear.
    async fn login(&self, connector: &str, subject: &str) -> Result<Option<Arc<Login>>, Failure>;

    /// What can be shown of that login. Files give it without asking the keyring.
    async fn login_summary(
        &self,
        connector: &str,
        subject: &str,
    ) -> Result<Option<LoginSummary>, Failure> {
        let login = self.login(connector, subject).await?;
        Ok(login.as_deref().map(LoginSummary::from))
    }

    /// Waits until no other process is changing this login. Dropping the future ends the wait.
    async fn lock_login(
        &self,
        connector: &str,
        subject: &str,
    ) -> Result<Box<dyn LockedLogin>, Failure>;

    /// Removes every subject's login to the connector, which needs no key. Says whether there was any.
    async fn remove_logins(&self, connector: &str) -> Result<bool, Failure>;

    /// Adds or replaces an item.
    async fn keep(&self, kind: Keep, id: &str, item: Kept) -> Result<(), Failure>;

    /// The item, unless it has expired. The caller checks its owner.
    async fn kept(&self, kind: Keep, id: &str) -> Result<Option<Kept>, Failure>;

    /// Removes the item. Of several callers, one gets it.
    async fn take(&self, kind: Keep, id: &str) -> Result<Option<Kept>, Failure>;

    /// Every approval that waits for an answer, or has one that is not used yet.
    async fn approvals(&self) -> Result<Vec<Approval>, Failure>;

    /// Where its change sets are.
    fn plans(&self) -> &dyn PlanStore;

    /// Stamps and appends a record. A `durable` one survives a power cut once this returns.
    async fn record(&self, record: &mut Record, durable: bool) -> Result<(), Failure>;

    /// Hands `visit` each line of the audit log, in order.
    async fn audit_lines(&self, visit: &mut LineVisitor<'_>) -> Result<(), Failure>;

    /// Checks the audit log's chain, and the snapshots that its records name.
    async fn verify_audit(&self) -> Result<Verified, Failure>;

    /// Keeps a manifest or a policy that records refer to, unless it has one of that name.
    async fn keep_snapshot(&self, name: &str, text: &str) -> Result<(), Failure>;

    /// What [`Self::keep_snapshot`] kept under `name`.
    async fn snapshot(&self, name: &str) -> Result<Option<String>, Failure>;
}

/// A login that nobody else can change until this is dropped.
#[async_trait]
pub trait LockedLogin: Send {
    /// The login as it is now.
    async fn current(&mut self) -> Result<Option<Arc<Login>>, Failure>;

    /// Replaces the login, and ends the lock.
    async fn save(self: Box<Self>, login: Arc<Login>) -> Result<(), Failure>;

    /// Removes the login, and ends the lock. Says whether there was one.
    async fn remove(self: Box<Self>) -> Result<bool, Failure>;
}

/// The keyring and the disk can both keep a thread waiting.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> Result<T, Failure> {
    let outcome = tokio::task::spawn_blocking(work).await;
    Ok(outcome.map_err(Failure::internal)??)
}

/// The audit record of a login or a logout that went well.
pub fn login_record(event: Event, profile: &str, connector: &str, subject: &str) -> Record {
    Record {
        event,
        call_id: format!("{:016x}", fastrand::u64(..)),
        profile: profile.to_owned(),
        subject: subject.to_owned(),
        connector: connector.to_owned(),
        outcome: "ok".to_owned(),
        ..Record::default()
    }
}
