//! MCP over standard input and output.
//!
//! The SDK's own transport drops a malformed line unanswered, reads lines of any length, and
//! gives calls five seconds after the end of input. This one answers, bounds, and waits.

mod calls;
mod lines;

use std::{io, sync::Arc};

use calls::Calls;
use lines::{Inbox, Line, MAX_LINE_BYTES, Outbox};
use rmcp::{
    ErrorData, RoleServer,
    model::{
        ClientJsonRpcMessage, ClientNotification, ClientRequest, InitializeRequest, InitializedNotification,
        JsonRpcMessage, JsonRpcNotification, JsonRpcRequest, ListToolsRequest, RequestId,
        ServerJsonRpcMessage,
    },
    transport::Transport,
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite};

use super::Server;
use crate::Failure;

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
    let (engine, (outbox, writer)) = (server.engine.clone(), Outbox::new(output));
    let calls = Arc::new(Calls::new(server.clone(), outbox.clone()));
    let transport = Stdio { inbox: Inbox::new(input), outbox, calls: calls.clone(), questions: Vec::new() };
    let service = rmcp::service::serve_directly(server, transport, None);
    calls.peer.set(service.peer().clone()).map_err(Failure::internal)?;
    // It holds the outbox, which the writer waits to see closed.
    drop(calls);
    service.waiting().await.map_err(Failure::internal)?;
    engine.finish().await;
    // A client that has closed its end has no use for an error.
    writer.await.ok();
    Ok(())
}

/// The SDK's parser tries every kind of message in turn. Those of start-up are told by their method.
fn parse(line: &[u8]) -> serde_json::Result<ClientJsonRpcMessage> {
    #[derive(Deserialize)]
    struct Head<'a> {
        method: &'a str,
    }
    fn request<R: DeserializeOwned + Into<ClientRequest>>(line: &[u8]) -> Option<ClientJsonRpcMessage> {
        let JsonRpcRequest::<R> { id, request, .. } = serde_json::from_slice(line).ok()?;
        Some(JsonRpcMessage::request(request.into(), id))
    }
    let usual = serde_json::from_slice(line).ok().and_then(|Head { method }| match method {
        "tools/list" => request::<ListToolsRequest>(line),
        "initialize" => request::<InitializeRequest>(line),
        "notifications/initialized" => {
            let notice: JsonRpcNotification<InitializedNotification> = serde_json::from_slice(line).ok()?;
            Some(JsonRpcMessage::notification(notice.notification.into()))
        }
        _ => None,
    });
    usual.map_or_else(|| serde_json::from_slice(line), Ok)
}

struct Stdio<R> {
    inbox: Inbox<R>,
    outbox: Outbox,
    calls: Arc<Calls>,
    /// Questions to the client, which nobody will answer once its input has ended.
    questions: Vec<RequestId>,
}

impl<R> Stdio<R> {
    /// Starts a call or refuses a malformed line. Anything else is a message for the SDK.
    fn accept(&mut self, line: &[u8]) -> Option<ClientJsonRpcMessage> {
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
        if line.is_empty() {
            return None;
        }
        if let Ok(call) = serde_json::from_slice(line) {
            self.calls.clone().start(call);
            return None;
        }
        let message = parse(line)
            .map_err(|cause| self.refuse(line, &format!("not a valid MCP message: {cause}")))
            .ok()?;
        match &message {
            JsonRpcMessage::Notification(JsonRpcNotification {
                notification: ClientNotification::CancelledNotification(cancelled),
                ..
            }) => cancelled.params.request_id.iter().for_each(|id| self.calls.cancel(id)),
            JsonRpcMessage::Response(answer) => self.questions.retain(|id| *id != answer.id),
            _ => {}
        }
        Some(message)
    }

    fn refuse(&self, line: &[u8], cause: &str) {
        #[derive(Deserialize)]
        struct Head {
            id: Option<Value>,
            method: Option<serde::de::IgnoredAny>,
        }
        let (id, code) = match serde_json::from_slice::<Head>(line) {
            // A notification gets no answer, however wrong it is.
            Ok(Head { id: None, method: Some(_) }) => return,
            Ok(Head { id, .. }) => (id, -32600),
            Err(error) => (None, if error.is_data() { -32600 } else { -32700 }),
        };
        let refusal = json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": cause}});
        self.outbox.send(&refusal).ok();
    }
}

impl<R: AsyncRead + Unpin + Send> Transport<RoleServer> for Stdio<R> {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        if let JsonRpcMessage::Request(question) = &message {
            self.questions.push(question.id.clone());
        }
        std::future::ready(self.outbox.send(&message))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        while let Some(line) = self.inbox.next().await {
            let Line::Whole(line) = line else {
                self.refuse(b"", &format!("a message may be {} MiB long", MAX_LINE_BYTES >> 20));
                continue;
            };
            if let Some(message) = self.accept(&line) {
                return Some(message);
            }
        }
        if let Some(id) = self.questions.pop() {
            return Some(JsonRpcMessage::error(
                ErrorData::internal_error("the client has gone", None),
                Some(id),
            ));
        }
        // If a call asks a question meanwhile, the SDK sends it and comes back here.
        self.calls.all_ended().await;
        None
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
