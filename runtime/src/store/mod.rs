//! All that outlives a call: logins, handles, approvals and the audit log.

mod files;

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
pub use files::FileStore;
use jiff::Timestamp;
use tenon_profiles::{Kept, Login, audit::Record};

use crate::Failure;

/// What is being kept for a while.
#[derive(Clone, Copy, PartialEq)]
pub enum Keep {
    /// The whole of a result that was shortened.
    Result,
    /// A next-page link.
    Link,
    Approval,
}

impl Keep {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Result => "result",
            Self::Link => "link",
            Self::Approval => "approval",
        }
    }

    pub fn lifetime(self) -> Duration {
        Duration::from_secs(60 * if self == Self::Link { 60 } else { 15 })
    }

    /// `text`, as `owner`'s from now until its lifetime ends.
    pub fn item(self, owner: &str, text: impl Into<Arc<str>>) -> Kept {
        let expires_at = Timestamp::now().checked_add(self.lifetime()).unwrap_or(Timestamp::MAX);
        Kept { owner: owner.to_owned(), expires_at, text: text.into() }
    }
}

#[async_trait]
pub trait Store: Send + Sync {
    async fn login(&self, connector: &str, subject: &str) -> Result<Option<Arc<Login>>, Failure>;

    /// Waits until no other process is changing this login.
    async fn lock_login(&self, connector: &str, subject: &str) -> Result<Box<dyn LockedLogin>, Failure>;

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
}
