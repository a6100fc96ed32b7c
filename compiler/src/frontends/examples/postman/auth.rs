//! Postman's `auth` objects as logins.

use serde_json::{Map, Value, json};

use super::super::{
    example::{SeenLogin, is_known},
    secrets::{Secrets, is_secret_name},
    variables::{Variables, names_in},
};
use crate::source::json::{entries, items, text};

/// Settings with secret names that only say where a credential goes or comes from.
const NOT_SECRET: [&str; 8] = [
    "key",
    "tokenType",
    "addTokenTo",
    "tokenName",
    "accessTokenUrl",
    "authUrl",
    "client_authentication",
    "signatureMethod",
];

/// The settings of one `auth` object, with their variables filled in.
pub struct Auth {
    pub kind: String,
    settings: Map<String, Value>,
    /// An API key's value before its variables are filled in, which shows where a prefix ends.
    written_key: String,
}

impl Auth {
    /// Format 2.0 writes the settings as an object, and 2.1 as a list of keys and values.
    pub fn read(auth: &Value, variables: &Variables, secrets: &mut Secrets) -> Self {
        let kind = text(&auth["type"]).into_owned();
        let written = &auth[&kind];
        let mut pairs: Vec<_> = entries(written)
            .map(|(key, value)| (key.into(), value))
            .collect();
        if written.is_array() {
            pairs.extend(
                items(written)
                    .iter()
                    .map(|item| (text(&item["key"]), &item["value"])),
            );
        }
        let mut settings = Map::new();
        let mut written_key = String::new();
        for (key, value) in pairs {
            if key == "value" {
                written_key = text(value).into_owned();
            }
            let value = variables.expand(&text(value));
            if (key == "value" || is_secret_name(&key)) && !NOT_SECRET.contains(&key.as_ref()) {
                secrets.add(&value);
            } else {
                settings.insert(key.into_owned(), value.into());
            }
        }
        Self {
            kind,
            settings,
            written_key,
        }
    }

    /// The login; none for `noauth`, and for a kind that only connector.yaml can describe.
    pub fn login(&self) -> Option<SeenLogin> {
        match self.kind.as_str() {
            "basic" | "bearer" | "digest" | "ntlm" => Some(SeenLogin::http(&self.kind)),
            "jwt" => Some(SeenLogin::http("bearer")),
            "oauth1" => {
                // Postman's own default.
                let method = self.get("signatureMethod").unwrap_or("HMAC-SHA1");
                Some(SeenLogin::oauth1(
                    method,
                    self.get("realm").unwrap_or_default(),
                ))
            }
            "oauth2" => self.oauth2().or(Some(SeenLogin::http("bearer"))),
            "apikey" => {
                let location = self.get("in").filter(|location| *location == "query");
                let name = self.get("key").unwrap_or("X-API-Key");
                Some(
                    SeenLogin::key(location.unwrap_or("header"), name)
                        .prefixed_as(&self.written_key),
                )
            }
            _ => None,
        }
    }

    /// The variable in OAuth 1's realm that has no value, if there is one.
    pub fn unknown_in_realm(&self) -> Option<&str> {
        names_in(self.settings.get("realm")?.as_str()?).next()
    }

    fn oauth2(&self) -> Option<SeenLogin> {
        let scopes = self.get("scope").unwrap_or_default().split_whitespace();
        let scopes: Map<_, _> = scopes.map(|scope| (scope.to_owned(), json!(""))).collect();
        let mut flow = json!({"tokenUrl": self.url("accessTokenUrl")?, "scopes": scopes});
        let grant = match self.get("grant_type") {
            Some("client_credentials") => "clientCredentials",
            Some("password_credentials") => "password",
            _ => {
                flow["authorizationUrl"] = self.url("authUrl")?.into();
                "authorizationCode"
            }
        };
        Some(SeenLogin {
            name: "oauth2".to_owned(),
            scheme: json!({"type": "oauth2", "flows": {grant: flow}}),
        })
    }

    fn get(&self, key: &str) -> Option<&str> {
        let value = self.settings.get(key)?.as_str()?;
        Some(value).filter(|value| !value.is_empty() && is_known(value))
    }

    /// Without its query or its user, either of which may be a credential.
    fn url(&self, key: &str) -> Option<String> {
        let url = url::Url::parse(self.get(key)?).ok()?;
        Some(crate::source::without_credentials(&url))
    }
}
