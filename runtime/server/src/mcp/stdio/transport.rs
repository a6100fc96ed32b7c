//! Lines as a transport for the SDK's event loop.
//!
//! The SDK's own drops a malformed line unanswered, reads lines of any length, knows no batches,
//! and gives calls five seconds after the end of input. This one answers, bounds, and waits.

use std::{
    collections::{HashMap, VecDeque},
    io,
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use rmcp::{
    ErrorData, RoleServer,
    model::{
        ClientJsonRpcMessage, ClientNotification, ClientRequest, JsonRpcMessage, ProtocolVersion,
        RequestId, ServerJsonRpcMessage, ServerResult,
    },
    transport::Transport,
};
use serde::{Deserialize, Serialize, de::IgnoredAny};
use serde_json::{Value, json, value::RawValue};
use tokio::io::AsyncRead;
use tokio_util::sync::CancellationToken;

use super::lines::{Inbox, InputLine, MAX_LINE_BYTES, Outbox};

/// The most messages in one batch.
pub const MAX_BATCH: usize = 100;
const PROBE_EVERY: Duration = Duration::from_millis(250);
const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;

/// Gathers the answers to a batch. They go out as one array when nothing more is owed to it.
struct Batch {
    answers: Mutex<Vec<Box<RawValue>>>,
    outbox: Outbox,
}

impl Drop for Batch {
    fn drop(&mut self) {
        let answers = self.answers.get_mut();
        // A batch of notifications gets no answer.
        if !answers.is_empty() {
            self.outbox.send(answers).ok();
        }
    }
}

/// Where the answer to a message goes.
#[derive(Clone)]
enum AnswerTo {
    OwnLine,
    Batch(Arc<Batch>),
}

pub struct LineTransport<R> {
    inbox: Inbox<R>,
    outbox: Outbox,
    input_ended: CancellationToken,
    /// Only protocol 2025-03-26 has batches.
    takes_batches: bool,
    /// The members of a batch that the SDK has yet to see.
    unread: VecDeque<(Box<RawValue>, AnswerTo)>,
    /// The requests that the client still waits for.
    owed: HashMap<RequestId, AnswerTo>,
    /// Reading pauses until this `initialize` is answered, since what follows depends on it.
    handshake: Option<RequestId>,
    /// Questions to the client, which nobody will answer once its input has ended.
    questions: Vec<RequestId>,
}

impl<R> LineTransport<R> {
    pub fn new(
        inbox: Inbox<R>,
        outbox: Outbox,
        input_ended: CancellationToken,
        takes_batches: bool,
    ) -> Self {
        Self {
            inbox,
            outbox,
            input_ended,
            takes_batches,
            unread: VecDeque::new(),
            owed: HashMap::new(),
            handshake: None,
            questions: Vec::new(),
        }
    }

    /// The line's message, if it holds one that the SDK should see now.
    fn read_line(&mut self, line: &[u8]) -> Option<ClientJsonRpcMessage> {
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
        let line = line.trim_ascii();
        if *line.first()? == b'[' {
            self.read_batch(line);
            return None;
        }
        self.read_message(line, AnswerTo::OwnLine)
    }

    fn read_batch(&mut self, line: &[u8]) {
        // Counted first, which allocates nothing.
        let (code, fault) = match serde_json::from_slice::<Vec<IgnoredAny>>(line) {
            Err(cause) => (PARSE_ERROR, format!("not a valid MCP message: {cause}")),
            Ok(_) if !self.takes_batches => {
                let fault = "only protocol 2025-03-26 has batches; send one message to a line";
                (INVALID_REQUEST, fault.to_owned())
            }
            Ok(members) if !(1..=MAX_BATCH).contains(&members.len()) => {
                let fault = format!("a batch holds 1 to {MAX_BATCH} messages");
                (INVALID_REQUEST, fault)
            }
            Ok(_) => match serde_json::from_slice(line) {
                Ok(members) => return self.queue(members),
                Err(cause) => (PARSE_ERROR, format!("not a valid MCP message: {cause}")),
            },
        };
        self.refuse(None, code, &fault, &AnswerTo::OwnLine);
    }

    fn queue(&mut self, members: Vec<Box<RawValue>>) {
        let batch = AnswerTo::Batch(Arc::new(Batch {
            answers: Mutex::default(),
            outbox: self.outbox.clone(),
        }));
        for member in members {
            self.unread.push_back((member, batch.clone()));
        }
    }

    fn read_message(&mut self, text: &[u8], answer_to: AnswerTo) -> Option<ClientJsonRpcMessage> {
        let message = match serde_json::from_slice(text) {
            Ok(message) => message,
            Err(cause) => {
                self.refuse_malformed(text, &cause.to_string(), &answer_to);
                return None;
            }
        };
        match &message {
            JsonRpcMessage::Request(request) => {
                let id = request.id.clone();
                // The SDK would cancel one of the two, and answer only the other.
                if self.owed.contains_key(&id) {
                    let fault = "a request with this id is still under way";
                    self.refuse(Some(id), INVALID_REQUEST, fault, &answer_to);
                    return None;
                }
                if let ClientRequest::InitializeRequest(_) = request.request {
                    self.handshake = Some(id.clone());
                }
                self.owed.insert(id, answer_to);
            }
            JsonRpcMessage::Notification(notice) => {
                // A request whose id is neither text nor a whole number can pass for one.
                if MessageHead::of(text).is_ok_and(|head| head.id.is_some()) {
                    self.refuse_malformed(text, "its id is neither text nor a number", &answer_to);
                    return None;
                }
                if let ClientNotification::CancelledNotification(cancelled) = &notice.notification
                    && let Some(id) = &cancelled.params.request_id
                {
                    self.owed.remove(id);
                }
            }
            JsonRpcMessage::Response(answer) => self.questions.retain(|id| *id != answer.id),
            JsonRpcMessage::Error(error) => {
                self.questions.retain(|id| error.id.as_ref() != Some(id))
            }
        }
        Some(message)
    }

    fn refuse_malformed(&self, text: &[u8], cause: &str, answer_to: &AnswerTo) {
        let fault = format!("not a valid MCP message: {cause}");
        match MessageHead::of(text) {
            // A notification gets no answer, however wrong it is.
            Ok(head) if head.id.is_none() && head.method.is_some() => {}
            Ok(head) => {
                let id = serde_json::from_value(head.id.unwrap_or_default()).ok();
                self.refuse(id, INVALID_REQUEST, &fault, answer_to);
            }
            Err(error) if error.is_data() => self.refuse(None, INVALID_REQUEST, &fault, answer_to),
            Err(_) => self.refuse(None, PARSE_ERROR, &fault, answer_to),
        }
    }

    fn refuse(&self, id: Option<RequestId>, code: i32, fault: &str, answer_to: &AnswerTo) {
        let refusal =
            json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": fault}});
        // If the output is closed, there is nobody to tell.
        self.write(&refusal, answer_to).ok();
    }

    fn write(&self, message: &impl Serialize, answer_to: &AnswerTo) -> io::Result<()> {
        match answer_to {
            AnswerTo::OwnLine => self.outbox.send(message),
            AnswerTo::Batch(batch) => {
                let answer = serde_json::value::to_raw_value(message)?;
                batch.answers.lock().push(answer);
                Ok(())
            }
        }
    }

    /// Takes note of a message from the SDK, and says where it goes.
    fn destination(&mut self, message: &ServerJsonRpcMessage) -> Option<AnswerTo> {
        let answered = match message {
            JsonRpcMessage::Notification(_) => return None,
            JsonRpcMessage::Request(question) => {
                self.questions.push(question.id.clone());
                return None;
            }
            JsonRpcMessage::Error(error) => error.id.as_ref()?,
            JsonRpcMessage::Response(response) => {
                if let ServerResult::InitializeResult(agreed) = &response.result {
                    self.takes_batches = agreed.protocol_version == ProtocolVersion::V_2025_03_26;
                }
                &response.id
            }
        };
        if self.handshake.as_ref() == Some(answered) {
            self.handshake = None;
        }
        self.owed.remove(answered)
    }
}

/// As much of a message as says who waits for an answer.
#[derive(Deserialize)]
struct MessageHead {
    id: Option<Value>,
    method: Option<IgnoredAny>,
}

impl MessageHead {
    fn of(text: &[u8]) -> serde_json::Result<Self> {
        serde_json::from_slice(text)
    }
}

impl<R: AsyncRead + Unpin + Send> Transport<RoleServer> for LineTransport<R> {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let answer_to = self.destination(&message).unwrap_or(AnswerTo::OwnLine);
        std::future::ready(self.write(&message, &answer_to))
    }

    /// To send anything, the SDK drops this future and then starts it anew, which ends any wait here.
    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        if self.handshake.is_some() {
            return std::future::pending().await;
        }
        while !self.input_ended.is_cancelled() {
            let mut message = None;
            if let Some((member, answer_to)) = self.unread.pop_front() {
                message = self.read_message(member.get().as_bytes(), answer_to);
            } else {
                match self.inbox.next().await {
                    Some(InputLine::Whole(line)) => message = self.read_line(&line),
                    Some(InputLine::TooLong) => {
                        let fault = format!("a message may be {} MiB long", MAX_LINE_BYTES >> 20);
                        self.refuse(None, PARSE_ERROR, &fault, &AnswerTo::OwnLine);
                    }
                    None => self.input_ended.cancel(),
                }
            }
            if message.is_some() {
                return message;
            }
        }
        if let Some(id) = self.questions.pop() {
            let gone = ErrorData::internal_error("the client has gone", None);
            return Some(JsonRpcMessage::error(gone, Some(id)));
        }
        // The end of input may be that of a piped request, whose answer is awaited, or of the client.
        while !self.owed.is_empty() {
            tokio::time::sleep(PROBE_EVERY).await;
            self.outbox.probe();
        }
        None
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
