//! `tenon test`: a connector's cases, offline, through the real pipeline.

mod case;
mod layout;
mod record;
mod replay;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context as _, Result};
use case::{Case, CaseFile};
use serde::Serialize;
use serde_json::json;
use tenon_bundle::{Bundle, text::counted};
use tenon_compiler::Origin;
use tenon_profiles::{ConnectorSettings, Profile};

use crate::{
    app::{
        run_flags::RunFlags,
        source::{Source, SpecCopies},
    },
    catalogue,
    context::Context,
    ui::{self, BAD, GOOD},
};

/// Where in the `tests` folder a downloaded spec is kept.
const SPEC_FOLDER: &str = "spec";

/// Run the cases in a connector's `tests` folder, without calling its API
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

/// How one case went.
#[derive(Serialize)]
struct CaseResult {
    name: String,
    file: String,
    passed: bool,
    fault: Option<String>,
}

impl CaseResult {
    fn show(&self) {
        let Self { name, file, .. } = self;
        match &self.fault {
            None => ui::say(format_args!("{GOOD}ok{GOOD:#}     {name}")),
            Some(fault) => {
                let fault = ui::harmless(fault);
                ui::say(format_args!(
                    "{BAD}FAILED{BAD:#} {name} ({file})\n       {fault}"
                ));
            }
        }
    }
}

impl Test {
    pub async fn run(self, context: &Context) -> Result<()> {
        let settings = ConnectorSettings::default();
        let mut source = Source::new(context, &self.source, &self.flags.source, settings)?;
        let copies = Arc::new(self.spec_copies(&source.origin)?);
        source.copies = Some(copies.clone());
        if let Some(tool) = &self.record {
            return self.record(context, &source, &copies, tool).await;
        }
        let results = run_cases(context, &source).await?;
        if copies.used_the_network() && self.flags.source.spec.is_none() {
            ui::warn(
                "the spec was downloaded; to test offline, name a copy with --spec, or record a case",
            );
        }
        let passed = results.iter().filter(|result| result.passed).count();
        let failed = results.len() - passed;
        if context.json {
            ui::json(&json!({"passed": passed, "failed": failed, "cases": results}));
        } else {
            ui::say(format_args!(
                "{}, {failed} failed.",
                counted(results.len(), "case")
            ));
        }
        if failed > 0 {
            return Err(ui::reported());
        }
        Ok(())
    }

    /// A recording and `--spec` both ask for the spec as it is now.
    fn spec_copies(&self, origin: &Origin) -> Result<SpecCopies> {
        match folder_of(origin) {
            Some(folder) if self.record.is_none() && self.flags.source.spec.is_none() => {
                SpecCopies::open(&folder.join(SPEC_FOLDER))
            }
            _ => Ok(SpecCopies::default()),
        }
    }
}

async fn run_cases(context: &Context, source: &Source<'_>) -> Result<Vec<CaseResult>> {
    let cases = cases(&source.origin)?;
    if cases.is_empty() {
        return Err(ui::problem(
            "there are no cases in a `tests` folder beside the connector",
            "record one with --record TOOL --args JSON",
        ));
    }
    let (bytes, _) = source.build_aloud(context)?;
    let folder = tempfile::tempdir()?;
    let scratch = Profile {
        name: context.profile.name.clone(),
        folder: folder.path().to_owned(),
    };
    let mut results = Vec::new();
    for (file, case) in cases {
        let bundle = Bundle::from_bytes(bytes.clone())?;
        let outcome = replay::replay(&case, bundle, source.settings.clone(), &scratch).await;
        let result = CaseResult {
            name: ui::harmless(case.name.as_ref().unwrap_or(&case.tool)),
            file,
            passed: outcome.is_ok(),
            fault: outcome.err().map(|fault| fault.to_string()),
        };
        if !context.json {
            result.show();
        }
        results.push(result);
    }
    Ok(results)
}

/// The `tests` folder beside a connector that is a file.
fn folder_of(origin: &Origin) -> Option<PathBuf> {
    match origin {
        Origin::File(path) => Some(path.with_file_name("tests")),
        _ => None,
    }
}

/// Each case, with the name of its file.
fn cases(origin: &Origin) -> Result<Vec<(String, Case)>> {
    let mut files = case_files(origin)?;
    files.sort();
    let mut cases = Vec::new();
    for (name, bytes) in files {
        let file = CaseFile::parse(&bytes).context(name.clone())?;
        for case in file.cases {
            cases.push((name.clone(), case));
        }
    }
    Ok(cases)
}

/// Each file's name and contents.
fn case_files(origin: &Origin) -> Result<Vec<(String, Vec<u8>)>> {
    let mut files = Vec::new();
    if let Origin::BuiltIn(path) = origin {
        for (name, bytes) in catalogue::files_in(&path.replace("connector.yaml", "tests")) {
            files.push((name, bytes.to_vec()));
        }
    } else if let Some(folder) = folder_of(origin)
        && let Ok(entries) = folder.read_dir()
    {
        for entry in entries.flatten() {
            let path = entry.path();
            if is_a_case_file(&path) {
                files.push((path.display().to_string(), std::fs::read(&path)?));
            }
        }
    }
    Ok(files)
}

fn is_a_case_file(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    extension == "yaml" || extension == "yml" || extension == "json"
}
