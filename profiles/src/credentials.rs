//! A profile's logins: one sealed file each, read again only when it has changed.

use std::{
    collections::HashMap,
    fs::{self, File, Metadata},
    path::PathBuf,
    sync::Arc,
    time::SystemTime,
};

use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tenon_bundle::text::sha256_hex;

use crate::{Cipher, Error, KeySource, KeyStore, Login, Profile, files};

/// The subject of everyone who uses a profile on this machine.
const LOCAL: &str = "local";

/// What can be said of a login without its key.
#[derive(Clone, Serialize, Deserialize)]
pub struct LoginSummary {
    pub method: String,
    pub scopes: Vec<String>,
    pub expires_at: Option<Timestamp>,
    /// It has a refresh token.
    #[serde(default)]
    pub renews: bool,
}

impl From<&Login> for LoginSummary {
    fn from(login: &Login) -> Self {
        let renews = login.session.contains_key("refresh_token");
        Self {
            method: login.method.clone(),
            scopes: login.scopes.clone(),
            expires_at: login.expires_at,
            renews,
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

/// Tells one version of a file from the next; each save is a new inode.
type Stamp = (Option<SystemTime>, u64, u64);

pub struct Credentials {
    profile: Profile,
    cipher: Mutex<Option<(KeySource, Cipher)>>,
    read: Mutex<HashMap<String, (Stamp, Arc<Login>)>>,
}

impl Credentials {
    pub fn new(profile: Profile) -> Self {
        Self {
            profile,
            cipher: Mutex::default(),
            read: Mutex::default(),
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

    fn path(&self, slot: &str, extension: &str) -> PathBuf {
        self.profile
            .folder
            .join("credentials")
            .join(format!("{slot}.{extension}"))
    }

    fn stamp(&self, slot: &str) -> Result<Option<Stamp>, Error> {
        let path = self.path(slot, "json");
        Ok(files::if_present(path.metadata(), &path)?
            .map(|metadata| (metadata.modified().ok(), metadata.len(), inode(&metadata))))
    }

    fn file(&self, slot: &str) -> Result<Option<LoginFile>, Error> {
        files::load_json(&self.path(slot, "json"), "log in again")
    }

    pub fn summary(&self, slot: &str) -> Result<Option<LoginSummary>, Error> {
        Ok(self.file(slot)?.map(|file| file.summary))
    }

    /// What [`Self::load`] would give, if that is known without reading the file or the keyring.
    pub fn unchanged(&self, slot: &str) -> Option<Option<Arc<Login>>> {
        let Some(stamp) = self.stamp(slot).ok()? else {
            return Some(None);
        };
        self.read
            .lock()
            .get(slot)
            .filter(|(seen, _)| *seen == stamp)
            .map(|(_, login)| Some(login.clone()))
    }

    pub fn load(&self, slot: &str) -> Result<Option<Arc<Login>>, Error> {
        let (Some(stamp), Some(file)) = (self.stamp(slot)?, self.file(slot)?) else {
            return Ok(None);
        };
        let source = self.profile.settings()?.key.ok_or_else(|| {
            Error::Key("the profile has lost track of its key; log in again".to_owned())
        })?;
        let login = Arc::new(self.cipher(source)?.open_login(slot, &file.sealed)?);
        self.read
            .lock()
            .insert(slot.to_owned(), (stamp, login.clone()));
        Ok(Some(login))
    }

    /// Makes the key if this is the first login, and checks that it can be read.
    pub fn prepare_key(&self, wanted: Option<KeyStore>) -> Result<KeySource, Error> {
        let source = match self.profile.settings()?.key {
            Some(source) => source,
            None => self.profile.update(|settings| {
                let source = settings
                    .key
                    .clone()
                    .map_or_else(|| KeySource::create(&self.profile, wanted), Ok)?;
                Ok(settings.key.insert(source).clone())
            })?,
        };
        self.cipher(source.clone())?;
        Ok(source)
    }

    pub fn lock(&self, slot: &str) -> Result<LoginLock, Error> {
        files::lock(&self.path(slot, "lock")).map(LoginLock)
    }

    pub fn save(&self, slot: &str, login: &Login, _held: &LoginLock) -> Result<(), Error> {
        let sealed = self
            .cipher(self.prepare_key(None)?)?
            .seal_login(slot, login)?;
        files::save_json(
            &self.path(slot, "json"),
            &LoginFile {
                summary: login.into(),
                sealed,
            },
        )
    }

    /// Says whether there was a login in the slot.
    pub fn remove_slot(&self, slot: &str, _held: &LoginLock) -> Result<bool, Error> {
        let path = self.path(slot, "json");
        Ok(files::if_present(fs::remove_file(&path), &path)?.is_some())
    }

    /// Removes every caller's login to the connector. Says whether there was any.
    pub fn remove(&self, connector: &str) -> Result<bool, Error> {
        let stored = files::list(&self.profile.folder.join("credentials"))?;
        let slots = stored
            .iter()
            .filter_map(|path| path.file_name()?.to_str()?.strip_suffix(".json"));
        let mut removed = false;
        for slot in slots.filter(|slot| slot.split('@').next() == Some(connector)) {
            removed |= self.remove_slot(slot, &self.lock(slot)?)?;
        }
        Ok(removed)
    }

    /// Drops the key with every login that it sealed: the way out when the key is lost.
    pub fn forget_key(&self) -> Result<(), Error> {
        self.profile.update(|settings| {
            let (folder, key_file) = (
                self.profile.folder.join("credentials"),
                self.profile.folder.join("key"),
            );
            files::if_present(fs::remove_dir_all(&folder), &folder)?;
            files::if_present(fs::remove_file(&key_file), &key_file)?;
            settings.key.take().iter().for_each(KeySource::forget);
            Ok(())
        })
    }

    fn cipher(&self, source: KeySource) -> Result<Cipher, Error> {
        let mut known = self.cipher.lock();
        match &*known {
            // Reading a key file again is cheap, and it may have been replaced.
            Some((same, cipher)) if *same == source && source != KeySource::File => {
                Ok(cipher.clone())
            }
            _ => {
                let cipher = source.cipher(&self.profile)?;
                Ok(known.insert((source, cipher)).1.clone())
            }
        }
    }
}

#[cfg(unix)]
fn inode(metadata: &Metadata) -> u64 {
    std::os::unix::fs::MetadataExt::ino(metadata)
}

#[cfg(not(unix))]
fn inode(_: &Metadata) -> u64 {
    0
}
