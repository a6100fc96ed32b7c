//! The review page: what waits for a person, each plan as a table, and the audit log in plain words.
//!
//! Pages are rendered here and have no script, so a value from an API is never more than text. The
//! routes know only a [`Reviewer`]. `local` makes one from a secret in the link, and a team server
//! from its sign-in.

mod actions;
mod history;
mod local;
mod overview;
mod plan;
mod render;

use std::sync::Arc;

use axum::{
    Router,
    extract::DefaultBodyLimit,
    routing::{get, post},
};
pub use local::{LocalReview, Opener};
pub(crate) use render::{guarded, refusal};
use tenon_engine::{
    CallContext, Caller, Engine, Failure,
    changes::{Changes, PlanSummary},
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

const MAX_FORM_BYTES: usize = 4096;

/// The person in front of the page.
#[derive(Clone)]
pub(crate) struct Reviewer {
    pub engine: Arc<Engine>,
    pub caller: Caller,
    /// The start of every path.
    pub base: String,
    /// They are one of a team, and see only what is theirs in their role.
    pub is_remote: bool,
    pub applying: Applying,
}

/// The plans that pages are applying, which go on whether or not the browser waits.
#[derive(Clone, Default)]
pub(crate) struct Applying {
    tasks: TaskTracker,
    stop: CancellationToken,
}

impl Applying {
    /// Lets each write that is under way end, and starts no other.
    pub async fn finish(&self) {
        self.stop.cancel();
        self.tasks.close();
        self.tasks.wait().await;
    }
}

/// The pages under `base`, for requests that carry a [`Reviewer`].
pub(crate) fn router<S: Clone + Send + Sync + 'static>(base: &str) -> Router<S> {
    let at = |path: &str| format!("{base}{path}");
    Router::new()
        .route(base, get(overview::page))
        .route(&at("/"), get(overview::page))
        .route(&at("/history"), get(history::page))
        .route(&at("/plans/{plan}"), get(plan::page).post(actions::on_plan))
        .route(&at("/approvals/{approval}"), post(actions::on_approval))
        .route(&at("/style.css"), get(render::style))
        .layer(DefaultBodyLimit::max(MAX_FORM_BYTES))
}

impl Reviewer {
    fn context(&self) -> CallContext {
        CallContext {
            cancel: self.applying.stop.child_token(),
            is_remote: self.is_remote,
            ..CallContext::default()
        }
    }

    fn may_see(&self, subject: &str) -> bool {
        !self.is_remote || subject == self.caller.subject
    }

    async fn plans(&self) -> Result<Vec<PlanSummary>, Failure> {
        let context = self.context();
        let changes = Changes::new(&self.engine, &self.caller, &context);
        match self.is_remote {
            true => changes.list().await,
            false => changes.list_in_every_role().await,
        }
    }

    /// Who to act as on a plan. The person at this machine could name any role on a command line,
    /// so they take the plan's own.
    async fn owner_of(&self, plan: &str) -> Result<Caller, Failure> {
        let context = self.context();
        let changes = Changes::new(&self.engine, &self.caller, &context);
        if self.is_remote || changes.summary(plan).await.is_ok() {
            return Ok(self.caller.clone());
        }
        let plans = self.plans().await?;
        let Some(summary) = plans.iter().find(|summary| summary.id == plan) else {
            return Ok(self.caller.clone());
        };
        let policy = &self.engine.policy;
        let role = summary.role.as_deref();
        let role = role.filter(|name| policy.roles.contains_key(*name));
        Ok(Caller::local(policy, role, self.caller.ticket.clone())?)
    }
}
