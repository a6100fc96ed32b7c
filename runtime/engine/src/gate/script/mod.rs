//! Scripts at the gate: the model's own, and those that are a connector's tools.
//!
//! A script is one call on record, and each call that it makes is another, which names it. The
//! model's script needs no rule, since each of its calls is judged. A connector's script is judged
//! beforehand on all that it `uses`, as a tool with `steps` is.

mod bulk;
mod files;
mod host;
mod ledger;
mod report;
mod slots;
mod uses;

use std::{sync::Arc, time::Duration};

use host::{Host, Reach};
use serde_json::{Value, json};
use slots::Queue;
use tenon_bundle::Script;
use tenon_sandbox::{Finished, ScriptError, ScriptFault, ScriptLimits};
use tokio::time::Instant;

use super::{Call, Gate, ToolCall, WriteKeeper};
use crate::{
    Answer, Connector, Failure, Output, ScriptMode,
    answer::{Data, Note, redact},
    exec::{Arguments, Execution},
    present::Wishes,
};

/// Clients give up on a call after about this long.
const LONGEST_WAIT_FOR_A_SLOT: Duration = Duration::from_secs(50);
/// A call's deadline runs while it waits for its turn under a rate limit, so no more than this
/// share of a minute's requests are started at once.
const RATE_SHARE: usize = 6;

/// One script to run.
struct Run<'a> {
    code: &'a str,
    /// Further global variables, each with its JSON.
    globals: Vec<(&'static str, String)>,
    /// It includes the wait for a slot.
    time_limit: Duration,
    most_calls: usize,
    queue: Queue,
}

impl Gate<'_> {
    /// Whether this caller may send scripts.
    pub fn runs_scripts(self) -> bool {
        match self.engine.options.scripts {
            ScriptMode::On => true,
            ScriptMode::Off => false,
            ScriptMode::Auto => !self.context.is_remote,
        }
    }

    /// How many calls may be in flight, within the limits of every connector.
    pub fn concurrency(self) -> usize {
        self.concurrency_among(self.engine.connectors.iter().map(Arc::as_ref))
    }

    fn concurrency_among<'c>(self, connectors: impl IntoIterator<Item = &'c Connector>) -> usize {
        // A recorded test and a preview both need the requests in one order.
        if self.engine.options.is_recorded || self.context.dry_run {
            return 1;
        }
        let mut most = ScriptLimits::default().concurrency;
        for connector in connectors {
            let own = connector.mount.settings.limits;
            let limits = own.or(connector.bundle.manifest.limits);
            if let Some(concurrency) = limits.concurrency {
                most = most.min(concurrency.get().into());
            }
            if let Some(rate) = limits.requests_per_minute {
                most = most.min(rate.get() as usize / RATE_SHARE);
            }
        }
        most.max(1)
    }

    /// Runs the model's script within the call `call_id`, and hands its writes to `keeper`.
    pub async fn run_planning_script(
        self,
        code: &str,
        call_id: &str,
        keeper: &dyn WriteKeeper,
        most_calls: usize,
    ) -> Result<Answer, Failure> {
        // So that a write which the keeper let by would still not be sent.
        let only_reads = Some("plan_changes");
        let mut host = Host::new(self, call_id.to_owned(), Reach::EveryTool { only_reads });
        host.keeper = Some(keeper);
        let run = Run {
            code: without_fence(code),
            globals: Vec::new(),
            time_limit: ScriptLimits::default().time,
            most_calls,
            queue: Queue::for_model(&self.caller.subject, self.context.is_remote),
        };
        run.finish(&host).await
    }

    /// Runs the model's script for the built-in tool `name`, and presents its result.
    pub async fn run_script(
        self,
        name: &'static str,
        code: &str,
        only_reads: bool,
    ) -> Result<Output, Failure> {
        let code = without_fence(code);
        let time_limit = ScriptLimits::default().time;
        let mut call = Call::new(self, None, name, time_limit);
        call.ends_itself = true;
        let work = async {
            let reach = Reach::EveryTool {
                only_reads: only_reads.then_some(name),
            };
            let run = Run {
                code,
                globals: Vec::new(),
                time_limit,
                most_calls: ScriptLimits::default().calls,
                queue: Queue::for_model(&self.caller.subject, self.context.is_remote),
            };
            let answer = run.finish(&Host::new(self, call.id(), reach)).await?;
            let wishes = Wishes {
                has_written: !only_reads,
                ..Wishes::default()
            };
            self.presenter().present(answer, wishes).await
        };
        let outcome = call.within_bounds(work).await;
        call.end(outcome).await
    }
}

