//! What a script may use, and the state by which its supervisor watches and stops it.

use std::{
    sync::{
        Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use crate::{ScriptError, ScriptFault};

/// The most code, in bytes, that a script may have.
pub(crate) const MAX_CODE_BYTES: usize = 1 << 20;
/// The most JSON that may leave the sandbox at once, as a result or as one call's arguments.
pub(crate) const MAX_OUTPUT_BYTES: usize = 16 << 20;
/// The most JSON that one file may be saved from.
pub(crate) const MAX_SAVED_BYTES: usize = 64 << 20;
/// The most numbers, texts, lists and objects in one call's arguments.
pub(crate) const MAX_ARGUMENT_VALUES: usize = 250_000;
/// About what each of them takes while the call is checked and sent.
pub(crate) const BYTES_PER_VALUE: usize = 300;
/// JSON readers recurse, and most refuse more than 128 levels.
pub(crate) const MAX_RESULT_DEPTH: usize = 100;
const MAX_LOG_BYTES: usize = 8000;

/// What one script may use.
#[derive(Clone, Copy, Debug)]
pub struct ScriptLimits {
    /// Time spent computing. Waiting for a call or a sleep does not count.
    pub cpu: Duration,
    /// Time from start to end.
    pub time: Duration,
    /// The size of the JavaScript heap.
    pub memory_bytes: usize,
    /// Calls in all.
    pub calls: usize,
    /// Calls in flight at once. The rest wait inside the sandbox.
    pub concurrency: usize,
}

impl Default for ScriptLimits {
    fn default() -> Self {
        Self {
            cpu: Duration::from_secs(10),
            time: Duration::from_secs(600),
            memory_bytes: 256 << 20,
            calls: 2000,
            concurrency: 16,
        }
    }
}

impl ScriptLimits {
    pub(crate) fn out_of_cpu(&self) -> ScriptError {
        let seconds = self.cpu.as_secs_f32();
        let message = format!("the script computed for more than {seconds} seconds");
        ScriptError::new(ScriptFault::Limit, message)
    }

    pub(crate) fn out_of_time(&self) -> ScriptError {
        let seconds = self.time.as_secs_f32();
        let message = format!("the script cannot finish within {seconds} seconds");
        ScriptError::new(ScriptFault::Limit, message)
    }

    pub(crate) fn out_of_calls(&self) -> ScriptError {
        let message = format!("the script asks for more than {} calls", self.calls);
        ScriptError::new(ScriptFault::Limit, message)
    }
}

/// Shared by a script's thread and its supervisor, which must not depend on the thread to answer.
#[derive(Default)]
pub(crate) struct Monitor {
    stopped: AtomicBool,
    clock: Mutex<Clock>,
    log: Mutex<Console>,
}

#[derive(Default)]
struct Clock {
    spent: Duration,
    running_since: Option<Instant>,
}

#[derive(Default)]
struct Console {
    text: String,
    dropped_bytes: usize,
}

impl Monitor {
    pub fn stop(&self) {
        self.stopped.store(true, Ordering::Relaxed);
    }

    pub fn is_stopped(&self) -> bool {
        self.stopped.load(Ordering::Relaxed)
    }

    pub fn start_computing(&self) {
        lock(&self.clock).running_since = Some(Instant::now());
    }

    pub fn start_waiting(&self) {
        let mut clock = lock(&self.clock);
        if let Some(since) = clock.running_since.take() {
            clock.spent += since.elapsed();
        }
    }

    pub fn computed_for(&self) -> Duration {
        let clock = lock(&self.clock);
        match clock.running_since {
            Some(since) => clock.spent + since.elapsed(),
            None => clock.spent,
        }
    }

    /// Adds a line, or as much of it as the log still has room for.
    pub fn log(&self, line: &str) {
        let mut log = lock(&self.log);
        let room = MAX_LOG_BYTES.saturating_sub(log.text.len());
        let kept = &line[..line.floor_char_boundary(room)];
        if room > 0 {
            log.text.extend([kept, "\n"]);
        }
        log.dropped_bytes = log.dropped_bytes.saturating_add(line.len() - kept.len());
    }

    pub fn take_log(&self) -> String {
        let mut log = std::mem::take(&mut *lock(&self.log));
        if log.dropped_bytes > 0 {
            log.text += &format!("[{} more bytes were logged]", log.dropped_bytes);
        }
        log.text.trim_end().to_owned()
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
