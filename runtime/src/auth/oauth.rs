//! OAuth 2 through the `oauth2` crate, with an adapter that evens out real providers' replies.

use std::{pin::Pin, time::Duration};

use http::{Method, StatusCode};
use oauth2::{
    AsyncHttpClient, AuthType, AuthUrl, AuthorizationCode, ClientId, ClientSecret, CsrfToken,
    DeviceAuthorizationUrl, EndpointNotSet, EndpointSet, HttpRequest, HttpResponse,
    PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, RefreshToken, RequestTokenError,
    ResourceOwnerPassword, ResourceOwnerUsername, Scope, StandardDeviceAuthorizationResponse,
    TokenUrl, basic::BasicClient,
};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tenon_bundle::{
    AuthMethod, ClientAuth, ErrorCode, Flow, NoReply, OAuth,
    text::{clip, plain},
};
use tenon_profiles::Login;
use url::Url;

use super::{Person, Session, flow::after_seconds};
use crate::{Connector, Failure, Outgoing, net::origin_of, protocol::form_encoded};

/// Keeps what a token reply gave. What it left out stays: most refreshes give no new refresh token.
pub fn keep_tokens(login: &mut Login, method: &AuthMethod, reply: &Value) {
    let tokens = method
        .oauth()
        .map_or_else(|| reply.clone(), |oauth| tokens_in(oauth, reply));
    for key in ["access_token", "refresh_token", "id_token"]
        .into_iter()
        .filter(|key| tokens[key].as_str().is_some_and(|token| !token.is_empty()))
    {
        login.session.insert(key.to_owned(), tokens[key].clone());
    }
    login.expires_at = after_seconds(&tokens["expires_in"]);
    match &tokens["scope"] {
        Value::String(scopes) => {
            login.scopes = scopes
                .split([' ', ','])
                .filter(|scope| !scope.is_empty())
                .map(str::to_owned)
                .collect()
        }
        Value::Array(scopes) => {
            login.scopes = scopes
                .iter()
                .map(|scope| plain(scope).into_owned())
                .collect()
        }
        _ if login.scopes.is_empty() => {
            login.scopes = method
                .oauth()
                .map(|oauth| oauth.scopes.clone())
                .unwrap_or_default()
        }
        _ => {}
    }
}

fn tokens_in(oauth: &OAuth, reply: &Value) -> Value {
    let nested = oauth
        .token_path
        .as_ref()
        .and_then(|path| path.eval(reply, &NoReply).ok());
    nested
        .filter(|tokens| tokens.get("access_token").is_some())
        .unwrap_or_else(|| reply.clone())
}

/// A request for consent that is waiting for its code.
pub struct Consent {
    pub url: Url,
    pub state: String,
    pub verifier: String,
}

type Client =
    BasicClient<EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointSet>;

pub struct Provider<'a> {
    pub connector: &'a Connector,
    pub oauth: OAuth,
    session: Session,
    /// The last reply as it came; the crate keeps only the standard fields.
    last_reply: Mutex<Value>,
}

impl<'a> Provider<'a> {
    pub fn new(
        connector: &'a Connector,
        method: &AuthMethod,
        login: &Login,
    ) -> Result<Self, Failure> {
        let oauth = method
            .oauth()
            .cloned()
            .ok_or_else(|| Failure::internal("the method is not OAuth"))?;
        Ok(Self {
            connector,
            oauth,
            session: Session::new(connector, method.clone(), login.clone(), false),
            last_reply: Mutex::default(),
        })
    }

    fn secret(&self, name: &str) -> Option<String> {
        self.session.scope()["secret"][name]
            .as_str()
            .filter(|value| !value.is_empty())
            .map(str::to_owned)
    }

    fn url(&self, key: &str) -> Result<Url, Failure> {
        let known = self
            .session
            .login
            .provider
            .get(key)
            .and_then(|url| url.parse().ok());
        known.ok_or_else(|| {
            Failure::mapping(format!("the provider has no `{key}`")).hint(format!(
                "Add `{key}` to the login method, or use another flow."
            ))
        })
    }

