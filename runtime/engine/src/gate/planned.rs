//! The calls of a change set at the gate: a write that is judged and not sent, the read of its
//! record, and the write once its plan is applied.

use std::collections::BTreeMap;

use async_trait::async_trait;
use serde_json::Value;
use tenon_bundle::{ErrorCode, text::sha256_hex};
use tenon_profiles::{Decision, audit::Event};
use tenon_sandbox::ScriptCall;

use super::{Call, Gate, ToolCall, approval, audit};
use crate::{
    Answer, Connector, Failure, Written,
    answer::Head,
    backend::Inputs,
    connector::Tool,
    exec::{self, Arguments, Execution, Pages},
};

/// The digest of each file that a write sends, by its path.
pub(crate) type FileDigests = BTreeMap<String, String>;

/// Sees each call of a script first, and keeps the writes in place of sending them.
#[async_trait]
pub(crate) trait WriteKeeper: Sync {
    /// What the script gets for the call. Nothing, if the call is to be made as usual.
    async fn intercept(
        &self,
        connector: &Connector,
        tool: &Tool,
        wanted: &ScriptCall,
    ) -> Option<Result<String, Failure>>;

    /// Whether nothing at all is to be left behind, not even a file.
    fn is_dry_run(&self) -> bool;
}

/// A write of a plan.
pub(crate) struct PlannedCall<'a> {
    pub connector: &'a Connector,
    pub tool: &'a Tool,
    pub arguments: Arguments,
    /// They have been through the tool's checks, or are values that the API itself gave.
    pub is_checked: bool,
    /// Some of them only stand in for the results of earlier writes.
    pub has_stand_ins: bool,
}

/// A write that could be sent.
pub(crate) struct Rehearsal {
    pub arguments: Arguments,
    /// The values of its first request.
    pub inputs: Inputs,
    /// That request, for a person.
    pub lines: Vec<String>,
    pub files: FileDigests,
    /// The rule by which it needs a person, if it does.
    pub approval_rule: Option<String>,
}

/// What the plan of a write that is being sent says of it.
pub(crate) struct Warrant<'a> {
    pub plan: &'a str,
    pub is_approved: bool,
    pub files: &'a FileDigests,
}

/// A write that the API carried out.
pub(crate) struct SentWrite {
    pub arguments: Arguments,
    pub inputs: Inputs,
    pub result: Value,
    pub head: Head,
    /// The reply may report a failure all the same.
    pub is_doubtful: bool,
}

