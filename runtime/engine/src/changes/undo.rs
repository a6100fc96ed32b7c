//! Plans the inverse of what a plan did, last write first.

use tenon_bundle::ErrorCode;

use super::{
    Changes, Planned,
    draft::{self, WriteDraft},
    new_records,
    plan::ChangePlan,
    planning::{new_id, system},
    references,
    report::{Omission, omissions},
    survey::{Found, Probe, Survey},
    tracker::Trackers,
    values::{self, same},
    write::{ChangeKind, PlannedWrite, Seen, WriteState},
};
use crate::{Failure, exec::Arguments, gate::Gate};

impl Changes<'_> {
    /// Makes the plan that reverses the plan `id`.
    pub async fn plan_undo(self, id: &str, title: Option<&str>) -> Result<Planned, Failure> {
        let new_id = &new_id()?;
        let context = &self.reading_context();
        let work = |call_id: String| async move {
            let gate = Gate {
                context,
                parent: Some(&call_id),
                ..self.gate
            };
            let original = self.shelf().hold(id).await?.plan;
            let mut reversal = Reversal::of(gate, &original)?;
            reversal.gather().await?;
            let usual_title = format!("Undo: {}", original.summary.title);
            let mut summary = self.new_summary(new_id, title.unwrap_or(&usual_title));
            summary.undoes = Some(original.summary.id.clone());
            summary.omissions = reversal.omissions();
            self.finish(summary, reversal.writes, reversal.approval_rule)
                .await
        };
        self.gate.call_on_plan("plan_changes", new_id, work).await
    }
}

/// How one write is reversed, once its record is read.
enum Inversion {
    /// By the same tool, given these arguments at the time.
    Restore(Arguments),
    /// By another.
    Call(Box<PlannedWrite>),
}

/// An undo, as it is put together.
struct Reversal<'a> {
    gate: Gate<'a>,
    trackers: Trackers<'a>,
    original: &'a ChangePlan,
    /// The tools are the ones that the original's arguments were checked for.
    has_same_tools: bool,
    writes: Vec<PlannedWrite>,
    approval_rule: Option<String>,
    /// The index of each write of the original that stays, wholly or in part, and why.
    left: Vec<(usize, String)>,
}

impl<'a> Reversal<'a> {
    fn of(gate: Gate<'a>, original: &'a ChangePlan) -> Result<Self, Failure> {
        let summary = &original.summary;
        let refusal =
            |message: String, hint| Err(Failure::new(ErrorCode::Conflict, message).hint(hint));
        if summary.tally.effective() == 0 {
            let message = format!(
                "the plan {} has changed nothing, so there is nothing to undo",
                summary.id
            );
            return refusal(message, "Leave it, and it expires.");
        }
        if let Some(undo) = summary
            .undone_by
            .as_ref()
            .filter(|_| summary.is_wholly_undone)
        {
            let message = format!(
                "the plan {} was undone already, by the plan {undo}",
                summary.id
            );
            return refusal(message, "To make its changes again, undo that one.");
        }
        let trackers = Trackers::new(gate.engine);
        let mut has_same_tools = true;
        for planned in &summary.systems {
            let name = &planned.connector;
            let now = system(gate.engine, trackers.connector(name)?)?;
            if now.place != planned.place {
                let message = format!(
                    "`{name}` has another address or other settings than the plan was applied with"
                );
                return refusal(message, "Ask the user to set them back.");
            }
            has_same_tools &= now.bundle == planned.bundle;
        }
        Ok(Self {
            gate,
            trackers,
            original,
            has_same_tools,
            writes: Vec::new(),
            approval_rule: None,
            left: Vec::new(),
        })
    }

    async fn gather(&mut self) -> Result<(), Failure> {
        let (mut inversions, mut probes) = (Vec::new(), Vec::new());
        for (index, write) in self.original.writes.iter().enumerate().rev() {
            if let Some((inversion, probe)) = self.inversion(index, write).await? {
                inversions.push((index, write, inversion));
                probes.push(probe);
            }
        }
        let mut survey = Survey::new(self.gate, &probes, "Read current values");
        for (index, write, inversion) in inversions {
            let Some((probe, found)) = survey.next().await else {
                break;
            };
            match inversion {
                // What the write made is gone already.
                Inversion::Call(call)
                    if call.kind == ChangeKind::Delete && matches!(found, Ok(None)) => {}
                Inversion::Call(mut call) => {
                    if let (ChangeKind::Delete, Ok(Some(sighting))) = (call.kind, &found) {
                        call.warning = new_records::warning_before_deleting(
                            write,
                            self.original.summary.time,
                            &sighting.record,
                        );
                    }
                    draft::describe(self.gate, &mut call, probe, found)?;
                    self.writes.push(*call);
                }
                Inversion::Restore(arguments) => {
                    if let Some(probe) =
                        self.restore(index, write, &arguments, probe, found).await?
                    {
                        survey.note(&probe);
                    }
                }
            }
        }
        Ok(())
    }