/// Models wrap code as they would in a chat. Its lines keep their numbers.
fn without_fence(code: &str) -> &str {
    match code.trim().strip_prefix("```") {
        Some(fenced) => fenced
            .trim_start_matches(char::is_alphabetic)
            .trim_end_matches('`'),
        None => code,
    }
}

/// Runs a connector's tool that is a script. A dry run ends at the script's first request.
pub(super) async fn run_tool(
    tool: &ToolCall<'_>,
    execution: &Execution<'_>,
    script: &Script,
    arguments: &Arguments,
) -> Result<Answer, Failure> {
    let gate = tool.call.gate;
    let reach = Reach::Uses(uses::Uses::load(tool, script)?);
    let session = execution.session.get().cloned().unwrap_or_default();
    let host = Host::new(gate, tool.call.id(), reach);
    let run = Run {
        code: &script.code,
        globals: vec![
            ("args", json!(arguments).to_string()),
            ("vars", tool.connector.scope["vars"].to_string()),
            ("session", json!(session).to_string()),
        ],
        time_limit: tool.call.deadline.length(),
        most_calls: ScriptLimits::default().calls,
        queue: Queue::for_connector(&gate.caller.subject, gate.script_depth),
    };
    let finished = run.finish(&host).await;
    if let Some(mut request) = host.take_preview() {
        request["then"] = format!("a script that can call {}", tool.tool.entry.operation).into();
        return Ok(Data::Json(request).into());
    }
    let mut answer = finished.map_err(report::for_a_connectors_script)?;
    // A script can give a field a name that the role must not see, as a mapping can.
    if !tool.redactions.is_empty() {
        let mut value = answer.data.into_value()?;
        redact(&mut value, &tool.redactions);
        answer.data = Data::Json(value);
    }
    Ok(answer)
}

impl Run<'_> {
    /// Runs the script once. Its log, and what its calls left partial, are in the notes.
    async fn finish(self, host: &Host<'_>) -> Result<Answer, Failure> {
        let code = self.code;
        let finished = self.in_turn(host).await;
        let ledger = host.take_ledger();
        let returned = match finished.result {
            Ok(returned) => returned,
            Err(error) => {
                let mut failure = report::failure(error, code, &ledger);
                report::add_writes(&mut failure, ledger, host.gate).await;
                if !finished.log.is_empty() {
                    failure.more.insert("log".into(), finished.log.into());
                }
                return Err(failure);
            }
        };
        let mut notes = ledger.into_notes();
        if !finished.log.is_empty() {
            notes.add(Note::Log(finished.log));
        }
        let data = match returned {
            Some(json) => Data::Raw(json),
            None => {
                notes.add(Note::Script(
                    "It ran to its end, and returned nothing. Give the answer with a `return` outside any function.",
));
                Data::Json(Value::Null)
            }
        };
        Ok(Answer {
            notes,
            ..data.into()
        })
    }

    async fn in_turn(self, host: &Host<'_>) -> Finished {
        let started = Instant::now();
        let permit = tokio::select! {
            permit = self.queue.enter() => permit,
            () = host.stop.cancelled() => return never_started(ScriptFault::Cancelled, "it was cancelled"),
            () = tokio::time::sleep(self.time_limit.min(LONGEST_WAIT_FOR_A_SLOT)) => {
                return never_started(ScriptFault::Limit, "your other scripts were still running");
            }
        };
        // In whole seconds, so that a limit is reported as it was set.
        let waited = Duration::from_secs(started.elapsed().as_secs());
        let script = tenon_sandbox::ScriptJob {
            code: self.code.to_owned(),
            globals: self.globals,
            limits: ScriptLimits {
                time: self.time_limit.saturating_sub(waited),
                calls: self.most_calls,
                concurrency: host.concurrency(),
                ..ScriptLimits::default()
            },
            permit: Box::new(permit),
        };
        tenon_sandbox::run(script, host, host.stop.cancelled()).await
    }
}

fn never_started(fault: ScriptFault, reason: &str) -> Finished {
    let message = format!("the script never started, because {reason}");
    Finished {
        result: Err(ScriptError::new(fault, message)),
        log: String::new(),
    }
}
