//! Values of records: when two are the same, where a record is in its reply, and what people read.

use serde_json::{Map, Value};
use tenon_bundle::{
    text::{clip, folded, is_among, plain},
    untagged,
};

use crate::{answer::REDACTED, mask::MASK};

pub(super) type ApiRecord = Map<String, Value>;

/// The best first.
const NAMES: &str = "displayname recname name fullname title subject label summary number orderno no \
    code sku reference login username email";
const ENVELOPES: &str = "data d result";
const BESIDE_AN_ENVELOPE: &str = "code msg message success ok status meta links included error errors \
    timestamp requestid traceid jsonapi";
const MAX_NAME_CHARACTERS: usize = 120;

/// Whether writing `new` would leave a field that reads as `old` as it is.
pub(super) fn same(old: &Value, new: &Value) -> bool {
    match (old, new) {
        (Value::Array(old), Value::Array(new)) => {
            old.len() == new.len() && old.iter().zip(new).all(|(old, new)| same(old, new))
        }
        (Value::Array(_), _) => related_id(old).is_some_and(|id| id == new),
        (_, Value::Array(_)) => related_id(new).is_some_and(|id| id == old),
        (Value::String(old), Value::String(new)) => old == new,
        // Some databases have no other way to keep a truth.
        (Value::Bool(truth), Value::Number(number))
        | (Value::Number(number), Value::Bool(truth)) => number.as_u64() == Some(u64::from(*truth)),
        _ => old == new || amount(old).is_some_and(|old| Some(old) == amount(new)),
    }
}

/// The digits of a number, however it is written, without the zeros that end a fraction.
pub(super) fn amount(value: &Value) -> Option<&str> {
    let digits = match value {
        Value::Number(number) => number.as_str(),
        Value::String(text) => text,
        _ => value
            .get("decimal")
            .filter(|_| is_tagged(value))?
            .as_str()?,
    };
    match digits.contains('.') && !digits.contains(['e', 'E']) {
        true => Some(digits.trim_end_matches('0').trim_end_matches('.')),
        false => Some(digits),
    }
}

/// Whether a field of this name can be what a path picks its record by.
pub(super) fn may_be_a_key(name: &str) -> bool {
    let name = folded(name);
    let mut endings = NAMES.split_whitespace().chain(["id", "key", "slug", "ref"]);
    endings.any(|ending| name.ends_with(ending))
}

/// The id of a relation that is read as `[id, name]`.
pub(super) fn related_id(value: &Value) -> Option<&Value> {
    match value.as_array()?.as_slice() {
        [id @ Value::Number(_), Value::String(_)] => Some(id),
        _ => None,
    }
}

/// Whether an object is one value, such as an amount or a date, that JSON has no type for.
pub(super) fn is_tagged(value: &Value) -> bool {
    value.get("__class__").is_some()
}

/// The fields of a value that has any.
pub(super) fn inner_fields(value: &Value) -> Option<&ApiRecord> {
    let fields = value.as_object()?;
    (!fields.is_empty() && !is_tagged(value)).then_some(fields)
}

/// Whether it is what an API leaves in a field that it has cleared.
pub(super) fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => true,
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) if !is_tagged(value) => fields.values().all(is_blank),
        _ => matches!(amount(value), Some("" | "0")),
    }
}

/// Whether Tenon has put something in the place of any part of it.
pub(super) fn is_hidden(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains(REDACTED) || text.contains(MASK),
        Value::Array(items) => items.iter().any(is_hidden),
        Value::Object(fields) => fields.values().any(is_hidden),
        _ => false,
    }
}

/// Whether it is a list of records, or of commands that change some.
pub(super) fn holds_rows(value: &Value) -> bool {
    let mut items = value.as_array().into_iter().flatten();
    items.any(|item| item.is_object() || item.is_array())
}

pub(super) fn get<'r>(record: &'r ApiRecord, at: &[String]) -> Option<&'r Value> {
    let (first, rest) = at.split_first()?;
    rest.iter()
        .try_fold(record.get(first)?, |inner, key| inner.get(key))
}

/// Puts `value` at its place, making the objects on the way.
pub(super) fn set(record: &mut ApiRecord, at: &[String], value: Value) {
    match at {
        [] => {}
        [key] => drop(record.insert(key.clone(), value)),
        [key, rest @ ..] => {
            let slot = record.entry(key).or_insert(Value::Null);
            let mut inner = match slot.take() {
                Value::Object(inner) => inner,
                _ => Map::new(),
            };
            set(&mut inner, rest, value);
            *slot = inner.into();
        }
    }
}

