//! Waits while the person signs in with a browser, and decides when they are done.

use std::{any::Any, time::Duration};

use anyhow::Result;
use tenon_bundle::AuthMethod;
use tenon_engine::Person;
use tenon_http::{
    HttpBackend,
    browser::{Sight, SignInSite, SignInWindow, Stage},
};
use tenon_profiles::Login;
use tokio::time::{Instant, sleep_until};

use super::{Attempt, Trial, trial};
use crate::ui;

/// A page that passes the browser on does so sooner than this.
const SETTLED: Duration = Duration::from_millis(600);
/// Some sign-ins end at a portal. Most pages elsewhere are only on the way.
const SETTLED_ELSEWHERE: Duration = Duration::from_secs(3);

/// What came of trying what the browser holds.
pub enum SignInProgress<T> {
    Done(T),
    /// With the reason, for a person who has said that they are done.
    NotYet(String),
}

/// Shows `site` until `try_it` is content. That is given each new state of the site's own pages,
/// and is told whether the person has said that they are done.
pub async fn sign_in<T>(
    site: &SignInSite,
    (person, patience): (&dyn Person, Duration),
    instruction: &str,
    try_it: impl AsyncFnMut(&Sight, bool) -> Result<SignInProgress<T>>,
) -> Result<T> {
    let mut window = SignInWindow::show(site).await?;
    ui::tell(format_args!(
        "A browser has opened at {}. {instruction}",
        tenon_http::origin_of(&site.page)
    ));
    let outcome = watch(&mut window, person, patience, try_it).await;
    window.close().await;
    outcome
}

async fn watch<T>(
    window: &mut SignInWindow<'_>,
    person: &dyn Person,
    patience: Duration,
    mut try_it: impl AsyncFnMut(&Sight, bool) -> Result<SignInProgress<T>>,
) -> Result<T> {
    let give_up = Instant::now() + patience;
    let mut says_so = false;
    let mut tried = None;
    let mut last_reason = None;
    loop {
        let sight = tokio::select! {
            sight = window.look() => sight?,
            _ = person.pasted(), if !says_so => {
                (says_so, tried) = (true, None);
                continue;
            }
            () = sleep_until(give_up) => return Err(out_of_time(patience, last_reason)),
        };
        if let Stage::Unreachable(fault) = &sight.stage {
            last_reason = Some(format!("the browser could not reach the page ({fault})"));
        }
        if tried == Some(sight.changes) || !is_worth_trying(&sight, says_so) {
            continue;
        }
        tried = Some(sight.changes);
        let reason = if sight.holds_anything() {
            match try_it(&sight, says_so).await? {
                SignInProgress::Done(done) => return Ok(done),
                SignInProgress::NotYet(reason) => reason,
            }
        } else {
            "the browser has no cookie or token for the API".to_owned()
        };
        if std::mem::take(&mut says_so) {
            let reason = ui::harmless(&reason);
            ui::tell(format_args!(
                "Not signed in yet: {reason}. Go on in the browser, then press Enter again."
            ));
        }
        last_reason = Some(reason);
    }
}

/// A request of Tenon's in the middle of a sign-in could start another, and spoil the first.
fn is_worth_trying(sight: &Sight, says_so: bool) -> bool {
    match sight.stage {
        Stage::Loading => false,
        Stage::Home | Stage::Refused => sight.still_for >= SETTLED,
        Stage::AsksForPassword => says_so,
        Stage::Elsewhere | Stage::Unreachable(_) => says_so && sight.still_for >= SETTLED_ELSEWHERE,
    }
}

fn out_of_time(patience: Duration, last_reason: Option<String>) -> anyhow::Error {
    let seconds = patience.as_secs_f64();
    let mut message = format!("the sign-in was not done within {seconds} seconds");
    if let Some(reason) = last_reason {
        message += &format!(": {reason}");
    }
    ui::problem(
        ui::harmless(&message),
        "run the command again; `tenon login` takes a longer --timeout, and any earlier login is still in place",
    )
}

impl Attempt<'_> {
    /// Only an HTTP connector has pages to sign in at.
    pub fn http(&self) -> Option<&HttpBackend> {
        let backend: &dyn Any = self.backend.as_ref();
        backend.downcast_ref()
    }

    fn sign_in_site(&self, method: &AuthMethod) -> Result<SignInSite> {
        let Some(http) = self.http() else {
            let message = format!("`{}` has no page to sign in at", self.connector().name());
            return Err(ui::problem(message, "log in without --method"));
        };
        Ok(SignInSite::of(http.api(), method)?)
    }

    /// Completes `begun` with the person's sign-in, and tries it.
    pub(super) async fn in_a_browser(
        &self,
        method: &AuthMethod,
        mut begun: Login,
        person: (&dyn Person, Duration),
    ) -> Result<(Login, Trial)> {
        let site = self.sign_in_site(method)?;
        let (name, subject) = (self.connector().name(), self.wishes.subject);
        if let Ok(Some(earlier)) = self.engine.store.login(name, subject).await {
            begun.browser.clone_from(&earlier.browser);
        }
        let has_check = trial::check_for(self.connector(), method).is_some();
        let instruction = if has_check {
            "Sign in there as usual. The window closes when the login works; if it stays, press Enter here."
        } else {
            "Sign in there as usual, then press Enter here."
        };
        let try_it = async |sight: &Sight, says_so: bool| {
            if !has_check && !says_so {
                return Ok(SignInProgress::NotYet("Enter was not pressed".to_owned()));
            }
            let may_be_done = says_so && sight.stage != Stage::AsksForPassword;
            if !has_check && !may_be_done {
                return Ok(SignInProgress::NotYet(
                    "the page asks for a password".to_owned(),
                ));
            }
            let login = sight.fill(&site, begun.clone());
            Ok(match self.tried(method, login, person).await {
                Ok((_, Trial::Inconclusive(failure))) if !may_be_done => {
                    SignInProgress::NotYet(format!("the check failed: {failure}"))
                }
                Ok(done) => SignInProgress::Done(done),
                Err(refusal) => SignInProgress::NotYet(refusal.to_string()),
            })
        };
        sign_in(&site, person, instruction, try_it).await
    }

    /// Stores the session of a sign-in that was made for the connector's spec. Says whether it was
    /// one that the API takes too.
    pub async fn adopt(
        &self,
        method: &AuthMethod,
        sight: &Sight,
        person: (&dyn Person, Duration),
    ) -> Result<bool> {
        let login = sight.fill(&self.sign_in_site(method)?, self.begin(method).await?);
        let has_headers = login
            .browser
            .as_ref()
            .is_some_and(|it| !it.headers.is_empty());
        if login.cookies.is_empty() && !has_headers {
            return Ok(false);
        }
        let had_key = self.engine.store.key().await?.is_some();
        let (login, trial) = self.tried(method, login, person).await?;
        self.keep(login, trial, had_key).await?;
        Ok(true)
    }
}
