//! An OAuth 2 client's settings.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Expr, Template, is_default};

/// An OAuth 2 client. URLs left out come from the issuer's metadata.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct OAuth {
    /// How the first token is obtained.
    pub flow: Flow,
    /// The provider, or the address of its metadata.
    pub issuer: Option<Template>,
    /// Where the person gives consent.
    pub authorize_url: Option<Template>,
    /// Where tokens are issued.
    pub token_url: Option<Template>,
    /// Where tokens are refreshed, if not at `token_url`.
    pub refresh_url: Option<Template>,
    /// Where the device flow starts.
    pub device_url: Option<Template>,
    /// Where a logout revokes the grant.
    pub revoke_url: Option<Template>,
    /// The spec's server ends in a slash, which a base URL does not keep and which decides where
    /// a relative URL leads (RFC 3986, section 5.2.3).
    #[serde(skip_serializing_if = "is_default")]
    pub server_ends_in_slash: bool,
    /// Absent when the person is asked for it.
    pub client_id: Option<Template>,
    /// How the client proves who it is.
    pub client_auth: ClientAuth,
    /// The connector chose `client_auth`, so the provider's metadata does not.
    #[serde(skip_serializing_if = "is_default")]
    pub client_auth_is_stated: bool,
    /// Where the browser comes back to.
    pub redirect_uri: Option<Template>,
    /// The scopes to ask for.
    pub scopes: Vec<String>,
    /// Ask for `offline_access` too, if the provider's metadata offers it.
    #[serde(skip_serializing_if = "is_default")]
    pub wants_offline_access: bool,
    /// What joins the scopes, if not a space.
    pub scope_separator: Option<String>,
    /// Added to the request that starts the flow.
    pub params: IndexMap<String, Template>,
    /// Send token requests as JSON rather than as a form.
    pub json_body: bool,
    /// Where the tokens are in the token reply, if not at its root.
    pub token_path: Option<Expr>,
    /// The provider's own name for each standard field of its token requests and replies.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub field_names: IndexMap<String, String>,
    /// The JWT of `jwt_bearer` and `private_key_jwt`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub jwt: Option<Jwt>,
}

impl OAuth {
    /// Whether the client signs a JWT with a private key.
    pub fn signs_jwt(&self) -> bool {
        self.flow == Flow::JwtBearer || self.client_auth == ClientAuth::PrivateKeyJwt
    }

    pub(super) fn needs(&self) -> Vec<&'static str> {
        let mut needs = Vec::new();
        if self.client_id.is_none() {
            needs.push("client_id");
        }
        if self.signs_jwt() {
            needs.push("private_key");
        } else if self.flow == Flow::ClientCredentials {
            needs.push("client_secret");
        }
        if self.flow == Flow::Password {
            needs.extend(["username", "password"]);
        }
        needs
    }

    pub(super) fn urls(&self) -> impl Iterator<Item = &Template> {
        let urls = [
            &self.issuer,
            &self.authorize_url,
            &self.token_url,
            &self.refresh_url,
            &self.device_url,
            &self.revoke_url,
        ];
        urls.into_iter().flatten()
    }
}

/// How the first token is obtained.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Flow {
    /// The authorization code, with PKCE.
    #[default]
    Browser,
    /// A code that the person enters on any device (RFC 8628).
    Device,
    /// The client's own credentials.
    ClientCredentials,
    /// The person's name and password.
    Password,
    /// A JWT signed with a private key (RFC 7523).
    JwtBearer,
}

/// How the client proves who it is in a token request.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ClientAuth {
    /// Its id and secret, as HTTP Basic.
    #[default]
    Basic,
    /// Its id and secret, in the body.
    #[serde(alias = "post")]
    Body,
    /// Its id alone.
    None,
    /// A JWT signed with a private key (RFC 7523).
    PrivateKeyJwt,
}

/// What goes into a JWT beyond RFC 7523's own claims.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Jwt {
    /// Absent when the key's type decides.
    pub algorithm: Option<JwtAlgorithm>,
    /// The header's `kid`.
    pub key_id: Option<Template>,
    /// Claims that are added, or that replace the usual ones.
    pub claims: IndexMap<String, Template>,
}

/// How a JWT is signed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum JwtAlgorithm {
    /// RSA with PKCS #1 padding.
    Rs256,
    /// RSA with PSS padding.
    Ps256,
    /// ECDSA on P-256.
    Es256,
}
