//! Sends one write of a plan, between two entries in its log.
//!
//! The log says `Sending`, durably, before a write leaves. So whoever comes after a crash finds that
//! write unknown, and never sends it again.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value, json};
use tenon_bundle::{
    ErrorCode,
    text::{clip, plain},
};
use tokio_util::sync::CancellationToken;

use super::{
    aftermath, drift,
    keeping::HeldPlan,
    new_records,
    plan::ChangePlan,
    references,
    survey::Probe,
    tracker::Trackers,
    write::{ChangeKind, PlannedWrite, Receipt, WriteState},
};
use crate::{
    CallContext, Cause, Failure, Written,
    answer::abridged,
    exec::Arguments,
    gate::{Gate, PlannedCall, SentWrite, Warrant},
};

const RESULT_BYTES: usize = 300;
const MAX_REASON_CHARACTERS: usize = 500;

/// What the writes of one attempt share.
pub(super) struct WriteSender<'a> {
    gate: Gate<'a>,
    trackers: &'a Trackers<'a>,
    /// By the index of their writes.
    etags: HashMap<usize, String>,
    taken: HashMap<usize, Vec<String>>,
    /// The first key of each record that has been written to since the ETags were read.
    touched: HashSet<String>,
    /// The whole key of each such record, and of each that it is a part of.
    written: HashSet<String>,
    /// The sorts of record that have been written to.
    sorts: HashSet<String>,
    /// The plan is so short that its records were all read at once, and nothing has been sent since.
    is_just_checked: bool,
    /// The ETags that the script gave may be from before some of the plan's own writes.
    has_stale_etags: bool,
}

impl<'a> WriteSender<'a> {
    pub fn new(
        gate: Gate<'a>,
        trackers: &'a Trackers<'a>,
        plan: &ChangePlan,
        etags: HashMap<usize, String>,
    ) -> Self {
        Self {
            gate,
            trackers,
            etags,
            taken: parts_taken(plan),
            touched: HashSet::new(),
            written: HashSet::new(),
            sorts: HashSet::new(),
            is_just_checked: plan.summary.waiting() <= gate.concurrency(),
            has_stale_etags: plan.summary.undoes.is_some() || plan.summary.tally.tried() > 0,
        }
    }

    /// Sends a write and logs what came of it. It fails only if the write still waits, or if the
    /// log does.
    pub async fn send(
        &mut self,
        held: &mut HeldPlan,
        index: usize,
        probe: &Probe,
    ) -> Result<(), Failure> {
        let Some(write) = held.plan.writes.get(index) else {
            return Ok(());
        };
        let (is_checked, files) = (write.references.is_empty(), write.files.clone());
        let is_reversible = write.cannot_undo.is_none();
        let is_read_back = write.has_old_values() && write.kind != ChangeKind::Delete;
        let mut arguments = match references::resolved(write, &held.plan.writes) {
            Ok(arguments) => arguments,
            Err(failure) => return held.log(index, failed(&failure)).await,
        };
        if self.needs_another_look(index, write, probe) {
            let conflicts = drift::conflicts(index, write, probe, &probe.look(self.gate).await)?;
            if !conflicts.is_empty() {
                return held.log(index, failed(&drift::failure(&conflicts))).await;
            }
        }
        let tracker = &probe.tracker;
        let mut tool = tracker.tool.clone();
        if let Some(etag) = self.etag_for(index, write, probe, &arguments).await? {
            tool = tracker.variant(Vec::new())?;
            tracker.set_etag(&mut arguments, etag);
        }
        self.note(probe);

        held.log(index, WriteState::Sending).await?;
        let planned = PlannedCall {
            connector: &tracker.connector,
            tool: &tool,
            arguments,
            is_checked,
            has_stand_ins: false,
        };
        let warrant = Warrant {
            plan: &held.plan.summary.id,
            is_approved: held.plan.summary.is_approved,
            files: &files,
        };
        let mut reply = Value::Null;
        let state = match self.to_its_end(planned, warrant).await {
            (Ok(sent), _) if !is_read_back && may_have_failed(probe, &sent) => {
                WriteState::Unknown(format!(
                    "its reply may tell of a failure: {}",
                    abridged(&sent.result, RESULT_BYTES)
                ))
            }
            (Ok(sent), _) => {
                let receipt = self.receipt(index, probe, &sent, is_reversible).await;
                if !sent.is_doubtful {
                    reply = sent.result;
                }
                WriteState::Done(Box::new(receipt))
            }
            (Err(_), Written::Done) if tool.plan.steps().count() == 1 => {
                WriteState::Done(Box::default())
            }
            (Err(failure), Written::Done | Written::Maybe) => WriteState::Unknown(reason(&failure)),
            (Err(mut failure), Written::Nothing) if never_left(&failure) => {
                held.log(index, WriteState::Waiting).await?;
                failure.message = format!("write {} was not sent: {failure}", index + 1);
                return Err(failure);
            }
            (Err(failure), Written::Nothing) => failed(&failure),
        };
        held.log(index, state).await?;
        if let Some(write) = held.plan.writes.get(index)
            && let Some(receipt) = aftermath::amended(self.gate, write, probe, reply).await
        {
            held.log(index, WriteState::Done(Box::new(receipt))).await?;
        }
        Ok(())
    }

