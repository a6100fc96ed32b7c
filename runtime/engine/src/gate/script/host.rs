//! Makes a script's calls. Each passes the gate like any other, and gives its whole result.

use std::{collections::HashMap, sync::Arc};

use base64::{Engine as _, prelude::BASE64_STANDARD};
use futures_util::{FutureExt, future::BoxFuture};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tenon_bundle::{Effect, ErrorCode};
use tenon_sandbox::{CallError, CallForm, FileCall, ScriptCall, Tools};
use tokio_util::sync::CancellationToken;

use super::{
    bulk::BulkGuard,
    files,
    ledger::{Called, Ledger, Returned},
    uses::Uses,
};
use crate::{
    Answer, Approval, CallContext, Connector, Failure, Written,
    answer::{Data, Extent, json::field_of},
    arguments::filters,
    backend::CallScope,
    connector::Tool,
    exec::Pages,
    gate::{Gate, ToolCall, WriteKeeper},
    present::second_block,
};

/// What a script can call.
pub(super) enum Reach<'a> {
    /// Whatever its caller could.
    EveryTool {
        /// The built-in tool that runs the script, if that one only reads.
        only_reads: Option<&'static str>,
    },
    /// What its connector lists, all of which has been judged already.
    Uses(Uses<'a>),
}

/// The runtime, as one script sees it.
pub(super) struct Host<'a> {
    pub gate: Gate<'a>,
    /// Ends the script.
    pub stop: CancellationToken,
    call_id: String,
    reach: Reach<'a>,
    /// While a plan is made, it takes the writes.
    pub keeper: Option<&'a dyn WriteKeeper>,
    /// For writes, which run to their end unless the caller cancels: cutting one short would leave
    /// its outcome unknown.
    write_context: CallContext,
    /// For reads and questions, which end with the script.
    read_context: CallContext,
    /// A person is asked one question at a time.
    asking: tokio::sync::Mutex<()>,
    /// By its id, each question that was declined (`Some(false)`) or not answered. None is asked twice.
    withheld: Mutex<HashMap<String, Option<bool>>>,
    /// A file can take much memory, so a script has one open at a time.
    using_files: tokio::sync::Mutex<()>,
    bulk: BulkGuard,
    ledger: Mutex<Ledger>,
    /// In a dry run of a connector's script, its first request.
    preview: Mutex<Option<Value>>,
}

impl Tools for Host<'_> {
    async fn call(&self, wanted: ScriptCall) -> Result<String, CallError> {
        let called = match self.find(&wanted.tool) {
            Ok((connector, tool)) => self.call_or_keep(connector, &tool, &wanted).await,
            Err(failure) => Called::refused(failure),
        };
        self.ledger.lock().record(&wanted, &called);
        let answer = called.result.map_err(|failure| self.call_error(failure))?;
        if self.gate.context.dry_run && matches!(self.reach, Reach::Uses(_)) {
            let mut preview = self.preview.lock();
            *preview = preview.take().or(serde_json::from_str(&answer.json).ok());
            self.stop.cancel();
        }
        Ok(answer.json)
    }

    async fn use_files(&self, wanted: FileCall) -> Result<String, CallError> {
        if matches!(self.reach, Reach::Uses(_)) {
            let message = "a connector's script cannot use `files`";
            return Err(self.call_error(Failure::new(ErrorCode::PermissionDenied, message)));
        }
        let _turn = self.using_files.lock().await;
        let mut context = self.read_context.clone();
        context.dry_run |= self.keeper.is_some_and(|keeper| keeper.is_dry_run());
        let gate = Gate {
            context: &context,
            parent: Some(&self.call_id),
            ..self.gate
        };
        let name = files::name_of(wanted.action);
        let answer = Box::pin(files::answer(gate, wanted))
            .await
            .map_err(|failure| self.call_error(failure))?;
        self.ledger.lock().note(name, &answer);
        Ok(answer.json)
    }

    fn script_ended(&self) {
        self.read_context.cancel.cancel();
    }
}

impl<'a> Host<'a> {
    pub fn new(gate: Gate<'a>, call_id: String, reach: Reach<'a>) -> Self {
        let write_context = gate.context.clone();
        let mut read_context = write_context.clone();
        read_context.cancel = gate.context.cancel.child_token();
        Self {
            gate,
            stop: gate.context.cancel.child_token(),
            call_id,
            reach,
            keeper: None,
            write_context,
            read_context,
            asking: tokio::sync::Mutex::new(()),
            withheld: Mutex::default(),
            using_files: tokio::sync::Mutex::new(()),
            bulk: BulkGuard::default(),
            ledger: Mutex::default(),
            preview: Mutex::default(),
        }
    }

