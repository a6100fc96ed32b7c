//! The company's identity provider: its keys, and the tokens that they sign.

use std::{sync::Arc, time::Duration};

use http::Method;
use jsonwebtoken::{
    AlgorithmFamily, DecodingKey, Header, Validation,
    errors::ErrorKind,
    jwk::{Jwk, PublicKeyUse},
};
use parking_lot::RwLock;
use serde_json::Value;
use tenon_bundle::{ErrorCode, text::clip};
use tenon_engine::Failure;
use tenon_http::{Http, Outgoing, is_loopback, oauth::discovery::discover};
use tokio::{sync::Mutex, time::Instant};
use url::Url;

use super::callers::bad_token;

/// How long a key that the provider has withdrawn may still be trusted.
const REFRESH_EVERY: Duration = Duration::from_secs(300);
/// Anyone can send a token with an unknown key, and each would be a request to the provider.
const MIN_FETCH_GAP: Duration = Duration::from_secs(1);
const CLOCK_SKEW_SECONDS: u64 = 5;

/// Tenon's own client at the provider, with which it learns who opened a login link.
pub struct Registration {
    /// The client's id.
    pub client_id: String,
    /// Its secret, unless it is a public client.
    pub client_secret: Option<String>,
}

/// An OpenID Connect provider, whose keys are fetched when they are needed.
pub struct Issuer {
    /// As it was given, since clients compare it letter for letter.
    pub(super) name: String,
    pub(super) http: Http,
    pub(super) registration: Option<Registration>,
    published: RwLock<Option<Arc<Published>>>,
    last_fetch: Mutex<Option<Fetch>>,
}

struct Fetch {
    began: Instant,
    outcome: Result<Arc<Published>, Failure>,
}

struct Published {
    metadata: Value,
    keys: Vec<SigningKey>,
}

struct SigningKey {
    id: Option<String>,
    key: DecodingKey,
}

impl SigningKey {
    /// Nothing for a key of an unknown kind, which must not hide the others.
    fn read(value: &Value) -> Option<Self> {
        let jwk: Jwk = serde_json::from_value(value.clone()).ok()?;
        if jwk.common.public_key_use == Some(PublicKeyUse::Encryption) {
            return None;
        }
        Some(Self {
            key: DecodingKey::from_jwk(&jwk).ok()?,
            id: jwk.common.key_id,
        })
    }
}

impl Published {
    /// The keys that may have signed a token with this header.
    fn keys_for(&self, header: &Header) -> Vec<&DecodingKey> {
        let mut keys = Vec::new();
        for SigningKey { id, key } in &self.keys {
            let is_named = header.kid.is_none() || header.kid == *id;
            if is_named && key.family().algorithms().contains(&header.alg) {
                keys.push(key);
            }
        }
        keys
    }
}

impl Issuer {
    /// The provider whose tokens have `name` as their `iss`. Login links need a `registration`.
    pub fn new(
        name: &str,
        http: Http,
        registration: Option<Registration>,
    ) -> Result<Self, Failure> {
        if secure_url(name).is_none() {
            return Err(Failure::invalid("the issuer is not an https URL").hint(
                "Give --issuer the `iss` of the provider's tokens. Plain HTTP works on loopback only.",
            ));
        }
        super::signatures::install();
        Ok(Self {
            name: name.to_owned(),
            http,
            registration,
            published: RwLock::default(),
            last_fetch: Mutex::default(),
        })
    }

    /// The claims of a token that is signed by this provider, for `audience`, and in date.
    pub(super) async fn verify(&self, token: &str, audience: &str) -> Result<Value, Failure> {
        let header = match jsonwebtoken::decode_header(token) {
            Ok(header) if !AlgorithmFamily::Hmac.algorithms().contains(&header.alg) => header,
            _ => return Err(bad_token("is not a JWT signed with a public key")),
        };
        let mut published = self.published().await?;
        // The provider may have a new key.
        if published.keys_for(&header).is_empty() {
            published = self.fetch_again().await?;
        }
        let mut rules = Validation::new(header.alg);
        rules.leeway = CLOCK_SKEW_SECONDS;
        rules.validate_nbf = true;
        rules.set_required_spec_claims(&["exp", "iss", "aud"]);
        rules.set_issuer(&[published.metadata["issuer"].as_str().unwrap_or(&self.name)]);
        rules.set_audience(&[audience]);
        for key in published.keys_for(&header) {
            let error = match jsonwebtoken::decode(token, key, &rules) {
                Ok(verified) => return Ok(verified.claims),
                Err(error) => error,
            };
            let fault = match error.kind() {
                ErrorKind::ExpiredSignature => "has expired",
                ErrorKind::ImmatureSignature => "is not valid yet",
                ErrorKind::InvalidAudience => "is for another audience",
                ErrorKind::InvalidIssuer => "is from another issuer",
                ErrorKind::MissingRequiredClaim(name) => &format!("has no `{name}` claim"),
                _ => continue,
            };
            return Err(bad_token(fault));
        }
        Err(bad_token("is not signed by the identity provider"))
    }

