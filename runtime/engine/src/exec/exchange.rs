//! One request's exchange with the backend, with its retries.
//!
//! The rule that matters: a request is sent again only while the journal says that it wrote nothing.

use std::time::Duration;

use serde_json::Value;
use tenon_bundle::{Effect, ErrorCode, Request, Step, graphql::Aliases};
use tokio::time::Instant;

use super::Execution;
use crate::{
    Answer, Cause, Failure, Written,
    answer::{Data, Note, json::fields_of, redact_with_aliases},
    backend::{Draft, Prepared},
};

const MAX_ATTEMPTS: u32 = 3;
const FIRST_BACKOFF: Duration = Duration::from_millis(200);

/// The whole reply, still in its envelope, without the fields that the role must not see.
pub(super) async fn exchange(
    execution: &Execution<'_>,
    draft: &Draft<'_>,
) -> Result<Answer, Failure> {
    let journal = execution.scope.journal;
    let mut already_renewed = false;
    let mut attempts = 0;
    loop {
        attempts += 1;
        journal.begin_request();
        let mut prepared = execution.backend.prepare(draft, &execution.scope).await?;
        let failure = match attempt(execution, prepared.as_mut()).await {
            Ok(answer) => return redacted(execution, draft, answer),
            Err(failure) => with_redacted_details(execution, draft, failure),
        };
        let written = journal.current_write();
        if matches!(failure.cause, Cause::LoginRefused | Cause::LoginSuspected) {
            if already_renewed || written == Written::Done {
                return Err(failure);
            }
            prepared.renew_login(failure.clone()).await?;
            already_renewed = true;
            if written == Written::Maybe {
                let message = format!(
                    "{failure}; the login has been renewed, and the write was not sent again"
                );
                return Err(Failure::new(ErrorCode::OutcomeUnknown, message));
            }
        } else if draft.step.effect != Effect::Read {
            return Err(failure);
        } else {
            match pause_before_retry(execution, &failure, attempts) {
                Some(pause) => tokio::time::sleep(pause).await,
                None => return Err(as_failed_read(failure)),
            }
        }
    }
}

async fn attempt(
    execution: &Execution<'_>,
    prepared: &mut (dyn Prepared + '_),
) -> Result<Answer, Failure> {
    let scope = &execution.scope;
    scope.guard.check(prepared.intent())?;
    let _turn = execution
        .connector()
        .throttle
        .enter(scope.deadline.end())
        .await?;
    scope.guard.record(prepared.intent()).await?;
    prepared.send().await
}

fn redacted(
    execution: &Execution<'_>,
    draft: &Draft<'_>,
    mut answer: Answer,
) -> Result<Answer, Failure> {
    let redactions = execution.scope.redactions;
    if redactions.is_empty() || matches!(answer.data, Data::Empty(_)) {
        return Ok(answer);
    }
    if !answer.data.is_json() {
        return Err(Failure::new(
            ErrorCode::PermissionDenied,
            "the reply is not JSON, so the fields that this role must not see cannot be removed",
        ));
    }
    let mut body = answer.data.into_value()?;
    redact_with_aliases(&mut body, redactions, &aliases_in(draft));
    answer.data = Data::Json(body);
    Ok(answer)
}

/// A refusal may come with data. The backend has redacted that by its keys alone.
fn with_redacted_details(
    execution: &Execution<'_>,
    draft: &Draft<'_>,
    mut failure: Failure,
) -> Failure {
    let redactions = execution.scope.redactions;
    if !redactions.is_empty()
        && let Some(details) = &mut failure.details
    {
        redact_with_aliases(details, redactions, &aliases_in(draft));
    }
    failure
}

/// Those of the step's GraphQL document, or of one that the caller passes as `query`.
fn aliases_in(draft: &Draft<'_>) -> Aliases {
    let document = match &draft.step.request {
        Request::Graphql(request) => Some(request.document.as_str()),
        _ => (draft.inputs.body.as_ref()).and_then(|body| body.get("query")?.as_str()),
    };
    document.map(Aliases::of).unwrap_or_default()
}

/// What `response.data` picks from a reply. Nothing, if the whole reply is the data.
pub(super) fn inside_envelope(
    execution: &Execution<'_>,
    step: &Step,
    answer: &Answer,
) -> Result<Option<Data>, Failure> {
    let inner = step.response.as_ref().and_then(|rules| rules.data.as_ref());
    let Some(inner) = inner.filter(|_| answer.data.is_json()) else {
        return Ok(None);
    };
    let picked = answer.data.pick(inner, &answer.head);
    let mut picked =
        picked.map_err(|cause| Failure::mapping(format!("`response.data`: {cause}")))?;
    // An expression can read a header, which nothing has masked yet.
    if let Data::Json(value) = &mut picked {
        execution.scope.journal.masker().value(value);
    }
    Ok(Some(picked))
}

/// A note, if `response.data` names a field that the reply lacks, while others hold data.
pub(super) fn missed_envelope(step: &Step, whole: &Data, inner: Option<&Data>) -> Option<Note> {
    let json = match (whole, inner?) {
        (Data::Raw(json), Data::Raw(inner)) if inner == "null" => json,
        (Data::Raw(json), Data::Json(Value::Null)) => json,
        _ => return None,
    };
    let expr = step.response.as_ref()?.data.as_ref()?.to_string();
    let mut names = Vec::new();
    for (name, field) in fields_of(json) {
        if expr.starts_with(&*name) {
            return None;
        } else if field.len() > 2 && field.starts_with(['[', '{']) {
            names.push(name);
        }
    }
    (!names.is_empty()).then(|| {
        let names = names.join("`, `");
        Note::Mapping(format!(
            "`response.data` (`{expr}`) is not in this reply, which has data in `{names}`."
        ))
    })
}

/// Nothing, if the read is not worth trying again or there is no time to.
fn pause_before_retry(
    execution: &Execution<'_>,
    failure: &Failure,
    attempts: u32,
) -> Option<Duration> {
    if !failure.is_transient || attempts >= MAX_ATTEMPTS {
        return None;
    }
    let jitter = 0.25 + fastrand::f64() / 2.0;
    let backoff = FIRST_BACKOFF.mul_f64(f64::from(1 << attempts) * jitter);
    let pause = backoff.max(Duration::from_secs(failure.retry_after.unwrap_or(0)));
    let time_left = execution.scope.deadline.end() - Instant::now();
    (pause < time_left.saturating_sub(FIRST_BACKOFF)).then_some(pause)
}

/// A read that broke off changed nothing, so its outcome is no mystery.
fn as_failed_read(failure: Failure) -> Failure {
    if failure.code == ErrorCode::OutcomeUnknown {
        return failure.recoded(ErrorCode::ServiceUnavailable);
    }
    failure
}
