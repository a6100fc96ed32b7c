//! Change sets: a bulk edit is planned, shown, approved once, applied, and undone where it can be.
//!
//! `planning` runs a script whose writes are kept, and `survey` reads the record of each, for
//! `fields` to compare. `apply` sends them, with an entry in the plan's log before and after each.
//! `aftermath` notes what the API made of them.
//! `undo` makes a new plan from what the log says was done. Every call still passes the gate.

mod aftermath;
mod apply;
mod draft;
mod drift;
mod fields;
mod forms;
mod keeping;
mod new_records;
mod plan;
mod planning;
mod references;
mod report;
mod reverser;
mod routes;
mod sending;
mod survey;
mod tracker;
mod undo;
mod values;
mod write;

use jiff::Timestamp;
use keeping::Shelf;
pub use plan::{ChangePlan, Counts, PlanState, PlanSummary, Tally};
pub use planning::Planned;
pub use report::Omission;
use tenon_bundle::ErrorCode;
pub use write::{ChangeKind, FieldChange, PlannedWrite, WriteState};

use crate::{CallContext, Caller, Engine, Failure, gate::Gate, store::Keep};

/// The plans of one caller in one role.
#[derive(Clone, Copy)]
pub struct Changes<'a> {
    gate: Gate<'a>,
}

impl<'a> Changes<'a> {
    /// For a command or a page. A model comes through [`Engine::call`].
    pub fn new(engine: &'a Engine, caller: &'a Caller, context: &'a CallContext) -> Self {
        Self::at(Gate {
            engine,
            caller,
            context,
            parent: None,
            script_depth: 0,
        })
    }

    pub(crate) fn at(gate: Gate<'a>) -> Self {
        Self { gate }
    }

    fn shelf(self) -> Shelf<'a> {
        Shelf::new(self.gate.engine.store.plans(), self.gate.caller)
    }

    /// The plans, newest first.
    pub async fn list(self) -> Result<Vec<PlanSummary>, Failure> {
        let mut plans = self.list_in_every_role().await?;
        plans.retain(|plan| plan.is_of(self.gate.caller));
        Ok(plans)
    }

    /// Likewise, for a person who may take any role.
    pub async fn list_in_every_role(self) -> Result<Vec<PlanSummary>, Failure> {
        self.shelf().summaries().await
    }

    /// What is known of a plan without reading its writes.
    pub async fn summary(self, id: &str) -> Result<PlanSummary, Failure> {
        self.shelf().own_summary(id).await
    }

    /// A plan with all its writes, without the old values that the role must no longer see.
    pub async fn open(self, id: &str) -> Result<ChangePlan, Failure> {
        let mut plan = self.shelf().open(id).await?;
        plan.redact_for(self.gate.caller);
        Ok(plan)
    }

    /// Takes a person's answer, which ends any question that waits. A declined plan is never applied.
    pub async fn decide(self, id: &str, granted: bool, how: &str) -> Result<(), Failure> {
        let mut held = self.shelf().hold(id).await?;
        let id = held.plan.summary.id.clone();
        if held.plan.summary.is_declined {
            return Err(declined());
        }
        self.gate.record_decision(&id, granted, how).await?;
        held.plan.summary.is_approved = granted;
        held.plan.summary.is_declined = !granted;
        held.save().await?;
        drop(held);
        self.withdraw_question(&id).await
    }

    /// Removes a plan, and with it the way to undo it.
    pub async fn discard(self, id: &str) -> Result<(), Failure> {
        let id = self.shelf().remove(id).await?;
        self.withdraw_question(&id).await
    }

    async fn withdraw_question(self, id: &str) -> Result<(), Failure> {
        let store = &self.gate.engine.store;
        for approval in store.approvals().await? {
            if approval.plan() == Some(id) {
                store.take(Keep::Approval, &approval.id).await?;
            }
        }
        Ok(())
    }

    fn new_summary(self, id: &str, title: &str) -> PlanSummary {
        PlanSummary::new(id, title, self.gate.caller, Timestamp::now())
    }
}

fn declined() -> Failure {
    Failure::new(ErrorCode::PermissionDenied, "the user declined this plan")
        .hint("Do not retry. Ask the user what they want instead.")
}
