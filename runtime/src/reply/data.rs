//! A reply's body, decoded no further than the call needs.

use std::borrow::Cow;

use encoding_rs::Encoding;
use serde::de::IgnoredAny;
use serde_json::Value;
use tenon_bundle::{Expr, ReplyHead};

use super::{Content, Notes, Reading, SavedFile, events, json};
use crate::{Failure, Reply, mask::Masker};

const ANY_BYTES: &str = "application/octet-stream";

pub(crate) enum Data {
    /// The status of a reply without a body.
    Empty(u16),
    /// Valid, compact JSON that nothing has had to parse.
    Raw(String),
    Json(Value),
    Text(String),
    Bytes {
        media_type: String,
        bytes: Vec<u8>,
    },
    /// A file that went to disk.
    Saved(SavedFile),
}

impl Data {
    pub fn is_json(&self) -> bool {
        matches!(self, Self::Raw(_) | Self::Json(_))
    }

    /// Text is a string; an empty body and a file in memory are null.
    pub fn into_value(self) -> Result<Value, Failure> {
        match self {
            Self::Raw(text) => json::parse(&text),
            Self::Json(value) => Ok(value),
            Self::Text(text) => Ok(text.into()),
            Self::Saved(file) => Ok(file.to_json()),
            Self::Empty(_) | Self::Bytes { .. } => Ok(Value::Null),
        }
    }

    /// Nothing, unless the data is JSON.
    pub fn json_text(&self) -> Option<Cow<'_, str>> {
        match self {
            Self::Raw(text) => Some(text.into()),
            Self::Json(value) => Some(value.to_string().into()),
            _ => None,
        }
    }

    /// The same value as JSON text.
    pub fn into_json_text(self) -> Result<String, Failure> {
        match self {
            Self::Raw(text) => Ok(text),
            other => Ok(other.into_value()?.to_string()),
        }
    }

    /// Evaluates an expression, parsing only what it reads.
    pub fn eval(&self, expr: &Expr, head: &dyn ReplyHead) -> Result<Value, String> {
        match self {
            Self::Raw(text) => expr.eval_json(text, head),
            Self::Json(value) => expr.eval(value, head),
            Self::Text(text) => expr.eval(&text.as_str().into(), head),
            Self::Empty(_) | Self::Bytes { .. } | Self::Saved(_) => expr.eval(&Value::Null, head),
        }
    }

    /// What an expression gives, left unparsed if it only names a part.
    pub fn pick(&self, expr: &Expr, head: &dyn ReplyHead) -> Result<Self, String> {
        if let Self::Raw(text) = self
            && let Some(part) = expr.find_in_json(text)
        {
            return Ok(Self::Raw(part.to_owned()));
        }
        self.eval(expr, head).map(Self::Json)
    }
}

/// The body with nothing masked, for a login to capture from. Null if it cannot be read.
pub(crate) fn body_as_json(reply: &Reply) -> Value {
    match read(reply, &Reading::masked(&Masker::default())) {
        Ok(content) => content.data.into_value().unwrap_or_default(),
        Err(_) => Value::Null,
    }
}

/// The body as JSON, text or bytes, with secrets masked.
pub(super) fn read(reply: &Reply, reading: &Reading<'_>) -> Result<Content, Failure> {
    if reply.body.is_empty() {
        return Ok(Data::Empty(reply.status.as_u16()).into());
    }
    let declared = reply.media_type();
    let essence = declared.as_ref().map_or(ANY_BYTES, mime::Mime::essence_str);
    // GitHub's `raw` types are a file as it is stored, whatever their ending says.
    let is_verbatim = essence.contains(".raw");
    let is_text = if is_textual(essence) || is_verbatim {
        !is_binary_in_disguise(&reply.body)
    } else {
        is_text_in_disguise(reply, essence)
    };
    if !is_text {
        let mut bytes = reply.body.to_vec();
        reading.masker.bytes(&mut bytes);
        let media_type = true_media_type(essence, &bytes).to_owned();
        return Ok(Data::Bytes { media_type, bytes }.into());
    }
    let mut notes = Notes::new();
    let text = decode_text(reply, reading.encoding, &mut notes);
    let data = if essence == "text/event-stream" {
        events::parse(&reading.masker.text(&text))
    } else if !is_verbatim && is_json(&text, essence)? {
        json::compact(&text, reading.masker)
    } else {
        Data::Text(reading.masker.text(&text).into_owned())
    };
    Ok(Content { data, notes })
}

