//! The `auth` section of connector.yaml, and the login methods that it describes.

mod keys;
mod kind;
mod request;
mod send;

use indexmap::IndexMap;
pub use keys::AuthConfig;
use keys::Kind;
use tenon_bundle::{AuthMethod, text::suggest};

use super::Syntax;
use crate::diagnostics::{Code, Trail};

/// What every OAuth 2 login has under `session`.
const TOKENS: [&str; 3] = ["access_token", "refresh_token", "id_token"];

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
    let mut methods = Vec::new();
    for (name, config) in configs {
        methods.push(config.method(name, &derived, syntax, at.key(name)));
    }
    methods
}

fn report(syntax: &Syntax<'_>, at: Trail<'_>, message: &str, hint: &str) {
    let fault = Code::InvalidValue.at(at, message);
    syntax.diagnostics.push(fault.hint(hint));
}

impl AuthConfig {
    fn method(
        &self,
        name: &str,
        derived: &[AuthMethod],
        syntax: &Syntax<'_>,
        at: Trail<'_>,
    ) -> AuthMethod {
        let mut method = AuthMethod::of_kind(name, self.kind(derived, syntax, at));
        method.cookies |= self.cookies;
        self.add_questions(&mut method, syntax, at);
        let syntax = syntax.with_root("secret", &method.ask);
        self.add_jwt(&mut method, &syntax, at);
        self.add_requests(&mut method, &syntax, at);

        let syntax = syntax.with_root("session", self.session_names(self.requests()));
        if let Some(text) = &self.base_url {
            method.base_url = syntax.template(text, at.key("base_url"));
        }
        method.send = send::lines(&self.send, &syntax, at.key("send"));
        for (index, text) in self.covers.iter().enumerate() {
            let target = syntax.target(text, at.key("covers").index(index));
            method.covers.extend(target);
        }
        for (target, _) in &method.send {
            method.covers.push(target.clone());
        }
        if !method.cookies
            && method
                .send
                .iter()
                .any(|(_, template)| template.calls("cookie"))
        {
            let message = "`cookie` reads a cookie that this login does not keep";
            report(&syntax, at.key("send"), message, "add `cookies: true`");
        }
        self.check_parts(&syntax, at);
        method
    }

    fn add_questions(&self, method: &mut AuthMethod, syntax: &Syntax<'_>, at: Trail<'_>) {
        for name in &self.ask {
            if !method.ask.contains(name) {
                method.ask.push(name.clone());
            }
        }
        for (index, name) in self.optional.iter().enumerate() {
            if method.ask.contains(name) {
                method.optional.push(name.clone());
            } else {
                let message = format!("the login does not ask for `{name}`");
                let hint = suggest(name, method.ask.iter().map(String::as_str));
                report(syntax, at.key("optional").index(index), &message, &hint);
            }
        }
    }

    fn add_requests(&self, method: &mut AuthMethod, syntax: &Syntax<'_>, at: Trail<'_>) {
        let requests = self.requests();
        for (index, request) in requests.iter().enumerate() {
            let syntax = syntax.with_root("session", self.session_names(&requests[..index]));
            let lowered = request.lower(&syntax, at.key("request").index(index));
            method.earlier_requests.extend(lowered);
        }
        method.request = method.earlier_requests.pop();
        if let Some(refresh) = &self.refresh {
            let syntax = syntax.with_root("session", self.session_names(requests));
            method.refresh = refresh.lower(&syntax, at.key("refresh"));
        }
        method.capture = request::captures(&self.capture, syntax, at.key("capture"));
        if let Some(text) = &self.expires_at {
            method.expires_at = syntax.expr(text, at.key("expires_at"));
        }
        if let Some(text) = &self.expires_in {
            method.expires_in = syntax.expr(text, at.key("expires_in"));
        }
    }

    /// What `session` holds once the `done` requests have been made. The method's own `capture`
    /// always counts, since a login that is made again still has it.
    fn session_names<'c>(&'c self, done: &'c [keys::RequestConfig]) -> Vec<&'c str> {
        let mut names: Vec<&str> = self.capture.keys().map(String::as_str).collect();
        if self.kind == Kind::Oauth2 {
            names.extend(TOKENS);
        }
        for request in done {
            names.extend(request.capture.keys().map(String::as_str));
        }
        names
    }

    fn check_parts(&self, syntax: &Syntax<'_>, at: Trail<'_>) {
        if self.url.is_some() && self.kind != Kind::Browser {
            let message = "only a `browser` login opens a `url`";
            let hint = "a login request has its own, under `request`";
            report(syntax, at.key("url"), message, hint);
        }
        if self.kind == Kind::Custom && self.send.is_empty() && !self.cookies {
            let hint = "add `send`, or `cookies: true`";
            report(syntax, at, "this login never reaches a request", hint);
        }
        let mut finishing = self.requests().last().into_iter().chain(&self.refresh);
        if finishing.any(|request| request.optional) {
            let message = "the request that finishes a login cannot be `optional`";
            report(
                syntax,
                at.key("request"),
                message,
                "put it before the others",
            );
        }
        if !self.capture.is_empty() && self.requests().is_empty() && self.kind != Kind::Oauth2 {
            let message = "there is no reply to capture from";
            report(syntax, at.key("capture"), message, "add `request`");
        }
    }
}
