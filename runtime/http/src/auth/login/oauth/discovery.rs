//! Where an OAuth provider's endpoints are, and what it says of itself.

use http::Method;
use serde_json::Value;
use tenon_bundle::{ClientAuth, Flow, OAuth, Template};
use tenon_engine::Failure;
use tenon_profiles::Login;
use url::Url;

use crate::{Http, HttpApi, Outgoing};

const OPENID: &str = "/.well-known/openid-configuration";
const RFC_8414: &str = "/.well-known/oauth-authorization-server";

/// One of the provider's URLs.
struct ProviderUrl<'a> {
    /// Its key in connector.yaml.
    key: &'static str,
    stated: &'a Option<Template>,
    /// Its key in the metadata.
    published: &'static str,
}

/// Records the provider in `login`, and gives its URLs: those that the method states, and the rest
/// from the issuer's metadata.
pub(crate) async fn describe_provider(
    api: &HttpApi,
    oauth: &OAuth,
    login: &mut Login,
) -> Result<Vec<Url>, Failure> {
    let mut metadata = Value::Null;
    if let Some(issuer) = &oauth.issuer {
        let issuer = web_url(api, oauth, &api.connector.render_url(issuer)?)?;
        metadata = discover(&api.http, &issuer).await?;
    }
    let mut urls = Vec::new();
    for endpoint in endpoints(oauth) {
        let text = match (endpoint.stated, metadata[endpoint.published].as_str()) {
            (Some(template), _) => api.connector.render_url(template)?,
            (None, Some(published)) => published.to_owned(),
            (None, None) => continue,
        };
        let url = web_url(api, oauth, &text)?;
        login
            .provider
            .insert(endpoint.key.to_owned(), url.to_string());
        urls.push(url);
    }
    note_metadata(oauth, &metadata, login);
    Ok(urls)
}

fn endpoints(oauth: &OAuth) -> Vec<ProviderUrl<'_>> {
    let endpoint = |key, stated, published| ProviderUrl {
        key,
        stated,
        published,
    };
    let mut endpoints = Vec::new();
    if oauth.flow == Flow::Browser {
        endpoints.push(endpoint(
            "authorize_url",
            &oauth.authorize_url,
            "authorization_endpoint",
        ));
    }
    if oauth.flow == Flow::Device {
        endpoints.push(endpoint(
            "device_url",
            &oauth.device_url,
            "device_authorization_endpoint",
        ));
    }
    endpoints.push(endpoint("token_url", &oauth.token_url, "token_endpoint"));
    endpoints.push(endpoint("refresh_url", &oauth.refresh_url, ""));
    endpoints.push(endpoint(
        "revoke_url",
        &oauth.revoke_url,
        "revocation_endpoint",
    ));
    endpoints
}

fn note_metadata(oauth: &OAuth, metadata: &Value, login: &mut Login) {
    // Entra ID's shared endpoint has `{tenantid}` in its issuer, which no redirect would match.
    if let Some(issuer) = metadata["issuer"].as_str()
        && !issuer.contains('{')
    {
        login.issuer = Some(issuer.to_owned());
    }
    login.issuer_names_itself = metadata["authorization_response_iss_parameter_supported"] == true;
    login.offers_offline_access = oauth.wants_offline_access
        && oauth.flow != Flow::ClientCredentials
        && lists(&metadata["scopes_supported"], "offline_access");

    let ways = &metadata["token_endpoint_auth_methods_supported"];
    let is_left_open = oauth.client_auth == ClientAuth::Basic && !oauth.client_auth_is_stated;
    if is_left_open && !lists(ways, "client_secret_basic") && lists(ways, "client_secret_post") {
        login.client_auth = Some(ClientAuth::Body);
    }
}

fn lists(list: &Value, wanted: &str) -> bool {
    list.as_array()
        .is_some_and(|items| items.contains(&wanted.into()))
}

/// A relative URL is resolved against the server's, as OpenAPI says.
fn web_url(api: &HttpApi, oauth: &OAuth, text: &str) -> Result<Url, Failure> {
    let mut parsed = Url::parse(text);
    if parsed.is_err() {
        let mut base = api.base_url()?.clone();
        if oauth.server_ends_in_slash && !base.path().ends_with('/') {
            base.set_path(&format!("{}/", base.path()));
        }
        parsed = base.join(text);
    }
    match parsed {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        _ => Err(Failure::mapping(format!(
            "the provider's URL `{text}` is not an http(s) URL"
        ))),
    }
}

/// OpenID Connect's metadata, or else RFC 8414's. `issuer` may be the metadata's own address.
pub async fn discover(http: &Http, issuer: &Url) -> Result<Value, Failure> {
    let path = issuer.path().trim_end_matches('/');
    let mut places = Vec::new();
    if !path.contains("/.well-known/") {
        places.extend(
            [[path, OPENID], [RFC_8414, path], [path, RFC_8414]].map(|parts| parts.concat()),
        );
        places.dedup();
    }
    if !path.is_empty() {
        places.push(path.to_owned());
    }
    for place in places {
        // The query stays: Azure AD B2C names its policy there.
        let mut url = issuer.clone();
        url.set_path(&place);
        let reply = http.fetch(Outgoing::new(Method::GET, url)).await?;
        let metadata: Value = serde_json::from_str(&reply.text()).unwrap_or_default();
        let is_metadata =
            metadata["token_endpoint"].is_string() || metadata["jwks_uri"].is_string();
        if reply.status.is_success() && is_metadata {
            return Ok(metadata);
        }
    }
    Err(
        Failure::upstream(format!("{issuer} publishes no OAuth metadata"))
            .hint("Check `issuer`, or give `authorize_url` and `token_url`."),
    )
}
