//! Signing a person in at the identity provider, to learn who has opened a login link.

use std::time::Duration;

use oauth2::{
    AccessToken, AuthUrl, AuthorizationCode, ClientId, ClientSecret, CsrfToken, PkceCodeChallenge,
    PkceCodeVerifier, RedirectUrl, RefreshToken, RequestTokenError, Scope, StandardRevocableToken,
    TokenResponse, TokenUrl,
    basic::{
        BasicErrorResponse, BasicRevocationErrorResponse, BasicTokenIntrospectionResponse,
        BasicTokenType,
    },
};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tenon_bundle::text::clip;
use tenon_engine::Failure;
use url::Url;

use super::{Issuer, Registration};

const SCOPES: [&str; 3] = ["openid", "profile", "email"];

type SignInClient = oauth2::Client<
    BasicErrorResponse,
    Identity,
    BasicTokenIntrospectionResponse,
    StandardRevocableToken,
    BasicRevocationErrorResponse,
>;

/// A sign-in that has begun.
pub(super) struct SignIn {
    /// Where to send the browser.
    pub url: Url,
    /// What it will come back with.
    pub state: String,
    /// PKCE's secret, which redeems its code.
    pub verifier: String,
}

impl Issuer {
    /// Begins a sign-in that ends at `redirect`.
    pub(super) async fn begin_sign_in(&self, redirect: &str) -> Result<SignIn, Failure> {
        let endpoint = AuthUrl::from_url(self.endpoint("authorization_endpoint").await?);
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let (url, state) = self
            .client(redirect)?
            .set_auth_uri(endpoint)
            .authorize_url(CsrfToken::new_random)
            .add_scopes(SCOPES.map(|scope| Scope::new(scope.to_owned())))
            .set_pkce_challenge(challenge)
            .url();
        Ok(SignIn {
            url,
            state: state.into_secret(),
            verifier: verifier.into_secret(),
        })
    }

    /// The claims of the person who signed in.
    pub(super) async fn finish_sign_in(
        &self,
        code: &str,
        verifier: &str,
        redirect: &str,
    ) -> Result<Value, Failure> {
        let endpoint = TokenUrl::from_url(self.endpoint("token_endpoint").await?);
        let client = self.client(redirect)?.set_token_uri(endpoint);
        let exchange = client
            .exchange_code(AuthorizationCode::new(code.to_owned()))
            .set_pkce_verifier(PkceCodeVerifier::new(verifier.to_owned()));
        let reason = match exchange.request_async(&self.http).await {
            Ok(identity) => {
                let token = identity.id_token.secret();
                return self.verify(token, &self.registration()?.client_id).await;
            }
            Err(RequestTokenError::Request(failure)) => return Err(failure),
            Err(RequestTokenError::ServerResponse(refusal)) => refusal.error().to_string(),
            Err(_) => "no ID token".to_owned(),
        };
        let reason = clip(&reason, 100);
        let message = format!("the identity provider did not say who you are ({reason})");
        let hint = "Ask the server's operator to check --client-id and its secret.";
        Err(Failure::upstream(message).hint(hint))
    }

    fn client(&self, redirect: &str) -> Result<SignInClient, Failure> {
        let registration = self.registration()?;
        let redirect = RedirectUrl::new(redirect.to_owned()).map_err(Failure::internal)?;
        let id = ClientId::new(registration.client_id.clone());
        let client = SignInClient::new(id).set_redirect_uri(redirect);
        Ok(match &registration.client_secret {
            Some(secret) => client.set_client_secret(ClientSecret::new(secret.clone())),
            None => client,
        })
    }

    fn registration(&self) -> Result<&Registration, Failure> {
        let registration = self.registration.as_ref();
        registration.ok_or_else(|| Failure::internal("the server has no --client-id"))
    }
}

/// The one field of the provider's reply that is used. Providers spell the others in ways that the
/// library's own type refuses.
#[derive(Debug, Serialize, Deserialize)]
struct Identity {
    id_token: AccessToken,
}

impl TokenResponse for Identity {
    type TokenType = BasicTokenType;

    fn access_token(&self) -> &AccessToken {
        &self.id_token
    }

    fn token_type(&self) -> &BasicTokenType {
        &BasicTokenType::Bearer
    }

    fn expires_in(&self) -> Option<Duration> {
        None
    }

    fn refresh_token(&self) -> Option<&RefreshToken> {
        None
    }

    fn scopes(&self) -> Option<&Vec<Scope>> {
        None
    }
}
