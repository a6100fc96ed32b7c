//! The authorization-code flow's loopback listener, and the page that it shows.

use std::{
    collections::HashMap,
    net::{Ipv4Addr, Ipv6Addr},
    time::Duration,
};

use axum::{
    Router,
    extract::{RawQuery, State},
    http::{StatusCode, header},
    response::{Html, IntoResponse, Response},
};
use quick_xml::escape::escape;
use serde_json::Value;
use subtle::ConstantTimeEq;
use tenon_bundle::{ErrorCode, text::clip};
use tokio::{
    net::TcpListener,
    sync::{mpsc, oneshot},
};
use url::{Host, Url};

use super::{
    Person,
    oauth::{Provider, nobody_came},
};
use crate::{Failure, net::is_loopback};

/// A request's query, and the way to answer it.
type Visit = (String, oneshot::Sender<Response>);

/// Sends the person to the provider, waits for them to come back, and gives the token reply.
pub async fn authorize(
    provider: &Provider<'_>,
    person: &dyn Person,
    patience: Duration,
) -> Result<Value, Failure> {
    let (listener, redirect) = listen(provider).await?;
    let consent = provider.ask_consent(&redirect)?;
    let (sender, mut visits) = mpsc::channel::<Visit>(16);
    let (stop, stopped) = oneshot::channel::<()>();
    let app = Router::new().fallback(forward).with_state(sender);
    let server = tokio::spawn(
        axum::serve(listener, app)
            .with_graceful_shutdown(async { drop(stopped.await) })
            .into_future(),
    );
    person.visit(&consent.url, None);

    let come_back = async {
        loop {
            let (query, answer) = tokio::select! {
                Some((query, answer)) = visits.recv() => (query, Some(answer)),
                line = person.pasted() => (line.trim().split_once('?').map(|(_, query)| query.to_owned()).unwrap_or_default(), None),
            };
            let fields = query_fields(&query);
            if fields
                .get("state")
                .is_some_and(|state| bool::from(state.as_bytes().ct_eq(consent.state.as_bytes())))
            {
                return (fields, answer);
            }
            match answer {
                Some(answer) => drop(answer.send(page(
                    StatusCode::BAD_REQUEST,
                    "Not this login",
                    "Tenon is still waiting for the login that it started.",
                ))),
                None => tracing::warn!(
                    "that is not this login's redirect URL; paste the whole address from the browser"
                ),
            }
        }
    };
    let (fields, answer) = tokio::time::timeout(patience, come_back)
        .await
        .map_err(|_| nobody_came(patience))?;
    let tokens = match code_in(&fields) {
        Ok(code) => provider.redeem(code, &consent.verifier, &redirect).await,
        Err(failure) => Err(failure),
    };
    if let Some(answer) = answer {
        answer
            .send(outcome_page(
                provider.connector.name(),
                tokens.as_ref().err(),
            ))
            .ok();
    }
    drop((stop, visits));
    // Long enough for the page to leave; a browser may hold its connection open.
    tokio::time::timeout(Duration::from_millis(500), server)
        .await
        .ok();
    tokens
}

pub fn query_fields(query: &str) -> HashMap<String, String> {
    url::form_urlencoded::parse(query.split('#').next().unwrap_or_default().as_bytes())
        .into_owned()
        .collect()
}

/// The code in a redirect's query, or the provider's reason for giving none.
pub fn code_in(fields: &HashMap<String, String>) -> Result<&str, Failure> {
    fields.get("code").map(String::as_str).ok_or_else(|| {
        let reason: Vec<_> = ["error", "error_description"]
            .iter()
            .filter_map(|key| fields.get(*key))
            .map(String::as_str)
            .collect();
        let reason = clip(&reason.join(": "), 300).replace(char::is_control, " ");
        Failure::new(
            ErrorCode::AuthRequired,
            format!("access was not granted: {reason}"),
        )
        .hint("Log in again, and allow access when the provider asks.")
    })
}

async fn listen(provider: &Provider<'_>) -> Result<(TcpListener, String), Failure> {
    let connector = provider.connector;
    let stated = provider
        .oauth
        .redirect_uri
        .as_ref()
        .map(|uri| connector.render(uri, &connector.scope))
        .transpose()?;
    let written = stated.unwrap_or_else(|| "http://127.0.0.1/callback".to_owned());
    let url = Url::parse(&written)
        .ok()
        .filter(|url| url.scheme() == "http" && is_loopback(url));
    let mut url = url.ok_or_else(|| {
        Failure::mapping("`redirect_uri` must be an http URL on 127.0.0.1 or localhost")
    })?;
    let port = url.port().unwrap_or(0);
    let address = if matches!(url.host(), Some(Host::Ipv6(_))) {
        Ipv6Addr::LOCALHOST.into()
    } else {
        std::net::IpAddr::from(Ipv4Addr::LOCALHOST)
    };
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
    url.set_port(listener.local_addr().ok().map(|bound| bound.port()))
        .ok();
    Ok((listener, url.into()))
}

async fn forward(State(visits): State<mpsc::Sender<Visit>>, RawQuery(query): RawQuery) -> Response {
    let (answer, answered) = oneshot::channel();
    visits.send((query.unwrap_or_default(), answer)).await.ok();
    answered.await.unwrap_or_else(|_| {
        page(
            StatusCode::GONE,
            "This login is over",
            "You can close this tab.",
        )
    })
}

pub fn outcome_page(connector: &str, failure: Option<&Failure>) -> Response {
    match failure {
        None => page(
            StatusCode::OK,
            &format!("Logged in to {connector}"),
            "You can close this tab.",
        ),
        Some(failure) => page(
            StatusCode::BAD_REQUEST,
            "The login failed",
            &format!("{}. {}", failure.message, failure.recovery_hint),
        ),
    }
}

pub fn page(status: StatusCode, title: &str, text: &str) -> Response {
    page_with(status, title, text, "")
}

/// A page that ends in `markup`, which the caller has escaped.
pub fn page_with(status: StatusCode, title: &str, text: &str, markup: &str) -> Response {
    let (title, text) = (escape(title), escape(text));
    let html = format!(
        "<!doctype html><html lang=en><meta charset=utf-8><meta name=viewport content='width=device-width'><title>{title}</title>\
         <style>:root{{color-scheme:light dark}}body{{font:18px/1.5 system-ui,sans-serif;max-width:32em;margin:20vh auto;padding:0 1em}}</style>\
         <h1>{title}</h1><p>{text}</p>{markup}<p><small>Tenon</small></p></html>"
    );
    let headers = [
        (
            header::CONTENT_SECURITY_POLICY,
            "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'",
        ),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    (status, headers, Html(html)).into_response()
}
