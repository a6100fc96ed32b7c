//! MCP's Streamable HTTP, without sessions, so that any replica can answer any request.

use std::{io::Cursor, sync::Arc};

use axum::{
    Extension,
    body::Body,
    extract::Request,
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use http::{Method, StatusCode, header, request::Parts};
use http_body_util::BodyExt;
use rmcp::{
    model::ProtocolVersion,
    transport::streamable_http_server::{
        StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
    },
};
use serde::de::IgnoredAny;
use tokio::{io::AsyncReadExt, sync::watch};
use tokio_util::sync::CancellationToken;

use super::{
    Server,
    connection::Connection,
    stdio::{MAX_BATCH, converse},
};

const PIPE_BYTES: usize = 64 << 10;

/// Answers a request whose host, origin, caller and size have been checked.
pub(crate) async fn answer_http(
    Extension(server): Extension<Server>,
    head: Parts,
    body: Bytes,
) -> Response {
    if batch_size(&head, &body).is_some() {
        return answer_batch(server, &body).await;
    }
    // It goes with this future or with the reply's body, when the client hangs up.
    let presence = server.client_gone.clone().drop_guard();
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(usize::MAX)
        .disable_allowed_hosts();
    let sessions = Arc::new(NeverSessionManager::default());
    let service = StreamableHttpService::new(move || Ok(server.clone()), sessions, config);
    let request = Request::from_parts(head, Body::from(body));
    service.handle(request).await.map(|body| {
        Body::new(body.map_frame(move |frame| {
            let _ = &presence;
            frame
        }))
    })
}

/// How many messages a request holds, if it is a batch that will be answered as one.
pub(crate) fn batch_size(head: &Parts, body: &[u8]) -> Option<usize> {
    // Clients of 2025-03-26, the only protocol with batches, need not name it.
    if let Some(version) = head.headers.get("mcp-protocol-version")
        && version != ProtocolVersion::V_2025_03_26.as_str()
    {
        return None;
    }
    // As for any message: a web page can send other types without asking first.
    let media_type = head.headers.get(header::CONTENT_TYPE)?.to_str().ok()?;
    if head.method != Method::POST || !media_type.starts_with("application/json") {
        return None;
    }
    let members: Vec<IgnoredAny> = serde_json::from_slice(body).ok()?;
    Some(members.len()).filter(|size| (1..=MAX_BATCH).contains(size))
}

/// The SDK knows no batches, so this is a conversation of one line, as on standard input.
async fn answer_batch(server: Server, body: &[u8]) -> Response {
    // JSON has line ends only between its tokens.
    let mut line = body.to_vec();
    line.retain(|byte| *byte != b'\n');
    let (_, unchanging) = watch::channel(server);
    let connection = Connection::new(unchanging);
    let (output, mut written) = tokio::io::duplex(PIPE_BYTES);
    let never = CancellationToken::new();
    let mut said = String::new();
    let outcome = tokio::join!(
        converse(&connection, Cursor::new(line), output, true, &never),
        written.read_to_string(&mut said),
    );
    if !matches!(outcome, (Ok(()), Ok(_))) {
        return StatusCode::INTERNAL_SERVER_ERROR.into_response();
    }
    // Any other line is a report of progress, which comes too late now.
    match said.lines().find(|line| line.trim_start().starts_with('[')) {
        Some(answers) => {
            let json = [(header::CONTENT_TYPE, "application/json")];
            (json, answers.to_owned()).into_response()
        }
        None => StatusCode::ACCEPTED.into_response(),
    }
}
