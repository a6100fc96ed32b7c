//! Applies a plan: policy, a person's approval and a check for drift, and then its writes in order.
//! The plan is locked throughout.

use std::collections::HashMap;

use jiff::Timestamp;
use tenon_bundle::{ErrorCode, text::clip};

use super::{
    Changes, declined, draft, drift,
    keeping::HeldPlan,
    new_records,
    plan::{ChangePlan, PlanState, PlanSummary},
    planning::{bulk_rule, system},
    report,
    sending::{WriteSender, reason},
    survey::{Probe, Survey},
    tracker::Trackers,
    write::{PlannedWrite, Seen, WriteState},
};
use crate::{Failure, gate::Gate};

impl Changes<'_> {
    /// Sends the writes that still wait. It stops at one that is not known to be made, unless it
    /// is to `skip_failed`.
    pub async fn apply(self, id: &str, skip_failed: bool) -> Result<ChangePlan, Failure> {
        let context = &self.reading_context();
        let work = |call_id: String| async move {
            let gate = Gate {
                context,
                parent: Some(&call_id),
                ..self.gate
            };
            let mut attempt = ApplyAttempt {
                gate,
                trackers: Trackers::new(gate.engine),
                held: self.shelf().hold(id).await?,
                skip_failed,
            };
            let outcome = attempt.run().await;
            let mut plan = attempt.end(&outcome).await;
            plan.redact_for(gate.caller);
            if let Err(mut failure) = outcome {
                failure.more.extend(report::outcome(&plan));
                return Err(failure);
            }
            self.mark_undone(&plan.summary).await;
            Ok(plan)
        };
        self.gate
            .call_on_plan("apply_changes", &clip(id.trim(), 40), work)
            .await
    }

    async fn mark_undone(self, undo: &PlanSummary) {
        let Some(original) = undo
            .undoes
            .as_ref()
            .filter(|_| undo.tally.done + undo.tally.not_taken > 0)
        else {
            return;
        };
        // It may have been discarded, and then there is nothing to mark.
        if let Ok(mut held) = self.shelf().hold(original).await {
            let summary = &mut held.plan.summary;
            summary.undone_by = Some(undo.id.clone());
            summary.is_wholly_undone =
                undo.state() == PlanState::Applied && undo.omissions.is_empty();
            if let Err(failure) = held.save().await {
                tracing::warn!("the plan {original} is not marked as undone: {failure}");
            }
        }
    }
}

/// One call of `apply`.
struct ApplyAttempt<'a> {
    gate: Gate<'a>,
    trackers: Trackers<'a>,
    held: HeldPlan,
    skip_failed: bool,
}

/// The writes that wait, as the policy of this moment sees them.
#[derive(Default)]
struct JudgedWrites {
    indexes: Vec<usize>,
    probes: Vec<Probe>,
    approval_rule: Option<String>,
}

