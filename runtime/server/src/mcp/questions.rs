//! Asks a person through their client: to approve a call, or to open a login link.
//!
//! Before protocol 2026-07-28 a question is a request on the live connection. Since then it is a
//! call's result, and its answer comes with the same call made again.

use async_trait::async_trait;
use rmcp::{
    Peer, RoleServer,
    model::{
        CallToolRequestParams, CallToolResponse, CancelledNotificationParam, ClientResult,
        ElicitRequest, ElicitRequestParams, ElicitationAction, InputRequest, InputRequiredResult,
        ProtocolVersion, RequestId, ServerRequest,
    },
    service::PeerRequestOptions,
};
use serde_json::json;
use tenon_bundle::ErrorCode;
use tenon_engine::{Approval, Approver, Failure, Remedy, Written, store::Keep};
use tokio_util::sync::CancellationToken;

use super::server::{McpContext, Server};

/// The keys of the questions that an `input_required` result may hold.
const APPROVAL: &str = "approval";
const LOGIN: &str = "login";

pub(super) fn retries_with_answers(context: &McpContext) -> bool {
    let version = context.protocol_version();
    version.is_some_and(|version| version >= ProtocolVersion::V_2026_07_28)
}

pub(super) fn shows_forms(context: &McpContext) -> bool {
    let client = context.client_capabilities().unwrap_or_default();
    match client.elicitation {
        // A client that names no mode is from before there were two, and has forms.
        Some(modes) => modes.form.is_some() || modes.url.is_none(),
        None => false,
    }
}

fn opens_urls(context: &McpContext) -> bool {
    let client = context.client_capabilities().unwrap_or_default();
    client.elicitation.is_some_and(|modes| modes.url.is_some())
}

/// Whether the person agreed. Closing a prompt is no answer, and above all no refusal.
fn consent(action: &ElicitationAction) -> Option<bool> {
    match action {
        ElicitationAction::Accept => Some(true),
        ElicitationAction::Decline => Some(false),
        _ => None,
    }
}

fn approval_form(approval: &Approval) -> Result<ElicitRequestParams, Failure> {
    let no_fields = json!({"type": "object", "properties": {}});
    Ok(ElicitRequestParams::FormElicitationParams {
        meta: None,
        message: approval.question.clone(),
        requested_schema: serde_json::from_value(no_fields).map_err(Failure::internal)?,
    })
}

pub(super) fn approval_required(approval: &Approval) -> Result<CallToolResponse, Failure> {
    let state = format!("{}.{}", approval.id, approval.nonce);
    Ok(input_required(APPROVAL, approval_form(approval)?, state))
}

fn input_required(key: &str, question: ElicitRequestParams, state: String) -> CallToolResponse {
    let request = InputRequest::Elicitation(ElicitRequest::new(question));
    let requests = [(key.to_owned(), request)];
    InputRequiredResult::new(Some(requests.into()), Some(state)).into()
}

/// Asks on the live connection, for one call.
pub(super) struct LivePrompt {
    peer: Peer<RoleServer>,
    cancel: CancellationToken,
}

impl LivePrompt {
    pub fn new(context: &McpContext) -> Self {
        Self {
            peer: context.peer.clone(),
            cancel: context.ct.clone(),
        }
    }

    /// Nothing, if the client cannot ask after all, the person does not answer, or the call ends.
    pub async fn show(&self, approval: &Approval) -> Option<bool> {
        let question = ElicitRequest::new(approval_form(approval).ok()?);
        let request = ServerRequest::ElicitRequest(question);
        let options = PeerRequestOptions::no_options();
        let asked = self.peer.send_cancellable_request(request, options).await;
        let asked = asked.ok()?;
        let mut prompt = OpenPrompt {
            peer: self.peer.clone(),
            id: Some(asked.id.clone()),
        };
        let waiting = tokio::time::timeout(Keep::Approval.lifetime(), asked.await_response());
        let reply = self.cancel.run_until_cancelled(waiting).await?.ok()?;
        prompt.id = None;
        match reply {
            Ok(ClientResult::ElicitResult(answer)) => consent(&answer.action),
            _ => None,
        }
    }
}

#[async_trait]
impl Approver for LivePrompt {
    async fn ask(&self, approval: &Approval) -> Option<bool> {
        self.show(approval).await
    }
}

