//! Which of a connector's login methods is used.

use tenon_bundle::{AuthKind, AuthMethod, Flow, Oauth1Algorithm, text::suggest};
use tenon_profiles::Preference;

use super::Connector;
use crate::{Failure, Remedy};

/// The kinds that need no settings, which any connector takes by their `type`.
const READY_MADE: [AuthKind; 6] = [
    AuthKind::Basic,
    AuthKind::Browser { url: None },
    AuthKind::Digest,
    AuthKind::Ntlm,
    AuthKind::Wsse {
        digest: false,
        timestamp: false,
    },
    AuthKind::Oauth1 {
        algorithm: Oauth1Algorithm::HmacSha256,
        realm: None,
    },
];

impl Connector {
    /// The bundle's methods, and a plain bearer token if it is an API and none of them takes a token.
    pub fn methods(&self) -> Vec<AuthMethod> {
        let mut methods = self.bundle.manifest.auth.clone();
        if self.takes_a_token() && !methods.iter().any(AuthMethod::is_token) {
            let is_taken = methods.iter().any(|method| method.name == "token");
            let name = if is_taken { "bearer_token" } else { "token" };
            methods.push(AuthMethod::bearer(name));
        }
        methods
    }

    fn takes_a_token(&self) -> bool {
        self.bundle.manifest.database.is_none()
    }

    /// The first of these: the method that is `wanted`, the connector's for this profile, one that
    /// the profile prefers, and the connector's first.
    pub fn choose_method(&self, wanted: Option<&str>) -> Result<AuthMethod, Failure> {
        let manifest = &self.bundle.manifest;
        let for_profile = manifest.auth_profiles.get(&self.mount.profile);
        if let Some(name) = wanted.or(for_profile.map(String::as_str)) {
            return self.method_named(name);
        }
        for method in &manifest.auth {
            if is_preferred(method, self.mount.preference) {
                return Ok(method.clone());
            }
        }
        let first = manifest.auth.first().cloned();
        Ok(first.unwrap_or_else(|| AuthMethod::bearer("token")))
    }

    /// For a person who names no method: a sign-in with a browser, if the profile prefers one and
    /// nothing else would open it or do without the person.
    pub fn browser_on_offer(&self) -> Option<AuthMethod> {
        let manifest = &self.bundle.manifest;
        let has_its_own = |method: &AuthMethod| method.oauth().is_some() || method.is_browser();
        if self.mount.preference != Some(Preference::Browser)
            || manifest.auth_profiles.contains_key(&self.mount.profile)
            || manifest.auth.iter().any(has_its_own)
            || self.unattended_method().is_some()
        {
            return None;
        }
        let method = self.method_named("browser").ok();
        method.filter(AuthMethod::is_browser)
    }

    fn method_named(&self, name: &str) -> Result<AuthMethod, Failure> {
        let mut methods = self.methods();
        let declared = methods.len();
        for kind in READY_MADE {
            methods.push(AuthMethod::of_kind(kind.name(), kind));
        }
        if let Some(found) = methods
            .iter()
            .find(|method| method.name.eq_ignore_ascii_case(name))
        {
            return Ok(found.clone());
        }
        let names: Vec<_> = methods.iter().map(|method| method.name.as_str()).collect();
        let hint = format!(
            "{}. Any connector also takes {}",
            suggest(name, names[..declared].iter().copied()).trim_end_matches('?'),
            names[declared..].join(", ")
        );
        let message = format!("`{}` has no login method `{name}`", self.name());
        Err(Failure::invalid(message).hint(hint))
    }

    /// The method that the environment can log in with alone. One that uses a variable beats one
    /// that asks for nothing.
    pub fn unattended_method(&self) -> Option<AuthMethod> {
        let mut asks_nothing = None;
        for method in self.choose_method(None).into_iter().chain(self.methods()) {
            if method.needs_a_person() || !self.environment_answers(&method) {
                continue;
            }
            if !method.ask.is_empty() {
                return Some(method);
            }
            asks_nothing.get_or_insert(method);
        }
        asks_nothing
    }

    /// Whether the environment's answers to `method` beat a stored login. Only a variable that
    /// names this connector does.
    pub fn overrides_a_login(&self, method: &AuthMethod) -> bool {
        let is_unnamed = |name: &str| name == "token" && self.mount.has_unnamed_token;
        let mut asked = method.ask.iter();
        asked.any(|name| self.mount.secrets.contains_key(name) && !is_unnamed(name))
    }

    fn environment_answers(&self, method: &AuthMethod) -> bool {
        method
            .ask
            .iter()
            .all(|name| self.mount.secrets.contains_key(name) || method.optional.contains(name))
    }

    /// What the user must do about a refusal.
    pub(crate) fn login_remedy(&self) -> Remedy {
        let connector = self.name().to_owned();
        let command = self.command("login");
        if !self.mount.installed {
            Remedy::InstallAndLogIn {
                profile: self.mount.profile.clone(),
                takes_a_token: self.takes_a_token(),
            }
        } else if self.mount.secrets.is_empty() {
            Remedy::LogIn { connector, command }
        } else {
            Remedy::CheckSecrets { connector, command }
        }
    }
}

fn is_preferred(method: &AuthMethod, preference: Option<Preference>) -> bool {
    let flow = method.oauth().map(|oauth| oauth.flow);
    match preference {
        Some(Preference::Token) => method.is_token(),
        Some(Preference::Browser) => flow == Some(Flow::Browser) || method.is_browser(),
        Some(Preference::Device) => flow == Some(Flow::Device),
        None => false,
    }
}
