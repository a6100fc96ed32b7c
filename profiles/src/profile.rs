//! The home folder, and each profile's registry of connectors.

use std::{
    fs,
    path::{Path, PathBuf},
};

use tenon_bundle::text::sha256_hex;

use crate::{ConnectorSettings, Error, Preference, Settings, error::AtPath, files};

const MAX_NAME: usize = 40;

/// Names become file names and parts of tool names.
pub fn check_name(name: &str) -> Result<(), Error> {
    let is_plain = name
        .chars()
        .all(|c| c.is_alphanumeric() || matches!(c, '_' | '-'))
        && !name.starts_with('-');
    if is_plain && (1..=MAX_NAME).contains(&name.chars().count()) {
        Ok(())
    } else {
        Err(Error::BadName(name.to_owned()))
    }
}

/// Where all state lives.
#[derive(Clone, Debug)]
pub struct Home(PathBuf);

impl Home {
    /// `$TENON_HOME`, or else `~/.tenon`: MCP clients strip the XDG variables.
    pub fn find() -> Result<Self, Error> {
        let chosen = std::env::var_os("TENON_HOME")
            .filter(|path| !path.is_empty())
            .map(PathBuf::from);
        let path = chosen
            .or_else(|| Some(std::env::home_dir()?.join(".tenon")))
            .ok_or(Error::NoHome)?;
        std::path::absolute(&path).at(&path).map(Self)
    }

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

    pub fn profiles(&self) -> Result<Vec<Profile>, Error> {
        let folders = files::list(&self.0.join("profiles"))?
            .into_iter()
            .filter(|folder| folder.is_dir());
        Ok(folders
            .filter_map(|folder| self.profile(folder.file_name()?.to_str()?).ok())
            .collect())
    }
}

#[derive(Clone, Debug)]
pub struct Profile {
    pub name: String,
    pub folder: PathBuf,
}

impl Profile {
    pub fn exists(&self) -> bool {
        self.folder.is_dir()
    }

    pub fn settings(&self) -> Result<Settings, Error> {
        let remedy = "mend it, or delete it and add the connectors again";
        Ok(files::load_json(&self.folder.join("profile.json"), remedy)?.unwrap_or_default())
    }

    /// Changes the settings under a lock, so that two commands never lose each other's change.
    pub fn update<T>(
        &self,
        change: impl FnOnce(&mut Settings) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let _lock = files::lock(&self.folder.join("profile.lock"))?;
        let mut settings = self.settings()?;
        let result = change(&mut settings)?;
        files::save_json(&self.folder.join("profile.json"), &settings)?;
        self.remove_unused_bundles(&settings);
        Ok(result)
    }

    pub fn preference(&self, settings: &Settings) -> Option<Preference> {
        settings.login.or(match self.name.as_str() {
            "web" => Some(Preference::Browser),
            "cli" => Some(Preference::Token),
            _ => None,
        })
    }

    pub fn bundle_path(&self, connector: &ConnectorSettings) -> PathBuf {
        self.folder.join("bundles").join(&connector.bundle)
    }

    /// Adds or replaces a connector. The new bundle gets a new file, so one rename switches both.
    pub fn install(
        &self,
        name: &str,
        bundle: &[u8],
        mut connector: ConnectorSettings,
    ) -> Result<(), Error> {
        check_name(name)?;
        connector.bundle = format!("{name}-{:.12}.tenon", sha256_hex(bundle));
        self.update(|settings| {
            files::write_private(&self.bundle_path(&connector), bundle)?;
            settings.connectors.insert(name.to_owned(), connector);
            Ok(())
        })
    }

    /// Removes the profile with all that it holds, its key in the keyring too.
    pub fn remove(&self) -> Result<(), Error> {
        if let Some(key) = self.settings().ok().and_then(|settings| settings.key) {
            key.forget();
        }
        fs::remove_dir_all(&self.folder).at(&self.folder)
    }

    fn remove_unused_bundles(&self, settings: &Settings) {
        let used: Vec<_> = settings
            .connectors
            .values()
            .map(|connector| self.bundle_path(connector))
            .collect();
        for unused in files::list(&self.folder.join("bundles"))
            .unwrap_or_default()
            .iter()
            .filter(|path| !used.contains(path))
        {
            // Windows refuses while a server has it open; the next change tries again.
            fs::remove_file(unused).ok();
        }
    }
}
