//! `tenon test --record`: one live call, saved as a case.

use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tenon_profiles::{Policy, write_atomically};
use tenon_runtime::{
    Caller, Connector, Engine, Exchange, Failure, Outgoing, Reply, store::FileStore,
};
use tokio_util::sync::CancellationToken;

use super::{
    Test, as_value,
    case::{ANY, BASE_URL, CannedReply, Case, CaseFile, ExpectedRequest, Interaction},
    folder_of,
};
use crate::{
    context::Context,
    source::Source,
    ui::{self, GOOD},
};

/// Headers that say nothing of the API, or would be wrong for the decoded body.
const NOISE: [&str; 9] = [
    "accept",
    "cache-control",
    "connection",
    "content-encoding",
    "content-length",
    "date",
    "server",
    "transfer-encoding",
    "vary",
];

#[derive(Default)]
struct Recorder(Mutex<Vec<(Outgoing, Reply)>>);

impl Exchange for Recorder {
    fn replay(&self, _: &Outgoing) -> Option<Result<Reply, Failure>> {
        None
    }

    fn observe(&self, request: &Outgoing, reply: &Reply) {
        let mut seen = self.0.lock();
        // A request that was repeated after a renewal counts once: a replay has no login to renew.
        seen.pop_if(|(last, _)| {
            last.url == request.url && last.method == request.method && last.body == request.body
        });
        seen.push((request.clone(), reply.clone()));
    }
}

impl Test {
    pub(super) async fn record(
        &self,
        context: &Context,
        source: &Source<'_>,
        tool: &str,
    ) -> Result<()> {
        let folder = folder_of(&source.origin).ok_or_else(|| {
            ui::problem(
                "a case can be saved only beside a file",
                "copy the connector.yaml to a folder first",
            )
        })?;
        let targets = [self
            .connector
            .clone()
            .unwrap_or(crate::source::lasting(&self.source)?)];
        let mount = self
            .flags
            .connectors(context, &targets)?
            .swap_remove(0)
            .mount;
        let connector = Connector::new(source.open()?, mount);
        let (base_url, vars) = (
            connector.base_url()?.clone(),
            connector
                .mount
                .settings
                .vars
                .iter()
                .map(|(name, value)| (name.clone(), json!(value)))
                .collect(),
        );

        let (policy, recorder) = (
            Policy::load(&context.profile)?,
            Arc::new(Recorder::default()),
        );
        let (caller, store) = (
            Caller::local(
                &policy,
                self.flags.role.as_deref(),
                self.flags.ticket.clone(),
            )?,
            Arc::new(FileStore::new(&context.profile, &policy)),
        );
        if caller
            .role
            .as_ref()
            .is_some_and(|(_, role)| !role.redactions(connector.name()).is_empty())
        {
            return Err(ui::problem(
                "a case holds whole replies, and this role must not see them",
                "record in a role without `redact`",
            ));
        }
        let options = tenon_runtime::Options {
            exchange: Some(recorder.clone()),
            ..self.flags.options(&targets)?
        };
        let arguments = crate::commands::call::arguments(&self.args)?;
        let outcome = Engine::new(vec![connector], options, policy, store)
            .call(&caller, tool, arguments.clone(), &CancellationToken::new())
            .await;
        let exchanges: Vec<_> = recorder
            .0
            .lock()
            .iter()
            .map(|(request, reply)| interaction(request, reply, base_url.path()))
            .collect();
        let (mut result, error) = match outcome {
            Err(failure) if exchanges.is_empty() => return Err(failure.into()),
            Err(failure) => (None, Some(failure.code)),
            Ok(output) => (Some(as_value(output)), None),
        };
        if let Some(cursor) = result
            .as_mut()
            .and_then(|result| result.get_mut("next_cursor"))
            .filter(|cursor| cursor.is_string())
        {
            *cursor = ANY.into();
        }
        let case = Case {
            name: None,
            tool: tool.to_owned(),
            arguments,
            vars,
            exchanges,
            result,
            error,
        };
        // JSON, since it keeps every number as it was.
        let text = format!("{:#}\n", json!(CaseFile::of(case)))
            .replace(base_url.as_str().trim_end_matches('/'), BASE_URL);
        let names = (1..).map(|count| {
            folder.join(if count == 1 {
                format!("{tool}.json")
            } else {
                format!("{tool}_{count}.json")
            })
        });
        let path = names
            .into_iter()
            .find(|path| !path.exists())
            .unwrap_or_default();
        write_atomically(&path, text.as_bytes())?;
        match context.json {
            true => ui::json(&json!({"file": path})),
            false => ui::say(format_args!(
                "{GOOD}Recorded {}.{GOOD:#} The login is not in it; read it for private data before you share it.",
                path.display()
            )),
        }
        Ok(())
    }
}

fn interaction(request: &Outgoing, reply: &Reply, base_path: &str) -> Interaction {
    let mut request = ExpectedRequest::from(request, base_path);
    request
        .headers
        .retain(|name, _| !NOISE.contains(&name.as_str()) && name != "content-type");
    let headers = reply
        .headers
        .iter()
        .filter(|(name, _)| !NOISE.contains(&name.as_str()));
    let headers = headers
        .filter_map(|(name, value)| Some((name.to_string(), Value::from(value.to_str().ok()?))))
        .collect();
    let (body, base64) = match std::str::from_utf8(&reply.body) {
        Ok("") => (Value::Null, None),
        Ok(text) => (
            serde_json::from_str(text)
                .ok()
                .filter(|json: &Value| json.is_object() || json.is_array())
                .unwrap_or_else(|| text.into()),
            None,
        ),
        Err(_) => (
            Value::Null,
            Some(base64::Engine::encode(
                &base64::prelude::BASE64_STANDARD,
                &reply.body,
            )),
        ),
    };
    Interaction {
        request,
        reply: CannedReply {
            status: Some(reply.status.as_u16()),
            headers,
            body,
            base64,
        },
    }
}
