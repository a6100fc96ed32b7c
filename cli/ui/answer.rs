//! A tool's answer as a person reads it: rows as a table, and the rest indented.

use indexmap::IndexSet;
use serde_json::Value;
use tenon_bundle::{text::plain, untagged};

use super::{
    BOLD, harmless, say,
    table::{self, Column},
};

/// Records with more fields than this between them have too little in common for a table.
const MAX_COLUMNS: usize = 200;

/// `text` is JSON, or else is shown as it is.
pub fn answer(text: &str) {
    match serde_json::from_str(text) {
        Ok(value @ (Value::Array(_) | Value::Object(_))) => show("", &value),
        _ => say(harmless(&spaced(text))),
    }
}

/// `path` leads to `value` from the top, and is empty there.
fn show(path: &str, value: &Value) {
    let label = format!("{BOLD}{}:{BOLD:#}", harmless(path));
    if let Some(columns) = columns_of(value) {
        if !path.is_empty() {
            say(label);
        }
        table::show(&columns);
    } else if let Value::Object(fields) = value
        && holds_rows(value)
    {
        for (name, field) in fields {
            let dot = if path.is_empty() { "" } else { "." };
            show(&format!("{path}{dot}{name}"), field);
        }
    } else if path.is_empty() {
        say(indented(value));
    } else {
        say(format_args!("{label} {}", indented(value)));
    }
}

/// JSON over several lines, or a text without its quotes.
pub fn indented(value: &Value) -> String {
    match value {
        Value::String(text) => harmless(&spaced(text)),
        other => harmless(&format!("{other:#}")),
    }
}

/// Tabs and Windows line ends are ordinary text, which `harmless` would mark.
fn spaced(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\t', "    ")
}

fn holds_rows(value: &Value) -> bool {
    match value {
        Value::Object(fields) => fields.values().any(holds_rows),
        other => field_names(other).is_some(),
    }
}

/// Those of all its records, if `value` is a list of records.
fn field_names(value: &Value) -> Option<IndexSet<&String>> {
    let mut names = IndexSet::new();
    for row in value.as_array()? {
        names.extend(row.as_object()?.keys());
    }
    (1..=MAX_COLUMNS).contains(&names.len()).then_some(names)
}

fn columns_of(value: &Value) -> Option<Vec<Column>> {
    let rows = value.as_array()?;
    let column = |name: &String| Column::new(name, rows.iter().map(|row| cell(row.get(name))));
    Some(field_names(value)?.into_iter().map(column).collect())
}

fn cell(field: Option<&Value>) -> String {
    match field {
        None => String::new(),
        Some(Value::String(text)) => spaced(text),
        Some(other) => plain(untagged(other).as_ref().unwrap_or(other)).into_owned(),
    }
}