    fn client(&self, token_url: Url) -> Result<Client, Failure> {
        let stated = self
            .oauth
            .client_id
            .as_ref()
            .map(|id| self.connector.render(id, &self.connector.scope))
            .transpose()?;
        let client = BasicClient::new(ClientId::new(
            stated.or(self.secret("client_id")).unwrap_or_default(),
        ))
        .set_token_uri(TokenUrl::from_url(token_url));
        Ok(
            match (self.secret("client_secret"), self.oauth.client_auth) {
                (Some(secret), ClientAuth::Basic) => {
                    client.set_client_secret(ClientSecret::new(secret))
                }
                (Some(secret), ClientAuth::Body) => client
                    .set_client_secret(ClientSecret::new(secret))
                    .set_auth_type(AuthType::RequestBody),
                _ => client,
            },
        )
    }

    /// The scopes as one, since the crate would join several with a space.
    fn scope(&self) -> Option<Scope> {
        (!self.oauth.scopes.is_empty()).then(|| {
            Scope::new(
                self.oauth
                    .scopes
                    .join(self.oauth.scope_separator.as_deref().unwrap_or(" ")),
            )
        })
    }

    fn params(&self) -> Result<Vec<(String, String)>, Failure> {
        self.oauth
            .params
            .iter()
            .map(|(name, value)| {
                Ok((
                    name.clone(),
                    self.connector.render(value, &self.connector.scope)?,
                ))
            })
            .collect()
    }

    pub fn ask_consent(&self, redirect: &str) -> Result<Consent, Failure> {
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let client = self
            .client(self.url("token_url")?)?
            .set_auth_uri(AuthUrl::from_url(self.url("authorize_url")?))
            .set_redirect_uri(redirect_url(redirect)?);
        let request = client
            .authorize_url(CsrfToken::new_random)
            .add_scopes(self.scope())
            .set_pkce_challenge(challenge);
        let (url, state) = self
            .params()?
            .into_iter()
            .fold(request, |request, (name, value)| {
                request.add_extra_param(name, value)
            })
            .url();
        Ok(Consent {
            url,
            state: state.into_secret(),
            verifier: verifier.into_secret(),
        })
    }

    pub async fn redeem(
        &self,
        code: &str,
        verifier: &str,
        redirect: &str,
    ) -> Result<Value, Failure> {
        let client = self
            .client(self.url("token_url")?)?
            .set_redirect_uri(redirect_url(redirect)?);
        let request = client
            .exchange_code(AuthorizationCode::new(code.to_owned()))
            .set_pkce_verifier(PkceCodeVerifier::new(verifier.to_owned()));
        self.outcome(request.request_async(self).await)
    }

    /// The client-credentials or the password grant.
    pub async fn grant_alone(&self) -> Result<Value, Failure> {
        let (client, params) = (
            self.client(self.url("token_url")?)?,
            self.params()?.into_iter(),
        );
        let name = ResourceOwnerUsername::new(self.secret("username").unwrap_or_default());
        let password = ResourceOwnerPassword::new(self.secret("password").unwrap_or_default());
        self.outcome(if self.oauth.flow == Flow::Password {
            let request = client
                .exchange_password(&name, &password)
                .add_scopes(self.scope());
            params
                .fold(request, |request, (name, value)| {
                    request.add_extra_param(name, value)
                })
                .request_async(self)
                .await
        } else {
            let request = client
                .exchange_client_credentials()
                .add_scopes(self.scope());
            params
                .fold(request, |request, (name, value)| {
                    request.add_extra_param(name, value)
                })
                .request_async(self)
                .await
        })
    }

