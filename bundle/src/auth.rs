//! Login methods. Every kind composes with the same parts: ask, request, capture, send.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Expr, JsonTemplate, Location, Target, Template};

/// One way to log in to the API.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct AuthMethod {
    pub name: String,
    pub kind: AuthKind,
    /// Everything that the person is asked for, the kind's own needs included.
    pub ask: Vec<String>,
    /// The part of `ask` that may stay unanswered, such as a public client's secret.
    pub optional: Vec<String>,
    pub request: Option<LoginRequest>,
    pub refresh: Option<LoginRequest>,
    pub capture: IndexMap<String, Capture>,
    pub expires_at: Option<Expr>,
    pub expires_in: Option<Expr>,
    pub cookies: bool,
    pub send: Vec<(Target, Template)>,
    /// Every place that carries this credential; no argument may set one.
    pub covers: Vec<Target>,
}

impl AuthMethod {
    /// A bearer token: what any API is offered when it names no token method of its own.
    pub fn bearer(name: &str) -> Self {
        let header = Target::Parameter(Location::Header, "Authorization".to_owned());
        Self::token(name, header, "Bearer ")
    }

    pub fn token(name: &str, target: Target, prefix: &str) -> Self {
        Self {
            name: name.to_owned(),
            ask: vec!["token".to_owned()],
            covers: vec![target.clone()],
            kind: AuthKind::Token {
                target,
                prefix: prefix.to_owned(),
            },
            ..Self::default()
        }
    }

    pub fn basic(name: &str) -> Self {
        let ask = vec!["username".to_owned(), "password".to_owned()];
        let optional = vec!["password".to_owned()];
        Self {
            name: name.to_owned(),
            kind: AuthKind::Basic,
            ask,
            optional,
            ..Self::default()
        }
    }

    pub fn oauth(&self) -> Option<&OAuth> {
        match &self.kind {
            AuthKind::Oauth2(oauth) => Some(oauth),
            _ => None,
        }
    }

    pub fn is_token(&self) -> bool {
        matches!(self.kind, AuthKind::Token { .. })
    }

    /// Whether a person must approve the login elsewhere, so that no call can do it alone.
    pub fn needs_a_person(&self) -> bool {
        self.oauth()
            .is_some_and(|oauth| matches!(oauth.flow, Flow::Browser | Flow::Device))
    }

    /// The kind in a word or two, for people.
    pub fn label(&self) -> &'static str {
        match &self.kind {
            AuthKind::Token { .. } => "token",
            AuthKind::Basic => "basic",
            AuthKind::Custom => "custom",
            AuthKind::Oauth2(oauth) => match oauth.flow {
                Flow::Browser => "oauth2 browser",
                Flow::Device => "oauth2 device",
                Flow::ClientCredentials => "oauth2 client credentials",
                Flow::Password => "oauth2 password",
            },
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum AuthKind {
    Token {
        target: Target,
        prefix: String,
    },
    Basic,
    Oauth2(Box<OAuth>),
    #[default]
    Custom,
}

/// An OAuth 2 client. URLs left out come from the issuer's metadata.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct OAuth {
    pub flow: Flow,
    pub issuer: Option<Template>,
    pub authorize_url: Option<Template>,
    pub token_url: Option<Template>,
    pub refresh_url: Option<Template>,
    pub device_url: Option<Template>,
    pub revoke_url: Option<Template>,
    /// Absent when the person is asked for it.
    pub client_id: Option<Template>,
    pub client_auth: ClientAuth,
    pub redirect_uri: Option<Template>,
    pub scopes: Vec<String>,
    pub scope_separator: Option<String>,
    /// Added to the request that starts the flow.
    pub params: IndexMap<String, Template>,
    /// Send token requests as JSON rather than as a form.
    pub json_body: bool,
    /// Where the tokens are in the token reply, if not at its root.
    pub token_path: Option<Expr>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Flow {
    #[default]
    Browser,
    Device,
    ClientCredentials,
    Password,
}

/// Where the client's id and secret go in a token request.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ClientAuth {
    #[default]
    Basic,
    #[serde(alias = "post")]
    Body,
    None,
}

/// A request made to log in or to renew a login.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LoginRequest {
    pub method: String,
    /// A path under the base URL, or a whole URL.
    pub url: Template,
    pub headers: IndexMap<String, Template>,
    pub query: IndexMap<String, Template>,
    pub payload: Option<Payload>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Payload {
    Json(JsonTemplate),
    Form(IndexMap<String, Template>),
}

/// A value kept from a login reply as `session.NAME`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Capture {
    pub expr: Expr,
    /// The expression gives a list, and the person picks one if there are several.
    pub choose: bool,
}
