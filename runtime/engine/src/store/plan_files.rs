//! Plans in a profile's own folder.

use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use tenon_profiles::{
    Cipher, Credentials, Error, LockedPlanFiles, PlanFiles, Profile, SealedContents, SealedSummary,
};

use super::{LockedPlan, PlanStore, Sweeps, blocking};
use crate::Failure;

pub(super) struct PlanFolder {
    files: PlanFiles,
    credentials: Arc<Credentials>,
    sweeps: Sweeps,
}

impl PlanFolder {
    pub fn new(profile: &Profile, credentials: Arc<Credentials>) -> Self {
        Self {
            files: PlanFiles::new(profile),
            credentials,
            sweeps: Sweeps::default(),
        }
    }

    fn sweep(&self) {
        if self.sweeps.is_due()
            && let Err(cause) = self.files.remove_expired()
        {
            tracing::warn!("an expired plan was not removed: {cause}");
        }
    }
}

#[async_trait]
impl PlanStore for PlanFolder {
    async fn plan_cipher(&self) -> Result<Cipher, Failure> {
        let credentials = self.credentials.clone();
        blocking(move || credentials.cipher(credentials.prepare_key(None)?)).await
    }

    async fn add_plan(
        &self,
        id: &str,
        _owner: &str,
        summary: SealedSummary,
        writes: Vec<u8>,
    ) -> Result<(), Failure> {
        self.sweep();
        let (files, id) = (self.files.clone(), id.to_owned());
        blocking(move || files.add(&id, &summary, &writes)).await
    }

    async fn plan_summaries(&self, _owner: &str) -> Result<Vec<(String, Vec<u8>)>, Failure> {
        self.sweep();
        let mut summaries = Vec::new();
        for id in self.files.ids()? {
            match self.files.summary(&id) {
                Ok(summary) => summaries.extend(summary.map(|summary| (id, summary))),
                Err(cause) => tracing::warn!("the plan {id} is left out: {cause}"),
            }
        }
        Ok(summaries)
    }

    async fn plan_summary(&self, id: &str) -> Result<Option<Vec<u8>>, Failure> {
        match self.files.summary(id) {
            // No bytes fail to open, like damage of any other kind.
            Err(Error::Damaged { .. } | Error::NotUtf8 { .. }) => Ok(Some(Vec::new())),
            summary => Ok(summary?),
        }
    }

    async fn plan_contents(&self, id: &str) -> Result<Option<SealedContents>, Failure> {
        let (files, id) = (self.files.clone(), id.to_owned());
        blocking(move || files.contents(&id)).await
    }

    async fn try_lock_plan(&self, id: &str) -> Result<Option<Box<dyn LockedPlan>>, Failure> {
        match self.files.try_lock(id) {
            Ok(files) => Ok(Some(Box::new(LockedFolder(Arc::new(Mutex::new(files)))))),
            Err(Error::Locked(_)) => Ok(None),
            Err(other) => Err(other.into()),
        }
    }
}

/// Shared with the thread that waits for the disk, so that the lock outlasts a cancelled call.
struct LockedFolder(Arc<Mutex<LockedPlanFiles>>);

#[async_trait]
impl LockedPlan for LockedFolder {
    async fn save_summary(&mut self, summary: SealedSummary) -> Result<(), Failure> {
        let files = self.0.clone();
        blocking(move || files.lock().save_summary(&summary)).await
    }

    async fn append(&mut self, _: usize, entry: Vec<u8>) -> Result<(), Failure> {
        Ok(self.0.lock().append(&entry)?)
    }

    async fn flush(&mut self) -> Result<(), Failure> {
        let files = self.0.clone();
        blocking(move || files.lock().flush()).await
    }

    async fn remove(self: Box<Self>) -> Result<(), Failure> {
        let Some(files) = Arc::into_inner(self.0) else {
            return Err(Failure::internal("the plan is still being written"));
        };
        blocking(move || files.into_inner().remove()).await
    }
}
