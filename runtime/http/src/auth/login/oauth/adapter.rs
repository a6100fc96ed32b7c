//! Sends the `oauth2` crate's requests as real providers want them, through Tenon's own client.

use base64::{Engine, prelude::BASE64_STANDARD};
use futures_util::future::BoxFuture;
use http::Method;
use indexmap::IndexMap;
use oauth2::{AsyncHttpClient, HttpRequest, HttpResponse};
use serde_json::Value;
use tenon_bundle::{ClientAuth, Flow, Location, Target, text::plain};
use tenon_engine::Failure;
use url::{Url, form_urlencoded};

use super::{
    Provider,
    token_reply::{self, TokenAnswer},
};
use crate::{Http, Outgoing, protocol::form_encoded};

/// The fields of a request to the provider, by their standard names.
pub(super) type TokenFields = IndexMap<String, String>;

impl<'c> AsyncHttpClient<'c> for Provider<'_> {
    type Error = Failure;
    type Future = BoxFuture<'c, Result<HttpResponse, Failure>>;

    fn call(&'c self, request: HttpRequest) -> Self::Future {
        Box::pin(async move {
            let url = url_of(&request)?;
            let fields = form_urlencoded::parse(request.body())
                .into_owned()
                .collect();
            self.ask_for_tokens(url, fields)
                .await?
                .into_standard_reply()
        })
    }
}

/// Sends a request as the crate made it, for a provider that follows the standard.
impl<'c> AsyncHttpClient<'c> for Http {
    type Error = Failure;
    type Future = BoxFuture<'c, Result<HttpResponse, Failure>>;

    fn call(&'c self, request: HttpRequest) -> Self::Future {
        Box::pin(async move {
            let url = url_of(&request)?;
            let (head, body) = request.into_parts();
            let mut outgoing = Outgoing::new(head.method, url);
            outgoing.headers = head.headers;
            outgoing.body = Some(body.into());
            let reply = self.fetch(outgoing).await?;
            let mut response = HttpResponse::new(reply.body.to_vec());
            *response.status_mut() = reply.status;
            Ok(response)
        })
    }
}

fn url_of(request: &HttpRequest) -> Result<Url, Failure> {
    Url::parse(&request.uri().to_string()).map_err(Failure::internal)
}

impl Provider<'_> {
    pub(super) async fn ask_for_tokens(
        &self,
        url: Url,
        mut fields: TokenFields,
    ) -> Result<TokenAnswer, Failure> {
        // RFC 8707, section 2.2: each token is asked for by its resource, not only the first.
        if let Some(resource) = self.params()?.swap_remove("resource") {
            fields.entry("resource".to_owned()).or_insert(resource);
        }
        let request = self.post(url.clone(), fields, self.oauth.json_body)?;
        let reply = self.api.http.fetch(request).await?;
        let said = token_reply::fields_of(&reply);
        let answer = TokenAnswer::read(self.oauth, &reply, &said, &url);
        *self.last_reply.lock() = said;
        answer
    }

    /// RFC 7009, by hand: the crate refuses a loopback provider, which has no TLS.
    pub(crate) async fn revoke(&self) -> Result<(), Failure> {
        let session = &self.session.login.session;
        let kind = if session.contains_key("refresh_token") {
            "refresh_token"
        } else {
            "access_token"
        };
        let Some(token) = session.get(kind) else {
            return Ok(());
        };
        let mut fields = TokenFields::new();
        fields.insert("token".to_owned(), plain(token).into_owned());
        fields.insert("token_type_hint".to_owned(), kind.to_owned());
        let request = self.post(self.url("revoke_url")?, fields, false)?;
        let status = self.api.http.fetch(request).await?.status;
        if !status.is_success() {
            return Err(Failure::upstream(format!("the provider answered {status}")));
        }
        Ok(())
    }

    fn post(&self, url: Url, mut fields: TokenFields, as_json: bool) -> Result<Outgoing, Failure> {
        let mut request = Outgoing::new(Method::POST, url);
        request.set_header("accept", "application/json")?;
        self.authenticate_client(&mut request, &mut fields)?;

        let mut body = Value::Object(serde_json::Map::new());
        for (name, value) in fields {
            body[token_reply::own_name(self.oauth, &name)] = value.into();
        }
        let (media_type, body) = if as_json {
            ("application/json", body.to_string())
        } else {
            ("application/x-www-form-urlencoded", form_encoded(&body))
        };
        request.set_header("content-type", media_type)?;
        request.body = Some(body.into());

        if self.api.servers()?.has_origin_of(&request.url) {
            for (target, value) in self.api.connector.fixed()? {
                if matches!(target, Target::Parameter(Location::Header, _)) {
                    request.put(target, &plain(&value))?;
                }
            }
        }
        Ok(request)
    }

    /// RFC 6749, section 2.3.1, and RFC 7523, section 2.2.
    fn authenticate_client(
        &self,
        request: &mut Outgoing,
        fields: &mut TokenFields,
    ) -> Result<(), Failure> {
        let way = self
            .session
            .login
            .client_auth
            .unwrap_or(self.oauth.client_auth);
        let secret = match way {
            ClientAuth::Basic | ClientAuth::Body => self.session.scope.secret("client_secret")?,
            ClientAuth::None | ClientAuth::PrivateKeyJwt => "",
        };
        if way == ClientAuth::Basic && !secret.is_empty() {
            fields.shift_remove("client_id");
            let pair = format!("{}:{}", form_escaped(&self.client_id), form_escaped(secret));
            let credentials = BASE64_STANDARD.encode(pair);
            return request.set_header("authorization", &format!("Basic {credentials}"));
        }
        // A JWT grant names its client itself, and providers then expect no other word of it.
        let is_named_by_grant = self.oauth.flow == Flow::JwtBearer && way == ClientAuth::Basic;
        if !is_named_by_grant {
            fields.insert("client_id".to_owned(), self.client_id.clone());
        }
        if !secret.is_empty() {
            fields.insert("client_secret".to_owned(), secret.to_owned());
        }
        if way == ClientAuth::PrivateKeyJwt {
            let kind = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";
            fields.insert("client_assertion_type".to_owned(), kind.to_owned());
            fields.insert("client_assertion".to_owned(), self.client_assertion()?);
        }
        Ok(())
    }
}

fn form_escaped(text: &str) -> String {
    form_urlencoded::byte_serialize(text.as_bytes()).collect()
}
