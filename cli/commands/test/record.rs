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
use tenon_bundle::text::{SecretKind, SecretName, folded, is_among};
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

/// A shorter value would also be found inside others, so it is replaced only where it stands alone.
const LONG_SECRET: usize = 8;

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
    let mut secrets = IndexSet::new();
    find_secrets("", file, &mut secrets);
    for (index, secret) in secrets.into_iter().enumerate() {
        let (quoted, stand_in) = (json!(secret).to_string(), format!("secret-{}", index + 1));
        text = match quoted.get(1..quoted.len() - 1) {
            Some(bare) if secret.len() >= LONG_SECRET => text.replace(bare, &stand_in),
            _ => text.replace(&quoted, &json!(stand_in).to_string()),
        };
    }
    text
}

fn find_secrets<'v>(name: &str, value: &'v Value, secrets: &mut IndexSet<&'v str>) {
    let is_secret = |name: &str, value: &str| match SecretName::certain(name) {
        Some(SecretKind::Password) => !value.is_empty() && value != ANY,
        kind => {
            value.len() >= LONG_SECRET
                && (kind.is_some() || is_among("jwt sessionid", &folded(name)))
        }
    };
    match value {
        Value::Array(items) => items
            .iter()
            .for_each(|item| find_secrets(name, item, secrets)),
        Value::Object(fields) => {
            for (name, field) in fields {
                find_secrets(name, field, secrets);
            }
        }
        Value::String(text) => {
            // An element of XML, or a parameter in a URL.
            let inner = text
                .split(['<', '?', '&'])
                .filter_map(|part| part.split_once(['>', '=']));
            let named = inner
                .filter(|(name, _)| !name.starts_with('/'))
                .chain([(name, text.as_str())]);
            secrets.extend(
                named
                    .filter(|(name, value)| is_secret(name, value))
                    .map(|(_, value)| value),
            );
        }
        _ => {}
    }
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
