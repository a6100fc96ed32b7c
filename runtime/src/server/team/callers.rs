//! From a request's bearer token to its caller. The token goes no further.

use std::sync::Arc;

use http::{HeaderMap, header};
use serde_json::Value;
use subtle::ConstantTimeEq;
use tenon_bundle::{ErrorCode, text::sha256_hex};
use tenon_profiles::{Policy, Role};

use super::{Issuer, site::text_of};
use crate::{Caller, Failure};

/// OpenID Connect's limit.
const MAX_SUBJECT_BYTES: usize = 255;

/// Who may call.
pub enum Callers {
    Anyone(Arc<Caller>),
    /// Whoever has the token with this digest.
    TokenHolders {
        digest: String,
        caller: Arc<Caller>,
    },
    People(People),
}

/// People with a JWT from the company's identity provider.
pub struct People {
    pub issuer: Arc<Issuer>,
    pub audience: String,
    pub subject_claim: String,
    pub role_claims: Vec<String>,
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

    pub(super) async fn identify(
        &self,
        headers: &HeaderMap,
        policy: &Policy,
    ) -> Result<Arc<Caller>, Failure> {
        match self {
            Self::Anyone(caller) => Ok(caller.clone()),
            // Comparing digests hides the token's length too.
            Self::TokenHolders { digest, caller } => {
                let is_same = sha256_hex(bearer_token(headers)?)
                    .as_bytes()
                    .ct_eq(digest.as_bytes());
                bool::from(is_same)
                    .then(|| caller.clone())
                    .ok_or_else(|| bad_token("is not this server's"))
            }
            Self::People(people) => {
                let claims = people
                    .issuer
                    .verify(bearer_token(headers)?, &people.audience)
                    .await?;
                let (subject, role) = (people.subject(&claims)?, people.role(&claims, policy)?);
                Ok(Arc::new(Caller {
                    subject,
                    role,
                    ticket: people.ticket.clone(),
                }))
            }
        }
    }
}

impl People {
    /// Prefixed, so that no claim can spell `local` or `shared`.
    pub(super) fn subject(&self, claims: &Value) -> Result<String, Failure> {
        let is_usable = |name: &&str| {
            (1..=MAX_SUBJECT_BYTES).contains(&name.len()) && !name.contains(char::is_control)
        };
        let name = claim(claims, &self.subject_claim)
            .as_str()
            .filter(is_usable);
        name.map(|name| format!("user:{name}"))
            .ok_or_else(|| bad_token(&format!("has no usable `{}` claim", self.subject_claim)))
    }

    /// The policy's first role that a claim names, else its default. A caller with no role may do
    /// anything, so only a policy without roles has such callers.
    fn role(
        &self,
        claims: &Value,
        policy: &Policy,
    ) -> Result<Option<(String, Arc<Role>)>, Failure> {
        if policy.roles.is_empty() {
            return Ok(None);
        }
        let is_claimed = |role: &&String| {
            self.role_claims
                .iter()
                .any(|name| match claim(claims, name) {
                    Value::Array(several) => several.iter().any(|one| one == *role),
                    one => one == *role,
                })
        };
        let name = policy
            .roles
            .keys()
            .find(is_claimed)
            .or(policy.default_role.as_ref())
            .ok_or_else(|| {
                let message = format!(
                    "the token's `{}` claim names no role here",
                    self.role_claims.join("` or `")
                );
                Failure::new(ErrorCode::PermissionDenied, message).hint(
                    "Ask the server's operator for a role, or for a `default_role` in policy.yaml.",
                )
            })?;
        Ok(Some((name.clone(), policy.role(name)?)))
    }
}

/// By its whole name, which may be a URL, or else by a path such as `realm_access.roles`.
fn claim<'a>(claims: &'a Value, name: &str) -> &'a Value {
    claims
        .get(name)
        .unwrap_or_else(|| name.split('.').fold(claims, |parent, key| &parent[key]))
}

fn bearer_token(headers: &HeaderMap) -> Result<&str, Failure> {
    let parts = text_of(headers, header::AUTHORIZATION).and_then(|value| value.split_once(' '));
    let token = parts.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    token
        .map(|(_, token)| token.trim())
        .ok_or_else(|| bad_token("is missing"))
}

pub(super) fn bad_token(fault: &str) -> Failure {
    Failure::new(ErrorCode::AuthRequired, format!("the token {fault}"))
        .hint("Send a valid token as `Authorization: Bearer TOKEN`.")
}
