//! The JSON of a recorded case, with a line for each record and not for each field.

use serde_json::Value;

/// Anything shorter stays on one line.
const SHORT_BYTES: usize = 80;
/// Below these keys is the API's data, and no longer the case's own structure.
const DATA_KEYS: [&str; 3] = ["arguments", "body", "result"];

pub fn compact(case_file: &Value) -> String {
    laid_out(case_file, "", false) + "\n"
}

fn laid_out(value: &Value, indent: &str, is_data: bool) -> String {
    let one_line = value.to_string();
    if one_line.len() <= SHORT_BYTES || (is_data && is_flat(value)) {
        return one_line;
    }
    let inner = format!("{indent}  ");
    let mut lines = Vec::new();
    let (open, close) = match value {
        Value::Array(rows) if is_data => {
            lines.extend(rows.iter().map(Value::to_string));
            ('[', ']')
        }
        Value::Array(items) => {
            lines.extend(items.iter().map(|item| laid_out(item, &inner, false)));
            ('[', ']')
        }
        Value::Object(fields) => {
            for (key, field) in fields {
                let is_data = is_data || DATA_KEYS.contains(&key.as_str());
                let field = laid_out(field, &inner, is_data);
                lines.push(format!("{}: {field}", Value::from(key.as_str())));
            }
            ('{', '}')
        }
        _ => return one_line,
    };
    let lines = lines.join(&format!(",\n{inner}"));
    format!("{open}\n{inner}{lines}\n{indent}{close}")
}

/// It holds no record, at any depth.
fn is_flat(value: &Value) -> bool {
    let is_plain = |inner: &Value| !inner.is_object() && is_flat(inner);
    match value {
        Value::Array(items) => items.iter().all(is_plain),
        Value::Object(fields) => fields.values().all(is_plain),
        _ => true,
    }
}
