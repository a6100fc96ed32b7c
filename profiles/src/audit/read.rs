//! Reads the log back, and checks its chain.

use std::{
    fmt::Display,
    fs::File,
    io::{BufRead, BufReader},
};

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use tenon_bundle::text::sha256_hex;

use super::{
    Event, Log, Record, Snapshot, split_hash,
    write::{day_files, first_link},
};
use crate::{
    error::{AtPath, Error},
    profile::Profile,
};

/// Hands `visit` each whole line in order, with its file and line number.
pub fn lines(profile: &Profile, mut visit: impl FnMut(&dyn Display, &str)) -> Result<(), Error> {
    for path in day_files(&profile.folder.join("audit"))? {
        let mut reader = BufReader::new(File::open(&path).at(&path)?);
        let mut line = Vec::new();
        for number in 1_u64.. {
            line.clear();
            reader.read_until(b'\n', &mut line).at(&path)?;
            // A line without its end is still being written, or was cut short by a crash.
            if !line.ends_with(b"\n") {
                break;
            }
            let text = String::from_utf8_lossy(&line);
            visit(
                &format_args!("{}:{number}", path.display()),
                text.trim_end(),
            );
        }
    }
    Ok(())
}

/// The state of a chain, after any number of lines.
#[derive(Default, Serialize)]
pub struct Verified {
    /// The lines that were read.
    pub records: usize,
    /// Those of them that end a call.
    pub calls: usize,
    /// The last record's hash. Keep it elsewhere to notice a log that was cut short or rewritten.
    pub head: String,
    /// What is wrong, each with its place.
    pub faults: Vec<String>,
    /// What the lines name, for [`Self::check_snapshot`].
    #[serde(skip)]
    pub snapshots: IndexSet<Snapshot>,
}

impl Verified {
    /// Takes the next line.
    pub fn check(&mut self, place: &dyn Display, line: &str) {
        if let Err(fault) = self.follow(line) {
            self.faults.push(format!("{place}: {fault}"));
        }
        self.records += 1;
        // The chain goes on from here, so that one bad line is one fault.
        let (_, hash) = split_hash(line).unwrap_or_default();
        self.head = hash.to_owned();
    }

    fn follow(&mut self, line: &str) -> Result<(), &'static str> {
        #[derive(Deserialize)]
        struct ChainLink {
            event: Event,
            previous: String,
            #[serde(default)]
            bundle: String,
            policy: Option<String>,
        }
        const NO_RECORD: &str = "this is not a record";
        let link: ChainLink = serde_json::from_str(line).or(Err(NO_RECORD))?;
        if link.event == Event::Call {
            self.calls += 1;
        }
        let (covered, hash) = split_hash(line).ok_or(NO_RECORD)?;
        if sha256_hex(covered) != hash {
            return Err("the record was changed");
        }
        let record = Record {
            bundle: link.bundle,
            policy: link.policy,
            ..Record::default()
        };
        self.snapshots.extend(record.snapshots());
        if link.previous != self.head {
            return Err("a record before this one was removed, added or moved");
        }
        Ok(())
    }

    /// Takes the `text` that the log has for one of [`Self::snapshots`].
    pub fn check_snapshot(&mut self, snapshot: &Snapshot, text: Option<&str>) {
        let fault = match text {
            Some(text) if snapshot.is_intact(text) => return,
            Some(_) => "this copy was changed",
            None => "this copy was removed",
        };
        self.faults.push(format!("{}: {fault}", snapshot.name));
    }
}

/// Checks the whole of a profile's log, and the snapshots that it names.
pub fn verify(profile: &Profile) -> Result<Verified, Error> {
    let mut verified = Verified {
        head: first_link(&profile.folder.join("audit"))?,
        ..Verified::default()
    };
    lines(profile, |place, line| verified.check(place, line))?;
    let log = Log::new(profile, None);
    for snapshot in verified.snapshots.clone() {
        let text = log.snapshot(&snapshot.name)?;
        verified.check_snapshot(&snapshot, text.as_deref());
    }
    Ok(verified)
}
