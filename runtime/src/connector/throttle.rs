//! Keeps a connector within its limits on concurrency and rate.

use std::time::Duration;

use parking_lot::Mutex;
use tenon_bundle::{ErrorCode, Limits};
use tokio::{
    sync::{Semaphore, SemaphorePermit},
    time::{Instant, sleep_until},
};

use crate::Failure;

const DEFAULT_CONCURRENCY: usize = 64;

pub(crate) struct Throttle {
    slots: Semaphore,
    /// The gap between requests, and when the next may go.
    pace: Option<(Duration, Mutex<Instant>)>,
}

impl Throttle {
    pub fn new(limits: Limits) -> Self {
        Self {
            slots: Semaphore::new(
                limits
                    .concurrency
                    .map_or(DEFAULT_CONCURRENCY, |count| count.get().into()),
            ),
            pace: limits.requests_per_minute.map(|rate| {
                (
                    Duration::from_secs(60) / rate.get(),
                    Mutex::new(Instant::now()),
                )
            }),
        }
    }

    /// Waits for a turn, unless it would come after `deadline`.
    pub async fn enter(&self, deadline: Instant) -> Result<SemaphorePermit<'_>, Failure> {
        if let Some((gap, next)) = &self.pace {
            let turn = {
                let mut next = next.lock();
                let turn = Instant::now().max(*next);
                if turn >= deadline {
                    let mut failure = Failure::new(
                        ErrorCode::RateLimitExceeded,
                        "the connector's own rate limit is used up",
                    );
                    failure.retry_after = Some((turn - Instant::now()).as_secs() + 1);
                    return Err(failure);
                }
                *next = turn + *gap;
                turn
            };
            sleep_until(turn).await;
        }
        self.slots.acquire().await.map_err(Failure::internal)
    }
}
