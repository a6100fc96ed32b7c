//! Renews a browser login with no window. That works while the identity provider still knows the
//! browser, and sends it straight back.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use tenon_bundle::{AuthMethod, ErrorCode};
use tenon_engine::{Cause, Failure};
use tenon_profiles::{BrowserSession, Login};
use tokio::time::timeout;

use super::{Sight, SignInSite, SignInWindow, Stage};
use crate::HttpApi;

/// It leaves a call with the usual deadline the time to say what the person must do.
const PATIENCE: Duration = Duration::from_secs(15);
/// A page that has been still for so long is not about to pass the browser on.
const SETTLED: Duration = Duration::from_secs(1);
/// For a page that looks as if the sign-in had not happened.
const SURELY_SETTLED: Duration = Duration::from_secs(3);
const REST_AFTER_VAIN_RENEWAL: SignedDuration = SignedDuration::from_mins(15);

/// `stale`, with the session that the browser comes back with.
pub(in crate::auth) async fn sign_in_again(
    api: &HttpApi,
    method: &AuthMethod,
    stale: Login,
) -> Result<Login, Failure> {
    let before = stale.browser.clone().unwrap_or_default();
    // A site that welcomes strangers gives them a cookie too, and only a call shows that.
    let age = Timestamp::now().duration_since(stale.obtained_at);
    if before.is_unproven && age < REST_AFTER_VAIN_RENEWAL {
        return Err(needs_the_person());
    }
    let site = SignInSite::of(api, method)?;
    let mut window = SignInWindow::unseen(&site, &before.program).await?;
    let outcome = timeout(PATIENCE, come_back(&mut window, &stale, &before)).await;
    window.close().await;
    let sight = outcome.map_err(|_| needs_the_person().because(Cause::LoginRefused))??;
    let mut login = sight.fill(&site, stale);
    login.browser.get_or_insert_default().is_unproven = true;
    Ok(login)
}

async fn come_back(
    window: &mut SignInWindow<'_>,
    stale: &Login,
    before: &BrowserSession,
) -> Result<Sight, Failure> {
    // A page fetches its token some time after it has loaded.
    let had_a_token = before.headers.iter().any(|it| it.name == "authorization");
    loop {
        let sight = window.look().await?;
        let has_a_token = sight.headers.iter().any(|it| it.name == "authorization");
        let is_complete = sight.holds_anything() && (has_a_token || !had_a_token);
        // Some servers revive the old session rather than start a new one.
        let is_new = !sight.holds_the_same(&stale.cookies, &before.headers);
        let is_surely_settled = sight.still_for >= SURELY_SETTLED;
        match &sight.stage {
            Stage::Home if is_complete && is_new && sight.still_for >= SETTLED => return Ok(sight),
            Stage::Home if is_complete && is_surely_settled => return Ok(sight),
            // A page may always ask for something that this person may not see.
            Stage::Refused if is_complete && is_new && is_surely_settled => return Ok(sight),
            Stage::AsksForPassword if is_surely_settled => {
                return Err(needs_the_person().because(Cause::LoginRefused));
            }
            Stage::Unreachable(fault) if sight.still_for >= SETTLED => {
                let message = format!("the browser could not reach the sign-in page ({fault})");
                return Err(Failure::new(ErrorCode::AuthRequired, message));
            }
            _ => {}
        }
    }
}

fn needs_the_person() -> Failure {
    let message = "the session has ended, and the browser could not sign in again by itself";
    Failure::new(ErrorCode::AuthRequired, message)
}
