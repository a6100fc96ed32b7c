//! The question that a call leaves for a person. The gate asks it and takes the answer.

use serde::{Deserialize, Serialize};
use tenon_profiles::audit::Record;

/// A request for approval. It is for one caller, bundle, tool and set of arguments, and is used once.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Approval {
    /// What `tenon approve` takes.
    pub id: String,
    /// The real request, in words for the person.
    pub question: String,
    /// Proves that an answer came back through the prompt that asked. The model never sees it.
    pub nonce: String,
    /// A digest of everything that the person agrees to.
    pub(crate) binding: String,
    /// The person has said yes.
    pub granted: bool,
    /// The call that asked.
    pub(crate) record: Record,
    /// Where its owner can answer it, on a team server.
    #[serde(skip)]
    pub(crate) link: Option<String>,
}

impl Approval {
    /// The call that asked.
    pub fn record(&self) -> &Record {
        &self.record
    }

    /// The plan that it is about, unless it is about one call.
    pub fn plan(&self) -> Option<&str> {
        self.record
            .plan
            .as_deref()
            .filter(|_| self.record.connector.is_empty())
    }

    /// The command by which a person answers.
    pub(super) fn command(&self) -> String {
        format!(
            "tenon approve {} --profile {}",
            self.id, self.record.profile
        )
    }
}
