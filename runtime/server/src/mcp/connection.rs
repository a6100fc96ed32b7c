//! A client that stays connected, and so sees the server change under it.

use std::{panic::AssertUnwindSafe, sync::Arc};

use futures_util::FutureExt;
use rmcp::{
    ErrorData, Peer, RoleServer, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, ListToolsResult, PaginatedRequestParams,
        ServerCapabilities, ServerConfig, SubscriptionFilter,
    },
    service::{RequestContext, SubscriptionContext},
};
use tokio::sync::watch;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::Server;
use crate::review::LocalReview;

/// Hands each request to the newest server. A call that is under way ends with the one it began on.
#[derive(Clone)]
pub struct Connection {
    servers: watch::Receiver<Server>,
    /// Cancelled once the client will send no more.
    pub input_ended: CancellationToken,
    /// Cancelled once it reads no more either.
    pub client_gone: CancellationToken,
    /// For a client on this machine.
    pub review: Option<Arc<LocalReview>>,
    requests: TaskTracker,
}

impl Connection {
    pub fn new(servers: watch::Receiver<Server>) -> Self {
        Self {
            servers,
            input_ended: CancellationToken::new(),
            client_gone: CancellationToken::new(),
            review: None,
            requests: TaskTracker::new(),
        }
    }

    pub fn server(&self) -> Server {
        Server {
            client_gone: self.client_gone.clone(),
            review: self.review.clone(),
            ..self.servers.borrow().clone()
        }
    }

    /// Cancelled calls count too, since they still have their audit record to write.
    pub async fn all_requests_ended(&self) {
        self.requests.close();
        self.requests.wait().await;
    }

    /// Tells a client that came by `initialize` of each change. A newer one asks, with `listen`.
    pub async fn announce_changes(mut self, peer: Peer<RoleServer>) {
        while self.next_change().await {
            if peer.peer_info().is_some() {
                // A client that has gone needs no news.
                peer.notify_tool_list_changed().await.ok();
            }
        }
    }

    /// False once nobody is left to tell.
    async fn next_change(&mut self) -> bool {
        tokio::select! {
            Ok(()) = self.servers.changed() => true,
            () = self.input_ended.cancelled() => false,
        }
    }

    /// The SDK leaves a request unanswered if its handler panics, and the client would wait for good.
    async fn answer<T>(
        &self,
        handling: impl Future<Output = Result<T, ErrorData>>,
    ) -> Result<T, ErrorData> {
        let _in_flight = self.requests.token();
        match AssertUnwindSafe(handling).catch_unwind().await {
            Ok(outcome) => outcome,
            Err(_) => Err(ErrorData::internal_error("Tenon has a bug here", None)),
        }
    }
}

impl ServerHandler for Connection {
    fn get_info(&self) -> ServerConfig {
        let mut info = self.server().get_info();
        let tools = ServerCapabilities::builder().enable_tools();
        info.capabilities = tools.enable_tool_list_changed().build();
        info
    }

    async fn list_tools(
        &self,
        request: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let server = self.server();
        self.answer(server.list_tools(request, context)).await
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let server = self.server();
        self.answer(server.call_tool(request, context)).await
    }

    fn accepted_subscription_filter(&self, _: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(SubscriptionFilter::builder().tools_list_changed().build())
    }

    async fn listen(&self, subscription: SubscriptionContext) -> Result<(), ErrorData> {
        let mut own = self.clone();
        own.servers.mark_unchanged();
        let announce = async {
            while own.next_change().await {
                // This fails only if the client asked for other news, or has gone.
                subscription.sink().notify_tool_list_changed().await.ok();
            }
        };
        let cancel = &subscription.request_context().ct;
        cancel.run_until_cancelled(announce).await;
        Ok(())
    }
}
