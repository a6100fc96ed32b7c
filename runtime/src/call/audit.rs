//! What a call leaves in the audit log.

use serde_json::{Map, Value};
use tenon_bundle::{ErrorCode, HttpRequest};
use tenon_profiles::audit::{Event, Record};

use super::{Call, data::redact};
use crate::{Caller, Connector, Engine, Failure, Outgoing, http::origin_of};

/// A call that pages or retries is one record, and stays a short one.
const MAX_REQUEST_LINES: usize = 32;

pub fn new_record(engine: &Engine, caller: &Caller, connector: &Connector, tool: &str) -> Record {
    Record {
        call_id: format!("{:016x}", fastrand::u64(..)),
        profile: connector.mount.profile.clone(),
        subject: caller.subject.clone(),
        role: caller.role.as_ref().map(|(name, _)| name.clone()),
        ticket: caller.ticket.clone(),
        connector: connector.name().to_owned(),
        bundle: connector.bundle.digest.clone(),
        policy: engine
            .policy
            .source
            .as_ref()
            .map(|(digest, _)| digest.clone()),
        tool: tool.to_owned(),
        ..Record::default()
    }
}

impl Call<'_> {
    pub(super) fn note_arguments(&mut self, arguments: &Map<String, Value>) {
        if self.engine.policy.audit.arguments {
            let mut arguments = Value::Object(arguments.clone());
            redact(&mut arguments, &self.redactions);
            self.record.arguments = Some(arguments);
        }
    }

    /// A URL holds arguments, so the path's template stands in for it unless values are wanted.
    pub(super) fn note_request(
        &mut self,
        plan: &HttpRequest,
        request: &Outgoing,
    ) -> Result<(), Failure> {
        let line = if self.engine.policy.audit.arguments && self.redactions.is_empty() {
            format!(
                "{} {}",
                request.method,
                self.masker.text(request.url.as_str())
            )
        } else {
            let base_path = self
                .connector
                .servers()?
                .of(plan.server)
                .path()
                .trim_end_matches('/');
            format!(
                "{} {}{base_path}{}",
                request.method,
                origin_of(&request.url),
                plan.path
            )
        };
        if self.record.requests.len() < MAX_REQUEST_LINES {
            self.record.requests.push(line);
        }
        Ok(())
    }

    /// A write that is not on record is not sent.
    pub(super) async fn audit_write(&mut self) -> Result<(), Failure> {
        self.audit(Event::Sending, "sending".to_owned(), true)
            .await
            .map_err(|cause| {
                Failure::new(
                    ErrorCode::ServiceUnavailable,
                    format!("the write was not sent, because the audit log failed: {cause}"),
                )
            })
    }

    pub(super) async fn audit_end(&mut self, failure: Option<&Failure>) {
        let outcome = failure.map_or("ok".to_owned(), |failure| failure.code.to_string());
        self.stage(&outcome);
        if let Err(cause) = self.audit(Event::Call, outcome, false).await {
            tracing::warn!("a call is missing from the audit log: {cause}");
        }
    }

    async fn audit(&mut self, event: Event, outcome: String, durable: bool) -> Result<(), Failure> {
        (self.record.event, self.record.outcome) = (event, outcome);
        self.record.duration_ms = self.started.elapsed().as_millis() as u64;
        if let Some(arguments) = &mut self.record.arguments {
            self.masker.value(arguments);
        }
        self.engine.audit(&mut self.record, durable).await
    }
}