/// Servlets add a charset to every type, so only the type itself says that a body is text.
pub(super) fn is_textual(essence: &str) -> bool {
    const ENDINGS: [&str; 8] = [
        "json",
        "xml",
        "yaml",
        "javascript",
        "x-www-form-urlencoded",
        "jsonl",
        "graphql",
        "csv",
    ];
    essence.starts_with("text/") || ENDINGS.iter().any(|ending| essence.ends_with(ending))
}

/// Servers label text as bytes when they know no better, and errors keep a download's type.
fn is_text_in_disguise(reply: &Reply, essence: &str) -> bool {
    let Ok(text) = std::str::from_utf8(&reply.body) else {
        return false;
    };
    let is_binary = |c: char| c.is_ascii_control() && !c.is_ascii_whitespace();
    let has_a_format =
        infer::get(&reply.body).is_some_and(|kind| kind.matcher_type() != infer::MatcherType::Text);
    if has_a_format || text.contains(is_binary) {
        return false;
    }
    essence.ends_with("/octet-stream")
        || essence.starts_with("image/")
        || !reply.status.is_success()
        || is_an_answer_in_place_of_a_file(&reply.body)
}

/// Whether a body that is labelled as text has the signature of a binary format.
fn is_binary_in_disguise(body: &[u8]) -> bool {
    let start = &body[..body.len().min(1024)];
    start.contains(&0)
        && infer::get(start).is_some_and(|kind| kind.matcher_type() != infer::MatcherType::Text)
}

/// A download that fails often keeps the file's media type on its JSON or its page.
pub(super) fn is_an_answer_in_place_of_a_file(body: &[u8]) -> bool {
    let body = body.trim_ascii_start();
    let is_json = matches!(body.first(), Some(b'{' | b'['))
        && serde_json::from_slice::<IgnoredAny>(body).is_ok();
    is_json || infer::text::is_html(body)
}

/// Clients refuse an image whose label is wrong, so there the bytes decide.
pub(super) fn true_media_type<'a>(declared: &'a str, bytes: &[u8]) -> &'a str {
    match infer::get(bytes) {
        Some(kind)
            if declared == ANY_BYTES
                || declared.starts_with("image/")
                || is_textual(declared) && bytes.contains(&0) =>
        {
            kind.mime_type()
        }
        _ => declared,
    }
}

/// The body in the charset that it names, or else in `usual`. A note tells of bytes that were lost.
pub(crate) fn decode_text<'r>(
    reply: &'r Reply,
    usual: &'static Encoding,
    notes: &mut Notes,
) -> Cow<'r, str> {
    let named = reply.charset().or_else(|| declared_in_xml(&reply.body));
    let (text, encoding, lost_bytes) = named.unwrap_or(usual).decode(&reply.body);
    if lost_bytes {
        let mut warning = format!(
            "Some bytes of the reply are not {}, and each was replaced by \u{fffd}.",
            encoding.name()
        );
        if named.is_none() {
            warning += " The reply names no charset: the user can name one with \
                        `tenon connector set NAME --encoding LABEL`.";
        }
        notes.insert("undecodable".into(), warning.into());
    }
    text
}

/// RFC 7303, section 3.2: with no charset parameter, the XML declaration decides.
fn declared_in_xml(body: &[u8]) -> Option<&'static Encoding> {
    if !body.starts_with(b"<?xml") {
        return None;
    }
    let end = memchr::memmem::find(body, b"?>")?;
    let prolog = std::str::from_utf8(&body[..end + 2]).ok()?;
    let quick_xml::events::Event::Decl(declaration) =
        quick_xml::Reader::from_str(prolog).read_event().ok()?
    else {
        return None;
    };
    let label = declaration.encoding()?.ok()?;
    // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
    Some(Encoding::for_label(label.as_bytes())?.output_encoding())
}

/// Many servers label JSON as plain text or HTML.
fn is_json(text: &str, essence: &str) -> Result<bool, Failure> {
    let says_so = essence.ends_with("json") && !essence.ends_with("ndjson");
    let looks_so = text.trim_start().starts_with(['{', '[']);
    if !says_so && !looks_so {
        return Ok(false);
    }
    match serde_json::from_str::<IgnoredAny>(text) {
        Ok(_) => Ok(true),
        Err(cause) if says_so && looks_so && cause.is_eof() => {
            Err(Failure::upstream("the reply's JSON is cut short"))
        }
        Err(_) => Ok(false),
    }
}
