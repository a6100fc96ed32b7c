//! A request's text, in the charset that its media type names.

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use tenon_engine::Failure;

#[derive(Clone, Copy)]
pub(super) struct BodyCharset {
    encoding: &'static Encoding,
    /// Plain `utf-16` does not say which byte comes first, so its text starts with a mark.
    needs_mark: bool,
}

impl BodyCharset {
    pub const UTF_8: Self = Self {
        encoding: UTF_8,
        needs_mark: false,
    };

    /// UTF-8, unless the media type names another charset that is known.
    pub fn of(media_type: &str) -> Self {
        if let Ok(parsed) = media_type.parse::<mime::Mime>()
            && let Some(label) = parsed.get_param(mime::CHARSET)
            && let Some(encoding) = Encoding::for_label_no_replacement(label.as_str().as_bytes())
        {
            let needs_mark = label.as_str().eq_ignore_ascii_case("utf-16");
            return Self {
                encoding,
                needs_mark,
            };
        }
        Self::UTF_8
    }

    pub fn is_utf8(self) -> bool {
        self.encoding == UTF_8
    }

    pub fn name(self) -> &'static str {
        self.encoding.name()
    }

    /// A character that the charset lacks is refused, since the API would store something else.
    pub fn encode(self, text: String) -> Result<Vec<u8>, Failure> {
        if self.is_utf8() {
            return Ok(text.into_bytes());
        }
        // The library only reads UTF-16.
        let mark = self.needs_mark.then_some(0xFEFF);
        let units = mark.into_iter().chain(text.encode_utf16());
        if self.encoding == UTF_16LE {
            return Ok(units.flat_map(u16::to_le_bytes).collect());
        }
        if self.encoding == UTF_16BE {
            return Ok(units.flat_map(u16::to_be_bytes).collect());
        }
        let (bytes, _, lost_some) = self.encoding.encode(&text);
        if !lost_some {
            return Ok(bytes.into_owned());
        }
        let lost = text.chars().find(|character| self.lacks(*character));
        Err(Failure::invalid(format!(
            "the API takes text in {}, which has no `{}`",
            self.name(),
            lost.unwrap_or_default()
        )))
    }

    /// JSON can spell any character in ASCII, so nothing is refused.
    pub fn encode_json(self, json: String) -> Result<Vec<u8>, Failure> {
        if self.is_utf8() {
            return Ok(json.into_bytes());
        }
        let mut escaped = String::with_capacity(json.len());
        for character in json.chars() {
            if !self.lacks(character) {
                escaped.push(character);
                continue;
            }
            for unit in character.encode_utf16(&mut [0; 2]) {
                escaped += &format!("\\u{unit:04x}");
            }
        }
        self.encode(escaped)
    }

    /// Rewrites a form whose escapes stand for UTF-8, so that they stand for this charset.
    pub fn encode_form(self, form: String) -> Result<Vec<u8>, Failure> {
        // As in browsers, a form is never UTF-16.
        if self.encoding.output_encoding() == UTF_8 {
            return Ok(form.into_bytes());
        }
        let mut encoded = String::with_capacity(form.len());
        let mut rest = form.as_str();
        while let Some(first) = rest.chars().next() {
            let length = non_ascii_escapes(rest).max(first.len_utf8());
            let (piece, after) = rest.split_at(length);
            rest = after;
            if length == 1 {
                encoded.push(first);
                continue;
            }
            let text = percent_encoding::percent_decode_str(piece).decode_utf8_lossy();
            for byte in self.encode(text.into_owned())? {
                encoded += percent_encoding::percent_encode_byte(byte);
            }
        }
        Ok(encoded.into_bytes())
    }

    fn lacks(self, character: char) -> bool {
        if character.is_ascii() {
            return false;
        }
        let (_, _, is_lost) = self.encoding.encode(character.encode_utf8(&mut [0; 4]));
        is_lost
    }
}

/// The length of the run of `%80` to `%FF` that `text` starts with.
fn non_ascii_escapes(text: &str) -> usize {
    let is_one = |escape: &&[u8]| matches!(escape, [b'%', b'8' | b'9' | b'A'..=b'F' | b'a'..=b'f', last] if last.is_ascii_hexdigit());
    text.as_bytes().chunks(3).take_while(is_one).count() * 3
}
