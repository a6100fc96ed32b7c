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
    pace: Option<Pace>,
}

/// Spreads requests evenly.
struct Pace {
    gap: Duration,
    next_turn: Mutex<Instant>,
}

impl Throttle {
    pub fn new(limits: Limits) -> Self {
        let slots = match limits.concurrency {
            Some(count) => count.get().into(),
            None => DEFAULT_CONCURRENCY,
        };
        let pace = limits.requests_per_minute.map(|rate| Pace {
            gap: Duration::from_secs(60) / rate.get(),
            next_turn: Mutex::new(Instant::now()),
        });
        Self {
            slots: Semaphore::new(slots),
            pace,
        }
    }

    /// Waits for a turn, unless it would come after `deadline`.
    pub async fn enter(&self, deadline: Instant) -> Result<SemaphorePermit<'_>, Failure> {
        if let Some(pace) = &self.pace {
            sleep_until(pace.take_turn(deadline)?).await;
        }
        self.slots.acquire().await.map_err(Failure::internal)
    }
}

impl Pace {
    fn take_turn(&self, deadline: Instant) -> Result<Instant, Failure> {
        let now = Instant::now();
        let mut next_turn = self.next_turn.lock();
        let turn = now.max(*next_turn);
        if turn >= deadline {
            let message = "the connector's own rate limit is used up";
            let mut failure = Failure::new(ErrorCode::RateLimitExceeded, message);
            failure.retry_after = Some((turn - now).as_secs() + 1);
            return Err(failure);
        }
        *next_turn = turn + self.gap;
        Ok(turn)
    }
}
