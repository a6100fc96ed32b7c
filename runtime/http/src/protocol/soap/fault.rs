//! A SOAP fault of either version as one kind of JSON, under the HTTP status that says the same.

use http::StatusCode;
use roxmltree::Node;
use serde_json::{Map, Value};

use crate::protocol::xml::{elements, text_of};

/// The codes by which WS-Security (SOAP Message Security 1.1, section 12) refuses a login.
const LOGIN_REFUSED: [&str; 3] = [
    "FailedAuthentication",
    "InvalidSecurity",
    "InvalidSecurityToken",
];

pub struct SoapFault<'a, 'x> {
    /// The code and its subcodes, without their prefixes.
    codes: Vec<String>,
    pub message: String,
    actor: Option<String>,
    pub detail: Option<Node<'a, 'x>>,
}

impl<'a, 'x> SoapFault<'a, 'x> {
    pub fn read(fault: Node<'a, 'x>) -> Self {
        let mut codes = Vec::new();
        codes.extend(child(fault, &["faultcode"]).map(code));
        let mut level = child(fault, &["Code"]);
        while let Some(node) = level {
            codes.extend(child(node, &["Value"]).map(code));
            level = child(node, &["Subcode"]);
        }
        // SOAP 1.2 holds a `Text` for each language.
        let reason = child(fault, &["faultstring", "Reason"]);
        let reason = reason.map(|node| child(node, &["Text"]).unwrap_or(node));
        Self {
            codes,
            message: reason.map(text_of).unwrap_or_default(),
            actor: child(fault, &["faultactor", "Role"]).map(text_of),
            detail: child(fault, &["detail"]),
        }
    }

    /// SOAP sends every fault with 500, so only another status says more than the fault does.
    pub fn status(&self, sent: StatusCode) -> StatusCode {
        if !sent.is_success() && !matches!(sent.as_u16(), 400 | 500) {
            return sent;
        }
        if self
            .codes
            .iter()
            .any(|code| LOGIN_REFUSED.contains(&code.as_str()))
        {
            return StatusCode::UNAUTHORIZED;
        }
        // SOAP 1.1 refines a code after a dot: `Client.Session`.
        match self.codes.first().and_then(|code| code.split('.').next()) {
            Some("Client" | "Sender") => StatusCode::BAD_REQUEST,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        }
    }

    /// `{code, message, actor, detail}`. SOAP 1.2's subcodes follow the code after dots.
    pub fn to_json(&self, detail: Option<Value>) -> Value {
        let mut object = Map::new();
        object.insert("code".into(), self.codes.join(".").into());
        object.insert("message".into(), self.message.trim().into());
        if let Some(actor) = self.actor.as_deref().filter(|actor| !actor.is_empty()) {
            object.insert("actor".into(), actor.into());
        }
        object.extend(detail.map(|detail| ("detail".to_owned(), detail)));
        object.into()
    }
}

fn child<'a, 'x>(parent: Node<'a, 'x>, names: &[&str]) -> Option<Node<'a, 'x>> {
    elements(parent).find(|child| {
        let tag = child.tag_name().name();
        names.iter().any(|name| tag.eq_ignore_ascii_case(name))
    })
}

fn code(node: Node<'_, '_>) -> String {
    let text = text_of(node);
    let local = text
        .split_once(':')
        .map_or(text.as_str(), |(_, local)| local);
    local.trim().to_owned()
}
