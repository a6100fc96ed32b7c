//! MCP over standard input and output.
//!
//! The SDK's own transport drops a malformed line unanswered, reads lines of any length, and
//! gives calls five seconds after the end of input. This one answers, bounds, and waits.

use std::{collections::HashSet, io, sync::Arc};

use parking_lot::Mutex;
use rmcp::{
    RoleServer,
    model::{
        CallToolRequest, ClientJsonRpcMessage, ClientNotification, ClientRequest, InitializeRequest,
        InitializedNotification, JsonRpcMessage, JsonRpcNotification, JsonRpcRequest, ListToolsRequest,
        RequestId, ServerJsonRpcMessage,
    },
    transport::Transport,
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader},
    sync::{Notify, mpsc},
};

use super::Server;
use crate::Failure;

/// Holds the largest upload as base64.
const MAX_LINE_BYTES: usize = 96 << 20;
const BUFFER_BYTES: usize = 64 << 10;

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
    let (lines, outbox) = mpsc::unbounded_channel();
    let writer = tokio::spawn(write_lines(outbox, output));
    let engine = server.engine.clone();
    let transport = Lines {
        input: BufReader::with_capacity(BUFFER_BYTES, input),
        line: Vec::new(),
        is_too_long: false,
        output: lines,
        open: Arc::default(),
    };
    rmcp::service::serve_directly(server, transport, None).waiting().await.map_err(Failure::internal)?;
    engine.finish().await;
    // A client that has closed its end has no use for an error.
    writer.await.ok();
    Ok(())
}

/// Whatever has piled up goes out in one write.
async fn write_lines(
    mut outbox: mpsc::UnboundedReceiver<Vec<u8>>,
    mut output: impl AsyncWrite + Unpin,
) -> io::Result<()> {
    while let Some(mut lines) = outbox.recv().await {
        while let Some(more) = (lines.len() < BUFFER_BYTES).then(|| outbox.try_recv().ok()).flatten() {
            lines.extend(more);
        }
        output.write_all(&lines).await?;
        output.flush().await?;
    }
    Ok(())
}

/// The SDK's parser tries every kind of message in turn. The usual ones are told by their method.
fn usual_request(line: &[u8]) -> Option<ClientJsonRpcMessage> {
    #[derive(Deserialize)]
    struct Head<'a> {
        method: &'a str,
    }
    fn parse<R: DeserializeOwned + Into<ClientRequest>>(line: &[u8]) -> Option<ClientJsonRpcMessage> {
        let JsonRpcRequest::<R> { id, request, .. } = serde_json::from_slice(line).ok()?;
        Some(JsonRpcMessage::request(request.into(), id))
    }
    match serde_json::from_slice::<Head<'_>>(line).ok()?.method {
        "tools/call" => parse::<CallToolRequest>(line),
        "tools/list" => parse::<ListToolsRequest>(line),
        "initialize" => parse::<InitializeRequest>(line),
        "notifications/initialized" => {
            let notice: JsonRpcNotification<InitializedNotification> = serde_json::from_slice(line).ok()?;
            Some(JsonRpcMessage::notification(notice.notification.into()))
        }
        _ => None,
    }
}

/// The requests that have no answer yet.
#[derive(Default)]
struct Open {
    ids: Mutex<HashSet<RequestId>>,
    /// Questions to the client, which nobody will answer once its input has ended.
    questions: Mutex<Vec<RequestId>>,
    changed: Notify,
}

impl Open {
    fn note_received(&self, message: &ClientJsonRpcMessage) {
        match message {
            JsonRpcMessage::Request(request) => self.ids.lock().extend([request.id.clone()]),
            JsonRpcMessage::Notification(notice) => {
                if let ClientNotification::CancelledNotification(cancelled) = &notice.notification {
                    self.close(cancelled.params.request_id.as_ref());
                }
            }
            JsonRpcMessage::Response(answer) => self.questions.lock().retain(|id| *id != answer.id),
            JsonRpcMessage::Error(_) => {}
        }
    }

    fn note_sent(&self, message: &ServerJsonRpcMessage) {
        match message {
            JsonRpcMessage::Response(response) => self.close(Some(&response.id)),
            JsonRpcMessage::Error(error) => self.close(error.id.as_ref()),
            JsonRpcMessage::Request(question) => self.questions.lock().push(question.id.clone()),
            JsonRpcMessage::Notification(_) => {}
        }
        self.changed.notify_one();
    }

    fn close(&self, id: Option<&RequestId>) {
        if let Some(id) = id {
            self.ids.lock().remove(id);
        }
    }
}

struct Lines<R> {
    input: BufReader<R>,
    line: Vec<u8>,
    is_too_long: bool,
    output: mpsc::UnboundedSender<Vec<u8>>,
    open: Arc<Open>,
}

impl<R: AsyncRead + Unpin> Lines<R> {
    /// Fills `line`, or says that input has ended. Safe to cancel: all its state is in `self`.
    async fn read_line(&mut self) -> bool {
        loop {
            let buffered = self.input.fill_buf().await.unwrap_or_default();
            if buffered.is_empty() {
                return !self.line.is_empty();
            }
            let end = memchr::memchr(b'\n', buffered);
            let length = end.map_or(buffered.len(), |end| end + 1);
            self.is_too_long |= self.line.len() + length > MAX_LINE_BYTES;
            if !self.is_too_long {
                self.line.extend_from_slice(&buffered[..length]);
            }
            self.input.consume(length);
            if end.is_some() {
                return true;
            }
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
            Ok(Head { id: None, method: Some(_) }) => return,
            Ok(Head { id, .. }) => (id, -32600),
            Err(error) => (None, if error.is_data() { -32600 } else { -32700 }),
        };
        let refusal = json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": cause}});
        self.output.send(format!("{refusal}\n").into_bytes()).ok();
    }
}

impl<R: AsyncRead + Unpin + Send> Transport<RoleServer> for Lines<R> {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let mut line = Vec::with_capacity(2048);
        let sent = serde_json::to_writer(&mut line, &message).map_err(io::Error::from).and_then(|()| {
            line.push(b'\n');
            self.output.send(line).map_err(|_| io::ErrorKind::BrokenPipe.into())
        });
        self.open.note_sent(&message);
        std::future::ready(sent)
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        while self.read_line().await {
            let whole = std::mem::take(&mut self.line);
            let line = whole.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&whole).trim_ascii();
            if std::mem::take(&mut self.is_too_long) {
                self.refuse(b"", &format!("a message may be {} MiB long", MAX_LINE_BYTES >> 20));
                continue;
            }
            match usual_request(line).map_or_else(|| serde_json::from_slice(line), Ok) {
                Ok(message) => {
                    self.open.note_received(&message);
                    return Some(message);
                }
                Err(_) if line.is_empty() => {}
                Err(cause) => self.refuse(line, &format!("not a valid MCP message: {cause}")),
            }
        }
        while !self.open.ids.lock().is_empty() {
            if let Some(id) = self.open.questions.lock().pop() {
                return Some(JsonRpcMessage::error(
                    rmcp::ErrorData::internal_error("the client has gone", None),
                    Some(id),
                ));
            }
            self.open.changed.notified().await;
        }
        None
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
