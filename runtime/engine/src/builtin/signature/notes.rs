//! What a schema says of a value beyond its type, as a comment.

use indexmap::IndexSet;
use serde_json::Value;
use tenon_bundle::{
    CUT_MARK,
    text::{clip, explains_codes},
};

use super::{inner_schemas, one_or_many};

/// The length of a description that is neither a legend nor says how to pass a file.
const DESCRIPTION_CHARACTERS: usize = 200;
/// Keywords that are shown with their values. A breach of any other gets a clear error.
const KEYWORDS: [&str; 6] = [
    "default",
    "pattern",
    "minimum",
    "maximum",
    "maxLength",
    "maxItems",
];

/// The comment on a field. It speaks for its items and its variants too, which have no line.
pub(super) fn comment(schema: &Value) -> String {
    let mut notes = IndexSet::new();
    let mut pending = vec![schema];
    while let Some(schema) = pending.pop() {
        notes.extend(own_notes(schema));
        pending.extend(Vec::from_iter(inner_schemas(schema)).into_iter().rev());
    }
    Vec::from_iter(notes).join("; ")
}

/// What the schema says that it leaves out, if anything.
pub(super) fn cut(schema: &Value) -> Option<&str> {
    let (_, marked) = schema["description"].as_str()?.split_once(CUT_MARK)?;
    Some(marked.rsplit_once(']')?.0)
}

fn own_notes(schema: &Value) -> Vec<String> {
    let mut notes = Vec::from_iter(words(schema));
    let takes_text = one_or_many(&schema["type"]).iter().any(|it| it == "string");
    if let Some(format) = schema["format"].as_str().filter(|_| takes_text) {
        notes.push(format.to_owned());
    }
    for keyword in KEYWORDS {
        match &schema[keyword] {
            Value::Null => {}
            Value::String(pattern) if keyword == "pattern" => notes.push(format!("/{pattern}/")),
            value => notes.push(format!("{keyword} {}", clip(&value.to_string(), 120))),
        }
    }
    let examples = one_or_many(&schema["examples"])
        .iter()
        .map(Value::to_string);
    let examples = Vec::from_iter(examples).join(", ");
    if !examples.is_empty() && schema.get("enum").is_none() {
        notes.push(format!("e.g. {examples}"));
    }
    notes
}

/// The description, without the mark of a cut, which is shown beside the type.
fn words(schema: &Value) -> Option<String> {
    let mut words = schema["description"].as_str()?.to_owned();
    if let Some(cut) = cut(schema) {
        words = words.replace(&format!("{CUT_MARK}{cut}]"), "");
    }
    let words = words.trim().trim_end_matches('.');
    let is_a_file = schema["format"] == "binary" || schema["properties"].get("path").is_some();
    // These are of no use in part.
    if is_a_file || schema.get("enum").is_some() || explains_codes(words) {
        return Some(words.to_owned()).filter(|words| !words.is_empty());
    }
    Some(clip(words, DESCRIPTION_CHARACTERS).into_owned()).filter(|words| !words.is_empty())
}
