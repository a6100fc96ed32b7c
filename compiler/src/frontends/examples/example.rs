//! One request as somebody sent it, whichever kind of file it came from.

use std::borrow::Cow;

use serde_json::Value;

use super::secrets::Secrets;
use crate::diagnostics::Place;

/// The requests of one file.
#[derive(Default)]
pub struct Collection<'d> {
    pub title: String,
    pub description: String,
    pub examples: Vec<Example<'d>>,
    /// The credentials that the file holds outside its requests.
    pub secrets: Secrets,
}

/// A request. Its texts may hold `{{variables}}` whose values are unknown or secret.
pub struct Example<'d> {
    /// What its author called it.
    pub name: String,
    pub description: String,
    /// The folder that it is in.
    pub folder: String,
    pub method: String,
    pub address: ExampleUrl,
    /// What the file says of the `:variables` in the path.
    pub path_variables: Vec<Pair>,
    pub headers: Vec<Pair>,
    pub body: Option<SentBody<'d>>,
    pub reply: Option<SavedReply<'d>>,
    /// A login that the file states apart from the headers.
    pub login: Option<SeenLogin>,
    /// A browser recorded it, so its values are a real person's and not an author's samples.
    pub is_recorded: bool,
    pub place: Place,
}

impl Example<'_> {
    pub fn new(method: &str, url: &str, place: Place) -> Self {
        let method = match method.trim() {
            "" => "GET".to_owned(),
            stated => stated.to_ascii_uppercase(),
        };
        Self {
            name: String::new(),
            description: String::new(),
            folder: String::new(),
            method,
            address: ExampleUrl::parse(url),
            path_variables: Vec::new(),
            headers: Vec::new(),
            body: None,
            reply: None,
            login: None,
            is_recorded: false,
            place,
        }
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        let mut sent = self.headers.iter().filter(|header| !header.is_disabled);
        let found = sent.find(|header| header.name.eq_ignore_ascii_case(name));
        found.map(|header| header.value.as_str())
    }
}

/// A URL in parts. It is split by hand, since any part of it may be a variable.
#[derive(Default)]
pub struct ExampleUrl {
    /// `https://host:port`.
    pub origin: String,
    /// The `user:password` before the host.
    pub user: Option<String>,
    /// The start of `path` that came with the host, out of one variable.
    pub base_path: String,
    /// As it is written, with its escapes.
    pub path: String,
    pub query: Vec<Pair>,
}

impl ExampleUrl {
    pub fn parse(url: &str) -> Self {
        let url = url.trim().split('#').next().unwrap_or_default();
        let (location, query) = url.split_once('?').unwrap_or((url, ""));
        let (scheme, rest) = match location.split_once("://") {
            Some((scheme, rest)) if !scheme.contains('/') => (Some(scheme), rest),
            _ => (None, location),
        };
        let (authority, path) = rest.split_at(host_length(rest));
        let (user, host) = match authority.rsplit_once('@') {
            Some((user, host)) => (Some(user.to_owned()), host),
            None => (None, authority),
        };
        let origin = match scheme {
            Some(scheme) => format!("{scheme}://{host}"),
            None if host.is_empty() || host.starts_with("{{") => host.to_owned(),
            // As curl and Postman both assume.
            None => format!("http://{host}"),
        };
        Self {
            origin: match url::Url::parse(&origin) {
                Ok(url) if is_known(&origin) && url.origin().is_tuple() => {
                    url.origin().ascii_serialization()
                }
                _ => origin,
            },
            user,
            base_path: String::new(),
            path: format!("/{}", path.trim_start_matches('/')),
            query: Pair::decode(query),
        }
    }
}

/// In `{{base}}orders/1`, the variable holds the slash that ends the host.
fn host_length(text: &str) -> usize {
    let first_segment = text.split('/').next().unwrap_or_default();
    match first_segment.split_once("}}") {
        Some((name, after)) if name.starts_with("{{") && after.starts_with(char::is_alphabetic) => {
            name.len() + "}}".len()
        }
        _ => first_segment.len(),
    }
}

/// Whether `text` holds no variable.
pub fn is_known(text: &str) -> bool {
    !text.contains("{{")
}

/// A header, a query parameter or a form's field.
#[derive(Clone, Default)]
pub struct Pair {
    pub name: String,
    pub value: String,
    pub description: String,
    /// It is offered, and was not sent.
    pub is_disabled: bool,
    pub is_file: bool,
    /// The `Content-Type` of a multipart body's part, if it has one.
    pub media_type: String,
}

impl Pair {
    pub fn new(name: &str, value: &str) -> Self {
        Self {
            name: name.trim().to_owned(),
            value: value.to_owned(),
            ..Self::default()
        }
    }

    /// The pairs of a query or a form.
    pub fn decode(encoded: &str) -> Vec<Self> {
        let pairs = url::form_urlencoded::parse(encoded.as_bytes());
        pairs
            .map(|(name, value)| Self::new(&name, &value))
            .collect()
    }
}

pub struct SentBody<'d> {
    /// As the `Content-Type` header has it.
    pub media_type: String,
    pub payload: SentContent<'d>,
}

pub enum SentContent<'d> {
    /// JSON, XML, an encoded form or any other text.
    Text(Cow<'d, str>),
    Fields(Vec<Pair>),
    /// The contents of a file that is not at hand.
    File,
}

pub struct SavedReply<'d> {
    pub status: u16,
    pub media_type: String,
    pub text: Cow<'d, str>,
}

impl SavedReply<'_> {
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }
}

/// A way to log in: an OpenAPI security scheme and its name.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct SeenLogin {
    pub name: String,
    pub scheme: Value,
}
