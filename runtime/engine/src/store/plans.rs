//! Where change sets are kept. A store sees only sealed bytes, and promises a lock and a log.

use async_trait::async_trait;
use tenon_profiles::{Cipher, SealedContents, SealedSummary};

use crate::Failure;

/// The part of a store that keeps plans.
#[async_trait]
pub trait PlanStore: Send + Sync {
    /// What the profile's logins are sealed with. Makes the key if there is none.
    async fn plan_cipher(&self) -> Result<Cipher, Failure>;

    /// Keeps a new plan with an empty log, and now and then removes those that have expired.
    async fn add_plan(
        &self,
        id: &str,
        owner: &str,
        summary: SealedSummary,
        writes: Vec<u8>,
    ) -> Result<(), Failure>;

    /// The id and the summary of each live plan that may be `owner`'s.
    async fn plan_summaries(&self, owner: &str) -> Result<Vec<(String, Vec<u8>)>, Failure>;

    /// A plan's summary, unless it has expired.
    async fn plan_summary(&self, id: &str) -> Result<Option<Vec<u8>>, Failure>;

    /// A plan's writes and its log.
    async fn plan_contents(&self, id: &str) -> Result<Option<SealedContents>, Failure>;

    /// Nothing, while another holds the plan. The lock ends with its holder's process.
    async fn try_lock_plan(&self, id: &str) -> Result<Option<Box<dyn LockedPlan>>, Failure>;
}

/// A plan that nobody else can change until this is dropped.
#[async_trait]
pub trait LockedPlan: Send {
    /// Replaces its summary.
    async fn save_summary(&mut self, summary: SealedSummary) -> Result<(), Failure>;

    /// Adds to a log of `length` entries.
    async fn append(&mut self, length: usize, entry: Vec<u8>) -> Result<(), Failure>;

    /// Waits until the whole log would survive a power cut.
    async fn flush(&mut self) -> Result<(), Failure>;

    /// Removes the plan, and ends the lock.
    async fn remove(self: Box<Self>) -> Result<(), Failure>;
}
