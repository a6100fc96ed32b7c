//! The engine as an MCP server.

use std::{pin::pin, sync::Arc, time::Duration};

use futures_util::{FutureExt, future::Either};
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ElicitRequest,
        ElicitRequestParams, ElicitationAction, Implementation, InputRequest, InputRequiredResult,
        InputResponses, ListToolsResult, PaginatedRequestParams, ProgressNotificationParam,
        ProtocolVersion, ResourceContents, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
    },
    service::RequestContext,
};
use serde_json::{Map, Value, json};
use tenon_bundle::{Effect, ErrorCode};

use crate::{
    Approval, Block, CallContext, Caller, Engine, Failure, Listed, Output,
    error::{Remedy, Written},
    server::team::Team,
    store::Keep,
};

const PROGRESS_EVERY: Duration = Duration::from_secs(2);
/// The keys of the questions that an `input_required` result may hold.
const APPROVAL: &str = "approval";
const LOGIN: &str = "login";

type Context = RequestContext<RoleServer>;

#[derive(Clone)]
pub struct Server {
    pub engine: Arc<Engine>,
    pub caller: Arc<Caller>,
    /// The shared server that the caller has come to, if any.
    pub team: Option<Arc<Team>>,
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let about: Vec<_> = self
            .engine
            .connectors
            .iter()
            .map(|connector| connector.bundle.manifest.description.as_str())
            .filter(|text| !text.is_empty())
            .collect();
        let instructions = format!(
            "Tools for {}. {}",
            self.engine.subject_matter(),
            tenon_bundle::text::clip(&about.join(" "), 600)
        );
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("tenon", env!("CARGO_PKG_VERSION")))
            .with_instructions(instructions.trim_end())
    }

    async fn list_tools(
        &self,
        request: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListToolsResult, ErrorData> {
        let cursor = request.and_then(|request| request.cursor);
        let (tools, next_cursor) = self
            .engine
            .list(&self.caller, cursor.as_deref())
            .map_err(|failure| protocol_error(&failure))?;
        Ok(ListToolsResult {
            next_cursor,
            ..ListToolsResult::with_all_items(tools.into_iter().map(tool).collect())
        })
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let was_offered = request
            .input_responses
            .as_ref()
            .is_some_and(|answers| answers.contains_key(LOGIN));
        let taken = match request
            .request_state
            .as_ref()
            .zip(request.input_responses.as_ref())
        {
            Some((state, answers)) => self.take_answers(state, answers, &context).boxed().await,
            None => Ok(()),
        };
        let answer = match taken {
            Ok(()) => {
                self.answer(
                    &request.name,
                    request.arguments.unwrap_or_default(),
                    &context,
                )
                .await
            }
            Err(failure) if failure.code == ErrorCode::ValidationError => {
                return Err(protocol_error(&failure));
            }
            Err(failure) => Err(failure),
        };
        let answer = match answer {
            Err(failure) if failure.login_for.is_some() => {
                self.offer_login(failure, was_offered, &context)
                    .boxed()
                    .await
            }
            other => other,
        };
        match answer {
            Ok(response) => Ok(response),
            Err(failure) if failure.is_unknown_tool => Err(protocol_error(&failure)),
            Err(failure) => Ok(CallToolResult::error(vec![ContentBlock::text(
                failure.to_json().to_string(),
            )])
            .into()),
        }
    }
}

impl Server {
    async fn answer(
        &self,
        name: &str,
        arguments: Map<String, Value>,
        context: &Context,
    ) -> Result<CallToolResponse, Failure> {
        let can_ask = self.caller.role.is_some()
            && context.client_capabilities().is_some_and(|client| {
                client
                    .elicitation
                    .as_ref()
                    .is_some_and(|modes| modes.form.is_some() || modes.url.is_none())
            });
        let again = can_ask.then(|| arguments.clone());
        match (self.call(name, arguments, context).await, again) {
            (Ok(output), _) => Ok(result(output).into()),
            (Err(failure), Some(arguments)) => {
                self.seek_approval(failure, name, arguments, context)
                    .boxed()
                    .await
            }
            (Err(failure), None) => Err(failure),
        }
    }

