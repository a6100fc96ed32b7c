//! The HTTP+SSE transport of protocol 2024-11-05, which the SDK no longer has.
//!
//! A session is one open response, so it lives on one node.

use std::{collections::HashMap, convert::Infallible, io, sync::Arc};

use axum::{
    Extension,
    extract::{Query, State},
    response::{
        IntoResponse, Response, Sse,
        sse::{Event, KeepAlive},
    },
};
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::StatusCode;
use parking_lot::Mutex;
use rmcp::{
    RoleServer,
    model::{ClientJsonRpcMessage, ServerJsonRpcMessage},
    transport::Transport,
};
use serde::Deserialize;
use tenon_engine::Caller;
use tokio::sync::{mpsc, watch};

use super::{Server, connection::Connection};

pub(crate) const SSE_MESSAGES: &str = "/messages";
const MAX_SESSIONS: usize = 1024;
const QUEUED_MESSAGES: usize = 32;

#[derive(Default)]
pub(crate) struct SseSessions(Mutex<HashMap<String, SseSession>>);

#[derive(Clone)]
struct SseSession {
    server: watch::Sender<Server>,
    inbox: mpsc::Sender<ClientJsonRpcMessage>,
}

#[derive(Deserialize)]
pub(crate) struct SessionAddress {
    session: String,
}

impl SseSessions {
    pub async fn open(
        State(sessions): State<Arc<Self>>,
        Extension(server): Extension<Server>,
    ) -> Response {
        let has_room = sessions.0.lock().len() < MAX_SESSIONS;
        let id = match tenon_profiles::random_id() {
            Ok(id) if has_room => id,
            _ => {
                let refusal = "There is no room for another session; use /mcp.";
                return (StatusCode::SERVICE_UNAVAILABLE, refusal).into_response();
            }
        };
        let (inbox, input) = mpsc::channel(QUEUED_MESSAGES);
        let (output, mut outbox) = mpsc::channel(QUEUED_MESSAGES);
        let (server, servers) = watch::channel(server);
        let session = SseSession { server, inbox };
        sessions.0.lock().insert(id.clone(), session);
        let endpoint = Event::default()
            .event("endpoint")
            .data(format!("{SSE_MESSAGES}?session={id}"));
        tokio::spawn(async move {
            let connection = Connection::new(servers);
            let transport = Channels { input, output };
            let service = rmcp::service::serve_directly(connection.clone(), transport, None);
            tokio::spawn(connection.clone().announce_changes(service.peer().clone()));
            service.waiting().await.ok();
            connection.input_ended.cancel();
            sessions.0.lock().remove(&id);
        });
        let events =
            stream::iter([endpoint]).chain(stream::poll_fn(move |task| outbox.poll_recv(task)));
        let stream = Sse::new(events.map(Ok::<_, Infallible>)).keep_alive(KeepAlive::default());
        // Or nginx would hold the events back.
        ([("x-accel-buffering", "no")], stream).into_response()
    }

    /// A session acts as the caller who opened it, so it is closed to anyone else, or in another role.
    pub async fn deliver(
        State(sessions): State<Arc<Self>>,
        Extension(server): Extension<Server>,
        Query(address): Query<SessionAddress>,
        body: Bytes,
    ) -> Response {
        let message = match serde_json::from_slice(&body) {
            Ok(message) => message,
            Err(cause) => {
                let refusal = format!("Not a valid MCP message: {cause}");
                return (StatusCode::BAD_REQUEST, refusal).into_response();
            }
        };
        let session = sessions.0.lock().get(&address.session).cloned();
        if let Some(session) = session
            && is_same_caller(&session.server.borrow().caller, &server.caller)
        {
            // A session must not outlast the policy that it was opened under.
            if !Arc::ptr_eq(&session.server.borrow().engine, &server.engine) {
                session.server.send_replace(server);
            }
            if session.inbox.send(message).await.is_ok() {
                return StatusCode::ACCEPTED.into_response();
            }
        }
        let refusal = "There is no such session; open /sse again.";
        (StatusCode::NOT_FOUND, refusal).into_response()
    }

    /// Each stream ends once it has sent what it owes.
    pub fn close_all(&self) {
        self.0.lock().clear();
    }
}

fn is_same_caller(one: &Caller, other: &Caller) -> bool {
    let role_name = |caller: &Caller| caller.role.as_ref().map(|(name, _)| name.clone());
    one.subject == other.subject && role_name(one) == role_name(other)
}

struct Channels {
    input: mpsc::Receiver<ClientJsonRpcMessage>,
    output: mpsc::Sender<Event>,
}

impl Transport<RoleServer> for Channels {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let output = self.output.clone();
        async move {
            let event = Event::default()
                .event("message")
                .data(serde_json::to_string(&message)?);
            output
                .send(event)
                .await
                .map_err(|_| io::ErrorKind::BrokenPipe.into())
        }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        tokio::select! {
            message = self.input.recv() => message,
            () = self.output.closed() => None,
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
