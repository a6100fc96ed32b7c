//! The `auth` section of connector.yaml, and the login methods that it describes.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use tenon_bundle::{
    AuthKind, AuthMethod, Capture, ClientAuth, Flow, Location, LoginRequest, OAuth, Payload,
    Target, text::suggest,
};

use super::Syntax;
use crate::diagnostics::{Code, Trail};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AuthConfig {
    #[serde(rename = "type")]
    kind: Kind,
    /// A security scheme of the spec that fills in what is left out here.
    scheme: Option<String>,

    /// Where a token goes. The default is a header.
    #[serde(rename = "in")]
    location: Option<Location>,
    /// The token's header, parameter or cookie. The default is `Authorization`.
    name: Option<String>,
    prefix: Option<String>,

    flow: Option<Flow>,
    /// The provider, whose metadata gives the URLs.
    issuer: Option<String>,
    authorize_url: Option<String>,
    token_url: Option<String>,
    refresh_url: Option<String>,
    device_url: Option<String>,
    revoke_url: Option<String>,
    /// Asked for at login if it is left out.
    client_id: Option<String>,
    client_auth: Option<ClientAuth>,
    /// A loopback URL. The default takes any free port.
    redirect_uri: Option<String>,
    scopes: Option<Vec<String>>,
    scope_separator: Option<String>,
    /// Added to the request that starts the flow.
    #[serde(default)]
    params: IndexMap<String, String>,
    /// Send token requests as JSON, not as a form.
    #[serde(default)]
    json_body: bool,
    /// JMESPath to the tokens, if they are not at the root of the token reply.
    token_path: Option<String>,

    /// What the person is asked for; templates read it as `secret.NAME`.
    #[serde(default)]
    ask: Vec<String>,
    /// A request made to log in.
    request: Option<RequestConfig>,
    /// A request that renews the login.
    refresh: Option<RequestConfig>,
    /// JMESPath over the login reply; templates read it as `session.NAME`.
    #[serde(default)]
    capture: IndexMap<String, CaptureConfig>,
    /// JMESPath to the moment at which the login ends.
    expires_at: Option<String>,
    /// JMESPath to the seconds for which the login lasts.
    expires_in: Option<String>,
    /// Keep the API's cookies, and send them back.
    #[serde(default)]
    cookies: bool,
    /// Targets set on every request.
    #[serde(default)]
    send: IndexMap<String, String>,
    /// Parameters in the spec that carry this credential, which the model must not see.
    #[serde(default)]
    covers: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Token,
    Basic,
    Oauth2,
    Custom,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RequestConfig {
    /// The default is POST with a body, and GET without.
    method: Option<String>,
    /// Under the base URL.
    path: Option<String>,
    url: Option<String>,
    #[serde(default)]
    headers: IndexMap<String, String>,
    #[serde(default)]
    query: IndexMap<String, String>,
    json: Option<Value>,
    form: Option<IndexMap<String, String>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
enum CaptureConfig {
    One(String),
    /// The expression gives a list, and the person picks when there are several.
    Several {
        choose: String,
    },
}

/// The connector's methods; without any, those that the spec describes.
pub fn methods(
    configs: &IndexMap<String, AuthConfig>,
    derived: Vec<AuthMethod>,
    syntax: &Syntax<'_>,
    at: Trail<'_>,
) -> Vec<AuthMethod> {
    if configs.is_empty() {
        return derived;
    }
    configs
        .iter()
        .map(|(name, config)| config.method(name, &derived, syntax, at.key(name)))
        .collect()
}

/// Adds to `ask` what the method's kind cannot work without. A spec cannot know whether its client
/// has a secret, so a `derived` method asks, and takes no answer for none.
pub fn ask_for_what_the_kind_needs(method: &mut AuthMethod, derived: bool) {
    let mut needs = Vec::new();
    match &method.kind {
        AuthKind::Token { .. } => needs.push("token"),
        AuthKind::Basic => {
            needs.extend(["username", "password"]);
            method.optional.push("password".to_owned());
        }
        AuthKind::Custom => {}
        AuthKind::Oauth2(oauth) => {
            needs.extend(oauth.client_id.is_none().then_some("client_id"));
            if oauth.flow == Flow::ClientCredentials {
                needs.push("client_secret");
            } else if derived {
                needs.push("client_secret");
                method.optional.push("client_secret".to_owned());
            }
            needs.extend(
                (oauth.flow == Flow::Password)
                    .then_some(["username", "password"])
                    .into_iter()
                    .flatten(),
            );
        }
    }
    let others = method
        .ask
        .iter()
        .map(String::as_str)
        .filter(|name| !needs.contains(name));
    method.ask = needs
        .iter()
        .copied()
        .chain(others)
        .map(str::to_owned)
        .collect();
}

impl AuthConfig {
    fn method(
        &self,
        name: &str,
        derived: &[AuthMethod],
        syntax: &Syntax<'_>,
        at: Trail<'_>,
    ) -> AuthMethod {
        let from_spec = self.spec_method(derived, syntax, at);
        let kind = match self.kind {
            Kind::Token => self.token(from_spec),
            Kind::Basic => AuthKind::Basic,
            Kind::Custom => AuthKind::Custom,
            Kind::Oauth2 => AuthKind::Oauth2(Box::new(self.oauth(
                from_spec.and_then(AuthMethod::oauth),
                syntax,
                at,
            ))),
        };
        let mut method = AuthMethod {
            name: name.to_owned(),
            kind,
            ask: self.ask.clone(),
            cookies: self.cookies,
            ..AuthMethod::default()
        };
        ask_for_what_the_kind_needs(&mut method, false);

        let tokens =
            (self.kind == Kind::Oauth2).then_some(["access_token", "refresh_token", "id_token"]);
        let session = self
            .capture
            .keys()
            .map(String::as_str)
            .chain(tokens.into_iter().flatten());
        let syntax = syntax
            .with_root("secret", &method.ask)
            .with_root("session", session);
        let expr = |text: &Option<String>, key| syntax.expr(text.as_ref()?, at.key(key));
        (method.expires_at, method.expires_in) = (
            expr(&self.expires_at, "expires_at"),
            expr(&self.expires_in, "expires_in"),
        );
        method.request = self
            .request
            .as_ref()
            .and_then(|request| request.lower(&syntax, at.key("request")));
        method.refresh = self
            .refresh
            .as_ref()
            .and_then(|request| request.lower(&syntax, at.key("refresh")));
        for (key, capture) in &self.capture {
            let (CaptureConfig::One(text) | CaptureConfig::Several { choose: text }) = capture;
            let choose = matches!(capture, CaptureConfig::Several { .. });
            method.capture.extend(
                syntax
                    .expr(text, at.key("capture").key(key))
                    .map(|expr| (key.clone(), Capture { expr, choose })),
            );
        }
        let signing = syntax.with_root(
            "request",
            [
                "method", "path", "query", "body", "time", "time_ms", "nonce",
            ],
        );
        for (target, text) in &self.send {
            let at = at.key("send").key(target);
            method
                .send
                .extend(syntax.target(target, at).zip(signing.template(text, at)));
        }
        let covers = self
            .covers
            .iter()
            .enumerate()
            .filter_map(|(index, text)| syntax.target(text, at.key("covers").index(index)));
        method.covers = covers
            .chain(method.send.iter().map(|(target, _)| target.clone()))
            .collect();
        if let AuthKind::Token { target, .. } = &method.kind {
            method.covers.push(target.clone());
        }
        self.check_parts(syntax.diagnostics, at);
        method
    }

    fn check_parts(&self, diagnostics: &crate::diagnostics::Diagnostics, at: Trail<'_>) {
        let report = |at: Trail<'_>, message: &str, hint: &str| {
            diagnostics.push(Code::InvalidValue.at(at, message).hint(hint))
        };
        if self.kind == Kind::Custom && self.send.is_empty() && !self.cookies {
            report(
                at,
                "this login never reaches a request",
                "add `send`, or `cookies: true`",
            );
        }
        if !self.capture.is_empty() && self.request.is_none() && self.kind != Kind::Oauth2 {
            report(
                at.key("capture"),
                "there is no reply to capture from",
                "add `request`",
            );
        }
    }

    /// The spec's method that `scheme` names; or, for OAuth without URLs, the one that fits.
    fn spec_method<'m>(
        &self,
        derived: &'m [AuthMethod],
        syntax: &Syntax<'_>,
        at: Trail<'_>,
    ) -> Option<&'m AuthMethod> {
        let named = |method: &&AuthMethod| match &self.scheme {
            Some(scheme) => {
                method.name == *scheme || method.name.starts_with(&format!("{scheme}_"))
            }
            None => {
                self.kind == Kind::Oauth2
                    && self.issuer.is_none()
                    && self.token_url.is_none()
                    && method.oauth().is_some()
            }
        };
        let other_flow = |method: &&AuthMethod| {
            self.flow.is_some() && method.oauth().map(|oauth| oauth.flow) != self.flow
        };
        let found = derived.iter().filter(named).min_by_key(other_flow);
        if let (Some(scheme), None) = (&self.scheme, found) {
            let fault = Code::InvalidValue.at(
                at.key("scheme"),
                format!("the spec has no usable scheme `{scheme}`"),
            );
            syntax.diagnostics.push(fault.hint(suggest(
                scheme,
                derived.iter().map(|method| method.name.as_str()),
            )));
        }
        found
    }

    fn token(&self, from_spec: Option<&AuthMethod>) -> AuthKind {
        let (target, prefix) = match (from_spec.map(|method| &method.kind), &self.name) {
            (Some(AuthKind::Token { target, prefix }), None) => (target.clone(), prefix.as_str()),
            (_, name) => {
                let target = Target::Parameter(
                    self.location.unwrap_or(Location::Header),
                    name.clone().unwrap_or("Authorization".into()),
                );
                let is_authorization =
                    target == Target::Parameter(Location::Header, "Authorization".into());
                (target, if is_authorization { "Bearer " } else { "" })
            }
        };
        let prefix = self.prefix.as_deref().unwrap_or(prefix);
        // YAML drops the space after an unquoted `Bearer `, and no scheme runs into its token.
        let lost_its_space = target.leaf().eq_ignore_ascii_case("authorization")
            && prefix.ends_with(|c: char| c.is_ascii_alphabetic());
        AuthKind::Token {
            target,
            prefix: format!("{prefix}{}", if lost_its_space { " " } else { "" }),
        }
    }

    fn oauth(&self, from_spec: Option<&OAuth>, syntax: &Syntax<'_>, at: Trail<'_>) -> OAuth {
        let spec = from_spec.cloned().unwrap_or_default();
        let template = |text: &Option<String>, key| syntax.template(text.as_ref()?, at.key(key));
        let oauth = OAuth {
            flow: self.flow.unwrap_or(spec.flow),
            issuer: template(&self.issuer, "issuer").or(spec.issuer),
            authorize_url: template(&self.authorize_url, "authorize_url").or(spec.authorize_url),
            token_url: template(&self.token_url, "token_url").or(spec.token_url),
            refresh_url: template(&self.refresh_url, "refresh_url").or(spec.refresh_url),
            device_url: template(&self.device_url, "device_url").or(spec.device_url),
            revoke_url: template(&self.revoke_url, "revoke_url"),
            client_id: template(&self.client_id, "client_id"),
            client_auth: self.client_auth.unwrap_or_default(),
            redirect_uri: template(&self.redirect_uri, "redirect_uri"),
            scopes: self.scopes.clone().unwrap_or(spec.scopes),
            scope_separator: self.scope_separator.clone(),
            params: syntax.templates(&self.params, at.key("params")),
            json_body: self.json_body,
            token_path: self
                .token_path
                .as_ref()
                .and_then(|text| syntax.expr(text, at.key("token_path"))),
        };
        let needed = [
            ("token_url", &oauth.token_url, true),
            (
                "authorize_url",
                &oauth.authorize_url,
                oauth.flow == Flow::Browser,
            ),
            ("device_url", &oauth.device_url, oauth.flow == Flow::Device),
        ];
        for (key, _, _) in needed
            .iter()
            .filter(|(_, url, needed)| *needed && url.is_none() && oauth.issuer.is_none())
        {
            syntax.diagnostics.push(
                Code::InvalidValue
                    .at(at, format!("this flow needs `{key}`"))
                    .hint(format!("add `{key}`, or `issuer`")),
            );
        }
        oauth
    }
}

