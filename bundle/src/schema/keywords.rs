//! The keywords of one shape that hold no other schema, at a chosen level of detail.

use serde_json::{Map, Value};

use super::{CUT_MARK, MAX_SCHEMA_BYTES, json_len};
use crate::{
    Shape, Type,
    shape::is_exact_in_javascript,
    text::{clip, explains_codes, plain},
};

const MAX_CHOICES_BYTES: usize = 3000;
/// How many values of an enum are named when the whole of it has no room.
const SAMPLE_CHOICES: usize = 12;

/// How much is said about a value, from most to least.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Detail {
    Whole,
    Full,
    Brief,
    Terse,
    Bare,
}

impl Detail {
    fn description_characters(self, shape: &Shape) -> usize {
        match self {
            Self::Whole => 2000,
            Self::Full => 700,
            // What a value's codes mean is of no use in part.
            Self::Brief | Self::Terse if explains_codes(&shape.description) => 700,
            Self::Brief if !shape.choices.is_empty() => 700,
            Self::Brief => 200,
            Self::Terse => 60,
            Self::Bare => 0,
        }
    }

    fn choices_bytes(self) -> usize {
        match self {
            Self::Whole => MAX_SCHEMA_BYTES / 2,
            Self::Full => MAX_CHOICES_BYTES,
            Self::Brief => MAX_CHOICES_BYTES / 2,
            Self::Terse | Self::Bare => MAX_CHOICES_BYTES / 10,
        }
    }
}

/// The schema of `shape` without its fields, items and variants.
pub(super) fn own_keywords(shape: &Shape, detail: Detail) -> Map<String, Value> {
    let mut schema = Map::new();
    if let [only] = shape.types.as_slice() {
        schema.insert("type".into(), only.as_str().into());
    } else if !shape.types.is_empty() {
        let names = shape.types.iter().map(|kind| kind.as_str());
        schema.insert("type".into(), names.collect());
    }
    let characters = detail.description_characters(shape);
    if characters > 0 && !shape.description.is_empty() {
        let description = clip(&shape.description, characters);
        schema.insert("description".into(), description.into());
    }
    add_choices(&mut schema, &shape.choices, detail);
    for (key, value) in &shape.keywords {
        if detail == Detail::Bare && key != "format" {
            continue;
        }
        // A client rounds 2^63 - 1 up, and its model's API then refuses the whole conversation.
        if is_exact_in_javascript(value) {
            schema.insert(key.clone(), value.clone());
        }
    }
    if shape.is(Type::Array) {
        schema.insert("items".into(), Map::new().into());
    }
    schema
}

fn add_choices(schema: &mut Map<String, Value>, choices: &[Value], detail: Detail) {
    if choices.is_empty() {
        return;
    }
    if json_len(&choices) <= detail.choices_bytes() && choices.iter().all(is_exact_in_javascript) {
        schema.insert("enum".into(), choices.into());
    } else if detail != Detail::Bare {
        let sample: Vec<_> = choices.iter().take(SAMPLE_CHOICES).map(plain).collect();
        let sample = sample.join(", ");
        let note = format!(
            "{CUT_MARK}one of {} values: {}]",
            choices.len(),
            clip(&sample, 200)
        );
        append_description(schema, &note);
    }
}

/// Adds a sentence to a schema's description.
pub fn append_description(schema: &mut Map<String, Value>, text: &str) {
    let description = match schema.get("description").and_then(Value::as_str) {
        Some(before) => format!("{before} {text}"),
        None => text.to_owned(),
    };
    schema.insert("description".into(), description.into());
}
