//! Turns a document's bytes into text, and its text into a value.

use base64::{Engine, prelude::BASE64_STANDARD};
use encoding_rs::Encoding;
use serde_json::Value;
use tenon_bundle::text::{self, Nesting, declared_charset, deeper_than, likely_slip};

use super::{
    Document,
    language::LATE_JSON,
    yaml::{self, YamlCause, YamlKey},
};
use crate::diagnostics::{Code, Diagnostic};

/// Both parsers stop here.
const MAX_NESTING: usize = 128;

/// The data in a text.
pub struct ParsedData {
    pub root: Value,
    pub is_json: bool,
    pub duplicate_keys: Vec<YamlKey>,
    pub misindented_keys: Vec<YamlKey>,
}

/// A problem at an offset in a text.
pub struct TextFault {
    code: Code,
    message: String,
    hint: String,
    offset: usize,
}

impl TextFault {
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
pub fn decode(bytes: &[u8], charset: Option<&'static Encoding>) -> (String, Option<TextFault>) {
    let decoded = text::decode(bytes, charset.or(declared_charset(bytes)));
    let hint = "save it as UTF-8 and try again";
    let fault = |offset| TextFault::new(Code::Syntax, "the file is not UTF-8 text", hint, offset);
    (decoded.text.into_owned(), decoded.lost_at.map(fault))
}

/// Reads JSON or YAML. A document inside a JSON string replaces `text`, since places are in it.
pub fn parse(text: &mut String) -> Result<ParsedData, TextFault> {
    if let Some(inner) = unquoted(text) {
        *text = inner;
    }
    match parse_either(text) {
        Err(fault) if fault.code == Code::Syntax => Err(with_likely_cause(fault, text)),
        result => result,
    }
}

/// Why [`parse_data`] gave no value.
#[derive(Debug, thiserror::Error)]
#[error("line {line}: {message}; {hint}")]
pub struct DataError {
    line: usize,
    message: String,
    hint: String,
}

/// Reads a small JSON or YAML file, such as a test case, as leniently as a spec.
pub fn parse_data(bytes: &[u8]) -> Result<Value, DataError> {
    let (mut text, not_text) = decode(bytes, None);
    let fault = match not_text {
        Some(fault) => fault,
        None => match parse(&mut text) {
            Ok(parsed) => return Ok(parsed.root),
            Err(fault) => fault,
        },
    };
    let before = &text[..text.floor_char_boundary(fault.offset)];
    Err(DataError {
        line: before.split('\n').count(),
        message: fault.message,
        hint: fault.hint,
    })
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

fn parse_either(text: &str) -> Result<ParsedData, TextFault> {
    if !looks_like_json(text) && !LATE_JSON.is_match(text) {
        return parse_yaml(text);
    }
    let error = match serde_json::from_str(text) {
        Ok(root) => {
            return Ok(ParsedData {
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
        && !parsed.root.is_string()
    {
        return Ok(parsed);
    }
    Err(fault)
}

fn json_fault(text: &str, error: &serde_json::Error) -> TextFault {
    let lines_before = text
        .split_inclusive('\n')
        .take(error.line().saturating_sub(1));
    let offset = lines_before.map(str::len).sum::<usize>() + error.column().saturating_sub(1);
    if deeper_than(text, MAX_NESTING - 1, Nesting::Json).is_some_and(|at| at <= offset) {
        return TextFault::too_deep(offset);
    }
    let mut fault = TextFault::syntax("JSON", error, offset);
    if error.is_eof() {
        fault.hint = "the file is cut short; download or export it again".to_owned();
    }
    fault
}

fn parse_yaml(text: &str) -> Result<ParsedData, TextFault> {
    // libyaml takes time quadratic in bracket depth before the limit is ever checked. This is far
    // above the limit, since brackets in prose need not balance.
    if let Some(offset) = deeper_than(text, 40 * MAX_NESTING, Nesting::Yaml) {
        return Err(TextFault::too_deep(offset));
    }
    let failure = match yaml::parse(text, MAX_NESTING) {
        Ok(parsed) => return Ok(parsed),
        Err(failure) => failure,
    };
    let offset = failure.error.location().map_or(0, |at| at.index());
    Err(match failure.cause {
        YamlCause::Syntax => TextFault::syntax("YAML", &failure.error, offset),
        YamlCause::TooDeep => TextFault::too_deep(offset),
        YamlCause::TooManyAliases => TextFault::new(
            Code::LimitExceeded,
            "aliases expand to far more than the file holds",
            "use `$ref` in place of repeated aliases",
            offset,
        ),
    })
}

fn with_likely_cause(mut fault: TextFault, text: &str) -> TextFault {
    if let Some(slip) = likely_slip(text, fault.offset) {
        fault.offset = slip.offset;
        fault.message = slip.problem.unwrap_or(fault.message);
        fault.hint = slip.fix.to_owned();
    }
    fault
}
