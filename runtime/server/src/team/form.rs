//! The page at which a person gives a token or a password, for a login that has no browser flow.

use std::collections::HashMap;

use axum::response::Response;
use http::StatusCode;
use indexmap::IndexMap;
use quick_xml::escape::escape;
use tenon_bundle::AuthMethod;
use tenon_engine::{Connector, Failure};
use tenon_http::oauth::browser::page_with;
use tenon_profiles::Login;

/// What the method asks and the environment does not answer.
pub fn questions<'a>(connector: &Connector, method: &'a AuthMethod) -> Vec<&'a String> {
    let mut questions: Vec<_> = method.ask.iter().collect();
    questions.retain(|name| !connector.mount.secrets.contains_key(*name));
    questions
}

/// The form, which is posted to the path `action` with `state`.
pub fn page(
    connector: &Connector,
    method: &AuthMethod,
    begun: &Login,
    action: &str,
    state: &str,
) -> Response {
    let mut form = format!(
        r#"<form method="post" action="{action}"><input type="hidden" name="state" value="{state}">"#
    );
    for name in questions(connector, method) {
        form += &field(name, method.optional.contains(name));
    }
    form += "<button>Log in</button></form>";
    let title = format!("Log in to {}", connector.name());
    let origins = begun.origins.join(", ");
    let text = format!("What you enter goes only to {origins}. Your assistant never sees it.");
    page_with(StatusCode::OK, &title, &text, &form)
}

fn field(name: &str, is_optional: bool) -> String {
    let required = if is_optional { "" } else { " required" };
    let shown = escape(name);
    let control = match name {
        "username" | "user" | "email" => {
            format!(r#"<input name="ask.{shown}" type="text"{required}>"#)
        }
        // An `input` would drop the line ends of a PEM file.
        "private_key" => format!(r#"<textarea name="ask.{shown}"{required}></textarea>"#),
        _ => format!(r#"<input name="ask.{shown}" type="password"{required}>"#),
    };
    format!("<p><label>{shown}<br>{control}</label></p>")
}

/// The answers in the `fields` of a form that was posted.
pub fn answers(
    connector: &Connector,
    method: &AuthMethod,
    fields: &HashMap<String, String>,
) -> Result<IndexMap<String, String>, Failure> {
    let mut answers = IndexMap::new();
    for name in questions(connector, method) {
        let given = fields.get(&format!("ask.{name}"));
        let mut text = given.map_or("", String::as_str);
        // A token is pasted, often with a space. In a password that space may be meant.
        if name == "token" {
            text = text.trim();
        }
        if !text.is_empty() {
            answers.insert(name.clone(), text.to_owned());
        } else if !method.optional.contains(name) {
            let missing = Failure::invalid(format!("The login needs `{name}`"));
            return Err(missing.hint("Open the link again."));
        }
    }
    Ok(answers)
}
