//! Reads a reply's body as JSON, text or bytes.

use std::borrow::Cow;

use encoding_rs::Encoding;
use serde::de::IgnoredAny;
use serde_json::Value;
use tenon_bundle::text::declared_charset;
use tenon_engine::{
    Failure,
    answer::{Data, Note, Notes},
};

use super::{
    events,
    label::{self, ANY_BYTES},
};
use crate::Reply;

/// The body with nothing masked, for a login to capture from. Null if it cannot be read.
pub(crate) fn body_as_json(reply: &Reply) -> Value {
    let data = read(reply, encoding_rs::UTF_8, &mut Notes::default());
    data.and_then(Data::into_value).unwrap_or_default()
}

/// The body as JSON, text or bytes.
pub(super) fn read(
    reply: &Reply,
    usual: &'static Encoding,
    notes: &mut Notes,
) -> Result<Data, Failure> {
    if reply.body.is_empty() {
        return Ok(Data::Empty(reply.status.as_u16()));
    }
    let declared = reply.media_type();
    let essence = declared.as_ref().map_or(ANY_BYTES, mime::Mime::essence_str);
    if !label::is_text(reply, &reply.body, usual) {
        let bytes = reply.body.to_vec();
        let media_type = label::true_media_type(reply, essence, &bytes).to_owned();
        return Ok(Data::Bytes { media_type, bytes });
    }
    let text = decode_text(reply, usual, notes);
    Ok(if essence == "text/event-stream" {
        events::parse(&text)
    } else if !label::is_verbatim(essence) && is_json(&text, essence)? {
        Data::from_valid_json(&text)
    } else {
        Data::Text(text.into_owned())
    })
}

/// A download that fails often keeps the file's media type on its JSON or its page.
pub(super) fn is_an_answer_in_place_of_a_file(body: &[u8]) -> bool {
    let body = body.trim_ascii_start();
    let is_json = matches!(body.first(), Some(b'{' | b'['))
        && serde_json::from_slice::<IgnoredAny>(body).is_ok();
    is_json || infer::text::is_html(body)
}

/// The body in the charset that it names, or else in `usual`. A note tells of bytes that were lost.
pub(crate) fn decode_text<'r>(
    reply: &'r Reply,
    usual: &'static Encoding,
    notes: &mut Notes,
) -> Cow<'r, str> {
    let named = reply.charset().or_else(|| declared_charset(&reply.body));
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
        notes.add(Note::Undecodable(warning));
    }
    text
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
