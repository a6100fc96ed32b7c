//! When a call must have answered.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until};

/// Later than this, a deadline is as good as none, and adding it to the clock could overflow.
const LONGEST: Duration = Duration::from_secs(365 * 24 * 60 * 60);

/// A time limit that work of many parts, such as pages or a download, renews as it gets on.
pub struct Deadline {
    length: Duration,
    end: Mutex<Instant>,
}

impl Deadline {
    /// A deadline that is `length` from now.
    pub fn after(length: Duration) -> Self {
        let length = length.min(LONGEST);
        Self {
            length,
            end: Mutex::new(Instant::now() + length),
        }
    }

    /// How long each part may take.
    pub fn length(&self) -> Duration {
        self.length
    }

    /// When the time is up, unless it is renewed.
    pub fn end(&self) -> Instant {
        *self.end.lock()
    }

    /// Gives the next part of the work the whole time again.
    pub fn renew(&self) {
        *self.end.lock() = Instant::now() + self.length;
    }

    /// Ends when the time is up.
    pub async fn passed(&self) {
        while self.end() > Instant::now() {
            sleep_until(self.end()).await;
        }
    }
}
