//! `tenon test --record`: one live call, saved as a case.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::Result;
use base64::{Engine as _, prelude::BASE64_STANDARD};
use indexmap::IndexSet;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tenon_bundle::text::SecretName;
use tenon_engine::{CallContext, Caller, Connector, Failure, store::FileStore};
use tenon_http::{Exchange, Outgoing, Reply};
use tenon_profiles::{Policy, write_atomically};
use url::Url;

use super::{
    SPEC_FOLDER, Test,
    case::{ANY, BASE_URL, CannedReply, Case, CaseFile, ExpectedRequest, Interaction, as_value},
    folder_of, layout,
};
use crate::{
    app::{
        engine::Backends,
        source::{Source, SpecCopies, lasting},
    },
    commands::call,
    context::Context,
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

/// A shorter value would also be found inside others.
const SHORTEST_SECRET: usize = 8;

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
        copies: &SpecCopies,
        tool: &str,
    ) -> Result<()> {
        let Some(folder) = folder_of(&source.origin) else {
            return Err(ui::problem(
                "a case can be saved only beside a file",
                "copy the connector.yaml to a folder first",
            ));
        };
        let targets = match &self.connector {
            Some(name) => [name.clone()],
            None => [lasting(&self.source)?],
        };
        let configured = self.flags.connectors(context, &targets)?.swap_remove(0);
        let connector = Connector::new(source.open()?, configured.mount);
        let (case, base_url) = self.call_live(context, &targets, connector, tool).await?;

        // JSON, since it keeps every number as it was.
        let file = json!(CaseFile::of(case));
        let text = without_secrets(layout::compact(&file), &file);
        let text = text.replace(base_url.as_str().trim_end_matches('/'), BASE_URL);
        let path = unused_path(&folder, tool);
        write_atomically(&path, text.as_bytes())?;
        let spec_folder = folder.join(SPEC_FOLDER);
        if copies.save(&spec_folder)? {
            ui::tell(format_args!(
                "A copy of the spec is in {}, so that the cases run offline.",
                spec_folder.display()
            ));
        }
        if context.json {
            ui::json(&json!({"file": path}));
        } else {
            ui::say(format_args!(
                "{GOOD}Recorded {}.{GOOD:#} The login is not in it; read it for private data before you share it.",
                path.display()
            ));
        }
        Ok(())
    }

    /// Makes the call under the profile's policy, and gives the case that would replay it, with the
    /// API's address.
    async fn call_live(
        &self,
        context: &Context,
        targets: &[String],
        connector: Connector,
        tool: &str,
    ) -> Result<(Case, Url)> {
        let policy = Policy::load(&context.profile)?;
        let caller = self.flags.caller(&policy)?;
        refuse_redacted(&caller, &connector)?;
        let mut case = Case {
            name: None,
            tool: tool.to_owned(),
            arguments: call::arguments(&self.args)?,
            vars: Default::default(),
            exchanges: Vec::new(),
            result: None,
            error: None,
        };
        for (name, value) in &connector.mount.settings.vars {
            case.vars.insert(name.clone(), json!(value));
        }

        let recorder = Arc::new(Recorder::default());
        let store = Arc::new(FileStore::new(&context.profile, &policy));
        let backends = Backends::new(store).recorded_by(recorder.clone());
        let backend = backends.backend(connector);
        let base_url = backend.address()?.clone();
        let engine = backends.engine_over(vec![backend], self.flags.options(targets)?, policy);
        let outcome = engine
            .call(
                &caller,
                tool,
                case.arguments.clone(),
                &CallContext::default(),
            )
            .await;
        engine.finish().await;

        for (request, reply) in recorder.0.lock().iter() {
            case.exchanges.push(Interaction {
                request: expected(request, base_url.path()),
                reply: canned(reply),
            });
        }
        match outcome {
            Ok(output) => case.result = Some(with_any_cursor(as_value(output))),
            Err(failure) if case.exchanges.is_empty() => return Err(failure.into()),
            Err(failure) => case.error = Some(failure.code),
        }
        Ok((case, base_url))
    }
}

fn refuse_redacted(caller: &Caller, connector: &Connector) -> Result<()> {
    if let Some((_, role)) = &caller.role
        && !role.redactions(connector.name()).is_empty()
    {
        return Err(ui::problem(
            "a case holds whole replies, and this role must not see them",
            "record in a role without `redact`",
        ));
    }
    Ok(())
}

/// Replaces what `file` has under a secret's name, such as a token that the API has renewed. One
/// value gets one stand-in wherever it occurs, so the case still replays.
fn without_secrets(mut text: String, file: &Value) -> String {
    let (mut pending, mut secrets) = (vec![file], IndexSet::new());
    while let Some(value) = pending.pop() {
        pending.extend(value.as_array().into_iter().flatten());
        for (name, field) in value.as_object().into_iter().flatten() {
            match field {
                Value::String(secret)
                    if secret.len() >= SHORTEST_SECRET && SecretName::certain(name).is_some() =>
                {
                    secrets.insert(field.to_string());
                }
                _ => pending.push(field),
            }
        }
    }
    for (index, quoted) in secrets.iter().enumerate() {
        let secret = quoted.get(1..quoted.len() - 1).unwrap_or(quoted);
        text = text.replace(secret, &format!("secret-{}", index + 1));
    }
    text
}

/// A link's cursor is random, and would never be the same again.
fn with_any_cursor(mut result: Value) -> Value {
    if let Some(cursor @ Value::String(_)) = result.get_mut("next_cursor") {
        *cursor = ANY.into();
    }
    result
}

fn unused_path(folder: &Path, tool: &str) -> PathBuf {
    let mut path = folder.join(format!("{tool}.json"));
    let mut number = 1;
    while path.exists() {
        number += 1;
        path = folder.join(format!("{tool}_{number}.json"));
    }
    path
}

fn expected(request: &Outgoing, base_path: &str) -> ExpectedRequest {
    let mut expected = ExpectedRequest::from(request, base_path);
    let is_telling = |name: &str| !NOISE.contains(&name) && name != "content-type";
    expected.headers.retain(|name, _| is_telling(name));
    expected
}

fn canned(reply: &Reply) -> CannedReply {
    let mut canned = CannedReply {
        status: Some(reply.status.as_u16()),
        headers: Default::default(),
        body: Value::Null,
        base64: None,
    };
    for (name, value) in &reply.headers {
        if !NOISE.contains(&name.as_str())
            && let Ok(value) = value.to_str()
        {
            canned.headers.insert(name.to_string(), value.into());
        }
    }
    match std::str::from_utf8(&reply.body) {
        Ok("") => {}
        Ok(text) => {
            canned.body = match serde_json::from_str(text) {
                Ok(json @ (Value::Object(_) | Value::Array(_))) => json,
                _ => text.into(),
            };
        }
        Err(_) => canned.base64 = Some(BASE64_STANDARD.encode(&reply.body)),
    }
    canned
}