    /// Asks through the client, if approval is what the call failed for.
    async fn seek_approval(
        &self,
        failure: Failure,
        name: &str,
        arguments: Map<String, Value>,
        context: &Context,
    ) -> Result<CallToolResponse, Failure> {
        let Some(approval) = failure.approval.clone() else {
            return Err(failure);
        };
        let question = ElicitRequestParams::FormElicitationParams {
            meta: None,
            message: approval.question.clone(),
            requested_schema: serde_json::from_value(json!({"type": "object", "properties": {}}))
                .map_err(Failure::internal)?,
        };
        if retries_with_answers(context) {
            return Ok(input_required(
                APPROVAL,
                question,
                format!("{}.{}", approval.id, approval.nonce),
            ));
        }
        let asked = tokio::time::timeout(
            Keep::Approval.lifetime(),
            context.peer.create_elicitation(question),
        );
        // A client that cannot ask after all still has `tenon approve`.
        let Some(Ok(Ok(answer))) = context.ct.run_until_cancelled(asked).await else {
            return Err(failure);
        };
        self.decide(approval, answer.action == ElicitationAction::Accept)
            .await?;
        Ok(result(self.call(name, arguments, context).await?).into())
    }

    /// Gives a person their login link: through the client if it opens URLs, else in the hint.
    async fn offer_login(
        &self,
        failure: Failure,
        was_offered: bool,
        context: &Context,
    ) -> Result<CallToolResponse, Failure> {
        let Some(team) = &self.team else {
            return Err(failure);
        };
        let Some(link) = team.link_for(&self.caller, &failure).await? else {
            return Err(failure);
        };
        let opens_urls = context
            .client_capabilities()
            .and_then(|client| client.elicitation?.url)
            .is_some();
        // The client would make the call again by itself, and so repeat the steps that are done.
        let is_untouched = failure.written() == Written::Nothing
            && failure.completed_steps.as_ref().is_none_or(Vec::is_empty);
        if !was_offered && opens_urls && is_untouched && retries_with_answers(context) {
            let message = format!(
                "Log in to {}.",
                failure.login_for.as_deref().unwrap_or_default()
            );
            let question = ElicitRequestParams::UrlElicitationParams {
                meta: None,
                message,
                url: link.url,
                elicitation_id: String::new(),
            };
            return Ok(input_required(LOGIN, question, link.id));
        }
        Err(failure.remedy(Remedy::OpenLoginLink { url: link.url }))
    }

    /// What a client sends back with a retried call. An answer that is late, or sent twice, is ignored.
    async fn take_answers(
        &self,
        state: &str,
        answers: &InputResponses,
        context: &Context,
    ) -> Result<(), Failure> {
        // Accepting a link means that the person has opened it, not that they are done.
        if let Some(team) = self
            .team
            .as_ref()
            .filter(|_| answers.get(LOGIN).is_some_and(is_accepted))
        {
            context
                .ct
                .run_until_cancelled(team.wait_for_link(state))
                .await;
        }
        let Some(answer) = answers.get(APPROVAL) else {
            return Ok(());
        };
        let (id, nonce) = state.split_once('.').unwrap_or_default();
        match Approval::find(self.engine.store.as_ref(), id).await? {
            Some((approval, owner)) if owner == self.caller.subject && approval.nonce == nonce => {
                self.decide(approval, is_accepted(answer)).await
            }
            Some((approval, _)) if !approval.granted => Err(Failure::invalid(
                "`requestState` is not the one that this caller was given",
            )
            .hint("Make the call again without it.")),
            _ => Ok(()),
        }
    }

