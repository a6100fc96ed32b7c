//! The first page: what waits for a person, and then every plan.

use axum::{Extension, response::Response};
use serde_json::{Value, json};
use tenon_engine::{
    Approval, Failure,
    changes::{PlanState, PlanSummary},
};

use super::{
    Reviewer,
    render::{moment, person},
};

pub(super) async fn page(Extension(reviewer): Extension<Reviewer>) -> Response {
    reviewer.show("overview", data(&reviewer).await)
}

async fn data(reviewer: &Reviewer) -> Result<Value, Failure> {
    let plans = reviewer.plans().await?;
    let mut approvals = waiting(reviewer).await?;
    let is_asked = |plan: &PlanSummary| approvals.iter().any(|it| it.plan() == Some(&plan.id));
    let (asked, others): (Vec<_>, Vec<_>) = plans.iter().partition(|plan| is_asked(plan));
    // An operator can answer for a plan that is someone else's, and sees only its question.
    approvals.retain(|it| asked.iter().all(|plan| it.plan() != Some(&plan.id)));
    let questions = approvals.iter().map(|approval| {
        let (title, details) = approval
            .question
            .split_once('\n')
            .unwrap_or((&approval.question, ""));
        let record = approval.record();
        json!({
            "id": approval.id, "title": title.replace('`', ""), "details": details.trim(),
            "who": person(&record.subject, record.role.as_deref()),
        })
    });
    Ok(json!({
        "title": "Changes",
        "is_overview": true,
        "waiting": asked.len() + approvals.len(),
        "asked": Vec::from_iter(asked.into_iter().map(heading)),
        "questions": Vec::from_iter(questions),
        "plans": Vec::from_iter(others.into_iter().map(heading)),
    }))
}

/// The questions that the reviewer may answer.
pub(super) async fn waiting(reviewer: &Reviewer) -> Result<Vec<Approval>, Failure> {
    let mut approvals = reviewer.engine.store.approvals().await?;
    approvals.retain(|it| !it.granted && reviewer.may_see(&it.record().subject));
    Ok(approvals)
}

/// What is said of a plan above its writes, and in a list.
pub(super) fn heading(plan: &PlanSummary) -> Value {
    let (state, tone) = match plan.state() {
        PlanState::Planned if plan.is_approved => ("Approved", "active"),
        PlanState::Planned => ("Not applied yet", "active"),
        PlanState::Applying => ("Applying", "active"),
        PlanState::Applied => ("Applied", "good"),
        PlanState::Stopped => ("Stopped partway", "warning"),
        PlanState::PartlyApplied => ("Partly applied", "warning"),
        PlanState::PartlyUndone => ("Partly undone", "quiet"),
        PlanState::Undone => ("Undone", "quiet"),
        PlanState::Declined => ("Declined", "quiet"),
    };
    json!({
        "id": plan.id, "title": plan.title, "state": state, "tone": tone,
        "counts": plan.counts.words(), "systems": plan.connectors().join(" and "),
        "time": moment(plan.time), "who": person(&plan.subject, plan.role.as_deref()),
        "irreversible": plan.counts.irreversible,
    })
}
