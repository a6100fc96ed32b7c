//! A call of a connector's tool: what policy and approval say, and the guard on each request.

use std::{path::PathBuf, sync::OnceLock};

use async_trait::async_trait;
use serde_json::Value;
use tenon_bundle::{Effect, ErrorCode, Work};
use tenon_profiles::{Decision, Verdict, audit::Event};
use wildmatch::WildMatch;

use super::{Call, Gate, approval, audit, placeholders, script};
use crate::{
    Answer, Cause, Connector, Failure, Written,
    answer::{Data, redact},
    backend::{CallScope, Guard, Intent, Lookalike},
    connector::Tool,
    exec::{self, Arguments, Execution, Pages},
    files::{Destination, Uploads},
};

pub(super) struct ToolCall<'a> {
    pub call: Call<'a>,
    pub connector: &'a Connector,
    pub tool: &'a Tool,
    /// The fields that the caller's role must not see.
    pub redactions: Vec<WildMatch>,
    uploads: Uploads,
    downloads: Option<PathBuf>,
    /// It is among the `uses` of a connector's script, which policy has let through.
    pub is_judged_already: bool,
    /// A person has approved that script. A rule on a method is not known until the script calls it.
    pub is_approved_already: bool,
    /// A person has approved the plan that it is a write of.
    pub is_in_an_approved_plan: bool,
}

impl<'a> ToolCall<'a> {
    pub fn new(gate: Gate<'a>, connector: &'a Connector, tool: &'a Tool) -> Self {
        let stated = tool
            .plan
            .time_limit()
            .or(connector.mount.settings.time_limit());
        let time_limit = stated.unwrap_or(gate.engine.options.timeout);
        let redactions = match &gate.caller.role {
            Some((_, role)) => role.redactions(connector.name()),
            None => Vec::new(),
        };
        let mut call = Call::new(gate, Some(connector), &tool.entry.name, time_limit);
        call.ends_itself = tool.plan.script().is_some();
        let secrets = connector.secrets_outside_logins(&tool.plan);
        call.journal.add_secrets(&secrets);
        let folders = gate.folders(Some(connector));
        Self {
            call,
            connector,
            tool,
            redactions,
            downloads: folders.downloads.first().cloned(),
            uploads: Uploads::within(folders),
            is_judged_already: false,
            is_approved_already: false,
            is_in_an_approved_plan: false,
        }
    }

    /// Runs `work` within the call's bounds, and ends the call.
    pub async fn supervise<T>(
        &self,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        let outcome = self.call.within_bounds(work).await;
        let outcome = outcome.map_err(|failure| self.explained(failure));
        // A call that is refused has not met its login, and its arguments may still hold that.
        let keeps_arguments = self.call.record.lock().arguments.is_some();
        if keeps_arguments && self.learn_login_secrets().await.is_err() {
            self.call.record.lock().arguments = None;
        }
        self.call.end(outcome).await
    }

    /// Adds the secrets of the caller's login to those that the call masks.
    pub async fn learn_login_secrets(&self) -> Result<(), Failure> {
        let Execution { backend, scope, .. } = self.execution()?;
        let secrets = backend.secrets(scope.account()).await?;
        self.call.journal.add_secrets(&secrets);
        Ok(())
    }

    /// The arguments as the plan will use them, if policy lets the call through.
    pub fn admit(&self, given: Arguments, only_reads: Option<&str>) -> Result<Arguments, Failure> {
        self.judge(&given, only_reads)?;
        let Tool { plan, checker, .. } = self.tool;
        let shapes = self.connector.bundle.shapes();
        let arguments = checker.accept(plan, &shapes, &self.uploads, given)?;
        self.call.trace("validated");
        Ok(arguments)
    }

    /// Fails unless policy lets the call through.
    pub fn judge(&self, given: &Arguments, only_reads: Option<&str>) -> Result<(), Failure> {
        let gate = self.call.gate;
        let name = &self.tool.entry.name;
        let verdict = if self.is_judged_already {
            Verdict::default()
        } else {
            gate.engine
                .judge(gate.caller, self.connector, &self.tool.entry)
        };
        {
            let mut record = self.call.record.lock();
            record.decision = verdict.decision;
            record.rule = verdict.rule.clone();
            if gate.engine.policy.audit.arguments {
                let mut arguments = Value::Object(given.clone());
                redact(&mut arguments, &self.redactions);
                record.arguments = Some(arguments);
            }
        }
        if verdict.decision == Decision::Deny {
            let under = match &gate.caller.role {
                Some((role, _)) => format!(" under the role `{role}`"),
                None => String::new(),
            };
            let rule = verdict.rule.unwrap_or_default();
            let message = format!("`{name}` is denied{under} ({rule})");
            return Err(Failure::new(ErrorCode::PermissionDenied, message));
        }
        if let Some(reader) = only_reads
            && self.tool.entry.effect != Effect::Read
        {
            self.call.deny(format!("{reader} only reads"));
            let message = format!("`{name}` changes data, and {reader} only reads");
            let hint = format!("Use {} for it.", reader.replace("read", "write"));
            return Err(Failure::new(ErrorCode::PermissionDenied, message).hint(hint));
        }
        if self.tool.entry.effect != Effect::Read {
            self.check_that_writes_may_start()?;
        }
        Ok(())
    }

