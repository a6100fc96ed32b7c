//! Python servers send their traceback with an error. It is long, and of no use to a model.

use serde_json::Value;

pub(crate) fn drop_tracebacks(error: &mut Value) {
    let is_a_traceback = |value: &Value| value.as_str().is_some_and(holds_a_traceback);
    match error {
        Value::Array(items) => {
            items.retain(|item| !is_a_traceback(item));
            items.iter_mut().for_each(drop_tracebacks);
        }
        Value::Object(fields) => {
            fields.retain(|_, field| !is_a_traceback(field));
            fields.values_mut().for_each(drop_tracebacks);
        }
        _ => {}
    }
}

fn holds_a_traceback(text: &str) -> bool {
    text.contains("Traceback (most recent call last)") || text.contains("  File \"")
}

/// A traceback ends with its exception.
pub(crate) fn without_traceback(reason: String) -> String {
    match reason.trim_end().lines().next_back() {
        Some(last_line) if holds_a_traceback(&reason) => last_line.to_owned(),
        _ => reason,
    }
}
