//! OAuth 2's grants, through the `oauth2` crate.

mod adapter;
pub mod browser;
pub mod discovery;
mod jwt;
mod page;
mod token_reply;

use std::{collections::HashMap, time::Duration};

use oauth2::{
    AuthUrl, AuthorizationCode, ClientId, CsrfToken, DeviceAuthorizationUrl, EndpointNotSet,
    EndpointSet, ErrorResponse, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, RefreshToken,
    RequestTokenError, ResourceOwnerPassword, ResourceOwnerUsername, Scope,
    StandardDeviceAuthorizationResponse, TokenUrl, basic::BasicClient,
};
use parking_lot::Mutex;
use serde_json::Value;
use tenon_bundle::{
    AuthMethod, ErrorCode, Flow, OAuth,
    text::{clip, plain},
};
use tenon_engine::{Failure, Person};
use tenon_profiles::Login;
pub(super) use token_reply::keep_tokens;
use url::Url;

use self::adapter::TokenFields;
use super::refusal;
use crate::{
    HttpApi,
    auth::{Session, session::LoginPlace},
};

/// A request for consent that is waiting for its code.
pub struct Consent {
    /// Where to send the browser.
    pub url: Url,
    /// What it will come back with.
    pub state: String,
    /// PKCE's secret, which redeems its code.
    pub verifier: String,
}

type OAuthClient =
    BasicClient<EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointSet>;

/// One login's dealings with its provider. Each grant gives the token reply as it came.
pub struct Provider<'a> {
    api: &'a HttpApi,
    oauth: &'a OAuth,
    session: Session,
    client_id: String,
    /// The crate keeps only a reply's standard fields, and `capture` may want the rest.
    last_reply: Mutex<Value>,
}

impl<'a> Provider<'a> {
    /// For a login that has been begun.
    pub fn new(api: &'a HttpApi, method: &'a AuthMethod, login: &Login) -> Result<Self, Failure> {
        let Some(oauth) = method.oauth() else {
            return Err(Failure::internal("the method is not OAuth"));
        };
        let session = Session::new(
            &api.connector,
            method.clone(),
            login.clone(),
            LoginPlace::Unsaved,
        );
        let client_id = match &oauth.client_id {
            Some(template) => session.scope.render(&api.connector, template)?,
            None => session.scope.secret("client_id")?.to_owned(),
        };
        Ok(Self {
            api,
            oauth,
            session,
            client_id,
            last_reply: Mutex::default(),
        })
    }

    /// One of the provider's URLs, by its key in connector.yaml.
    fn url(&self, key: &str) -> Result<Url, Failure> {
        if let Some(text) = self.session.login.provider.get(key)
            && let Ok(url) = text.parse()
        {
            return Ok(url);
        }
        let hint = format!("Add `{key}` to the login method, or use another flow.");
        Err(Failure::mapping(format!("the provider has no `{key}`")).hint(hint))
    }

    /// It has no secret: the adapter authenticates the client, in more ways than the crate can.
    fn client(&self, token_key: &str) -> Result<OAuthClient, Failure> {
        let client = BasicClient::new(ClientId::new(self.client_id.clone()));
        Ok(client.set_token_uri(TokenUrl::from_url(self.url(token_key)?)))
    }

    /// The scopes as one, since the crate would join several with a space.
    fn scope(&self) -> Option<Scope> {
        let scopes = token_reply::asked_scopes(self.oauth, &self.session.login);
        if scopes.is_empty() {
            return None;
        }
        let separator = self.oauth.scope_separator.as_deref().unwrap_or(" ");
        Some(Scope::new(scopes.join(separator)))
    }

    /// What the method adds to the request that starts its flow.
    fn params(&self) -> Result<TokenFields, Failure> {
        let mut params = TokenFields::new();
        // OpenID Connect Core, section 11: without this, `offline_access` is ignored.
        if self.session.login.offers_offline_access && self.oauth.flow == Flow::Browser {
            params.insert("prompt".to_owned(), "consent".to_owned());
        }
        for (name, template) in &self.oauth.params {
            params.insert(
                name.clone(),
                self.session.scope.render(&self.api.connector, template)?,
            );
        }
        Ok(params)
    }