    fn check_that_writes_may_start(&self) -> Result<(), Failure> {
        let gate = self.call.gate;
        let (rule, message, hint) = if let Some(fault) = &gate.engine.policy_fault {
            let mut message = "nothing is written until the policy's file is mended".to_owned();
            // It names the server's own paths.
            if !gate.context.is_remote {
                message += &format!(": {fault}");
            }
            (
                "the policy is broken",
                message,
                "Do not retry. Tell the user; reads still work.",
            )
        } else if gate.context.client_gone.is_cancelled() {
            let message = "the client has gone, so no further write is started".to_owned();
            (
                "the client has gone",
                message,
                "Read what was changed before you go on.",
            )
        } else {
            return Ok(());
        };
        self.call.deny(rule.to_owned());
        Err(Failure::new(ErrorCode::PermissionDenied, message).hint(hint))
    }

    /// Holds admitted arguments to the rules that depend on their values.
    pub async fn vet(
        &self,
        execution: &Execution<'_>,
        arguments: &Arguments,
    ) -> Result<(), Failure> {
        placeholders::refuse(self, arguments).await?;
        let dry_run = self.call.gate.context.dry_run;
        execution.read_session(!dry_run).await?;
        if let Some(method) = exec::first_remote_method(execution, arguments)?
            && let Some(verdict) = self.rule_about(&method)
            && verdict.decision == Decision::Approve
            && !self.is_approved_already
        {
            let mut record = self.call.record.lock();
            record.decision = verdict.decision;
            record.rule = verdict.rule;
        }
        Ok(())
    }

    /// Gets any approval that is needed, and runs the plan. A dry run gives the first request.
    pub async fn run(
        &self,
        execution: &Execution<'_>,
        arguments: &Arguments,
        pages: Pages,
    ) -> Result<Answer, Failure> {
        if pages == Pages::All && self.tool.entry.effect != Effect::Read {
            return Err(Failure::invalid(
                "only a tool that reads can be asked for all its pages",
            ));
        }
        self.vet(execution, arguments).await?;
        let dry_run = self.call.gate.context.dry_run;
        let decision = self.call.record.lock().decision;
        if decision == Decision::Approve && !dry_run && !self.is_in_an_approved_plan {
            approval::require(&self.call, execution, arguments).await?;
        }
        if let Some(script) = self.tool.plan.script() {
            if pages == Pages::All {
                return Err(Failure::invalid("this tool is a script, and has no pages"));
            }
            return Box::pin(script::run_tool(self, execution, script, arguments)).await;
        }
        if dry_run {
            return Ok(Data::Json(exec::preview(execution, arguments).await?.request).into());
        }
        let answer = exec::run(execution, arguments, pages).await?;
        placeholders::note(self, &answer.data);
        self.call.trace("mapped");
        Ok(answer)
    }

    /// A rule may name a remote method itself, such as `*hr.payslip.*`, whichever tool calls it.
    fn rule_about(&self, method: &str) -> Option<Verdict> {
        let (_, role) = self.call.gate.caller.role.as_ref()?;
        role.restriction_of_method(self.connector.name(), method)
    }

    /// Whether a person has let the call through. It is known once the call runs.
    pub fn is_approved(&self) -> bool {
        self.is_approved_already || self.call.record.lock().decision == Decision::Approve
    }

    fn check_rpc_method(&self, method: &str) -> Result<(), Failure> {
        let Some(verdict) = self.rule_about(method) else {
            return Ok(());
        };
        if verdict.decision == Decision::Approve && self.is_approved() {
            return Ok(());
        }
        let rule = verdict.rule.unwrap_or_default();
        let message = format!("the method `{method}` is held back by the policy ({rule})");
        self.call.deny(rule);
        Err(Failure::new(ErrorCode::PermissionDenied, message))
    }

