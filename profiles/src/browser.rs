//! The folder in which a browser keeps one connector's sign-in.
//!
//! It lies beside the sealed logins, so that whatever forgets a login forgets the sign-in too.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

use crate::{error::Error, files, profile::Profile};

/// Without this the browser would offer to save the company's password in the folder.
const PREFERENCES: &str = r#"{"credentials_enable_service": false}"#;

/// A browser's profile folder, which need not exist yet.
#[derive(Clone, Debug)]
pub struct BrowserFolder(PathBuf);

/// Held while a browser runs in the folder. A second one would hand its work to the first.
pub struct BrowserLock(#[expect(dead_code, reason = "dropping the file ends the lock")] File);

impl BrowserFolder {
    /// The folder of this connector.
    pub fn of(profile: &Profile, connector: &str) -> Self {
        let name = format!("{connector}.browser");
        Self(profile.folder.join("credentials").join(name))
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Makes the folder for its owner alone, and locks it. Fails with [`Error::Locked`] while
    /// another process has it.
    pub fn try_lock(&self) -> Result<BrowserLock, Error> {
        let lock_path = self.0.with_added_extension("lock");
        let lock = files::open_private(&lock_path)?;
        files::try_lock(&lock, &lock_path)?;
        let preferences = self.0.join("Default").join("Preferences");
        if !preferences.exists() {
            files::write_private(&preferences, PREFERENCES.as_bytes())?;
            #[cfg(windows)]
            crate::error::AtPath::at(files::restrict_to_owner(&self.0), &self.0)?;
        }
        Ok(BrowserLock(lock))
    }

    /// Deletes it with all that it holds.
    pub fn remove(&self) -> Result<(), Error> {
        files::if_present(fs::remove_dir_all(&self.0), &self.0).map(drop)
    }
}
