//! Tries a new login against the API before it replaces the stored one.

use serde_json::Value;
use tenon_bundle::{AuthMethod, ErrorCode};
use tenon_engine::{CallContext, Caller, Connector, Failure};
use tenon_profiles::Login;

use super::Attempt;
use crate::ui;

/// What came of trying a login that the API did not refuse.
pub enum Trial {
    Passed,
    /// There is no request that would tell.
    NotTried,
    /// The request failed for some other reason.
    Inconclusive(Failure),
}

/// Whether a login of this method has been accepted by the time that it is complete.
fn is_accepted(method: &AuthMethod) -> bool {
    method.oauth().is_some() || method.request.is_some()
}

/// The tool that tries a login of this method, and its arguments.
pub fn check_for(connector: &Connector, method: &AuthMethod) -> Option<(String, Value)> {
    let manifest = &connector.bundle.manifest;
    // A machine's login may be good and be nobody, so the spec's read judges only an untried one.
    if is_accepted(method) {
        manifest.check.clone()
    } else {
        manifest.check_or_who_am_i()
    }
}

/// Fails only if the API refuses the login. An API that is down says nothing about it.
pub async fn try_login(
    attempt: &Attempt<'_>,
    method: &AuthMethod,
    login: &mut Login,
) -> anyhow::Result<Trial> {
    let Attempt {
        backend, engine, ..
    } = attempt;
    let (connector, subject) = (attempt.connector(), attempt.wishes.subject);
    let check = check_for(connector, method);
    let outcome = match &check {
        Some(check) => {
            backend.put_on_trial(Some(login.clone()));
            let outcome = run_check(attempt, check).await;
            if let Some(tried) = backend.put_on_trial(None) {
                *login = tried;
            }
            outcome.map(|()| true)
        }
        // Its provider has just accepted it.
        None if is_accepted(method) => Ok(true),
        None => backend.try_login(login).await,
    };
    // Many APIs answer a bad token with 403, but so do others a good one that lacks the check's
    // scope. Such a token is let in only where it replaces nothing.
    let stored = engine.store.login_summary(connector.name(), subject).await;
    let has_one_to_lose = matches!(stored, Ok(Some(_)));
    let is_worse = match &outcome {
        Err(failure) if has_one_to_lose => is_worse_than_stored(attempt, &check, failure).await,
        _ => false,
    };
    match outcome {
        Err(failure) if is_worse => Err(ui::problem(
            ui::harmless(&format!("the login was not accepted: {failure}")),
            format!(
                "the earlier login is still in place; if the new one is right, run `{}` first",
                connector.command("logout")
            ),
        )),
        Err(failure) if failure.code == ErrorCode::AuthRequired => Err(ui::problem(
            ui::harmless(&format!("the login was not accepted: {failure}")),
            "check what you entered, and log in again; any earlier login is still in place",
        )),
        Err(failure) => Ok(Trial::Inconclusive(failure)),
        Ok(true) => Ok(Trial::Passed),
        Ok(false) => Ok(Trial::NotTried),
    }
}

/// APIs refuse a token in every way, with a 400, a 500 or inside a 200. That the stored login
/// passes the same check shows that the new one is the cause.
async fn is_worse_than_stored(
    attempt: &Attempt<'_>,
    check: &Option<(String, Value)>,
    failure: &Failure,
) -> bool {
    match (failure.code, failure.status, check) {
        (ErrorCode::PermissionDenied, Some(403), _) => true,
        (ErrorCode::AuthRequired, ..) | (_, None, _) | (.., None) => false,
        (.., Some(check)) => !failure.is_transient && run_check(attempt, check).await.is_ok(),
    }
}

/// With the login that is on trial, or else the stored one.
async fn run_check(
    attempt: &Attempt<'_>,
    (tool, arguments): &(String, Value),
) -> Result<(), Failure> {
    let caller = Caller {
        subject: attempt.wishes.subject.to_owned(),
        role: None,
        ticket: None,
    };
    let arguments = arguments.as_object().cloned().unwrap_or_default();
    let context = CallContext::default();
    let outcome = attempt.engine.call(&caller, tool, arguments, &context);
    outcome.await.map(drop)
}
