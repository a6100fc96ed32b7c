//! A `multipart/related` reply, which holds SOAP with Attachments or MTOM. A server with MTOM on
//! sends one even to a plain request.

use std::cell::Cell;

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use memchr::memmem;
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use tenon_bundle::ReplyHead;

use crate::Reply;

/// The key under which a result holds the parts that none of its elements names.
const UNCLAIMED_KEY: &str = "attachments";

/// The parts of a reply. The envelope is the first, unless the media type names another.
#[derive(Default)]
pub struct Attachments {
    parts: Vec<MimePart>,
    /// The id of the envelope's part.
    start: String,
}

struct MimePart {
    /// Its `Content-ID`, without the angle brackets.
    id: String,
    media_type: String,
    bytes: Bytes,
    /// The result has it already.
    is_claimed: Cell<bool>,
}

impl MimePart {
    fn new(headers: &str, mut bytes: Bytes) -> Self {
        if header(headers, "content-transfer-encoding").eq_ignore_ascii_case("base64") {
            let mut digits = bytes.to_vec();
            digits.retain(|byte| !byte.is_ascii_whitespace());
            bytes = BASE64_STANDARD.decode(digits).map_or(bytes, Bytes::from);
        }
        Self {
            id: header(headers, "content-id")
                .trim_matches(['<', '>'])
                .to_owned(),
            media_type: header(headers, "content-type").to_owned(),
            bytes,
            is_claimed: Cell::new(false),
        }
    }

    fn claim(&self) -> Bytes {
        self.is_claimed.set(true);
        self.bytes.clone()
    }
}

impl Attachments {
    /// Empty for a reply that is not multipart.
    pub fn of(reply: &Reply) -> Self {
        // Servers leave `start=<id>` and `type=text/xml` unquoted, which a strict parser refuses.
        let media_type = reply.header("content-type").unwrap_or_default();
        let Some(boundary) = parameter(&media_type, "boundary") else {
            return Self::default();
        };
        let body = &reply.body[..];
        let delimiter = format!("--{boundary}");
        let starts: Vec<usize> = memmem::find_iter(body, &delimiter).collect();
        let mut parts = Vec::new();
        for pair in starts.windows(2) {
            let part = &body[pair[0] + delimiter.len()..pair[1]];
            let Some(blank_line) = memmem::find(part, b"\r\n\r\n") else {
                continue;
            };
            let bytes = &part[blank_line + 4..];
            let bytes = reply
                .body
                .slice_ref(bytes.strip_suffix(b"\r\n").unwrap_or(bytes));
            parts.push(MimePart::new(
                &String::from_utf8_lossy(&part[..blank_line]),
                bytes,
            ));
        }
        let start = parameter(&media_type, "start").unwrap_or_default();
        Self {
            parts,
            start: start.trim_matches(['<', '>']).to_owned(),
        }
    }

    pub fn envelope(&self) -> Option<Bytes> {
        let first = self.parts.first()?;
        Some(self.get(&self.start).unwrap_or_else(|| first.claim()))
    }

    /// The part that a `cid:` link names.
    pub fn get(&self, link: &str) -> Option<Bytes> {
        let written = link.trim_start_matches("cid:");
        let decoded = percent_decode_str(written).decode_utf8_lossy();
        let found = self
            .parts
            .iter()
            .find(|part| part.id == decoded || part.id == written);
        found.map(MimePart::claim)
    }

    /// A WSDL may bind a part to an attachment that the envelope does not mention.
    pub fn add_unclaimed_to(&self, result: &mut Value) {
        let mut files = Vec::new();
        for part in self.parts.iter().filter(|part| !part.is_claimed.get()) {
            let base64 = BASE64_STANDARD.encode(&part.bytes);
            files.push(json!({"id": part.id, "media_type": part.media_type, "base64": base64}));
        }
        if files.is_empty() {
            return;
        }
        if result.is_object() && result.get(UNCLAIMED_KEY).is_none() {
            result[UNCLAIMED_KEY] = files.into();
        } else {
            *result = json!({"result": result.take(), UNCLAIMED_KEY: files});
        }
    }

    /// The bytes of all the parts.
    pub fn size(&self) -> usize {
        self.parts.iter().map(|part| part.bytes.len()).sum()
    }
}

fn parameter<'m>(media_type: &'m str, wanted: &str) -> Option<&'m str> {
    let mut parameters = media_type
        .split(';')
        .filter_map(|each| each.split_once('='));
    let (_, value) = parameters.find(|(name, _)| name.trim().eq_ignore_ascii_case(wanted))?;
    Some(value.trim().trim_matches('"'))
}

/// Empty, if the part lacks it.
fn header<'h>(headers: &'h str, wanted: &str) -> &'h str {
    let mut pairs = headers.lines().filter_map(|line| line.split_once(':'));
    let found = pairs.find(|(name, _)| name.eq_ignore_ascii_case(wanted));
    found.map_or("", |(_, value)| value.trim())
}