    /// The operation that a request may really be, with the reason why it cannot be sent this way.
    fn objection_to(
        &self,
        lookalike: &Lookalike,
        effect: Effect,
    ) -> Result<Option<(String, &'static str)>, Failure> {
        let other = match lookalike {
            Lookalike::Withheld(operation) => {
                return Ok(Some((operation.clone(), "the connector leaves out")));
            }
            Lookalike::Served(index) => self.connector.entries()?.get(*index),
        };
        let gate = self.call.gate;
        Ok(other.and_then(|other| {
            let why = match gate
                .engine
                .judge(gate.caller, self.connector, other)
                .decision
            {
                Decision::Deny => "is denied",
                Decision::Approve => "needs approval",
                Decision::Allow if other.effect > effect => "changes more than this tool does",
                Decision::Allow => return None,
            };
            Some((other.operation.to_string(), why))
        }))
    }

    pub fn has_written(&self) -> bool {
        // A script's writes are in the journals of the calls inside it.
        let script_writes =
            self.tool.plan.script().is_some() && self.tool.entry.effect != Effect::Read;
        script_writes || self.call.journal.written() != Written::Nothing
    }

    pub fn execution(&self) -> Result<Execution<'_>, Failure> {
        let gate = self.call.gate;
        let options = &gate.engine.options;
        let downloads = match &gate.context.save_to {
            // Nothing can be redacted in a file, and a recorded test needs the reply itself.
            _ if !self.redactions.is_empty() || options.is_recorded => None,
            Some(file) if gate.parent.is_none() => Some(file.destination.clone()),
            _ => self.downloads.clone().map(Destination::Folder),
        };
        let subject = gate.caller.subject.as_str();
        Ok(Execution {
            backend: gate.engine.backend(self.connector)?,
            tool: self.tool,
            store: gate.engine.store.as_ref(),
            subject,
            session: OnceLock::new(),
            scope: CallScope {
                person: options.personal_logins.then_some(subject),
                caller: subject,
                redactions: &self.redactions,
                uploads: &self.uploads,
                downloads,
                max_stream_bytes: options.max_result_bytes,
                guard: self,
                journal: &self.call.journal,
                deadline: &self.call.deadline,
                progress: &gate.context.progress,
            },
        })
    }

    /// Adds what only the tool's connector knows: how to log in, and how to allow more time.
    fn explained(&self, mut failure: Failure) -> Failure {
        let login_would_help = !matches!(failure.cause, Cause::KeyUnavailable | Cause::PlainHttp);
        if failure.code == ErrorCode::AuthRequired && login_would_help {
            failure = failure.remedy(self.connector.login_remedy());
        }
        if failure.cause == Cause::DeadlinePassed {
            let setting = match self.tool.plan.time_limit() {
                Some(_) => "Raise this tool's `timeout` in connector.yaml.".to_owned(),
                None => self.connector.setting_hint("--timeout SECONDS"),
            };
            failure = failure.hint(format!(
                "Call again, asking for less if you can. If the API is just slow, tell the user: {setting}"
            ));
        }
        let has_named_steps = matches!(self.tool.plan.work, Work::Steps(_));
        if has_named_steps && !self.call.record.lock().requests.is_empty() {
            let completed = self.call.journal.completed_steps();
            failure
                .more
                .insert("completed_steps".into(), completed.into());
        }
        failure
    }
}

#[async_trait]
impl Guard for ToolCall<'_> {
    fn check(&self, intent: &Intent) -> Result<(), Failure> {
        if let Some(method) = &intent.remote_method {
            self.check_rpc_method(method)?;
        }
        for lookalike in &intent.lookalikes {
            let Some((operation, why)) = self.objection_to(lookalike, intent.effect)? else {
                continue;
            };
            self.call
                .deny(format!("the request is for {operation}, which {why}"));
            let lead = if intent.is_detour {
                "the API leads on to"
            } else {
                "with these arguments the request would be"
            };
            let message = format!("{lead} `{operation}`, which {why}");
            return Err(Failure::new(ErrorCode::PermissionDenied, message).hint(
                "Do not retry with this value. If that operation is wanted, call its own tool.",
            ));
        }
        Ok(())
    }

    async fn record(&self, intent: &Intent) -> Result<(), Failure> {
        audit::note_request(self, intent);
        if intent.effect == Effect::Read {
            return Ok(());
        }
        // A write that is not on record is not sent.
        let recorded = self.call.audit(Event::Sending, "sending".to_owned()).await;
        recorded.map_err(|cause| {
            let message = format!("the write was not sent, because the audit log failed: {cause}");
            Failure::new(ErrorCode::ServiceUnavailable, message)
        })
    }
}
