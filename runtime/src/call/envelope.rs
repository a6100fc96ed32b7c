//! Judges a reply: by its status, by the connector's `response` rules, and by whether it is
//! really a login page.

use std::time::SystemTime;

use serde_json::Value;
use tenon_bundle::{
    ErrorCode, Expr, ReplyHead, ResponseRules, is_truthy,
    text::{clip, plain},
};
use wildmatch::WildMatch;

use super::{Data, data::redact, fit::fit, login_page::is_login_page};
use crate::{Failure, Reply, auth::Masker, failure::may_pass};

const MAX_DETAILS_BYTES: usize = 2000;

/// The reply's data, or why the call failed. Secrets and redacted fields go no further than this.
pub fn judge(
    reply: &Reply,
    rules: Option<&ResponseRules>,
    expects_json: bool,
    masker: &Masker,
    redactions: &[WildMatch],
) -> Result<Data, Failure> {
    let succeeded = reply.status.is_success() || reply.status == http::StatusCode::NOT_MODIFIED;
    let has_envelope = rules.is_some_and(|rules| rules.ok.is_some());
    // A download that fails often keeps the file's media type on its error.
    let is_short_json = has_envelope
        && reply.body.len() <= MAX_DETAILS_BYTES
        && reply.body.starts_with(b"{\"")
        && reply
            .media_type()
            .is_some_and(|media| media.essence_str() == "application/octet-stream");
    let unlabelled = is_short_json.then(|| Reply {
        body: reply.body.clone(),
        ..Reply::default()
    });
    let data = Data::read(unlabelled.as_ref().unwrap_or(reply), masker).or_else(|failure| {
        if succeeded {
            Err(failure)
        } else {
            Ok(Data::Empty(0))
        }
    })?;
    if succeeded && !data.is_json() {
        return match &data {
            Data::Text(text) if is_login_page(text, expects_json) => Err(Failure::new(
                ErrorCode::AuthRequired,
                "the API answered with a login page",
            )),
            Data::Text(text)
                if has_envelope
                    && text.starts_with('{')
                    && reply
                        .media_type()
                        .is_some_and(|media| media.subtype() == mime::JSON) =>
            {
                let mut failure = Failure::upstream(
                    "the reply is not valid JSON, so it is not known whether the call succeeded",
                );
                failure.status = Some(reply.status.as_u16());
                failure.details = redactions
                    .is_empty()
                    .then(|| clip(&masker.for_failures().text(text), 500).into());
                Err(failure)
            }
            Data::Text(_) | Data::Bytes { .. } if !redactions.is_empty() => Err(Failure::new(
                ErrorCode::PermissionDenied,
                "the reply is not JSON, so the fields that this role must not see cannot be removed",
            )),
            _ => Ok(data),
        };
    }
    if succeeded && rules.is_none() && redactions.is_empty() {
        return Ok(data);
    }
    let mut body = data.into_value().or_else(|failure| {
        if succeeded {
            Err(failure)
        } else {
            Ok(Value::Null)
        }
    })?;
    let no_rules = ResponseRules::default();
    let rules = rules.unwrap_or(&no_rules);
    let holds = |rule: &Expr| rule.eval(&body, reply).is_ok_and(|value| is_truthy(&value));
    let named = rules
        .errors
        .iter()
        .find(|(_, rule)| holds(rule))
        .map(|(code, _)| *code);
    let is_ok = succeeded && named.is_none() && rules.ok.as_ref().is_none_or(holds);
    redact(&mut body, redactions);
    if is_ok {
        let Some(data) = &rules.data else {
            return Ok(Data::Json(body));
        };
        let mut value = data
            .eval(&body, reply)
            .map_err(|cause| Failure::mapping(format!("`response.data`: {cause}")))?;
        masker.value(&mut value);
        return Ok(Data::Json(value));
    }
    masker.for_failures().value(&mut body);
    if body.is_string() && !redactions.is_empty() {
        body = Value::Null;
    }
    let stated = rules
        .message
        .as_ref()
        .and_then(|rule| rule.eval(&body, reply).ok())
        .filter(is_truthy);
    let reason = stated
        .map(|reason| plain(&reason).into_owned())
        .or_else(|| usual_reason(&body));
    let lead = if succeeded {
        "the API reported a failure".to_owned()
    } else {
        format!("the API answered {}", reply.status)
    };
    let message = reason.map_or(lead.clone(), |reason| {
        format!("{lead}: {}", clip(&reason, 500))
    });
    let mut failure = Failure::new(named.unwrap_or_else(|| code_of(reply)), message);
    failure.status = Some(reply.status.as_u16());
    failure.retry_after = retry_after(reply);
    failure.is_transient = may_pass(failure.code);
    failure.details = (!body.is_null())
        .then(|| serde_json::from_str(&fit(&body.to_string(), MAX_DETAILS_BYTES).0).ok())
        .flatten();
    Err(failure)
}

fn code_of(reply: &Reply) -> ErrorCode {
    // RFC 6750: a challenge that names no error asks for a token that was not sent.
    let wants_a_token =
        |challenge: String| challenge.starts_with("Bearer") && !challenge.contains("error=");
    match reply.status.as_u16() {
        400 if reply.header("www-authenticate").is_some_and(wants_a_token) => {
            ErrorCode::AuthRequired
        }
        400 | 405 | 406 | 411 | 413..=416 | 422 | 428 => ErrorCode::ValidationError,
        401 => ErrorCode::AuthRequired,
        403 if reply
            .header("x-csrf-token")
            .is_some_and(|word| word.eq_ignore_ascii_case("required")) =>
        {
            ErrorCode::AuthRequired
        }
        403 if reply.header("retry-after").is_some()
            || reply.header("x-ratelimit-remaining").as_deref() == Some("0") =>
        {
            ErrorCode::RateLimitExceeded
        }
        402 | 403 => ErrorCode::PermissionDenied,
        404 | 410 => ErrorCode::ResourceNotFound,
        408 | 504 => ErrorCode::Timeout,
        409 | 412 | 423 => ErrorCode::Conflict,
        429 => ErrorCode::RateLimitExceeded,
        502 | 503 => ErrorCode::ServiceUnavailable,
        _ => ErrorCode::UpstreamError,
    }
}

fn usual_reason(body: &Value) -> Option<String> {
    const PLACES: [&str; 9] = [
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
    let text = body
        .as_str()
        .filter(|text| !text.trim_start().starts_with('<'));
    text.or_else(|| {
        PLACES
            .iter()
            .find_map(|place| body.pointer(place)?.as_str())
    })
    .map(|reason| reason.trim().to_owned())
}

/// In seconds, from a number or a date.
fn retry_after(reply: &Reply) -> Option<u64> {
    let stated = reply.header("retry-after")?;
    let until = || {
        Some(
            httpdate::parse_http_date(&stated)
                .ok()?
                .duration_since(SystemTime::now())
                .map_or(0, |wait| wait.as_secs() + 1),
        )
    };
    stated
        .parse::<f64>()
        .ok()
        .map(|seconds| seconds.ceil() as u64)
        .or_else(until)
}
