//! Logins: making them, putting them on requests, and renewing them.

pub(crate) mod browser;
mod cookies;
pub(crate) mod discovery;
mod flow;
pub(crate) mod oauth;
mod renew;
mod request;
mod session;

use async_trait::async_trait;
pub(crate) use renew::Logins;
pub(crate) use session::Session;
use tenon_bundle::{AuthMethod, Flow, text::suggest};
use tenon_profiles::Preference;
use url::Url;

use crate::{Connector, Failure, error::Remedy};

/// The person at the terminal, as a login needs them.
#[async_trait]
pub trait Person: Send + Sync {
    /// Has them open `url`, and enter `code` there if there is one.
    fn visit(&self, url: &Url, code: Option<&str>);

    /// The next line that they paste. Never returns if there is none.
    async fn pasted(&self) -> String;

    /// The index of the option that they pick as `name`.
    fn choose(&self, name: &str, options: &[String]) -> Result<usize, Failure>;
}

/// The environment variable that answers a connector's `ask`.
pub fn secret_variable(connector: &str, name: &str) -> String {
    format!("TENON_SECRET_{connector}_{name}")
        .to_uppercase()
        .replace(|c: char| !c.is_alphanumeric(), "_")
}

impl Connector {
    /// The bundle's methods, and a plain bearer token if none of them takes a token.
    pub fn methods(&self) -> Vec<AuthMethod> {
        let mut methods = self.bundle.manifest.auth.clone();
        if !methods.iter().any(AuthMethod::is_token) {
            let is_taken = methods.iter().any(|method| method.name == "token");
            methods.push(AuthMethod::bearer(if is_taken {
                "bearer_token"
            } else {
                "token"
            }));
        }
        methods
    }

    /// The method that is `wanted`, else the connector's for this profile, else the profile's
    /// preference, else the first.
    pub fn choose_method(&self, wanted: Option<&str>) -> Result<AuthMethod, Failure> {
        let (methods, manifest) = (self.methods(), &self.bundle.manifest);
        let is_preferred = |method: &&AuthMethod| match self.mount.preference {
            Some(Preference::Token) => method.is_token(),
            Some(Preference::Browser) => method
                .oauth()
                .is_some_and(|oauth| oauth.flow == Flow::Browser),
            Some(Preference::Device) => method
                .oauth()
                .is_some_and(|oauth| oauth.flow == Flow::Device),
            None => false,
        };
        let wanted = wanted.or(manifest
            .auth_profiles
            .get(&self.mount.profile)
            .map(String::as_str));
        let found = match wanted {
            Some(name) => methods
                .iter()
                .find(|method| method.name.eq_ignore_ascii_case(name)),
            None => manifest.auth.iter().find(is_preferred).or(methods.first()),
        };
        found.cloned().ok_or_else(|| {
            let name = wanted.unwrap_or_default();
            Failure::invalid(format!("`{}` has no login method `{name}`", self.name())).hint(
                suggest(name, methods.iter().map(|method| method.name.as_str())),
            )
        })
    }

    /// What the user must do about a refusal.
    pub(crate) fn login_remedy(&self) -> Remedy {
        let command = self.command("login");
        if !self.mount.installed {
            let profile = self.mount.profile.clone();
            Remedy::InstallAndLogIn { profile }
        } else if self.mount.secrets.is_empty() {
            Remedy::LogIn { command }
        } else {
            Remedy::CheckSecrets { command }
        }
    }
}
