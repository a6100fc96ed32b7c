//! The authorization-code flow's loopback listener.

use std::{
    collections::HashMap,
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
    time::Duration,
};

use axum::{
    Router,
    extract::{RawQuery, State},
    http::StatusCode,
    response::Response,
};
use serde_json::Value;
use subtle::ConstantTimeEq;
use tenon_bundle::{ErrorCode, text::clip};
use tenon_engine::{Failure, Person};
use tokio::{
    net::TcpListener,
    sync::{mpsc, oneshot},
    time::timeout,
};
use tokio_util::sync::CancellationToken;
use url::{Host, Url, form_urlencoded};

pub use super::page::{outcome_page, page_with};
use super::{Provider, login_timed_out, page::page};
use crate::net::is_loopback;

/// Long enough for the last page to leave; a browser may hold its connection open.
const TIME_TO_CLOSE: Duration = Duration::from_millis(500);

/// A redirect's fields, from the browser or from a pasted address.
struct Callback {
    fields: HashMap<String, String>,
    /// The way to answer the browser.
    browser: Option<oneshot::Sender<Response>>,
}

/// Sends the person to the provider, waits for them to come back, and gives the token reply.
pub(crate) async fn authorize(
    provider: &Provider<'_>,
    person: &dyn Person,
    patience: Duration,
) -> Result<Value, Failure> {
    let (listener, redirect) = listen(provider).await?;
    let consent = provider.ask_consent(&redirect)?;
    let (sender, callbacks) = mpsc::channel(16);
    let stop = CancellationToken::new();
    let app = Router::new().fallback(forward).with_state(sender);
    let serving = axum::serve(listener, app).with_graceful_shutdown(stop.clone().cancelled_owned());
    let server = tokio::spawn(serving.into_future());
    let stop = stop.drop_guard();
    person.visit(&consent.url, None);

    let Ok(callback) = timeout(patience, wait_for(&consent.state, callbacks, person)).await else {
        return Err(login_timed_out(patience));
    };
    let tokens = provider
        .redeem_redirect(&callback.fields, &consent.verifier, &redirect)
        .await;
    if let Some(browser) = callback.browser {
        browser
            .send(outcome_page(
                provider.api.connector.name(),
                tokens.as_ref().err(),
            ))
            .ok();
    }
    drop(stop);
    timeout(TIME_TO_CLOSE, server).await.ok();
    tokens
}

/// The first callback that belongs to this login.
async fn wait_for(
    state: &str,
    mut callbacks: mpsc::Receiver<Callback>,
    person: &dyn Person,
) -> Callback {
    loop {
        let callback = tokio::select! {
            Some(callback) = callbacks.recv() => callback,
            line = person.pasted() => pasted(&line),
        };
        if let Some(given) = callback.fields.get("state")
            && bool::from(given.as_bytes().ct_eq(state.as_bytes()))
        {
            return callback;
        }
        let Some(browser) = callback.browser else {
            tracing::warn!(
                "that is not this login's redirect URL; paste the whole address from the browser"
            );
            continue;
        };
        let text = "Tenon is still waiting for the login that it started.";
        browser
            .send(page(StatusCode::BAD_REQUEST, "Not this login", text))
            .ok();
    }
}

fn pasted(address: &str) -> Callback {
    let (_, query) = address.trim().split_once('?').unwrap_or_default();
    Callback {
        fields: query_fields(query),
        browser: None,
    }
}

/// The fields of a query or a form.
pub fn query_fields(query: &str) -> HashMap<String, String> {
    let before_fragment = query.split('#').next().unwrap_or_default();
    form_urlencoded::parse(before_fragment.as_bytes())
        .into_owned()
        .collect()
}

/// The code in a redirect's query, or the provider's reason for giving none.
pub fn code_in(fields: &HashMap<String, String>) -> Result<&str, Failure> {
    // The second is DingTalk's name for it.
    if let Some(code) = fields.get("code").or(fields.get("authCode")) {
        return Ok(code);
    }
    let mut reasons = Vec::new();
    for key in ["error", "error_description"] {
        reasons.extend(fields.get(key).map(String::as_str));
    }
    let reason = clip(&reasons.join(": "), 300).replace(char::is_control, " ");
    let message = format!("access was not granted: {reason}");
    Err(Failure::new(ErrorCode::AuthRequired, message)
        .hint("Log in again, and allow access when the provider asks."))
}

/// The listener, and the redirect URI that leads to it.
async fn listen(provider: &Provider<'_>) -> Result<(TcpListener, String), Failure> {
    let api = provider.api;
    let written = match &provider.oauth.redirect_uri {
        Some(template) => api.connector.render(template, &api.connector.scope)?,
        None => "http://127.0.0.1/callback".to_owned(),
    };
    let mut url = match Url::parse(&written) {
        Ok(url) if url.scheme() == "http" && is_loopback(&url) => url,
        _ => {
            return Err(Failure::mapping(
                "`redirect_uri` must be an http URL on 127.0.0.1 or localhost",
            ));
        }
    };
    let address: IpAddr = match url.host() {
        Some(Host::Ipv6(_)) => Ipv6Addr::LOCALHOST.into(),
        _ => Ipv4Addr::LOCALHOST.into(),
    };
    let port = url.port().unwrap_or(0);
    let listener = TcpListener::bind((address, port)).await.map_err(|cause| {
        Failure::new(
            ErrorCode::Conflict,
            format!("cannot listen on port {port}: {cause}"),
        )
        .hint("Close the program that uses that port, or change `redirect_uri`.")
    })?;
    if port != 0 {
        // Providers compare it letter for letter with the registered one.
        return Ok((listener, written));
    }
    let bound = listener.local_addr().map_err(Failure::internal)?;
    url.set_port(Some(bound.port())).ok();
    Ok((listener, url.into()))
}

async fn forward(
    State(callbacks): State<mpsc::Sender<Callback>>,
    RawQuery(query): RawQuery,
) -> Response {
    let (browser, answer) = oneshot::channel();
    let callback = Callback {
        fields: query_fields(&query.unwrap_or_default()),
        browser: Some(browser),
    };
    callbacks.send(callback).await.ok();
    match answer.await {
        Ok(page) => page,
        Err(_) => page(
            StatusCode::GONE,
            "This login is over",
            "You can close this tab.",
        ),
    }
}
