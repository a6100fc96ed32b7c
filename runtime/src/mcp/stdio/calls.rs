//! Tool calls, each in a task of its own. The SDK's handler still checks and shapes them, but its
//! event loop would add three task switches to each, and would abandon them at the end of input.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use rmcp::{
    Peer, RoleServer, Service,
    model::{
        CallToolRequest, CallToolRequestMethod, CallToolRequestParams, JsonRpcVersion2_0, RequestId,
        ServerJsonRpcMessage,
    },
    service::RequestContext,
};
use serde::Deserialize;
use tokio::sync::{Notify, SetOnce};
use tokio_util::sync::CancellationToken;

use super::{Server, lines::Outbox};

/// The SDK's own type would copy the arguments twice on the way in.
#[derive(Deserialize)]
pub struct CallMessage {
    #[serde(rename = "jsonrpc")]
    _version: JsonRpcVersion2_0,
    #[serde(rename = "method")]
    _method: CallToolRequestMethod,
    id: RequestId,
    params: CallToolRequestParams,
}

pub struct Calls {
    server: Server,
    outbox: Outbox,
    /// The way to ask the client something, which exists only once the transport does.
    pub peer: SetOnce<Peer<RoleServer>>,
    running: Mutex<HashMap<RequestId, CancellationToken>>,
    ended: Notify,
}

impl Calls {
    pub fn new(server: Server, outbox: Outbox) -> Self {
        Self { server, outbox, peer: SetOnce::new(), running: Mutex::default(), ended: Notify::new() }
    }

    pub fn start(self: Arc<Self>, CallMessage { id, mut params, .. }: CallMessage) {
        let cancel = CancellationToken::new();
        self.running.lock().insert(id.clone(), cancel.clone());
        tokio::spawn(async move {
            let mut context = RequestContext::new(id.clone(), self.peer.wait().await.clone());
            (context.meta, context.ct) = (params.meta.take().unwrap_or_default(), cancel.clone());
            // Boxed, since it has room for every kind of request, and spawning would copy that.
            let handled = Box::pin(self.server.handle_request(CallToolRequest::new(params).into(), context));
            let answer = match handled.await {
                Ok(result) => ServerJsonRpcMessage::response(result, id.clone()),
                Err(error) => ServerJsonRpcMessage::error(error, Some(id.clone())),
            };
            if !cancel.is_cancelled() {
                // A client that has gone also ends the input.
                self.outbox.send(&answer).ok();
            }
            self.running.lock().remove(&id);
            self.ended.notify_one();
        });
    }

    pub fn cancel(&self, id: &RequestId) {
        if let Some(call) = self.running.lock().get(id) {
            call.cancel();
        }
    }

    pub async fn all_ended(&self) {
        while !self.running.lock().is_empty() {
            self.ended.notified().await;
        }
    }
}
