//! Approvals: each is for one caller, bundle, tool and set of arguments, and is used once.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tenon_bundle::{ErrorCode, text::sha256_hex};
use tenon_profiles::{
    Decision, Kept,
    audit::{Event, Record},
};

use super::Call;
use crate::{
    Failure,
    store::{Keep, Store},
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Approval {
    pub id: String,
    /// The real request, in words for the person.
    pub question: String,
    /// Proves that an answer came back through the prompt that asked. The model never sees it.
    pub nonce: String,
    binding: String,
    pub(crate) granted: bool,
    /// The call that asked.
    record: Record,
}

impl Approval {
    /// The approval that waits under `id`, with its owner.
    pub async fn find(store: &dyn Store, id: &str) -> Result<Option<(Self, String)>, Failure> {
        Ok(store
            .kept(Keep::Approval, id)
            .await?
            .and_then(|kept| Some((Self::from(&kept)?, kept.owner))))
    }

    fn from(kept: &Kept) -> Option<Self> {
        serde_json::from_str(&kept.text).ok()
    }

    async fn keep(&self, store: &dyn Store) -> Result<(), Failure> {
        let text = serde_json::to_string(self).map_err(Failure::internal)?;
        store
            .keep(
                Keep::Approval,
                &self.id,
                Keep::Approval.item(&self.record.subject, text),
            )
            .await
    }

    /// Takes the person's answer. Gives the record of it, for the audit log.
    pub async fn answer(
        mut self,
        store: &dyn Store,
        granted: bool,
        how: &str,
    ) -> Result<Record, Failure> {
        // Taken first, so that one answer cannot be given twice.
        let waiting = store
            .take(Keep::Approval, &self.id)
            .await?
            .as_ref()
            .and_then(Self::from);
        if waiting.is_none_or(|waiting| waiting.nonce != self.nonce) {
            return Err(Failure::new(
                ErrorCode::ApprovalRequired,
                "the approval has expired, or was already used",
            )
            .hint("Make the call again."));
        }
        if granted {
            (self.granted, self.nonce) = (true, tenon_profiles::random_id()?);
            self.keep(store).await?;
        }
        let outcome = format!("{} {how}", if granted { "approved" } else { "declined" });
        Ok(Record {
            event: Event::Approval,
            outcome,
            decision: if granted {
                Decision::Approve
            } else {
                Decision::Deny
            },
            ..self.record
        })
    }
}

impl Call<'_> {
    /// Uses up the approval for this very call, or else asks for one.
    pub(super) async fn use_approval(
        &mut self,
        arguments: &Map<String, Value>,
    ) -> Result<(), Failure> {
        let store = self.engine.store.as_ref();
        let requests = self.preview(arguments).await?;
        let mut facts = json!([
            self.caller.subject,
            self.record.role,
            self.record.connector,
            self.record.bundle,
            self.record.tool,
            arguments,
            requests["url"],
            self.connector.scope
        ]);
        facts.sort_all_objects();
        let binding = sha256_hex(facts.to_string());
        let id = format!("{binding:.20}");
        let mut waiting = Approval::find(store, &id)
            .await?
            .map(|(approval, _)| approval)
            .filter(|approval| approval.binding == binding);
        if waiting.take_if(|approval| approval.granted).is_some()
            && store
                .take(Keep::Approval, &id)
                .await?
                .as_ref()
                .and_then(Approval::from)
                .is_some_and(|taken| taken.granted)
        {
            return Ok(());
        }
        let approval = match waiting {
            Some(approval) => approval,
            None => {
                let (question, nonce) = (
                    self.question(requests, arguments),
                    tenon_profiles::random_id()?,
                );
                let approval = Approval {
                    id,
                    question,
                    nonce,
                    binding,
                    granted: false,
                    record: self.record.clone(),
                };
                approval.keep(store).await?;
                approval
            }
        };
        let message = format!(
            "`{}` needs a person's approval ({})",
            self.record.tool,
            self.record.rule.as_deref().unwrap_or_default()
        );
        let hint = format!(
            "Ask the user to run `tenon approve {} --profile {}` at a terminal, then make the same call again.",
            approval.id, self.record.profile
        );
        let mut failure = Failure::new(ErrorCode::ApprovalRequired, message).hint(hint);
        (failure.approval_id, failure.approval) = (Some(approval.id.clone()), Some(approval));
        Err(failure)
    }

    fn question(&self, request: Value, arguments: &Map<String, Value>) -> String {
        let mut lines = vec![
            format!("Allow `{}` on {}?", self.record.tool, self.record.connector),
            String::new(),
        ];
        lines.push(format!(
            "{} {}",
            request["method"].as_str().unwrap_or_default(),
            request["url"].as_str().unwrap_or_default()
        ));
        let headers = request["headers"]
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(name, _)| !matches!(name.as_str(), "accept" | "content-type"));
        lines.extend(headers.map(|(name, value)| format!("{name}: {value}")));
        // As JSON, so that no value can draw lines of its own.
        lines.extend(request.get("body").map(|body| format!("{body:#}")));
        if let Some(later) = request.get("then") {
            lines.push(format!(
                "Then: {later}\nWith the arguments {}",
                Value::Object(arguments.clone())
            ));
        }
        lines.join("\n")
    }
}