    async fn receipt(
        &self,
        index: usize,
        probe: &Probe,
        sent: &SentWrite,
        is_reversible: bool,
    ) -> Receipt {
        let (tracker, result) = (&probe.tracker, &sent.result);
        let part = |pointer: &String| Some((pointer.clone(), result.pointer(pointer)?.clone()));
        let mut receipt = Receipt {
            taken: Map::from_iter(
                self.taken
                    .get(&index)
                    .into_iter()
                    .flatten()
                    .filter_map(part),
            ),
            ..Receipt::default()
        };
        if matches!(tracker.kind, ChangeKind::Create | ChangeKind::Action) {
            receipt.result = abridged(result, RESULT_BYTES);
        }
        let reverser = tracker.reverser.as_ref().filter(|_| is_reversible);
        if let Some(call) = reverser.and_then(|it| it.call_for(&tracker.tool.plan, sent)) {
            match new_records::doubt_about(self.gate, self.trackers, probe, sent, call.clone())
                .await
            {
                Some(doubt) => receipt.stays = Some(doubt.to_owned()),
                None => receipt.undo = Some(call),
            }
        }
        receipt
    }

    /// Whether only a read can show an edit that someone has made since the attempt began. An ETag
    /// does that for nothing, and what the plan's own writes have caused must not pass for one.
    fn needs_another_look(&self, index: usize, write: &PlannedWrite, probe: &Probe) -> bool {
        // A deletion shows computed fields too, such as a total that follows other records.
        let may_follow_others = write.kind == ChangeKind::Delete
            && self.sorts.iter().any(|other| *other != sort(probe));
        write.has_old_values()
            && !self.is_just_checked
            && !self.etags.contains_key(&index)
            && !self.written.contains(&probe.key_text())
            && !may_follow_others
    }

    fn note(&mut self, probe: &Probe) {
        self.is_just_checked = false;
        self.touched.insert(family(probe));
        self.sorts.insert(sort(probe));
        let mut parts = Vec::new();
        for part in &probe.key {
            parts.push(plain(part));
            self.written.insert(parts.join("/"));
        }
        // A record with no key, such as the settings, is the only one of its sort.
        if probe.key.is_empty() && probe.reading.is_ok() {
            self.written.insert(String::new());
        }
    }

    /// A write that is under way is not cancelled, since that would leave its outcome unknown.
    async fn to_its_end(
        &self,
        planned: PlannedCall<'_>,
        warrant: Warrant<'_>,
    ) -> (Result<SentWrite, Failure>, Written) {
        let context = &CallContext {
            cancel: CancellationToken::new(),
            ..self.gate.context.clone()
        };
        Gate {
            context,
            ..self.gate
        }
        .send_planned(planned, warrant)
        .await
    }

    /// The ETag to send in place of any that the write has.
    async fn etag_for(
        &mut self,
        index: usize,
        write: &PlannedWrite,
        probe: &Probe,
        arguments: &Arguments,
    ) -> Result<Option<String>, Failure> {
        let Some(etag) = self.etags.remove(&index) else {
            return Ok(None);
        };
        if self.touched.contains(&family(probe)) {
            // This plan's own write to the record, or to a part of it, has given it another.
            let found = probe.look(self.gate).await;
            let conflicts = drift::conflicts(index, write, probe, &found)?;
            if !conflicts.is_empty() {
                return Err(drift::failure(&conflicts));
            }
            return Ok(found?.and_then(|sighting| sighting.etag));
        }
        let own = (probe.tracker.etag_argument()).and_then(|name| arguments.get(name));
        Ok((self.has_stale_etags || own.is_none_or(|own| own == "*")).then_some(etag))
    }
}

/// For each write, the parts of its result that later ones take.
fn parts_taken(plan: &ChangePlan) -> HashMap<usize, Vec<String>> {
    let mut taken: HashMap<usize, Vec<String>> = HashMap::new();
    for reference in plan.writes.iter().flat_map(|write| &write.references) {
        taken
            .entry(reference.write)
            .or_default()
            .push(reference.part.clone());
    }
    taken
}

/// The same for a record, its parts and the actions on it.
fn family(probe: &Probe) -> String {
    probe
        .key
        .first()
        .map(|key| plain(key).into_owned())
        .unwrap_or_default()
}

/// The same for the records that one tool writes to in one list.
fn sort(probe: &Probe) -> String {
    let list = probe.key.split_last().map(|(_, list)| list);
    json!([probe.tracker.tool.entry.name, list]).to_string()
}

/// A new record may be that of a failure, such as a declined payment.
fn may_have_failed(probe: &Probe, sent: &SentWrite) -> bool {
    sent.is_doubtful && !(sent.head.status == Some(201) && new_records::is_echoed(probe, sent))
}

/// Whether the write was held up on this side, by something that may pass. Once the API has
/// answered a write, it is never sent again, whatever the answer.
fn never_left(failure: &Failure) -> bool {
    use ErrorCode::{
        ApprovalRequired, AuthRequired, PermissionDenied, RateLimitExceeded, ServiceUnavailable,
        Timeout,
    };
    let may_pass = matches!(
        failure.code,
        ApprovalRequired
            | AuthRequired
            | PermissionDenied
            | RateLimitExceeded
            | ServiceUnavailable
            | Timeout
    );
    let was_answered = matches!(failure.cause, Cause::ApiRefused | Cause::LoginRefused);
    may_pass && failure.status.is_none() && !was_answered
}

pub(super) fn reason(failure: &Failure) -> String {
    clip(&failure.message, MAX_REASON_CHARACTERS).into_owned()
}

fn failed(failure: &Failure) -> WriteState {
    WriteState::Failed(failure.code, reason(failure))
}
