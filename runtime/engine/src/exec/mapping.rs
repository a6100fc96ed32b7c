//! A tool's `output_mapping` and `output_template`.

use serde_json::{Map, Value};
use tenon_bundle::{ErrorCode, ExprError, Mapping, ReplyHead, TemplateError, text::clip};
use tokio::task::spawn_blocking;

use super::Execution;
use crate::{
    Cause, Failure,
    answer::{Data, Head, Note, Notes, holds_nothing},
};

/// Whether the tool changes what the API answers.
pub(super) fn reshapes(execution: &Execution<'_>) -> bool {
    let plan = &execution.tool.plan;
    plan.mapping.is_some() || plan.template.is_some()
}

pub(super) fn mapped(
    execution: &Execution<'_>,
    data: Value,
    head: &Head,
    notes: &mut Notes,
) -> Result<Value, Failure> {
    let Some(mapping) = &execution.tool.plan.mapping else {
        return Ok(data);
    };
    let mut mapped = apply(mapping, &data, head).map_err(|(keys, cause)| {
        Failure::mapping(format!(
            "the reply does not fit `output_mapping`: {keys}{cause}"
        ))
    })?;
    if let Some(note) = unmatched(mapping, &data) {
        notes.add(note);
    }
    // A mapping can read a header, and can give a field a name that the role must not see.
    execution.scope.conceal(&mut mapped);
    Ok(mapped)
}

pub(super) async fn rendered(
    execution: &Execution<'_>,
    data: Value,
    head: &Head,
) -> Result<Data, Failure> {
    let Some(template) = &execution.tool.plan.template else {
        return Ok(Data::Json(data));
    };
    let template = template.clone();
    let head = head.clone();
    let deadline = execution.scope.deadline.end().into_std();
    // Nested loops can take seconds, which must not hold up other calls.
    let rendering = spawn_blocking(move || template.render_until(data, &head, deadline));
    let text = match rendering.await.map_err(Failure::internal)? {
        Ok(text) => text,
        Err(TemplateError::Deadline) => {
            let message = "`output_template` was not finished in time";
            return Err(Failure::new(ErrorCode::Timeout, message).because(Cause::DeadlinePassed));
        }
        Err(cause) => {
            let message = format!("the reply does not fit `output_template`: {cause}");
            return Err(Failure::mapping(message));
        }
    };
    Ok(Data::Text(
        execution.scope.journal.masker().text(&text).into_owned(),
    ))
}

/// Says so if the data has none of the fields that the mapping reads, which leaves only nulls. It
/// gives names and no values, since the mapping may be there to hide those.
fn unmatched(mapping: &Mapping, data: &Value) -> Option<Note> {
    const NAMES_SHOWN: usize = 20;
    let wanted = fields_read(mapping);
    if wanted.is_empty() || has_any_of(&wanted, data) || holds_nothing(data) {
        return None;
    }
    let record = data.get(0).unwrap_or(data).as_object()?;
    let names = Vec::from_iter(record.keys().take(NAMES_SHOWN).map(|name| clip(name, 60)));
    Some(Note::Mapping(format!(
        "The reply has none of the fields that the tool's `output_mapping` reads, so it may be an \
         error. Its fields are: {}. Tell the user.",
        names.join(", ")
    )))
}

fn fields_read(mapping: &Mapping) -> Vec<&str> {
    match mapping {
        Mapping::Whole(expr) => expr.field_names(),
        Mapping::Fields(fields) => fields.values().flat_map(fields_read).collect(),
    }
}

fn has_any_of(names: &[&str], value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|item| has_any_of(names, item)),
        Value::Object(fields) => {
            names.iter().any(|name| fields.contains_key(*name))
                || fields.values().any(|field| has_any_of(names, field))
        }
        _ => false,
    }
}

/// A failure comes with the keys that lead to its expression, as they start a message.
fn apply(
    mapping: &Mapping,
    data: &Value,
    head: &dyn ReplyHead,
) -> Result<Value, (String, ExprError)> {
    match mapping {
        Mapping::Whole(expr) => expr
            .eval(data, head)
            .map_err(|cause| (String::new(), cause)),
        Mapping::Fields(fields) => {
            let mut object = Map::new();
            for (name, inner) in fields {
                let value = apply(inner, data, head)
                    .map_err(|(keys, cause)| (format!("`{name}`: {keys}"), cause))?;
                object.insert(name.clone(), value);
            }
            Ok(object.into())
        }
    }
}