impl Gate<'_> {
    /// Runs a built-in tool that works on `plan`, is given its call's id, and ends itself.
    pub async fn call_on_plan<T, Work>(
        self,
        name: &str,
        plan: &str,
        work: impl FnOnce(String) -> Work,
    ) -> Result<T, Failure>
    where
        Work: Future<Output = Result<T, Failure>>,
    {
        let mut call = Call::new(self, None, name, self.engine.options.timeout);
        call.ends_itself = true;
        call.record.lock().plan = Some(plan.to_owned());
        let outcome = call.within_bounds(work(call.id())).await;
        call.end(outcome).await
    }

    /// Checks and judges a write. Only a refusal goes on record, since nothing else has happened.
    pub async fn rehearse(self, planned: PlannedCall<'_>) -> Result<Rehearsal, Failure> {
        // Nothing here need wait, and thousands in a row would hold up every other call.
        tokio::task::yield_now().await;
        let (engine, caller) = self.engine.current(self.caller)?;
        let gate = Gate {
            engine,
            caller: &caller,
            ..self
        };
        let call = ToolCall::new(gate, planned.connector, planned.tool);
        match call.call.within_bounds(rehearsal(&call, planned)).await {
            Err(failure) => call.supervise(async { Err(failure) }).await,
            rehearsed => rehearsed,
        }
    }

    /// Reads the record of a write. Nobody is asked, or a plan would ask once for each.
    pub async fn read_record(
        self,
        connector: &Connector,
        reader: &Tool,
        arguments: Arguments,
    ) -> Result<Answer, Failure> {
        let (engine, caller) = self.engine.current(self.caller)?;
        let gate = Gate {
            engine,
            caller: &caller,
            ..self
        };
        let call = ToolCall::new(gate, connector, reader);
        let work = async {
            let execution = call.execution()?;
            let arguments = call.admit(arguments, Some("a plan's reader"))?;
            call.vet(&execution, &arguments).await?;
            if let Some(rule) = approval_rule(&call) {
                let message = format!("`{}` needs approval ({rule})", reader.entry.name);
                return Err(Failure::new(ErrorCode::PermissionDenied, message));
            }
            call.run(&execution, &arguments, Pages::Gathered).await
        };
        call.supervise(work).await
    }

    /// Sends a write, if the policy of this moment allows it. Also says how far it got.
    pub async fn send_planned(
        self,
        planned: PlannedCall<'_>,
        warrant: Warrant<'_>,
    ) -> (Result<SentWrite, Failure>, Written) {
        let (engine, caller) = match self.engine.current(self.caller) {
            Ok(current) => current,
            Err(failure) => return (Err(failure), Written::Nothing),
        };
        let gate = Gate {
            engine,
            caller: &caller,
            ..self
        };
        let mut call = ToolCall::new(gate, planned.connector, planned.tool);
        call.is_in_an_approved_plan = warrant.is_approved;
        call.call.record.lock().plan = Some(warrant.plan.to_owned());
        let work = async {
            let execution = call.execution()?;
            let arguments = admitted(&call, &execution, planned).await?;
            if let Some(rule) = approval_rule(&call).filter(|_| !warrant.is_approved) {
                let message = format!("the plan now needs a person's approval ({rule})");
                let failure = Failure::new(ErrorCode::ApprovalRequired, message);
                return Err(failure.hint("Apply it again, to have the user asked."));
            }
            check_files(&execution, warrant.files)?;
            let inputs = exec::first_inputs(&execution, &arguments)?;
            let answer = call.run(&execution, &arguments, Pages::Gathered).await?;
            Ok(SentWrite {
                is_doubtful: answer.notes.hold_a_warning(),
                result: answer.data.into_value()?,
                head: answer.head,
                arguments,
                inputs,
            })
        };
        let result = call.supervise(work).await;
        let written = result
            .as_ref()
            .map_or_else(Failure::written, |_| Written::Done);
        (result, written)
    }

    /// Uses up a person's approval of `plan`, or else fails with `question`.
    pub async fn demand_approval_of(
        self,
        plan: &str,
        rule: String,
        question: String,
    ) -> Result<(), Failure> {
        let mut record = audit::new_record(self, None, "apply_changes");
        record.plan = Some(plan.to_owned());
        record.decision = Decision::Approve;
        record.rule = Some(rule);
        let binding = sha256_hex(format!("plan {plan}"));
        approval::demand(self.engine.store.as_ref(), record, binding, question).await
    }

    /// Puts on record what a person said of `plan`, and where.
    pub async fn record_decision(
        self,
        plan: &str,
        granted: bool,
        how: &str,
    ) -> Result<(), Failure> {
        let mut record = audit::new_record(self, None, "apply_changes");
        record.plan = Some(plan.to_owned());
        record.event = Event::Approval;
        (record.decision, record.outcome) = match granted {
            true => (Decision::Approve, format!("approved {how}")),
            false => (Decision::Deny, format!("declined {how}")),
        };
        self.engine.audit(&mut record, true).await
    }
}

async fn admitted(
    call: &ToolCall<'_>,
    execution: &Execution<'_>,
    planned: PlannedCall<'_>,
) -> Result<Arguments, Failure> {
    let arguments = if planned.is_checked {
        call.judge(&planned.arguments, None)?;
        planned.arguments
    } else {
        call.admit(planned.arguments, None)?
    };
    call.vet(execution, &arguments).await?;
    Ok(arguments)
}

async fn rehearsal(call: &ToolCall<'_>, planned: PlannedCall<'_>) -> Result<Rehearsal, Failure> {
    let execution = call.execution()?;
    let has_stand_ins = planned.has_stand_ins;
    let arguments = admitted(call, &execution, planned).await?;
    let mut lines = vec![call.tool.entry.operation.to_string()];
    let inputs = exec::first_inputs(&execution, &arguments)?;
    // A script's requests are known only by running it.
    if call.tool.plan.script().is_none() {
        match exec::preview(&execution, &arguments).await {
            Ok(preview) => lines = preview.lines,
            Err(failure) if has_stand_ins && failure.code == ErrorCode::ValidationError => {}
            Err(failure) => return Err(failure),
        }
    }
    let uploads = execution.scope.uploads;
    for value in arguments.values() {
        approval::read_named_files(value, uploads);
    }
    let files = uploads.files_read().into_iter();
    Ok(Rehearsal {
        files: files.map(|(path, it)| (path, sha256_hex(it))).collect(),
        approval_rule: approval_rule(call),
        arguments,
        inputs,
        lines,
    })
}

fn approval_rule(call: &ToolCall<'_>) -> Option<String> {
    let record = call.call.record.lock();
    (record.decision == Decision::Approve).then(|| record.rule.clone().unwrap_or_default())
}

/// A call reads each file once, so these are the bytes that it will send.
fn check_files(execution: &Execution<'_>, planned: &FileDigests) -> Result<(), Failure> {
    for (path, digest) in planned {
        if sha256_hex(execution.scope.uploads.read(path)?) != *digest {
            let message = format!("`{path}` has changed since the plan was made");
            return Err(Failure::new(ErrorCode::Conflict, message));
        }
    }
    Ok(())
}
