//! Reads the log back, and checks its chain.

use std::{
    fs::File,
    io::{BufRead, BufReader},
};

use serde::{Deserialize, Serialize};
use tenon_bundle::text::sha256_hex;

use super::{
    split_hash,
    write::{ANCHOR, days},
};
use crate::{Error, Profile, error::AtPath, files};

/// Hands `visit` each whole line in order, with its file and line number.
pub fn lines(
    profile: &Profile,
    mut visit: impl FnMut(&dyn std::fmt::Display, &str),
) -> Result<(), Error> {
    for path in days(&profile.folder.join("audit"))? {
        let mut reader = BufReader::new(File::open(&path).at(&path)?);
        let (mut line, mut number) = (Vec::new(), 0);
        // A line without its end is still being written, or was cut short by a crash.
        while reader.read_until(b'\n', &mut line).at(&path)? > 0 && line.ends_with(b"\n") {
            number += 1;
            visit(
                &format_args!("{}:{number}", path.display()),
                String::from_utf8_lossy(&line).trim_end(),
            );
            line.clear();
        }
    }
    Ok(())
}

/// The state of a chain, after any number of lines.
#[derive(Default, Serialize)]
pub struct Verified {
    pub records: usize,
    pub calls: usize,
    /// The last record's hash. Keep it elsewhere to notice a log that was cut short or rewritten.
    pub head: String,
    pub faults: Vec<String>,
}

impl Verified {
    pub fn check(&mut self, place: &dyn std::fmt::Display, line: &str) {
        #[derive(Deserialize)]
        struct Link {
            event: super::Event,
            previous: String,
        }
        let (link, parts) = (serde_json::from_str::<Link>(line).ok(), split_hash(line));
        let fault = match (&link, parts) {
            (Some(_), Some((covered, hash))) if sha256_hex(covered) != hash => {
                Some("the record was changed")
            }
            (Some(link), Some(_)) if link.previous != self.head => {
                Some("a record before this one was removed, added or moved")
            }
            (Some(_), Some(_)) => None,
            _ => Some("this is not a record"),
        };
        self.faults
            .extend(fault.map(|fault| format!("{place}: {fault}")));
        self.records += 1;
        self.calls += usize::from(link.is_some_and(|link| link.event == super::Event::Call));
        self.head = parts.map(|(_, hash)| hash.to_owned()).unwrap_or_default();
    }
}

pub fn verify(profile: &Profile) -> Result<Verified, Error> {
    let head = files::read_text(&profile.folder.join("audit").join(ANCHOR))?.unwrap_or_default();
    let mut verified = Verified {
        head,
        ..Verified::default()
    };
    lines(profile, |place, line| verified.check(place, line))?;
    Ok(verified)
}
