//! Appends to the log. Many processes may do so at once, and any may be killed.

use std::{
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
    sync::Arc,
};

use jiff::{Span, Timestamp, civil::Date, tz::TimeZone};
use parking_lot::Mutex;

use super::{Record, chained, split_hash};
use crate::{Error, Profile, error::AtPath, files};

/// Holds the hash of the last record that retention removed.
pub(super) const ANCHOR: &str = "pruned";

pub struct Log {
    folder: PathBuf,
    retention_days: Option<u16>,
    open: Mutex<Option<Open>>,
}

struct Open {
    lock: File,
    today: Option<Day>,
}

/// The newest file, as this process last left it.
struct Day {
    date: Date,
    file: Arc<File>,
    length: u64,
    hash: String,
}

impl Log {
    pub fn new(profile: &Profile, retention_days: Option<u16>) -> Self {
        Self {
            folder: profile.folder.join("audit"),
            retention_days,
            open: Mutex::default(),
        }
    }

    /// Stamps and appends the record. Gives the file, for a caller who must wait for the disk.
    pub fn append(&self, record: &mut Record) -> Result<Arc<File>, Error> {
        let mut guard = self.open.lock();
        // After a failure everything is opened afresh, which also releases the lock.
        let mut open = match guard.take() {
            Some(open) => open,
            None => Open {
                lock: files::open_private(&self.folder.join("lock"))?,
                today: None,
            },
        };
        open.lock.lock().at(&self.folder)?;
        record.time = Timestamp::now();
        let date = TimeZone::UTC.to_datetime(record.time).date();
        let mut day = match open.today.take() {
            Some(day) if day.date == date && day.is_as_left() => day,
            _ => self.newest(date)?,
        };
        let (line, hash) = chained(record, &day.hash);
        let line = line + "\n";
        (&*day.file).write_all(line.as_bytes()).at(&self.folder)?;
        (day.length, day.hash) = (day.length + line.len() as u64, hash);
        open.lock.unlock().at(&self.folder)?;
        let file = open.today.insert(day).file.clone();
        *guard = Some(open);
        Ok(file)
    }

    /// Keeps a manifest or a policy that records refer to.
    pub fn keep_exhibit(&self, name: &str, text: &str) -> Result<(), Error> {
        let path = self.folder.join(name);
        if path.exists() {
            Ok(())
        } else {
            files::write_private(&path, text.as_bytes())
        }
    }

    pub fn exhibit(&self, name: &str) -> Result<Option<String>, Error> {
        files::read_text(&self.folder.join(name))
    }

    fn newest(&self, date: Date) -> Result<Day, Error> {
        let (days, named) = (
            days(&self.folder)?,
            self.folder.join(format!("{date}.jsonl")),
        );
        // If the clock has gone back, the chain still runs forward.
        let path = days.last().filter(|last| **last > named).unwrap_or(&named);
        let hash = match self.last_hash(&days)? {
            Some(hash) => hash,
            None => files::read_text(&self.folder.join(ANCHOR))?.unwrap_or_default(),
        };
        self.prune(&days, date)?;
        let file = files::open_private(path)?;
        Ok(Day {
            date,
            length: file.metadata().at(path)?.len(),
            file: Arc::new(file),
            hash,
        })
    }

    fn last_hash(&self, days: &[PathBuf]) -> Result<Option<String>, Error> {
        for path in days.iter().rev() {
            if let Some(line) = last_whole_line(path).at(path)? {
                // After a damaged line the chain goes on, and `verify` names the break.
                return Ok(Some(
                    split_hash(&line)
                        .map(|(_, hash)| hash.to_owned())
                        .unwrap_or_default(),
                ));
            }
        }
        Ok(None)
    }

    fn prune(&self, days: &[PathBuf], today: Date) -> Result<(), Error> {
        let Some(kept) = self.retention_days else {
            return Ok(());
        };
        let oldest = self.folder.join(format!(
            "{}.jsonl",
            today.saturating_sub(Span::new().days(kept))
        ));
        let expired = &days[..days.partition_point(|path| *path < oldest)];
        if let Some(hash) = self.last_hash(expired)? {
            files::write_private(&self.folder.join(ANCHOR), hash.as_bytes())?;
        }
        expired
            .iter()
            .try_for_each(|path| fs::remove_file(path).at(path))
    }
}

impl Day {
    /// No other process has written, and nobody has deleted the file.
    fn is_as_left(&self) -> bool {
        let Ok(metadata) = self.file.metadata() else {
            return false;
        };
        #[cfg(unix)]
        if std::os::unix::fs::MetadataExt::nlink(&metadata) == 0 {
            return false;
        }
        metadata.len() == self.length
    }
}

/// The log's files, oldest first.
pub(super) fn days(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let is_day = |path: &PathBuf| {
        path.file_name()
            .and_then(|name| name.to_str()?.strip_suffix(".jsonl")?.parse::<Date>().ok())
            .is_some()
    };
    Ok(files::list(folder)?.into_iter().filter(is_day).collect())
}

/// Also removes a line that a crash left unfinished: nothing was sent on the strength of it.
fn last_whole_line(path: &Path) -> io::Result<Option<String>> {
    let mut file = File::open(path)?;
    let (length, mut window) = (file.metadata()?.len(), 4096);
    loop {
        let start = file.seek(SeekFrom::Start(length.saturating_sub(window)))?;
        let mut tail = Vec::new();
        file.read_to_end(&mut tail)?;
        let mut pieces = tail.rsplit(|byte| *byte == b'\n');
        let (unfinished, last) = (pieces.next().unwrap_or_default(), pieces.next());
        if start == 0 || pieces.next().is_some() {
            if !unfinished.is_empty() {
                File::options()
                    .write(true)
                    .open(path)?
                    .set_len(length - unfinished.len() as u64)?;
            }
            return Ok(last.map(|line| String::from_utf8_lossy(line).into_owned()));
        }
        window *= 8;
    }
}
