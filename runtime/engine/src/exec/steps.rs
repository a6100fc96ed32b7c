//! A tool's requests in order, and the result that their replies make.

use indexmap::IndexMap;
use serde_json::{Map, Value, json};
use tenon_bundle::{ErrorCode, Lookup, Step, is_truthy};

use super::{
    Arguments, Execution, draft,
    exchange::{exchange, inside_envelope, missed_envelope},
    mapping::{mapped, rendered, reshapes},
    paging::extent_of,
};
use crate::{
    Answer, Failure,
    answer::{Data, Extent, Head, Notes, holds_nothing},
    backend::{Draft, Inputs},
};

/// One operation, whose reply is the result.
pub(super) async fn run_one(
    execution: &Execution<'_>,
    arguments: &Arguments,
) -> Result<Answer, Failure> {
    let mut draft = draft::first(execution, arguments)?;
    draft.reply_is_the_result = !reshapes(execution);
    let mut answer = send(execution, &draft, arguments).await?;
    answer.data = match answer.data {
        data if !reshapes(execution) => data,
        Data::Text(_) if execution.tool.plan.mapping.is_some() => {
            let message = "the reply is text, and `output_mapping` needs JSON";
            return Err(Failure::mapping(message));
        }
        data @ (Data::Text(_) | Data::Bytes { .. } | Data::Saved(_)) => data,
        Data::Empty(status) => reshaped_empty_reply(execution, &answer.head)
            .await
            .unwrap_or(Data::Empty(status)),
        data => {
            let value = mapped(
                execution,
                data.into_value()?,
                &answer.head,
                &mut answer.notes,
            )?;
            rendered(execution, value, &answer.head).await?
        }
    };
    Ok(answer)
}

/// Fails unless the lookup gives something.
pub(super) async fn must_find(
    execution: &Execution<'_>,
    lookup: &Lookup,
    arguments: &Arguments,
) -> Result<(), Failure> {
    let step = &lookup.step;
    let draft = draft::with_supplies(execution, step, Inputs::default(), arguments, &Map::new())?;
    let answer = exchange(execution, &draft).await?;
    let found = inside_envelope(execution, step, &answer)?.unwrap_or(answer.data);
    let found = found.into_value()?;
    if is_truthy(&found) && found != 0 {
        return Ok(());
    }
    let message = format!(
        "the {} does not exist, or this login may not see it; nothing was changed",
        lookup.name
    );
    Err(Failure::new(ErrorCode::ResourceNotFound, message))
}

/// One step's data, and whether that is only a page.
async fn send(
    execution: &Execution<'_>,
    draft: &Draft<'_>,
    arguments: &Arguments,
) -> Result<Answer, Failure> {
    let mut answer = exchange(execution, draft).await?;
    let inner = inside_envelope(execution, draft.step, &answer)?;
    if let Some(extent) = extent_of(execution, draft, arguments, &answer, inner.as_ref()) {
        answer.extent = extent;
    }
    if let Some(note) = missed_envelope(draft.step, &answer.data, inner.as_ref()) {
        answer.notes.add(note);
    }
    answer.data = inner.unwrap_or(answer.data);
    Ok(answer)
}

/// A mapping can make an answer of the status and headers alone. One that needs a body gives
/// nothing, and then `{"ok": true}` says more than its nulls would.
async fn reshaped_empty_reply(execution: &Execution<'_>, head: &Head) -> Option<Data> {
    let value = mapped(execution, json!({}), head, &mut Notes::default()).ok()?;
    if execution.tool.plan.template.is_none() && holds_nothing(&value) {
        return None;
    }
    rendered(execution, value, head).await.ok()
}

/// The steps of a `steps` tool. Each may read the replies of those before it.
pub(super) async fn run_named(
    execution: &Execution<'_>,
    steps: &IndexMap<String, Step>,
    arguments: &Arguments,
) -> Result<Answer, Failure> {
    let mut done = Map::new();
    let mut result = Answer::from(Data::Json(Value::Null));
    for (index, (id, step)) in steps.iter().enumerate() {
        let mut draft = draft::of_step(execution, step, arguments, &done)?;
        draft.reply_is_the_result = index + 1 == steps.len() && !reshapes(execution);
        let answer = send(execution, &draft, arguments)
            .await
            .map_err(|mut failure| {
                failure.message = format!("step `{id}`: {failure}");
                failure
            })?;
        execution.scope.journal.complete_step(id);
        match answer.extent {
            Extent::Whole(_) => {}
            Extent::Page(mut page) => {
                page.next = None;
                page.hint = format!("The step `{id}` read only one page of its list.");
                result.extent = Extent::Page(page);
            }
            short @ Extent::Short(_) => result.extent = short,
        }
        result.notes.merge(answer.notes);
        result.head = answer.head;
        if draft.reply_is_the_result && matches!(answer.data, Data::Bytes { .. } | Data::Saved(_)) {
            result.data = answer.data;
            return Ok(result);
        }
        done.insert(id.clone(), answer.data.into_value()?);
    }
    result.data = if reshapes(execution) {
        let scope = json!({"args": arguments, "steps": done});
        let value = mapped_steps(execution, scope, &mut result)?;
        rendered(execution, value, &result.head).await?
    } else {
        Data::Json(done.into())
    };
    Ok(result)
}

/// A template sees the mapping's keys beside `args` and `steps`.
fn mapped_steps(
    execution: &Execution<'_>,
    mut scope: Value,
    last: &mut Answer,
) -> Result<Value, Failure> {
    if execution.tool.plan.template.is_none() {
        return mapped(execution, scope, &last.head, &mut last.notes);
    }
    match mapped(execution, scope.clone(), &last.head, &mut last.notes)? {
        Value::Object(keys) => {
            for (key, value) in keys {
                scope[key] = value;
            }
            Ok(scope)
        }
        other => Ok(other),
    }
}