    pub async fn grant_to_device(
        &self,
        person: &dyn Person,
        patience: Duration,
    ) -> Result<Value, Failure> {
        let client = self
            .client(self.url("token_url")?)?
            .set_device_authorization_url(DeviceAuthorizationUrl::from_url(
                self.url("device_url")?,
            ));
        let request = client.exchange_device_code().add_scopes(self.scope());
        let request = self
            .params()?
            .into_iter()
            .fold(request, |request, (name, value)| {
                request.add_extra_param(name, value)
            });
        let device: StandardDeviceAuthorizationResponse = request
            .request_async(self)
            .await
            .map_err(|error| self.refusal(error))?;
        let complete = device
            .verification_uri_complete()
            .and_then(|url| url.secret().parse().ok());
        person.visit(
            complete.as_ref().unwrap_or(device.verification_uri().url()),
            Some(device.user_code().secret()),
        );
        let polling = client.exchange_device_access_token(&device).request_async(
            self,
            tokio::time::sleep,
            None,
        );
        self.outcome(
            tokio::time::timeout(patience, polling)
                .await
                .map_err(|_| nobody_came(patience))?,
        )
    }

    pub async fn refresh(&self) -> Result<Value, Failure> {
        let client = self.client(self.url("refresh_url").or_else(|_| self.url("token_url"))?)?;
        let token = RefreshToken::new(
            plain(&self.session.scope()["session"]["refresh_token"]).into_owned(),
        );
        self.outcome(
            client
                .exchange_refresh_token(&token)
                .request_async(self)
                .await,
        )
    }

    /// RFC 7009, by hand: the crate refuses a loopback provider, which has no TLS.
    async fn revoke(&self) -> Result<(), Failure> {
        let session = &self.session.login.session;
        let Some((hint, token)) = ["refresh_token", "access_token"]
            .into_iter()
            .find_map(|hint| Some((hint, session.get(hint)?)))
        else {
            return Ok(());
        };
        let (mut request, mut form) = (
            Outgoing::new(Method::POST, self.url("revoke_url")?),
            json!({"token": token, "token_type_hint": hint}),
        );
        let id = self.client(request.url.clone())?.client_id().to_string();
        match (self.secret("client_secret"), self.oauth.client_auth) {
            (Some(secret), ClientAuth::Basic) => {
                let pair = [&id, &secret]
                    .map(|part| crate::net::escaped(part))
                    .join(":");
                request.set_header(
                    "authorization",
                    &format!(
                        "Basic {}",
                        base64::Engine::encode(&base64::prelude::BASE64_STANDARD, pair)
                    ),
                )?;
            }
            (Some(secret), ClientAuth::Body) => {
                (form["client_id"], form["client_secret"]) = (id.into(), secret.into())
            }
            _ => form["client_id"] = id.into(),
        }
        request.set_header("content-type", "application/x-www-form-urlencoded")?;
        request.body = Some(form_encoded(&form).into());
        let status = self.connector.http.fetch(request).await?.status;
        if status.is_success() {
            Ok(())
        } else {
            Err(Failure::upstream(format!("the provider answered {status}")))
        }
    }

    fn outcome<T, E: oauth2::ErrorResponse>(
        &self,
        result: Result<T, RequestTokenError<Failure, E>>,
    ) -> Result<Value, Failure> {
        result
            .map(|_| self.last_reply.lock().take())
            .map_err(|error| self.refusal(error))
    }

    fn refusal<E: oauth2::ErrorResponse>(&self, error: RequestTokenError<Failure, E>) -> Failure {
        let reason = match error {
            RequestTokenError::Request(failure) => return failure,
            RequestTokenError::ServerResponse(refusal) => refusal.to_string(),
            RequestTokenError::Parse(..) | RequestTokenError::Other(_) => {
                "its reply is not what OAuth describes".to_owned()
            }
        };
        let hint = if reason.contains("client") {
            "Check the client's id and secret, and `client_auth`."
        } else {
            "Log in again."
        };
        let reason = clip(&self.session.masker.for_failures().text(&reason), 300)
            .replace(char::is_control, " ");
        Failure::new(
            ErrorCode::AuthRequired,
            format!("the provider refused: {reason}"),
        )
        .hint(hint)
    }

