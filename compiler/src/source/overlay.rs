//! OpenAPI Overlay 1.0 and 1.1: changes to a spec, kept apart from it.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    fmt::Display,
};

use serde_json::Value;
use serde_json_path::JsonPath;

use super::json;
use crate::diagnostics::{Code, Diagnostic};

/// The JSONPath parser takes time exponential in nesting.
const MAX_BRACKETS: usize = 32;

/// The actions of an overlay document.
pub fn actions(overlay: &Value) -> Result<&[Value], Diagnostic> {
    match overlay["actions"].as_array() {
        Some(actions) => Ok(actions),
        None => {
            let fault = Code::InvalidOverlay.at(overlay, "the overlay has no list of `actions`");
            Err(fault.hint("give each action a `target`, and `update` or `remove`"))
        }
    }
}

/// Makes one action's change to `spec`.
pub fn apply(action: &Value, spec: &mut Value) -> Result<(), Diagnostic> {
    let targets = select(action, "target", spec)?;
    if action["remove"] == true {
        remove(spec, &targets);
        return Ok(());
    }
    let update = if let Some(update) = action.get("update") {
        update.clone()
    } else if action.get("copy").is_some() {
        let sources = select(action, "copy", spec)?;
        let source = sources.first().and_then(|pointer| spec.pointer(pointer));
        source.cloned().unwrap_or_default()
    } else {
        let fault = Code::InvalidOverlay.at(action, "the action does nothing");
        return Err(fault.hint("add `update`, `copy` or `remove: true`"));
    };
    for pointer in targets {
        match spec.pointer_mut(&pointer) {
            Some(Value::Array(list)) if !update.is_array() => list.push(update.clone()),
            Some(node) => merge(node, &update),
            None => {}
        }
    }
    Ok(())
}

/// The JSON Pointers of the nodes that the action's `key` picks, parents before their children.
fn select(action: &Value, key: &str, spec: &Value) -> Result<Vec<String>, Diagnostic> {
    let node = action.get(key).unwrap_or(action);
    let query = &*json::text(node);
    let invalid = |cause: &dyn Display| {
        let fault = Code::InvalidOverlay.at(node, format!("`{key}` is not a JSONPath: {cause}"));
        fault.hint("write it as in RFC 9535, such as $.paths['/orders'].get")
    };
    if query.matches(['(', '[']).count() > MAX_BRACKETS {
        return Err(invalid(&format!("it has over {MAX_BRACKETS} brackets")));
    }
    let path = JsonPath::parse(query).map_err(|error| invalid(&error))?;
    let mut pointers = Vec::new();
    for location in path.query_located(spec).locations() {
        pointers.push(location.to_json_pointer());
    }
    pointers.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
    pointers.dedup();
    if pointers.is_empty() {
        let fault = Code::UnusedOverlay.at(node, format!("`{query}` matches nothing"));
        return Err(fault.hint("the spec may have changed; mend or remove the action"));
    }
    Ok(pointers)
}

/// Each parent loses all of its doomed children in one pass, since removing one shifts the rest.
fn remove(spec: &mut Value, pointers: &[String]) {
    let mut doomed: HashMap<&str, HashSet<String>> = HashMap::new();
    for pointer in pointers {
        if let Some((parent, child)) = pointer.rsplit_once('/') {
            let child = child.replace("~1", "/").replace("~0", "~");
            doomed.entry(parent).or_default().insert(child);
        }
    }
    // Children before their parents, whose own removals would move them.
    let parents: BTreeSet<&str> = doomed.keys().copied().collect();
    for parent in parents.into_iter().rev() {
        let children = &doomed[parent];
        match spec.pointer_mut(parent) {
            Some(Value::Object(object)) => object.retain(|key, _| !children.contains(key)),
            Some(Value::Array(list)) => {
                for (index, item) in std::mem::take(list).into_iter().enumerate() {
                    if !children.contains(&index.to_string()) {
                        list.push(item);
                    }
                }
            }
            _ => {}
        }
    }
}

fn merge(node: &mut Value, update: &Value) {
    match (node, update) {
        (Value::Object(object), Value::Object(changes)) => {
            for (key, change) in changes {
                merge(object.entry(key).or_insert(Value::Null), change);
            }
        }
        (Value::Array(list), Value::Array(more)) => list.extend_from_slice(more),
        (node, update) => *node = update.clone(),
    }
}
