//! What the buttons do. Each ends in a redirect, so that loading a page again repeats nothing.

use std::time::Duration;

use axum::{
    Extension,
    extract::Path,
    response::{IntoResponse, Redirect, Response},
};
use tenon_bundle::ErrorCode;
use tenon_engine::{Caller, Failure, changes::Changes};

use super::{Reviewer, overview};

const HOW: &str = "on the review page";
/// A plan that takes longer goes on, and its page shows how far it has got.
const APPLY_PATIENCE: Duration = Duration::from_secs(2);

pub(super) async fn on_plan(
    Extension(reviewer): Extension<Reviewer>,
    Path(plan): Path<String>,
    form: String,
) -> Response {
    answer(
        &reviewer,
        act_on_plan(&reviewer, &plan, &action_in(&form)).await,
    )
}

pub(super) async fn on_approval(
    Extension(reviewer): Extension<Reviewer>,
    Path(id): Path<String>,
    form: String,
) -> Response {
    answer(
        &reviewer,
        act_on_approval(&reviewer, &id, &action_in(&form)).await,
    )
}

fn action_in(form: &str) -> String {
    let mut fields = url::form_urlencoded::parse(form.as_bytes());
    let action = fields.find(|(name, _)| name == "action");
    action
        .map(|(_, value)| value.into_owned())
        .unwrap_or_default()
}

/// Leads on to the page at `path`.
fn answer(reviewer: &Reviewer, path: Result<String, Failure>) -> Response {
    match path {
        Ok(path) => Redirect::to(&format!("{}/{path}", reviewer.base)).into_response(),
        Err(failure) => reviewer.show("message", Err(failure)),
    }
}

fn no_such_action() -> Failure {
    Failure::invalid("the form names nothing that can be done here")
}

async fn act_on_approval(reviewer: &Reviewer, id: &str, action: &str) -> Result<String, Failure> {
    let granted = match action {
        "approve" => true,
        "decline" => false,
        _ => return Err(no_such_action()),
    };
    let waiting = overview::waiting(reviewer).await?;
    let Some(approval) = waiting.into_iter().find(|approval| approval.id == id) else {
        let message = "this request has expired, or was answered already";
        return Err(Failure::new(ErrorCode::ResourceNotFound, message));
    };
    reviewer.engine.answer(approval, granted, HOW).await?;
    Ok(String::new())
}

async fn act_on_plan(reviewer: &Reviewer, id: &str, action: &str) -> Result<String, Failure> {
    let (owner, context) = (reviewer.owner_of(id).await?, reviewer.context());
    let changes = Changes::new(&reviewer.engine, &owner, &context);
    let id = &changes.summary(id).await?.id;
    let page = format!("plans/{id}");
    match action {
        "approve" => {
            changes.decide(id, true, HOW).await?;
            return Ok(format!("{page}?soon=1"));
        }
        "decline" => changes.decide(id, false, HOW).await?,
        "apply" | "skip" => {
            changes.decide(id, true, HOW).await?;
            apply(reviewer, &owner, id, action == "skip").await?;
        }
        "undo" => {
            let undo = changes.plan_undo(id, None).await?;
            if !undo.is_kept {
                let message = "nothing is left that an undo could put back";
                return Err(Failure::new(ErrorCode::Conflict, message));
            }
            return Ok(format!("plans/{}", undo.plan.summary.id));
        }
        _ => return Err(no_such_action()),
    }
    Ok(page)
}

/// Fails only with what the plan's own page would not show.
async fn apply(reviewer: &Reviewer, owner: &Caller, id: &str, skip: bool) -> Result<(), Failure> {
    let (engine, context) = (reviewer.engine.clone(), reviewer.context());
    let (owner, id) = (owner.clone(), id.to_owned());
    let task = reviewer.applying.tasks.spawn(async move {
        let changes = Changes::new(&engine, &owner, &context);
        match changes.apply(&id, skip).await {
            Err(failure) if changes.summary(&id).await?.problem.is_none() => Err(failure),
            _ => Ok(()),
        }
    });
    match tokio::time::timeout(APPLY_PATIENCE, task).await {
        Ok(ended) => ended.map_err(Failure::internal)?,
        Err(_) => Ok(()),
    }
}
