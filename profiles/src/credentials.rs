//! A profile's logins: one sealed file each, read again only when it has changed.

use std::{
    collections::HashMap,
    fs::{self, File},
    path::PathBuf,
    sync::Arc,
    time::SystemTime,
};

use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tenon_bundle::text::sha256_hex;

use crate::{
    browser::BrowserFolder,
    cipher::Cipher,
    error::{Error, KeyFault},
    files,
    key::{KeySource, KeyStore},
    login::Login,
    plans::PlanFiles,
    profile::Profile,
};

/// The subject of everyone who uses a profile on this machine.
const LOCAL: &str = "local";

/// What can be said of a login without its key.
#[derive(Clone, Serialize, Deserialize)]
pub struct LoginSummary {
    /// The name of the bundle's method that made it.
    pub method: String,
    /// What the provider granted.
    pub scopes: Vec<String>,
    /// When its token ends, if that is known.
    pub expires_at: Option<Timestamp>,
    /// It has a refresh token.
    #[serde(default)]
    pub renews: bool,
}

impl From<&Login> for LoginSummary {
    fn from(login: &Login) -> Self {
        Self {
            method: login.method.clone(),
            scopes: login.scopes.clone(),
            expires_at: login.expires_at,
            renews: login.session.contains_key("refresh_token"),
        }
    }
}

#[derive(Serialize, Deserialize)]
struct LoginFile {
    #[serde(flatten)]
    summary: LoginSummary,
    sealed: String,
}

