//! Keeps a lost filter from widening a write.
//!
//! Null, `""`, `[]` and a script's `undefined` all leave a query as if nothing had been given, and
//! `DELETE /orders?customerId=…` then deletes every order. Leaving a filter out is a choice; giving
//! it no value is nearly always a slip.

use serde_json::Value;
use tenon_bundle::{
    Assignment, Effect, Expr, Location, Plan, Step, Target,
    text::{clip, folded, is_among},
};

use super::Arguments;
use crate::Failure;

/// Names that pick the records to act on, and are never a record's own data.
const SELECTIONS: &str = "id ids filter filters where selector criteria condition conditions";
const SELECTING_ENDINGS: [&str; 5] = ["id", "ids", "filter", "selector", "version"];

/// A write whose reach depends on its optional values.
#[derive(Clone, Copy)]
struct WideWrite {
    /// Its path ends in one record, so most of its parameters only say how to act on that.
    is_on_a_record: bool,
    /// Its body is not the data to store.
    body_selects: bool,
}

impl WideWrite {
    fn of(step: &Step) -> Option<Self> {
        if step.effect == Effect::Read {
            return None;
        }
        let request = step.request.as_http();
        let route = request.path.split('?').next().unwrap_or_default();
        // OData writes a record's key in brackets.
        let is_on_a_record = route.trim_end_matches('/').ends_with(['}', ')']);
        let replaces = is_among("PUT PATCH MERGE", &request.method);
        let destroys = step.effect == Effect::Destructive || request.method == "DELETE";
        (destroys || (replaces && !is_on_a_record)).then_some(Self {
            is_on_a_record,
            body_selects: !replaces,
        })
    }

    fn among(plan: &Plan) -> Option<Self> {
        plan.steps()
            .filter_map(Self::of)
            .min_by_key(|it| it.is_on_a_record)
    }

    /// Whether `key`, which is `argument` or is inside it, can narrow the write. An argument with no
    /// `target` is read by an expression, which may put it anywhere.
    fn is_filter(self, target: Option<&Target>, argument: &str, key: &str) -> bool {
        let selects = |name: &str| {
            let name = folded(name);
            is_among(SELECTIONS, &name) || SELECTING_ENDINGS.iter().any(|end| name.ends_with(end))
        };
        let is_a_selection = is_among(SELECTIONS, &folded(argument));
        match target {
            Some(body) if body.is_in_body() => {
                is_a_selection || (self.body_selects && selects(key))
            }
            Some(Target::Parameter(Location::Query, _)) => {
                !self.is_on_a_record || selects(argument)
            }
            Some(_) => false,
            None => is_a_selection || (key == argument && self.body_selects),
        }
    }
}

/// Whether a null in the tool's body must not be dropped as "not given".
pub(super) fn keeps_nulls(plan: &Plan) -> bool {
    WideWrite::among(plan).is_some_and(|write| write.body_selects && !write.is_on_a_record)
}

/// Refuses a filter that is given and has no value.
pub(super) fn refuse_empty(plan: &Plan, given: &Arguments) -> Result<(), Failure> {
    let Some(write) = WideWrite::among(plan) else {
        return Ok(());
    };
    for (name, value) in given {
        let target = target_of(plan, name);
        let is_lost = |key: &str, value: &Value| {
            let is_dropped = match &target {
                Some(target)
                    if !target.is_in_body()
                        && value.as_object().is_some_and(|it| it.is_empty()) =>
                {
                    true
                }
                Some(_) => is_empty(value),
                // An expression may well want an empty list, and what it gives is checked in turn.
                None => value.is_null(),
            };
            is_dropped && write.is_filter(target.as_ref(), name, key)
        };
        if let Some((key, value)) = first_where(name, value, &is_lost) {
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
    let is_lost = if target.is_in_body() {
        is_from_a_step && (write.body_selects || write.is_filter(Some(target), target.leaf(), ""))
    } else {
        (is_from_a_step || !value.is_null()) && write.is_filter(Some(target), target.leaf(), "")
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
        None => Some(Target::Body(vec![name.to_owned()])),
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

/// The first key, from `key` itself inwards, whose value `is_lost`.
fn first_where<'v>(
    key: &'v str,
    value: &'v Value,
    is_lost: &dyn Fn(&str, &Value) -> bool,
) -> Option<(&'v str, &'v Value)> {
    if is_lost(key, value) {
        return Some((key, value));
    }
    let mut fields = value.as_object()?.iter();
    fields.find_map(|(key, field)| first_where(key, field, is_lost))
}

fn refusal(key: &str, value: &str) -> Failure {
    Failure::invalid(format!(
        "`{}` is {}, and without that filter this call could reach every record; give it a value, or leave it out if that is meant",
        clip(key, 80),
        clip(value, 40)
    ))
}
