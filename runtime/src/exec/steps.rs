//! A tool's requests in order, and the result that their replies make.

use serde_json::{Map, Value, json};

use super::{
    Arguments, Execution, Outcome,
    answer::{Answer, merge_notes},
    exchange::exchange,
    mapping::{mapped, rendered, reshapes},
    paging::note_further_pages,
    prepare::Draft,
};
use crate::{
    Failure, Reply,
    reply::{Data, Notes, holds_nothing},
};

/// One operation, whose reply is the result.
pub(super) async fn run_one(
    execution: &Execution<'_>,
    arguments: &Arguments,
) -> Result<Outcome, Failure> {
    let mut draft = Draft::first(execution, arguments)?;
    draft.reply_is_the_result = !reshapes(execution);
    let mut answer = exchange(execution, &draft).await?;
    note_further_pages(execution, draft.step, arguments, &mut answer);
    reshaped(execution, answer).await
}

/// The reply of a single operation, after the tool's mapping and template.
async fn reshaped(execution: &Execution<'_>, answer: Answer) -> Result<Outcome, Failure> {
    let head = answer.head;
    let data = match answer.data {
        data if !reshapes(execution) => data,
        Data::Text(_) if execution.tool.plan.mapping.is_some() => {
            let message = "the reply is text, and `output_mapping` needs JSON";
            return Err(Failure::mapping(message));
        }
        data @ (Data::Text(_) | Data::Bytes { .. } | Data::Saved(_)) => data,
        Data::Empty(status) => reshaped_empty_reply(execution, &head)
            .await
            .unwrap_or(Data::Empty(status)),
        data => {
            let value = mapped(execution, data.into_value()?, &head)?;
            rendered(execution, value, &head).await?
        }
    };
    Ok(Outcome {
        data,
        notes: answer.notes,
        head,
    })
}

/// A mapping can make an answer of the status and headers alone. One that needs a body gives
/// nothing, and then `{"ok": true}` says more than its nulls would.
async fn reshaped_empty_reply(execution: &Execution<'_>, head: &Reply) -> Option<Data> {
    let value = mapped(execution, json!({}), head).ok()?;
    if execution.tool.plan.template.is_none() && holds_nothing(&value) {
        return None;
    }
    rendered(execution, value, head).await.ok()
}

/// The named steps of a `steps` tool. Each may read the replies of those before it.
pub(super) async fn run_named(
    execution: &Execution<'_>,
    arguments: &Arguments,
) -> Result<Outcome, Failure> {
    let steps = &execution.tool.plan.steps;
    let mut done = Map::new();
    let mut notes = Notes::new();
    let mut head = Reply::default();
    for (index, step) in steps.iter().enumerate() {
        let id = step.id.as_deref().unwrap_or_default();
        let mut draft = Draft::new(execution, step, arguments, &done)?;
        draft.reply_is_the_result = index + 1 == steps.len() && !reshapes(execution);
        let mut answer = exchange(execution, &draft).await.map_err(|mut failure| {
            failure.message = format!("step `{id}`: {failure}");
            failure
        })?;
        execution.journal.complete_step(id);
        note_further_pages(execution, step, arguments, &mut answer);
        merge_notes(&mut notes, answer.notes);
        head = answer.head;
        let data = answer.data;
        if draft.reply_is_the_result && matches!(data, Data::Bytes { .. } | Data::Saved(_)) {
            return Ok(Outcome { data, notes, head });
        }
        done.insert(id.to_owned(), data.into_value()?);
    }
    let data = if reshapes(execution) {
        let scope = json!({"args": arguments, "steps": done});
        let value = mapped_steps(execution, scope, &head)?;
        rendered(execution, value, &head).await?
    } else {
        Data::Json(done.into())
    };
    Ok(Outcome { data, notes, head })
}

/// A template sees the mapping's keys beside `args` and `steps`.
fn mapped_steps(
    execution: &Execution<'_>,
    mut scope: Value,
    head: &Reply,
) -> Result<Value, Failure> {
    if execution.tool.plan.template.is_none() {
        return mapped(execution, scope, head);
    }
    match mapped(execution, scope.clone(), head)? {
        Value::Object(keys) => {
            for (key, value) in keys {
                scope[key] = value;
            }
            Ok(scope)
        }
        other => Ok(other),
    }
}