    /// Where to send a browser that is to come back to `redirect`.
    pub fn ask_consent(&self, redirect: &str) -> Result<Consent, Failure> {
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let client = self
            .client("token_url")?
            .set_auth_uri(AuthUrl::from_url(self.url("authorize_url")?))
            .set_redirect_uri(redirect_url(redirect)?);
        let mut request = client
            .authorize_url(CsrfToken::new_random)
            .add_scopes(self.scope())
            .set_pkce_challenge(challenge);
        for (name, value) in self.params()? {
            request = request.add_extra_param(name, value);
        }
        let (url, state) = request.url();
        Ok(Consent {
            url,
            state: state.into_secret(),
            verifier: verifier.into_secret(),
        })
    }

    /// Trades the code among the `fields` that the browser came back with.
    pub(crate) async fn redeem_redirect(
        &self,
        fields: &HashMap<String, String>,
        verifier: &str,
        redirect: &str,
    ) -> Result<Value, Failure> {
        self.check_issuer(fields.get("iss"))?;
        let code = browser::code_in(fields)?;
        self.redeem(code, verifier, redirect).await
    }

    /// Trades the code that a browser brought back for tokens.
    pub async fn redeem(
        &self,
        code: &str,
        verifier: &str,
        redirect: &str,
    ) -> Result<Value, Failure> {
        let client = self
            .client("token_url")?
            .set_redirect_uri(redirect_url(redirect)?);
        let request = client
            .exchange_code(AuthorizationCode::new(code.to_owned()))
            .set_pkce_verifier(PkceCodeVerifier::new(verifier.to_owned()));
        self.outcome(request.request_async(self).await)
    }

    /// RFC 9207: a code from another provider must not be handed to this one.
    fn check_issuer(&self, named: Option<&String>) -> Result<(), Failure> {
        let login = &self.session.login;
        let Some(issuer) = &login.issuer else {
            return Ok(());
        };
        let fault = match named {
            Some(named) if named != issuer => format!("names another issuer than {issuer}"),
            None if login.issuer_names_itself => {
                format!("lacks the `iss` that {issuer} always sends")
            }
            _ => return Ok(()),
        };
        let message = format!("the redirect {fault}, so its code was not used");
        Err(Failure::new(ErrorCode::AuthRequired, message)
            .hint("Check the method's `issuer`, and log in again."))
    }

    pub(crate) async fn grant_to_client(&self) -> Result<Value, Failure> {
        let client = self.client("token_url")?;
        let mut request = client
            .exchange_client_credentials()
            .add_scopes(self.scope());
        for (name, value) in self.params()? {
            request = request.add_extra_param(name, value);
        }
        self.outcome(request.request_async(self).await)
    }

    pub(crate) async fn grant_for_password(&self) -> Result<Value, Failure> {
        let scope = &self.session.scope;
        let name = ResourceOwnerUsername::new(scope.secret("username")?.to_owned());
        let password = ResourceOwnerPassword::new(scope.secret("password")?.to_owned());
        let client = self.client("token_url")?;
        let mut request = client
            .exchange_password(&name, &password)
            .add_scopes(self.scope());
        for (name, value) in self.params()? {
            request = request.add_extra_param(name, value);
        }
        self.outcome(request.request_async(self).await)
    }

    /// RFC 7523, section 2.1, which the crate lacks.
    pub(crate) async fn grant_for_jwt(&self) -> Result<Value, Failure> {
        let mut fields = TokenFields::new();
        let grant_type = "urn:ietf:params:oauth:grant-type:jwt-bearer";
        fields.insert("grant_type".to_owned(), grant_type.to_owned());
        fields.insert("assertion".to_owned(), self.grant_assertion()?);
        if let Some(scope) = self.scope() {
            fields.insert("scope".to_owned(), scope.into());
        }
        fields.extend(self.params()?);
        match self.ask_for_tokens(self.url("token_url")?, fields).await? {
            token_reply::TokenAnswer::Refusal(error) => Err(self.refused(&error.to_string())),
            _ => Ok(self.last_reply.lock().take()),
        }
    }

