//! Finds secrets in text that may have been escaped for a URL, for HTML or for JSON, in any mix
//! and more than once.
//!
//! Listing a secret's spellings cannot keep up: each encoder escapes other characters, in either
//! letter case. So the text is unescaped instead, a layer at a time, and what is found is traced
//! back. That copies the text, which nearly every reply is spared: encoders leave letters and digits
//! alone, so a text without a secret's longest run of them does not hold the secret.

use std::ops::Range;

use memchr::{memchr3, memmem};

/// A shorter secret counts only as a whole word.
pub(super) const DISTINCTIVE: usize = 8;
/// A link with an escaped query, in JSON that is itself a JSON string.
const MAX_LAYERS: usize = 3;

const ENTITIES: [(&str, char); 8] = [
    ("&amp;", '&'),
    ("&lt;", '<'),
    ("&gt;", '>'),
    ("&quot;", '"'),
    ("&apos;", '\''),
    ("&plus;", '+'),
    ("&sol;", '/'),
    ("&equals;", '='),
];

/// One spelling of a secret.
pub(super) struct Needle {
    whole: memmem::Finder<'static>,
    /// Its longest run of letters and digits.
    anchor: memmem::Finder<'static>,
}

impl Needle {
    /// The secret itself and, if it holds what looks like an escape, what unescaping makes of it.
    pub fn all_for(secret: &str) -> Vec<Self> {
        let runs = secret.split(|character: char| !character.is_ascii_alphanumeric());
        let anchor = runs.max_by_key(|run| run.len()).unwrap_or_default();
        let mut needles = vec![Self::new(secret.as_bytes(), anchor)];
        let layer = Layer::under(secret.as_bytes());
        if !layer.escapes.is_empty() {
            needles.push(Self::new(&layer.bytes, anchor));
        }
        needles
    }

    fn new(whole: &[u8], anchor: &str) -> Self {
        Self {
            whole: memmem::Finder::new(whole).into_owned(),
            anchor: memmem::Finder::new(anchor).into_owned(),
        }
    }

    /// Whether `text` could hold it in an escaped form.
    fn may_hide_in(&self, text: &[u8]) -> bool {
        let has_punctuation = self.anchor.needle() != self.whole.needle();
        has_punctuation && self.anchor.find(text).is_some()
    }
}

impl PartialEq for Needle {
    fn eq(&self, other: &Self) -> bool {
        self.whole.needle() == other.whole.needle()
    }
}

/// A secret in a text.
pub(super) struct Occurrence {
    pub span: Range<usize>,
    pub is_short: bool,
    pub is_whole_word: bool,
}

/// Every occurrence, in the order of their starts. They may overlap.
pub(super) fn occurrences(needles: &[impl AsRef<Needle>], text: &[u8]) -> Vec<Occurrence> {
    if needles.is_empty() {
        return Vec::new();
    }
    let may_hide = needles
        .iter()
        .any(|needle| needle.as_ref().may_hide_in(text));
    let layers = if may_hide || escapes_letters(text) {
        MAX_LAYERS
    } else {
        0
    };
    let mut found = search(needles, text, layers);
    found.sort_by_key(|occurrence| occurrence.span.start);
    found
}

fn search(needles: &[impl AsRef<Needle>], text: &[u8], layers: usize) -> Vec<Occurrence> {
    let mut found = Vec::new();
    for needle in needles {
        let whole = &needle.as_ref().whole;
        for start in whole.find_iter(text) {
            let span = start..start + whole.needle().len();
            found.push(Occurrence {
                is_short: span.len() < DISTINCTIVE,
                is_whole_word: is_whole_word(text, &span),
                span,
            });
        }
    }
    if layers == 0 || next_escape(text, 0).is_none() {
        return found;
    }
    let layer = Layer::under(text);
    for mut occurrence in search(needles, &layer.bytes, layers - 1) {
        occurrence.span =
            layer.source_of(occurrence.span.start)..layer.source_of(occurrence.span.end);
        found.push(occurrence);
    }
    found
}

/// Chinese has no spaces, so only ASCII can continue a word.
fn is_whole_word(text: &[u8], span: &Range<usize>) -> bool {
    let neighbours = [text[..span.start].last(), text.get(span.end)];
    !neighbours
        .into_iter()
        .flatten()
        .any(u8::is_ascii_alphanumeric)
}

