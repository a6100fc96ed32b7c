//! Compares a connector's bundle with its source as that is now.
//!
//! A field that the API has renamed is null in every result, and no call fails to say so.

use anyhow::{Result, bail};
use tenon_bundle::{Bundle, text::counted};
use tenon_compiler::{Code, Compilation, Impact};

use super::report::Diagnosis;
use crate::{
    app::source::{Source, SourceFlags, was_turned_away},
    context::Context,
};

const SHOWN: usize = 3;

pub fn check(context: &Context, name: &str, installed: &Bundle) -> Diagnosis {
    match compare(context, name, installed) {
        Ok(finding) => finding,
        // The bundle works without its source, which may be on another machine or long gone.
        Err(error) => {
            let detail = format!("it could not be compared with the bundle: {error:#}");
            let update = context.command(&format!("connector update {name}"));
            Diagnosis::warning(detail, format!("`{update}` shows why"))
        }
    }
}

fn compare(context: &Context, name: &str, installed: &Bundle) -> Result<Diagnosis> {
    let own = context.installed(&context.profile.settings()?, name)?;
    let flags = SourceFlags::default();
    let Compilation { bundle, report } =
        Source::of_connector(context, name, &flags, own)?.build(false)?;
    let update = context.command(&format!("connector update {name}"));
    let mend = format!("mend connector.yaml, then run `{update}`");
    let Some(bytes) = bundle else {
        let reason = report
            .diagnostics
            .first()
            .map_or("", |first| &first.message);
        if was_turned_away(&report) {
            bail!("{reason}");
        }
        return Ok(Diagnosis::failed(
            format!("the connector no longer fits it: {reason}"),
            mend,
        ));
    };
    let current = Bundle::from_bytes(bytes)?;
    if digests(&current) != digests(installed) {
        let mut lost = Vec::new();
        for finding in &report.diagnostics {
            if finding.code == Code::UnknownOutputField {
                lost.push(finding.message.clone());
            }
        }
        if !lost.is_empty() {
            return Ok(Diagnosis::failed(listed("lost field", lost), mend));
        }
    }

    let changes = tenon_compiler::diff(installed, &current)?;
    let mut breaking = Vec::new();
    for change in &changes {
        if change.kind == Impact::Breaking {
            breaking.push(format!("{}: {}", change.tool, change.message));
        }
    }
    let diff = context.command(&format!("diff {name}"));
    let review = format!("review it with `{diff}`, then run `{update}`");
    Ok(if !breaking.is_empty() {
        Diagnosis::failed(listed("breaking change", breaking), review)
    } else if !changes.is_empty() {
        let count = counted(changes.len(), "change");
        Diagnosis::warning(format!("it has {count}, and none breaks a tool"), review)
    } else {
        Diagnosis::ok("it gives the same tools as the bundle")
    })
}

fn digests(bundle: &Bundle) -> Vec<&str> {
    let sources = bundle.manifest.sources.iter();
    sources.map(|source| source.sha256.as_str()).collect()
}

fn listed(noun: &str, mut faults: Vec<String>) -> String {
    let count = counted(faults.len(), noun);
    faults.truncate(SHOWN);
    format!("it has {count}: {}", faults.join("; "))
}