/// Withdraws a prompt that nobody waits for any more, however the wait ended.
struct OpenPrompt {
    peer: Peer<RoleServer>,
    /// Nothing, once the client has replied.
    id: Option<RequestId>,
}

impl Drop for OpenPrompt {
    fn drop(&mut self) {
        let Some(id) = self.id.take() else {
            return;
        };
        let peer = self.peer.clone();
        let reason = "the call no longer waits for an answer".to_owned();
        let notice = CancelledNotificationParam::new(Some(id), Some(reason));
        tokio::spawn(async move { peer.notify_cancelled(notice).await });
    }
}

/// What a client sends back with a call that it makes again.
pub(super) struct Answers {
    /// What the question came with.
    state: Option<String>,
    approval: Option<ElicitationAction>,
    login: Option<ElicitationAction>,
}

impl Answers {
    pub fn of(request: &CallToolRequestParams) -> Self {
        Self {
            state: request.request_state.clone(),
            approval: action_for(APPROVAL, request),
            login: action_for(LOGIN, request),
        }
    }

    pub fn dismissed_approval(&self) -> bool {
        self.approval == Some(ElicitationAction::Cancel)
    }
}

/// An answer that cannot be read counts as a closed prompt.
fn action_for(key: &str, request: &CallToolRequestParams) -> Option<ElicitationAction> {
    let answer = request.input_responses.as_ref()?.get(key)?;
    let action = serde_json::from_value(answer["action"].clone());
    Some(action.unwrap_or(ElicitationAction::Cancel))
}

impl Server {
    /// An answer that is late, or sent twice, is ignored.
    pub(super) async fn take_answers(
        &self,
        answers: &Answers,
        context: &McpContext,
    ) -> Result<(), Failure> {
        let Some(state) = &answers.state else {
            return Ok(());
        };
        // Accepting a link means that the person has opened it, not that they are done.
        if let Some(team) = &self.team
            && answers.login == Some(ElicitationAction::Accept)
        {
            let done = team.wait_for_link(state);
            context.ct.run_until_cancelled(done).await;
        }
        let Some(granted) = answers.approval.as_ref().and_then(consent) else {
            return Ok(());
        };
        let (id, nonce) = state.split_once('.').unwrap_or_default();
        let Some((approval, owner)) = Approval::find(self.engine.store.as_ref(), id).await? else {
            return Ok(());
        };
        if owner == self.caller.subject && approval.nonce == nonce {
            return self.decide(approval, granted).await;
        }
        if approval.granted {
            return Ok(());
        }
        let message = "`requestState` is not the one that this caller was given";
        Err(Failure::invalid(message).hint("Make the call again without it."))
    }

    /// Puts the person's answer on record, and fails if it was no.
    pub(super) async fn decide(&self, approval: Approval, granted: bool) -> Result<(), Failure> {
        let how = "in the client";
        self.engine.answer(approval, granted, how).await?;
        if granted {
            return Ok(());
        }
        let declined = Failure::new(ErrorCode::PermissionDenied, "the user declined this call");
        Err(declined.hint("Do not retry. Ask the user what they want instead."))
    }

    /// If a login of the person's own would mend the failure, gives them their link: through the
    /// client if it opens URLs, and else in the hint.
    pub(super) async fn offer_login(
        &self,
        failure: Failure,
        answers: &Answers,
        context: &McpContext,
    ) -> Result<CallToolResponse, Failure> {
        let Some(team) = &self.team else {
            return Err(failure);
        };
        let Some(link) = team.link_for(&self.caller, &failure).await? else {
            return Err(failure);
        };
        // The client would make the call again by itself, and so repeat what is done.
        let is_untouched = failure.written() == Written::Nothing
            && failure
                .more
                .get("completed_steps")
                .is_none_or(|steps| *steps == json!([]));
        let was_offered = answers.login.is_some();
        if was_offered || !is_untouched || !opens_urls(context) || !retries_with_answers(context) {
            return Err(failure.remedy(Remedy::OpenLoginLink(link.url)));
        }
        let connector = failure.login_for().unwrap_or_default();
        let question = ElicitRequestParams::UrlElicitationParams {
            meta: None,
            message: format!("Log in to {connector}."),
            url: link.url,
            elicitation_id: String::new(),
        };
        Ok(input_required(LOGIN, question, link.id))
    }
}
