//! The engine as an MCP server.

use std::{pin::pin, sync::Arc, time::Duration};

use futures_util::FutureExt;
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, Implementation, ListToolsResult,
        PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities, ServerConfig,
    },
    service::RequestContext,
};
use serde_json::{Map, Value};
use tenon_bundle::ErrorCode;
use tenon_engine::{CallContext, Caller, Cause, Engine, Failure, Output, Progress};
use tokio_util::sync::CancellationToken;

use super::{
    SharedServer, content,
    instructions::instructions,
    questions::{self, Answers, LivePrompt},
};
use crate::review::LocalReview;

const PROGRESS_EVERY: Duration = Duration::from_secs(2);

pub(super) type McpContext = RequestContext<RoleServer>;

/// An engine, as one caller sees it.
#[derive(Clone)]
pub struct Server {
    /// The tools, and the policy over them.
    pub engine: Arc<Engine>,
    /// Who every request is for.
    pub caller: Arc<Caller>,
    /// The shared server that the caller has come to, if any.
    pub(crate) team: Option<Arc<dyn SharedServer>>,
    /// Cancelled once nobody can read the answers. Each transport puts in its own.
    pub(crate) client_gone: CancellationToken,
    /// Where a person at this machine is asked about a plan, if their client cannot.
    pub(crate) review: Option<Arc<LocalReview>>,
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("tenon", env!("CARGO_PKG_VERSION")))
            .with_instructions(instructions(
                &self.engine,
                &self.caller,
                self.team.is_some(),
            ))
    }

    async fn list_tools(
        &self,
        request: Option<PaginatedRequestParams>,
        _: McpContext,
    ) -> Result<ListToolsResult, ErrorData> {
        let cursor = request.and_then(|request| request.cursor);
        match self.engine.list(&self.caller, cursor.as_deref()) {
            Ok((tools, next_cursor)) => {
                let tools = tools.into_iter().map(content::tool).collect();
                let mut page = ListToolsResult::with_all_items(tools);
                page.next_cursor = next_cursor;
                Ok(page)
            }
            Err(failure) => Err(content::protocol_error(&failure)),
        }
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: McpContext,
    ) -> Result<CallToolResponse, ErrorData> {
        let answers = Answers::of(&request);
        match self.take_answers(&answers, &context).await {
            Ok(()) => {}
            Err(forged) if forged.code == ErrorCode::ValidationError => {
                return Err(content::protocol_error(&forged));
            }
            Err(failure) => return Ok(content::tool_error(&failure).into()),
        }
        let arguments = request.arguments.unwrap_or_default();
        // Boxed, since the library copies this function's future several times for each call.
        let mut outcome =
            Box::pin(self.call_and_ask(&request.name, arguments, &answers, &context)).await;
        if let Err(failure) = outcome {
            outcome = Box::pin(self.offer_login(failure, &answers, &context)).await;
        }
        match outcome {
            Ok(response) => Ok(response),
            Err(failure) if failure.cause == Cause::UnknownTool => {
                Err(content::protocol_error(&failure))
            }
            Err(failure) => Ok(content::tool_error(&failure).into()),
        }
    }
}

impl Server {
    /// A server for one caller, who is on no team server.
    pub fn new(engine: Arc<Engine>, caller: Caller) -> Self {
        Self {
            engine,
            caller: Arc::new(caller),
            team: None,
            client_gone: CancellationToken::new(),
            review: None,
        }
    }

    /// Makes the call. If it needs approval and the client can ask for that, has it ask.
    async fn call_and_ask(
        &self,
        name: &str,
        arguments: Map<String, Value>,
        answers: &Answers,
        context: &McpContext,
    ) -> Result<CallToolResponse, Failure> {
        // Whoever has just dismissed the prompt is not shown it again at once.
        let may_prompt = questions::shows_forms(context) && !answers.dismissed_approval();
        // A single call needs a person only under a role, and a plan also for its size.
        if !(may_prompt && self.caller.role.is_some()) && name != "apply_changes" {
            let output = self.call(name, arguments, context).await?;
            return Ok(content::success(output).into());
        }
        let failure = match self.call(name, arguments.clone(), context).await {
            Ok(output) => return Ok(content::success(output).into()),
            Err(failure) => failure,
        };
        let Some(approval) = failure.approval().cloned() else {
            return Err(failure);
        };
        if may_prompt && questions::retries_with_answers(context) {
            return questions::approval_required(&approval);
        }
        // Without an answer the approval still waits, for `tenon approve`.
        if may_prompt && let Some(granted) = LivePrompt::new(context).show(&approval).await {
            self.decide(approval, granted).await?;
        } else {
            self.ask_on_the_page(failure, context).await?;
        }
        let output = self.call(name, arguments, context).await?;
        Ok(content::success(output).into())
    }

    async fn call(
        &self,
        name: &str,
        arguments: Map<String, Value>,
        context: &McpContext,
    ) -> Result<Output, Failure> {
        let mut call_context = CallContext {
            cancel: context.ct.clone(),
            client_gone: self.client_gone.clone(),
            is_remote: self.team.is_some(),
            ..CallContext::default()
        };
        // A script can need approval with no role too, for its number of calls.
        if questions::shows_forms(context) && !questions::retries_with_answers(context) {
            call_context.approver = Some(Arc::new(LivePrompt::new(context)));
        }
        // Boxed, or each future on the way here would have room for the whole of a call.
        let mut call = self
            .engine
            .call(&self.caller, name, arguments, &call_context)
            .boxed();
        if let Some(team) = &self.team {
            call = team.run_call(self, name, call);
        }
        let reports = pin!(report_progress(context, &call_context.progress));
        tokio::select! {
            biased;
            outcome = &mut call => outcome,
            () = reports => call.await,
        }
    }
}

/// Keeps a client that asked for progress from timing out. Ends when there is nobody to tell.
async fn report_progress(context: &McpContext, progress: &Progress) {
    let Some(token) = context.meta.get_progress_token() else {
        return;
    };
    // The number must grow, which bytes and items do not when a call has several requests.
    let mut waited = Duration::ZERO;
    loop {
        tokio::time::sleep(PROGRESS_EVERY).await;
        waited += PROGRESS_EVERY;
        let words = progress.describe();
        let report = ProgressNotificationParam::new(token.clone(), waited.as_secs_f64())
            .with_message(words.as_deref().unwrap_or("Waiting for the API"));
        if context.peer.notify_progress(report).await.is_err() {
            return;
        }
    }
}
