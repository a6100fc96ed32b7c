//! MCP over standard input and output.
//!
//! The SDK's own transport drops a malformed line unanswered, reads lines of any length, and
//! gives calls five seconds after the end of input. This one answers, bounds, and waits.

mod calls;
mod lines;
mod parse;

use std::{io, sync::Arc, time::Duration};

use calls::{Calls, LaterPeer};
use lines::{Inbox, Line, MAX_LINE_BYTES, Outbox};
use rmcp::{
    ErrorData, RoleServer,
    model::{
        ClientJsonRpcMessage, ClientNotification, JsonRpcMessage, RequestId, ServerJsonRpcMessage,
    },
    transport::Transport,
};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite};

use super::Server;
use crate::Failure;

/// The SDK answers at once. This only keeps a lost answer from stopping the server.
const MAX_WAIT_FOR_SDK: Duration = Duration::from_secs(5);

pub async fn serve_stdio(server: Server) -> Result<(), Failure> {
    #[cfg(unix)]
    if let Some((input, output)) = socket(io::stdin()).zip(socket(io::stdout())) {
        let polled = |socket: std::os::unix::net::UnixStream| {
            socket
                .set_nonblocking(true)
                .and_then(|()| tokio::net::UnixStream::from_std(socket))
                .map_err(Failure::internal)
        };
        return serve(server, polled(input)?, polled(output)?).await;
    }
    let (input, output) = rmcp::transport::io::stdio_pipes();
    serve(server, input, output).await
}

/// Node gives its children sockets, not pipes. Polling one saves two thread switches a message.
#[cfg(unix)]
fn socket(stream: impl std::os::fd::AsFd) -> Option<std::os::unix::net::UnixStream> {
    let socket = std::os::unix::net::UnixStream::from(stream.as_fd().try_clone_to_owned().ok()?);
    socket.local_addr().is_ok().then_some(socket)
}

async fn serve(
    server: Server,
    input: impl AsyncRead + Unpin + Send + 'static,
    output: impl AsyncWrite + Unpin + Send + 'static,
) -> Result<(), Failure> {
    let (engine, peer) = (server.engine.clone(), LaterPeer::default());
    let (outbox, writer) = Outbox::new(output);
    let transport = Stdio {
        inbox: Inbox::new(input),
        calls: Arc::new(Calls::new(server.clone(), outbox.clone(), peer.clone())),
        outbox,
        questions: Vec::new(),
        sdk_owes_answer: false,
    };
    let service = rmcp::service::serve_directly(server, transport, None);
    peer.set(service.peer().clone())
        .map_err(Failure::internal)?;
    service.waiting().await.map_err(Failure::internal)?;
    engine.finish().await;
    // A client that has closed its end has no use for an error.
    writer.await.ok();
    Ok(())
}

struct Stdio<R> {
    inbox: Inbox<R>,
    outbox: Outbox,
    calls: Arc<Calls>,
    /// Questions to the client, which nobody will answer once its input has ended.
    questions: Vec<RequestId>,
    /// Reading pauses meanwhile, so that no call is answered before an earlier `initialize`.
    sdk_owes_answer: bool,
}

impl<R> Stdio<R> {
    fn note_received(&mut self, message: &ClientJsonRpcMessage) {
        match message {
            JsonRpcMessage::Request(_) => self.sdk_owes_answer = true,
            JsonRpcMessage::Notification(notice) => {
                if let ClientNotification::CancelledNotification(cancelled) = &notice.notification {
                    cancelled
                        .params
                        .request_id
                        .iter()
                        .for_each(|id| self.calls.cancel(id));
                }
            }
            JsonRpcMessage::Response(answer) => self.questions.retain(|id| *id != answer.id),
            JsonRpcMessage::Error(_) => {}
        }
    }

    fn refuse(&self, line: &[u8], cause: &str) {
        #[derive(Deserialize)]
        struct Head {
            id: Option<Value>,
            method: Option<serde::de::IgnoredAny>,
        }
        let (id, code) = match serde_json::from_slice::<Head>(line) {
            // A notification gets no answer, however wrong it is.
            Ok(Head {
                id: None,
                method: Some(_),
            }) => return,
            Ok(Head { id, .. }) => (id, -32600),
            Err(error) => (None, if error.is_data() { -32600 } else { -32700 }),
        };
        let refusal =
            json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": cause}});
        self.outbox.send(&refusal).ok();
    }
}

impl<R: AsyncRead + Unpin + Send> Transport<RoleServer> for Stdio<R> {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        match &message {
            JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_) => self.sdk_owes_answer = false,
            JsonRpcMessage::Request(question) => self.questions.push(question.id.clone()),
            JsonRpcMessage::Notification(_) => {}
        }
        std::future::ready(self.outbox.send(&message))
    }

    /// To send anything, the SDK drops this future and then starts it anew, which ends any wait here.
    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        if self.sdk_owes_answer {
            tokio::time::sleep(MAX_WAIT_FOR_SDK).await;
            self.sdk_owes_answer = false;
        }
        while let Some(line) = self.inbox.next().await {
            let Line::Whole(whole) = line else {
                self.refuse(
                    b"",
                    &format!("a message may be {} MiB long", MAX_LINE_BYTES >> 20),
                );
                continue;
            };
            let line = whole
                .strip_prefix("\u{feff}".as_bytes())
                .unwrap_or(&whole)
                .trim_ascii();
            if let Some(call) = parse::call(line) {
                self.calls.start(call);
                continue;
            }
            match parse::message(line) {
                Ok(message) => {
                    self.note_received(&message);
                    return Some(message);
                }
                Err(_) if line.is_empty() => {}
                Err(cause) => self.refuse(line, &format!("not a valid MCP message: {cause}")),
            }
        }
        if let Some(id) = self.questions.pop() {
            return Some(JsonRpcMessage::error(
                ErrorData::internal_error("the client has gone", None),
                Some(id),
            ));
        }
        self.calls.all_ended().await;
        None
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
