//! Tells success from failure: by the status, and by the connector's `response` rules.

use http::StatusCode;
use tenon_bundle::{ErrorCode, Expr, ResponseRules, is_truthy, text::clip};

use super::{Content, Data, Reading, data, redact, refusal::refusal};
use crate::{Cause, Failure, Reply};

/// The reply's data, or why the call failed.
pub(crate) fn interpret(reply: &Reply, reading: &Reading<'_>) -> Result<Content, Failure> {
    let status_is_good = reply.status.is_success() || reply.status == StatusCode::NOT_MODIFIED;
    let content = match data::read(reply, reading) {
        Ok(content) => content,
        Err(failure) if status_is_good => return Err(failure),
        // The status still says what went wrong.
        Err(_) => Data::Empty(reply.status.as_u16()).into(),
    };
    if status_is_good && !content.data.is_json() {
        check_other_than_json(&content.data, reply, reading)?;
        return Ok(content);
    }
    let mut named_error = None;
    let mut rules_agree = true;
    if let Some(rules) = reading.rules {
        named_error = error_named_by(rules, &content.data, reply);
        if let Some(ok) = &rules.ok {
            rules_agree = holds(ok, &content.data, reply);
        }
    }
    if !status_is_good || reading.refusal.is_some() || !rules_agree || named_error.is_some() {
        let mut failure = refusal(reply, content.data, named_error, reading);
        failure.more.extend(content.notes);
        return Err(failure);
    }
    Ok(Content {
        data: unwrap(content.data, reply, reading)?,
        notes: content.notes,
    })
}

fn holds(rule: &Expr, data: &Data, reply: &Reply) -> bool {
    data.eval(rule, reply).is_ok_and(|value| is_truthy(&value))
}

fn error_named_by(rules: &ResponseRules, data: &Data, reply: &Reply) -> Option<ErrorCode> {
    for (code, rule) in &rules.errors {
        if holds(rule, data, reply) {
            return Some(*code);
        }
    }
    None
}

/// The data inside the envelope, without the fields that the role must not see.
fn unwrap(mut data: Data, reply: &Reply, reading: &Reading<'_>) -> Result<Data, Failure> {
    if !reading.redactions.is_empty() {
        let mut body = data.into_value()?;
        redact(&mut body, reading.redactions);
        data = Data::Json(body);
    }
    let Some(inner) = reading.rules.and_then(|rules| rules.data.as_ref()) else {
        return Ok(data);
    };
    let picked = match data {
        Data::Json(value) => inner.eval_owned(value, reply).map(Data::Json),
        other => other.pick(inner, reply),
    };
    let mut picked =
        picked.map_err(|cause| Failure::mapping(format!("`response.data`: {cause}")))?;
    // An expression can read a header, which nothing has masked yet.
    if let Data::Json(value) = &mut picked {
        reading.masker.value(value);
    }
    Ok(picked)
}

/// Rules and redactions work on JSON, so other bodies pass only where neither is needed.
fn check_other_than_json(data: &Data, reply: &Reply, reading: &Reading<'_>) -> Result<(), Failure> {
    let has_envelope = reading.rules.is_some_and(|rules| rules.ok.is_some());
    if let Data::Text(text) = data
        && has_envelope
        && text.starts_with('{')
        && reply
            .media_type()
            .is_some_and(|it| it.subtype() == mime::JSON)
    {
        let message = "the reply is not valid JSON, so it is not known whether the call succeeded";
        let mut failure = Failure::upstream(message).because(Cause::ReplyUnclear);
        failure.status = Some(reply.status.as_u16());
        if reading.redactions.is_empty() {
            let masked = reading.masker.for_failures().text(text);
            failure.details = Some(clip(&masked, 500).into());
        }
        return Err(failure);
    }
    if !reading.redactions.is_empty() && !matches!(data, Data::Empty(_)) {
        return Err(Failure::new(
            ErrorCode::PermissionDenied,
            "the reply is not JSON, so the fields that this role must not see cannot be removed",
        ));
    }
    Ok(())
}
