//! Results that come in pages.
//!
//! One walker serves `all_pages`, a script's `.all` and `paginate`, and words the note on a single
//! page. `page` reads a reply, `walk` decides whether the list is over, `pager` asks for the next
//! page, and `gather` does those in turn. Only `gather` sends anything.

mod cursor;
mod gather;
mod link;
mod note;
mod page;
mod pager;
mod rows;
mod signs;
mod walk;

pub(super) use cursor::{first_draft, some_pages};
use gather::{Bounds, Stop, gather};
pub(super) use note::extent_of;
use pager::Pager;
use tenon_bundle::Work;
use walk::Walk;

use super::{Arguments, Execution};
use crate::{
    Answer, Failure,
    answer::{Extent, Shortfall},
};

/// Every row, as `{items, total}`. A list that changes on the way is read once more.
pub(super) async fn all_pages(
    execution: &Execution<'_>,
    arguments: &Arguments,
) -> Result<Answer, Failure> {
    let plan = &execution.tool.plan;
    let is_text = plan.template.is_some() && plan.paging().is_none();
    if is_text || !matches!(plan.work, Work::Call { .. }) {
        return Err(Failure::invalid(
            "this tool's result is not a page of a list",
        ));
    }
    let (pager, first) = Pager::for_every_page(execution, arguments)?;
    let read = |is_second_reading| {
        let mut walk = Walk::new(&pager, first.clone());
        walk.is_second_reading = is_second_reading;
        gather(walk, Bounds::NONE)
    };
    let mut gathered = read(false).await?;
    if let Stop::Short(Shortfall::Changed | Shortfall::Miscounted { .. }) = gathered.stop {
        drop(gathered);
        gathered = read(true).await?;
    }
    let mut total = gathered.rows.count();
    let extent = match gathered.stop {
        Stop::End(evidence) => Extent::Whole(evidence),
        Stop::Short(Shortfall::OutOfReach(why)) => {
            let message = format!("the API may have more than {total} items, but {why}");
            return Err(Failure::upstream(message).hint(gathered.mend));
        }
        Stop::Short(shortfall) => {
            total = total.max(gathered.total.unwrap_or(0));
            Extent::Short(shortfall)
        }
        Stop::Paused(_) => return Err(Failure::internal("a walk with no bounds was paused")),
    };
    // They describe the last page, and not this result.
    gathered.notes.forget_headers();
    Ok(Answer {
        data: gathered.rows.into_data(&[("total", total.into())]),
        extent,
        notes: gathered.notes,
        head: gathered.head,
    })
}
