//! The keys of one method under `auth`. Their comments are the JSON Schema's descriptions.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use tenon_bundle::{ClientAuth, Flow, Location};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AuthConfig {
    #[serde(rename = "type")]
    pub(super) kind: Kind,
    /// A security scheme of the spec that fills in what is left out here.
    pub(super) scheme: Option<String>,

    /// Where a token goes. The default is a header.
    #[serde(rename = "in")]
    pub(super) location: Option<Location>,
    /// The token's header, parameter or cookie. The default is `Authorization`.
    pub(super) name: Option<String>,
    /// What comes before the token.
    pub(super) prefix: Option<String>,

    /// The page at which a `browser` login starts: a whole URL, or a path on the API's host.
    pub(super) url: Option<String>,

    pub(super) flow: Option<Flow>,
    /// The provider, whose metadata gives the URLs.
    pub(super) issuer: Option<String>,
    pub(super) authorize_url: Option<String>,
    pub(super) token_url: Option<String>,
    pub(super) refresh_url: Option<String>,
    pub(super) device_url: Option<String>,
    pub(super) revoke_url: Option<String>,
    /// Asked for at login if it is left out.
    pub(super) client_id: Option<String>,
    /// The default is `basic`, unless the issuer's metadata rules that out.
    pub(super) client_auth: Option<ClientAuth>,
    /// A loopback URL. The default takes any free port.
    pub(super) redirect_uri: Option<String>,
    pub(super) scopes: Option<Vec<String>>,
    pub(super) scope_separator: Option<String>,
    /// Added to the request that starts the flow.
    #[serde(default)]
    pub(super) params: IndexMap<String, String>,
    /// Send token requests as JSON, not as a form.
    #[serde(default)]
    pub(super) json_body: bool,
    /// JMESPath to the tokens, if they are not at the root of the token reply.
    pub(super) token_path: Option<String>,
    /// The provider's own names for fields of token requests and replies: `client_id: clientId`.
    #[serde(default)]
    pub(super) field_names: IndexMap<String, String>,
    /// Claims of the JWT for `jwt_bearer` or `private_key_jwt`, beside the usual ones.
    #[serde(default)]
    pub(super) claims: IndexMap<String, String>,
    /// The `kid` of that JWT.
    pub(super) key_id: Option<String>,

    /// How an `oauth1` request or a JWT is signed.
    pub(super) algorithm: Option<Algorithm>,
    /// The realm of an `oauth1` signature.
    pub(super) realm: Option<String>,
    /// How `wsse` sends the password. The default is text.
    pub(super) password_type: Option<PasswordType>,
    /// Whether `wsse` sends a timestamp, though the WSDL's policy does not ask for one.
    #[serde(default)]
    pub(super) timestamp: bool,

    /// What the person is asked for; templates read it as `secret.NAME`.
    #[serde(default)]
    pub(super) ask: Vec<String>,
    /// The questions that may stay unanswered.
    #[serde(default)]
    pub(super) optional: Vec<String>,
    /// A request made to log in, or several in a row.
    pub(super) request: Option<Requests>,
    /// A request that renews the login.
    pub(super) refresh: Option<RequestConfig>,
    /// JMESPath over the login reply; templates read it as `session.NAME`.
    #[serde(default)]
    pub(super) capture: IndexMap<String, CaptureConfig>,
    /// JMESPath to the moment at which the login ends.
    pub(super) expires_at: Option<String>,
    /// JMESPath to the seconds for which the login lasts.
    pub(super) expires_in: Option<String>,
    /// Keep the API's cookies, and send them back.
    #[serde(default)]
    pub(super) cookies: bool,
    /// Where this login's calls go, such as `{{session.instance_url}}`. It must lie within the
    /// connector's `endpoints`.
    pub(super) base_url: Option<String>,
    /// Targets set on every request, in order.
    #[serde(default)]
    pub(super) send: IndexMap<String, String>,
    /// Parameters in the spec that carry this credential, which the model must not see.
    #[serde(default)]
    pub(super) covers: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Token,
    Basic,
    Oauth2,
    Custom,
    Digest,
    Ntlm,
    Oauth1,
    Wsse,
    Browser,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING-KEBAB-CASE")]
pub enum Algorithm {
    HmacSha256,
    HmacSha1,
    Rs256,
    Ps256,
    Es256,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PasswordType {
    Text,
    Digest,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Requests {
    Several(Vec<RequestConfig>),
    One(Box<RequestConfig>),
}

impl AuthConfig {
    /// The login's requests, in order.
    pub(super) fn requests(&self) -> &[RequestConfig] {
        match &self.request {
            Some(Requests::Several(requests)) => requests,
            Some(Requests::One(request)) => std::slice::from_ref(request),
            None => &[],
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RequestConfig {
    /// The default is POST with a body, and GET without.
    pub method: Option<String>,
    /// Under the base URL.
    pub path: Option<String>,
    pub url: Option<String>,
    #[serde(default)]
    pub headers: IndexMap<String, String>,
    #[serde(default)]
    pub query: IndexMap<String, String>,
    pub json: Option<Value>,
    pub form: Option<IndexMap<String, String>>,
    /// An XML document, such as a SOAP envelope. What is filled in is escaped.
    pub xml: Option<String>,
    /// JMESPath over this request's reply; later templates read it as `session.NAME`.
    #[serde(default)]
    pub capture: IndexMap<String, CaptureConfig>,
    /// The login goes on if this request fails, without what it would have captured.
    #[serde(default)]
    pub optional: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
pub enum CaptureConfig {
    One(String),
    /// The expression gives a list, and the person picks when there are several.
    Several {
        choose: String,
    },
}
