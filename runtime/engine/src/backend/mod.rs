//! What the engine asks of the system behind a connector.
//!
//! A backend prepares a step into an [`Intent`], which the gate judges and records, and sends it for
//! an [`Answer`]. Retries, paging, mappings, redaction and policy are the engine's.

mod deadline;
mod inputs;
mod intent;
mod journal;
mod login;
mod observation;
pub mod urls;

use std::{any::Any, sync::Arc};

use async_trait::async_trait;
pub use deadline::Deadline;
pub use inputs::Inputs;
pub use intent::{Intent, Lookalike, Preview};
pub use journal::{Journal, Progress};
pub use login::{Authenticator, Person};
pub use observation::{Health, Observation};
use serde_json::{Map, Value};
use tenon_bundle::{Location, Plan, Step, Target, route, text::plain};
use url::Url;
use wildmatch::WildMatch;

use crate::{
    Answer, Connector, Failure,
    answer::redact,
    files::{Destination, Uploads},
    mask::Masker,
};

/// The way to one connector's system, with its connections and the logins that are in use.
#[async_trait]
pub trait Backend: Authenticator + Any {
    /// The connector that it serves.
    fn connector(&self) -> &Arc<Connector>;

    /// Where the system is.
    fn address(&self) -> Result<&Url, Failure>;

    /// The places that requests may reach, for people.
    fn endpoints(&self) -> Result<Vec<String>, Failure>;

    /// Checks that the system answers at all, with no login.
    async fn reach(&self) -> Result<(), Failure>;

    /// What the caller's login has captured, without its secrets. Unless it `may_log_in`, it makes no
    /// request for that.
    async fn session_values(
        &self,
        _scope: &CallScope<'_>,
        _may_log_in: bool,
    ) -> Result<Map<String, Value>, Failure> {
        Ok(Map::new())
    }

    /// Makes a request ready to send, with the caller's login.
    async fn prepare<'a>(
        &'a self,
        draft: &'a Draft<'a>,
        scope: &'a CallScope<'a>,
    ) -> Result<Box<dyn Prepared + 'a>, Failure>;

    /// The same request for a person to read. It makes no request, not even to log in.
    async fn preview(&self, draft: &Draft<'_>, scope: &CallScope<'_>) -> Result<Preview, Failure>;

    /// The secrets of the login that `account` has, if any. It makes no request.
    async fn secrets(&self, _account: &str) -> Result<Arc<Masker>, Failure> {
        Ok(Arc::default())
    }

    /// Any checks of its own for `tenon doctor`, made with the profile's login.
    async fn examine(&self) -> Result<Vec<Observation>, Failure> {
        Ok(Vec::new())
    }

    /// Waits for what must not be cut short when the process ends.
    async fn finish(&self) {}
}

/// A request that is ready to send.
#[async_trait]
pub trait Prepared: Send {
    /// What policy judges and the log keeps.
    fn intent(&self) -> &Intent;

    /// Sends it once, and leaves in the journal how far a write got.
    async fn send(&mut self) -> Result<Answer, Failure>;

    /// Gets a newer login after this `refusal`, or gives the refusal back with the reason why not.
    async fn renew_login(&mut self, refusal: Failure) -> Result<(), Failure> {
        Err(refusal)
    }
}

/// One request of a call, before it is encoded.
pub struct Draft<'a> {
    /// The plan of its tool.
    pub plan: &'a Plan,
    /// The step of that plan.
    pub step: &'a Step,
    /// The arguments at their targets, and what the connector supplies.
    pub inputs: Inputs,
    /// Replaces the URL, for a next page.
    pub link: Option<Url>,
    /// Nothing will compute on the reply, so it may be a file or a link.
    pub reply_is_the_result: bool,
}

impl Draft<'_> {
    /// For a remote procedure call, the method that it really calls.
    pub fn remote_method(&self) -> Option<String> {
        let template = self.step.rpc_method()?;
        let filled = route::fill(template, |name| {
            let target = Target::Parameter(Location::Path, name.to_owned());
            Some(plain(self.inputs.get(&target)?).into_owned())
        });
        Some(filled.unwrap_or_else(|_| template.to_owned()))
    }
}

/// What a backend may know of the call that a request belongs to.
pub struct CallScope<'a> {
    /// The caller, where each has a login of their own. Otherwise the profile's login is used.
    pub person: Option<&'a str>,
    /// Who calls, whichever login they use.
    pub caller: &'a str,
    /// The fields that the caller's role must not see.
    pub redactions: &'a [WildMatch],
    /// The files that may be sent.
    pub uploads: &'a Uploads,
    /// Where a reply that is a file goes. Without one, it stays in memory.
    pub downloads: Option<Destination>,
    /// How much of an endless stream is worth gathering.
    pub max_stream_bytes: usize,
    /// To be asked again for each request that the system itself asks for, such as a redirect.
    pub guard: &'a dyn Guard,
    /// What the call has done so far.
    pub journal: &'a Journal,
    /// When it must have answered.
    pub deadline: &'a Deadline,
    /// How far it has got, for whoever waits.
    pub progress: &'a Progress,
}

impl CallScope<'_> {
    /// The subject whose login the requests carry.
    pub fn account(&self) -> &str {
        self.person.unwrap_or("local")
    }

    /// Hides secrets and redacted fields in a value that is not a reply's body.
    pub fn conceal(&self, value: &mut Value) {
        self.journal.masker().value(value);
        redact(value, self.redactions);
    }
}

/// Has the last word on each request.
#[async_trait]
pub trait Guard: Send + Sync {
    /// Refuses a request that the caller may not send, whatever name led to it.
    fn check(&self, intent: &Intent) -> Result<(), Failure>;

    /// Puts a request on record. The engine does so just before it is sent.
    async fn record(&self, intent: &Intent) -> Result<(), Failure>;
}
