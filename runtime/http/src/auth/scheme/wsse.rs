//! WS-Security's UsernameToken (profile 1.1), with the password as text or as a digest.

use base64::{Engine, prelude::BASE64_STANDARD};
use quick_xml::escape::escape;
use sha1::{Digest, Sha1};
use tenon_engine::{Failure, mask::MASK};

use super::Scheme;
use crate::{
    Outgoing,
    auth::scope::{Scope, Stamp},
    protocol::security::{self, OASIS},
};

pub(super) struct Wsse {
    username: String,
    password: String,
    sends_digest: bool,
    sends_timestamp: bool,
}

impl Wsse {
    pub fn new(sends_digest: bool, sends_timestamp: bool, scope: &Scope) -> Result<Self, Failure> {
        Ok(Self {
            username: scope.secret("username")?.to_owned(),
            password: scope.secret("password")?.to_owned(),
            sends_digest,
            sends_timestamp,
        })
    }

    /// The content of the `UsernameToken`.
    fn token(&self, stamp: &Stamp) -> String {
        let username = format!("<wsse:Username>{}</wsse:Username>", escape(&self.username));
        let profile = format!("{OASIS}-username-token-profile-1.0");
        if !self.sends_digest {
            let password = escape(&self.password);
            return format!(
                r#"{username}<wsse:Password Type="{profile}#PasswordText">{password}</wsse:Password>"#
            );
        }
        let created = security::written(stamp.time);
        let digest = Sha1::digest([stamp.nonce.as_str(), &created, &self.password].concat());
        let digest = BASE64_STANDARD.encode(digest);
        let nonce = BASE64_STANDARD.encode(&stamp.nonce);
        format!(
            "{username}<wsse:Password Type=\"{profile}#PasswordDigest\">{digest}</wsse:Password>\
             <wsse:Nonce EncodingType=\"{OASIS}-soap-message-security-1.0#Base64Binary\">{nonce}</wsse:Nonce>\
             <wsu:Created xmlns:wsu=\"{OASIS}-wssecurity-utility-1.0.xsd\">{created}</wsu:Created>"
        )
    }
}

impl Scheme for Wsse {
    fn identify(&self, request: &mut Outgoing) -> Result<(), Failure> {
        if self.sends_timestamp {
            security::add_timestamp(request)?;
        }
        add_token(request, &self.token(&Stamp::now()?))
    }

    fn mark(&self, request: &mut Outgoing) -> Result<(), Failure> {
        add_token(request, MASK)
    }
}

fn add_token(request: &mut Outgoing, content: &str) -> Result<(), Failure> {
    let token = format!("<wsse:UsernameToken>{content}</wsse:UsernameToken>");
    security::add(request, &token)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_password_is_text_in_the_xml_or_not_there_at_all() {
        let scope = Scope::of_secrets(json!({"username": "R&D", "password": "a<b"}));
        let stamp = Stamp {
            time: "2024-05-30T16:00:00.5Z".parse().unwrap(),
            nonce: "n".to_owned(),
        };
        let text = Wsse::new(false, false, &scope).unwrap().token(&stamp);
        assert!(
            text.contains(">R&amp;D<") && text.contains(">a&lt;b<"),
            "{text}"
        );
        let digest = Wsse::new(true, false, &scope).unwrap().token(&stamp);
        assert!(
            digest.contains(">mM9Z+PN3fAXDsiO/NPcqrbS7sRA=<") && !digest.contains("a&lt;b"),
            "{digest}"
        );
    }
}