    /// The URL that the provider's metadata has under `name`.
    pub(super) async fn endpoint(&self, name: &str) -> Result<Url, Failure> {
        endpoint(&self.published().await?.metadata, name)
    }

    /// Keeps the keys fresh. While the provider is down, the last ones stay in use.
    pub(super) async fn follow_keys(self: Arc<Self>) {
        loop {
            self.fetch_again().await.ok();
            tokio::time::sleep(REFRESH_EVERY).await;
        }
    }

    async fn published(&self) -> Result<Arc<Published>, Failure> {
        let known = self.published.read().clone();
        match known {
            Some(known) => Ok(known),
            None => self.fetch_again().await,
        }
    }

    /// The outcome of a fetch that began after this call did. Those who wait together share one.
    async fn fetch_again(&self) -> Result<Arc<Published>, Failure> {
        let asked = Instant::now();
        let mut last = self.last_fetch.lock().await;
        match &*last {
            Some(fetch) if fetch.began > asked => return fetch.outcome.clone(),
            Some(fetch) => tokio::time::sleep_until(fetch.began + MIN_FETCH_GAP).await,
            None => {}
        }
        // Noted first, so that a client who hangs up cannot make the gap shorter.
        let dropped = Err(unavailable("the request was dropped"));
        let Fetch { outcome, .. } = last.insert(Fetch {
            began: Instant::now(),
            outcome: dropped,
        });
        *outcome = match self.fetch().await {
            Ok(published) => Ok(Arc::new(published)),
            Err(cause) => Err(unavailable(&cause.message)),
        };
        match &*outcome {
            Ok(published) => *self.published.write() = Some(published.clone()),
            Err(failure) => tracing::warn!("{failure}"),
        }
        outcome.clone()
    }

    async fn fetch(&self) -> Result<Published, Failure> {
        let metadata = discover(&self.http, &self.name.parse().map_err(Failure::internal)?).await?;
        let stated = metadata["issuer"].as_str().unwrap_or(&self.name);
        if stated.trim_end_matches('/') != self.name.trim_end_matches('/') {
            return Err(Failure::upstream(format!(
                "it calls itself `{}`",
                clip(stated, 200)
            )));
        }
        let reply = self
            .http
            .fetch(Outgoing::new(Method::GET, endpoint(&metadata, "jwks_uri")?))
            .await?;
        let set: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
        let mut keys = Vec::new();
        if let Some(listed) = set["keys"].as_array() {
            keys.extend(listed.iter().filter_map(SigningKey::read));
        }
        if keys.is_empty() {
            return Err(Failure::upstream(format!(
                "its `jwks_uri` answered {} with no key",
                reply.status
            )));
        }
        Ok(Published { metadata, keys })
    }
}

fn secure_url(text: &str) -> Option<Url> {
    let url = Url::parse(text).ok()?;
    let is_private = url.scheme() == "https" || (url.scheme() == "http" && is_loopback(&url));
    (is_private && url.password().is_none()).then_some(url)
}

fn endpoint(metadata: &Value, name: &str) -> Result<Url, Failure> {
    let Some(url) = metadata[name].as_str().and_then(secure_url) else {
        let message = format!("the identity provider's metadata has no https `{name}`");
        return Err(Failure::upstream(message));
    };
    Ok(url)
}

fn unavailable(cause: &str) -> Failure {
    Failure::new(
        ErrorCode::ServiceUnavailable,
        format!("cannot read the identity provider's keys: {cause}"),
    )
    .hint("Try again later. If it persists, ask the server's operator to check --issuer.")
}
