//! Keeps each caller to so many requests a minute.

use std::{
    collections::HashMap,
    num::NonZeroU32,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use tenon_bundle::ErrorCode;
use tenon_engine::Failure;

const MINUTE: Duration = Duration::from_secs(60);

pub struct RateLimit {
    per_minute: NonZeroU32,
    /// When each subject's allowance will be whole again. Each request puts that off by its share
    /// of a minute.
    whole_at: Mutex<HashMap<String, Instant>>,
}

impl RateLimit {
    pub fn new(per_minute: NonZeroU32) -> Self {
        Self {
            per_minute,
            whole_at: Mutex::default(),
        }
    }

    pub fn admit(&self, subject: &str, now: Instant) -> Result<(), Failure> {
        let mut whole_at = self.whole_at.lock();
        let next =
            whole_at.get(subject).map_or(now, |at| now.max(*at)) + MINUTE / self.per_minute.get();
        if next > now + MINUTE {
            let message = format!("each caller may make {} requests a minute", self.per_minute);
            let mut failure = Failure::new(ErrorCode::RateLimitExceeded, message);
            failure.retry_after = Some((next - (now + MINUTE)).as_secs_f64().ceil() as u64);
            return Err(failure);
        }
        // Idle callers are forgotten before the map would grow.
        if whole_at.len() == whole_at.capacity() {
            whole_at.retain(|_, at| *at > now);
        }
        whole_at.insert(subject.to_owned(), next);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_allowance_comes_back_bit_by_bit() {
        let limit = RateLimit::new(NonZeroU32::new(2).unwrap());
        let start = Instant::now();
        let waits = [0, 0, 0, 29, 30, 30, 600, 600, 600].map(|second| {
            limit
                .admit("ann", start + Duration::from_secs(second))
                .err()
                .and_then(|refusal| refusal.retry_after)
        });
        assert_eq!(
            waits,
            [
                None,
                None,
                Some(30),
                Some(1),
                None,
                Some(30),
                None,
                None,
                Some(30)
            ]
        );
    }
}
