//! A planned write's result, which a later write can take before it is known.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tenon_sandbox::LaterValue;

use super::write::{PlannedWrite, WriteState};
use crate::{Failure, exec::Arguments};

/// A place in a write's arguments that takes a part of an earlier write's result.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Reference {
    pub argument: String,
    /// A JSON pointer into that argument.
    at: String,
    /// The index of the earlier write.
    pub write: usize,
    /// A JSON pointer into its result.
    pub part: String,
}

impl Reference {
    /// What stands in its place, and what a person is shown.
    pub fn words(&self) -> String {
        let part = self.part.trim_start_matches('/').replace('/', ".");
        let part = if part.is_empty() { "result" } else { &part };
        format!("<{part} of write {}>", self.write + 1)
    }
}

/// Takes the references out of a script's `arguments`, and leaves their words. `token` marks those
/// of this script, so that no data from an API can pass for one.
pub(super) fn extract(arguments: &mut Arguments, token: &str) -> Vec<Reference> {
    let mut references = Vec::new();
    for (name, value) in arguments {
        extract_at(name, "", value, token, &mut references);
    }
    references
}

fn extract_at(name: &str, at: &str, value: &mut Value, token: &str, found: &mut Vec<Reference>) {
    if let Some(later) = LaterValue::of(value, token) {
        let reference = Reference {
            argument: name.to_owned(),
            at: at.to_owned(),
            write: later.call,
            part: later.path.iter().map(|key| step(key)).collect(),
        };
        *value = reference.words().into();
        found.push(reference);
    } else if let Value::Array(items) = value {
        for (index, item) in items.iter_mut().enumerate() {
            extract_at(name, &format!("{at}/{index}"), item, token, found);
        }
    } else if let Value::Object(fields) = value {
        for (key, field) in fields {
            extract_at(name, &format!("{at}{}", step(key)), field, token, found);
        }
    }
}

/// One step of a JSON pointer (RFC 6901).
fn step(key: &str) -> String {
    format!("/{}", key.replace('~', "~0").replace('/', "~1"))
}

/// The arguments of `write`, with the results that it takes from the others of its plan.
pub(super) fn resolved(write: &PlannedWrite, all: &[PlannedWrite]) -> Result<Arguments, Failure> {
    let mut arguments = write.arguments.clone();
    for reference in &write.references {
        let lacking =
            |why: &str| Failure::invalid(format!("it takes {}, {why}", reference.words()));
        let Some(WriteState::Done(receipt)) = all.get(reference.write).map(|it| &it.state) else {
            return Err(lacking("and that write is not known to be made"));
        };
        let value = receipt.taken.get(&reference.part);
        let slot = arguments.get_mut(&reference.argument);
        match (slot.and_then(|it| it.pointer_mut(&reference.at)), value) {
            (Some(slot), Some(value)) if !value.is_null() => *slot = value.clone(),
            _ => return Err(lacking("which the API did not give")),
        }
    }
    Ok(arguments)
}
