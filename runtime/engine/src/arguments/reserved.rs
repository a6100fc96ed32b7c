//! Keeps arguments away from what the connector fixes, hides or fills with a login.

use std::collections::HashSet;

use serde_json::Value;
use tenon_bundle::{Argument, Location, Plan, Segment, Target, text::folded};

use crate::Failure;

/// The folded name of each argument, and of each top-level field that something sets.
pub(super) fn taken_names(plan: &Plan) -> HashSet<String> {
    let mut names = HashSet::new();
    let mut targets: Vec<&Target> = plan.reserved.iter().collect();
    for argument in &plan.arguments {
        names.insert(folded(&argument.name));
        targets.extend(&argument.to);
    }
    for target in targets {
        if let Some(Segment::Key(key)) = target.body_path().unwrap_or_default().first() {
            names.insert(folded(key));
        }
    }
    names
}

/// An object can reach a reserved target from above: as a nested field, or as exploded keys.
pub(super) fn refuse_inside(
    plan: &Plan,
    argument: &Argument,
    value: &Value,
) -> Result<(), Failure> {
    let Some(target) = &argument.to else {
        return Ok(());
    };
    if !value.is_object() && !value.is_array() {
        return Ok(());
    }
    for reserved in &plan.reserved {
        if reserved != target && reaches(target, value, reserved) {
            return Err(Failure::invalid(format!(
                "`{}` cannot set `{}`; leave that key out",
                argument.name,
                reserved.leaf()
            )));
        }
    }
    Ok(())
}

fn reaches(target: &Target, value: &Value, reserved: &Target) -> bool {
    if let (Target::Parameter(here, _), Target::Parameter(there, name)) = (target, reserved) {
        let may_explode = matches!(here, Location::Query | Location::Cookie);
        return may_explode && here == there && holds(value, &[Segment::Key(name.clone())]);
    }
    if !target.contains(reserved) {
        return false;
    }
    let outer = target.body_path().unwrap_or_default();
    let inner = reserved.body_path().unwrap_or_default();
    holds(value, &inner[outer.len()..])
}

fn holds(value: &Value, path: &[Segment]) -> bool {
    match (path, value) {
        ([], _) => true,
        // Many servers bind fields in any letter case.
        ([Segment::Key(key), deeper @ ..], Value::Object(fields)) => fields
            .iter()
            .any(|(name, inner)| name.eq_ignore_ascii_case(key) && holds(inner, deeper)),
        ([Segment::Index(index), deeper @ ..], Value::Array(items)) => items
            .get(usize::from(*index))
            .is_some_and(|item| holds(item, deeper)),
        _ => false,
    }
}
