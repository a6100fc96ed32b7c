//! `tenon build` and `tenon validate`.

use std::path::PathBuf;

use anyhow::Result;
use tenon_bundle::{
    Bundle,
    text::{counted, sha256_hex},
};
use tenon_compiler::{Compilation, Report, Severity};
use tenon_profiles::write_atomically;

use crate::{
    app::source::{self, Source, SourceFlags},
    context::Context,
    ui::{self, GOOD},
};

/// Compile a spec or a connector.yaml into a bundle
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tenon build connector.yaml -o erp.tenon")]
pub struct Build {
    /// Where to write the bundle [default: NAME.tenon]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    validate: Validate,
}

/// Check a spec or a connector.yaml, and write nothing
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tenon validate connector.yaml --strict")]
pub struct Validate {
    /// A spec (path or URL), a connector.yaml, its folder, or a bundle
    source: String,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    flags: SourceFlags,
}

impl Build {
    pub fn run(self, context: &Context) -> Result<()> {
        let (bytes, report) = self.validate.compile(context)?;
        let manifest = Bundle::from_bytes(bytes.clone())?.manifest;
        let default_name = format!("{}.tenon", manifest.name.replace(['/', '\\'], "_"));
        let path = self.output.unwrap_or(default_name.into());
        let mut is_a_source = false;
        if let Ok(old) = std::fs::read(&path) {
            let digest = sha256_hex(old);
            is_a_source = manifest
                .sources
                .iter()
                .any(|source| source.sha256 == digest);
        }
        if is_a_source {
            return Err(ui::problem(
                format!("{} is one of the sources", path.display()),
                "name another file with -o",
            ));
        }
        write_atomically(&path, &bytes)?;
        summarise(context, &format!("Built {}", path.display()), &report);
        Ok(())
    }
}

impl Validate {
    pub fn run(self, context: &Context) -> Result<()> {
        summarise(context, "Valid", &self.compile(context)?.1);
        Ok(())
    }

    fn compile(&self, context: &Context) -> Result<(Vec<u8>, Report)> {
        let Compilation { bundle, report } =
            Source::new(context, &self.source, &self.flags, Default::default())?
                .build(self.strict)?;
        match bundle {
            Some(bytes) => Ok((bytes, report)),
            None if context.json => {
                ui::json(&report);
                Err(ui::reported())
            }
            None => Err(source::failed(&report, context.verbose)),
        }
    }
}

fn summarise(context: &Context, lead: &str, report: &Report) {
    if context.json {
        return ui::json(report);
    }
    source::show_findings(report, context.verbose);
    let mut warnings = 0;
    for finding in &report.diagnostics {
        if finding.severity == Severity::Warning {
            warnings += finding.count;
        }
    }
    let tools = counted(report.tools, "tool");
    let operations = counted(report.operations, "operation");
    ui::say(format_args!(
        "{GOOD}{lead}:{GOOD:#} {tools} from {operations}, {} skipped, {}.",
        report.skipped.len(),
        counted(warnings, "warning")
    ));
    if report.list_tokens > 0 {
        let search = if report.tools > 40 {
            "; `serve` will offer search instead"
        } else {
            ""
        };
        ui::say(format_args!(
            "Listing them all takes about {} tokens{search}.",
            report.list_tokens
        ));
    }
}
