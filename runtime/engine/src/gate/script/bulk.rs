//! Has a person agree, once, before a model's script destroys more than a few records.
//!
//! A client's own prompt shows a line of code, and nobody can tell from that whether it deletes two
//! records or all of them.

use parking_lot::Mutex;
use serde_json::json;
use tenon_bundle::{
    Effect,
    text::{clip, counted, sha256_hex},
};
use tenon_profiles::Decision;

use crate::{
    Approval, Failure,
    exec::Arguments,
    gate::{ToolCall, approval},
};

const SHOWN_CHARACTERS: usize = 300;

/// The destructive calls of one script.
#[derive(Default)]
pub(super) struct BulkGuard {
    /// Held while the store is asked, so that calls side by side share one approval.
    tally: tokio::sync::Mutex<BulkTally>,
    /// What the person is asked to agree to, once the limit is reached.
    binding: Mutex<Option<String>>,
}

#[derive(Default)]
struct BulkTally {
    calls: usize,
    is_approved: bool,
}

impl BulkGuard {
    /// Counts a call that has been admitted, or fails with the question to ask.
    pub async fn count(&self, call: &ToolCall<'_>, arguments: &Arguments) -> Result<(), Failure> {
        let gate = call.call.gate;
        // A person sees each call that needs approval anyway.
        let is_unseen = call.call.record.lock().decision == Decision::Allow;
        if call.tool.entry.effect != Effect::Destructive || !is_unseen || gate.context.dry_run {
            return Ok(());
        }
        let limit = gate.engine.policy.bulk_limit();
        let mut tally = self.tally.lock().await;
        if tally.calls >= limit && !tally.is_approved {
            if let Err(unapproved) = self.demand_approval(call, arguments, limit).await {
                let mut record = call.call.record.lock();
                record.decision = Decision::Approve;
                record.rule = Some(rule(limit));
                return Err(unapproved);
            }
            tally.is_approved = true;
        }
        tally.calls += 1;
        Ok(())
    }

    /// Whether `approval` is about the script as a whole.
    pub fn has_asked_for(&self, approval: &Approval) -> bool {
        self.binding.lock().as_ref() == Some(&approval.binding)
    }

    /// The approval is not bound to the code, since a script that has stopped must be run again
    /// without the writes that it has made.
    async fn demand_approval(
        &self,
        call: &ToolCall<'_>,
        arguments: &Arguments,
        limit: usize,
    ) -> Result<(), Failure> {
        call.learn_login_secrets().await?;
        let mut shown = json!(arguments);
        call.call.journal.masker().arguments(&mut shown);
        let mut record = call.call.record.lock().clone();
        record.rule = Some(rule(limit));
        record.arguments = None;
        let question = format!(
            "Let a script go past {}?\n\nIts next one is `{}` on {}, with {}.\n\
             If you agree, it may make any number more without asking.",
            counted(limit, "destructive call"),
            record.tool,
            record.connector,
            clip(&shown.to_string(), SHOWN_CHARACTERS)
        );
        let facts = json!([
            "bulk",
            record.subject,
            record.role,
            record.connector,
            record.tool
        ]);
        let binding = self
            .binding
            .lock()
            .get_or_insert(sha256_hex(facts.to_string()))
            .clone();
        approval::demand(
            call.call.gate.engine.store.as_ref(),
            record,
            binding,
            question,
        )
        .await
    }
}

fn rule(limit: usize) -> String {
    format!("bulk_limit: {limit}")
}
