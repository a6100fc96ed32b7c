//! Holds a hand-written file to its JSON Schema: every fault at once, each with its place.
//!
//! It also mends what people really type: another letter case, an unquoted number, a quoted
//! boolean, one value where a list belongs.

use serde_json::{Map, Value};
use tenon_bundle::{
    Type,
    text::{plain, suggest},
};

use crate::diagnostics::{Code, Diagnostics};

/// A copy of `node` that fits `schema`, without the parts that cannot.
pub fn conform(node: &Value, schema: &Value, diagnostics: &Diagnostics) -> Option<Value> {
    let mut choices = Vec::new();
    flatten(schema, &mut choices);
    if choices.iter().any(|choice| choice.get("type").is_none()) {
        return Some(node.clone());
    }
    let accepting = |kind: &str| choices.iter().copied().find(|choice| accepts(choice, kind));
    let mended = match node {
        Value::Object(object) => {
            accepting("object").map(|schema| fields(node, object, schema, diagnostics))
        }
        Value::Null => {
            accepting("object").map(|schema| fields(node, &Map::new(), schema, diagnostics))
        }
        Value::Array(list) => accepting("array").map(|schema| {
            Some(
                list.iter()
                    .filter_map(|item| conform(item, &schema["items"], diagnostics))
                    .collect(),
            )
        }),
        _ => scalar(node, &choices, diagnostics),
    };
    let as_list = || {
        let schema = accepting("array").filter(|_| !node.is_null())?;
        Some(conform(node, &schema["items"], diagnostics).map(|item| Value::Array(vec![item])))
    };
    mended.or_else(as_list).unwrap_or_else(|| {
        let wanted = WORDS
            .iter()
            .filter(|(kind, _)| accepting(kind).is_some())
            .map(|(_, words)| *words);
        let wanted = wanted.collect::<Vec<_>>().join(" or ");
        let fault = Code::InvalidValue.at(
            node,
            format!("expected {wanted}, found {}", Type::of(node).as_str()),
        );
        let is_bare_template = node.is_object() && accepting("string").is_some();
        let hint = if is_bare_template {
            "put quotes around text that starts with `{` or holds `: `"
        } else {
            ""
        };
        diagnostics.push(fault.hint(hint));
        None
    })
}

const WORDS: [(&str, &str); 5] = [
    ("string", "text"),
    ("integer", "a whole number"),
    ("boolean", "true or false"),
    ("array", "a list"),
    ("object", "keys and values"),
];

fn flatten<'s>(schema: &'s Value, choices: &mut Vec<&'s Value>) {
    match schema
        .get("anyOf")
        .or(schema.get("oneOf"))
        .and_then(Value::as_array)
    {
        Some(union) => union.iter().for_each(|choice| flatten(choice, choices)),
        None => choices.push(schema),
    }
}

fn accepts(schema: &Value, kind: &str) -> bool {
    schema["type"] == kind
        || schema["type"]
            .as_array()
            .is_some_and(|kinds| kinds.iter().any(|one| one == kind))
}

fn folded(word: &str) -> String {
    word.replace(['-', '_'], "").to_lowercase()
}

/// Nothing if no choice takes such a scalar; an inner nothing if its fault was reported.
fn scalar(node: &Value, choices: &[&Value], diagnostics: &Diagnostics) -> Option<Option<Value>> {
    let text = plain(node);
    let invalid = |message: String, hint: String| {
        diagnostics.push(Code::InvalidValue.at(node, message).hint(hint));
        None
    };
    let listed = choices.iter().flat_map(|choice| {
        choice["enum"]
            .as_array()
            .into_iter()
            .flatten()
            .chain(choice.get("const"))
    });
    let words: Vec<&str> = listed.filter_map(Value::as_str).collect();
    if !words.is_empty() {
        let word = words
            .iter()
            .find(|word| folded(word) == folded(&text))
            .map(|word| Value::from(*word));
        return Some(word.or_else(|| {
            invalid(
                format!("`{text}` is not allowed here"),
                suggest(&text, words.clone()),
            )
        }));
    }
    choices.iter().find_map(|choice| {
        if accepts(choice, "string") {
            Some(Some(text.as_ref().into()))
        } else if accepts(choice, "boolean") {
            crate::source::json::flag(node).map(|flag| Some(flag.into()))
        } else if accepts(choice, "integer") {
            let number: u64 = text.trim_end_matches(".0").parse().ok()?;
            let (low, high) = (
                choice["minimum"].as_u64().unwrap_or(0),
                choice["maximum"].as_u64().unwrap_or(u32::MAX.into()),
            );
            let in_range = (low..=high).contains(&number).then(|| number.into());
            Some(in_range.or_else(|| {
                invalid(
                    format!("{number} is out of range"),
                    format!("use {low} to {high}"),
                )
            }))
        } else {
            None
        }
    })
}

fn fields(
    node: &Value,
    object: &Map<String, Value>,
    schema: &Value,
    diagnostics: &Diagnostics,
) -> Option<Value> {
    let known = schema["properties"].as_object().into_iter().flatten();
    let mut clean = Map::new();
    let mut given = Vec::new();
    for (key, value) in object {
        match (
            known.clone().find(|(name, _)| folded(name) == folded(key)),
            &schema["additionalProperties"],
        ) {
            // A key with nothing after it is as good as absent.
            (Some(_), _) if value.is_null() => {}
            (Some((name, _)), _) if given.contains(&name) => {
                diagnostics.push(
                    Code::UnknownKey
                        .at(value, format!("`{name}` is given twice"))
                        .hint("remove one"),
                );
            }
            (Some((name, schema)), _) => {
                given.push(name);
                clean
                    .extend(conform(value, schema, diagnostics).map(|value| (name.clone(), value)));
            }
            (None, Value::Bool(false)) => {
                let hint = suggest(key, known.clone().map(|(name, _)| name.as_str()));
                diagnostics.push(
                    Code::UnknownKey
                        .at(value, format!("unknown key `{key}`"))
                        .hint(hint),
                );
            }
            (None, schema) => {
                clean.extend(conform(value, schema, diagnostics).map(|value| (key.clone(), value)))
            }
        }
    }
    let required = schema["required"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str);
    let missing: Vec<_> = required.filter(|name| !clean.contains_key(*name)).collect();
    for name in missing
        .iter()
        .filter(|name| !given.iter().any(|given| given == *name))
    {
        diagnostics.push(
            Code::InvalidValue
                .at(node, format!("`{name}` is missing"))
                .hint(format!("add `{name}:` here")),
        );
    }
    missing.is_empty().then_some(clean.into())
}
