//! Credentials that are the same on every request: a given token, HTTP Basic and OAuth's bearer.

use base64::{Engine, prelude::BASE64_STANDARD};
use tenon_bundle::{Location, Target};
use tenon_engine::{
    Failure,
    mask::{MASK, Masker},
};

use super::{Credential, Scheme};
use crate::{Outgoing, auth::scope::Scope};

pub(super) struct Token {
    target: Target,
    /// Absent while an OAuth login has no token yet.
    credential: Option<Credential>,
    /// What the login's answers do not show as they are.
    secrets: Vec<String>,
}

impl Token {
    pub fn given(target: &Target, prefix: &str, scope: &Scope) -> Result<Self, Failure> {
        let token = scope.secret("token")?;
        // People paste the scheme along with the token.
        let has_scheme = target.leaf().eq_ignore_ascii_case("authorization") && token.contains(' ');
        let value = if has_scheme || token.starts_with(prefix) {
            token.to_owned()
        } else {
            format!("{prefix}{token}")
        };
        let mut scheme = Self::at(target.clone(), Some(value));
        scheme
            .secrets
            .extend(token.rsplit(' ').next().map(str::to_owned));
        Ok(scheme)
    }

    pub fn basic(scope: &Scope) -> Result<Self, Failure> {
        let username = scope.secret("username")?;
        let password = scope.secret("password")?;
        let pair = BASE64_STANDARD.encode(format!("{username}:{password}"));
        let mut scheme = Self::at(authorization(), Some(format!("Basic {pair}")));
        scheme.secrets.push(pair.trim_end_matches('=').to_owned());
        // Many APIs take their key as the user name, with no password.
        if password.is_empty() {
            scheme.secrets.push(username.to_owned());
        }
        Ok(scheme)
    }

    pub fn bearer(scope: &Scope) -> Self {
        let token = scope.data["session"]["access_token"].as_str();
        Self::at(
            authorization(),
            token.map(|token| format!("Bearer {token}")),
        )
    }

    fn at(target: Target, value: Option<String>) -> Self {
        Self {
            credential: value.map(|value| Credential {
                target: target.clone(),
                value,
            }),
            target,
            secrets: Vec::new(),
        }
    }
}

fn authorization() -> Target {
    Target::Parameter(Location::Header, "Authorization".to_owned())
}

impl Scheme for Token {
    fn credential(&self) -> Option<&Credential> {
        self.credential.as_ref()
    }

    fn mark(&self, request: &mut Outgoing) -> Result<(), Failure> {
        request.put(&self.target, MASK)
    }

    fn add_secrets(&self, masker: &mut Masker) {
        for secret in &self.secrets {
            masker.add(secret);
        }
    }
}
