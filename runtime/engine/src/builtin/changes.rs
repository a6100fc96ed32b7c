//! The built-in tools for change sets.

use serde_json::{Value, json};

use super::{Builtin, Given};
use crate::{
    Answer, Failure, Output,
    answer::Data,
    changes::{Changes, PlanSummary, Planned},
    gate::Gate,
    present::Wishes,
};

/// For `plan_changes`, and for a dry run of `run_write`.
pub(super) async fn plan(
    builtin: Builtin,
    gate: Gate<'_>,
    given: &Given,
) -> Result<Output, Failure> {
    let changes = Changes::at(gate);
    let title = Some(given.text("title").trim()).filter(|title| !title.is_empty());
    // Strict-mode models fill every argument, so a blank one counts as left out.
    let planned = match (given.text("code"), given.text("undo").trim()) {
        (code, "") if !code.trim().is_empty() => {
            let title = title.unwrap_or("Untitled changes");
            changes.plan(builtin.name(), title, code).await?
        }
        (code, undo) if code.trim().is_empty() && !undo.is_empty() => {
            changes.plan_undo(undo, title).await?
        }
        _ => {
            return Err(Failure::invalid(
                "give either `title` and `code`, or `undo`",
            ));
        }
    };
    let data = Data::Json(planned.to_json());
    let Planned { notes, .. } = planned;
    let answer = Answer {
        notes,
        ..data.into()
    };
    gate.presenter().present(answer, Wishes::default()).await
}

/// A dry run shows the plan instead.
pub(super) async fn apply(gate: Gate<'_>, given: &Given) -> Result<Output, Failure> {
    if gate.context.dry_run {
        return list(gate, given).await;
    }
    let (plan, skip_failed) = (given.text("plan"), given.is_set("skip_failed"));
    let applied = Changes::at(gate).apply(plan, skip_failed).await?;
    present(gate, applied.outcome_json()).await
}

pub(super) async fn list(gate: Gate<'_>, given: &Given) -> Result<Output, Failure> {
    let changes = Changes::at(gate);
    let listed = match given.text("plan").trim() {
        "" => {
            json!({"plans": Vec::from_iter(changes.list().await?.iter().map(PlanSummary::to_json))})
        }
        plan => changes.open(plan).await?.to_json(),
    };
    present(gate, listed).await
}

async fn present(gate: Gate<'_>, value: Value) -> Result<Output, Failure> {
    let answer = Data::Json(value).into();
    gate.presenter().present(answer, Wishes::default()).await
}
