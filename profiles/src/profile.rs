//! The home folder, and each profile's registry of connectors.

use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
};

use tenon_bundle::text::sha256_hex;

use crate::{
    error::{AtPath, Error},
    files,
    names::{check_name, check_new_name},
    settings::{ConnectorSettings, Preference, Settings},
};

/// Where all state lives.
#[derive(Clone, Debug)]
pub struct Home(PathBuf);

impl Home {
    /// `$TENON_HOME`, or else `~/.tenon`: MCP clients strip the XDG variables.
    pub fn find() -> Result<Self, Error> {
        let path = match std::env::var_os("TENON_HOME") {
            Some(chosen) if !chosen.is_empty() => PathBuf::from(chosen),
            _ => std::env::home_dir().ok_or(Error::NoHome)?.join(".tenon"),
        };
        std::path::absolute(&path).at(&path).map(Self)
    }

    /// The folder, as an absolute path.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// The profile of that name, which exists once something is stored in it.
    pub fn profile(&self, name: &str) -> Result<Profile, Error> {
        check_name(name)?;
        Ok(Profile {
            name: name.to_owned(),
            folder: self.0.join("profiles").join(name),
        })
    }

    /// The profiles that exist, in order.
    pub fn profiles(&self) -> Result<Vec<Profile>, Error> {
        let mut profiles = Vec::new();
        for folder in files::list(&self.0.join("profiles"))? {
            if folder.is_dir()
                && let Ok(profile) = self.profile(files::name_of(&folder))
            {
                profiles.push(profile);
            }
        }
        Ok(profiles)
    }
}

/// A set of connectors with its own logins, policy and audit log.
#[derive(Clone, Debug)]
pub struct Profile {
    /// What the user calls it.
    pub name: String,
    /// Where all of it is kept.
    pub folder: PathBuf,
}

impl Profile {
    /// Whether anything has been stored in it.
    pub fn exists(&self) -> bool {
        self.folder.is_dir()
    }

    /// Reads `profile.json`. A profile without one has the default settings.
    pub fn settings(&self) -> Result<Settings, Error> {
        let remedy = "mend it, or delete it and add the connectors again";
        Ok(files::load_json(&self.settings_path(), remedy)?.unwrap_or_default())
    }

    /// Where `profile.json` is.
    pub fn settings_path(&self) -> PathBuf {
        self.folder.join("profile.json")
    }

    pub(crate) fn key_file(&self) -> PathBuf {
        self.folder.join("key")
    }

    /// Changes the settings under a lock, so that two commands never lose each other's change.
    pub fn update<T>(
        &self,
        change: impl FnOnce(&mut Settings) -> Result<T, Error>,
    ) -> Result<T, Error> {
        if !self.exists() {
            self.check_own_name()?;
        }
        let _lock = files::lock(&self.folder.join("profile.lock"))?;
        let mut settings = self.settings()?;
        let was_open = settings.has_open_password();
        let result = change(&mut settings)?;
        // A key that cannot be had must not stop every change to a profile of an earlier release.
        if let Err(fault) = self.seal_passwords(&mut settings)
            && !was_open
        {
            return Err(fault);
        }
        files::save_json(&self.settings_path(), &settings)?;
        self.remove_unused_bundles(&settings);
        Ok(result)
    }

    fn check_own_name(&self) -> Result<(), Error> {
        let siblings = files::list(self.folder.parent().unwrap_or(&self.folder))?;
        let in_use: Vec<_> = siblings.iter().map(|path| files::name_of(path)).collect();
        check_new_name(&self.name, &in_use)
    }

    /// The kind of login to pick: the one in the settings, or else the one that the name suggests.
    pub fn preference(&self, settings: &Settings) -> Option<Preference> {
        let suggested = match self.name.as_str() {
            "web" => Some(Preference::Browser),
            "cli" => Some(Preference::Token),
            _ => None,
        };
        settings.login.or(suggested)
    }

    /// Where a connector's bundle is.
    pub fn bundle_path(&self, connector: &ConnectorSettings) -> PathBuf {
        self.folder.join("bundles").join(&connector.bundle)
    }

    /// Refuses a name that [`Self::install`] would refuse, before any work is done for it.
    pub fn check_new_connector(&self, name: &str) -> Result<(), Error> {
        check_connector_name(name, &self.settings()?)
    }

    /// Adds or replaces a connector. The new bundle gets a new file, so one rename switches both.
    ///
    /// `before` is what was stored when the work began. What another command has set since is kept.
    pub fn install(
        &self,
        name: &str,
        bundle: &[u8],
        before: Option<&ConnectorSettings>,
        mut connector: ConnectorSettings,
    ) -> Result<(), Error> {
        check_name(name)?;
        let file_name = format!("{name}-{:.12}.tenon", sha256_hex(bundle));
        connector.bundle.clone_from(&file_name);
        self.update(|settings| {
            check_connector_name(name, settings)?;
            let merged = match (before, settings.connectors.get(name)) {
                (Some(before), Some(now)) => connector.merged(before, now),
                (None, None) => Some(connector),
                (None, Some(now)) => (*now == connector).then_some(connector),
                (Some(_), None) => None,
            };
            let Some(connector) = merged.filter(|merged| merged.bundle == file_name) else {
                return Err(Error::ChangedMeanwhile(name.to_owned()));
            };
            files::write_private(&self.bundle_path(&connector), bundle)?;
            settings.connectors.insert(name.to_owned(), connector);
            Ok(())
        })
    }

    /// Removes the profile with all that it holds, its key in the keyring too.
    pub fn remove(&self) -> Result<(), Error> {
        if let Ok(Settings { key: Some(key), .. }) = self.settings() {
            key.forget();
        }
        fs::remove_dir_all(&self.folder).at(&self.folder)
    }

    fn remove_unused_bundles(&self, settings: &Settings) {
        let mut used = HashSet::new();
        for connector in settings.connectors.values() {
            used.insert(self.bundle_path(connector));
        }
        for path in files::list(&self.folder.join("bundles")).unwrap_or_default() {
            if !used.contains(&path) {
                // Windows may refuse while a server has it open; the next change tries again.
                fs::remove_file(path).ok();
            }
        }
    }
}

fn check_connector_name(name: &str, settings: &Settings) -> Result<(), Error> {
    let in_use: Vec<_> = settings.connectors.keys().map(String::as_str).collect();
    check_new_name(name, &in_use)
}
