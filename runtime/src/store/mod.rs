//! All that outlives a call: logins, handles, approvals and the audit log.

mod files;
mod postgres;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use async_trait::async_trait;
pub use files::FileStore;
use jiff::Timestamp;
use parking_lot::Mutex;
pub use postgres::Postgres;
use tenon_profiles::{Kept, Login, audit::Record};

use crate::Failure;

const SWEEP_EVERY: Duration = Duration::from_secs(300);

/// What is being kept for a while.
#[derive(Clone, Copy, PartialEq)]
pub enum Keep {
    /// The whole of a result that was shortened.
    Result,
    /// A next-page link.
    Link,
    Approval,
    /// A link by which one person can log in to a shared server's connector.
    LoginLink,
    /// A browser that is on its way through such a link.
    LoginVisit,
}

impl Keep {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Result => "result",
            Self::Link => "link",
            Self::Approval => "approval",
            Self::LoginLink => "login_link",
            Self::LoginVisit => "login_visit",
        }
    }

    pub fn lifetime(self) -> Duration {
        Duration::from_secs(60 * if self == Self::Link { 60 } else { 15 })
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
struct Sweeps(Mutex<Option<Instant>>);

impl Sweeps {
    /// True for the first caller in each period.
    fn is_due(&self) -> bool {
        let mut last = self.0.lock();
        let is_due = last.is_none_or(|last| last.elapsed() > SWEEP_EVERY);
        if is_due {
            *last = Some(Instant::now());
        }
        is_due
    }
}

#[async_trait]
pub trait Store: Send + Sync {
    /// Fails while a store that is elsewhere cannot be used.
    async fn check(&self) -> Result<(), Failure> {
        Ok(())
    }

    async fn login(&self, connector: &str, subject: &str) -> Result<Option<Arc<Login>>, Failure>;

    /// Waits until no other process is changing this login.
    async fn lock_login(
        &self,
        connector: &str,
        subject: &str,
    ) -> Result<Box<dyn LockedLogin>, Failure>;

    async fn keep(&self, kind: Keep, id: &str, item: Kept) -> Result<(), Failure>;

    /// The item, unless it has expired. The caller checks its owner.
    async fn kept(&self, kind: Keep, id: &str) -> Result<Option<Kept>, Failure>;

    /// Removes the item. Of several callers, one gets it.
    async fn take(&self, kind: Keep, id: &str) -> Result<Option<Kept>, Failure>;

    /// Stamps and appends a record. A `durable` one survives a power cut once this returns.
    async fn record(&self, record: &mut Record, durable: bool) -> Result<(), Failure>;

    /// Keeps a manifest or a policy that records refer to.
    async fn keep_exhibit(&self, name: &str, text: &str) -> Result<(), Failure>;
}

/// A login that nobody else can change until this is dropped.
#[async_trait]
pub trait LockedLogin: Send {
    async fn current(&mut self) -> Result<Option<Arc<Login>>, Failure>;

    async fn save(self: Box<Self>, login: Arc<Login>) -> Result<(), Failure>;

    /// Says whether there was one.
    async fn remove(self: Box<Self>) -> Result<bool, Failure>;
}
