//! Runs a tool's plan: arguments in, a whole value out.
//!
//! Nothing here shortens a result or decides what is allowed. The gate does the deciding, through
//! [`Guard`], and learns from the [`Journal`] what happened even if the call is cut off.

mod answer;
mod exchange;
mod hop;
mod journal;
mod mapping;
mod paging;
mod prepare;
mod steps;

use std::sync::Arc;

use async_trait::async_trait;
pub(crate) use journal::Journal;
pub use journal::Progress;
pub(crate) use prepare::{first_rpc_method, preview};
use serde_json::{Map, Value, json};
use tenon_bundle::{ReplyHead, Step};
use wildmatch::WildMatch;

use crate::{
    Connector, Failure, Options, Outgoing, Reply,
    auth::Logins,
    connector::Tool,
    net::Deadline,
    protocol::Uploads,
    reply::{Data, Destination, Notes, redact},
    store::Store,
};

pub(crate) type Arguments = Map<String, Value>;

/// What one call runs with. None of it changes during the call but the journal and the deadline.
pub(crate) struct Execution<'a> {
    pub connector: &'a Connector,
    pub tool: &'a Tool,
    pub options: &'a Options,
    pub store: &'a dyn Store,
    pub logins: &'a Arc<Logins>,
    /// Whose links and handles these are.
    pub subject: &'a str,
    /// The fields that the caller's role must not see.
    pub redactions: &'a [WildMatch],
    pub uploads: &'a Uploads,
    /// Where a reply that is a file goes. Without one, it stays in memory.
    pub downloads: Option<Destination>,
    pub guard: &'a dyn Guard,
    pub journal: &'a Journal,
    pub deadline: &'a Deadline,
    pub progress: &'a Progress,
}

/// Has the last word on each request.
#[async_trait]
pub(crate) trait Guard: Send + Sync {
    /// Refuses a request that the caller may not send, whatever name led to it.
    fn check(&self, prepared: &Prepared<'_>) -> Result<(), Failure>;

    /// Likewise, for a request whose URL the API gave, in a redirect or a link.
    fn check_detour(&self, step: &Step, request: &Outgoing) -> Result<(), Failure>;

    /// Puts a request on record, just before it is sent.
    async fn record(&self, prepared: &Prepared<'_>) -> Result<(), Failure>;
}

/// A step's request, ready to be signed and sent.
pub(crate) struct Prepared<'a> {
    pub step: &'a Step,
    pub request: Outgoing,
    /// For a remote procedure call, the method that it really calls.
    pub rpc_method: Option<String>,
}

/// How much of a tool that pages is wanted.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Pages {
    /// What one call gathers, as far as it fits this many bytes. The cursor leads to the rest.
    Fitting(usize),
    /// All that one call gathers, since something will compute on it.
    Gathered,
    /// Every page, as `{items, total}`.
    All,
}

/// A tool's whole result.
pub(crate) struct Outcome {
    pub data: Data,
    /// Whatever is partial or doubtful about it, and the headers that carry an answer.
    pub notes: Notes,
    /// The status and headers of the last reply.
    pub head: Reply,
}

impl From<Data> for Outcome {
    fn from(data: Data) -> Self {
        Self {
            data,
            notes: Notes::new(),
            head: Reply::default(),
        }
    }
}

/// `arguments` have been checked.
pub(crate) async fn run(
    execution: &Execution<'_>,
    arguments: &Arguments,
    pages: Pages,
) -> Result<Outcome, Failure> {
    let plan = &execution.tool.plan;
    if let Some(paging) = &plan.paging {
        paging::gather(execution, paging, arguments, pages).await
    } else if pages == Pages::All {
        paging::all_pages(execution, arguments).await
    } else if plan.steps.iter().any(|step| step.id.is_some()) {
        steps::run_named(execution, arguments).await
    } else {
        steps::run_one(execution, arguments).await
    }
}

impl Execution<'_> {
    /// The subject whose logins the requests carry.
    fn account(&self) -> &str {
        if self.options.personal_logins {
            self.subject
        } else {
            "local"
        }
    }

    /// Hides secrets and redacted fields in a value that did not come straight from a reply's body.
    fn conceal(&self, value: &mut Value) {
        self.journal.masker().value(value);
        redact(value, self.redactions);
    }

    /// Those of the named headers that the reply has, as the caller may see them.
    fn shown_headers<'n>(&self, reply: &Reply, names: impl Iterator<Item = &'n str>) -> Value {
        let mut headers = json!({});
        for name in names {
            let name = name.to_ascii_lowercase();
            if name != "set-cookie"
                && let Some(value) = reply.header(&name)
            {
                headers[name] = value.into();
            }
        }
        self.conceal(&mut headers);
        headers
    }

    /// Every header of the outcome's reply, as the caller may see them.
    pub fn all_headers(&self, outcome: &Outcome) -> Value {
        let names = outcome.head.headers.keys().map(http::HeaderName::as_str);
        self.shown_headers(&outcome.head, names)
    }
}
