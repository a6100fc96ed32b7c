//! Turns a document's bytes into text, and its text into a value.

use base64::{Engine, prelude::BASE64_STANDARD};
use encoding_rs::{Encoding, UTF_8};
use serde_json::Value;

use super::{
    Document,
    yaml::{self, Key},
};
use crate::diagnostics::{Code, Diagnostic};

/// Both parsers stop here.
const MAX_NESTING: usize = 128;

/// The data in a text.
pub struct Parsed {
    pub root: Value,
    pub is_json: bool,
    pub duplicate_keys: Vec<Key>,
    pub misindented_keys: Vec<Key>,
}

/// A problem at an offset in a text.
pub struct Fault {
    code: Code,
    message: String,
    hint: String,
    offset: usize,
}

impl Fault {
    pub fn new(code: Code, message: &str, hint: &str, offset: usize) -> Self {
        Self {
            code,
            message: message.to_owned(),
            hint: hint.to_owned(),
            offset,
        }
    }

    pub fn in_document(self, document: &Document) -> Diagnostic {
        self.code
            .at(document.at(self.offset), self.message)
            .hint(self.hint)
    }

    fn syntax(language: &str, error: &dyn std::error::Error, offset: usize) -> Self {
        // The position is shown apart, so the parser's own copy of it is dropped.
        let cause = error.to_string();
        let cause = cause.split(" at line ").next().unwrap_or_default();
        let message = format!("not valid {language}: {cause}");
        let hint = "mend the file here or just before, and try again";
        Self::new(Code::Syntax, &message, hint, offset)
    }

    fn too_deep(offset: usize) -> Self {
        let message = format!("values nest more than {MAX_NESTING} deep");
        let hint = "move inner schemas out and use `$ref`";
        Self::new(Code::LimitExceeded, &message, hint, offset)
    }
}

/// The text, and the fault if some bytes were not text.
pub fn decode(bytes: &[u8]) -> (String, Option<Fault>) {
    // A download has been decoded already, and its declaration then says what it once was.
    let encoding = match str::from_utf8(bytes) {
        Ok(_) => UTF_8,
        Err(_) => xml_encoding(bytes).unwrap_or(UTF_8),
    };
    let (text, _, malformed) = encoding.decode(bytes);
    if !malformed {
        return (text.into_owned(), None);
    }
    let offset = text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0);
    let hint = "save it as UTF-8 and try again";
    let fault = Fault::new(Code::Syntax, "the file is not UTF-8 text", hint, offset);
    (text.into_owned(), Some(fault))
}

/// The encoding that an XML declaration names.
fn xml_encoding(bytes: &[u8]) -> Option<&'static Encoding> {
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(200)]);
    let (declaration, _) = start.strip_prefix("<?xml")?.split_once("?>")?;
    let (_, rest) = declaration.split_once("encoding")?;
    Encoding::for_label(rest.split(['"', '\'']).nth(1)?.as_bytes())
}

/// Reads JSON or YAML. A document inside a JSON string replaces `text`, since places are in it.
pub fn parse(text: &mut String) -> Result<Parsed, Fault> {
    if let Some(inner) = unquoted(text) {
        *text = inner;
    }
    match parse_either(text) {
        Err(fault) if fault.code == Code::Syntax => Err(with_likely_cause(fault, text)),
        result => result,
    }
}

/// Reads a small JSON or YAML file, such as a test case, as leniently as a spec.
pub fn parse_data(bytes: &[u8]) -> Result<Value, String> {
    let (mut text, not_text) = decode(bytes);
    let fault = match not_text {
        Some(fault) => fault,
        None => match parse(&mut text) {
            Ok(parsed) => return Ok(parsed.root),
            Err(fault) => fault,
        },
    };
    let before = &text[..text.floor_char_boundary(fault.offset)];
    let line = before.split('\n').count();
    Err(format!("line {line}: {}; {}", fault.message, fault.hint))
}

/// An application's own JSON converter wraps springdoc's spec in a string: its text, or the base64
/// of its bytes.
fn unquoted(text: &str) -> Option<String> {
    if !text.trim_start().starts_with('"') {
        return None;
    }
    let inner: String = serde_json::from_str(text).ok()?;
    let inner = match BASE64_STANDARD.decode(&inner) {
        Ok(bytes) => String::from_utf8(bytes).ok()?,
        Err(_) => inner,
    };
    looks_like_json(&inner).then_some(inner)
}

fn looks_like_json(text: &str) -> bool {
    text.trim_start().starts_with(['{', '['])
}

