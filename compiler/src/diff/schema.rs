//! Compares the JSON Schemas of a tool's arguments or of its result.

use std::collections::HashSet;

use serde_json::Value;
use tenon_bundle::{CUT_MARK, Direction};

use super::{ChangeLog, Impact};
use crate::source::json::{entries, items, text};

impl ChangeLog<'_> {
    /// `path` leads to these schemas from the top, and is empty there.
    pub(super) fn schema(&mut self, direction: Direction, path: &str, old: &Value, new: &Value) {
        let subject = subject(direction, path);
        // A request may accept more than before, and a reply may promise more.
        let (wide, narrow) = match direction {
            Direction::Request => (new, old),
            Direction::Reply => (old, new),
        };
        let message = || format!("{subject} was {} and is now {}", types(old), types(new));
        match type_change(wide, narrow) {
            None => {}
            Some(Impact::Breaking) => return self.breaks(direction, message()),
            Some(_) => self.changed(message()),
        }
        if direction == Direction::Request {
            self.choices(&subject, old, new);
        }
        if let (Some(old), Some(new)) = (old.get("items"), new.get("items")) {
            self.schema(direction, &format!("{path}[]"), old, new);
        }
        // What was cut for size is unseen, not gone.
        if !was_cut(old) && !was_cut(new) {
            self.properties(direction, path, old, new);
        }
    }

    fn breaks(&mut self, direction: Direction, message: String) {
        match direction {
            Direction::Request => self.breaking(message),
            Direction::Reply => self.breaking_the_result(message),
        }
    }

    fn choices(&mut self, subject: &str, old: &Value, new: &Value) {
        let Some(kept) = new.get("enum") else {
            return;
        };
        let kept: HashSet<&Value> = items(kept).iter().collect();
        let mut lost = Vec::new();
        for choice in items(&old["enum"]) {
            if !kept.contains(choice) {
                lost.push(choice.to_string());
            }
        }
        if old.get("enum").is_none() {
            self.breaking(format!("{subject} takes fewer values"));
        } else if !lost.is_empty() {
            self.breaking(format!("{subject} takes fewer values {}", lost.join(", ")));
        }
    }

    fn properties(&mut self, direction: Direction, path: &str, old: &Value, new: &Value) {
        for (name, _) in entries(&old["properties"]) {
            if new["properties"].get(name).is_none() {
                let gone = subject(direction, &below(path, name));
                self.breaks(direction, format!("{gone} is gone"));
            }
        }
        let required_before = required(old);
        let required_now = required(new);
        for (name, now) in entries(&new["properties"]) {
            let path = below(path, name);
            let was = old["properties"].get(name);
            if required_now.contains(name.as_str()) && !required_before.contains(name.as_str()) {
                self.breaking(format!("{} is now required", subject(direction, &path)));
            } else if was.is_none() {
                self.added(format!("new {}", subject(direction, &path)));
            }
            if let Some(was) = was {
                self.schema(direction, &path, was, now);
            }
        }
    }
}

fn subject(direction: Direction, path: &str) -> String {
    if path.is_empty() {
        "the result".to_owned()
    } else if direction == Direction::Request {
        format!("argument `{path}`")
    } else {
        format!("result field `{path}`")
    }
}

fn below(path: &str, name: &str) -> String {
    if path.is_empty() {
        name.to_owned()
    } else {
        format!("{path}.{name}")
    }
}

/// What it means that `narrow` names a type which `wide` does not allow. Specs gain and lose `null`,
/// and go between `integer` and `number`, while the API behind them stays as it was.
fn type_change(wide: &Value, narrow: &Value) -> Option<Impact> {
    let (allowed, named) = (items(&wide["type"]), items(&narrow["type"]));
    let allows = |kind: &str| allowed.is_empty() || allowed.iter().any(|it| it == kind);
    let change = |kind: &str| match kind {
        _ if allows(kind) => None,
        "integer" if allows("number") => None,
        "number" if allows("integer") => Some(Impact::Changed),
        "null" if named.len() > 1 => Some(Impact::Changed),
        _ => Some(Impact::Breaking),
    };
    named
        .iter()
        .filter_map(Value::as_str)
        .filter_map(change)
        .min()
}

fn types(schema: &Value) -> String {
    let names: Vec<_> = items(&schema["type"]).iter().map(text).collect();
    names.join(" or ")
}

fn required(schema: &Value) -> HashSet<&str> {
    items(&schema["required"])
        .iter()
        .filter_map(Value::as_str)
        .collect()
}

fn was_cut(schema: &Value) -> bool {
    schema["description"]
        .as_str()
        .unwrap_or_default()
        .contains(CUT_MARK)
}
