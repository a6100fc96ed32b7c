//! The server's paths, and the checks that stand before each.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{
    Json, Router,
    body::{Body, HttpBody},
    extract::{DefaultBodyLimit, Request, State},
    middleware::{self, Next},
    response::{IntoResponse, Response},
    routing::{any, get, post},
};
use bytes::Bytes;
use http::{HeaderValue, Method, StatusCode, header};
use serde_json::json;
use tenon_bundle::ErrorCode;
use tenon_engine::{Caller, Failure};

use super::{Callers, Team, links, review};
use crate::mcp::{SSE_MESSAGES, Server, SseSessions, answer_http, batch_size};

/// RFC 9728.
const METADATA: &str = "/.well-known/oauth-protected-resource";
const BODY_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_FORM_BYTES: usize = 64 << 10;

type Shared = State<Arc<Team>>;

pub fn router(team: Arc<Team>) -> Router {
    let mut mcp = Router::new().route("/mcp", any(answer_http));
    if let Some(sessions) = &team.sse {
        let sse = Router::new()
            .route("/sse", get(SseSessions::open))
            .route(SSE_MESSAGES, post(SseSessions::deliver));
        mcp = mcp.merge(sse.with_state(sessions.clone()));
    }
    let mut site = mcp
        // `admit` has a limit of its own.
        .layer(DefaultBodyLimit::disable())
        .route_layer(middleware::from_fn_with_state(team.clone(), admit))
        .route(METADATA, get(metadata))
        .route(&format!("{METADATA}/mcp"), get(metadata))
        .route_layer(middleware::from_fn_with_state(team.clone(), check_origin));
    if team.reviewers().is_some() {
        let callback = get(review::come_back)
            .post(links::submit)
            .layer(DefaultBodyLimit::max(MAX_FORM_BYTES));
        site = site
            .route(&format!("{}/{{link}}", links::START), get(links::open))
            .route(links::CALLBACK, callback)
            .merge(review::router(&team));
    }
    site.fallback(not_found)
        .layer(middleware::from_fn_with_state(team.clone(), check_host))
        // Probes and scrapers come by whatever name their platform gives the replica.
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(readiness))
        .route("/metrics", get(metrics))
        .with_state(team)
}

async fn check_host(State(team): Shared, request: Request, next: Next) -> Response {
    let response = match team.site.check_host(request.headers()) {
        Ok(()) => next.run(request).await,
        Err(failure) => refusal(&failure),
    };
    team.metrics.count_response(response.status());
    response
}

/// A page that is allowed also gets the CORS headers without which its browser would refuse.
async fn check_origin(State(team): Shared, request: Request, next: Next) -> Response {
    if let Err(failure) = team.site.check_origin(request.headers()) {
        return refusal(&failure);
    }
    let Some(origin) = request.headers().get(header::ORIGIN).cloned() else {
        return next.run(request).await;
    };
    let mut response = if request.method() == Method::OPTIONS {
        let mut preflight = StatusCode::NO_CONTENT.into_response();
        if let Some(names) = request
            .headers()
            .get(header::ACCESS_CONTROL_REQUEST_HEADERS)
        {
            let allowed = header::ACCESS_CONTROL_ALLOW_HEADERS;
            preflight.headers_mut().insert(allowed, names.clone());
        }
        preflight
    } else {
        next.run(request).await
    };
    response.headers_mut().extend([
        (header::ACCESS_CONTROL_ALLOW_ORIGIN, origin),
        (
            header::ACCESS_CONTROL_EXPOSE_HEADERS,
            HeaderValue::from_static("www-authenticate, retry-after"),
        ),
        (header::VARY, HeaderValue::from_static("origin")),
    ]);
    response
}

/// Finds the caller, holds them to the limits, and hands on a server that acts for them.
async fn admit(State(team): Shared, request: Request, next: Next) -> Response {
    let (mut head, body) = request.into_parts();
    let current = team.servers.borrow().clone();
    let caller = match team.callers.identify(&head.headers, &current).await {
        Ok(caller) => caller,
        Err(failure) => {
            let had_token = head.headers.contains_key(header::AUTHORIZATION);
            return challenge(&team, &failure, had_token);
        }
    };
    if let Err(failure) = charge(&team, &caller, 1) {
        return refusal(&failure);
    }
    let body = match read_body(body, team.max_body_bytes).await {
        Ok(body) => body,
        Err((status, failure)) => return (status, refusal(&failure)).into_response(),
    };
    if let Some(size) = batch_size(&head, &body)
        && let Err(failure) = charge(&team, &caller, size - 1)
    {
        return refusal(&failure);
    }
    head.headers.remove(header::AUTHORIZATION);
    head.extensions.insert(Server {
        team: Some(team),
        ..Server::new(current.engine, caller)
    });
    next.run(Request::from_parts(head, body.into())).await
}

