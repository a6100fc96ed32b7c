//! Login methods from a spec's OAuth 2 and OpenID Connect schemes.

use indexmap::IndexMap;
use openapiv3::OAuth2Flows;
use serde_json::Value;
use tenon_bundle::{AuthKind, AuthMethod, Flow, OAuth, Template};

use super::{Security, entries, text};

/// Without it, many providers give no refresh token, and the login ends within the hour.
const OFFLINE_ACCESS: &str = "offline_access";

/// One flow as the spec describes it.
struct DescribedFlow {
    flow: Flow,
    /// Where the person is sent: the authorization URL, or the device flow's.
    start_url: String,
    token_url: String,
    refresh_url: Option<String>,
    scopes: IndexMap<String, String>,
}

impl Security<'_> {
    pub(super) fn openid_method(&self, name: &str, discovery_url: &str) -> AuthMethod {
        let mut scopes = self.scopes_of(name, &IndexMap::new());
        if !scopes.iter().any(|scope| scope == "openid") {
            scopes.insert(0, "openid".to_owned());
        }
        // The query stays: Azure AD B2C names its policy there.
        let issuer = discovery_url.replace("/.well-known/openid-configuration", "");
        let client = OAuth {
            issuer: Some(Template::literal(&issuer)),
            scopes,
            wants_offline_access: true,
            ..OAuth::default()
        };
        self.method(name, client)
    }

    pub(super) fn oauth_methods(
        &self,
        name: &str,
        flows: OAuth2Flows,
        device: &Value,
    ) -> Vec<AuthMethod> {
        let mut methods = Vec::new();
        for described in described_flows(flows, device) {
            if described.token_url.is_empty() {
                continue;
            }
            let method_name = match described.flow {
                _ if methods.is_empty() => name.to_owned(),
                Flow::Device => format!("{name}_device"),
                Flow::Password => format!("{name}_password"),
                _ => format!("{name}_client"),
            };
            methods.push(self.method(&method_name, self.client(name, &described)));
        }
        // The implicit flow is retired, but its tokens are plain bearer tokens.
        if methods.is_empty() {
            methods.push(AuthMethod::bearer(name));
        }
        methods
    }

    fn client(&self, scheme: &str, described: &DescribedFlow) -> OAuth {
        let mut client = OAuth {
            flow: described.flow,
            token_url: url(&described.token_url),
            refresh_url: described.refresh_url.as_deref().and_then(url),
            scopes: self.scopes_of(scheme, &described.scopes),
            ..OAuth::default()
        };
        match described.flow {
            Flow::Browser => client.authorize_url = url(&described.start_url),
            Flow::Device => client.device_url = url(&described.start_url),
            _ => {}
        }
        let is_for_a_person = described.flow != Flow::ClientCredentials;
        let is_asked = client.scopes.iter().any(|scope| scope == OFFLINE_ACCESS);
        if is_for_a_person && !is_asked && described.scopes.contains_key(OFFLINE_ACCESS) {
            client.scopes.push(OFFLINE_ACCESS.to_owned());
        }
        client
    }

    fn method(&self, name: &str, mut client: OAuth) -> AuthMethod {
        let server = &self.references.spec.root["servers"][0]["url"];
        client.server_ends_in_slash = text(server).ends_with('/');
        let needs_secret = client.flow == Flow::ClientCredentials;
        let mut method = AuthMethod::of_kind(name, AuthKind::Oauth2(Box::new(client)));
        // A spec cannot know whether its client has a secret, so no answer is taken for none.
        if !needs_secret {
            method.ask.insert(1, "client_secret".to_owned());
            method.optional.push("client_secret".to_owned());
        }
        method
    }

    /// The scopes that operations ask for; failing that, all that the scheme offers.
    fn scopes_of(&self, scheme: &str, offered: &IndexMap<String, String>) -> Vec<String> {
        let mut scopes: Vec<String> = match self.scopes.get(scheme) {
            Some(used) if !used.is_empty() => used.iter().cloned().collect(),
            _ => offered.keys().cloned().collect(),
        };
        scopes.retain(|scope| offered.is_empty() || offered.contains_key(scope));
        scopes
    }
}

fn url(text: &str) -> Option<Template> {
    if text.is_empty() {
        return None;
    }
    Some(Template::literal(text))
}

/// The flows, those that a person most likely means first. `openapiv3` predates the device flow.
fn described_flows(flows: OAuth2Flows, device: &Value) -> Vec<DescribedFlow> {
    let mut described = Vec::new();
    if let Some(own) = flows.authorization_code {
        described.push(DescribedFlow {
            flow: Flow::Browser,
            start_url: own.authorization_url,
            token_url: own.token_url,
            refresh_url: own.refresh_url,
            scopes: own.scopes,
        });
    }
    let device_url = text(&device["deviceAuthorizationUrl"]);
    if !device_url.is_empty() {
        let mut scopes = IndexMap::new();
        for (scope, _) in entries(&device["scopes"]) {
            scopes.insert(scope.clone(), String::new());
        }
        described.push(DescribedFlow {
            flow: Flow::Device,
            start_url: device_url.into_owned(),
            token_url: text(&device["tokenUrl"]).into_owned(),
            refresh_url: Some(text(&device["refreshUrl"]).into_owned()),
            scopes,
        });
    }
    if let Some(own) = flows.client_credentials {
        described.push(DescribedFlow {
            flow: Flow::ClientCredentials,
            start_url: String::new(),
            token_url: own.token_url,
            refresh_url: own.refresh_url,
            scopes: own.scopes,
        });
    }
    if let Some(own) = flows.password {
        described.push(DescribedFlow {
            flow: Flow::Password,
            start_url: String::new(),
            token_url: own.token_url,
            refresh_url: own.refresh_url,
            scopes: own.scopes,
        });
    }
    described
}
