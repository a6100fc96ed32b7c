//! Reads a provider's reply. The `oauth2` crate refuses many real ones, so it is given a standard
//! reply with the same meaning.

use std::fmt;

use http::StatusCode;
use oauth2::HttpResponse;
use serde_json::{Value, json};
use tenon_bundle::{ErrorCode, NoReply, OAuth, text::plain};
use tenon_engine::Failure;
use tenon_profiles::Login;
use url::{Url, form_urlencoded};

use crate::{
    Reply,
    auth::login::{
        capture::after_seconds,
        verdict::{can_be_a_refusal, described, is_page},
    },
    net::origin_of,
};

/// Error codes by which a provider says that it is in trouble itself.
const TROUBLE: [&str; 5] = [
    "temporarily_unavailable",
    "server_error",
    "internal_error",
    "service_unavailable",
    "ratelimited",
];

/// What the provider means.
pub(super) enum TokenAnswer {
    AccessToken(Value),
    /// The start of the device flow.
    Device(Value),
    Refusal(OAuthError),
}

pub(super) struct OAuthError {
    code: String,
    description: Option<String>,
}

impl fmt::Display for OAuthError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.description {
            Some(description) => write!(out, "{}: {description}", self.code),
            None => out.write_str(&self.code),
        }
    }
}

/// The fields of a JSON or a form-encoded reply.
pub(super) fn fields_of(reply: &Reply) -> Value {
    let text = reply.text();
    match serde_json::from_str(&text) {
        Ok(Value::Object(fields)) => fields.into(),
        _ if is_page(reply) || !text.contains('=') => json!({}),
        _ => form_urlencoded::parse(text.trim().as_bytes()).collect(),
    }
}

impl TokenAnswer {
    /// Fails if the reply is not the provider's own answer.
    pub fn read(oauth: &OAuth, reply: &Reply, said: &Value, url: &Url) -> Result<Self, Failure> {
        let token = field(oauth, &tokens_in(oauth, said), "access_token").clone();
        if token.as_str().is_some_and(|token| !token.is_empty()) {
            return Ok(Self::AccessToken(token));
        }
        if said.get("device_code").is_some() {
            return Ok(Self::Device(standard_device(said)));
        }
        if !is_refusal(reply, said) {
            let origin = origin_of(url);
            let message = format!("the provider at {origin} answered {}", described(reply));
            return Err(Failure::new(ErrorCode::ServiceUnavailable, message)
                .hint("Try again later. If it persists, check the login's `token_url`.")
                .transient());
        }
        let code = match said["error"].as_str() {
            Some(code) => code.to_owned(),
            None => format!("it answered {} with no token", reply.status),
        };
        let description = ["error_description", "message", "msg", "errmsg"]
            .into_iter()
            .find_map(|key| said[key].as_str());
        Ok(Self::Refusal(OAuthError {
            code,
            description: description.map(str::to_owned),
        }))
    }

    pub fn into_standard_reply(self) -> Result<HttpResponse, Failure> {
        let mut status = StatusCode::OK;
        let body = match self {
            Self::AccessToken(token) => json!({"access_token": token, "token_type": "bearer"}),
            Self::Device(device) => device,
            Self::Refusal(error) => {
                status = StatusCode::BAD_REQUEST;
                json!({"error": error.code, "error_description": error.description})
            }
        };
        http::Response::builder()
            .status(status)
            .header("content-type", "application/json")
            .body(body.to_string().into_bytes())
            .map_err(Failure::internal)
    }
}

/// Gateways answer in JSON too, as `{"error": "Not Found"}` or `{"message": "Forbidden"}`.
fn is_refusal(reply: &Reply, said: &Value) -> bool {
    let code = said["error"].as_str().unwrap_or_default();
    if TROUBLE.contains(&code) {
        return false;
    }
    let is_oauth_code = code.contains('_') && code != "not_found";
    let says_anything = said.as_object().is_some_and(|fields| !fields.is_empty());
    match reply.status.as_u16() {
        // Google's device flow answers 428 while it waits.
        403 | 428 => is_oauth_code,
        // A token URL speaks JSON, so a page with no challenge is a gateway's.
        401 => !is_page(reply) || reply.headers.contains_key(http::header::WWW_AUTHENTICATE),
        _ => can_be_a_refusal(reply) && says_anything,
    }
}

