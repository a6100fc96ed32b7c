//! One call in flight, of any kind: its deadline, its panic guard and its record.

use std::{panic::AssertUnwindSafe, time::Duration};

use futures_util::FutureExt;
use parking_lot::Mutex;
use tenon_bundle::ErrorCode;
use tenon_profiles::{
    Decision,
    audit::{Event, Record},
};
use tokio::time::Instant;

use super::Gate;
use crate::{
    Cause, Connector, Failure,
    backend::{Deadline, Journal},
    error::{Audience, Written},
    files::shown_path,
};

pub(super) struct Call<'a> {
    pub gate: Gate<'a>,
    pub deadline: Deadline,
    pub journal: Journal,
    pub record: Mutex<Record>,
    /// A script watches its own deadline and cancellation, so that it can still end the calls
    /// inside it and list its writes.
    pub ends_itself: bool,
    started: Instant,
}

impl<'a> Call<'a> {
    /// A built-in tool has no connector.
    pub fn new(
        gate: Gate<'a>,
        connector: Option<&Connector>,
        tool: &str,
        time_limit: Duration,
    ) -> Self {
        Self {
            gate,
            deadline: Deadline::after(time_limit),
            journal: Journal::default(),
            record: Mutex::new(super::audit::new_record(gate, connector, tool)),
            ends_itself: false,
            started: Instant::now(),
        }
    }

    pub fn id(&self) -> String {
        self.record.lock().call_id.clone()
    }

    /// Puts on record that the call was refused, and by what.
    pub fn deny(&self, rule: String) {
        let mut record = self.record.lock();
        record.decision = Decision::Deny;
        record.rule = Some(rule);
    }

    /// Runs `work` until it ends or panics, the deadline passes, or the caller cancels.
    pub async fn within_bounds<T>(
        &self,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        let guarded = AssertUnwindSafe(Box::pin(work)).catch_unwind();
        tokio::select! {
            biased;
            outcome = guarded => match outcome {
                Ok(outcome) => outcome,
                Err(_) => Err(Failure::internal("Tenon failed during this call")),
            },
            () = self.deadline.passed(), if !self.ends_itself => {
                let seconds = self.deadline.length().as_secs_f32();
                let message = format!("no answer within {seconds} seconds");
                Err(Failure::new(ErrorCode::Timeout, message).because(Cause::DeadlinePassed))
            }
            () = self.gate.context.cancel.cancelled(), if !self.ends_itself => {
                Err(Failure::new(ErrorCode::Timeout, "the call was cancelled"))
            }
        }
    }

    /// Words a failure for its reader, and puts the end of the call on record.
    pub async fn end<T>(&self, outcome: Result<T, Failure>) -> Result<T, Failure> {
        let outcome = outcome.map_err(|failure| self.explained(failure));
        let summary = match &outcome {
            Ok(_) => "ok".to_owned(),
            Err(failure) => failure.code.to_string(),
        };
        self.trace(&summary);
        if outcome
            .as_ref()
            .is_err_and(|failure| failure.cause == Cause::OutsideEndpoints)
        {
            self.deny("not a permitted endpoint".to_owned());
        }
        if let Err(cause) = self.audit(Event::Call, summary).await {
            tracing::warn!("a call is missing from the audit log: {cause}");
        }
        outcome
    }

    /// Adds what only the whole call knows: which writes happened, and which secrets it used.
    fn explained(&self, mut failure: Failure) -> Failure {
        let written = self.journal.written();
        if self.journal.current_write() == Written::Maybe {
            if matches!(failure.code, ErrorCode::Timeout | ErrorCode::InternalError) {
                failure.message = format!("the write was sent, and then: {failure}");
                failure = failure.recoded(ErrorCode::OutcomeUnknown);
            }
        } else if written == Written::Done {
            failure.message += "; the write itself succeeded";
        }
        let masker = self.journal.masker().for_failures();
        failure.message = masker.text(&failure.message).into_owned();
        let audience = if self.gate.context.is_remote {
            Audience::Remote
        } else {
            Audience::Local
        };
        failure.after(written).addressed_to(audience)
    }

    pub async fn audit(&self, event: Event, outcome: String) -> Result<(), Failure> {
        if self.gate.context.dry_run {
            return Ok(());
        }
        let mut record = self.record.lock().clone();
        record.event = event;
        let save_to = self
            .gate
            .context
            .save_to
            .as_ref()
            .filter(|_| self.gate.parent.is_none());
        if let Some(path) = save_to.and_then(|file| file.saved.get()) {
            record.requests.push(format!("SAVE {}", shown_path(path)));
        }
        record.outcome = outcome;
        record.status = self.journal.status();
        record.duration_ms = self.started.elapsed().as_millis() as u64;
        if let Some(arguments) = &mut record.arguments {
            self.journal.masker().arguments(arguments);
        }
        // A write is sent only once its record would survive a power cut.
        let durable = event == Event::Sending;
        self.gate.engine.audit(&mut record, durable).await
    }

    /// For `--verbose`.
    pub fn trace(&self, stage: &str) {
        let record = self.record.lock();
        let elapsed = self.started.elapsed();
        tracing::debug!(
            call = record.call_id,
            tool = record.tool,
            ?elapsed,
            "{stage}"
        );
    }
}
