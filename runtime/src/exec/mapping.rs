//! A tool's `output_mapping` and `output_template`.

use serde_json::{Map, Value};
use tenon_bundle::{ErrorCode, Mapping, ReplyHead, TemplateError};
use tokio::task::spawn_blocking;

use super::Execution;
use crate::{Cause, Failure, Reply, reply::Data};

/// Whether the tool changes what the API answers.
pub(super) fn reshapes(execution: &Execution<'_>) -> bool {
    let plan = &execution.tool.plan;
    plan.mapping.is_some() || plan.template.is_some()
}

pub(super) fn mapped(
    execution: &Execution<'_>,
    data: Value,
    head: &Reply,
) -> Result<Value, Failure> {
    let Some(mapping) = &execution.tool.plan.mapping else {
        return Ok(data);
    };
    let mut mapped = apply(mapping, &data, head).map_err(|cause| {
        Failure::mapping(format!("the reply does not fit `output_mapping`: {cause}"))
    })?;
    // A mapping can read a header, and can give a field a name that the role must not see.
    execution.conceal(&mut mapped);
    Ok(mapped)
}

pub(super) async fn rendered(
    execution: &Execution<'_>,
    data: Value,
    head: &Reply,
) -> Result<Data, Failure> {
    let Some(template) = &execution.tool.plan.template else {
        return Ok(Data::Json(data));
    };
    let template = template.clone();
    let head = head.clone();
    let deadline = execution.deadline.end().into_std();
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
        execution.journal.masker().text(&text).into_owned(),
    ))
}

fn apply(mapping: &Mapping, data: &Value, head: &dyn ReplyHead) -> Result<Value, String> {
    match mapping {
        Mapping::Whole(expr) => expr.eval(data, head),
        Mapping::Fields(fields) => {
            let mut object = Map::new();
            for (name, inner) in fields {
                let value =
                    apply(inner, data, head).map_err(|cause| format!("`{name}`: {cause}"))?;
                object.insert(name.clone(), value);
            }
            Ok(object.into())
        }
    }
}