    async fn exchange(&self, request: HttpRequest) -> Result<HttpResponse, Failure> {
        let (head, body) = request.into_parts();
        let url: Url = head.uri.to_string().parse().map_err(Failure::internal)?;
        let mut request = Outgoing {
            method: head.method,
            url: url.clone(),
            headers: head.headers,
            body: Some(body.clone().into()),
        };
        if self.oauth.json_body {
            request.set_header("content-type", "application/json")?;
            request.body = Some(form_fields(&body).to_string().into());
        }
        if self.connector.servers()?.has_origin_of(&url) {
            let headers = self
                .connector
                .fixed()?
                .into_iter()
                .filter(|(target, _)| target.to_string().starts_with("header."));
            headers
                .into_iter()
                .try_for_each(|(target, value)| request.put(target, &plain(&value)))?;
        }
        let reply = self.connector.http.fetch(request).await?;
        let said = serde_json::from_str(&reply.text())
            .ok()
            .filter(Value::is_object)
            .unwrap_or_else(|| form_fields(&reply.body));
        let tokens = tokens_in(&self.oauth, &said);
        let (status, normal) = if let Some(token) = tokens.get("access_token") {
            (
                StatusCode::OK,
                json!({"access_token": token, "token_type": "bearer"}),
            )
        } else if said.get("device_code").is_some() {
            let mut device = said.clone();
            for key in ["expires_in", "interval"] {
                device[key] = plain(&said[key])
                    .parse::<u32>()
                    .unwrap_or(if key == "interval" { 5 } else { 900 })
                    .into();
            }
            (StatusCode::OK, device)
        } else if reply.status.is_server_error()
            || reply.status == StatusCode::TOO_MANY_REQUESTS
            || said["error"] == "temporarily_unavailable"
        {
            // A provider that is down has not refused the login.
            return Err(Failure::new(
                ErrorCode::ServiceUnavailable,
                format!(
                    "the provider at {} answered {}",
                    origin_of(&url),
                    reply.status
                ),
            ));
        } else {
            let is_page = reply.text().trim_start().starts_with('<');
            let fallback = if is_page {
                "it answered with a web page; check `token_url`".to_owned()
            } else {
                format!("it answered {} with no token", reply.status)
            };
            let reason = ["error_description", "message", "msg"]
                .into_iter()
                .find_map(|key| said[key].as_str());
            (
                StatusCode::BAD_REQUEST,
                json!({"error": said["error"].as_str().filter(|_| !is_page).unwrap_or(&fallback), "error_description": reason}),
            )
        };
        *self.last_reply.lock() = said;
        let response = http::Response::builder()
            .status(status)
            .header("content-type", "application/json");
        response
            .body(normal.to_string().into_bytes())
            .map_err(Failure::internal)
    }
}

impl<'c> AsyncHttpClient<'c> for Provider<'_> {
    type Error = Failure;
    type Future = Pin<Box<dyn Future<Output = Result<HttpResponse, Failure>> + Send + 'c>>;

    fn call(&'c self, request: HttpRequest) -> Self::Future {
        Box::pin(self.exchange(request))
    }
}

impl Connector {
    /// Tells the provider to forget the login. Says whether it has a way to.
    pub async fn revoke(&self, login: &Login) -> Result<bool, Failure> {
        if !login.provider.contains_key("revoke_url") {
            return Ok(false);
        }
        Provider::new(self, &self.choose_method(Some(&login.method))?, login)?
            .revoke()
            .await
            .map(|()| true)
    }
}

pub fn nobody_came(patience: Duration) -> Failure {
    Failure::new(
        ErrorCode::Timeout,
        format!(
            "the login was not completed within {} seconds",
            patience.as_secs()
        ),
    )
    .hint("Log in again; --timeout waits longer.")
}

fn form_fields(body: &[u8]) -> Value {
    url::form_urlencoded::parse(body).collect()
}

fn redirect_url(text: &str) -> Result<RedirectUrl, Failure> {
    RedirectUrl::new(text.to_owned()).map_err(|_| Failure::mapping("`redirect_uri` is not a URL"))
}
