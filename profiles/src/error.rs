//! Why a profile could not be read or changed. Each message says what to do next.

use std::{
    io,
    path::{Path, PathBuf},
};

/// A failure of anything in this crate.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The system refused to read or write a file.
    #[error("cannot use {}: {cause}; check that it is yours and that the disk has room", path.display())]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// A file does not hold what Tenon wrote there.
    #[error("{} is damaged ({cause}); {remedy}", path.display())]
    Damaged {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
        /// How to get a good one.
        remedy: &'static str,
    },
    /// A later Tenon wrote the file.
    #[error("{} has format {found}, which is newer than this Tenon; upgrade Tenon", path.display())]
    Newer {
        /// The file.
        path: PathBuf,
        /// Its format's number.
        found: u32,
    },
    /// Another process has held the lock at this path for too long.
    #[error("another Tenon holds {}; if that one is suspended, resume it or end it", .0.display())]
    Locked(PathBuf),
    /// The name has characters that a file or a tool cannot have.
    #[error("`{0}` cannot be a name; use up to 40 letters, digits, `_` and `-`")]
    BadName(String),
    /// Windows keeps this name for a device.
    #[error("`{0}` cannot be a name, since Windows keeps it for a device; choose another")]
    DeviceName(String),
    /// Two names would share their files on a disk that ignores letter case.
    #[error("`{name}` differs from `{existing}` only in letter case; choose another name")]
    NameClash {
        /// The new name.
        name: String,
        /// The one that is in use.
        existing: String,
    },
    /// The user has no home folder.
    #[error("there is no home folder; set TENON_HOME")]
    NoHome,
    /// The key of the credentials cannot be made, read or used.
    #[error("{0}")]
    Key(String),
    /// The policy cannot be read, or lacks a role.
    #[error("{0}")]
    Policy(String),
}

/// Names the file that an I/O error is about.
pub(crate) trait AtPath<T> {
    fn at(self, path: &Path) -> Result<T, Error>;
}

impl<T> AtPath<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T, Error> {
        self.map_err(|cause| Error::Io {
            path: path.to_owned(),
            cause,
        })
    }
}
