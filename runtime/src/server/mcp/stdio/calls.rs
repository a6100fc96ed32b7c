//! Tool calls, each in a task of its own. The SDK's handler checks and shapes them. Its event loop
//! is left out: it adds three task switches to a call, and abandons calls at the end of input.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use rmcp::{
    Peer, RoleServer, Service,
    model::{CallToolRequest, RequestId, ServerJsonRpcMessage},
    service::RequestContext,
};
use tokio::sync::SetOnce;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{Server, lines::Outbox, parse::Call};

/// The way to ask the client something, which exists only once the transport does.
pub type LaterPeer = Arc<SetOnce<Peer<RoleServer>>>;

pub struct Calls {
    server: Server,
    outbox: Outbox,
    peer: LaterPeer,
    /// Those that the client still waits for.
    wanted: Mutex<HashMap<RequestId, CancellationToken>>,
    tasks: TaskTracker,
}

impl Calls {
    pub fn new(server: Server, outbox: Outbox, peer: LaterPeer) -> Self {
        Self {
            server,
            outbox,
            peer,
            wanted: Mutex::default(),
            tasks: TaskTracker::new(),
        }
    }

    pub fn start(self: &Arc<Self>, Call { id, mut params }: Call) {
        let (calls, cancel) = (self.clone(), CancellationToken::new());
        self.wanted.lock().insert(id.clone(), cancel.clone());
        self.tasks.spawn(async move {
            let mut context = RequestContext::new(id.clone(), calls.peer.wait().await.clone());
            (context.meta, context.ct) = (params.meta.take().unwrap_or_default(), cancel.clone());
            // Boxed, since it has room for every kind of request, and spawning would copy that.
            let outcome = Box::pin(
                calls
                    .server
                    .handle_request(CallToolRequest::new(params).into(), context),
            )
            .await;
            if cancel.is_cancelled() {
                return;
            }
            calls.wanted.lock().remove(&id);
            let answer = match outcome {
                Ok(result) => ServerJsonRpcMessage::response(result, id),
                Err(error) => ServerJsonRpcMessage::error(error, Some(id)),
            };
            // If the output is closed, there is nobody to tell.
            calls.outbox.send(&answer).ok();
        });
    }

    pub fn cancel(&self, id: &RequestId) {
        if let Some(call) = self.wanted.lock().remove(id) {
            call.cancel();
        }
    }

    /// Cancelled calls count too, since they still have their audit record to write.
    pub async fn all_ended(&self) {
        self.tasks.close();
        self.tasks.wait().await;
    }
}
