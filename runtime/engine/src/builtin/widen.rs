//! What a model may pass beyond what the API takes.
//!
//! A bundle stores the schema of what the API takes, and arguments are checked against that once
//! they are converted. The other spellings are added only when a schema is shown, because some
//! depend on how the server was started.

use std::collections::HashSet;

use serde_json::{Map, Value, json};

use tenon_bundle::{MAX_SCHEMA_BYTES, append_description, is_long_format, json_len, names_base64};

const PATH_OF_A_FILE: &str = "Or give its `path` in the user's folder.";
const PATH_FOR_BASE64: &str = "Or {\"path\": FILE} in the user's folder, which is sent as base64.";
/// The most that one value's schema grows by.
const MAX_GROWTH: usize = 192;

/// Adds to an input schema the other ways in which an argument may be given:
///
/// - a 64-bit integer as text, since JavaScript clients round it as a number;
/// - with `offer_paths`, `{"path": …}` for a file or a base64 field.
pub fn widen_for_model(schema: &mut Map<String, Value>, offer_paths: bool) {
    let mut widener = Widener {
        offer_paths,
        room: MAX_SCHEMA_BYTES.saturating_sub(json_len(schema)),
    };
    widener.widen(schema);
}

/// Shows each required input that has a default as optional. One in a variant stays required, since
/// it is often the tag that says which variant is meant.
///
/// `is_withheld` names the arguments whose defaults will not be filled in. It is asked only about
/// one that has any.
pub fn make_defaults_optional(schema: &mut Map<String, Value>, is_withheld: &dyn Fn(&str) -> bool) {
    if let Some(Value::Object(items)) = schema.get_mut("items") {
        make_defaults_optional(items, is_withheld);
    }
    let Some(Value::Object(fields)) = schema.get_mut("properties") else {
        return;
    };
    let mut defaulted = HashSet::new();
    for (name, field) in fields {
        let Some(field) = field.as_object_mut() else {
            continue;
        };
        make_defaults_optional(field, &|_| is_withheld(name));
        if field.get("default").is_some_and(|value| !value.is_null()) {
            defaulted.insert(name.clone());
        }
    }
    let Some(Value::Array(required)) = schema.get_mut("required") else {
        return;
    };
    required.retain(|name| {
        let name = name.as_str().unwrap_or_default();
        !defaulted.contains(name) || is_withheld(name)
    });
    if required.is_empty() {
        schema.shift_remove("required");
    }
}

struct Widener {
    offer_paths: bool,
    room: usize,
}

impl Widener {
    fn widen(&mut self, schema: &mut Map<String, Value>) {
        for (key, value) in schema.iter_mut() {
            match (key.as_str(), value) {
                ("properties", Value::Object(fields)) => self.widen_each(fields.values_mut()),
                ("anyOf", Value::Array(variants)) => self.widen_each(variants.iter_mut()),
                ("items" | "additionalProperties", Value::Object(part)) => self.widen(part),
                _ => {}
            }
        }
        if self.room < MAX_GROWTH || schema.contains_key("enum") {
            return;
        }
        if is_long_integer(schema) {
            add_type(schema, "string");
            self.room -= r#"[,"string"]"#.len();
        } else if self.offer_paths && offer_path(schema) {
            self.room -= MAX_GROWTH;
        }
    }

    fn widen_each<'a>(&mut self, parts: impl Iterator<Item = &'a mut Value>) {
        for part in parts.filter_map(Value::as_object_mut) {
            self.widen(part);
        }
    }
}

fn is_long_integer(schema: &Map<String, Value>) -> bool {
    // A bound past 2^53 is never written, so any that is here is small.
    is_long_format(text_at(schema, "format"))
        && has_type(schema, "integer")
        && !schema.contains_key("maximum")
}

/// Says whether the schema is a file or a base64 field.
fn offer_path(schema: &mut Map<String, Value>) -> bool {
    let format = text_at(schema, "format");
    if format == "binary" && !schema.contains_key("type") {
        let variants = schema.get_mut("anyOf").and_then(Value::as_array_mut);
        for variant in variants.into_iter().flatten() {
            if let Some(Value::Object(keys)) = variant.get_mut("properties") {
                keys.insert("path".into(), json!({"type": "string"}));
            }
        }
        append_description(schema, PATH_OF_A_FILE);
        return true;
    }
    if has_type(schema, "string") && names_base64(format, text_at(schema, "description")) {
        add_type(schema, "object");
        schema.insert("properties".into(), json!({"path": {"type": "string"}}));
        append_description(schema, PATH_FOR_BASE64);
        return true;
    }
    false
}

fn text_at<'a>(schema: &'a Map<String, Value>, key: &str) -> &'a str {
    schema.get(key).and_then(Value::as_str).unwrap_or_default()
}

fn has_type(schema: &Map<String, Value>, name: &str) -> bool {
    match schema.get("type") {
        Some(Value::Array(names)) => names.iter().any(|known| known == name),
        Some(only) => only == name,
        None => false,
    }
}

fn add_type(schema: &mut Map<String, Value>, name: &str) {
    if has_type(schema, name) {
        return;
    }
    match schema.get_mut("type") {
        Some(Value::Array(names)) => names.push(name.into()),
        Some(only) => *only = json!([only.take(), name]),
        None => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn widened(mut schema: Value, offer_paths: bool) -> Value {
        widen_for_model(schema.as_object_mut().unwrap(), offer_paths);
        schema
    }

    #[test]
    fn only_an_unbounded_long_integer_admits_text() {
        let long = json!({"type": "integer", "format": "int64"});
        let bounded = json!({"type": "integer", "format": "int64", "maximum": 100});
        let fields = json!({"ids": {"type": "array", "items": long}, "size": bounded});
        let shown = widened(json!({"properties": fields}), false);
        assert_eq!(
            shown["properties"]["ids"]["items"]["type"],
            json!(["integer", "string"])
        );
        assert_eq!(shown["properties"]["size"], bounded);
    }

    #[test]
    fn a_path_is_offered_only_with_a_folder() {
        let content = json!({"type": "string", "format": "byte"});
        assert_eq!(widened(content.clone(), false), content);
        assert_eq!(
            widened(content, true)["properties"],
            json!({"path": {"type": "string"}})
        );
    }
}
