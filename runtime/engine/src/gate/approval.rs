//! Asking a person before a call, and taking their answer.

use serde_json::{Value, json};
use tenon_bundle::{ErrorCode, text::sha256_hex};
use tenon_profiles::{
    Decision, Kept,
    audit::{Event, Record},
};

use super::Call;
use crate::{
    Approval, Engine, Failure, Remedy,
    exec::{self, Arguments, Execution},
    files::Uploads,
    store::{Keep, Store},
};

impl Approval {
    /// The approval that waits under `id`, with its owner.
    pub async fn find(store: &dyn Store, id: &str) -> Result<Option<(Self, String)>, Failure> {
        let Some(kept) = store.kept(Keep::Approval, id).await? else {
            return Ok(None);
        };
        Ok(Self::from_kept(&kept).map(|approval| (approval, kept.owner)))
    }

    /// Takes the person's answer. Gives the record of it, for the audit log.
    pub async fn answer(
        mut self,
        store: &dyn Store,
        granted: bool,
        how: &str,
    ) -> Result<Record, Failure> {
        // Taken first, so that one answer cannot be given twice.
        let waiting = Self::take(store, &self.id).await?;
        if waiting.is_none_or(|waiting| waiting.nonce != self.nonce) {
            let message = "the approval has expired, or was already used";
            return Err(
                Failure::new(ErrorCode::ApprovalRequired, message).hint("Make the call again.")
            );
        }
        let mut record = self.record.clone();
        record.event = Event::Approval;
        if granted {
            self.granted = true;
            self.nonce = tenon_profiles::random_id()?;
            self.keep(store).await?;
            record.outcome = format!("approved {how}");
            record.decision = Decision::Approve;
        } else {
            record.outcome = format!("declined {how}");
            record.decision = Decision::Deny;
        }
        Ok(record)
    }

    fn from_kept(kept: &Kept) -> Option<Self> {
        serde_json::from_str(&kept.text).ok()
    }

    /// Of several callers, one gets it.
    async fn take(store: &dyn Store, id: &str) -> Result<Option<Self>, Failure> {
        let kept = store.take(Keep::Approval, id).await?;
        Ok(kept.as_ref().and_then(Self::from_kept))
    }

    async fn keep(&self, store: &dyn Store) -> Result<(), Failure> {
        let text = serde_json::to_string(self).map_err(Failure::internal)?;
        let item = Keep::Approval.item(&self.record.subject, text);
        store.keep(Keep::Approval, &self.id, item).await
    }
}

impl Engine {
    /// Takes a person's answer to a request for approval, and puts it on record.
    pub async fn answer(
        &self,
        approval: Approval,
        granted: bool,
        how: &str,
    ) -> Result<(), Failure> {
        let mut record = approval.answer(self.store.as_ref(), granted, how).await?;
        self.audit(&mut record, false).await
    }
}

/// Uses up the approval for this very call, or else fails with the question to ask.
pub(super) async fn require(
    call: &Call<'_>,
    execution: &Execution<'_>,
    arguments: &Arguments,
) -> Result<(), Failure> {
    let store = execution.store;
    let (mut lines, destination) = match execution.tool.plan.script() {
        // Its requests are known only by running it, which waits for the answer.
        Some(_) => {
            let uses = format!(
                "A script that can call {}",
                json!(execution.tool.entry.operation)
            );
            (vec![uses], String::new())
        }
        None => {
            let preview = exec::preview(execution, arguments).await?;
            (preview.lines, preview.destination)
        }
    };
    let uploads = execution.scope.uploads;
    for value in arguments.values() {
        read_named_files(value, uploads);
    }
    let mut files = Vec::new();
    for (path, contents) in uploads.files_read() {
        files.push(json!({"path": path, "bytes": contents.len(), "sha256": sha256_hex(&contents)}));
    }
    lines.extend(files.iter().map(|file| format!("File: {file}")));
    if execution.tool.plan.steps().count() != 1 {
        lines.push(format!("With the arguments {}", json!(arguments)));
    }
    let mut record = call.record.lock().clone();
    if let Some(arguments) = &mut record.arguments {
        call.journal.masker().arguments(arguments);
    }
    let binding = binding(&record, execution, arguments, json!([destination, files]));
    let (tool, connector) = (&record.tool, &record.connector);
    let question = format!("Allow `{tool}` on {connector}?\n\n{}", lines.join("\n"));
    demand(store, record, binding, question).await
}

/// Uses up the approval of what `binding` is a digest of, or else fails with `question`.
pub(super) async fn demand(
    store: &dyn Store,
    record: Record,
    binding: String,
    question: String,
) -> Result<(), Failure> {
    let id = format!("{binding:.20}");
    match Approval::find(store, &id).await? {
        Some((waiting, _)) if waiting.binding == binding && !waiting.granted => {
            return Err(needs_approval(waiting));
        }
        Some((granted, _)) if granted.binding == binding => {
            let taken = Approval::take(store, &id).await?;
            if taken.is_some_and(|taken| taken.granted) {
                return Ok(());
            }
        }
        _ => {}
    }
    let approval = Approval {
        id,
        question,
        nonce: tenon_profiles::random_id()?,
        binding,
        granted: false,
        link: None,
        record,
    };
    approval.keep(store).await?;
    Err(needs_approval(approval))
}

/// A digest of everything that decides what is sent, and by whom.
fn binding(
    record: &Record,
    execution: &Execution<'_>,
    arguments: &Arguments,
    request: Value,
) -> String {
    let mut facts = json!([
        record.subject,
        record.role,
        record.connector,
        record.bundle,
        record.tool,
        arguments,
        request,
        execution.connector().scope
    ]);
    facts.sort_all_objects();
    sha256_hex(facts.to_string())
}

/// Reads each file that an argument names by its path, for whichever step sends it.
pub(super) fn read_named_files(value: &Value, uploads: &Uploads) {
    if let Some(path) = value["path"].as_str() {
        // A key called `path` need not name a file.
        uploads.read(path).ok();
    }
    match value {
        Value::Array(items) => {
            for item in items {
                read_named_files(item, uploads);
            }
        }
        Value::Object(fields) => {
            for field in fields.values() {
                read_named_files(field, uploads);
            }
        }
        _ => {}
    }
}

fn needs_approval(approval: Approval) -> Failure {
    let record = &approval.record;
    let rule = record.rule.as_deref().unwrap_or_default();
    let message = format!("`{}` needs a person's approval ({rule})", record.tool);
    Failure::new(ErrorCode::ApprovalRequired, message).remedy(Remedy::Approve(Box::new(approval)))
}
