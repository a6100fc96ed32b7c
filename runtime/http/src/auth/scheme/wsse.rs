//! WS-Security's UsernameToken (profile 1.1), with the password as text or as a digest.

use base64::{Engine, prelude::BASE64_STANDARD};
use quick_xml::{Reader, escape::escape, events::Event};
use sha1::{Digest, Sha1};
use tenon_engine::{Failure, mask::MASK};

use super::Scheme;
use crate::{
    Outgoing,
    auth::scope::{Scope, Stamp},
};

/// How all of the standard's names begin.
const OASIS: &str = "http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss";

pub(super) struct Wsse {
    username: String,
    password: String,
    sends_digest: bool,
}

impl Wsse {
    pub fn new(sends_digest: bool, scope: &Scope) -> Result<Self, Failure> {
        Ok(Self {
            username: scope.secret("username")?.to_owned(),
            password: scope.secret("password")?.to_owned(),
            sends_digest,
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
        let created = stamp.time.strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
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
        add_token(request, &self.token(&Stamp::now()?))
    }

    fn mark(&self, request: &mut Outgoing) -> Result<(), Failure> {
        add_token(request, MASK)
    }
}

/// A request with no body, such as one that follows a redirect, has no place for a token.
fn add_token(request: &mut Outgoing, token: &str) -> Result<(), Failure> {
    let Some(body) = &request.body else {
        return Ok(());
    };
    let secured = std::str::from_utf8(body)
        .ok()
        .and_then(|xml| with_token(xml, token));
    let Some(secured) = secured else {
        return Err(Failure::mapping(
            "a `wsse` login needs a SOAP request, and this is not one",
        ));
    };
    request.body = Some(secured.into());
    Ok(())
}

/// Reads no further than the envelope's first child, which is its header if it has one.
fn with_token(envelope: &str, token: &str) -> Option<String> {
    let mut reader = Reader::from_str(envelope);
    let root = next_tag(&mut reader)?;
    let prefix = root.name.strip_suffix("Envelope")?;
    let must_understand = if prefix.is_empty() {
        String::new()
    } else {
        format!(" {prefix}mustUnderstand=\"1\"")
    };
    let security = format!(
        "<wsse:Security xmlns:wsse=\"{OASIS}-wssecurity-secext-1.0.xsd\"{must_understand}>\
         <wsse:UsernameToken>{token}</wsse:UsernameToken></wsse:Security>"
    );
    let header = format!("<{prefix}Header>{security}</{prefix}Header>");

    let child = next_tag(&mut reader)?;
    let mut secured = envelope.to_owned();
    if child.name != format!("{prefix}Header") {
        secured.insert_str(child.start, &header);
    } else if child.is_empty {
        secured.replace_range(child.start..child.end, &header);
    } else {
        secured.insert_str(child.end, &security);
    }
    Some(secured)
}

/// An opening tag, and where it is in the text.
struct Tag {
    name: String,
    start: usize,
    end: usize,
    is_empty: bool,
}

fn next_tag(reader: &mut Reader<&[u8]>) -> Option<Tag> {
    loop {
        let start = reader.buffer_position().try_into().ok()?;
        let event = reader.read_event().ok()?;
        match &event {
            Event::Start(tag) | Event::Empty(tag) => {
                return Some(Tag {
                    name: tag.name().as_ref().to_owned(),
                    start,
                    end: reader.buffer_position().try_into().ok()?,
                    is_empty: matches!(event, Event::Empty(_)),
                });
            }
            Event::Eof => return None,
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_token_goes_into_the_header_whether_or_not_there_is_one() {
        for (header, others) in [
            ("", 0),
            ("<s:Header/>", 0),
            ("<s:Header><a/></s:Header>", 1),
        ] {
            let envelope = format!(
                "<?xml version='1.0'?>\n<s:Envelope xmlns:s='urn:s'>\n{header}<s:Body/></s:Envelope>"
            );
            let secured = with_token(&envelope, "token").unwrap();
            let document = roxmltree::Document::parse(&secured).unwrap();
            let header = document.root_element().first_element_child().unwrap();
            assert!(header.has_tag_name(("urn:s", "Header")));
            assert_eq!(header.children().count(), 1 + others);
            let security = header.first_child().unwrap();
            assert_eq!(security.attribute(("urn:s", "mustUnderstand")), Some("1"));
            assert_eq!(security.first_child().unwrap().text(), Some("token"));
        }
        assert_eq!(with_token("<order/>", "token"), None);
    }

    #[test]
    fn a_password_is_text_in_the_xml_or_not_there_at_all() {
        let scope = Scope::of_secrets(json!({"username": "R&D", "password": "a<b"}));
        let stamp = Stamp {
            time: "2024-05-30T16:00:00.5Z".parse().unwrap(),
            nonce: "n".to_owned(),
        };
        let text = Wsse::new(false, &scope).unwrap().token(&stamp);
        assert!(
            text.contains(">R&amp;D<") && text.contains(">a&lt;b<"),
            "{text}"
        );
        let digest = Wsse::new(true, &scope).unwrap().token(&stamp);
        assert!(
            digest.contains(">mM9Z+PN3fAXDsiO/NPcqrbS7sRA=<") && !digest.contains("a&lt;b"),
            "{digest}"
        );
    }
}
