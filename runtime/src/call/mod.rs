//! The one call pipeline: policy → validate → request → authenticate → send → envelope → page →
//! map → select → fit → audit.
//!
//! Stages that few calls reach are boxed: a future is as big as its biggest branch, and every call
//! copies its own.

mod approval;
mod arguments;
mod audit;
mod data;
mod envelope;
mod fit;
mod graphql;
mod login_page;
mod paging;
mod result;
mod send;
mod steps;

use std::{panic::AssertUnwindSafe, pin::pin, sync::Arc};

pub use approval::Approval;
pub(crate) use arguments::Checker;
pub(crate) use data::Data;
pub(crate) use envelope::judge;
use futures_util::FutureExt;
pub(crate) use login_page::is_login_address;
pub use result::{Block, Output};
pub(crate) use result::{Fitter, select};
use serde_json::{Map, Value};
use tenon_bundle::{ErrorCode, Expr};
use tenon_profiles::{Decision, audit::Record};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use wildmatch::WildMatch;

use crate::{Caller, Connector, Engine, Failure, auth::Masker, connector::Tool};

/// What a caller asks of one tool.
pub(crate) struct Request {
    pub arguments: Map<String, Value>,
    pub select: Option<Expr>,
    /// It came through `call_read`.
    pub must_read: bool,
}

/// One call in flight.
struct Call<'a> {
    engine: &'a Engine,
    caller: &'a Caller,
    connector: &'a Arc<Connector>,
    tool: &'a Tool,
    started: Instant,
    deadline: Instant,
    record: Record,
    /// The secrets of each login that this call has used.
    masker: Masker,
    redactions: Vec<WildMatch>,
    /// A write has left, and its answer has not come.
    awaits_write: bool,
    /// How many writes the API has accepted.
    writes_done: usize,
    completed_steps: Vec<String>,
    /// GraphQL errors that came beside data.
    partial_errors: Vec<Value>,
    /// Where the last reply came from; a relative link starts there.
    last_url: Option<url::Url>,
}

pub(crate) async fn run(
    engine: &Engine,
    caller: &Caller,
    connector: &Arc<Connector>,
    tool: &Tool,
    request: Request,
    cancel: &CancellationToken,
) -> Result<Output, Failure> {
    let started = Instant::now();
    let mut call = Call {
        record: audit::new_record(engine, caller, connector, &tool.entry.name),
        redactions: caller
            .role
            .as_ref()
            .map(|(_, role)| role.redactions(connector.name()))
            .unwrap_or_default(),
        deadline: started + engine.options.timeout,
        masker: Masker::default(),
        awaits_write: false,
        writes_done: 0,
        completed_steps: Vec::new(),
        partial_errors: Vec::new(),
        last_url: None,
        engine,
        caller,
        connector,
        tool,
        started,
    };
    let outcome = {
        let (deadline, work) = (
            tokio::time::sleep_until(call.deadline),
            pin!(call.perform(request)),
        );
        tokio::select! {
            biased;
            outcome = AssertUnwindSafe(work).catch_unwind() => outcome.unwrap_or_else(|_| Err(Failure::internal("Tenon failed during this call"))),
            () = deadline => Err(Failure::new(ErrorCode::Timeout, format!("no answer within {} seconds", engine.options.timeout.as_secs_f32()))),
            () = cancel.cancelled() => Err(Failure::new(ErrorCode::Timeout, "the call was cancelled")),
        }
    };
    let outcome = outcome.map_err(|failure| call.explained(failure));
    call.audit_end(outcome.as_ref().err()).await;
    outcome
}

impl Call<'_> {
    async fn perform(&mut self, request: Request) -> Result<Output, Failure> {
        let verdict = self
            .engine
            .judge(self.caller, self.connector, &self.tool.entry);
        (self.record.decision, self.record.rule) = (verdict.decision, verdict.rule);
        self.note_arguments(&request.arguments);
        if verdict.decision == Decision::Deny {
            let under = self
                .caller
                .role
                .as_ref()
                .map(|(name, _)| format!(" under the role `{name}`"))
                .unwrap_or_default();
            let message = format!(
                "`{}` is denied{under} ({})",
                self.tool.entry.name,
                self.record.rule.as_deref().unwrap_or_default()
            );
            return Err(Failure::new(ErrorCode::PermissionDenied, message));
        }
        if request.must_read && self.tool.entry.effect != tenon_bundle::Effect::Read {
            (self.record.decision, self.record.rule) =
                (Decision::Deny, Some("call_read only reads".to_owned()));
            let message = format!(
                "`{}` changes data, and call_read only reads",
                self.tool.entry.name
            );
            return Err(
                Failure::new(ErrorCode::PermissionDenied, message).hint("Use call_write for it.")
            );
        }
        let arguments = arguments::accept(self.tool, request.arguments)?;
        self.stage("validated");
        if self.engine.options.dry_run {
            return Ok(Output::json(&self.preview(&arguments).boxed().await?));
        }
        if verdict.decision == Decision::Approve {
            self.use_approval(&arguments).boxed().await?;
        }
        let data = match &self.tool.plan.paging {
            Some(paging) => self.gather_pages(paging, &arguments).boxed().await?,
            None => self.run_steps(&arguments).await?,
        };
        self.stage("mapped");
        let fitter = Fitter {
            engine: self.engine,
            caller: self.caller,
            guidance: &self.tool.plan.guidance,
            schema: self.tool.output_schema.as_ref(),
        };
        fitter
            .output_with(select(data, request.select.as_ref())?, self.partial_note())
            .await
    }

    /// For `--verbose`.
    fn stage(&self, stage: &str) {
        tracing::debug!(call = self.record.call_id, tool = self.record.tool, elapsed = ?self.started.elapsed(), "{stage}");
    }

    /// Adds what only the whole call knows: which writes happened, and how to log in.
    fn explained(&mut self, mut failure: Failure) -> Failure {
        if self.awaits_write
            && matches!(failure.code, ErrorCode::Timeout | ErrorCode::InternalError)
        {
            failure = Failure::new(
                ErrorCode::OutcomeUnknown,
                format!("the write was sent, and then: {}", failure.message),
            );
        } else if self.writes_done > 0 && failure.code != ErrorCode::OutcomeUnknown {
            failure.message += "; the write itself succeeded";
            failure
                .recovery_hint
                .insert_str(0, "Do not repeat the write. ");
        }
        if failure.code == ErrorCode::AuthRequired
            && !failure.recovery_hint.contains("--allow-http")
            && !failure.message.contains("keyring")
        {
            failure.recovery_hint = self.connector.login_hint();
            failure.login_for = Some(self.connector.name().to_owned());
        }
        if self.tool.plan.steps.iter().any(|step| step.id.is_some())
            && !self.record.requests.is_empty()
        {
            failure.completed_steps = Some(std::mem::take(&mut self.completed_steps));
        }
        failure.message = self
            .masker
            .for_failures()
            .text(&failure.message)
            .into_owned();
        failure
    }
}
