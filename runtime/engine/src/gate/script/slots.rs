//! How many scripts run at once. Each caller waits only for their own, so none can starve another.
//!
//! A script that waits for a script tool holds its slot meanwhile. Each level of nesting therefore
//! has slots of its own, or the outer scripts could take them all and wait for ever.

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock, Weak},
};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// Each running script has a thread, and may take 256 MiB.
const LOCAL_SLOTS: usize = 4;
const REMOTE_SLOTS: usize = 2;
/// A connector's scripts were reviewed with it, and mostly wait for a job.
const CONNECTOR_SLOTS: usize = 8;

/// The queues in use. Threads and memory belong to the process, so they outlive a reloaded engine.
static QUEUES: LazyLock<Mutex<HashMap<QueueKey, Weak<Semaphore>>>> = LazyLock::new(Mutex::default);

#[derive(PartialEq, Eq, Hash)]
struct QueueKey {
    subject: String,
    /// For a connector's script, how many scripts it runs inside.
    depth: Option<usize>,
}

/// One caller's slots for one kind of script.
pub(super) struct Queue(Arc<Semaphore>);

impl Queue {
    /// For the scripts that a model writes.
    pub fn for_model(subject: &str, is_remote: bool) -> Self {
        let slots = if is_remote { REMOTE_SLOTS } else { LOCAL_SLOTS };
        Self::named(subject, None, slots)
    }

    /// For a connector's scripts, called from within `depth` others.
    pub fn for_connector(subject: &str, depth: usize) -> Self {
        Self::named(subject, Some(depth), CONNECTOR_SLOTS)
    }

    fn named(subject: &str, depth: Option<usize>, slots: usize) -> Self {
        let key = QueueKey {
            subject: subject.to_owned(),
            depth,
        };
        let mut queues = QUEUES.lock();
        if let Some(in_use) = queues.get(&key).and_then(Weak::upgrade) {
            return Self(in_use);
        }
        queues.retain(|_, queue| queue.strong_count() > 0);
        let new = Arc::new(Semaphore::new(slots));
        queues.insert(key, Arc::downgrade(&new));
        Self(new)
    }

    /// Waits for a slot. The semaphore is never closed, so there always is one in the end.
    pub async fn enter(self) -> Option<OwnedSemaphorePermit> {
        self.0.acquire_owned().await.ok()
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn a_caller_waits_only_for_their_own_scripts() {
        let enter = |subject| Queue::for_model(subject, true).enter().now_or_never();
        let mut running = vec![enter("ann").unwrap(), enter("ann").unwrap()];
        assert!(enter("ann").is_none());
        assert!(enter("bob").is_some());
        assert!(
            Queue::for_connector("ann", 1)
                .enter()
                .now_or_never()
                .is_some()
        );
        running.pop();
        assert!(enter("ann").is_some());
    }
}