/// Gives `record` each field of `newer`, at any depth.
pub(super) fn merge(record: &mut ApiRecord, newer: &ApiRecord) {
    for (key, value) in newer {
        match (record.get_mut(key), inner_fields(value)) {
            (Some(Value::Object(inner)), Some(newer)) => merge(inner, newer),
            _ => drop(record.insert(key.clone(), value.clone())),
        }
    }
}

/// The key of what `reply` only wraps.
pub(super) fn envelope(reply: &ApiRecord) -> Option<&String> {
    let is_aside = |key: &String| is_among(BESIDE_AN_ENVELOPE, &folded(key));
    let mut others = reply.keys().filter(|key| !is_aside(key));
    let (key, None) = (others.next()?, others.next()) else {
        return None;
    };
    let is_alone = reply.len() == 1 && reply.get(key)?.is_object();
    (is_alone || is_among(ENVELOPES, key)).then_some(key)
}

/// What is inside a reply's envelopes.
pub(super) fn unwrapped(reply: &Value) -> &Value {
    let inner = reply.as_object().and_then(|it| it.get(envelope(it)?));
    inner.map_or(reply, unwrapped)
}

/// The record in a reply, in the same envelope as what is `sent`, if that has one.
pub(super) fn aligned(mut reply: ApiRecord, sent: &ApiRecord) -> ApiRecord {
    let shares_keys =
        |reply: &ApiRecord, sent: &ApiRecord| sent.keys().any(|it| reply.contains_key(it));
    if let Some(key) = envelope(&reply).filter(|key| !sent.contains_key(*key))
        && let Some(Value::Object(inner)) = reply.get(key)
    {
        reply = inner.clone();
    }
    match envelope(sent).and_then(|key| Some((key, sent.get(key)?.as_object()?))) {
        // An update of one inner object, which the record lacks so far, looks much the same.
        Some((key, inner))
            if !reply.contains_key(key)
                && shares_keys(&reply, inner)
                && (is_among(ENVELOPES, key) || inner.keys().all(|it| reply.contains_key(it))) =>
        {
            Map::from_iter([(key.clone(), reply.into())])
        }
        _ => reply,
    }
}

/// The field that people know a record by, and its value.
pub(super) fn name_of(record: &ApiRecord) -> Option<(String, String)> {
    let inside = envelope(record).and_then(|key| record.get(key));
    if let Some(Value::Object(inner)) = inside.or(record.get("attributes"))
        && let Some(name) = name_of(inner)
    {
        return Some(name);
    }
    let rank = |key: &str| {
        let key = folded(key);
        let place = NAMES.split_whitespace().position(|name| name == key);
        place.or(key.ends_with("name").then_some(usize::MAX))
    };
    let names = record.iter().filter_map(|(key, value)| {
        let text = value.as_str()?.trim();
        (!text.is_empty() && !is_hidden(value)).then_some((rank(key)?, key, text))
    });
    let (_, key, text) = names.min_by_key(|(rank, ..)| *rank)?;
    Some((key.clone(), clip(text, MAX_NAME_CHARACTERS).into_owned()))
}

/// The first few of some fields' names, for a sentence.
pub(super) fn listed(names: &[String]) -> String {
    const NAMED: usize = 3;
    let quoted = names
        .iter()
        .take(NAMED)
        .map(|name| format!("`{}`", clip(name, 60)));
    let first = Vec::from_iter(quoted).join(", ");
    match names.len().saturating_sub(NAMED) {
        0 => first,
        more => format!("{first} and {more} more"),
    }
}

/// A value as a person would write it. Null is no text.
pub(super) fn readable(value: &Value) -> String {
    match (value, untagged(value), related_id(value)) {
        (Value::Null, ..) => String::new(),
        (_, Some(value), _) => plain(&value).into_owned(),
        (_, _, Some(id)) => format!("{} ({id})", plain(&value[1])),
        _ => plain(value).into_owned(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_amount_is_the_same_however_it_is_written_and_a_text_only_as_it_is() {
        let decimal = json!({"__class__": "Decimal", "decimal": "12.50"});
        assert!(same(&json!("12.50"), &json!(12.5)));
        assert!(same(&decimal, &json!(12.5)));
        assert!(same(&json!([7, "Acme"]), &json!(7)));
        assert!(!same(&json!("1.10"), &json!("1.1")));
        assert!(!same(&json!("007"), &json!(7)));
        assert!(!same(&json!(100), &json!(1)));
        assert!(!same(&json!(null), &json!("")));
    }
}
