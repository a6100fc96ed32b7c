//! The company's identity provider: its keys, the tokens that they sign, and signing in at it.

use std::{sync::Arc, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use http::Method;
use jsonwebtoken::{
    AlgorithmFamily, DecodingKey, Header, Validation,
    errors::ErrorKind,
    jwk::{Jwk, PublicKeyUse},
};
use oauth2::PkceCodeChallenge;
use parking_lot::RwLock;
use serde_json::{Value, json};
use tenon_bundle::{ErrorCode, text::clip};
use tokio::{sync::Mutex, time::Instant};
use url::Url;

use super::callers::bad_token;
use crate::{
    Failure, Http, Outgoing,
    auth::{discovery::discover, oauth::Consent},
    is_loopback,
    net::escaped,
    protocol::form_encoded,
};

/// How long a key that the provider has withdrawn may still be trusted.
const REFRESH_EVERY: Duration = Duration::from_secs(300);
/// Anyone can send a token with an unknown key, and each would be a request to the provider.
const MIN_FETCH_GAP: Duration = Duration::from_secs(1);
const CLOCK_SKEW_SECONDS: u64 = 5;

/// Tenon's own client at the provider, with which it learns who opened a login link.
pub struct Registration {
    pub client_id: String,
    pub client_secret: Option<String>,
}

pub struct Issuer {
    /// As it was given, since clients compare it letter for letter.
    pub(super) name: String,
    http: Http,
    registration: Option<Registration>,
    published: RwLock<Option<Arc<Published>>>,
    last_fetch: Mutex<Option<Fetch>>,
}

struct Fetch {
    began: Instant,
    outcome: Result<Arc<Published>, Failure>,
}

struct Published {
    metadata: Value,
    /// With their ids.
    keys: Vec<(Option<String>, DecodingKey)>,
}

impl Published {
    fn keys_for(&self, header: &Header) -> impl Iterator<Item = &DecodingKey> {
        let named = self
            .keys
            .iter()
            .filter(|(id, _)| header.kid.is_none() || *id == header.kid);
        named
            .map(|(_, key)| key)
            .filter(|key| key.family().algorithms().contains(&header.alg))
    }
}

impl Issuer {
    pub fn new(
        name: &str,
        http: Http,
        registration: Option<Registration>,
    ) -> Result<Self, Failure> {
        secure_url(name).ok_or_else(|| {
            Failure::invalid("the issuer is not an https URL")
                .hint("Give --issuer the `iss` of the provider's tokens. Plain HTTP works on loopback only.")
        })?;
        let (published, last_fetch) = Default::default();
        Ok(Self {
            name: name.to_owned(),
            http,
            registration,
            published,
            last_fetch,
        })
    }

    /// The claims of a token that is signed by this provider, for `audience`, and in date.
    pub(super) async fn verify(&self, token: &str, audience: &str) -> Result<Value, Failure> {
        let header = jsonwebtoken::decode_header(token).ok();
        let header = header
            .filter(|header| !AlgorithmFamily::Hmac.algorithms().contains(&header.alg))
            .ok_or_else(|| bad_token("is not a JWT signed with a public key"))?;
        let published = self
            .published_with(|known| known.keys_for(&header).next().is_some())
            .await?;
        let mut rules = Validation::new(header.alg);
        (rules.leeway, rules.validate_nbf) = (CLOCK_SKEW_SECONDS, true);
        rules.set_required_spec_claims(&["exp", "iss", "aud"]);
        rules.set_issuer(&[published.metadata["issuer"].as_str().unwrap_or(&self.name)]);
        rules.set_audience(&[audience]);
        for key in published.keys_for(&header) {
            let fault =
                match jsonwebtoken::decode(token, key, &rules).map_err(|error| error.into_kind()) {
                    Ok(verified) => return Ok(verified.claims),
                    Err(ErrorKind::ExpiredSignature) => "has expired",
                    Err(ErrorKind::ImmatureSignature) => "is not valid yet",
                    Err(ErrorKind::InvalidAudience) => "is for another audience",
                    Err(ErrorKind::InvalidIssuer) => "is from another issuer",
                    Err(ErrorKind::MissingRequiredClaim(name)) => &format!("has no `{name}` claim"),
                    Err(_) => continue,
                };
            return Err(bad_token(fault));
        }
        Err(bad_token("is not signed by the identity provider"))
    }

    /// Keeps the keys fresh. While the provider is down, the last ones stay in use.
    pub(super) async fn follow_keys(self: Arc<Self>) {
        loop {
            self.fetch_again().await.ok();
            tokio::time::sleep(REFRESH_EVERY).await;
        }
    }

    async fn published_with(
        &self,
        suffices: impl Fn(&Published) -> bool,
    ) -> Result<Arc<Published>, Failure> {
        let known = self.published.read().clone();
        match known.filter(|known| suffices(known)) {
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
        *outcome = self
            .fetch()
            .await
            .map(Arc::new)
            .map_err(|cause| unavailable(&cause.message));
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
        // One key of an unknown kind must not hide the others.
        let keys: Vec<_> = (set["keys"].as_array().into_iter().flatten())
            .filter_map(|key| serde_json::from_value::<Jwk>(key.clone()).ok())
            .filter(|key| key.common.public_key_use != Some(PublicKeyUse::Encryption))
            .filter_map(|key| Some((key.common.key_id.clone(), DecodingKey::from_jwk(&key).ok()?)))
            .collect();
        if keys.is_empty() {
            return Err(Failure::upstream(format!(
                "its `jwks_uri` answered {} with no key",
                reply.status
            )));
        }
        Ok(Published { metadata, keys })
    }

    /// Where to send a browser so that its person signs in.
    pub(super) async fn ask_who(&self, redirect: &str) -> Result<Consent, Failure> {
        let mut url = endpoint(
            &self.published_with(|_| true).await?.metadata,
            "authorization_endpoint",
        )?;
        let ((challenge, verifier), state) = (
            PkceCodeChallenge::new_random_sha256(),
            tenon_profiles::random_id()?,
        );
        url.query_pairs_mut().extend_pairs([
            ("response_type", "code"),
            ("client_id", &self.registration()?.client_id),
            ("redirect_uri", redirect),
            ("scope", "openid profile email"),
            ("state", &state),
            ("code_challenge", challenge.as_str()),
            ("code_challenge_method", "S256"),
        ]);
        Ok(Consent {
            url,
            state,
            verifier: verifier.into_secret(),
        })
    }

    /// The claims of the person who signed in.
    pub(super) async fn redeem(
        &self,
        code: &str,
        verifier: &str,
        redirect: &str,
    ) -> Result<Value, Failure> {
        let Registration {
            client_id,
            client_secret,
        } = self.registration()?;
        let url = endpoint(
            &self.published_with(|_| true).await?.metadata,
            "token_endpoint",
        )?;
        let mut request = Outgoing::new(Method::POST, url);
        let mut form = json!({"grant_type": "authorization_code", "code": code, "code_verifier": verifier, "redirect_uri": redirect});
        match client_secret {
            Some(secret) => {
                let pair =
                    BASE64_STANDARD.encode(format!("{}:{}", escaped(client_id), escaped(secret)));
                request.set_header("authorization", &format!("Basic {pair}"))?;
            }
            None => form["client_id"] = client_id.as_str().into(),
        }
        request.set_header("content-type", "application/x-www-form-urlencoded")?;
        request.body = Some(form_encoded(&form).into());
        let tokens: Value =
            serde_json::from_slice(&self.http.fetch(request).await?.body).unwrap_or_default();
        let id_token = tokens["id_token"].as_str().ok_or_else(|| {
            let reason = clip(tokens["error"].as_str().unwrap_or("no ID token"), 100);
            Failure::upstream(format!(
                "the identity provider did not say who you are ({reason})"
            ))
            .hint("Ask the server's operator to check --client-id and its secret.")
        })?;
        self.verify(id_token, client_id).await
    }

    fn registration(&self) -> Result<&Registration, Failure> {
        self.registration
            .as_ref()
            .ok_or_else(|| Failure::internal("the server has no --client-id"))
    }
}

fn secure_url(text: &str) -> Option<Url> {
    let url = Url::parse(text).ok().filter(|url| url.password().is_none());
    url.filter(|url| url.scheme() == "https" || (url.scheme() == "http" && is_loopback(url)))
}

fn endpoint(metadata: &Value, name: &str) -> Result<Url, Failure> {
    let missing = || {
        Failure::upstream(format!(
            "the identity provider's metadata has no https `{name}`"
        ))
    };
    metadata[name]
        .as_str()
        .and_then(secure_url)
        .ok_or_else(missing)
}

fn unavailable(cause: &str) -> Failure {
    Failure::new(
        ErrorCode::ServiceUnavailable,
        format!("cannot read the identity provider's keys: {cause}"),
    )
    .hint("Try again later. If it persists, ask the server's operator to check --issuer.")
}
