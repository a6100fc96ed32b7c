//! A proxy's password, which is often the person's own. It is stored sealed, as a login is.

use base64::{Engine, prelude::BASE64_STANDARD};

use crate::{
    error::{Error, KeyFault},
    key::{KeySource, KeyStore},
    profile::Profile,
    settings::{ConnectorSettings, Network, Settings},
};

/// What the seal is bound to. No login's slot has a space in its name.
const OWNER: &str = "the proxy";

impl Network {
    /// The proxy's URL without its user and password, if it has them.
    fn proxy_without_login(&self) -> Option<String> {
        let (before, address) = self.proxy.as_ref()?.rsplit_once('@')?;
        Some(match before.split_once("://") {
            Some((scheme, _)) => format!("{scheme}://{address}"),
            None => address.to_owned(),
        })
    }
}

impl Settings {
    /// Whether a proxy's password or a setting's secret is in the clear, as earlier releases stored it.
    pub(crate) fn has_open_password(&self) -> bool {
        let own = self.connectors.values().map(|own| &own.network);
        own.chain([&self.network])
            .any(|network| network.proxy_without_login().is_some())
            || self
                .connectors
                .values()
                .any(ConnectorSettings::has_open_secret)
    }
}

impl Profile {
    /// A connector's settings as it runs with them: with the profile's, and unsealed.
    pub fn completed(
        &self,
        settings: &Settings,
        own: ConnectorSettings,
    ) -> Result<ConnectorSettings, Error> {
        let mut whole = self.with_whole_values(settings, settings.completed(own))?;
        whole.network = self.unsealed(settings, whole.network)?;
        Ok(whole)
    }

    /// Seals a password that an earlier release stored in the clear. A server should not choose
    /// where the first key goes, since an MCP client may have hidden the keyring from it.
    pub fn seal_earlier_passwords(&self, may_make_a_key: bool) -> Result<(), Error> {
        let settings = self.settings()?;
        if settings.has_open_password() && (may_make_a_key || settings.key.is_some()) {
            self.update(|_| Ok(()))?;
        }
        Ok(())
    }

    /// `network` as requests need it, with its proxy's password. This may wait for the keyring.
    pub fn unsealed(&self, settings: &Settings, mut network: Network) -> Result<Network, Error> {
        let Some(sealed) = network.sealed_proxy.take() else {
            return Ok(network);
        };
        let key = settings.key.as_ref().ok_or(KeyFault::WrongForProxy)?;
        let cipher = key.cipher(&self.name, &self.key_file())?;
        let sealed = BASE64_STANDARD.decode(sealed).unwrap_or_default();
        let url = cipher.open(OWNER, &sealed).map(String::from_utf8);
        network.proxy = Some(url.and_then(Result::ok).ok_or(KeyFault::WrongForProxy)?);
        Ok(network)
    }

    /// Seals each password that is in the clear. The profile gets a key if it has none yet.
    pub(crate) fn seal_passwords(&self, settings: &mut Settings) -> Result<(), Error> {
        for own in settings.connectors.values_mut() {
            own.forget_stale_seals();
        }
        if !settings.has_open_password() {
            return Ok(());
        }
        let key = match settings.key.clone() {
            Some(key) => key,
            None => KeySource::create(&self.name, &self.key_file(), KeyStore::from_environment())?,
        };
        let cipher = key.cipher(&self.name, &self.key_file())?;
        settings.key = Some(key);
        for own in settings.connectors.values_mut() {
            own.seal_secrets(&cipher)?;
        }
        for network in settings.networks_mut() {
            if let Some(public) = network.proxy_without_login()
                && let Some(whole) = &network.proxy
            {
                let sealed = cipher.seal(OWNER, whole.as_bytes())?;
                network.sealed_proxy = Some(BASE64_STANDARD.encode(sealed));
                network.proxy = Some(public);
            }
        }
        Ok(())
    }
}
