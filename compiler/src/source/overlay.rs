//! OpenAPI Overlay 1.0 and 1.1: changes to a spec, kept apart from it.

use serde_json::Value;
use serde_json_path::JsonPath;

use crate::diagnostics::{Code, Diagnostic, Diagnostics};

pub fn apply(overlay: &Value, spec: &mut Value, diagnostics: &Diagnostics) {
    let Some(actions) = overlay["actions"].as_array() else {
        let fault = Code::InvalidOverlay.at(overlay, "the overlay has no list of `actions`");
        return diagnostics
            .push(fault.hint("give each action a `target`, and `update` or `remove`"));
    };
    for action in actions {
        diagnostics.ok(apply_action(action, spec));
    }
}

fn apply_action(action: &Value, spec: &mut Value) -> Result<(), Diagnostic> {
    let targets = select(action, "target", spec)?;
    if action["remove"] == true {
        // Backwards, so that removing one list item does not move the next.
        targets
            .iter()
            .rev()
            .for_each(|pointer| remove(spec, pointer));
        return Ok(());
    }
    let update = match (action.get("update"), action.get("copy")) {
        (Some(update), _) => update.clone(),
        (None, Some(_)) => select(action, "copy", spec)?
            .first()
            .and_then(|from| spec.pointer(from))
            .cloned()
            .into(),
        (None, None) => {
            return Err(Code::InvalidOverlay
                .at(action, "the action does nothing")
                .hint("add `update`, `copy` or `remove: true`"));
        }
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

/// The JSON Pointers of the nodes that the action's `key` picks, in document order.
fn select(action: &Value, key: &str, spec: &Value) -> Result<Vec<String>, Diagnostic> {
    let node = action.get(key).unwrap_or(action);
    let query = node.as_str().unwrap_or_default();
    let path = match query.matches(['(', '[']).count() {
        0..=32 => JsonPath::parse(query).map_err(|error| error.to_string()),
        _ => Err("it has over 32 brackets".to_owned()),
    };
    let path = path.map_err(|cause| {
        let fault = Code::InvalidOverlay.at(node, format!("`{key}` is not a JSONPath: {cause}"));
        fault.hint("write it as in RFC 9535, such as $.paths['/orders'].get")
    })?;
    let mut pointers: Vec<_> = path
        .query_located(spec)
        .locations()
        .map(|at| at.to_json_pointer())
        .collect();
    pointers.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
    pointers.dedup();
    if pointers.is_empty() {
        return Err(Code::UnusedOverlay
            .at(node, format!("`{query}` matches nothing"))
            .hint("the spec may have changed; mend or remove the action"));
    }
    Ok(pointers)
}

fn remove(spec: &mut Value, pointer: &str) {
    let Some((parent, last)) = pointer.rsplit_once('/') else {
        return;
    };
    match (spec.pointer_mut(parent), last.parse::<usize>()) {
        (Some(Value::Object(object)), _) => {
            drop(object.shift_remove(&last.replace("~1", "/").replace("~0", "~")))
        }
        (Some(Value::Array(list)), Ok(index)) if index < list.len() => drop(list.remove(index)),
        _ => {}
    }
}

fn merge(node: &mut Value, update: &Value) {
    match (node, update) {
        (Value::Object(object), Value::Object(changes)) => {
            changes
                .iter()
                .for_each(|(key, change)| merge(object.entry(key).or_insert(Value::Null), change));
        }
        (Value::Array(list), Value::Array(more)) => list.extend_from_slice(more),
        (node, update) => *node = update.clone(),
    }
}