/// Counts `requests` against the caller's allowance.
fn charge(team: &Team, caller: &Caller, requests: usize) -> Result<(), Failure> {
    if let Some(rate) = &team.rate {
        for _ in 0..requests {
            rate.admit(&caller.subject, Instant::now())?;
        }
    }
    Ok(())
}

async fn read_body(body: Body, limit: usize) -> Result<Bytes, (StatusCode, Failure)> {
    let too_large = || {
        let failure = Failure::invalid(format!(
            "a request's body must arrive whole, in {limit} bytes or fewer"
        ));
        (
            StatusCode::PAYLOAD_TOO_LARGE,
            failure.hint("Send less, or start the server with --max-body-bytes."),
        )
    };
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    match tokio::time::timeout(BODY_TIMEOUT, axum::body::to_bytes(body, limit)).await {
        Ok(read) => read.map_err(|_| too_large()),
        Err(_) => Err((
            StatusCode::REQUEST_TIMEOUT,
            Failure::new(ErrorCode::Timeout, "the body came too slowly"),
        )),
    }
}

fn refusal(failure: &Failure) -> Response {
    let status = match failure.code {
        ErrorCode::AuthRequired => StatusCode::UNAUTHORIZED,
        ErrorCode::PermissionDenied => StatusCode::FORBIDDEN,
        ErrorCode::ResourceNotFound => StatusCode::NOT_FOUND,
        ErrorCode::RateLimitExceeded => StatusCode::TOO_MANY_REQUESTS,
        _ => StatusCode::SERVICE_UNAVAILABLE,
    };
    tracing::info!(reason = failure.message, "refused");
    let wait = failure
        .retry_after
        .map(|seconds| [(header::RETRY_AFTER, seconds)]);
    (status, wait, Json(failure.to_json())).into_response()
}

/// A refusal that tells the client where to get a token (RFC 6750, section 3).
fn challenge(team: &Team, failure: &Failure, had_token: bool) -> Response {
    let mut challenge = "Bearer realm=\"tenon\"".to_owned();
    if had_token {
        challenge += ", error=\"invalid_token\"";
    }
    if let Callers::People(people) = &team.callers {
        challenge += &format!(", resource_metadata=\"{}/mcp\"", team.site.url(METADATA));
        if !people.scopes.is_empty() {
            challenge += &format!(", scope=\"{}\"", people.scopes.join(" "));
        }
    }
    if failure.code != ErrorCode::AuthRequired {
        return refusal(failure);
    }
    ([(header::WWW_AUTHENTICATE, challenge)], refusal(failure)).into_response()
}

async fn metadata(State(team): Shared) -> Response {
    let Callers::People(people) = &team.callers else {
        return not_found().await;
    };
    let mut metadata = json!({
        "resource": team.site.url("/mcp"),
        "authorization_servers": [people.issuer.name],
        "bearer_methods_supported": ["header"],
    });
    if !people.scopes.is_empty() {
        metadata["scopes_supported"] = json!(people.scopes);
    }
    Json(metadata).into_response()
}

async fn readiness(State(team): Shared) -> (StatusCode, &'static str) {
    match team.engine().store.check().await {
        Ok(()) => (StatusCode::OK, "ok\n"),
        Err(_) => (
            StatusCode::SERVICE_UNAVAILABLE,
            "the store does not answer\n",
        ),
    }
}

async fn metrics(State(team): Shared) -> impl IntoResponse {
    (
        [(header::CONTENT_TYPE, "text/plain; version=0.0.4")],
        team.metrics.to_string(),
    )
}

async fn not_found() -> Response {
    refusal(
        &Failure::new(ErrorCode::ResourceNotFound, "there is nothing at this path")
            .hint("MCP is at /mcp."),
    )
}
