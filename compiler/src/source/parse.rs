//! Turns a document's bytes into text, and its text into a value.

use serde_json::Value;

use super::yaml;
use crate::diagnostics::Code;

/// Both parsers stop here.
const MAX_NESTING: usize = 128;

#[derive(Default)]
pub struct Parsed {
    pub root: Value,
    pub is_json: bool,
    pub duplicate_keys: Vec<(String, usize)>,
}

pub struct Fault {
    pub code: Code,
    pub message: String,
    pub hint: &'static str,
    pub offset: usize,
}

/// The text, and the fault if some bytes were not text.
pub fn decode(bytes: &[u8]) -> (String, Option<Fault>) {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    let fault = malformed.then(|| Fault {
        code: Code::Syntax,
        message: "the file is not UTF-8 text".to_owned(),
        hint: "save it as UTF-8 and try again",
        offset: text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0),
    });
    (text.into_owned(), fault)
}

pub fn parse(text: &str) -> Result<Parsed, Fault> {
    parse_either(text).map_err(|fault| match fault.code {
        Code::Syntax => Fault {
            hint: likely_cause(text, fault.offset).unwrap_or(fault.hint),
            ..fault
        },
        _ => fault,
    })
}

/// What pasting leaves behind, and a parser's own message does not name.
fn likely_cause(text: &str, offset: usize) -> Option<&'static str> {
    let (before, after) = text.split_at(text.floor_char_boundary(offset));
    let near: Vec<_> = before
        .rsplit('\n')
        .take(3)
        .chain(after.lines().take(2))
        .collect();
    let is_json = text.trim_start().starts_with(['{', '[']);
    if text.trim_start().starts_with("```") {
        Some("remove the ``` lines around the document")
    } else if near.iter().any(|line| line.contains('\u{a0}')) {
        Some("there is a no-break space here or just before; replace it with an ordinary one")
    } else if near
        .iter()
        .any(|line| line.trim_start().starts_with("//") || line.trim_start().starts_with("/*"))
    {
        Some("JSON has no comments; remove them")
    } else {
        (!is_json && near.iter().any(|line| line.starts_with('\t')))
            .then_some("YAML is indented with spaces, not tabs")
    }
}

fn parse_either(text: &str) -> Result<Parsed, Fault> {
    if !text.trim_start().starts_with(['{', '[']) {
        return parse_yaml(text);
    }
    match serde_json::from_str(text) {
        Ok(root) => Ok(Parsed {
            root,
            is_json: true,
            duplicate_keys: Vec::new(),
        }),
        Err(error) => {
            let fault = json_fault(text, &error);
            // YAML's flow style looks like JSON, and allows trailing commas and bare keys.
            let may_be_yaml = error.is_syntax() && fault.code == Code::Syntax;
            may_be_yaml
                .then(|| parse_yaml(text).ok())
                .flatten()
                .ok_or(fault)
        }
    }
}

/// Reads a small JSON or YAML file, such as a test case, as leniently as a spec.
pub fn parse_data(bytes: &[u8]) -> Result<Value, String> {
    let (text, fault) = decode(bytes);
    fault
        .map_or_else(|| parse(&text), Err)
        .map(|parsed| parsed.root)
        .map_err(|fault| {
            let line = text[..text.floor_char_boundary(fault.offset)]
                .split('\n')
                .count();
            format!("line {line}: {}; {}", fault.message, fault.hint)
        })
}

fn json_fault(text: &str, error: &serde_json::Error) -> Fault {
    let line_start: usize = text
        .split_inclusive('\n')
        .take(error.line().saturating_sub(1))
        .map(str::len)
        .sum();
    let offset = line_start + error.column().saturating_sub(1);
    let fault = fault("JSON", &error.to_string(), offset);
    if error.is_eof() {
        Fault {
            hint: "the file is cut short; download or export it again",
            ..fault
        }
    } else {
        fault
    }
}

fn parse_yaml(text: &str) -> Result<Parsed, Fault> {
    if let Some(offset) = runaway_brackets(text) {
        return Err(fault("YAML", "recursion limit exceeded", offset));
    }
    match yaml::parse(text) {
        Ok((root, duplicate_keys)) => Ok(Parsed {
            root,
            is_json: false,
            duplicate_keys,
        }),
        Err(error) => Err(fault(
            "YAML",
            &error.to_string(),
            error.location().map_or(0, |at| at.index()),
        )),
    }
}

/// libyaml takes time quadratic in bracket depth before the limit is ever checked.
fn runaway_brackets(text: &str) -> Option<usize> {
    let mut depth = 0_usize;
    text.bytes().position(|byte| {
        match byte {
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        // Far above the limit, since brackets in prose need not balance.
        depth > 40 * MAX_NESTING
    })
}

fn fault(syntax: &str, cause: &str, offset: usize) -> Fault {
    let (code, message, hint) = if cause.contains("recursion limit") {
        (
            Code::LimitExceeded,
            format!("values nest more than {MAX_NESTING} deep"),
            "move inner schemas out and use `$ref`",
        )
    } else if cause.contains(yaml::TOO_MANY_ALIASES) || cause.contains("repetition limit") {
        (
            Code::LimitExceeded,
            yaml::TOO_MANY_ALIASES.to_owned(),
            "use `$ref` in place of repeated aliases",
        )
    } else {
        let cause = cause.split(" at line ").next().unwrap_or(cause);
        (
            Code::Syntax,
            format!("not valid {syntax}: {cause}"),
            "mend the file here or just before, and try again",
        )
    };
    Fault {
        code,
        message,
        hint,
        offset,
    }
}
