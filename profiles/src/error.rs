//! Why a profile could not be read or changed. Each message says what to do next.

use std::{
    io,
    path::{Path, PathBuf},
};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot use {}: {cause}; check that it is yours and that the disk has room", path.display())]
    Io { path: PathBuf, cause: io::Error },
    #[error("{} is damaged ({cause}); {remedy}", path.display())]
    Damaged {
        path: PathBuf,
        cause: String,
        remedy: &'static str,
    },
    #[error("{} has format {found}, which is newer than this Tenon; upgrade Tenon", path.display())]
    Newer { path: PathBuf, found: u32 },
    #[error("`{0}` cannot be a name; use up to 40 letters, digits, `_` and `-`")]
    BadName(String),
    #[error("there is no home folder; set TENON_HOME")]
    NoHome,
    #[error("{0}")]
    Key(String),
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
