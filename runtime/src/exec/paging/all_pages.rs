//! Reads every page of a tool that has no `paginate`. It ends at the API's own last page, or fails.

use super::{rows::shortfall, walk::Walk};
use crate::{
    Cause, Failure, Reply,
    exec::{
        Arguments, Execution, Outcome, answer::merge_notes, exchange::exchange, prepare::Draft,
    },
    reply::{Data, Notes},
};

pub(in crate::exec) async fn all_pages(
    execution: &Execution<'_>,
    arguments: &Arguments,
) -> Result<Outcome, Failure> {
    let plan = &execution.tool.plan;
    if plan.template.is_some() || plan.steps.iter().any(|step| step.id.is_some()) {
        return Err(Failure::invalid(
            "this tool's result is not a page of a list",
        ));
    }
    let paging = plan.inferred_paging.as_ref();
    let mut walk = Walk::from_the_start(execution, paging, arguments);
    let mut notes = Notes::new();
    let mut head = Reply::default();
    loop {
        let mut draft = Draft::first(execution, &walk.arguments)?;
        draft.link = walk.link.take();
        let mut answer = match exchange(execution, &draft).await {
            Ok(answer) => answer,
            Err(failure) if failure.cause == Cause::ApiRefused && walk.gives_up_on_page_zero() => {
                continue;
            }
            Err(failure) if walk.is_past_the_end(&failure) => break,
            Err(mut failure) => {
                if walk.rows.count() > 0 {
                    failure.message = format!("after {} items, {failure}", walk.rows.count());
                }
                return Err(failure);
            }
        };
        merge_notes(&mut notes, std::mem::take(&mut answer.notes));
        let goes_on = walk.take(&answer)?;
        head = answer.head;
        if !goes_on {
            break;
        }
        execution.deadline.renew();
        execution.progress.set_items(walk.rows.count());
    }
    // They describe the last page, and not this result.
    notes.shift_remove("headers");
    if let Some(doubt) = walk.doubt {
        notes.insert("incomplete".into(), doubt.into());
    }
    let mut total = walk.rows.count() as u64;
    if let Some(counted) = walk.total
        && let Some(warning) = shortfall(walk.rows_read, counted)
    {
        notes.insert("incomplete".into(), warning.into());
        total = counted;
    }
    let data = Data::Raw(walk.rows.into_json(&[("total", &total.into())]));
    Ok(Outcome { data, notes, head })
}