/// Held while a login is renewed or replaced.
pub struct LoginLock(#[expect(dead_code, reason = "dropping the file ends the lock")] File);

/// Tells one version of a file from the next.
#[derive(PartialEq)]
struct FileStamp {
    modified: Option<SystemTime>,
    length: u64,
    /// Each save is a new inode.
    #[cfg(unix)]
    inode: u64,
}

/// A login as it was last read.
struct CachedLogin {
    stamp: FileStamp,
    login: Arc<Login>,
}

/// The logins of one profile, each in a slot.
pub struct Credentials {
    profile: Profile,
    cipher: Mutex<Option<(KeySource, Cipher)>>,
    cache: Mutex<HashMap<String, CachedLogin>>,
}

impl Credentials {
    /// Reads nothing until it is asked to.
    pub fn new(profile: Profile) -> Self {
        Self {
            profile,
            cipher: Mutex::default(),
            cache: Mutex::default(),
        }
    }

    /// The name that a caller's login to a connector is filed under.
    pub fn slot(connector: &str, subject: &str) -> String {
        if subject == LOCAL {
            connector.to_owned()
        } else {
            format!("{connector}@{:.32}", sha256_hex(subject))
        }
    }

    fn folder(&self) -> PathBuf {
        self.profile.folder.join("credentials")
    }

    fn path(&self, slot: &str, extension: &str) -> PathBuf {
        self.folder().join(format!("{slot}.{extension}"))
    }

    fn stamp(&self, slot: &str) -> Result<Option<FileStamp>, Error> {
        let path = self.path(slot, "json");
        let Some(metadata) = files::if_present(path.metadata(), &path)? else {
            return Ok(None);
        };
        Ok(Some(FileStamp {
            modified: metadata.modified().ok(),
            length: metadata.len(),
            #[cfg(unix)]
            inode: std::os::unix::fs::MetadataExt::ino(&metadata),
        }))
    }

    fn file(&self, slot: &str) -> Result<Option<LoginFile>, Error> {
        files::load_json(&self.path(slot, "json"), "log in again")
    }

    /// What the slot holds, without reading the key.
    pub fn summary(&self, slot: &str) -> Result<Option<LoginSummary>, Error> {
        Ok(self.file(slot)?.map(|file| file.summary))
    }

    /// What [`Self::load`] would give, if that is known without reading the file or the keyring.
    pub fn unchanged(&self, slot: &str) -> Option<Option<Arc<Login>>> {
        let Some(stamp) = self.stamp(slot).ok()? else {
            return Some(None);
        };
        match self.cache.lock().get(slot) {
            Some(cached) if cached.stamp == stamp => Some(Some(cached.login.clone())),
            _ => None,
        }
    }

    /// Opens the login in the slot. This may wait for the keyring.
    pub fn load(&self, slot: &str) -> Result<Option<Arc<Login>>, Error> {
        // The stamp is taken first, so that a save in between is read next time.
        let Some(stamp) = self.stamp(slot)? else {
            return Ok(None);
        };
        let Some(file) = self.file(slot)? else {
            return Ok(None);
        };
        let Some(source) = self.profile.settings()?.key else {
            return Err(KeyFault::Unrecorded.into());
        };
        let login = Arc::new(self.cipher(source)?.open_login(slot, &file.sealed)?);
        let cached = CachedLogin {
            stamp,
            login: login.clone(),
        };
        self.cache.lock().insert(slot.to_owned(), cached);
        Ok(Some(login))
    }

    /// Makes the key if this is the first login, and checks that it can be read.
    pub fn prepare_key(&self, wanted: Option<KeyStore>) -> Result<KeySource, Error> {
        let source = match self.profile.settings()?.key {
            Some(source) => source,
            None => self.create_key(wanted)?,
        };
        self.cipher(source.clone())?;
        Ok(source)
    }

    fn create_key(&self, wanted: Option<KeyStore>) -> Result<KeySource, Error> {
        self.profile.update(|settings| {
            // Another process may have made one before this one got the lock.
            if let Some(source) = &settings.key {
                return Ok(source.clone());
            }
            let source = KeySource::create(&self.profile.name, &self.profile.key_file(), wanted)?;
            settings.key = Some(source.clone());
            Ok(source)
        })
    }

    /// Waits until no other process is changing the slot.
    pub fn lock(&self, slot: &str) -> Result<LoginLock, Error> {
        files::wait_for_lock(|| self.try_lock(slot))
    }

    /// Like [`Self::lock`], but fails with [`Error::Locked`] in place of waiting.
    pub fn try_lock(&self, slot: &str) -> Result<LoginLock, Error> {
        let path = self.path(slot, "lock");
        let file = files::open_private(&path)?;
        files::try_lock(&file, &path)?;
        Ok(LoginLock(file))
    }

    /// Seals the login, and puts it in the slot.
    pub fn save(&self, slot: &str, login: &Login, _held: &LoginLock) -> Result<(), Error> {
        let cipher = self.cipher(self.prepare_key(None)?)?;
        let file = LoginFile {
            summary: login.into(),
            sealed: cipher.seal_login(slot, login)?,
        };
        files::save_json(&self.path(slot, "json"), &file)
    }

    /// Says whether there was a login in the slot. A browser's sign-in goes with it.
    pub fn remove_slot(&self, slot: &str, _held: &LoginLock) -> Result<bool, Error> {
        let was_there = files::remove(&self.path(slot, "json"))?;
        BrowserFolder::of(&self.profile, slot).remove()?;
        Ok(was_there)
    }

    /// Removes every caller's login to the connector. Says whether there was any.
    pub fn remove(&self, connector: &str) -> Result<bool, Error> {
        let mut removed = false;
        for path in files::list(&self.folder())? {
            if let Some(slot) = files::name_of(&path).strip_suffix(".json")
                && slot.split('@').next() == Some(connector)
            {
                removed |= self.remove_slot(slot, &self.lock(slot)?)?;
            }
        }
        // A sign-in that never became a login has a folder too.
        BrowserFolder::of(&self.profile, connector).remove()?;
        Ok(removed)
    }

    /// Drops the key with all that it sealed: the way out when the key is lost.
    pub fn forget_key(&self) -> Result<(), Error> {
        self.profile.update(|settings| {
            let folder = self.folder();
            files::if_present(fs::remove_dir_all(&folder), &folder)?;
            PlanFiles::new(&self.profile).remove_all()?;
            files::remove(&self.profile.key_file())?;
            if let Some(source) = settings.key.take() {
                source.forget();
            }
            for network in settings.networks_mut() {
                network.sealed_proxy = None;
            }
            Ok(())
        })
    }

    /// The cipher of the key at `source`. This may wait for the keyring.
    pub fn cipher(&self, source: KeySource) -> Result<Cipher, Error> {
        let mut known = self.cipher.lock();
        // Reading a key file again is cheap, and it may have been replaced.
        if source != KeySource::File
            && let Some((known_source, cipher)) = &*known
            && *known_source == source
        {
            return Ok(cipher.clone());
        }
        let cipher = source.cipher(&self.profile.name, &self.profile.key_file())?;
        *known = Some((source, cipher.clone()));
        Ok(cipher)
    }
}
