//! Tells success from failure: by the status, the protocol, the connector's `response` rules, and
//! failing those by what the body plainly says.

use http::StatusCode;
use tenon_bundle::{ErrorCode, Expr, ResponseRules, is_truthy, text::clip};
use tenon_engine::{
    Cause, Failure,
    answer::{Data, outcome},
};

use super::{
    BodyRefusal, Criteria, Decoded,
    refusal::{code_of_status, refusal},
};
use crate::Reply;

/// The reply with its data masked, or why the call failed.
pub(crate) fn interpret(
    reply: &Reply,
    mut decoded: Decoded,
    criteria: &Criteria<'_>,
) -> Result<Decoded, Failure> {
    let head = Reply {
        status: decoded.status,
        headers: reply.headers.clone(),
        ..Reply::default()
    };
    let status_is_good = head.status.is_success() || head.status == StatusCode::NOT_MODIFIED;
    decoded.data = decoded.data.masked(criteria.masker, &mut decoded.notes);
    if status_is_good && !decoded.data.is_json() {
        check_other_than_json(&decoded.data, reply, criteria)?;
        return Ok(decoded);
    }
    let named_error = criteria
        .rules
        .and_then(|rules| error_named_by(rules, &decoded.data, &head));
    let ok = criteria.rules.and_then(|rules| rules.ok.as_ref());
    if status_is_good
        && ok.is_none()
        && decoded.refusal.is_none()
        && let Some(complaint) = criteria
            .guess_for
            .and_then(|effect| outcome::complaint_in_data(&decoded.data, effect))
    {
        decoded.error_code = complaint.status.map(code_of_status);
        decoded.refusal = Some(BodyRefusal {
            reason: complaint.reason,
            is_unclear: complaint.has_data,
        });
    }
    let rules_agree = named_error.is_none() && ok.is_none_or(|ok| holds(ok, &decoded.data, &head));
    if status_is_good && rules_agree && decoded.refusal.is_none() {
        if ok.is_none()
            && let Some(effect) = criteria.guess_for
            && let Some(warning) = outcome::trouble_in(&decoded.data, effect)
        {
            decoded.notes.add(warning);
        }
        return Ok(decoded);
    }
    Err(refusal(&head, decoded, named_error, criteria))
}

fn holds(rule: &Expr, data: &Data, head: &Reply) -> bool {
    data.eval(rule, head).is_ok_and(|value| is_truthy(&value))
}

fn error_named_by(rules: &ResponseRules, data: &Data, head: &Reply) -> Option<ErrorCode> {
    let (code, _) = rules
        .errors
        .iter()
        .find(|(_, rule)| holds(rule, data, head))?;
    Some(*code)
}

/// Rules work on JSON, so a body that is meant as JSON and is not cannot be judged.
fn check_other_than_json(
    data: &Data,
    reply: &Reply,
    criteria: &Criteria<'_>,
) -> Result<(), Failure> {
    let has_envelope = criteria.rules.is_some_and(|rules| rules.ok.is_some());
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
        if criteria.redactions.is_empty() {
            let masked = criteria.masker.for_failures().text(text);
            failure.details = Some(clip(&masked, 500).into());
        }
        return Err(failure);
    }
    Ok(())
}
