//! Login methods. Every kind composes with the same parts: ask, request, capture, send.

mod kind;
mod oauth;
mod request;

use indexmap::IndexMap;
pub use kind::{AuthKind, Oauth1Algorithm};
pub use oauth::{ClientAuth, Flow, Jwt, JwtAlgorithm, OAuth};
pub use request::{Capture, LoginRequest, Payload};
use serde::{Deserialize, Serialize};

use crate::{Expr, Location, Target, Template, is_default};

/// One way to log in to the API.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct AuthMethod {
    /// What the person calls it when they pick a method.
    pub name: String,
    /// How the credential gets onto a request.
    pub kind: AuthKind,
    /// Everything that the person is asked for, the kind's own needs included.
    pub ask: Vec<String>,
    /// The part of `ask` that may stay unanswered, such as a public client's secret.
    pub optional: Vec<String>,
    /// Requests that come before `request`, such as the one that fetches a form.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub earlier_requests: Vec<LoginRequest>,
    /// The request that completes the login.
    pub request: Option<LoginRequest>,
    /// The request that renews it.
    pub refresh: Option<LoginRequest>,
    /// What to keep from the reply to `request` or `refresh`, or from the token reply.
    pub capture: IndexMap<String, Capture>,
    /// Finds, in that reply, the moment at which the login ends.
    pub expires_at: Option<Expr>,
    /// Finds, in that reply, the seconds for which the login lasts.
    pub expires_in: Option<Expr>,
    /// Whether the API's cookies are kept and sent back.
    pub cookies: bool,
    /// Where this login's calls go, in place of the connector's base URL.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base_url: Option<Template>,
    /// What is set on every request, in order.
    pub send: Vec<(Target, Template)>,
    /// Every place that carries this credential; no argument may set one.
    pub covers: Vec<Target>,
    /// A call may bring a token of its own, as an argument, in place of the login's.
    #[serde(skip_serializing_if = "is_default")]
    pub yields_to_argument: bool,
}

impl AuthMethod {
    /// A method that asks for what `kind` needs, and has no other part.
    pub fn of_kind(name: &str, kind: AuthKind) -> Self {
        let mut method = Self {
            name: name.to_owned(),
            ..Self::default()
        };
        for need in kind.needs() {
            method.ask.push(need.to_owned());
        }
        for need in kind.optional_needs() {
            method.optional.push((*need).to_owned());
        }
        if let AuthKind::Token { target, .. } = &kind {
            method.covers.push(target.clone());
        }
        method.kind = kind;
        method.cookies = method.is_browser();
        method
    }

    /// A bearer token: what any API is offered when it names no token method of its own.
    pub fn bearer(name: &str) -> Self {
        let header = Target::Parameter(Location::Header, "Authorization".to_owned());
        Self::token(name, header, "Bearer ")
    }

    /// A token that is sent at `target`, after `prefix`.
    pub fn token(name: &str, target: Target, prefix: &str) -> Self {
        let prefix = prefix.to_owned();
        Self::of_kind(name, AuthKind::Token { target, prefix })
    }

    /// HTTP Basic.
    pub fn basic(name: &str) -> Self {
        Self::of_kind(name, AuthKind::Basic)
    }

    /// The OAuth 2 client, if the method is one.
    pub fn oauth(&self) -> Option<&OAuth> {
        match &self.kind {
            AuthKind::Oauth2(oauth) => Some(oauth),
            _ => None,
        }
    }

    /// Whether the person supplies a ready token.
    pub fn is_token(&self) -> bool {
        matches!(self.kind, AuthKind::Token { .. })
    }

    /// Whether it keeps the session of a sign-in with a real browser.
    pub fn is_browser(&self) -> bool {
        matches!(self.kind, AuthKind::Browser { .. })
    }

    /// Whether a person must approve the login elsewhere, so that no call can do it alone.
    pub fn needs_a_person(&self) -> bool {
        let flow = self.oauth().map(|oauth| oauth.flow);
        self.is_browser() || matches!(flow, Some(Flow::Browser | Flow::Device))
    }

    /// The kind in a word or two, for people.
    pub fn label(&self) -> &'static str {
        let Some(oauth) = self.oauth() else {
            return self.kind.name();
        };
        match oauth.flow {
            Flow::Browser => "oauth2 browser",
            Flow::Device => "oauth2 device",
            Flow::ClientCredentials => "oauth2 client credentials",
            Flow::Password => "oauth2 password",
            Flow::JwtBearer => "oauth2 jwt bearer",
        }
    }

    /// The requests that make up a login, in order.
    pub fn login_requests(&self) -> impl Iterator<Item = &LoginRequest> {
        self.earlier_requests.iter().chain(&self.request)
    }

    /// The names under which every login of this method has captured a value.
    pub fn certain_captures(&self) -> impl Iterator<Item = &String> {
        let requests = self.login_requests().filter(|request| !request.optional);
        let by_requests = requests.flat_map(|request| request.capture.keys());
        by_requests.chain(self.capture.keys())
    }

    /// The names of all that the method may capture.
    pub fn captures(&self) -> impl Iterator<Item = &String> {
        let requests = self.login_requests().chain(&self.refresh);
        let by_requests = requests.flat_map(|request| request.capture.keys());
        by_requests.chain(self.capture.keys())
    }

    /// Every address that the method names, as it is written.
    pub fn urls(&self) -> Vec<&Template> {
        let mut urls = Vec::new();
        for request in self.login_requests().chain(&self.refresh) {
            urls.push(&request.url);
        }
        if let Some(oauth) = self.oauth() {
            urls.extend(oauth.urls());
        }
        if let AuthKind::Browser { url } = &self.kind {
            urls.extend(url);
        }
        urls
    }
}

/// Whether a login sets `target` on the encoded request. The rest are set before it is encoded.
pub fn follows_encoding(target: &Target) -> bool {
    matches!(
        target,
        Target::Parameter(Location::Header | Location::Query | Location::Cookie, _)
    )
}