impl RequestConfig {
    fn lower(&self, syntax: &Syntax<'_>, at: Trail<'_>) -> Option<LoginRequest> {
        let invalid = |message: &str| {
            syntax.diagnostics.push(Code::InvalidValue.at(at, message));
            None
        };
        let url = match (&self.path, &self.url) {
            (Some(path), None) => syntax.template(
                &format!("/{}", path.trim_start_matches('/')),
                at.key("path"),
            )?,
            (None, Some(url)) => syntax.template(url, at.key("url"))?,
            _ => return invalid("a request needs one of `path` and `url`"),
        };
        let payload = match (&self.json, &self.form) {
            (Some(_), Some(_)) => return invalid("a request takes `json` or `form`, not both"),
            (Some(json), None) => Some(Payload::Json(syntax.json_template(json, at.key("json"))?)),
            (None, form) => form
                .as_ref()
                .map(|form| Payload::Form(syntax.templates(form, at.key("form")))),
        };
        Some(LoginRequest {
            method: self
                .method
                .as_deref()
                .unwrap_or(if payload.is_some() { "POST" } else { "GET" })
                .to_uppercase(),
            headers: syntax.templates(&self.headers, at.key("headers")),
            query: syntax.templates(&self.query, at.key("query")),
            url,
            payload,
        })
    }
}
