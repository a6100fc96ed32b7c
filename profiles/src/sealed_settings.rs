//! The secrets in a connector's source, base URL and variables.
//!
//! Such a setting is stored masked, and its whole value is sealed beside it as a login is. The seal
//! counts only while the setting is still the mask of what it holds, so a new value needs no care.

use base64::{Engine, prelude::BASE64_STANDARD};
use tenon_bundle::text::{MASK, masked_setting};

use crate::{
    cipher::Cipher,
    error::{Error, KeyFault},
    profile::Profile,
    settings::{ConnectorSettings, Settings},
};

/// What the seal is bound to. No login's slot has a space in its name.
const OWNER: &str = "a setting";
/// Only a build reads these, so a server needs no key for them.
const SOURCES: [&str; 2] = ["from", "spec"];

impl ConnectorSettings {
    /// The settings that may hold a secret, by their keys in `sealed`.
    fn texts_mut(&mut self) -> impl Iterator<Item = (String, &mut String)> {
        let urls = [
            ("from", &mut self.from),
            ("spec", &mut self.spec),
            ("base_url", &mut self.base_url),
        ];
        let urls = urls.into_iter();
        let vars = self.vars.iter_mut();
        urls.filter_map(|(key, url)| Some((key.to_owned(), url.as_mut()?)))
            .chain(vars.map(|(name, value)| (format!("vars.{name}"), value)))
    }

    pub(crate) fn has_open_secret(&self) -> bool {
        let mut own = self.clone();
        let mut texts = own.texts_mut();
        texts.any(|(key, value)| masked(&key, value) != *value)
    }

    /// Drops the seals of settings that have been replaced or unset.
    pub(crate) fn forget_stale_seals(&mut self) {
        let texts = self.texts_mut().filter(|(_, value)| value.contains(MASK));
        let in_use: Vec<_> = texts.map(|(key, _)| key).collect();
        self.sealed.retain(|key, _| in_use.contains(key));
    }

    pub(crate) fn seal_secrets(&mut self, cipher: &Cipher) -> Result<(), Error> {
        let mut sealed = Vec::new();
        for (key, value) in self.texts_mut() {
            let public = masked(&key, value);
            if public != *value {
                let whole = cipher.seal(OWNER, value.as_bytes())?;
                sealed.push((key, BASE64_STANDARD.encode(whole)));
                *value = public;
            }
        }
        self.sealed.extend(sealed);
        Ok(())
    }
}

impl Profile {
    /// `own` with the secrets of its source. This may wait for the keyring.
    pub fn with_whole_source(
        &self,
        settings: &Settings,
        own: ConnectorSettings,
    ) -> Result<ConnectorSettings, Error> {
        self.unsealed_where(settings, own, |key| SOURCES.contains(&key))
    }

    /// `own` with the secrets that its calls need.
    pub(crate) fn with_whole_values(
        &self,
        settings: &Settings,
        own: ConnectorSettings,
    ) -> Result<ConnectorSettings, Error> {
        self.unsealed_where(settings, own, |key| !SOURCES.contains(&key))
    }

    fn unsealed_where(
        &self,
        settings: &Settings,
        mut own: ConnectorSettings,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<ConnectorSettings, Error> {
        let seals = own.sealed.clone();
        for (key, value) in own.texts_mut() {
            let is_needed = is_wanted(&key) && value.contains(MASK);
            let Some(sealed) = seals.get(&key).filter(|_| is_needed) else {
                continue;
            };
            let fault = || KeyFault::WrongForSetting(key.clone());
            let source = settings.key.as_ref().ok_or_else(fault)?;
            let cipher = source.cipher(&self.name, &self.key_file())?;
            let sealed = BASE64_STANDARD.decode(sealed).unwrap_or_default();
            let whole = cipher.open(OWNER, &sealed).map(String::from_utf8);
            let whole = whole.and_then(Result::ok).ok_or_else(fault)?;
            if masked(&key, &whole) == *value {
                *value = whole;
            }
        }
        Ok(own)
    }
}

fn masked(key: &str, value: &str) -> String {
    masked_setting(key.trim_start_matches("vars."), value)
}
