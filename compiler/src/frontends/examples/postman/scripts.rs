//! What a collection's scripts would have done. They are never run.

use std::{collections::HashSet, sync::LazyLock};

use regex::Regex;
use serde_json::Value;

use crate::{
    prose::fixed_regex,
    source::json::{flag, items, text},
};

static SETS_VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
    fixed_regex(r#"(?:\.set|\.set(?:Environment|Global)Variable)\(\s*["'`]([^"'`]+)["'`]"#)
});

/// The names of the variables that any script under `node` sets.
pub fn variables_set(node: &Value) -> HashSet<String> {
    let mut names = HashSet::new();
    let mut pending = vec![node];
    while let Some(node) = pending.pop() {
        pending.extend(items(&node["item"]));
        for event in items(&node["event"]) {
            for line in code(event) {
                names.extend(
                    SETS_VARIABLE
                        .captures_iter(&line)
                        .map(|set| set[1].to_owned()),
                );
            }
        }
    }
    names
}

/// Whether a request, a folder or the collection has a script that runs before each request.
pub fn prepares(node: &Value) -> bool {
    let mut events = items(&node["event"]).iter();
    events.any(|event| event["listen"] == "prerequest" && !code(event).is_empty())
}

/// The lines of an event's script that are not blank or comments.
fn code(event: &Value) -> Vec<String> {
    let mut lines = Vec::new();
    if flag(&event["disabled"]) == Some(true) {
        return lines;
    }
    for piece in items(&event["script"]["exec"]) {
        for line in text(piece).lines().map(str::trim) {
            if !line.is_empty() && !line.starts_with("//") {
                lines.push(line.to_owned());
            }
        }
    }
    lines
}
