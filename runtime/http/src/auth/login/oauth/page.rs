//! The small pages that a person sees during a login.

use axum::{
    http::{StatusCode, header},
    response::{Html, IntoResponse, Response},
};
use quick_xml::escape::escape;
use tenon_engine::Failure;

/// The page that ends a login, well or badly.
pub fn outcome_page(connector: &str, failure: Option<&Failure>) -> Response {
    let Some(failure) = failure else {
        let title = format!("Logged in to {connector}");
        return page(StatusCode::OK, &title, "You can close this tab.");
    };
    let text = format!("{}. {}", failure.message, failure.recovery_hint());
    page(StatusCode::BAD_REQUEST, "The login failed", &text)
}

pub(super) fn page(status: StatusCode, title: &str, text: &str) -> Response {
    page_with(status, title, text, "")
}

/// A page that ends in `markup`, which the caller has escaped.
pub fn page_with(status: StatusCode, title: &str, text: &str, markup: &str) -> Response {
    let title = escape(title);
    let text = escape(text);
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
