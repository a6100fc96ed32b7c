//! `read_result`'s `grep`: plain text, in any letter case.

use serde_json::{Value, json};
use tenon_bundle::json_len;

use super::{ReadRequest, Remarks};
use crate::answer::{Data, path_to};

const USUAL_LIMIT: usize = 100;
/// Of a longer line, only this much around the match is shown.
const MAX_LINE_BYTES: usize = 600;

/// The lines of a text, each after its number, or the items of a list.
pub(super) fn grep(
    value: Value,
    wanted: &str,
    request: &ReadRequest<'_>,
    notes: &mut Remarks,
) -> Data {
    let (searched, path) = longest_part(value);
    let wanted = wanted.to_lowercase();
    let mut matches = Vec::new();
    match &searched {
        Value::String(text) => {
            for (index, line) in text.lines().enumerate() {
                if let Some(excerpt) = excerpt(line, &wanted) {
                    matches.push(Value::from(format!("{}: {excerpt}", index + 1)));
                }
            }
        }
        Value::Array(items) => {
            matches.extend(items.iter().filter(|item| holds(item, &wanted)).cloned());
        }
        Value::Object(fields) => {
            for (name, field) in fields {
                if name.to_lowercase().contains(&wanted) || holds(field, &wanted) {
                    matches.push(json!({name: field}));
                }
            }
        }
        scalar if holds(scalar, &wanted) => matches.push(scalar.clone()),
        _ => {}
    }
    let total = matches.len();
    let limit = request.limit.unwrap_or(USUAL_LIMIT);
    let shown: Vec<Value> = matches
        .into_iter()
        .skip(request.offset)
        .take(limit)
        .collect();
    let mut summary = json!({"matches": total, "shown": shown.len()});
    if !path.is_empty() {
        summary["in"] = path.into();
    }
    if total == 0 && wanted.contains(['|', '*', '^', '$', '\\', '[']) {
        summary["hint"] = "`grep` takes plain text, and no pattern.".into();
    }
    let end = request.offset.saturating_add(limit);
    if end < total {
        summary["next"] = json!({"offset": end});
    }
    notes.insert("grep".into(), summary);
    if searched.is_string() && !shown.is_empty() {
        let lines: Vec<&str> = shown.iter().filter_map(Value::as_str).collect();
        return Data::Text(lines.join("\n"));
    }
    Data::Json(shown.into())
}

/// Looks through envelopes for the list or the text that makes up most of a value, and gives its
/// JMESPath too.
fn longest_part(mut value: Value) -> (Value, String) {
    let mut path = String::new();
    loop {
        let whole_bytes = json_len(&value);
        let Value::Object(fields) = &mut value else {
            return (value, path);
        };
        let main_field = fields
            .iter_mut()
            .find(|(_, field)| json_len(field) > whole_bytes / 4 * 3);
        let Some((name, field)) = main_field else {
            return (value, path);
        };
        path = path_to(&path, name);
        value = field.take();
    }
}

fn holds(value: &Value, wanted: &str) -> bool {
    match value {
        Value::String(text) => text.to_lowercase().contains(wanted),
        Value::Array(items) => items.iter().any(|item| holds(item, wanted)),
        // What is wanted may be a key with its value, as the model saw them.
        Value::Object(_) if wanted.contains("\":") => {
            value.to_string().to_lowercase().contains(wanted)
        }
        Value::Object(fields) => fields.values().any(|field| holds(field, wanted)),
        scalar => scalar.to_string().contains(wanted),
    }
}

/// The line, or the part of a long one around the match. Nothing if it does not match.
fn excerpt(line: &str, wanted: &str) -> Option<String> {
    let at = line.to_lowercase().find(wanted)?;
    if line.len() <= MAX_LINE_BYTES {
        return Some(line.to_owned());
    }
    let start = line.floor_char_boundary(at.saturating_sub(MAX_LINE_BYTES / 2));
    let end = line.floor_char_boundary(at + wanted.len() + MAX_LINE_BYTES / 2);
    Some(format!("…{}…", &line[start..end]))
}
