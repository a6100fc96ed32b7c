//! Runs one case through the real pipeline, with the case in place of the network.

use std::{collections::VecDeque, sync::Arc};

use anyhow::{Result, bail};
use parking_lot::Mutex;
use tenon_bundle::{
    Bundle, ErrorCode,
    text::{counted, plain},
};
use tenon_engine::{CallContext, Caller, Connector, Failure, Mount, Options, store::FileStore};
use tenon_http::{Exchange, Outgoing, Reply};
use tenon_profiles::{ConnectorSettings, Policy, Profile};

use super::case::{BASE_URL, Case, Interaction, as_value};
use crate::app::engine::Backends;

/// Answers each request from the case, and remembers the first that is not as expected.
struct Replayer {
    waiting: Mutex<VecDeque<Interaction>>,
    fault: Mutex<Option<anyhow::Error>>,
}

impl Replayer {
    fn reply_to(&self, request: &Outgoing) -> Result<Reply> {
        let Some(expected) = self.waiting.lock().pop_front() else {
            let Outgoing { method, url, .. } = request;
            bail!("an extra request was made: {method} {url}");
        };
        expected.request.check(request)?;
        expected.reply.to_reply()
    }
}

impl Exchange for Replayer {
    fn replaces_the_network(&self) -> bool {
        true
    }

    fn replay(&self, request: &Outgoing) -> Option<Result<Reply, Failure>> {
        match self.reply_to(request) {
            Ok(reply) => Some(Ok(reply)),
            Err(fault) => {
                self.fault.lock().get_or_insert(fault);
                let message = "the request is not the expected one";
                Some(Err(Failure::new(ErrorCode::InternalError, message)))
            }
        }
    }
}

/// Says why the case fails, if it does. Handles and links are kept in the `scratch` profile.
pub async fn replay(
    case: &Case,
    bundle: Bundle,
    mut settings: ConnectorSettings,
    scratch: &Profile,
) -> Result<()> {
    settings.base_url = Some(BASE_URL.to_owned());
    for (name, value) in &case.vars {
        settings
            .vars
            .insert(name.clone(), plain(value).into_owned());
    }
    let mount = Mount {
        name: "test".to_owned(),
        settings,
        ..Mount::default()
    };
    let replayer = Arc::new(Replayer {
        waiting: Mutex::new(case.exchanges.clone().into()),
        fault: Mutex::default(),
    });
    let mut policy = Policy::default();
    policy.audit.enabled = false;
    let store = Arc::new(FileStore::new(scratch, &policy));
    let engine = Backends::new(store).recorded_by(replayer.clone()).engine(
        vec![Connector::new(bundle, mount)],
        Options::default(),
        policy,
    );
    let caller = Caller {
        subject: "local".to_owned(),
        role: None,
        ticket: None,
    };

    let outcome = engine
        .call(
            &caller,
            &case.tool,
            case.arguments.clone(),
            &CallContext::default(),
        )
        .await;
    if let Some(fault) = replayer.fault.lock().take() {
        return Err(fault);
    }
    case.check(outcome.map(as_value))?;
    match replayer.waiting.lock().len() {
        0 => Ok(()),
        left => bail!("{} never made", counted(left, "expected request")),
    }
}
