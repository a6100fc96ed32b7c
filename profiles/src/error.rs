//! Why a profile could not be read or changed. Each message says what to do next.

use std::{
    io,
    path::{Path, PathBuf},
};

/// The variable that may hold the key of the credentials.
pub(crate) const KEY_VARIABLE: &str = "TENON_KEY";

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
    /// Another command changed the same setting of a connector while this one was at work.
    #[error("another command changed `{0}` meanwhile, so nothing was stored; run this one again")]
    ChangedMeanwhile(String),
    /// A text file is in an encoding that it does not name.
    #[error("{}:{line}: the file is not UTF-8 text; save it as UTF-8", path.display())]
    NotUtf8 {
        /// The file.
        path: PathBuf,
        /// The first line that cannot be read.
        line: usize,
    },
    /// The key of the credentials cannot be made, read or used.
    #[error(transparent)]
    Key(#[from] KeyFault),
    /// The policy cannot be used.
    #[error("{}{fault}", path.display())]
    Policy {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        fault: PolicyFault,
    },
    /// The policy lacks a role that was asked for.
    #[error("policy.yaml has no role `{name}`; {hint}")]
    UnknownRole {
        /// The role.
        name: String,
        /// The nearest one, or else the choices.
        hint: String,
    },
}

/// Why nothing can be sealed or opened.
#[derive(Debug, thiserror::Error)]
pub enum KeyFault {
    /// The profile's key is a variable, which is not set.
    #[error(
        "the credentials are sealed with {KEY_VARIABLE}, which is not set; \
         set it for this command and in the MCP client's `env`"
    )]
    VariableUnset,
    /// A key was to be made in the keyring, and there is none.
    #[error("no OS keyring can be reached; log in with --key-store file")]
    NoKeyring,
    /// The keyring did not take a new key.
    #[error(
        "the OS keyring is locked or refused the key ({0}); unlock it, or log in with --key-store file"
    )]
    KeyringRefused(Box<::keyring::Error>),
    /// The keyring did not give the key, and said this.
    #[error("the OS keyring is locked ({0}); unlock it and try again")]
    KeyringLocked(String),
    /// The key is not where it was put.
    #[error("{loss}, or start over with `tenon logout --forget-key --profile {profile}`")]
    Lost {
        /// What has happened, and how it might be mended.
        loss: &'static str,
        /// The profile's name.
        profile: String,
    },
    /// Something is sealed, and the settings name no key.
    #[error("the profile has lost track of its key; log in again")]
    Unrecorded,
    /// A login was sealed with another key, or was changed.
    #[error(
        "the stored login does not open with this key; \
         check {KEY_VARIABLE} if you use it, or log in again"
    )]
    WrongForLogin,
    /// Likewise, a proxy's password.
    #[error(
        "the proxy's password does not open with this key; \
         check {KEY_VARIABLE} if you use it, or give --proxy again"
    )]
    WrongForProxy,
    /// Likewise for a setting that holds a secret, by its name.
    #[error(
        "the secret in the setting `{0}` does not open with this key; \
         check {KEY_VARIABLE} if you use it, or give the setting again"
    )]
    WrongForSetting(String),
    /// The data is too long, or is not JSON.
    #[error("the data cannot be sealed")]
    Unsealable,
    /// There is nothing to make a key or a nonce from.
    #[error("the system gives no random numbers: {0}")]
    NoRandomness(getrandom::Error),
}

/// What is wrong with a policy's file. Each is worded to follow the file's name.
#[derive(Debug, thiserror::Error)]
pub enum PolicyFault {
    /// Parsing it could take too long.
    #[error(": the file is over 1 MiB or 20,000 brackets; shorten it with globs")]
    TooBig,
    /// It is not YAML, or not a policy.
    #[error(":{line}:{column}: {problem}; {fix}")]
    Malformed {
        /// Counted from 1.
        line: usize,
        /// Counted from 1.
        column: usize,
        /// What is wrong there.
        problem: String,
        /// What to write instead.
        fix: &'static str,
    },
    /// A later Tenon's format.
    #[error(": its format is newer than this Tenon; upgrade Tenon")]
    Newer,
    /// `default_role` is not among `roles`.
    #[error(": `default_role`: there is no role `{name}`; {hint}")]
    UnknownDefaultRole {
        /// The role.
        name: String,
        /// The nearest one, or else the choices.
        hint: String,
    },
    /// It sets nothing.
    #[error(
        " has no roles, so it would allow everything; \
         write `roles: {{agent: {{allow: [\"effect=read\"]}}}}` or the like, or remove the file"
    )]
    Blank,
    /// It looks like a policy, and the policy is read from this other path.
    #[error(" is not read; put what it says in {}, or move it out of Tenon's folder", .0.display())]
    Misnamed(PathBuf),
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
