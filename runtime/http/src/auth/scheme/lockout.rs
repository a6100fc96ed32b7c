//! Keeps a wrong password from locking the account.
//!
//! With Digest and NTLM every request is a login, and a directory locks an account after a few that
//! fail. So calls take turns until the password has worked once, and a refused one gets a rest.
//!
//! On a shared login, one caller's refusals may only mean that a resource is closed. So their rest
//! leaves the others one more try elsewhere, which shows whether the password is still right.

use http::StatusCode;
use jiff::Timestamp;
use parking_lot::Mutex;
use tenon_bundle::ErrorCode;
use tenon_engine::{Cause, Failure};

use crate::{auth::renewal::end_of_rest, net::Incoming};

/// A password that has worked is given more tries, since some servers answer 401 to a user who may
/// not see one resource.
const REFUSALS_ONCE_PROVEN: usize = 3;

/// How a challenge and its answer ended.
pub(super) enum ChallengeOutcome {
    /// With the server's reply to the request itself.
    Answered(Box<Incoming>),
    /// The server took the answer for wrong.
    Refused,
}

impl From<Incoming> for ChallengeOutcome {
    fn from(incoming: Incoming) -> Self {
        Self::Answered(Box::new(incoming))
    }
}

#[derive(Default)]
pub(super) struct Lockout {
    record: Mutex<Attempts>,
    turn: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct Attempts {
    has_worked: bool,
    /// The caller and the path of each refusal since it last worked.
    refusals: Vec<(String, String)>,
    rests_until: Option<Timestamp>,
}

impl Attempts {
    fn is_trusted(&self) -> bool {
        self.has_worked && self.refusals.is_empty()
    }

    fn holds_back(&self, caller: &str, path: &str) -> bool {
        let is_resting = self.rests_until.is_some_and(|end| end > Timestamp::now());
        let has_a_try_left = self.has_worked && self.refusals.len() == REFUSALS_ONCE_PROVEN;
        let is_known = |(who, what): &(String, String)| who == caller || what == path;
        is_resting && (!has_a_try_left || self.refusals.iter().any(is_known))
    }
}

impl Lockout {
    /// Runs `handshake`, unless the password is resting.
    pub async fn guard(
        &self,
        caller: &str,
        path: &str,
        handshake: impl Future<Output = Result<ChallengeOutcome, Failure>>,
    ) -> Result<Incoming, Failure> {
        let mut turn = Some(self.turn.lock().await);
        if self.record.lock().is_trusted() {
            turn.take();
        }
        if self.record.lock().holds_back(caller, path) {
            return Err(refused("; they are not tried again for 15 minutes"));
        }
        let outcome = handshake.await?;
        let mut record = self.record.lock();
        let ChallengeOutcome::Answered(incoming) = outcome else {
            record.refusals.push((caller.to_owned(), path.to_owned()));
            if !record.has_worked || record.refusals.len() >= REFUSALS_ONCE_PROVEN {
                record.rests_until = Some(end_of_rest());
            }
            return Err(refused(""));
        };
        if incoming.head.status != StatusCode::UNAUTHORIZED {
            record.has_worked = true;
            record.refusals.clear();
            record.rests_until = None;
        }
        Ok(*incoming)
    }
}

/// Not `LoginRefused`, which would have the login renewed and the password tried again.
fn refused(more: &str) -> Failure {
    let message = format!("the server refused the user name and password{more}");
    let mut failure = Failure::new(ErrorCode::AuthRequired, message)
        .because(Cause::ApiRefused)
        .hint("Check them, and log in again.");
    failure.status = Some(StatusCode::UNAUTHORIZED.as_u16());
    failure
}
