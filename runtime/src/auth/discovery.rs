//! Where an OAuth provider's endpoints are.

use http::Method;
use indexmap::IndexMap;
use serde_json::Value;
use tenon_bundle::{Flow, OAuth};
use url::Url;

use crate::{Connector, Failure, Http, Outgoing, net::origin_of};

/// The provider's URLs: those that the method states, and the rest from the issuer's metadata.
pub async fn endpoints(
    connector: &Connector,
    oauth: &OAuth,
) -> Result<IndexMap<String, String>, Failure> {
    let web_url = |text: &str| {
        let url = Url::parse(text)
            .ok()
            .or_else(|| connector.base_url().ok()?.join(text).ok());
        url.filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or_else(|| {
                Failure::mapping(format!("the provider's URL `{text}` is not an http(s) URL"))
            })
    };
    let metadata = match &oauth.issuer {
        Some(issuer) => {
            discover(
                &connector.http,
                &web_url(&connector.render(issuer, &connector.scope)?)?,
            )
            .await?
        }
        None => Value::Null,
    };
    let wanted = [
        (
            "authorize_url",
            &oauth.authorize_url,
            "authorization_endpoint",
            oauth.flow == Flow::Browser,
        ),
        (
            "device_url",
            &oauth.device_url,
            "device_authorization_endpoint",
            oauth.flow == Flow::Device,
        ),
        ("token_url", &oauth.token_url, "token_endpoint", true),
        ("refresh_url", &oauth.refresh_url, "", true),
        ("revoke_url", &oauth.revoke_url, "revocation_endpoint", true),
    ];
    let mut found = IndexMap::new();
    for (key, stated, published, _) in wanted.into_iter().filter(|(.., is_used)| *is_used) {
        let stated = stated
            .as_ref()
            .map(|template| connector.render(template, &connector.scope))
            .transpose()?;
        if let Some(text) = stated.as_deref().or(metadata[published].as_str()) {
            found.insert(key.to_owned(), web_url(text)?.into());
        }
    }
    Ok(found)
}

/// OpenID Connect's metadata, or else RFC 8414's.
pub async fn discover(http: &Http, issuer: &Url) -> Result<Value, Failure> {
    let (origin, path) = (origin_of(issuer), issuer.path().trim_end_matches('/'));
    let (oidc, rfc) = (
        "/.well-known/openid-configuration",
        "/.well-known/oauth-authorization-server",
    );
    for place in [
        [&origin, path, oidc],
        [&origin, rfc, path],
        [&origin, path, rfc],
    ] {
        let reply = http
            .fetch(Outgoing::new(
                Method::GET,
                place.concat().parse().map_err(Failure::internal)?,
            ))
            .await?;
        let metadata: Value = serde_json::from_str(&reply.text()).unwrap_or_default();
        if reply.status.is_success()
            && ["token_endpoint", "jwks_uri"]
                .iter()
                .any(|key| metadata[key].is_string())
        {
            return Ok(metadata);
        }
    }
    Err(
        Failure::upstream(format!("{issuer} publishes no OAuth metadata"))
            .hint("Check `issuer`, or give `authorize_url` and `token_url`."),
    )
}
