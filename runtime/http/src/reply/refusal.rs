//! Turns the API's refusal into a failure: its code, its reason, and when to try again.

use std::time::{Duration, SystemTime};

use serde_json::Value;
use tenon_bundle::{
    ErrorCode, ReplyHead, is_truthy,
    text::{clip, plain},
};
use tenon_engine::{
    Cause, Failure,
    answer::{Data, abridged, redact},
};

use super::{BodyRefusal, Criteria, Decoded, html::HtmlPage, tracebacks::drop_tracebacks};
use crate::Reply;

const MAX_DETAILS_BYTES: usize = 2000;
const MAX_REASON_CHARACTERS: usize = 500;

/// Where APIs put their reason.
const REASON_PLACES: [&str; 9] = [
    "/message",
    "/msg",
    "/detail",
    "/error_description",
    "/error/message/value",
    "/error/message",
    "/errors/0/message",
    "/error",
    "/title",
];

/// `named` is the code that one of the connector's rules gave.
pub(super) fn refusal(
    reply: &Reply,
    decoded: Decoded,
    named: Option<ErrorCode>,
    criteria: &Criteria<'_>,
) -> Failure {
    let mut body = presentable_body(decoded.data, criteria);
    let mut message = if reply.status.is_success() {
        "the API reported a failure".to_owned()
    } else {
        format!("the API answered {}", reply.status)
    };
    if let Some(reason) = reason(&body, reply, decoded.refusal.as_ref(), criteria) {
        message += ": ";
        message += &clip(&reason, MAX_REASON_CHARACTERS);
    }
    // RFC 6750, section 3.1: the missing scope, or why a token is no good, is told only here.
    if let Some(challenge) = reply.header("www-authenticate")
        && challenge.contains("error")
    {
        let challenge = criteria.masker.text(&challenge);
        message += &format!(" ({})", clip(&challenge, MAX_REASON_CHARACTERS));
    }
    let mut code = named.unwrap_or_else(|| code_of(reply));
    if let ErrorCode::UpstreamError | ErrorCode::ValidationError = code {
        code = named.or(decoded.error_code).unwrap_or(code);
    }
    let cause = match code {
        ErrorCode::AuthRequired => Cause::LoginRefused,
        _ if decoded.refusal.is_some_and(|refusal| refusal.is_unclear) => Cause::ReplyUnclear,
        _ => Cause::ApiRefused,
    };
    let mut failure = Failure::upstream(message).recoded(code).because(cause);
    failure.status = Some(reply.status.as_u16());
    failure.retry_after = retry_after(reply, code);
    failure.more = decoded.notes.into_json();
    drop_tracebacks(&mut body);
    if !body.is_null() {
        failure.details = Some(abridged(&body, MAX_DETAILS_BYTES));
    }
    failure
}

fn presentable_body(data: Data, criteria: &Criteria<'_>) -> Value {
    let mut body = data.into_value().unwrap_or_default();
    if let Value::String(text) = &mut body {
        if !criteria.redactions.is_empty() {
            return Value::Null;
        }
        // The reason on an error page comes after kilobytes of styles.
        if let Some(page) = HtmlPage::parse(text) {
            *text = page.text;
        }
    }
    redact(&mut body, criteria.redactions);
    criteria.masker.for_failures().value(&mut body);
    body
}

fn reason(
    body: &Value,
    reply: &Reply,
    refusal: Option<&BodyRefusal>,
    criteria: &Criteria<'_>,
) -> Option<String> {
    if let Some(rules) = criteria.rules
        && let Some(rule) = &rules.message
        && let Ok(stated) = rule.eval(body, reply)
        && is_truthy(&stated)
    {
        return Some(plain(&stated).into_owned());
    }
    // The body has been redacted since, so a reason that it no longer holds is not for this role.
    if let Some(reason) = refusal.and_then(|refusal| refusal.reason.as_ref())
        && (criteria.redactions.is_empty() || body.to_string().contains(reason))
    {
        return Some(criteria.masker.for_failures().text(reason).into_owned());
    }
    if let Some(text) = body.as_str() {
        let text = text.trim();
        let is_a_sentence = !text.is_empty() && !text.starts_with('<');
        return is_a_sentence.then(|| text.to_owned());
    }
    for place in REASON_PLACES {
        if let Some(Value::String(reason)) = body.pointer(place) {
            return Some(reason.trim().to_owned());
        }
    }
    None
}

fn code_of(reply: &Reply) -> ErrorCode {
    match reply.status.as_u16() {
        400 if asks_for_a_token(reply) => ErrorCode::AuthRequired,
        403 if has_header(reply, "x-csrf-token", "required") => ErrorCode::AuthRequired,
        403 if reply.headers.contains_key("retry-after") || has_used_up_its_rate(reply) => {
            ErrorCode::RateLimitExceeded
        }
        status => code_of_status(status),
    }
}

pub(super) fn code_of_status(status: u16) -> ErrorCode {
    match status {
        400 | 405 | 406 | 411 | 413..=416 | 422 | 428 => ErrorCode::ValidationError,
        401 => ErrorCode::AuthRequired,
        402 | 403 => ErrorCode::PermissionDenied,
        404 | 410 => ErrorCode::ResourceNotFound,
        408 | 504 => ErrorCode::Timeout,
        409 | 412 | 423 => ErrorCode::Conflict,
        429 => ErrorCode::RateLimitExceeded,
        // 529 is in no standard, and means "overloaded" wherever it is used.
        502 | 503 | 529 => ErrorCode::ServiceUnavailable,
        _ => ErrorCode::UpstreamError,
    }
}

/// RFC 6750: a challenge that names no error asks for a token that was not sent.
fn asks_for_a_token(reply: &Reply) -> bool {
    let challenge = reply.header("www-authenticate").unwrap_or_default();
    challenge.starts_with("Bearer") && !challenge.contains("error=")
}

fn has_header(reply: &Reply, name: &str, value: &str) -> bool {
    reply
        .header(name)
        .is_some_and(|it| it.eq_ignore_ascii_case(value))
}

fn has_used_up_its_rate(reply: &Reply) -> bool {
    has_header(reply, "x-ratelimit-remaining", "0") || has_header(reply, "ratelimit-remaining", "0")
}

/// In seconds.
fn retry_after(reply: &Reply, code: ErrorCode) -> Option<u64> {
    if let Some(stated) = reply.header("retry-after") {
        return match stated.parse::<f64>() {
            Ok(seconds) => Some(seconds.ceil() as u64),
            Err(_) => Some(seconds_until(httpdate::parse_http_date(&stated).ok()?)),
        };
    }
    if code != ErrorCode::RateLimitExceeded || !has_used_up_its_rate(reply) {
        return None;
    }
    let stated = reply.header("x-ratelimit-reset");
    let reset: f64 = stated.or(reply.header("ratelimit-reset"))?.parse().ok()?;
    // Some APIs give a wait and others a time. No wait is 31 years, and no time is before 2001.
    let since_1970 = match reset {
        ..1e9 => return Some(reset.ceil() as u64),
        1e9..1e12 => Duration::try_from_secs_f64(reset).ok()?,
        _ => Duration::try_from_secs_f64(reset / 1000.0).ok()?,
    };
    Some(seconds_until(
        SystemTime::UNIX_EPOCH.checked_add(since_1970)?,
    ))
}

fn seconds_until(time: SystemTime) -> u64 {
    match time.duration_since(SystemTime::now()) {
        Ok(wait) => wait.as_secs() + 1,
        Err(_) => 0,
    }
}
