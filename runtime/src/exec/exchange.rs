//! One request's exchange with the API, with its login and its retries.
//!
//! The rule that matters: a request is sent again only while the journal says that it wrote nothing.

use std::{sync::Arc, time::Duration};

use tenon_bundle::{Effect, ErrorCode};
use tokio::time::Instant;

use super::{
    Execution,
    answer::{self, Answer},
    hop::CallRoute,
    prepare::{Draft, LoginParts, prepare},
};
use crate::{
    Cause, Failure,
    auth::{Session, Signer},
    error::Written,
    net,
};

const MAX_ATTEMPTS: u32 = 3;
const FIRST_BACKOFF: Duration = Duration::from_millis(200);

pub(super) async fn exchange(
    execution: &Execution<'_>,
    draft: &Draft<'_>,
) -> Result<Answer, Failure> {
    let mut session = None;
    if !execution.options.skip_logins {
        session = execution.logins.session(execution.account()).await?;
    }
    execution.require_own_login(session.as_ref())?;
    let mut already_renewed = false;
    let mut attempts = 0;
    loop {
        attempts += 1;
        let failure = match attempt(execution, draft, session.as_ref()).await {
            Ok(answer) => return Ok(answer),
            Err(failure) => failure,
        };
        let written = execution.journal.current_write();
        if matches!(failure.cause, Cause::LoginRefused | Cause::LoginSuspected) {
            let is_on_trial = session.as_ref().is_some_and(|it| it.is_on_trial());
            if already_renewed || is_on_trial || written == Written::Done {
                return Err(failure);
            }
            let Some(refused) = &session else {
                return Err(failure);
            };
            session = Some(renew(execution, refused, &failure).await?);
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

/// Sends the request once, and leaves in the journal how far its write got.
async fn attempt(
    execution: &Execution<'_>,
    draft: &Draft<'_>,
    session: Option<&Arc<Session>>,
) -> Result<Answer, Failure> {
    let journal = execution.journal;
    journal.begin_request();
    let server = execution.server(draft.step)?;
    let signer = session.map(|session| Signer::new(execution.logins, session));
    let mut login = LoginParts::None;
    if let Some(signer) = &signer {
        journal.add_secrets(&signer.session.masker());
        if signer.session.may_go_to(server) {
            login = LoginParts::Real(signer);
        }
    }
    let prepared = prepare(execution, draft, login)?;
    let throttle = &execution.connector.throttle;
    let _turn = throttle.enter(execution.deadline.end()).await?;
    execution.guard.record(&prepared).await?;

    let mut route = CallRoute::new(execution, draft, signer.as_ref());
    let (arrival, url) = net::follow(&mut route, prepared.request).await?;
    journal.set_status(arrival.reply.status);
    let answer = answer::read(execution, draft, &route, arrival, url);
    if draft.step.effect != Effect::Read {
        let failure = answer.as_ref().err();
        let before = journal.current_write();
        journal.set_current_write(how_far_the_write_got(
            failure,
            route.carries_the_write,
            before,
        ));
    }
    match answer {
        Err(failure)
            if route.forbidden_to_a_stranger && failure.code == ErrorCode::PermissionDenied =>
        {
            Err(failure.recoded(ErrorCode::AuthRequired))
        }
        other => other,
    }
}

/// `answers_the_write` is false when the reply is from a page that the write redirected to. Then
/// `before` is what that redirect said.
fn how_far_the_write_got(
    failure: Option<&Failure>,
    answers_the_write: bool,
    before: Written,
) -> Written {
    let Some(failure) = failure else {
        return Written::Done;
    };
    match failure.cause {
        Cause::LoginSuspected => Written::Maybe,
        _ if !answers_the_write => before,
        Cause::ReplyUnclear => Written::Maybe,
        // A crash or a gateway's error does not say whether the work was done.
        Cause::ApiRefused
            if matches!(failure.status, Some(500 | 502 | 504 | 520..=528 | 598..)) =>
        {
            Written::Maybe
        }
        Cause::ApiRefused | Cause::LoginRefused => Written::Nothing,
        // The API accepted it, and then its reply was withheld or did not fit.
        _ => Written::Done,
    }
}

/// A newer login, or else the refusal with the reason why there is none.
async fn renew(
    execution: &Execution<'_>,
    refused: &Arc<Session>,
    refusal: &Failure,
) -> Result<Arc<Session>, Failure> {
    let mut refusal = refusal.clone();
    let servers = execution.connector.servers()?;
    if !servers.all().any(|server| refused.may_go_to(server)) {
        refusal.message += "; the stored login is for another address, and was not sent";
        return Err(refusal);
    }
    match execution.logins.renew(refused).await {
        Err(cause) if cause.code == ErrorCode::AuthRequired => {
            refusal.message += &format!("; {cause}");
            Err(refusal)
        }
        renewed => renewed,
    }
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
    let time_left = execution.deadline.end() - Instant::now();
    (pause < time_left.saturating_sub(FIRST_BACKOFF)).then_some(pause)
}

/// A read that broke off changed nothing, so its outcome is no mystery.
fn as_failed_read(failure: Failure) -> Failure {
    if failure.code == ErrorCode::OutcomeUnknown {
        return failure.recoded(ErrorCode::ServiceUnavailable);
    }
    failure
}
