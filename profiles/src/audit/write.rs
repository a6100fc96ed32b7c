//! Appends to the log. Many processes may do so at once, and any may be killed.

use std::{
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use jiff::{Span, Timestamp, civil::Date, tz::TimeZone};
use parking_lot::Mutex;

use super::{Record, chained, split_hash};
use crate::{
    error::{AtPath, Error},
    files,
    profile::Profile,
};

/// The file that holds the hash of the last record that retention removed.
const PRUNED: &str = "pruned";

/// A profile's audit folder.
pub struct Log {
    folder: PathBuf,
    lock_path: PathBuf,
    retention_days: Option<u16>,
    open: Mutex<OpenFiles>,
}

/// What stays open between records. Each is taken out while in use, so a failure closes it.
#[derive(Default)]
struct OpenFiles {
    lock: Option<File>,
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
    /// With `retention_days`, older files are removed as records are added.
    pub fn new(profile: &Profile, retention_days: Option<u16>) -> Self {
        let folder = profile.folder.join("audit");
        Self {
            lock_path: folder.join("lock"),
            folder,
            retention_days,
            open: Mutex::default(),
        }
    }

    /// Stamps and appends the record. Gives the file, for a caller who must wait for the disk.
    pub fn append(&self, record: &mut Record) -> Result<Arc<File>, Error> {
        files::wait_for_lock(|| self.try_append(record))
    }

    /// Like [`Self::append`], but fails with [`Error::Locked`] while another process is writing.
    pub fn try_append(&self, record: &mut Record) -> Result<Arc<File>, Error> {
        let mut open = self.open.lock();
        let lock = match open.lock.take() {
            Some(lock) => lock,
            None => files::open_private(&self.lock_path)?,
        };
        files::try_lock(&lock, &self.lock_path)?;

        record.time = Timestamp::now();
        let date = TimeZone::UTC.to_datetime(record.time).date();
        let mut day = match open.today.take() {
            Some(day) if day.date == date && day.is_as_left() => day,
            _ => self.open_day(date)?,
        };
        let (mut line, hash) = chained(record, &day.hash);
        line.push('\n');
        (&*day.file).write_all(line.as_bytes()).at(&self.folder)?;
        day.length += line.len() as u64;
        day.hash = hash;

        // The record is written either way. Where unlocking fails, as under Wine, closing does it.
        if lock.unlock().is_ok() {
            open.lock = Some(lock);
        }
        Ok(open.today.insert(day).file.clone())
    }

    /// Whether any process has added a record in the last `period`.
    pub fn grew_within(&self, period: Duration) -> bool {
        let age = || {
            let newest = day_files(&self.folder).ok()?.pop()?;
            fs::metadata(newest).ok()?.modified().ok()?.elapsed().ok()
        };
        age().is_some_and(|age| age < period)
    }

    /// Keeps a manifest or a policy that records refer to. An existing one is never replaced, which
    /// would hide that it was changed.
    pub fn keep_snapshot(&self, name: &str, text: &str) -> Result<(), Error> {
        let path = self.folder.join(name);
        if path.exists() {
            return Ok(());
        }
        files::write_private(&path, text.as_bytes())
    }

    /// What [`Self::keep_snapshot`] kept under `name`.
    pub fn snapshot(&self, name: &str) -> Result<Option<String>, Error> {
        files::read_text(&self.folder.join(name))
    }

    fn day_path(&self, date: Date) -> PathBuf {
        self.folder.join(format!("{date}.jsonl"))
    }

    fn open_day(&self, date: Date) -> Result<Day, Error> {
        let days = day_files(&self.folder)?;
        let mut path = self.day_path(date);
        // If the clock has gone back, the chain still runs forward.
        if let Some(last) = days.last()
            && *last > path
        {
            path = last.clone();
        }
        let hash = match last_hash(&days)? {
            Some(hash) => hash,
            None => first_link(&self.folder)?,
        };
        self.prune(&days, date)?;
        let file = files::open_private(&path)?;
        Ok(Day {
            date,
            length: file.metadata().at(&path)?.len(),
            file: Arc::new(file),
            hash,
        })
    }

    fn prune(&self, days: &[PathBuf], today: Date) -> Result<(), Error> {
        let Some(retention_days) = self.retention_days else {
            return Ok(());
        };
        let oldest = self.day_path(today.saturating_sub(Span::new().days(retention_days)));
        let expired = &days[..days.partition_point(|path| *path < oldest)];
        if let Some(hash) = last_hash(expired)? {
            files::write_private(&self.folder.join(PRUNED), hash.as_bytes())?;
        }
        for path in expired {
            fs::remove_file(path).at(path)?;
        }
        Ok(())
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
pub(super) fn day_files(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let mut paths = files::list(folder)?;
    paths.retain(|path| match files::name_of(path).strip_suffix(".jsonl") {
        Some(stem) => stem.parse::<Date>().is_ok(),
        None => false,
    });
    Ok(paths)
}

/// What the oldest record must have as its `previous`.
pub(super) fn first_link(folder: &Path) -> Result<String, Error> {
    Ok(files::read_text(&folder.join(PRUNED))?.unwrap_or_default())
}

fn last_hash(days: &[PathBuf]) -> Result<Option<String>, Error> {
    for path in days.iter().rev() {
        if let Some(line) = last_whole_line(path).at(path)? {
            // After a damaged line the chain goes on, and `verify` names the break.
            let (_, hash) = split_hash(&line).unwrap_or_default();
            return Ok(Some(hash.to_owned()));
        }
    }
    Ok(None)
}

/// Also removes a line that a crash left unfinished: nothing was sent on the strength of it.
fn last_whole_line(path: &Path) -> io::Result<Option<String>> {
    let mut file = File::open(path)?;
    let length = file.metadata()?.len();
    let mut window = 4096;
    loop {
        let start = file.seek(SeekFrom::Start(length.saturating_sub(window)))?;
        let mut tail = Vec::new();
        file.read_to_end(&mut tail)?;
        let mut pieces = tail.rsplit(|byte| *byte == b'\n');
        let unfinished = pieces.next().unwrap_or_default();
        let last = pieces.next();
        let holds_its_start = start == 0 || pieces.next().is_some();
        if !holds_its_start {
            window *= 8;
            continue;
        }
        if !unfinished.is_empty() {
            let writable = File::options().write(true).open(path)?;
            writable.set_len(length - unfinished.len() as u64)?;
        }
        return Ok(last.map(|line| String::from_utf8_lossy(line).into_owned()));
    }
}
