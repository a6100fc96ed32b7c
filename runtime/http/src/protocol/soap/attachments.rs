//! A `multipart/related` reply, which a server with MTOM on sends even to a plain request.

use memchr::memmem;
use percent_encoding::percent_decode_str;
use tenon_bundle::ReplyHead;

use crate::Reply;

/// The parts of a reply. The envelope is the first, unless the media type names another.
#[derive(Default)]
pub struct Attachments<'a> {
    parts: Vec<Part<'a>>,
    /// The id of the envelope's part.
    start: String,
}

struct Part<'a> {
    /// Its `Content-ID`, without the angle brackets.
    id: String,
    bytes: &'a [u8],
}

impl<'a> Attachments<'a> {
    /// Empty for a reply that is not multipart.
    pub fn of(reply: &'a Reply) -> Self {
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
            parts.push(Part {
                id: content_id(&String::from_utf8_lossy(&part[..blank_line])),
                bytes: bytes.strip_suffix(b"\r\n").unwrap_or(bytes),
            });
        }
        let start = parameter(&media_type, "start").unwrap_or_default();
        Self {
            parts,
            start: start.trim_matches(['<', '>']).to_owned(),
        }
    }

    pub fn envelope(&self) -> Option<&'a [u8]> {
        let first = self.parts.first()?;
        Some(self.get(&self.start).unwrap_or(first.bytes))
    }

    /// The part that a `cid:` link names.
    pub fn get(&self, link: &str) -> Option<&'a [u8]> {
        let written = link.trim_start_matches("cid:");
        let decoded = percent_decode_str(written).decode_utf8_lossy();
        let found = self
            .parts
            .iter()
            .find(|part| part.id == decoded || part.id == written);
        found.map(|part| part.bytes)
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

fn content_id(headers: &str) -> String {
    for line in headers.lines() {
        if let Some((name, value)) = line.split_once(':')
            && name.eq_ignore_ascii_case("content-id")
        {
            return value.trim().trim_matches(['<', '>']).to_owned();
        }
    }
    String::new()
}
