//! Keeps a lost filter from widening a write.
//!
//! Null, `""`, `[]` and a script's `undefined` all leave a query as if nothing had been given, and
//! `DELETE /orders?customerId=…` then deletes every order. Leaving a filter out is a choice; giving
//! it no value is nearly always a slip.

use serde_json::Value;
use tenon_bundle::{Assignment, Expr, Plan, Step, Target, text::clip};

use super::{
    Arguments,
    reach::{WideWrite, is_a_selection, lists_no_ids},
};
use crate::Failure;

/// Whether a null in the tool's body must not be dropped as "not given".
pub(super) fn keeps_nulls(plan: &Plan) -> bool {
    WideWrite::among(plan).is_some_and(WideWrite::keeps_nulls)
}

/// Refuses a filter that is given and has no value.
pub(super) fn refuse_empty(plan: &Plan, given: &Arguments) -> Result<(), Failure> {
    let Some(write) = WideWrite::among(plan) else {
        return Ok(());
    };
    let with_values = given.iter().filter(|(_, value)| !is_empty(value));
    let write = write.given(with_values.map(|(name, _)| name.as_str()));
    let is_in_body = |name: &str| target_of(plan, name).is_some_and(|it| it.is_in_body());
    for (name, value) in given {
        // With nothing else to store, the list is the data: it takes every label off an issue.
        if write.replaces_a_part
            && lists_no_ids(name, value)
            && given.keys().filter(|it| is_in_body(it)).eq([name])
        {
            continue;
        }
        let target = target_of(plan, name);
        let is_lost = |key: &str, value: &Value| {
            let is_bare = value.as_object().is_some_and(|it| it.is_empty());
            let is_dropped = match &target {
                // `where: {}` asks for all, but `where: {id: {}}` has lost its comparison.
                Some(target) if is_bare => {
                    !target.is_in_body() || (key != name && is_a_selection(name))
                }
                Some(_) => is_empty(value),
                // An expression may well want an empty list, and what it gives is checked in turn.
                None => value.is_null(),
            };
            is_dropped && write.is_filter(target.as_ref(), name, key)
        };
        if let Some((key, value)) = first_where(name, value, is_a_selection(name), &is_lost) {
            return Err(refusal(key, &value.to_string()));
        }
        // GraphQL often has all of a mutation's arguments in one `input`.
        let is_unset = |_: &str, value: &Value| {
            is_empty(value) || value.as_object().is_some_and(|it| it.is_empty())
        };
        if let Some(inner) = value.get("where")
            && let Some((key, value)) = first_where("where", inner, true, &is_unset)
        {
            return Err(refusal(key, &value.to_string()));
        }
    }
    Ok(())
}

/// Likewise for a script's `undefined`, given as pairs of an argument and a key.
pub(crate) fn refuse_undefined(plan: &Plan, undefined: &[(String, String)]) -> Result<(), Failure> {
    let Some(write) = WideWrite::among(plan) else {
        return Ok(());
    };
    for (name, key) in undefined {
        let target = target_of(plan, name);
        let is_in_body = target.as_ref().is_some_and(Target::is_in_body);
        if write.is_filter(target.as_ref(), name, key) || (is_in_body && keeps_nulls(plan)) {
            return Err(refusal(key, "`undefined`"));
        }
    }
    Ok(())
}

/// Likewise for the `value` that a step's expression gave. Null from the arguments alone is fine,
/// since it means that the caller left one out.
pub(crate) fn refuse_unfound(
    step: &Step,
    assignment: &Assignment,
    expr: &Expr,
    value: &Value,
) -> Result<(), Failure> {
    let Some(write) = WideWrite::of(step).filter(|_| is_empty(value)) else {
        return Ok(());
    };
    let target = &assignment.to;
    let is_from_a_step = expr.field_names().contains(&"steps");
    let is_filter = write.is_filter(Some(target), target.leaf(), target.leaf());
    let is_lost = if target.is_in_body() {
        is_from_a_step && (write.body_selects() || is_filter)
    } else {
        (is_from_a_step || !value.is_null()) && is_filter
    };
    if !is_lost {
        return Ok(());
    }
    let message = format!(
        "`{expr}` gave {value} for `{target}`, and without that filter the write could reach every record, so it was not sent"
    );
    Err(Failure::mapping(message).hint("Nothing was found for this tool to act on. Tell the user."))
}

/// A name that the plan lacks can only be a field of an open body.
fn target_of(plan: &Plan, name: &str) -> Option<Target> {
    match plan.arguments.iter().find(|known| known.name == name) {
        Some(known) => known.to.clone(),
        None => Some(Target::field([name.to_owned()])),
    }
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        // Some clients pass a list as its JSON text.
        Value::String(text) => matches!(text.trim(), "" | "[]"),
        Value::Array(items) => items.iter().all(is_empty),
        _ => false,
    }
}

/// The first key, from `key` itself inwards, whose value `is_lost`. Lists of conditions, such as
/// `_and`, are searched too if `is_a_selection`.
fn first_where<'v>(
    key: &'v str,
    value: &'v Value,
    is_a_selection: bool,
    is_lost: &dyn Fn(&str, &Value) -> bool,
) -> Option<(&'v str, &'v Value)> {
    if is_lost(key, value) {
        return Some((key, value));
    }
    match value {
        Value::Object(fields) => fields
            .iter()
            .find_map(|(key, field)| first_where(key, field, is_a_selection, is_lost)),
        Value::Array(items) if is_a_selection => items
            .iter()
            .filter(|item| item.is_object())
            .find_map(|item| first_where(key, item, true, is_lost)),
        _ => None,
    }
}

fn refusal(key: &str, value: &str) -> Failure {
    Failure::invalid(format!(
        "`{}` is {}, and without that filter this call could reach every record; give it a value, or leave it out if that is meant",
        clip(key, 80),
        clip(value, 40)
    ))
}