    pub fn take_ledger(&self) -> Ledger {
        std::mem::take(&mut self.ledger.lock())
    }

    pub fn take_preview(&self) -> Option<Value> {
        self.preview.lock().take()
    }

    /// How many calls may be in flight, within the limits of every connector in reach.
    pub fn concurrency(&self) -> usize {
        match &self.reach {
            Reach::Uses(uses) => self.gate.concurrency_among([uses.connector]),
            Reach::EveryTool { .. } => self.gate.concurrency(),
        }
    }

    fn find(&self, name: &str) -> Result<(&'a Connector, Arc<Tool>), Failure> {
        match &self.reach {
            Reach::Uses(uses) => Ok((uses.connector, uses.find(name)?)),
            Reach::EveryTool { .. } => match self.gate.engine.find(self.gate.caller, name) {
                Ok((connector, index)) => Ok((connector, connector.tool(index)?)),
                // The suggestion must survive a script that reports only the message.
                Err(mut failure) => {
                    failure.message = format!("{}. {}", failure.message, failure.recovery_hint());
                    Err(failure)
                }
            },
        }
    }

    async fn call_or_keep(
        &self,
        connector: &Connector,
        tool: &Tool,
        wanted: &ScriptCall,
    ) -> Called {
        if let Some(keeper) = self.keeper
            && let Some(kept) = keeper.intercept(connector, tool, wanted).await
        {
            let notes = Default::default();
            return Called {
                result: kept.map(|json| Returned { json, notes }),
                written: Written::Nothing,
            };
        }
        self.call_with_approval(connector, tool, wanted).await
    }

    /// The script waits for the person, since asking by a retry would run it a second time.
    async fn call_with_approval(
        &self,
        connector: &Connector,
        tool: &Tool,
        wanted: &ScriptCall,
    ) -> Called {
        let mut called = self.call_once(connector, tool, wanted).await;
        if called.approval().is_none() || self.gate.context.approver.is_none() {
            return called;
        }
        let _turn = match self.asking.try_lock() {
            Ok(turn) => turn,
            Err(_) => {
                let turn = self.asking.lock().await;
                if self.read_context.cancel.is_cancelled() {
                    return called;
                }
                // An equal call may have used up this approval meanwhile, so it is asked for anew.
                called = self.call_once(connector, tool, wanted).await;
                turn
            }
        };
        let Some(approval) = called.approval() else {
            return called;
        };
        match self.ask(approval).await {
            Ok(true) => self.call_once(connector, tool, wanted).await,
            Ok(false) => called,
            Err(failure) => Called::refused(failure),
        }
    }

    /// Whether the person approved. It is false if they gave no answer, and fails if they declined.
    async fn ask(&self, approval: &Approval) -> Result<bool, Failure> {
        let Some(approver) = &self.gate.context.approver else {
            return Ok(false);
        };
        let earlier = self.withheld.lock().get(&approval.id).copied();
        let answer = match earlier {
            Some(answer) => answer,
            None => {
                let asked = approver.ask(approval);
                let answer = self
                    .read_context
                    .cancel
                    .run_until_cancelled(asked)
                    .await
                    .flatten();
                if let Some(granted) = answer {
                    let engine = self.gate.engine;
                    engine
                        .answer(approval.clone(), granted, "in the client")
                        .await?;
                }
                answer
            }
        };
        if answer == Some(true) {
            return Ok(true);
        }
        self.withheld.lock().insert(approval.id.clone(), answer);
        if answer.is_none() {
            return Ok(false);
        }
        let failure = Failure::new(ErrorCode::PermissionDenied, "the user declined this call");
        Err(failure.hint("Do not retry. Ask the user what to do instead."))
    }

