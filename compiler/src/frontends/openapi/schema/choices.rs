//! Enums: the values that every part of a schema allows, and what each value means.

use std::collections::HashSet;

use serde_json::Value;
use tenon_bundle::{
    Shape, Type,
    text::{clip, folded, plain},
};

use super::{items, keywords::MAX_DESCRIPTION, prose};
use crate::{
    prose::{plain_text, sentences},
    source::json::as_type,
};

/// Where generators put the names of an enum's values, and their descriptions.
const NAME_KEYS: [&str; 4] = [
    "x-enum-varnames",
    "x-enumNames",
    "x-enum-names",
    "x-enumvarnames",
];
const DESCRIPTION_KEYS: [&str; 4] = [
    "x-enum-descriptions",
    "x-enumDescriptions",
    "enumDescriptions",
    "x-enum-comments",
];
const MAX_MEANING: usize = 80;

/// The values that all of `nodes` allow; none if no node lists any.
pub fn allowed(nodes: &[&Value]) -> Vec<Value> {
    let mut allowed: Vec<Value> = Vec::new();
    for node in nodes {
        let listed = listed_by(node);
        if listed.is_empty() {
            continue;
        }
        let spellings: HashSet<_> = listed.iter().map(plain).collect();
        if allowed.iter().any(|one| spellings.contains(&plain(one))) {
            allowed.retain(|one| spellings.contains(&plain(one)));
        } else if allowed.is_empty() || node.get("const").is_some() {
            allowed = listed.to_vec();
        } else {
            // No value fits both. The author meant one to replace the other, and the API knows which.
            allowed.extend_from_slice(listed);
        }
    }
    allowed
}

fn listed_by(node: &Value) -> &[Value] {
    match node.get("const") {
        Some(only) => std::slice::from_ref(only),
        None => items(&node["enum"]),
    }
}

/// Reads a union of constants as an enum, and says whether it was one.
pub fn add_constants(shape: &mut Shape, variants: &[&Value]) -> bool {
    let mut constants = Vec::new();
    let mut meanings = Vec::new();
    for variant in variants {
        let [constant] = listed_by(variant) else {
            return false;
        };
        constants.push(constant.clone());
        meanings.extend(meaning(
            constant,
            &variant["title"],
            &variant["description"],
        ));
    }
    if shape.choices.is_empty() {
        shape.choices = constants;
    }
    describe(shape, &meanings);
    true
}

/// Adds to the description what the spec's extensions say that each value means.
pub fn add_meanings(shape: &mut Shape, nodes: &[&Value]) {
    let offered: HashSet<_> = shape.choices.iter().map(plain).collect();
    let mut meanings = Vec::new();
    for node in nodes {
        let names = first_of(node, &NAME_KEYS);
        let descriptions = first_of(node, &DESCRIPTION_KEYS);
        for (index, value) in items(&node["enum"]).iter().enumerate() {
            if offered.contains(&plain(value)) {
                let name = entry_for(names, index, value, &Value::Null);
                let description = entry_for(descriptions, index, value, name);
                meanings.extend(meaning(value, name, description));
            }
        }
        for entry in items(&node["x-ms-enum"]["values"]) {
            if offered.contains(&plain(&entry["value"])) {
                meanings.extend(meaning(
                    &entry["value"],
                    &entry["name"],
                    &entry["description"],
                ));
            }
        }
        if !meanings.is_empty() {
            break;
        }
    }
    describe(shape, &meanings);
}

fn first_of<'v>(node: &'v Value, keys: &[&str]) -> &'v Value {
    let found = keys.iter().find_map(|key| node.get(key));
    found.unwrap_or(&Value::Null)
}

/// An extension is a list in the enum's order, or a map from the value or from its name.
fn entry_for<'v>(extension: &'v Value, index: usize, value: &Value, name: &Value) -> &'v Value {
    let Value::Object(map) = extension else {
        return &extension[index];
    };
    let by_value = map.get(plain(value).as_ref());
    let by_name = map.get(plain(name).as_ref());
    by_value.or(by_name).unwrap_or(&Value::Null)
}

/// `10 = Unpaid (waits for money)`, or nothing if the words only repeat the value.
fn meaning(value: &Value, name: &Value, description: &Value) -> Option<String> {
    let value = plain(value);
    let mut name = prose(name, MAX_MEANING);
    let description = prose(description, MAX_MEANING);
    // Go's generators put the type before the value: `StateOpen` for "open".
    let is_a_word = value.contains(char::is_alphabetic) && value.len() > 2;
    if is_a_word && folded(&name).ends_with(&folded(&value)) {
        name.clear();
    }
    let description = description.trim_end_matches('.');
    match (name.as_str(), description) {
        ("", "") => None,
        (words, "") | ("", words) => Some(format!("{value} = {words}")),
        _ => Some(format!("{value} = {name} ({description})")),
    }
}

fn describe(shape: &mut Shape, meanings: &[String]) {
    if meanings.is_empty() {
        return;
    }
    let meanings = meanings.join("; ");
    // The meanings matter more than the end of a long description.
    let room = MAX_DESCRIPTION.saturating_sub(meanings.len()).max(200);
    let before = clip(&shape.description, room);
    shape.description = sentences([before.as_ref(), &clip(&meanings, MAX_DESCRIPTION)]);
}

/// Gives each value the shape's type, and drops repeats. If that cannot be done, the values move
/// to the description, and this is false.
pub fn fit_to_type(shape: &mut Shape) -> bool {
    let takes_null = shape.types.is_empty() || shape.is(Type::Null);
    let mut seen = HashSet::new();
    let mut typed = Vec::new();
    for choice in shape.choices.iter().filter(|choice| !choice.is_null()) {
        let Some(choice) = as_type(choice, &shape.types) else {
            // Often the items' choices, written on the list; still worth telling the model.
            let listed: Vec<_> = shape.choices.iter().take(40).map(plain).collect();
            let listed = plain_text(&format!("Values: {}", listed.join(", ")), 400);
            shape.description = sentences([shape.description.as_str(), &listed]);
            shape.choices.clear();
            return false;
        };
        if seen.insert(choice.to_string()) {
            typed.push(choice);
        }
    }
    if takes_null && shape.choices.contains(&Value::Null) {
        typed.push(Value::Null);
    }
    shape.choices = typed;
    true
}
