//! The one place that every call passes, whatever its kind and however it came: policy, approval,
//! deadline, panic guard and audit.

mod approval;
mod audit;
mod call;
mod folders;
mod placeholders;
mod planned;
mod script;
mod tool;

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use call::Call;
pub(crate) use planned::{FileDigests, PlannedCall, Rehearsal, SentWrite, Warrant, WriteKeeper};
use serde_json::{Map, Value};
use tenon_bundle::{Effect, Expr};
use tokio_util::sync::CancellationToken;
use tool::ToolCall;

use crate::{
    Approval, Caller, Engine, Failure, Output, Progress,
    answer::Extent,
    exec::{self, Pages},
    files::SaveTo,
    present::{Presenter, Wishes},
};

/// Asks a person about a call while it waits, on the connection that it came by.
#[async_trait]
pub trait Approver: Send + Sync {
    /// Whether they agree. Nothing, if they could not be asked or gave no answer.
    async fn ask(&self, approval: &Approval) -> Option<bool>;
}

/// What the way in knows of a call, besides who made it.
#[derive(Clone, Default)]
pub struct CallContext {
    /// Ends the call early.
    pub cancel: CancellationToken,
    /// Nobody can read the answer any more. A write that is under way may end, and no other starts.
    pub client_gone: CancellationToken,
    /// The call keeps this up to date.
    pub progress: Arc<Progress>,
    /// The caller is on a team server: they cannot run commands, and have their own downloads folder.
    pub is_remote: bool,
    /// For the calls inside a script, which cannot be made again with an answer.
    pub approver: Option<Arc<dyn Approver>>,
    /// Give the request instead of sending it.
    pub dry_run: bool,
    /// The new file that the whole result goes to.
    pub save_to: Option<Arc<SaveTo>>,
}

/// What a caller asks of a connector's tool.
#[derive(Default)]
pub(crate) struct ToolRequest {
    pub arguments: Map<String, Value>,
    pub select: Option<Expr>,
    pub all_pages: bool,
    /// The built-in tool that the call came through, if that one only reads.
    pub only_reads: Option<&'static str>,
}

/// The gate, as one caller comes to it.
#[derive(Clone, Copy)]
pub(crate) struct Gate<'a> {
    pub engine: &'a Engine,
    pub caller: &'a Caller,
    pub context: &'a CallContext,
    /// The call id of the script that is calling.
    pub parent: Option<&'a str>,
    /// How many scripts the call is made from within.
    pub script_depth: usize,
}

impl<'a> Gate<'a> {
    pub fn presenter(self) -> Presenter<'a> {
        Presenter {
            engine: self.engine,
            caller: self.caller,
            save_to: self.context.save_to.as_deref(),
            is_a_part: false,
        }
    }

    /// Calls a connector's tool by its public name, and presents the result.
    pub async fn call_tool(self, name: &str, request: ToolRequest) -> Result<Output, Failure> {
        let (connector, index) = self.engine.find(self.caller, name)?;
        let tool = connector.tool(index)?;
        let call = ToolCall::new(self, connector, &tool);
        let saves_rows = self.presenter().saves_rows() && tool.entry.effect == Effect::Read;
        let pages = if request.all_pages || (saves_rows && tool.plan.paging().is_some()) {
            Pages::All
        } else if request.select.is_some() || self.context.save_to.is_some() {
            Pages::Gathered
        } else {
            Pages::Fitting(self.engine.options.max_result_bytes)
        };
        let work = async {
            let execution = call.execution()?;
            let arguments = call.admit(request.arguments, request.only_reads)?;
            let mut answer = call.run(&execution, &arguments, pages).await?;
            if self.context.dry_run {
                return Ok(Output::json(&answer.data.into_value()?));
            }
            // Only the reply tells a list from an export, which often takes the same arguments.
            let is_a_page = matches!(answer.extent, Extent::Page(_))
                || (tool.plan.has_pages() && answer.data.is_json());
            if saves_rows && pages != Pages::All && is_a_page {
                answer = exec::run(&execution, &arguments, Pages::All).await?;
            }
            if saves_rows {
                call.call.deadline.renew();
            }
            let wishes = Wishes {
                select: request.select.as_ref(),
                has_written: call.has_written(),
                guidance: &tool.plan.guidance,
                schema: tool.output_schema.as_ref(),
            };
            self.presenter().present(answer, wishes).await
        };
        call.supervise(work).await
    }

    /// Runs a built-in tool, which needs no rule: any call inside it is judged by itself. `work` is
    /// given the call's id.
    pub async fn call_builtin<T, Work>(
        self,
        name: &str,
        time_limit: Duration,
        work: impl FnOnce(String) -> Work,
    ) -> Result<T, Failure>
    where
        Work: Future<Output = Result<T, Failure>>,
    {
        let call = Call::new(self, None, name, time_limit);
        let outcome = call.within_bounds(work(call.id())).await;
        call.end(outcome).await
    }
}
