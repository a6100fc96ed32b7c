//! Obtains a credential: the provider's tokens, then the method's own requests, then what it captures.

mod capture;
pub mod oauth;
mod request;
mod route;
mod verdict;

use std::time::Duration;

use http::Method;
use jiff::Timestamp;
use serde_json::Value;
use tenon_bundle::{AuthMethod, ErrorCode, Flow, LoginRequest, NoReply, Template};
use tenon_engine::{Cause, Failure, Person};
use tenon_profiles::Login;
use url::Url;

use self::{capture::CapturedReply, oauth::Provider};
use super::{Session, browser, scope::Scope, session::LoginPlace};
use crate::{
    HttpApi, Outgoing,
    net::{is_loopback, origin_of},
    parse_base_url,
};

/// A login on its way to being complete.
struct PendingLogin<'a> {
    api: &'a HttpApi,
    method: &'a AuthMethod,
    login: Login,
    person: Option<&'a dyn Person>,
}

/// The start of a login: where its parts will go. Nothing secret has been sent yet.
pub(crate) async fn begin_login(api: &HttpApi, method: &AuthMethod) -> Result<Login, Failure> {
    let mut login = Login {
        method: method.name.clone(),
        ..Login::default()
    };
    let mut urls: Vec<Url> = api.servers()?.all().cloned().collect();
    if let Some(oauth) = method.oauth() {
        urls.extend(oauth::discovery::describe_provider(api, oauth, &mut login).await?);
    }
    for request in method.login_requests().chain(&method.refresh) {
        urls.push(start_of(api, request)?);
    }
    for url in &urls {
        admit_origin(api, url, &mut login)?;
    }
    Ok(login)
}

/// As much of a request's URL as variables decide. That must include its origin, which is
/// fixed before any reply is seen.
fn start_of(api: &HttpApi, request: &LoginRequest) -> Result<Url, Failure> {
    let mut start = request.url.as_str();
    for (at, _) in request.url.as_str().match_indices("{{") {
        let tag = request.url.as_str()[at..]
            .split("}}")
            .next()
            .unwrap_or_default();
        if ["secret.", "session.", "request."]
            .iter()
            .any(|root| tag.contains(root))
        {
            start = &start[..at];
            break;
        }
    }
    let start = start
        .parse::<Template>()
        .map_err(|cause| Failure::mapping(cause.to_string()))?;
    api.login_url(&api.connector.render(&start, &api.connector.scope)?)
}

/// Lets the login go to `url`'s origin, unless others could read it on the way.
fn admit_origin(api: &HttpApi, url: &Url, login: &mut Login) -> Result<(), Failure> {
    let origin = origin_of(url);
    if url.scheme() == "http" && !is_loopback(url) && !api.connector.mount.settings.allow_http {
        let message =
            format!("{origin} is plain HTTP, so anyone on the network could read the login");
        let verb = if api.connector.mount.installed {
            "login"
        } else {
            "serve"
        };
        let command = api.connector.command(verb);
        return Err(Failure::new(ErrorCode::AuthRequired, message)
            .because(Cause::PlainHttp)
            .hint(format!(
                "Use https, or accept that once with `{command} --allow-http`."
            )));
    }
    if !login.origins.contains(&origin) {
        login.origins.push(origin);
    }
    Ok(())
}

/// Completes a login that has its `secrets`, or its browser's session. Without a person, only flows
/// that need none run.
pub(crate) async fn finish_login(
    api: &HttpApi,
    method: &AuthMethod,
    mut login: Login,
    person: Option<(&dyn Person, Duration)>,
) -> Result<Login, Failure> {
    note_environment(api, method, &mut login);
    let mut tokens = None;
    if let Some(oauth) = method.oauth() {
        let provider = Provider::new(api, method, &login)?;
        tokens = Some(match (oauth.flow, person) {
            (Flow::ClientCredentials, _) => provider.grant_to_client().await?,
            (Flow::Password, _) => provider.grant_for_password().await?,
            (Flow::JwtBearer, _) => provider.grant_for_jwt().await?,
            (Flow::Browser, Some((person, patience))) => {
                oauth::browser::authorize(&provider, person, patience).await?
            }
            (Flow::Device, Some((person, patience))) => {
                provider.grant_to_device(person, patience).await?
            }
            (Flow::Browser | Flow::Device, None) => {
                let message = "the login has ended, and only a person can renew it";
                return Err(Failure::new(ErrorCode::AuthRequired, message));
            }
        });
    }
    let attempt = PendingLogin {
        api,
        method,
        login,
        person: person.map(|(person, _)| person),
    };
    attempt.complete(tokens).await
}

/// Completes a browser login whose code came back to a team server, given its token reply.
pub(crate) async fn finish_login_with(
    api: &HttpApi,
    method: &AuthMethod,
    login: Login,
    tokens: Value,
) -> Result<Login, Failure> {
    PendingLogin::alone(api, method, login)
        .complete(Some(tokens))
        .await
}

/// Records which answers are not stored, so that their absence can be explained later.
fn note_environment(api: &HttpApi, method: &AuthMethod, login: &mut Login) {
    for name in &method.ask {
        if api.connector.mount.secrets.contains_key(name)
            && !login.secrets.contains_key(name)
            && !login.from_environment.contains(name)
        {
            login.from_environment.push(name.clone());
        }
    }
}

