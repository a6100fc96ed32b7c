//! A profile's `plans` folder, with a folder for each change set. All that is in one comes sealed.
//!
//! `summary.json` is replaced as the plan gets on, `writes` never changes, and `log` only grows.

use std::{
    fs::{self, File},
    io::Write,
    path::{Path, PathBuf},
    time::Duration,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    error::{AtPath, Error},
    files,
    profile::Profile,
};

const SUMMARY: &str = "summary.json";
const WRITES: &str = "writes";
const LOG: &str = "log";
/// A file of its own, since Windows lets nobody read a file that is locked.
const LOCK: &str = "lock";
const REMEDY: &str = "discard the plan, and check its records before you plan again";
/// A folder with no summary may be a plan that is still being written.
const ORPHAN_AGE: Duration = Duration::from_hours(24);

/// The part of a plan that a list shows.
#[derive(Clone)]
pub struct SealedSummary {
    /// When the whole plan is removed.
    pub expires_at: Timestamp,
    /// The summary itself.
    pub sealed: Vec<u8>,
}

/// The rest of a plan.
#[derive(Default)]
pub struct SealedContents {
    /// What is to be sent.
    pub writes: Vec<u8>,
    /// What has become of that, oldest first.
    pub log: Vec<Vec<u8>>,
}

#[derive(Serialize, Deserialize)]
struct SummaryFile {
    expires_at: Timestamp,
    sealed: String,
}

/// The plans of one profile.
#[derive(Clone)]
pub struct PlanFiles(PathBuf);

impl PlanFiles {
    /// Touches no file until it is used.
    pub fn new(profile: &Profile) -> Self {
        Self(profile.folder.join("plans"))
    }

    /// An id may come from a model, so nothing but its letters and digits is part of a path.
    fn folder(&self, id: &str) -> PathBuf {
        self.0
            .join(id.replace(|c: char| !c.is_ascii_alphanumeric(), "_"))
    }

    /// The summary comes last, so that a plan is either whole or unknown.
    pub fn add(&self, id: &str, summary: &SealedSummary, writes: &[u8]) -> Result<(), Error> {
        let folder = self.folder(id);
        files::write_private(&folder.join(WRITES), writes)?;
        files::write_private(&folder.join(LOG), &[])?;
        save_summary(&folder, summary)
    }

    /// The id of every plan.
    pub fn ids(&self) -> Result<Vec<String>, Error> {
        let folders = files::list(&self.0)?;
        let id = |folder: &PathBuf| files::name_of(folder).to_owned();
        Ok(folders.iter().map(id).collect())
    }

    /// A plan's summary, unless it has expired.
    pub fn summary(&self, id: &str) -> Result<Option<Vec<u8>>, Error> {
        let file = load_summary(&self.folder(id))?;
        let live = file.filter(|file| file.expires_at > Timestamp::now());
        Ok(live.map(|file| decoded(file.sealed.as_bytes())))
    }

    /// Nothing, if one of its files is gone.
    pub fn contents(&self, id: &str) -> Result<Option<SealedContents>, Error> {
        let read = |name| {
            let path = self.folder(id).join(name);
            files::if_present(fs::read(&path), &path)
        };
        let (Some(writes), Some(log)) = (read(WRITES)?, read(LOG)?) else {
            return Ok(None);
        };
        let lines = whole_lines(&log).split_inclusive(|byte| *byte == b'\n');
        let log = lines.map(decoded).collect();
        Ok(Some(SealedContents { writes, log }))
    }

    /// Takes the plan for this process alone, or fails at once with [`Error::Locked`].
    pub fn try_lock(&self, id: &str) -> Result<LockedPlanFiles, Error> {
        let folder = self.folder(id);
        let path = folder.join(LOCK);
        let lock = files::open_private(&path)?;
        files::try_lock(&lock, &path)?;
        Ok(LockedPlanFiles {
            folder,
            lock,
            log: None,
        })
    }

    /// Removes the plans that have expired. One that cannot be read is left for its owner.
    pub fn remove_expired(&self) -> Result<(), Error> {
        for folder in files::list(&self.0)? {
            let has_expired = match load_summary(&folder) {
                Ok(Some(file)) => file.expires_at <= Timestamp::now(),
                Ok(None) => age_of(&folder).is_some_and(|age| age > ORPHAN_AGE),
                Err(_) => false,
            };
            if has_expired {
                files::if_present(fs::remove_dir_all(&folder), &folder)?;
            }
        }
        Ok(())
    }

    pub(crate) fn remove_all(&self) -> Result<(), Error> {
        files::if_present(fs::remove_dir_all(&self.0), &self.0).map(drop)
    }
}

/// A plan that no other process can change until this is dropped, or this process dies.
pub struct LockedPlanFiles {
    folder: PathBuf,
    lock: File,
    log: Option<File>,
}

impl LockedPlanFiles {
    /// Replaces the summary.
    pub fn save_summary(&self, summary: &SealedSummary) -> Result<(), Error> {
        save_summary(&self.folder, summary)
    }

    /// Adds to the log. Only [`Self::flush`] makes the entry survive a power cut.
    pub fn append(&mut self, entry: &[u8]) -> Result<(), Error> {
        let path = self.folder.join(LOG);
        let mut log = match self.log.take() {
            Some(log) => log,
            None => open_log(&path)?,
        };
        let line = BASE64_STANDARD.encode(entry) + "\n";
        log.write_all(line.as_bytes()).at(&path)?;
        self.log = Some(log);
        Ok(())
    }

    /// Waits until the log is on the disk.
    pub fn flush(&self) -> Result<(), Error> {
        let synced = self.log.as_ref().map_or(Ok(()), File::sync_data);
        synced.at(&self.folder.join(LOG))
    }

    /// Removes the plan.
    pub fn remove(self) -> Result<(), Error> {
        files::remove(&self.folder.join(SUMMARY))?;
        drop((self.lock, self.log));
        // Windows refuses while another process has a file open. What stays is swept up later.
        fs::remove_dir_all(&self.folder).ok();
        Ok(())
    }
}

/// A power cut can leave part of a last line. Nothing was sent on the strength of that one.
fn whole_lines(log: &[u8]) -> &[u8] {
    let end = log.iter().rposition(|byte| *byte == b'\n');
    end.and_then(|end| log.get(..=end)).unwrap_or_default()
}

fn open_log(path: &Path) -> Result<File, Error> {
    let log = fs::read(path).at(path)?;
    let whole = whole_lines(&log);
    if whole.len() < log.len() {
        files::write_private(path, whole)?;
    }
    files::open_private(path)
}

/// What is not base64 gives no bytes, which then fail to open like any other damage.
fn decoded(text: &[u8]) -> Vec<u8> {
    BASE64_STANDARD
        .decode(text.trim_ascii())
        .unwrap_or_default()
}

fn save_summary(folder: &Path, summary: &SealedSummary) -> Result<(), Error> {
    let file = SummaryFile {
        expires_at: summary.expires_at,
        sealed: BASE64_STANDARD.encode(&summary.sealed),
    };
    files::save_json(&folder.join(SUMMARY), &file)
}

fn load_summary(folder: &Path) -> Result<Option<SummaryFile>, Error> {
    files::load_json(&folder.join(SUMMARY), REMEDY)
}

fn age_of(folder: &Path) -> Option<Duration> {
    folder.metadata().ok()?.modified().ok()?.elapsed().ok()
}
