//! A reply's body, decoded no further than the call needs.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tenon_bundle::ErrorCode;
use wildmatch::WildMatch;

use crate::{Failure, Reply, auth::Masker};

/// A parsed value costs about a hundred bytes a node.
const MAX_PARSED_NODES: usize = 4_000_000;
const REDACTED: &str = "[redacted]";

pub enum Data {
    /// The status of a reply without a body.
    Empty(u16),
    /// Valid, compact JSON that nothing has had to parse.
    Raw(String),
    Json(Value),
    Text(String),
    Bytes {
        media_type: String,
        base64: String,
    },
}

impl Data {
    pub fn read(reply: &Reply, masker: &Masker) -> Result<Self, Failure> {
        if reply.body.is_empty() {
            return Ok(Self::Empty(reply.status.as_u16()));
        }
        let declared = reply.media_type();
        let essence = declared.as_ref().map_or("", mime::Mime::essence_str);
        let is_text = match declared.as_ref() {
            // Servlets add a charset to every type, so it does not make a body text.
            Some(media) => is_textual(media),
            None => std::str::from_utf8(&reply.body).is_ok(),
        };
        if !is_text {
            let sniffed = infer::get(&reply.body)
                .map(|kind| kind.mime_type())
                .filter(|_| matches!(essence, "" | "application/octet-stream"));
            let media_type = sniffed
                .unwrap_or(if essence.is_empty() {
                    "application/octet-stream"
                } else {
                    essence
                })
                .to_owned();
            let mut bytes = reply.body.to_vec();
            masker.bytes(&mut bytes);
            return Ok(Self::Bytes {
                media_type,
                base64: BASE64_STANDARD.encode(bytes),
            });
        }
        let text = reply.text();
        if essence == "text/event-stream" {
            return Ok(Self::Json(events(&masker.text(&text))));
        }
        // Many servers label JSON as plain text or HTML.
        let (says_json, looks_so) = (
            essence.ends_with("json") && !essence.ends_with("ndjson"),
            text.trim_start().starts_with(['{', '[']),
        );
        match (says_json || looks_so).then(|| serde_json::from_str::<IgnoredAny>(&text)) {
            Some(Ok(_)) => Ok(Self::from_json(&text, masker)),
            Some(Err(cause)) if says_json && looks_so && cause.is_eof() => {
                Err(Failure::upstream("the reply's JSON is cut short"))
            }
            _ => Ok(Self::Text(masker.text(&text).into_owned())),
        }
    }

    fn from_json(text: &str, masker: &Masker) -> Self {
        let (compact, has_odd_escapes) = minified(text);
        // An escape can hide a secret, and `\u4e2d` costs a model more than `中`.
        if !has_odd_escapes && !masker.finds(compact.as_bytes()) {
            return Self::Raw(compact);
        }
        match parse(&compact) {
            Ok(mut value) => {
                masker.value(&mut value);
                Self::Json(value)
            }
            Err(_) => Self::Raw(masker.text(&compact).into_owned()),
        }
    }

    pub fn is_json(&self) -> bool {
        matches!(self, Self::Raw(_) | Self::Json(_))
    }

    /// Text is a string; an empty body and a file are null.
    pub fn into_value(self) -> Result<Value, Failure> {
        match self {
            Self::Raw(text) => parse(&text),
            Self::Json(value) => Ok(value),
            Self::Text(text) => Ok(text.into()),
            Self::Empty(_) | Self::Bytes { .. } => Ok(Value::Null),
        }
    }
}

fn is_textual(media: &mime::Mime) -> bool {
    const SUBTYPES: [&str; 8] = [
        "json",
        "xml",
        "yaml",
        "javascript",
        "x-www-form-urlencoded",
        "jsonl",
        "graphql",
        "csv",
    ];
    media.type_() == mime::TEXT
        || SUBTYPES
            .iter()
            .any(|subtype| media.essence_str().ends_with(subtype))
}

pub fn parse(text: &str) -> Result<Value, Failure> {
    if text.len() > MAX_PARSED_NODES
        && memchr::memchr3_iter(b',', b'[', b'{', text.as_bytes()).count() > MAX_PARSED_NODES
    {
        return Err(Failure::new(
            ErrorCode::ResponseTooLarge,
            "the reply has too many values to map or select from",
        ));
    }
    serde_json::from_str(text)
        .map_err(|cause| Failure::upstream(format!("the reply cannot be mapped: {cause}")))
}

/// Valid JSON without the space between tokens, and whether it has `\u` or `\/` escapes.
fn minified(json: &str) -> (String, bool) {
    let bytes = json.as_bytes();
    let (mut compact, mut copied, mut at, mut odd) =
        (String::with_capacity(json.len()), 0, 0, false);
    while let Some(byte) = bytes.get(at) {
        at += 1;
        match byte {
            b'"' => {
                while let Some(byte) = bytes.get(at) {
                    at += 1;
                    match byte {
                        b'"' => break,
                        b'\\' => {
                            odd |= matches!(bytes.get(at), Some(b'u' | b'/'));
                            at += 1;
                        }
                        _ => {}
                    }
                }
            }
            b' ' | b'\n' | b'\r' | b'\t' => {
                compact.push_str(&json[copied..at - 1]);
                copied = at;
            }
            _ => {}
        }
    }
    (compact + &json[copied..], odd)
}

/// The whole events of a stream. One that has a name keeps it.
fn events(stream: &str) -> Value {
    let (mut events, mut name, mut data) = (Vec::new(), None, Vec::new());
    for line in stream.lines() {
        let (field, text) = line.split_once(':').unwrap_or((line, ""));
        match field {
            "event" => name = Some(text.trim()),
            "data" => data.push(text.strip_prefix(' ').unwrap_or(text)),
            _ if line.is_empty() && !data.is_empty() => {
                let text = std::mem::take(&mut data).join("\n");
                let value = serde_json::from_str(&text).unwrap_or(Value::String(text));
                events.push(
                    name.take()
                        .map_or(value.clone(), |name| json!({"event": name, "data": value})),
                );
            }
            _ => {}
        }
    }
    events.into()
}

/// Blanks every field, at any depth, whose name or whose last few keys (`a.b`) fit one of `globs`.
pub fn redact(value: &mut Value, globs: &[WildMatch]) {
    if !globs.is_empty() {
        redact_under(value, "", globs);
    }
}

fn redact_under(value: &mut Value, above: &str, globs: &[WildMatch]) {
    match value {
        Value::Array(items) => items
            .iter_mut()
            .for_each(|item| redact_under(item, above, globs)),
        Value::Object(fields) => {
            for (name, field) in fields {
                let path = format!("{above}.{name}");
                let mut tails = path.match_indices('.').map(|(dot, _)| &path[dot + 1..]);
                if tails.any(|tail| globs.iter().any(|glob| glob.matches(tail))) {
                    *field = REDACTED.into();
                } else {
                    redact_under(field, &path, globs);
                }
            }
        }
        _ => {}
    }
}