impl ApplyAttempt<'_> {
    async fn run(&mut self) -> Result<(), Failure> {
        let plan = &self.held.plan;
        let mut writes = plan.writes.iter().enumerate();
        if !self.skip_failed
            && let Some(failure) = writes.find_map(|(index, write)| stop_at(index, write))
        {
            return Err(failure);
        }
        if plan.summary.waiting() == 0 && plan.summary.undone_by.is_none() {
            return Ok(());
        }
        self.check_that_it_stands()?;
        let judged = Self::judge(self.gate, &self.trackers, &self.held.plan).await?;
        self.get_approval(judged.approval_rule.clone()).await?;

        let summary = &mut self.held.plan.summary;
        (summary.is_applying, summary.problem) = (true, None);
        // Set first, so that the plan is kept for its 30 days even if this process dies.
        summary.applied_at = Some(Timestamp::now());
        self.held.save().await?;
        let etags = check_drift(self.gate, &self.held.plan, &judged).await?;
        let outcome = self.send_all(&judged, etags).await;
        let noted =
            new_records::note_all(self.gate, &self.trackers, &mut self.held, &judged.indexes).await;
        outcome.and(noted)
    }

    async fn send_all(
        &mut self,
        judged: &JudgedWrites,
        etags: HashMap<usize, String>,
    ) -> Result<(), Failure> {
        let mut sender = WriteSender::new(self.gate, &self.trackers, &self.held.plan, etags);
        let total = self.held.plan.writes.len();
        for (&index, probe) in judged.indexes.iter().zip(&judged.probes) {
            let progress = &self.gate.context.progress;
            progress.set_stage("Applied writes", index, Some(total));
            if self.gate.context.cancel.is_cancelled() {
                let message = "the call was cancelled between two writes";
                let hint = "Apply the plan again to go on, if the user wants that.";
                return Err(Failure::new(ErrorCode::Timeout, message).hint(hint));
            }
            sender.send(&mut self.held, index, probe).await?;
            let stop = (self.held.plan.writes.get(index)).and_then(|write| stop_at(index, write));
            if let Some(failure) = stop.filter(|_| !self.skip_failed) {
                return Err(failure);
            }
        }
        Ok(())
    }

    /// Fails unless the plan's writes would still go where they were meant to, as they were shown.
    fn check_that_it_stands(&self) -> Result<(), Failure> {
        let summary = &self.held.plan.summary;
        let stale = |message: String| {
            Err(Failure::new(ErrorCode::Conflict, message).hint("Plan the changes again."))
        };
        if summary.is_declined {
            return Err(declined());
        }
        if let Some(undo) = &summary.undone_by {
            return stale(format!("the plan was undone by the plan {undo}"));
        }
        for planned in &summary.systems {
            let name = &planned.connector;
            let now = system(self.gate.engine, self.trackers.connector(name)?)?;
            if now.place != planned.place {
                return stale(format!(
                    "`{name}` has another address or other settings than the plan was made for"
                ));
            }
            if now.bundle != planned.bundle {
                return stale(format!("`{name}` has been updated since the plan was made"));
            }
        }
        Ok(())
    }

    /// One write that the policy now denies stops all of them.
    async fn judge(
        gate: Gate<'_>,
        trackers: &Trackers<'_>,
        plan: &ChangePlan,
    ) -> Result<JudgedWrites, Failure> {
        let mut judged = JudgedWrites::default();
        for (index, write) in plan.writes.iter().enumerate() {
            if !matches!(write.state, WriteState::Waiting) {
                continue;
            }
            let tracker = trackers.of(&write.connector, &write.tool)?;
            let arguments = write.arguments.clone();
            let rehearsal =
                draft::rehearse(gate, &tracker, arguments, &write.references, true).await?;
            let mut files = rehearsal.files.iter();
            if let Some((path, _)) = files.find(|(path, now)| write.files.get(*path) != Some(now)) {
                let message = format!("`{path}` has changed since the plan was made");
                return Err(
                    Failure::new(ErrorCode::Conflict, message).hint("Plan the changes again.")
                );
            }
            let mut probe = Probe::new(tracker, &rehearsal.arguments, &rehearsal.inputs);
            // An earlier write of the plan may have made a record that was missing.
            let is_unchecked = write.seen == Seen::NoRecord && plan.summary.tally.tried() > 0;
            if write.seen == Seen::Nothing || is_unchecked {
                probe.reading = Err(Failure::invalid("it is not read"));
            }
            judged.indexes.push(index);
            judged.probes.push(probe);
            judged.approval_rule = judged.approval_rule.or(rehearsal.approval_rule);
        }
        let (engine, _) = gate.engine.current(gate.caller)?;
        judged.approval_rule = judged.approval_rule.or(bulk_rule(trackers, plan, engine)?);
        Ok(judged)
    }

    /// A person agrees once, however often the plan is stopped and taken up again.
    async fn get_approval(&mut self, rule: Option<String>) -> Result<(), Failure> {
        let plan = &mut self.held.plan;
        if let Some(rule) = rule.filter(|_| !plan.summary.is_approved) {
            let question = report::question(plan);
            self.gate
                .demand_approval_of(&plan.summary.id, rule, question)
                .await?;
            plan.summary.is_approved = true;
        }
        Ok(())
    }

    /// Releases the plan. The log says all that matters, so a summary that is not saved only warns.
    async fn end(mut self, outcome: &Result<(), Failure>) -> ChangePlan {
        let plan = &mut self.held.plan;
        if !plan.summary.is_applying {
            return self.held.plan;
        }
        for write in &mut plan.writes {
            if matches!(write.state, WriteState::Sending) {
                write.state = WriteState::Unknown("its outcome could not be stored".to_owned());
            }
        }
        plan.recount();
        plan.summary.is_applying = false;
        plan.summary.problem = outcome.as_ref().err().map(reason);
        if plan.summary.tally.tried() == 0 {
            plan.summary.applied_at = None;
        }
        if let Err(failure) = self.held.save().await {
            tracing::warn!("a plan's summary was not saved: {failure}");
        }
        self.held.plan
    }
}

/// Reads every record again, and fails if any is not as it was shown. Gives their ETags.
async fn check_drift(
    gate: Gate<'_>,
    plan: &ChangePlan,
    judged: &JudgedWrites,
) -> Result<HashMap<usize, String>, Failure> {
    let mut survey = Survey::new(gate, &judged.probes, "Checked records");
    let (mut conflicts, mut etags) = (Vec::new(), HashMap::new());
    for &index in &judged.indexes {
        let (Some((probe, found)), Some(write)) = (survey.next().await, plan.writes.get(index))
        else {
            break;
        };
        if probe.reading.is_ok() {
            conflicts.extend(drift::conflicts(index, write, probe, &found)?);
            survey.note(probe);
        }
        let etag = found.ok().flatten().and_then(|sighting| sighting.etag);
        etags.extend(etag.map(|etag| (index, etag)));
    }
    if conflicts.is_empty() {
        return Ok(etags);
    }
    let mut failure = drift::failure(&conflicts);
    failure.message = format!("nothing was sent, since {failure}");
    Err(failure)
}

/// Why applying stops at this write, if it does.
fn stop_at(index: usize, write: &PlannedWrite) -> Option<Failure> {
    let which = format!("write {} (`{}`)", index + 1, write.tool);
    let go_on = "It is never sent again. To send the rest, apply the plan with skip_failed \
                 (`--skip-failed`).";
    Some(match &write.state {
        WriteState::Failed(code, why) => Failure::new(*code, format!("{which} failed: {why}"))
            .hint(format!("Tell the user. {go_on}")),
        WriteState::Unknown(why) => Failure::new(
            ErrorCode::OutcomeUnknown,
            format!("the outcome of {which} is unknown: {why}"),
        )
        .hint(format!(
            "Check its record with a read, and tell the user. {go_on}"
        )),
        _ => return None,
    })
}
