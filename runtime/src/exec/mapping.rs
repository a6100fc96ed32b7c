//! A tool's `output_mapping` and `output_template`.

use serde_json::{Map, Value};
use tenon_bundle::{Mapping, ReplyHead};

use super::Execution;
use crate::{Failure, Reply, reply::Data};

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
    let text = template.render_reply(&data, head).map_err(|cause| {
        Failure::mapping(format!("the reply does not fit `output_template`: {cause}"))
    })?;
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
