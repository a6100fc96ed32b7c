//! From a page's data to its HTML, and the headers that keep a page to itself.

use std::sync::LazyLock;

use axum::response::{Html, IntoResponse, Response};
use handlebars::{Handlebars, TemplateError};
use http::{HeaderValue, StatusCode, header};
use jiff::{Timestamp, ZonedDateTime, tz::TimeZone};
use serde_json::{Value, json};
use tenon_bundle::ErrorCode;
use tenon_engine::Failure;

use super::Reviewer;

const STYLE: &str = include_str!("pages/style.css");
const PAGES: [(&str, &str); 5] = [
    ("layout", include_str!("pages/layout.html.hbs")),
    ("overview", include_str!("pages/overview.html.hbs")),
    ("plan", include_str!("pages/plan.html.hbs")),
    ("history", include_str!("pages/history.html.hbs")),
    ("message", include_str!("pages/message.html.hbs")),
];
const POLICY: &str = "default-src 'none'; style-src 'self'; form-action 'self'; base-uri 'none'; \
    frame-ancestors 'none'";

static TEMPLATES: LazyLock<Result<Handlebars<'static>, TemplateError>> = LazyLock::new(|| {
    let mut templates = Handlebars::new();
    templates.register_escape_fn(escape);
    // A value's own lines must not be indented along with the page around it.
    templates.set_prevent_indent(true);
    for (name, text) in PAGES {
        templates.register_template_string(name, text)?;
    }
    Ok(templates)
});

/// Also takes out what would turn the text around it, and so show one value as another.
fn escape(text: &str) -> String {
    let turns_text = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    handlebars::html_escape(&text.replace(turns_text, "\u{fffd}"))
}

fn rendered(status: StatusCode, page: &str, data: &Value) -> Response {
    let html = match &*TEMPLATES {
        Ok(templates) => templates.render(page, data).map_err(|it| it.to_string()),
        Err(fault) => Err(fault.to_string()),
    };
    match html {
        Ok(html) => (status, Html(html)).into_response(),
        Err(fault) => (StatusCode::INTERNAL_SERVER_ERROR, fault).into_response(),
    }
}

fn message(failure: &Failure) -> (StatusCode, Value) {
    let (status, title) = match failure.code {
        ErrorCode::ResourceNotFound => (StatusCode::NOT_FOUND, "Not found"),
        ErrorCode::PermissionDenied => (StatusCode::FORBIDDEN, "Not allowed"),
        ErrorCode::Conflict => (StatusCode::CONFLICT, "That cannot be done now"),
        ErrorCode::AuthRequired => (StatusCode::CONFLICT, "A login is needed"),
        ErrorCode::ValidationError => (StatusCode::BAD_REQUEST, "That did not work"),
        _ => (StatusCode::SERVICE_UNAVAILABLE, "That did not work"),
    };
    (
        status,
        json!({"title": title, "text": sentence(&failure.message)}),
    )
}

/// A page for someone who has not been let in, so it names no other.
pub(crate) fn refusal(failure: &Failure) -> Response {
    let (status, mut data) = message(failure);
    data["hint"] = failure.recovery_hint().into();
    rendered(status, "message", &data)
}

/// The response, unable to load anything from elsewhere, to be framed, or to pass its address on.
pub(crate) fn guarded(mut response: Response) -> Response {
    let headers = [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_FRAME_OPTIONS, "DENY"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        // With `no-referrer`, a browser would send its own forms with the origin `null`.
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    let headers = headers.map(|(name, value)| (name, HeaderValue::from_static(value)));
    response.headers_mut().extend(headers);
    response
}

pub(super) async fn style() -> impl IntoResponse {
    ([(header::CONTENT_TYPE, "text/css; charset=utf-8")], STYLE)
}

impl Reviewer {
    /// The page of that name, or one that says why there is none.
    pub(super) fn show(&self, page: &str, data: Result<Value, Failure>) -> Response {
        let (page, (status, mut data)) = match data {
            Ok(data) => (page, (StatusCode::OK, data)),
            Err(failure) => ("message", message(&failure)),
        };
        let first = self.engine.connectors.first();
        let profile = first.map(|connector| connector.mount.profile.as_str());
        data["base"] = self.base.as_str().into();
        data["viewer"] = match self.is_remote {
            true => person(&self.caller.subject, None).into(),
            false => json!(profile.filter(|name| *name != "default")),
        };
        rendered(status, page, &data)
    }
}

/// A message as a sentence of its own.
pub(super) fn sentence(message: &str) -> String {
    let mut rest = message.trim_end_matches('.').chars();
    let first = rest.next().into_iter().flat_map(char::to_uppercase);
    first.chain(rest).chain(['.']).collect()
}

/// A subject and its role, as people would say them.
pub(super) fn person(subject: &str, role: Option<&str>) -> String {
    let name = match subject {
        "local" => "this computer",
        other => other.strip_prefix("user:").unwrap_or(other),
    };
    match role.filter(|role| *role != "*") {
        Some(role) => format!("{name}, as {role}"),
        None => name.to_owned(),
    }
}

/// A tool's name as words.
pub(super) fn tool_words(name: &str) -> String {
    sentence(&name.replace(['_', '-'], " "))
        .trim_end_matches('.')
        .to_owned()
}

pub(super) fn local_time(time: Timestamp) -> ZonedDateTime {
    time.to_zoned_datetime(TimeZone::system())
}

pub(super) fn moment(time: Timestamp) -> String {
    local_time(time).strftime("%-d %b %Y, %H:%M %Z").to_string()
}

/// `10,000`
pub(super) fn grouped(number: usize) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}
