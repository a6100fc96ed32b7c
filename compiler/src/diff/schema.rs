//! Compares the JSON Schemas of a tool's arguments or of its result.

use std::collections::HashSet;

use serde_json::Value;
use tenon_bundle::Direction;

use super::ChangeLog;
use crate::source::json::{entries, items};

impl ChangeLog<'_> {
    /// `path` leads to these schemas from the top, and is empty there.
    pub(super) fn schema(&mut self, direction: Direction, path: &str, old: &Value, new: &Value) {
        let subject = subject(direction, path);
        // A request may accept more than before, and a reply may promise more.
        let keeps_its_type = match direction {
            Direction::Request => covers_the_types(new, old),
            _ => covers_the_types(old, new),
        };
        if !keeps_its_type {
            self.breaking(format!(
                "{subject} was {} and is now {}",
                old["type"], new["type"]
            ));
            return;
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
                self.breaking(format!(
                    "{} is gone",
                    subject(direction, &below(path, name))
                ));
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

/// Whether `wide` allows every type that `narrow` names.
fn covers_the_types(wide: &Value, narrow: &Value) -> bool {
    let allowed = items(&wide["type"]);
    let takes_numbers = allowed.contains(&"number".into());
    allowed.is_empty()
        || items(&narrow["type"])
            .iter()
            .all(|kind| allowed.contains(kind) || (kind == "integer" && takes_numbers))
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
        .contains("[cut:")
}