/// RFC 8628 wants numbers where some providers give text or nothing.
fn standard_device(said: &Value) -> Value {
    let mut device = said.clone();
    for (key, usual) in [("expires_in", 900_u32), ("interval", 5)] {
        device[key] = plain(&said[key]).parse().unwrap_or(usual).into();
    }
    device
}

/// What the provider calls a standard field.
pub(super) fn own_name<'n>(oauth: &'n OAuth, standard: &'n str) -> &'n str {
    oauth
        .field_names
        .get(standard)
        .map_or(standard, String::as_str)
}

fn field<'v>(oauth: &OAuth, tokens: &'v Value, standard: &str) -> &'v Value {
    &tokens[own_name(oauth, standard)]
}

/// Slack nests a user's tokens when it grants them, and not when it refreshes them.
fn tokens_in(oauth: &OAuth, reply: &Value) -> Value {
    if let Some(path) = &oauth.token_path
        && let Ok(nested) = path.eval(reply, &NoReply)
        && !field(oauth, &nested, "access_token").is_null()
    {
        return nested;
    }
    reply.clone()
}

pub(super) fn asked_scopes(oauth: &OAuth, login: &Login) -> Vec<String> {
    let mut scopes = oauth.scopes.clone();
    if login.offers_offline_access && !scopes.iter().any(|scope| scope == "offline_access") {
        scopes.push("offline_access".to_owned());
    }
    scopes
}

/// Keeps what a token reply gave. What it left out stays: most refreshes give no new refresh token.
pub(crate) fn keep_tokens(login: &mut Login, oauth: &OAuth, reply: &Value) {
    let tokens = tokens_in(oauth, reply);
    for name in ["access_token", "refresh_token", "id_token"] {
        if let Value::String(token) = field(oauth, &tokens, name)
            && !token.is_empty()
        {
            login.session.insert(name.to_owned(), token.as_str().into());
        }
    }
    login.expires_at = after_seconds(field(oauth, &tokens, "expires_in"));
    match field(oauth, &tokens, "scope") {
        Value::String(scopes) => {
            login.scopes = scopes.split([' ', ',']).map(str::to_owned).collect();
            login.scopes.retain(|scope| !scope.is_empty());
        }
        Value::Array(scopes) => {
            login.scopes = scopes
                .iter()
                .map(|scope| plain(scope).into_owned())
                .collect();
        }
        _ if login.scopes.is_empty() => login.scopes = asked_scopes(oauth, login),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refuses(status: u16, body: &'static str) -> bool {
        let reply = Reply {
            status: StatusCode::from_u16(status).unwrap(),
            body: body.into(),
            ..Reply::default()
        };
        is_refusal(&reply, &fields_of(&reply))
    }

    #[test]
    fn only_the_providers_own_answer_is_a_refusal() {
        assert!(refuses(400, r#"{"error":"invalid_grant"}"#));
        assert!(refuses(403, r#"{"error":"invalid_grant"}"#));
        assert!(refuses(400, r#"{"code":"invalidAuthCode"}"#));
        assert!(refuses(200, "error=bad_refresh_token"));
        assert!(refuses(401, ""));

        assert!(!refuses(404, r#"{"error":"Not Found"}"#));
        assert!(!refuses(403, r#"{"message":"Forbidden"}"#));
        assert!(!refuses(400, "Bad Request"));
        assert!(!refuses(400, r#"{"error":"temporarily_unavailable"}"#));
        assert!(!refuses(302, ""));
        for status in [200, 400, 401, 403, 404, 502] {
            assert!(!refuses(status, "<html><a href='?a=b'>Down</a></html>"));
        }
    }
}