/// Some HTML encoders write every character as a number.
fn escapes_letters(text: &[u8]) -> bool {
    for at in memmem::find_iter(text, b"&#") {
        if let Some(escape) = html_escape(&text[at..])
            && matches!(escape.meaning, EscapeMeaning::Character(letter) if letter.is_ascii_alphanumeric())
        {
            return true;
        }
    }
    false
}

/// A text with one layer of escapes taken off.
struct Layer {
    bytes: Vec<u8>,
    /// Where each escape ends, in `bytes` and in the text.
    escapes: Vec<Ends>,
}

struct Ends {
    unescaped: usize,
    source: usize,
}

impl Layer {
    fn under(text: &[u8]) -> Self {
        let mut bytes = Vec::with_capacity(text.len());
        let mut escapes = Vec::new();
        let mut copied = 0;
        while let Some((at, escape)) = next_escape(text, copied) {
            bytes.extend_from_slice(&text[copied..at]);
            match escape.meaning {
                EscapeMeaning::Byte(byte) => bytes.push(byte),
                EscapeMeaning::Character(character) => {
                    bytes.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
                }
            }
            copied = at + escape.length;
            escapes.push(Ends {
                unescaped: bytes.len(),
                source: copied,
            });
        }
        bytes.extend_from_slice(&text[copied..]);
        Self { bytes, escapes }
    }

    /// The offset in the text that an offset in `bytes` came from.
    fn source_of(&self, offset: usize) -> usize {
        let passed = self
            .escapes
            .partition_point(|ends| ends.unescaped <= offset);
        match self.escapes[..passed].last() {
            Some(ends) => ends.source + (offset - ends.unescaped),
            None => offset,
        }
    }
}

struct EscapeSequence {
    meaning: EscapeMeaning,
    length: usize,
}

enum EscapeMeaning {
    Byte(u8),
    Character(char),
}

impl EscapeSequence {
    fn of(character: char, length: usize) -> Self {
        let meaning = EscapeMeaning::Character(character);
        Self { meaning, length }
    }
}

/// The first escape at or after `from`, and where it starts.
fn next_escape(text: &[u8], mut from: usize) -> Option<(usize, EscapeSequence)> {
    loop {
        let at = from + memchr3(b'%', b'&', b'\\', &text[from..])?;
        let escape = match text[at] {
            b'%' => percent_escape(&text[at..]),
            b'&' => html_escape(&text[at..]),
            _ => json_escape(&text[at..]),
        };
        if let Some(escape) = escape {
            return Some((at, escape));
        }
        from = at + 1;
    }
}

fn percent_escape(text: &[u8]) -> Option<EscapeSequence> {
    let byte = number(text.get(1..3)?, 16)?.try_into().ok()?;
    Some(EscapeSequence {
        meaning: EscapeMeaning::Byte(byte),
        length: 3,
    })
}

fn html_escape(text: &[u8]) -> Option<EscapeSequence> {
    const LONGEST: usize = "&#x0010FFFF;".len();
    let length = 1 + text.iter().take(LONGEST).position(|byte| *byte == b';')?;
    let code = match &text[..length] {
        [b'&', b'#', b'x' | b'X', digits @ .., b';'] => number(digits, 16)?,
        [b'&', b'#', digits @ .., b';'] => number(digits, 10)?,
        name => {
            let (_, character) = ENTITIES
                .iter()
                .find(|(known, _)| known.as_bytes() == name)?;
            u32::from(*character)
        }
    };
    Some(EscapeSequence::of(char::from_u32(code)?, length))
}

fn json_escape(text: &[u8]) -> Option<EscapeSequence> {
    let character = match *text.get(1)? {
        b'u' => return unicode_escape(text),
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        itself @ (b'\\' | b'/' | b'"' | b'\'') => char::from(itself),
        _ => return None,
    };
    Some(EscapeSequence::of(character, 2))
}

/// `\u5bc6`, or a surrogate pair of them.
fn unicode_escape(text: &[u8]) -> Option<EscapeSequence> {
    let mut units = Vec::new();
    for escape in text.chunks_exact(6).take(2) {
        match escape
            .strip_prefix(b"\\u")
            .and_then(|digits| number(digits, 16))
        {
            Some(unit) => units.push(u16::try_from(unit).ok()?),
            None => break,
        }
    }
    let character = char::decode_utf16(units).next()?.ok()?;
    Some(EscapeSequence::of(character, 6 * character.len_utf16()))
}

fn number(digits: &[u8], radix: u32) -> Option<u32> {
    if !digits.iter().all(u8::is_ascii_hexdigit) {
        return None;
    }
    u32::from_str_radix(std::str::from_utf8(digits).ok()?, radix).ok()
}