    /// Nothing for a write that was not made, or of which nothing can be reversed.
    async fn inversion(
        &mut self,
        index: usize,
        write: &PlannedWrite,
    ) -> Result<Option<(Inversion, Probe)>, Failure> {
        let call = match &write.state {
            WriteState::Done(receipt) => receipt.undo.clone(),
            // An update is compared with its record, which shows whether it was made.
            WriteState::Unknown(_) => None,
            _ => return Ok(None),
        };
        if let Some(call) = call {
            let draft =
                new_records::reverse_of(self.gate, &self.trackers, &write.connector, call).await?;
            self.approval_rule = self.approval_rule.take().or(draft.approval_rule);
            return Ok(Some((Inversion::Call(Box::new(draft.write)), draft.probe)));
        }
        let is_update = matches!(write.kind, ChangeKind::Update | ChangeKind::Replace);
        let has_old_values = is_update && write.seen == Seen::Record;
        let usual = match &write.state {
            _ if has_old_values => None,
            WriteState::Unknown(_) => Some("nobody knows whether it was made"),
            WriteState::Done(receipt) if receipt.stays.is_some() => receipt.stays.as_deref(),
            _ => Some("the API did not say what it made"),
        };
        let why = write.cannot_undo.as_deref().or(usual);
        self.left.extend(why.map(|why| (index, why.to_owned())));
        if !has_old_values || write.fields.iter().all(|field| field.loss.is_some()) {
            return Ok(None);
        }
        let tracker = self.trackers.of(&write.connector, &write.tool)?;
        let arguments = references::resolved(write, &self.original.writes)?;
        let rehearsal = draft::rehearse(self.gate, &tracker, arguments, &[], true).await?;
        let probe = Probe::new(tracker, &rehearsal.arguments, &rehearsal.inputs);
        Ok(Some((Inversion::Restore(rehearsal.arguments), probe)))
    }

    /// Adds the write that puts back the old values of `write`, if one is needed, and gives its probe.
    async fn restore(
        &mut self,
        index: usize,
        write: &PlannedWrite,
        arguments: &Arguments,
        probe: &Probe,
        found: Found,
    ) -> Result<Option<Probe>, Failure> {
        let Some(sighting) = found? else {
            self.left
                .push((index, "its record no longer exists".to_owned()));
            return Ok(None);
        };
        let (tracker, now) = (&probe.tracker, &sighting.record);
        let replaces = write.kind == ChangeKind::Replace;
        let Some(inverse) = tracker
            .layout
            .inverse(arguments, &write.fields, now, replaces)
        else {
            return Ok(None);
        };
        let rehearsal =
            draft::rehearse(self.gate, tracker, inverse, &[], self.has_same_tools).await?;
        let mut draft = WriteDraft::new(tracker.clone(), rehearsal, Vec::new());
        let changed_since = write.fields().find(|field| {
            let held = match &write.state {
                WriteState::Done(receipt) => values::get(&receipt.held, &field.at),
                _ => None,
            };
            let written = values::get(&probe.sent, &field.at);
            let is_foreign = |current| {
                let mut own = [written, held, field.old.as_ref()].into_iter().flatten();
                !own.any(|value| same(current, value))
            };
            field.loss.is_none()
                && written.is_some()
                && values::get(now, &field.at).is_some_and(is_foreign)
        });
        draft.write.warning = changed_since.map(|field| {
            format!(
                "`{}` is no longer what the plan wrote, and this overwrites it",
                field.label()
            )
        });
        draft::describe(
            self.gate,
            &mut draft.write,
            &draft.probe,
            Ok(Some(sighting)),
        )?;
        self.approval_rule = self.approval_rule.take().or(draft.approval_rule);
        self.writes.push(draft.write);
        Ok(Some(draft.probe))
    }

    fn omissions(&mut self) -> Vec<Omission> {
        self.left.sort();
        let left = self.left.iter().filter_map(|(index, why)| {
            Some((*index, self.original.writes.get(*index)?, why.as_str()))
        });
        omissions(left)
    }
}
