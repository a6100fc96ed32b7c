//! The kinds of login, and what each asks the person for.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::OAuth;
use crate::Target;

/// How a login's credential gets onto a request.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum AuthKind {
    /// A token that the person supplies.
    Token {
        /// Where it goes.
        target: Target,
        /// What comes before it, such as `Bearer `.
        prefix: String,
    },
    /// HTTP Basic (RFC 7617).
    Basic,
    /// A bearer token from an OAuth 2 provider.
    Oauth2(Box<OAuth>),
    /// Nothing but what `send` and `cookies` say.
    #[default]
    Custom,
    /// HTTP Digest (RFC 7616).
    Digest,
    /// NTLMv2, bare or inside Negotiate.
    Ntlm,
    /// OAuth 1.0a signatures (RFC 5849), with a token that the person supplies.
    Oauth1 {
        /// How requests are signed.
        algorithm: Oauth1Algorithm,
        /// Sent beside the signature; NetSuite wants the account's id.
        realm: Option<crate::Template>,
    },
    /// The session of a person who signs in with a real browser.
    Browser {
        /// The page to open, if not the first of the base URL's origin.
        url: Option<crate::Template>,
    },
    /// A WS-Security UsernameToken in a SOAP header.
    Wsse {
        /// Send a digest of the password, not the password.
        digest: bool,
        /// Send a `wsu:Timestamp` too, whatever the WSDL says.
        #[serde(default, skip_serializing_if = "crate::is_default")]
        timestamp: bool,
    },
}

impl AuthKind {
    /// The kind's `type` in connector.yaml.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Token { .. } => "token",
            Self::Basic => "basic",
            Self::Oauth2(_) => "oauth2",
            Self::Custom => "custom",
            Self::Digest => "digest",
            Self::Ntlm => "ntlm",
            Self::Oauth1 { .. } => "oauth1",
            Self::Browser { .. } => "browser",
            Self::Wsse { .. } => "wsse",
        }
    }

    /// What the person is asked for.
    pub(super) fn needs(&self) -> Vec<&'static str> {
        match self {
            Self::Token { .. } => vec!["token"],
            Self::Basic | Self::Digest | Self::Ntlm | Self::Wsse { .. } => {
                vec!["username", "password"]
            }
            Self::Oauth2(oauth) => oauth.needs(),
            Self::Custom | Self::Browser { .. } => Vec::new(),
            Self::Oauth1 { .. } => vec!["consumer_key", "consumer_secret", "token", "token_secret"],
        }
    }

    /// The needs that may stay unanswered.
    pub(super) fn optional_needs(&self) -> &'static [&'static str] {
        match self {
            // Many APIs take their key as the user name, with no password.
            Self::Basic => &["password"],
            _ => &[],
        }
    }
}

/// How OAuth 1.0a signs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum Oauth1Algorithm {
    /// What NetSuite and Magento want.
    #[default]
    #[serde(rename = "HMAC-SHA256")]
    HmacSha256,
    /// The one in RFC 5849.
    #[serde(rename = "HMAC-SHA1")]
    HmacSha1,
}
