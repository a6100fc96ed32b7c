//! Hides secrets in whatever comes back: APIs echo keys in errors, links and debug fields.

use std::borrow::Cow;

use base64::{Engine, prelude::BASE64_STANDARD_NO_PAD};
use bytes::Bytes;
use http::{HeaderValue, header::SET_COOKIE};
use serde_json::Value;

use crate::{Outgoing, Reply, net::escaped};

pub const MASK: &str = "***";
/// Anything shorter is found everywhere.
const SHORTEST: usize = 4;
/// A shorter secret counts only as a whole word.
const DISTINCTIVE: usize = 8;

#[derive(Clone, Default)]
pub struct Masker {
    /// Each secret as it is and as it is usually encoded, longest first.
    forms: Vec<String>,
    /// Short passwords. Masking `admin` or `123456` in data would spoil it, and give them away.
    in_failures: Vec<String>,
}

/// Whether a value lets someone in, rather than saying who or where. Under a name that says
/// neither, a short one that a login's reply gave is taken for an id.
pub fn is_secret(name: &str, value: &str, was_asked: bool) -> bool {
    const SECRET: [&str; 7] = ["token", "secret", "key", "pass", "session", "auth", "csrf"];
    const PUBLIC: [&str; 15] = [
        "user", "login", "mail", "client", "tenant", "company", "account", "site", "cloud", "org",
        "region", "url", "host", "scope", "expire",
    ];
    let name = name.to_lowercase();
    let says = |words: &[&str]| words.iter().any(|word| name.contains(word));
    says(&SECRET) || (!says(&PUBLIC) && (was_asked || value.len() >= DISTINCTIVE))
}

impl Masker {
    pub fn add(&mut self, secret: &str) {
        if secret.len() < SHORTEST {
            return;
        }
        let in_json = Value::from(secret).to_string();
        let in_html = secret
            .replace('&', "&amp;")
            .replace('<', "&lt;")
            .replace('>', "&gt;")
            .replace('"', "&quot;");
        let in_form = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
        let forms = [
            secret.to_owned(),
            in_json[1..in_json.len() - 1].to_owned(),
            escaped(secret).into_owned(),
            in_form,
            in_html,
            BASE64_STANDARD_NO_PAD.encode(secret),
        ];
        self.forms.extend(forms);
        self.forms
            .sort_by(|a, b| b.len().cmp(&a.len()).then(a.cmp(b)));
        self.forms.dedup();
    }

    pub fn add_password(&mut self, password: &str) {
        if password.len() < DISTINCTIVE && password.chars().all(char::is_alphanumeric) {
            self.in_failures.push(password.to_owned());
        } else {
            self.add(password);
        }
    }

    pub fn for_failures(&self) -> Self {
        let mut stricter = self.clone();
        self.in_failures
            .iter()
            .for_each(|password| stricter.add(password));
        stricter
    }

    pub fn extend(&mut self, other: &Self) {
        self.forms.extend(other.forms.iter().cloned());
        self.in_failures.extend(other.in_failures.iter().cloned());
    }

    pub fn finds(&self, bytes: &[u8]) -> bool {
        self.forms
            .iter()
            .any(|form| memchr::memmem::find(bytes, form.as_bytes()).is_some())
    }

    pub fn text<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let mut text = Cow::Borrowed(text);
        for form in &self.forms {
            if text.contains(form) {
                text = replaced(&text, form).into();
            }
        }
        text
    }

    /// Masks strings and keys. Numbers keep their value.
    pub fn value(&self, value: &mut Value) {
        match value {
            Value::String(text) if self.finds(text.as_bytes()) => {
                *text = self.text(text).into_owned()
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.value(item)),
            Value::Object(fields) => {
                fields.values_mut().for_each(|field| self.value(field));
                if fields
                    .keys()
                    .any(|key| key.len() >= DISTINCTIVE * 2 && self.finds(key.as_bytes()))
                {
                    *fields = std::mem::take(fields)
                        .into_iter()
                        .map(|(key, field)| (self.text(&key).into_owned(), field))
                        .collect();
                }
            }
            _ => {}
        }
    }

    pub fn request(&self, mut request: Outgoing) -> Outgoing {
        request.url = self
            .text(request.url.as_str())
            .parse()
            .unwrap_or(request.url);
        request.body = request.body.map(|body| self.body(&body));
        request
    }

    pub fn reply(&self, reply: &Reply) -> Reply {
        let masked =
            |value: &HeaderValue| HeaderValue::from_maybe_shared(self.body(value.as_bytes())).ok();
        let headers = reply
            .headers
            .iter()
            .filter(|(name, _)| *name != SET_COOKIE)
            .filter_map(|(name, value)| Some((name.clone(), masked(value)?)));
        Reply {
            status: reply.status,
            headers: headers.collect(),
            body: self.body(&reply.body),
        }
    }

    fn body(&self, body: &[u8]) -> Bytes {
        if let Ok(mut json) = serde_json::from_slice(body) {
            self.value(&mut json);
            return json.to_string().into();
        }
        let mut bytes = body.to_vec();
        self.bytes(&mut bytes);
        bytes.into()
    }

    /// Overwrites in place, so that a file keeps its offsets.
    pub fn bytes(&self, bytes: &mut [u8]) {
        for form in self.forms.iter().filter(|form| form.len() >= DISTINCTIVE) {
            let found: Vec<_> = memchr::memmem::find_iter(bytes, form.as_bytes()).collect();
            found
                .into_iter()
                .for_each(|at| bytes[at..at + form.len()].fill(b'*'));
        }
    }
}

fn replaced(text: &str, form: &str) -> String {
    let (mut masked, mut end) = (String::with_capacity(text.len()), 0);
    for (at, _) in text.match_indices(form) {
        let is_in_a_word = text[..at].ends_with(char::is_alphanumeric)
            || text[at + form.len()..].starts_with(char::is_alphanumeric);
        if form.len() >= DISTINCTIVE || !is_in_a_word {
            masked.extend([&text[end..at], MASK]);
            end = at + form.len();
        }
    }
    masked + &text[end..]
}
