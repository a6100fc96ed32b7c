//! What a call leaves in the audit log.

use tenon_profiles::audit::{Record, snapshot_names};

use super::{Gate, ToolCall};
use crate::{Connector, Engine, Failure, backend::Intent, mask::Masker};

/// A call that pages or retries is one record, and stays a short one.
const MAX_REQUEST_LINES: usize = 32;

/// A built-in tool has no connector, and leaves `connector` and `bundle` empty.
pub(super) fn new_record(gate: Gate<'_>, connector: Option<&Connector>, tool: &str) -> Record {
    let engine = gate.engine;
    let mut record = Record {
        call_id: format!("{:016x}", fastrand::u64(..)),
        parent: gate.parent.map(str::to_owned),
        subject: gate.caller.subject.clone(),
        role: gate.caller.role.as_ref().map(|(name, _)| name.clone()),
        ticket: gate.caller.ticket.clone(),
        policy: engine
            .policy
            .source
            .as_ref()
            .map(|(digest, _)| digest.clone()),
        tool: tool.to_owned(),
        ..Record::default()
    };
    if let Some(first) = engine.connectors.first() {
        record.profile = first.mount.profile.clone();
    }
    if let Some(connector) = connector {
        record.profile = connector.mount.profile.clone();
        record.connector = connector.name().to_owned();
        record.bundle = connector.bundle.digest.clone();
    }
    record
}

/// A request's own line holds arguments, so its outline stands in for it unless values are wanted.
pub(super) fn note_request(call: &ToolCall<'_>, intent: &Intent) {
    let mut record = call.call.record.lock();
    if record.requests.len() >= MAX_REQUEST_LINES {
        return;
    }
    let keeps_values = call.call.gate.engine.policy.audit.arguments && call.redactions.is_empty();
    let line = if keeps_values {
        &intent.summary
    } else {
        &intent.outline
    };
    let mut line = call.call.journal.masker().text(line).into_owned();
    // An argument that is named as a secret is masked in the record, and so also in its URL.
    if let Some(arguments) = &record.arguments {
        let mut named = Masker::default();
        named.add_named("", arguments);
        line = named.text(&line).into_owned();
    }
    if let Some(method) = &intent.remote_method {
        line += &format!(" RPC {method}");
    }
    record.requests.push(line);
}

impl Engine {
    /// Appends a record, after a copy of the manifest and the policy that it names.
    pub(crate) async fn audit(&self, record: &mut Record, durable: bool) -> Result<(), Failure> {
        if !self.policy.audit.enabled {
            return Ok(());
        }
        if !self.bundles_on_record.lock().contains(&record.bundle) {
            self.keep_copies_for(record).await?;
            self.bundles_on_record.lock().insert(record.bundle.clone());
        }
        self.store.record(record, durable).await
    }

    async fn keep_copies_for(&self, record: &Record) -> Result<(), Failure> {
        let (manifest_name, policy_name) = snapshot_names(&record.bundle, record.policy.as_deref());
        for connector in &self.connectors {
            if connector.bundle.digest == record.bundle {
                let manifest = connector.bundle.manifest_json()?;
                self.store.keep_snapshot(&manifest_name, &manifest).await?;
            }
        }
        // An answer to an approval can come from a process that has another policy.
        if let Some(name) = policy_name
            && let Some((digest, text)) = &self.policy.source
            && record.policy.as_ref() == Some(digest)
        {
            self.store.keep_snapshot(&name, text).await?;
        }
        Ok(())
    }
}
