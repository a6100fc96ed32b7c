//! OAuth 1.0a signatures (RFC 5849). The crates for it lack HMAC-SHA256, which NetSuite demands.

use async_trait::async_trait;
use base64::{Engine, prelude::BASE64_STANDARD};
use hmac::{EagerHash, Hmac, KeyInit, Mac};
use sha1::Sha1;
use sha2::Sha256;
use tenon_bundle::{Oauth1Algorithm, url_encode};
use tenon_engine::Failure;

use super::{Scheme, Wire};
use crate::{
    Outgoing,
    auth::{
        params,
        scope::{Scope, Stamp},
    },
    net::{Incoming, escaped, without_query},
};

/// oauthlib refuses a nonce of more than 30 characters, unless it is told otherwise.
const NONCE_LENGTH: usize = 24;

pub(super) struct Oauth1 {
    algorithm: Oauth1Algorithm,
    realm: Option<String>,
    consumer_key: String,
    /// Empty where the consumer acts for itself.
    token: String,
    signing_key: String,
}

impl Oauth1 {
    pub fn new(
        algorithm: Oauth1Algorithm,
        realm: Option<String>,
        scope: &Scope,
    ) -> Result<Self, Failure> {
        let consumer_secret = escaped(scope.secret("consumer_secret")?);
        let token_secret = escaped(scope.secret("token_secret")?);
        Ok(Self {
            algorithm,
            realm,
            consumer_key: scope.secret("consumer_key")?.to_owned(),
            token: scope.secret("token")?.to_owned(),
            signing_key: format!("{consumer_secret}&{token_secret}"),
        })
    }

    /// Section 3.5.1.
    fn authorization(&self, request: &Outgoing, stamp: &Stamp) -> Result<String, Failure> {
        let method = match self.algorithm {
            Oauth1Algorithm::HmacSha256 => "HMAC-SHA256",
            Oauth1Algorithm::HmacSha1 => "HMAC-SHA1",
        };
        let mut fields = vec![
            ("oauth_consumer_key", self.consumer_key.clone()),
            ("oauth_signature_method", method.to_owned()),
            ("oauth_timestamp", stamp.time.as_second().to_string()),
            (
                "oauth_nonce",
                stamp.nonce.chars().take(NONCE_LENGTH).collect(),
            ),
            ("oauth_version", "1.0".to_owned()),
        ];
        if !self.token.is_empty() {
            fields.push(("oauth_token", self.token.clone()));
        }
        let signed = base_string(request, &fields);
        let signature = match self.algorithm {
            Oauth1Algorithm::HmacSha256 => hmac::<Sha256>(&self.signing_key, &signed)?,
            Oauth1Algorithm::HmacSha1 => hmac::<Sha1>(&self.signing_key, &signed)?,
        };
        fields.push(("oauth_signature", signature));

        let mut written = Vec::new();
        if let Some(realm) = &self.realm {
            let quoted = realm.replace('\\', r"\\").replace('"', "\\\"");
            written.push(format!("realm=\"{quoted}\""));
        }
        for (name, value) in &fields {
            written.push(format!("{name}=\"{}\"", escaped(value)));
        }
        Ok(format!("OAuth {}", written.join(", ")))
    }
}

#[async_trait]
impl Scheme for Oauth1 {
    async fn send(&self, mut request: Outgoing, wire: Wire<'_>) -> Result<Incoming, Failure> {
        let authorization = self.authorization(&request, &Stamp::now()?)?;
        request.set_header("authorization", &authorization)?;
        wire.start(request).await
    }
}

/// Section 3.4.1.
fn base_string(request: &Outgoing, fields: &[(&str, String)]) -> String {
    let mut pairs = Vec::new();
    for param in params::in_query_and_form(request) {
        pairs.push([url_encode(&param.name), url_encode(&param.value)]);
    }
    for (name, value) in fields {
        pairs.push([url_encode(name.as_bytes()), url_encode(value.as_bytes())]);
    }
    pairs.sort();
    let joined: Vec<String> = pairs.iter().map(|pair| pair.join("=")).collect();
    let uri = without_query(&request.url);
    format!(
        "{}&{}&{}",
        request.method,
        escaped(&uri),
        escaped(&joined.join("&"))
    )
}

fn hmac<D: EagerHash>(key: &str, text: &str) -> Result<String, Failure> {
    let mut mac = Hmac::<D>::new_from_slice(key.as_bytes()).map_err(Failure::internal)?;
    mac.update(text.as_bytes());
    Ok(BASE64_STANDARD.encode(mac.finalize().into_bytes()))
}

#[cfg(test)]
mod tests {
    use http::Method;

    use super::*;

    #[test]
    fn parameters_are_escaped_and_then_sorted_by_name_and_value() {
        let url = "HTTP://ERP.test:80/a%20b?z=%3D%253D&a=2&c%40=&a-b=x"
            .parse()
            .unwrap();
        let mut request = Outgoing::new(Method::POST, url);
        request
            .set_header("content-type", "application/x-www-form-urlencoded")
            .unwrap();
        request.body = Some("c2&a=1+q".into());
        let sorted = "a=1%20q&a=2&a-b=x&c%40=&c2=&oauth_nonce=n&z=%3D%253D";
        assert_eq!(
            base_string(&request, &[("oauth_nonce", "n".to_owned())]),
            format!("POST&http%3A%2F%2Ferp.test%2Fa%2520b&{}", escaped(sorted))
        );
    }
}