/// A newer login: by refreshing if the method can, else by logging in again if that needs nobody.
pub(super) async fn renewed_login(api: &HttpApi, session: &Session) -> Result<Login, Failure> {
    let method = &session.method;
    let mut login = session.current_login();
    login.refusal = None;
    if method.is_browser() {
        let login = browser::sign_in_again(api, method, login).await?;
        return finish_login(api, method, login, None).await;
    }
    if session.is_outdated() {
        return finish_login(api, method, login, None).await;
    }
    let failure = match PendingLogin::alone(api, method, login.clone())
        .refresh()
        .await
    {
        Ok(refreshed) => return Ok(refreshed),
        Err(failure) => failure,
    };
    let has_exchange = method.oauth().is_some() || method.request.is_some();
    if failure.is_transient
        || failure.cause == Cause::ReplyUnclear
        || method.needs_a_person()
        || !has_exchange
    {
        return Err(failure);
    }
    login.cookies.clear();
    login.expires_at = None;
    finish_login(api, method, login, None).await
}

impl<'a> PendingLogin<'a> {
    fn alone(api: &'a HttpApi, method: &'a AuthMethod, login: Login) -> Self {
        Self {
            api,
            method,
            login,
            person: None,
        }
    }

    /// Takes in the provider's token reply, if there is one, and makes the method's requests.
    async fn complete(mut self, tokens: Option<Value>) -> Result<Login, Failure> {
        if let Some(tokens) = &tokens {
            self.take_tokens(tokens)?;
        }
        let method = self.method;
        for request in &method.earlier_requests {
            if request.optional {
                self.try_request(request).await;
            } else {
                self.make_request(request, false).await?;
            }
        }
        if let Some(request) = &method.request {
            self.make_request(request, true).await?;
        }
        self.finish()
    }

    /// What an earlier login captured here may no longer hold, so it goes either way.
    async fn try_request(&mut self, request: &LoginRequest) {
        let session = &mut self.login.session;
        session.retain(|name, _| !request.capture.contains_key(name));
        if let Err(failure) = self.make_request(request, false).await {
            tracing::debug!(code = %failure.code, "an optional login request failed");
        }
    }

    async fn refresh(mut self) -> Result<Login, Failure> {
        let method = self.method;
        if method.oauth().is_some() && self.login.session.contains_key("refresh_token") {
            let provider = Provider::new(self.api, method, &self.login)?;
            // `request` is not made again: a rotated token must be saved whatever else would fail.
            self.take_tokens(&provider.refresh().await?)?;
        } else if let Some(request) = &method.refresh {
            self.make_request(request, true).await?;
        } else {
            let message = "the login cannot be refreshed";
            return Err(Failure::new(ErrorCode::AuthRequired, message));
        }
        self.finish()
    }

    /// The method's `capture` reads the token reply only if it has no request to read from.
    fn take_tokens(&mut self, reply: &Value) -> Result<(), Failure> {
        let method = self.method;
        if let Some(oauth) = method.oauth() {
            oauth::keep_tokens(&mut self.login, oauth, reply);
        }
        if method.request.is_none() {
            let source = CapturedReply {
                body: reply,
                head: &NoReply,
            };
            self.capture(&method.capture, &source)?;
            self.read_expiry(&source);
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Login, Failure> {
        if let Some(template) = &self.method.base_url {
            let base_url = self.permitted_base_url(template)?;
            admit_origin(self.api, &base_url, &mut self.login)?;
            self.login.base_url = Some(base_url.into());
        }
        if !self.method.cookies {
            self.login.cookies.clear();
        }
        self.login.revision = tenon_profiles::random_id()?;
        self.login.obtained_at = Timestamp::now();
        Ok(self.login)
    }

    /// A reply may choose among the places that the connector permits, and no others.
    fn permitted_base_url(&self, template: &Template) -> Result<Url, Failure> {
        let scope = Scope::new(&self.api.connector, self.method, &self.login);
        let text = template
            .evaluate_url(&scope.data)
            .map_err(|error| scope.failure(&self.api.connector, &error))?;
        let url = parse_base_url(&text)
            .map_err(|_| Failure::mapping("the login's `base_url` is not an http(s) URL"))?;
        if self.api.servers()?.permit_origin(&url) {
            return Ok(url);
        }
        let origin = origin_of(&url);
        let message =
            format!("the login is for {origin}, which is not among the connector's `endpoints`");
        let hint =
            format!("If the address is right, add `{origin}/*` to `endpoints` in connector.yaml.");
        Err(Failure::new(ErrorCode::PermissionDenied, message).hint(hint))
    }
}

/// The provider itself has said no. Only such a failure stops a login from being tried again.
fn refusal(message: String) -> Failure {
    Failure::new(ErrorCode::AuthRequired, message).because(Cause::LoginRefused)
}

/// Where the server checks a password by a challenge, has it do so for a GET of the base URL.
/// Other logins cannot be judged by a request that the API may not have. Says whether it tried.
pub(crate) async fn try_challenge(api: &HttpApi, login: &Login) -> Result<bool, Failure> {
    let method = api.connector.choose_method(Some(&login.method))?;
    let session = Session::new(&api.connector, method, login.clone(), LoginPlace::Unsaved);
    if !session.scheme()?.answers_challenges() {
        return Ok(false);
    }
    let request = Outgoing::new(Method::GET, api.base_url()?.clone());
    route::send(api, &session, request).await?;
    Ok(true)
}