    /// Boxed, since the tool may be a script in turn.
    fn call_once<'c>(
        &'c self,
        connector: &'c Connector,
        tool: &'c Tool,
        wanted: &'c ScriptCall,
    ) -> BoxFuture<'c, Called> {
        async move {
            let (engine, caller) = match self.gate.engine.current(self.gate.caller) {
                Ok(current) => current,
                Err(failure) => return Called::refused(failure),
            };
            let gate = Gate {
                engine,
                caller: &caller,
                context: match tool.entry.effect {
                    Effect::Read => &self.read_context,
                    Effect::Write | Effect::Destructive => &self.write_context,
                },
                parent: Some(&self.call_id),
                script_depth: self.gate.script_depth + 1,
            };
            let mut call = ToolCall::new(gate, connector, tool);
            if let Reach::Uses(uses) = &self.reach {
                call.is_judged_already = true;
                call.is_approved_already = uses.is_approved;
            }
            let result = call.supervise(self.make(&call, wanted)).await;
            let written = match &result {
                Ok(_) if call.has_written() => Written::Done,
                Ok(_) => Written::Nothing,
                Err(failure) => failure.written(),
            };
            Called { result, written }
        }
        .boxed()
    }

    async fn make(&self, call: &ToolCall<'_>, wanted: &ScriptCall) -> Result<Returned, Failure> {
        let execution = call.execution()?;
        let reader = match &self.reach {
            Reach::EveryTool { only_reads } => *only_reads,
            Reach::Uses(uses) => {
                uses.judge_again(self.gate, call.call.gate)?;
                None
            }
        };
        let arguments = call.admit(wanted.arguments.clone(), reader)?;
        filters::refuse_undefined(&call.tool.plan, &wanted.undefined)?;
        // A connector's script was reviewed with it, and counts as one call of the model's.
        if !call.is_judged_already {
            self.bulk.count(call, &arguments).await?;
        }
        let pages = match wanted.form {
            CallForm::All => Pages::All,
            CallForm::Result | CallForm::Raw => Pages::Gathered,
        };
        let answer = call.run(&execution, &arguments, pages).await?;
        // A dry run gives a request, which has no pages and no head.
        let form = if self.gate.context.dry_run {
            CallForm::Result
        } else {
            wanted.form
        };
        in_form(answer, form, &execution.scope)
    }

    fn call_error(&self, failure: Failure) -> CallError {
        let mut error = CallError {
            code: failure.code.to_string(),
            message: failure.message.clone(),
            hint: failure.recovery_hint(),
            status: failure.status,
            details: failure.details.clone(),
        };
        if !failure.more.is_empty() {
            error.details = Some(json!(failure.more));
        }
        if failure
            .approval()
            .is_some_and(|it| self.bulk.has_asked_for(it))
        {
            error.hint += " Leave out the completed_writes when you run the script again.";
            error.message += &format!(". {}", error.hint);
            return error;
        }
        // Only a call of its own can prompt the person in every client, or give them a login link.
        let needs_a_link =
            failure.login_for().is_some() && self.gate.engine.options.personal_logins;
        let can_be_called_alone = matches!(self.reach, Reach::EveryTool { .. });
        if can_be_called_alone && (failure.approval().is_some() || needs_a_link) {
            error.hint = "Make that one call by itself, outside a script.".to_owned();
            error.message += "; make that one call by itself";
        }
        error
    }
}

fn in_form(mut answer: Answer, form: CallForm, scope: &CallScope<'_>) -> Result<Returned, Failure> {
    let json = match (form, &answer.extent) {
        (CallForm::Result, _) => to_json(answer.data)?,
        (CallForm::Raw, _) => {
            let status = answer.head.status.unwrap_or(200);
            let named = answer.head.headers.into_iter();
            let mut headers = Value::from_iter(named.filter(|(name, _)| name != "set-cookie"));
            scope.conceal(&mut headers);
            let body = match answer.data {
                Data::Empty(_) => "null".to_owned(),
                data => to_json(data)?,
            };
            format!(r#"{{"status":{status},"headers":{headers},"body":{body}}}"#)
        }
        (CallForm::All, Extent::Whole(_)) => {
            let whole = answer.data.into_json_text()?;
            field_of(&whole, "items").unwrap_or("[]").to_owned()
        }
        (CallForm::All, Extent::Short(why)) => {
            return Err(Failure::upstream(format!(
                "not every page could be read. {why}"
            )));
        }
        (CallForm::All, Extent::Page(_)) => {
            return Err(Failure::internal("only one page was read"));
        }
    };
    // A script that wants headers asks for `.raw`.
    answer.notes.forget_headers();
    let notes = second_block(answer.extent, answer.notes);
    Ok(Returned { json, notes })
}

/// What the model would be shown, but whole, and with a file as base64.
fn to_json(data: Data) -> Result<String, Failure> {
    match data {
        Data::Empty(status) => Ok(json!({"ok": true, "status": status}).to_string()),
        Data::Bytes { media_type, bytes } => Ok(
            json!({"media_type": media_type, "base64": BASE64_STANDARD.encode(bytes)}).to_string(),
        ),
        other => other.into_json_text(),
    }
}
