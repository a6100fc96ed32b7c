//! The default store: a profile's own folder, and memory for shortened results.

use std::sync::Arc;

use async_trait::async_trait;
use indexmap::IndexMap;
use parking_lot::Mutex;
use tenon_profiles::{
    Credentials, Kept, Login, LoginLock, Policy, Profile, Shelf,
    audit::{Log, Record},
};

use super::{Keep, LockedLogin, Store, Sweeps};
use crate::Failure;

const MAX_RESULTS: usize = 256;
/// The newest result stays even if it alone is bigger.
const MAX_RESULT_BYTES: usize = 64 << 20;

pub struct FileStore {
    credentials: Arc<Credentials>,
    log: Log,
    shelf: Shelf,
    sweeps: Sweeps,
    results: Mutex<IndexMap<String, Kept>>,
}

impl FileStore {
    pub fn new(profile: &Profile, policy: &Policy) -> Self {
        Self {
            credentials: Arc::new(Credentials::new(profile.clone())),
            log: Log::new(profile, policy.audit.retention_days.map(Into::into)),
            shelf: Shelf::new(profile),
            sweeps: Sweeps::default(),
            results: Mutex::default(),
        }
    }

    fn keep_result(&self, id: &str, item: Kept) {
        let mut results = self.results.lock();
        let mut bytes =
            item.text.len() + results.values().map(|kept| kept.text.len()).sum::<usize>();
        while let Some((_, oldest)) = results.first().filter(|(_, oldest)| {
            !oldest.is_live() || bytes > MAX_RESULT_BYTES || results.len() >= MAX_RESULTS
        }) {
            bytes -= oldest.text.len();
            results.shift_remove_index(0);
        }
        results.insert(id.to_owned(), item);
    }
}

fn shelved(kind: Keep, id: &str) -> String {
    format!("{}/{id}", kind.as_str())
}

/// Locks, the keyring and the disk can all keep a thread waiting.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, tenon_profiles::Error> + Send + 'static,
) -> Result<T, Failure> {
    Ok(tokio::task::spawn_blocking(work)
        .await
        .map_err(Failure::internal)??)
}

#[async_trait]
impl Store for FileStore {
    async fn login(&self, connector: &str, subject: &str) -> Result<Option<Arc<Login>>, Failure> {
        let slot = Credentials::slot(connector, subject);
        if let Some(known) = self.credentials.unchanged(&slot) {
            return Ok(known);
        }
        let credentials = self.credentials.clone();
        blocking(move || credentials.load(&slot)).await
    }

    async fn lock_login(
        &self,
        connector: &str,
        subject: &str,
    ) -> Result<Box<dyn LockedLogin>, Failure> {
        let (credentials, slot) = (
            self.credentials.clone(),
            Credentials::slot(connector, subject),
        );
        Ok(Box::new(
            blocking(move || {
                Ok(LockedFile {
                    lock: credentials.lock(&slot)?,
                    credentials,
                    slot,
                })
            })
            .await?,
        ))
    }

    async fn keep(&self, kind: Keep, id: &str, item: Kept) -> Result<(), Failure> {
        if kind == Keep::Result {
            self.keep_result(id, item);
            return Ok(());
        }
        let is_due = self.sweeps.is_due();
        let (shelf, id) = (self.shelf.clone(), shelved(kind, id));
        blocking(move || {
            is_due
                .then(|| shelf.remove_expired())
                .transpose()
                .and_then(|_| shelf.put(&id, &item))
        })
        .await
    }

    async fn kept(&self, kind: Keep, id: &str) -> Result<Option<Kept>, Failure> {
        match kind {
            Keep::Result => Ok(self
                .results
                .lock()
                .get(id)
                .filter(|kept| kept.is_live())
                .cloned()),
            _ => Ok(self.shelf.get(&shelved(kind, id))?),
        }
    }

    async fn take(&self, kind: Keep, id: &str) -> Result<Option<Kept>, Failure> {
        match kind {
            Keep::Result => Ok(self.results.lock().shift_remove(id).filter(Kept::is_live)),
            _ => Ok(self.shelf.take(&shelved(kind, id))?),
        }
    }

    async fn record(&self, record: &mut Record, durable: bool) -> Result<(), Failure> {
        let file = self.log.append(record)?;
        if durable {
            tokio::task::spawn_blocking(move || file.sync_data())
                .await
                .map_err(Failure::internal)?
                .map_err(Failure::internal)?;
        }
        Ok(())
    }

    async fn keep_exhibit(&self, name: &str, text: &str) -> Result<(), Failure> {
        Ok(self.log.keep_exhibit(name, text)?)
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
        let (credentials, slot) = (self.credentials.clone(), self.slot.clone());
        blocking(move || credentials.load(&slot)).await
    }

    async fn save(self: Box<Self>, login: Arc<Login>) -> Result<(), Failure> {
        blocking(move || self.credentials.save(&self.slot, &login, &self.lock)).await
    }

    async fn remove(self: Box<Self>) -> Result<bool, Failure> {
        blocking(move || self.credentials.remove_slot(&self.slot, &self.lock)).await
    }
}
