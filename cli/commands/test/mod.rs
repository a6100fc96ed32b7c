//! `tenon test`: a connector's cases, offline, through the real pipeline.

mod case;
mod record;

use std::{collections::VecDeque, path::PathBuf, sync::Arc};

use anyhow::{Context as _, Result};
use case::{BASE_URL, Case, CaseFile, Interaction};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tenon_bundle::{Bundle, ErrorCode, text::counted};
use tenon_compiler::Origin;
use tenon_profiles::{Policy, Profile};
use tenon_runtime::{
    Caller, Connector, Engine, Exchange, Failure, Mount, Options, Outgoing, Reply, store::FileStore,
};
use tokio_util::sync::CancellationToken;

use crate::{
    catalogue,
    context::Context,
    source::Source,
    targets::RunFlags,
    ui::{self, BAD, GOOD},
};

/// Run the cases in a connector's `tests` folder, with no network
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tenon test connector.yaml
  tenon test connector.yaml --record get_order --args '{\"order_id\": \"OD1\"}' --connector erp")]
pub struct Test {
    /// A connector.yaml, its folder, or a name from the catalogue
    source: String,
    /// Call this tool for real, and save the call as a case, without secrets
    #[arg(long, value_name = "TOOL")]
    record: Option<String>,
    /// The arguments of the recorded call
    #[arg(long, value_name = "JSON", default_value = "{}", requires = "record")]
    args: String,
    /// Record with the settings and the login of this connector in the profile
    #[arg(long, value_name = "NAME", requires = "record")]
    connector: Option<String>,
    #[command(flatten)]
    flags: RunFlags,
}

impl Test {
    pub async fn run(self, context: &Context) -> Result<()> {
        let source = Source::new(
            context,
            &self.source,
            &self.flags.source,
            Default::default(),
        )?;
        if let Some(tool) = &self.record {
            return self.record(context, &source, tool).await;
        }
        let cases = cases(&source.origin)?;
        if cases.is_empty() {
            return Err(ui::problem(
                "there are no cases in a `tests` folder beside the connector",
                "record one with --record TOOL --args JSON",
            ));
        }
        let (bundle, scratch) = (source.build_aloud(context)?.0, tempfile::tempdir()?);
        let profile = Profile {
            name: context.profile.name.clone(),
            folder: scratch.path().to_owned(),
        };
        let mut results = Vec::new();
        for (file, case) in cases {
            let fault = replay(
                &case,
                Bundle::from_bytes(bundle.clone())?,
                &source,
                &profile,
            )
            .await
            .err();
            let name = ui::harmless(case.name.as_ref().unwrap_or(&case.tool));
            match &fault {
                _ if context.json => {}
                None => ui::say(format_args!("{GOOD}ok{GOOD:#}     {name}")),
                Some(fault) => ui::say(format_args!(
                    "{BAD}FAILED{BAD:#} {name} ({file})\n       {}",
                    ui::harmless(fault)
                )),
            }
            results.push(
                json!({"name": name, "file": file, "passed": fault.is_none(), "fault": fault}),
            );
        }
        let failed = results
            .iter()
            .filter(|result| result["passed"] == false)
            .count();
        match context.json {
            true => ui::json(
                &json!({"passed": results.len() - failed, "failed": failed, "cases": results}),
            ),
            false => ui::say(format_args!(
                "{}, {failed} failed.",
                counted(results.len(), "case")
            )),
        }
        if failed == 0 {
            Ok(())
        } else {
            Err(ui::reported())
        }
    }
}

fn folder_of(origin: &Origin) -> Option<PathBuf> {
    if let Origin::File(path) = origin {
        Some(path.with_file_name("tests"))
    } else {
        None
    }
}

/// Each case, with the name of its file.
fn cases(origin: &Origin) -> Result<Vec<(String, Case)>> {
    let mut files: Vec<(String, Vec<u8>)> = match origin {
        Origin::BuiltIn(path) => catalogue::files_in(&path.replace("connector.yaml", "tests"))
            .map(|(name, bytes)| (name, bytes.to_vec()))
            .collect(),
        _ => {
            let paths = folder_of(origin)
                .and_then(|folder| folder.read_dir().ok())
                .into_iter()
                .flatten()
                .flatten()
                .map(|entry| entry.path());
            let is_case = |path: &PathBuf| {
                path.extension().is_some_and(|end| {
                    ["yaml", "yml", "json"]
                        .iter()
                        .any(|known| end.eq_ignore_ascii_case(known))
                })
            };
            paths
                .filter(is_case)
                .map(|path| Ok((path.display().to_string(), std::fs::read(&path)?)))
                .collect::<Result<_>>()?
        }
    };
    files.sort();
    let mut cases = Vec::new();
    for (name, bytes) in files {
        cases.extend(
            CaseFile::parse(&bytes)
                .with_context(|| name.clone())?
                .cases
                .into_iter()
                .map(|case| (name.clone(), case)),
        );
    }
    Ok(cases)
}

/// Answers each request from the case, and remembers the first that is not as expected.
struct Script {
    waiting: Mutex<VecDeque<Interaction>>,
    fault: Mutex<Option<String>>,
}

impl Exchange for Script {
    fn replay(&self, request: &Outgoing) -> Option<Result<Reply, Failure>> {
        let expected = self.waiting.lock().pop_front().ok_or_else(|| {
            format!(
                "an extra request was made: {} {}",
                request.method, request.url
            )
        });
        Some(
            expected
                .and_then(|expected| {
                    expected
                        .request
                        .check(request)
                        .and_then(|()| expected.reply.to_reply())
                })
                .map_err(|fault| {
                    self.fault.lock().get_or_insert(fault);
                    Failure::new(
                        ErrorCode::InternalError,
                        "the request is not the expected one",
                    )
                }),
        )
    }
}

async fn replay(
    case: &Case,
    bundle: Bundle,
    source: &Source<'_>,
    profile: &Profile,
) -> Result<(), String> {
    let mut settings = source.settings.clone();
    settings.base_url = Some(BASE_URL.to_owned());
    settings.vars.extend(
        case.vars
            .iter()
            .map(|(name, value)| (name.clone(), tenon_bundle::text::plain(value).into_owned())),
    );
    let script = Arc::new(Script {
        waiting: Mutex::new(case.exchanges.clone().into()),
        fault: Mutex::default(),
    });
    let options = Options {
        skip_logins: true,
        exchange: Some(script.clone()),
        ..Options::default()
    };
    let connector = Connector::new(
        bundle,
        Mount {
            name: "test".to_owned(),
            settings,
            ..Mount::default()
        },
    );
    let mut policy = Policy::default();
    policy.audit.enabled = false;
    let (store, caller) = (
        Arc::new(FileStore::new(profile, &policy)),
        Caller {
            subject: "local".to_owned(),
            role: None,
            ticket: None,
        },
    );
    let outcome = Engine::new(vec![connector], options, policy, store)
        .call(
            &caller,
            &case.tool,
            case.arguments.clone(),
            &CancellationToken::new(),
        )
        .await;
    script.fault.lock().take().map_or(Ok(()), Err)?;
    case.check(outcome.map(as_value))?;
    match script.waiting.lock().len() {
        0 => Ok(()),
        left => Err(format!("{} never made", counted(left, "expected request"))),
    }
}

fn as_value(output: tenon_runtime::Output) -> Value {
    let text = output.first.into_text();
    serde_json::from_str(&text).unwrap_or(Value::String(text))
}
