//! Whether a body is text, and which format it has if not. Its label is only a witness: Windows
//! calls a CSV file `application/vnd.ms-excel`, and many frameworks call everything JSON.

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use crate::Reply;

pub(super) const ANY_BYTES: &str = "application/octet-stream";

/// As much of a body as says whether it is text.
pub(super) const SAMPLE_BYTES: usize = 1024;

/// Formats whose files may start with nothing but letters.
const PRINTABLE_FORMATS: [&str; 3] = [
    "application/pdf",
    "application/rtf",
    "application/postscript",
];

/// Servlets add a charset to every type, so only the type itself claims that a body is text.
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

/// GitHub's `raw` types are a file as it is stored, whatever their ending says.
pub(super) fn is_verbatim(essence: &str) -> bool {
    essence.contains(".raw")
}

/// Whether `body`, which is the reply's whole body or its start, is text. `usual` is the charset of a
/// reply that names none.
pub(super) fn is_text(head: &Reply, body: &[u8], usual: &'static Encoding) -> bool {
    let declared = head.media_type();
    let essence = declared.as_ref().map_or(ANY_BYTES, mime::Mime::essence_str);
    let claims_text = is_textual(essence) || is_verbatim(essence);
    let marked = Encoding::for_bom(body).map(|(encoding, _)| encoding);
    let encoding = marked.or(head.charset()).unwrap_or(usual);
    let is_wide = encoding == UTF_16LE || encoding == UTF_16BE;
    let start = &body[..body.len().min(SAMPLE_BYTES)];
    if !is_wide && format_of(start).is_some() {
        return false;
    }
    if claims_text {
        // Text in the wrong charset is still text, and a note tells of the bytes that were lost.
        return is_wide || !start.contains(&0) || reads_cleanly(start, UTF_8, |_| true);
    }
    reads_cleanly(body, encoding, |it| !it.is_ascii() || !is_control(it as u8))
}

/// Whether the bytes are all `allowed` characters in `encoding`. A sample may end inside one.
fn reads_cleanly(bytes: &[u8], encoding: &'static Encoding, allowed: fn(char) -> bool) -> bool {
    let is_whole = bytes.len() < SAMPLE_BYTES;
    let mut decoder = encoding.new_decoder();
    let mut text = String::with_capacity(SAMPLE_BYTES * 4);
    bytes.chunks(SAMPLE_BYTES).all(|chunk| {
        text.clear();
        let (_, _, lost_bytes) = decoder.decode_to_string(chunk, &mut text, is_whole);
        !lost_bytes && text.chars().all(allowed)
    })
}

/// The binary format that the bytes start as. Some signatures are two letters, which text can have.
fn format_of(start: &[u8]) -> Option<&'static str> {
    let kind = infer::get(start).filter(|it| it.matcher_type() != infer::MatcherType::Text)?;
    let is_certain =
        start.iter().copied().any(is_control) || PRINTABLE_FORMATS.contains(&kind.mime_type());
    is_certain.then(|| kind.mime_type())
}

/// Logs have escape characters, for their colours.
fn is_control(byte: u8) -> bool {
    byte.is_ascii_control() && !byte.is_ascii_whitespace() && byte != 0x1b
}

/// The media type of a file. Clients refuse an image whose label is wrong, so there the bytes decide.
pub(super) fn true_media_type<'a>(head: &Reply, declared: &'a str, bytes: &[u8]) -> &'a str {
    let found = infer::get(bytes).map(|kind| kind.mime_type());
    if is_textual(declared) && !is_text(head, bytes, UTF_8) {
        found.unwrap_or(ANY_BYTES)
    } else if declared == ANY_BYTES || declared.starts_with("image/") {
        found.unwrap_or(declared)
    } else {
        declared
    }
}
