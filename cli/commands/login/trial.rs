//! Tries a new login against the API before it replaces the stored one.

use tenon_bundle::{AuthMethod, ErrorCode};
use tenon_profiles::Login;
use tenon_runtime::{Caller, Connector, Engine};
use tokio_util::sync::CancellationToken;

use crate::ui;

/// Fails only if the API refuses the login. An API that is down says nothing about it.
pub async fn try_login(
    engine: &Engine,
    connector: &Connector,
    method: &AuthMethod,
    login: &mut Login,
    subject: &str,
) -> anyhow::Result<()> {
    let outcome = match &connector.bundle.manifest.check {
        Some((tool, arguments)) => {
            let caller = Caller {
                subject: subject.to_owned(),
                role: None,
                ticket: None,
            };
            let arguments = arguments.as_object().cloned().unwrap_or_default();
            let cancel = CancellationToken::new();
            let call = engine.call(&caller, tool, arguments, &cancel);
            connector.with_login_on_trial(login, call).await.map(drop)
        }
        // Its provider has just accepted it.
        None if method.oauth().is_some() || method.request.is_some() => Ok(()),
        None => connector.try_challenge(login).await.map(say_if_untried),
    };
    // Many APIs answer a bad token with 403, but so do others a good one that lacks the check's
    // scope. Such a token is let in only where it replaces nothing.
    let stored = engine.store.login_summary(connector.name(), subject).await;
    let has_one_to_lose = matches!(stored, Ok(Some(_)));
    match outcome {
        Err(failure)
            if failure.status == Some(403)
                && failure.code == ErrorCode::PermissionDenied
                && has_one_to_lose =>
        {
            Err(ui::problem(
                ui::harmless(&format!("the login was not accepted: {failure}")),
                format!(
                    "the earlier login is still in place; if the new one is right, run `{}` first",
                    connector.command("logout")
                ),
            ))
        }
        Err(failure) if failure.code == ErrorCode::AuthRequired => Err(ui::problem(
            ui::harmless(&format!("the login was not accepted: {failure}")),
            "check what you entered, and log in again; any earlier login is still in place",
        )),
        Err(failure) => {
            let warning = format!("the login is kept, but could not be tried: {failure}");
            ui::warn(ui::harmless(&warning));
            Ok(())
        }
        Ok(()) => Ok(()),
    }
}

fn say_if_untried(was_tried: bool) {
    if !was_tried {
        ui::tell("The login was not tried, since the connector names no `check`.");
    }
}