    async fn decide(&self, approval: Approval, granted: bool) -> Result<(), Failure> {
        self.engine
            .answer(approval, granted, "in the client")
            .await?;
        let declined = || {
            Failure::new(ErrorCode::PermissionDenied, "the user declined this call")
                .hint("Do not retry. Ask the user what they want instead.")
        };
        granted.then_some(()).ok_or_else(declined)
    }

    async fn call(
        &self,
        name: &str,
        arguments: Map<String, Value>,
        context: &Context,
    ) -> Result<Output, Failure> {
        let mut call_context = CallContext::new(context.ct.clone());
        call_context.is_remote = self.team.is_some();
        let call = pin!(
            self.engine
                .call_in(&self.caller, name, arguments, &call_context)
        );
        let mut call = match &self.team {
            Some(team) => Either::Left(team.attend(&self.caller, name, call).boxed()),
            None => Either::Right(call),
        };
        let Some(token) = context.meta.get_progress_token() else {
            return call.await;
        };
        let mut waited = Duration::ZERO;
        loop {
            if let Ok(outcome) = tokio::time::timeout(PROGRESS_EVERY, &mut call).await {
                return outcome;
            }
            waited += PROGRESS_EVERY;
            let progress = ProgressNotificationParam::new(token.clone(), waited.as_secs_f64())
                .with_message("Waiting for the API");
            // A client that has gone also cancels the call.
            context.peer.notify_progress(progress).boxed().await.ok();
        }
    }
}

/// Since 2026-07-28 a question is a result, and its answer comes with the same call made again.
fn retries_with_answers(context: &Context) -> bool {
    context
        .protocol_version()
        .is_some_and(|version| version >= ProtocolVersion::V_2026_07_28)
}

fn input_required(key: &str, question: ElicitRequestParams, state: String) -> CallToolResponse {
    let requests = [(
        key.to_owned(),
        InputRequest::Elicitation(ElicitRequest::new(question)),
    )];
    InputRequiredResult::new(Some(requests.into()), Some(state)).into()
}

fn is_accepted(answer: &Value) -> bool {
    answer["action"] == "accept"
}

fn protocol_error(failure: &Failure) -> ErrorData {
    let message = format!("{}. {}", failure.message, failure.recovery_hint);
    if failure.code == ErrorCode::ValidationError {
        ErrorData::invalid_params(message, None)
    } else {
        ErrorData::internal_error(message, None)
    }
}

/// All four hints are sent, since an absent `destructiveHint` means true.
fn tool(
    Listed {
        name,
        effect,
        idempotent,
        definition,
    }: Listed,
) -> Tool {
    let hints = ToolAnnotations::from_raw(
        None,
        Some(effect == Effect::Read),
        Some(effect == Effect::Destructive),
        Some(idempotent),
        Some(true),
    );
    let mut tool =
        Tool::new(name, definition.description, definition.input_schema).with_annotations(hints);
    tool.output_schema = definition.output_schema.map(Arc::new);
    tool
}

/// A tool exactly as `tools/list` gives it.
pub fn tool_json(listed: Listed) -> Value {
    json!(tool(listed))
}

fn result(
    Output {
        first,
        note,
        structured,
    }: Output,
) -> CallToolResult {
    let blocks = std::iter::once(first.into_content())
        .chain(note.map(|note| ContentBlock::text(note.to_string())));
    let mut result = CallToolResult::success(blocks.collect());
    result.structured_content = structured;
    result
}

impl Block {
    fn into_content(self) -> ContentBlock {
        match self {
            Self::Text(text) => ContentBlock::text(text),
            Self::Image { media_type, base64 } => ContentBlock::image(base64, media_type),
            Self::File { media_type, base64 } => ContentBlock::resource(
                ResourceContents::blob(base64, "tenon://reply").with_mime_type(media_type),
            ),
        }
    }

    /// Text as it is, and a file as MCP's JSON for it.
    pub fn into_text(self) -> String {
        match self {
            Self::Text(text) => text,
            file => json!(file.into_content()).to_string(),
        }
    }
}
