//! From a request's bearer token to its caller. The token goes no further.

use std::sync::Arc;

use http::{HeaderMap, header};
use serde_json::Value;
use subtle::ConstantTimeEq;
use tenon_bundle::{ErrorCode, text::sha256_hex};
use tenon_engine::{Caller, Failure};
use tenon_profiles::{Policy, Role};

use super::{Issuer, site::text_of};
use crate::mcp::Server;

/// OpenID Connect's limit.
const MAX_SUBJECT_BYTES: usize = 255;

/// Who may call.
pub enum Callers {
    /// Whoever can connect, as this caller.
    Anyone(Arc<Caller>),
    /// Whoever has the token with this digest.
    TokenHolders {
        /// The SHA-256 of the token.
        digest: String,
        /// Who they all act as.
        caller: Arc<Caller>,
    },
    /// People who are told apart by their tokens.
    People(People),
}

/// People with a JWT from the company's identity provider.
pub struct People {
    /// The provider.
    pub issuer: Arc<Issuer>,
    /// The `aud` that a token must have.
    pub audience: String,
    /// The scopes that clients are told to ask the provider for.
    pub scopes: Vec<String>,
    /// The claim that tells people apart.
    pub subject_claim: String,
    /// The claims that may name a role.
    pub role_claims: Vec<String>,
    /// For the audit record of each call.
    pub ticket: Option<String>,
}

impl Callers {
    /// Everyone who has `token`, as the one subject `shared`.
    pub fn sharing(token: &str, caller: Caller) -> Self {
        let caller = Arc::new(Caller {
            subject: "shared".to_owned(),
            ..caller
        });
        Self::TokenHolders {
            digest: sha256_hex(token),
            caller,
        }
    }

    /// The caller of a request, in the role that the `current` policy gives them.
    pub(super) async fn identify(
        &self,
        headers: &HeaderMap,
        current: &Server,
    ) -> Result<Caller, Failure> {
        let everyone = match self {
            Self::People(people) => {
                let token = bearer_token(headers)?;
                let claims = people.issuer.verify(token, &people.audience).await?;
                return Ok(Caller {
                    subject: people.subject(&claims)?,
                    role: people.role(&claims, &current.engine.policy)?,
                    ticket: people.ticket.clone(),
                });
            }
            Self::TokenHolders { digest, caller } => {
                // Comparing digests hides the token's length too.
                let given = sha256_hex(bearer_token(headers)?);
                if !bool::from(given.as_bytes().ct_eq(digest.as_bytes())) {
                    return Err(bad_token("is not this server's"));
                }
                caller
            }
            Self::Anyone(caller) => caller,
        };
        let mut caller = Caller::clone(everyone);
        caller.role = current.caller.role.clone();
        Ok(caller)
    }
}

impl People {
    /// Prefixed, so that no claim can spell `local` or `shared`.
    pub(super) fn subject(&self, claims: &Value) -> Result<String, Failure> {
        let key = &self.subject_claim;
        let name = claim(claims, key).as_str().unwrap_or_default();
        if !(1..=MAX_SUBJECT_BYTES).contains(&name.len()) || name.contains(char::is_control) {
            return Err(bad_token(&format!("has no usable `{key}` claim")));
        }
        Ok(format!("user:{name}"))
    }

    /// The policy's first role that a claim names, else its default. A caller with no role may do
    /// anything, so only a policy without roles has such callers.
    pub(super) fn role(
        &self,
        claims: &Value,
        policy: &Policy,
    ) -> Result<Option<(String, Arc<Role>)>, Failure> {
        if policy.roles.is_empty() {
            return Ok(None);
        }
        let mut claimed = Vec::new();
        for key in &self.role_claims {
            match claim(claims, key) {
                Value::Array(several) => claimed.extend(several.iter().filter_map(Value::as_str)),
                one => claimed.extend(one.as_str()),
            }
        }
        for (name, role) in &policy.roles {
            if claimed.contains(&name.as_str()) {
                return Ok(Some((name.clone(), role.clone())));
            }
        }
        let Some(name) = &policy.default_role else {
            let keys = self.role_claims.join("` or `");
            let message = format!("the token's `{keys}` claim names no role here");
            let hint =
                "Ask the server's operator for a role, or for a `default_role` in policy.yaml.";
            return Err(Failure::new(ErrorCode::PermissionDenied, message).hint(hint));
        };
        Ok(Some((name.clone(), policy.role(name)?)))
    }
}

/// By its whole name, which may be a URL, or else by a path such as `realm_access.roles`.
fn claim<'a>(claims: &'a Value, name: &str) -> &'a Value {
    if let Some(value) = claims.get(name) {
        return value;
    }
    let mut value = claims;
    for key in name.split('.') {
        value = &value[key];
    }
    value
}

fn bearer_token(headers: &HeaderMap) -> Result<&str, Failure> {
    let value = text_of(headers, header::AUTHORIZATION).unwrap_or_default();
    match value.split_once(' ') {
        Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => Ok(token.trim()),
        _ => Err(bad_token("is missing")),
    }
}

pub(super) fn bad_token(fault: &str) -> Failure {
    Failure::new(ErrorCode::AuthRequired, format!("the token {fault}"))
        .hint("Send a valid token as `Authorization: Bearer TOKEN`.")
}
