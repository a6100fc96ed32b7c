//! Reads JSON values as leniently as people write them: quoted or not, one or a list.

use std::borrow::Cow;

use serde_json::Value;
use tenon_bundle::{Type, text::plain};

/// The keys and values of an object; nothing for any other value.
pub fn entries(node: &Value) -> impl Iterator<Item = (&String, &Value)> {
    node.as_object().into_iter().flatten()
}

/// The items of a list; a lone value is a list of one.
pub fn items(node: &Value) -> &[Value] {
    match node {
        Value::Array(list) => list,
        Value::Null => &[],
        single => std::slice::from_ref(single),
    }
}

/// A scalar as text, whether or not it was quoted; empty for anything else.
pub fn text(node: &Value) -> Cow<'_, str> {
    match node {
        Value::Object(_) | Value::Array(_) => "".into(),
        scalar => plain(scalar),
    }
}

/// A boolean, whether or not it was quoted.
pub fn flag(node: &Value) -> Option<bool> {
    match node {
        Value::Bool(flag) => Some(*flag),
        Value::String(word) => match word.to_ascii_lowercase().as_str() {
            "true" | "yes" => Some(true),
            "false" | "no" => Some(false),
            _ => None,
        },
        _ => None,
    }
}

/// `value` as one of `types`, where quoting or the lack of it is all that differs.
pub fn as_type(value: &Value, types: &[Type]) -> Option<Value> {
    if has_type(value, types) {
        return Some(value.clone());
    }
    let retyped = match value {
        Value::String(quoted) => serde_json::from_str(quoted).ok()?,
        Value::Number(_) | Value::Bool(_) => Value::String(value.to_string()),
        _ => return None,
    };
    has_type(&retyped, types).then_some(retyped)
}

fn has_type(value: &Value, types: &[Type]) -> bool {
    let kind = Type::of(value);
    types.is_empty()
        || types.contains(&kind)
        || (kind == Type::Integer && types.contains(&Type::Number))
}