    pub(crate) async fn grant_to_device(
        &self,
        person: &dyn Person,
        patience: Duration,
    ) -> Result<Value, Failure> {
        let device_url = DeviceAuthorizationUrl::from_url(self.url("device_url")?);
        let client = self
            .client("token_url")?
            .set_device_authorization_url(device_url);
        let mut request = client.exchange_device_code().add_scopes(self.scope());
        for (name, value) in self.params()? {
            request = request.add_extra_param(name, value);
        }
        let device: StandardDeviceAuthorizationResponse = match request.request_async(self).await {
            Ok(device) => device,
            Err(error) => return Err(self.failure(error)),
        };
        let mut page = device.verification_uri().url().clone();
        if let Some(complete) = device.verification_uri_complete() {
            page = complete.secret().parse().unwrap_or(page);
        }
        person.visit(&page, Some(device.user_code().secret()));
        let polling = client.exchange_device_access_token(&device).request_async(
            self,
            tokio::time::sleep,
            None,
        );
        match tokio::time::timeout(patience, polling).await {
            Ok(result) => self.outcome(result),
            Err(_) => Err(login_timed_out(patience)),
        }
    }

    pub(crate) async fn refresh(&self) -> Result<Value, Failure> {
        let login = &self.session.login;
        let has_own_url = login.provider.contains_key("refresh_url");
        let client = self.client(if has_own_url {
            "refresh_url"
        } else {
            "token_url"
        })?;
        let token = plain(&self.session.scope.data["session"]["refresh_token"]);
        let token = RefreshToken::new(token.into_owned());
        self.outcome(
            client
                .exchange_refresh_token(&token)
                .request_async(self)
                .await,
        )
    }

    fn outcome<T, E: ErrorResponse>(
        &self,
        result: Result<T, RequestTokenError<Failure, E>>,
    ) -> Result<Value, Failure> {
        match result {
            Ok(_) => Ok(self.last_reply.lock().take()),
            Err(error) => Err(self.failure(error)),
        }
    }

    fn failure<E: ErrorResponse>(&self, error: RequestTokenError<Failure, E>) -> Failure {
        match error {
            RequestTokenError::Request(failure) => failure,
            RequestTokenError::ServerResponse(refusal) => self.refused(&refusal.to_string()),
            RequestTokenError::Parse(..) | RequestTokenError::Other(_) => {
                Failure::upstream("the provider's reply is not what OAuth describes")
                    .hint("Check the method's URLs and its `flow`.")
            }
        }
    }

    fn refused(&self, reason: &str) -> Failure {
        let code = self.last_reply.lock()["error"].clone();
        let hint = if self.oauth.signs_jwt() {
            "Check the private key, the client's id and the `claims`."
        } else if code == "invalid_client" || code == "unauthorized_client" {
            "Check the client's id and secret, and `client_auth`."
        } else {
            "Log in again."
        };
        let reason = self.session.masker().for_failures().text(reason);
        let reason = clip(&reason, 300).replace(char::is_control, " ");
        refusal(format!("the provider refused: {reason}")).hint(hint)
    }
}

fn login_timed_out(patience: Duration) -> Failure {
    let seconds = patience.as_secs();
    let message = format!("the login was not completed within {seconds} seconds");
    Failure::new(ErrorCode::Timeout, message).hint("Log in again; --timeout waits longer.")
}

fn redirect_url(text: &str) -> Result<RedirectUrl, Failure> {
    RedirectUrl::new(text.to_owned()).map_err(|_| Failure::mapping("`redirect_uri` is not a URL"))
}
