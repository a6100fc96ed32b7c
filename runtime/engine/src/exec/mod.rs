//! Runs a tool's plan: arguments in, a whole answer out.
//!
//! Nothing here shortens a result or decides what is allowed. The gate does the deciding, as the
//! call's guard, and learns from its journal what happened even if the call is cut off.

mod draft;
mod exchange;
mod mapping;
mod paging;
mod steps;

use std::sync::OnceLock;

use serde_json::{Map, Value};
use tenon_bundle::Work;

use crate::{
    Answer, Backend, Connector, Failure,
    backend::{CallScope, Inputs, Preview},
    connector::Tool,
    store::Store,
};

pub(crate) type Arguments = Map<String, Value>;

/// What one call runs with.
pub(crate) struct Execution<'a> {
    pub backend: &'a dyn Backend,
    pub tool: &'a Tool,
    /// Keeps the links to further pages.
    pub store: &'a dyn Store,
    /// Whose links those are.
    pub subject: &'a str,
    pub scope: CallScope<'a>,
    /// What the login has captured. It is set before the first request, if the plan reads it.
    pub session: OnceLock<Map<String, Value>>,
}

impl Execution<'_> {
    pub fn connector(&self) -> &Connector {
        self.backend.connector()
    }

    /// Fetches `session`, if the plan reads it.
    pub async fn read_session(&self, may_log_in: bool) -> Result<(), Failure> {
        if self.tool.plan.reads_session {
            let values = self.backend.session_values(&self.scope, may_log_in).await?;
            self.session.get_or_init(|| values);
        }
        Ok(())
    }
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

/// `arguments` have been checked.
pub(crate) async fn run(
    execution: &Execution<'_>,
    arguments: &Arguments,
    pages: Pages,
) -> Result<Answer, Failure> {
    let plan = &execution.tool.plan;
    if let Some(lookup) = &plan.must_find {
        Box::pin(steps::must_find(execution, lookup, arguments)).await?;
    }
    match (&plan.work, plan.paging()) {
        // Boxed, or the future of every call would have room for a walk.
        _ if pages == Pages::All => Box::pin(paging::all_pages(execution, arguments)).await,
        (_, Some(stated)) => {
            Box::pin(paging::some_pages(execution, stated, arguments, pages)).await
        }
        (Work::Steps(named), _) => Box::pin(steps::run_named(execution, named, arguments)).await,
        _ => steps::run_one(execution, arguments).await,
    }
}

/// The method that a tool's first request would call, if that is a remote procedure.
pub(crate) fn first_remote_method(
    execution: &Execution<'_>,
    arguments: &Arguments,
) -> Result<Option<String>, Failure> {
    match execution.tool.plan.steps().next() {
        Some(step) if step.rpc_method().is_some() => {
            Ok(draft::first(execution, arguments)?.remote_method())
        }
        _ => Ok(None),
    }
}

/// The values of a call's first request. A script has none of its own.
pub(crate) fn first_inputs(
    execution: &Execution<'_>,
    arguments: &Arguments,
) -> Result<Inputs, Failure> {
    match execution.tool.plan.script() {
        Some(_) => Ok(Inputs::default()),
        None => Ok(draft::first(execution, arguments)?.inputs),
    }
}

/// A call's first request as it would be sent, if it may be, with `then` for the steps after it.
pub(crate) async fn preview(
    execution: &Execution<'_>,
    arguments: &Arguments,
) -> Result<Preview, Failure> {
    let draft = match execution.tool.plan.paging() {
        Some(stated) => paging::first_draft(execution, stated, arguments).await?,
        None => draft::first(execution, arguments)?,
    };
    let mut preview = execution.backend.preview(&draft, &execution.scope).await?;
    execution.scope.guard.check(&preview.intent)?;
    if let Work::Steps(_) = execution.tool.plan.work
        && let Some(later) = execution.tool.entry.operation.later()
    {
        let later = Value::from(later);
        preview.lines.push(format!("Then: {later}"));
        preview.request["then"] = later;
    }
    Ok(preview)
}
