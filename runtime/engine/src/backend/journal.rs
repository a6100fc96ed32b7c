//! What a call has done so far. It is kept outside the call's future, which a deadline drops.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering},
};

use parking_lot::Mutex;

use crate::{error::Written, mask::Masker};

/// How far one call has got, and which secrets it has used.
#[derive(Default)]
pub struct Journal(Mutex<Entries>);

#[derive(Default)]
struct Entries {
    /// How far the writes that have ended got.
    written: Written,
    /// How far the write under way has got.
    current_write: Written,
    completed_steps: Vec<String>,
    status: Option<u16>,
    /// The secrets of each login that the call has used.
    masker: Arc<Masker>,
}

impl Journal {
    /// How far the call's writes have got, at the furthest.
    pub fn written(&self) -> Written {
        let entries = self.0.lock();
        entries.written.max(entries.current_write)
    }

    /// How far the latest request's write has got.
    pub fn current_write(&self) -> Written {
        self.0.lock().current_write
    }

    /// A backend says `Maybe` before a write leaves, and more once it knows.
    pub fn set_current_write(&self, written: Written) {
        self.0.lock().current_write = written;
    }

    /// Starts on the next request.
    pub(crate) fn begin_request(&self) {
        let mut entries = self.0.lock();
        entries.written = entries.written.max(entries.current_write);
        entries.current_write = Written::Nothing;
    }

    pub(crate) fn completed_steps(&self) -> Vec<String> {
        self.0.lock().completed_steps.clone()
    }

    pub(crate) fn complete_step(&self, id: &str) {
        self.0.lock().completed_steps.push(id.to_owned());
    }

    /// The API's last HTTP status.
    pub fn status(&self) -> Option<u16> {
        self.0.lock().status
    }

    /// Notes the status of the latest reply.
    pub fn set_status(&self, status: u16) {
        self.0.lock().status = Some(status);
    }

    /// The secrets that the call must not show.
    pub fn masker(&self) -> Arc<Masker> {
        self.0.lock().masker.clone()
    }

    /// Adds the secrets of a login that the call is about to use.
    pub fn add_secrets(&self, secrets: &Masker) {
        Arc::make_mut(&mut self.0.lock().masker).extend(secrets);
    }
}

/// How far a long call has got, for a client or a person who is waiting.
#[derive(Default)]
pub struct Progress {
    bytes: AtomicU64,
    expected_bytes: AtomicU64,
    items: AtomicU64,
    /// What a change set is doing, how many of those it has done, and of how many.
    stage: Mutex<Option<(&'static str, usize, Option<usize>)>>,
}

impl Progress {
    /// Notes how much of a file has come.
    pub fn set_downloaded(&self, bytes: u64, expected: Option<u64>) {
        self.bytes.store(bytes, Ordering::Relaxed);
        let expected = expected.unwrap_or(0);
        self.expected_bytes.store(expected, Ordering::Relaxed);
    }

    pub(crate) fn set_items(&self, items: usize) {
        self.items.store(items as u64, Ordering::Relaxed);
    }

    pub(crate) fn set_stage(&self, stage: &'static str, done: usize, total: Option<usize>) {
        *self.stage.lock() = Some((stage, done, total));
    }

    /// A few words on it. Nothing while the API has yet to answer.
    pub fn describe(&self) -> Option<String> {
        if let Some((stage, done, total)) = *self.stage.lock() {
            let total = total
                .map(|total| format!(" of {total}"))
                .unwrap_or_default();
            return Some(format!("{stage}: {done}{total}"));
        }
        let megabytes = |bytes: u64| format!("{:.1}", bytes as f64 / 1e6);
        let bytes = self.bytes.load(Ordering::Relaxed);
        let expected = self.expected_bytes.load(Ordering::Relaxed);
        let items = self.items.load(Ordering::Relaxed);
        if bytes > 0 && expected > 0 {
            let expected = megabytes(expected);
            Some(format!("Downloaded {} of {expected} MB", megabytes(bytes)))
        } else if bytes > 0 {
            Some(format!("Downloaded {} MB", megabytes(bytes)))
        } else if items > 0 {
            Some(format!("Read {items} items"))
        } else {
            None
        }
    }
}
