//! Bytes as text. The charset is never guessed: a wrong guess reads well and is wrong in silence.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};

/// An XML declaration ends within this many bytes.
const MAX_DECLARATION: usize = 200;

/// What [`decode`] gives.
pub struct DecodedText<'b> {
    /// Without its byte order mark, and with U+FFFD for bytes that were not text.
    pub text: Cow<'b, str>,
    /// The offset in `text` at which bytes were first lost, if any were.
    pub lost_at: Option<usize>,
}

/// Reads `bytes` by their byte order mark, or else as `charset`, or else as UTF-8.
pub fn decode<'b>(bytes: &'b [u8], charset: Option<&'static Encoding>) -> DecodedText<'b> {
    let (text, _, has_losses) = charset.unwrap_or(UTF_8).decode(bytes);
    let lost_at = has_losses.then(|| text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0));
    DecodedText { text, lost_at }
}

/// The charset that an XML declaration names. One that can be read as ASCII is not in UTF-16,
/// though .NET writes so, and UTF-8 is given for that.
pub fn declared_charset(xml: &[u8]) -> Option<&'static Encoding> {
    let start = xml.get(..MAX_DECLARATION).unwrap_or(xml).trim_ascii_start();
    let declaration = start.strip_prefix(b"<?xml")?.split(|&b| b == b'>').next()?;
    let (_, rest) = str::from_utf8(declaration).ok()?.split_once("encoding")?;
    let label = rest.split(['"', '\'']).nth(1)?;
    Encoding::for_label(label.as_bytes()).map(Encoding::output_encoding)
}