fn parse_either(text: &str) -> Result<Parsed, Fault> {
    if !looks_like_json(text) {
        return parse_yaml(text);
    }
    let error = match serde_json::from_str(text) {
        Ok(root) => {
            return Ok(Parsed {
                root,
                is_json: true,
                duplicate_keys: Vec::new(),
                misindented_keys: Vec::new(),
            });
        }
        Err(error) => error,
    };
    let fault = json_fault(text, &error);
    // YAML's flow style looks like JSON, and allows trailing commas and bare keys.
    if error.is_syntax()
        && fault.code == Code::Syntax
        && let Ok(parsed) = parse_yaml(text)
    {
        return Ok(parsed);
    }
    Err(fault)
}

fn json_fault(text: &str, error: &serde_json::Error) -> Fault {
    let lines_before = text
        .split_inclusive('\n')
        .take(error.line().saturating_sub(1));
    let offset = lines_before.map(str::len).sum::<usize>() + error.column().saturating_sub(1);
    if json_depth(&text.as_bytes()[..text.len().min(offset + 1)]) >= MAX_NESTING {
        return Fault::too_deep(offset);
    }
    let mut fault = Fault::syntax("JSON", error, offset);
    if error.is_eof() {
        fault.hint = "the file is cut short; download or export it again".to_owned();
    }
    fault
}

/// How many lists and objects are open at the end of `json`.
fn json_depth(json: &[u8]) -> usize {
    let mut depth = 0_usize;
    let mut in_string = false;
    let mut bytes = json.iter();
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' => _ = bytes.next(),
            b'[' | b'{' if !in_string => depth += 1,
            b']' | b'}' if !in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    depth
}

fn parse_yaml(text: &str) -> Result<Parsed, Fault> {
    if let Some(offset) = runaway_brackets(text) {
        return Err(Fault::too_deep(offset));
    }
    let failure = match yaml::parse(text, MAX_NESTING) {
        Ok(parsed) => return Ok(parsed),
        Err(failure) => failure,
    };
    let offset = failure.error.location().map_or(0, |at| at.index());
    Err(match failure.cause {
        yaml::Cause::Syntax => Fault::syntax("YAML", &failure.error, offset),
        yaml::Cause::TooDeep => Fault::too_deep(offset),
        yaml::Cause::TooManyAliases => Fault::new(
            Code::LimitExceeded,
            "aliases expand to far more than the file holds",
            "use `$ref` in place of repeated aliases",
            offset,
        ),
    })
}

/// libyaml takes time quadratic in bracket depth before the limit is ever checked.
fn runaway_brackets(text: &str) -> Option<usize> {
    let mut depth = 0_usize;
    for (offset, byte) in text.bytes().enumerate() {
        match byte {
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        // Far above the limit, since brackets in prose need not balance.
        if depth > 40 * MAX_NESTING {
            return Some(offset);
        }
    }
    None
}

/// Names what pasting leaves behind, which a parser's own message does not.
fn with_likely_cause(mut fault: Fault, text: &str) -> Fault {
    let is_json = looks_like_json(text);
    let (before, after) = text.split_at(text.floor_char_boundary(fault.offset));
    let near: Vec<_> = before
        .rsplit('\n')
        .take(3)
        .chain(after.lines().take(2))
        .collect();
    // JSON's parser stops at the character. YAML's checks characters ahead, and gives no position.
    let stray = if is_json {
        let stopped_at = after.starts_with(is_forbidden) || after.starts_with(is_invisible);
        stopped_at.then_some(before.len())
    } else {
        text.find(is_forbidden)
    };
    if let Some(offset) = stray {
        let code_point = text[offset..].chars().next().map_or(0, u32::from);
        fault.offset = offset;
        fault.message = format!("there is a stray character here, U+{code_point:04X}");
        fault.hint = "most editors do not show it; delete it, or retype this part".to_owned();
        return fault;
    }
    let hint = if text.trim_start().starts_with("```") {
        "remove the ``` lines around the document"
    } else if near.iter().any(|line| line.contains('\u{a0}')) {
        "there is a no-break space here or just before; replace it with an ordinary one"
    } else if near.iter().any(|line| is_comment(line)) {
        "JSON has no comments; remove them"
    } else if !is_json && near.iter().any(|line| line.starts_with('\t')) {
        "YAML is indented with spaces, not tabs"
    } else {
        return fault;
    };
    fault.hint = hint.to_owned();
    fault
}

/// Outside YAML 1.2's printable set (section 5.1).
fn is_forbidden(character: char) -> bool {
    let is_spacing = matches!(character, '\t' | '\n' | '\r' | '\u{85}');
    (character.is_control() && !is_spacing) || matches!(character, '\u{fffe}' | '\u{ffff}')
}

/// Looks like a space or like nothing, and is neither to a parser.
pub fn is_invisible(character: char) -> bool {
    matches!(
        character,
        '\u{a0}' | '\u{200b}'
            ..='\u{200f}' | '\u{2028}' | '\u{2029}' | '\u{2060}' | '\u{3000}' | '\u{feff}'
    )
}

fn is_comment(line: &str) -> bool {
    let line = line.trim_start();
    line.starts_with("//") || line.starts_with("/*")
}
