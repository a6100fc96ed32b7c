//! `tenon diff`.

use anyhow::Result;
use serde_json::json;
use tenon_bundle::Bundle;
use tenon_compiler::{Change, Impact};
use tenon_profiles::ConnectorSettings;

use crate::{
    app::{
        source::{Source, SourceFlags, is_source},
        targets,
    },
    context::Context,
    ui::{self, BAD, GOOD, WARNING},
};

/// Show which tools a new spec adds, changes or breaks; exit 1 if it breaks any
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tenon diff erp
  tenon diff erp erp-staging
  tenon diff erp.tenon connector.yaml
  tenon diff connector.yaml connector.yaml --spec next.json")]
pub struct Diff {
    /// A connector's name, or a source
    old: String,
    /// The same; --spec applies to this one alone [default: OLD's source as it is now]
    new: Option<String>,
    #[command(flatten)]
    flags: SourceFlags,
}

impl Diff {
    pub fn run(self, context: &Context) -> Result<()> {
        let changes = tenon_compiler::diff(&self.old(context)?, &self.newer(context)?)?;
        let breaking = changes.iter().any(|change| change.kind == Impact::Breaking);
        if context.json {
            ui::json(&json!({"breaking": breaking, "changes": changes}));
        } else {
            show_changes(&changes);
        }
        if breaking {
            return Err(ui::reported());
        }
        Ok(())
    }

    fn old(&self, context: &Context) -> Result<Bundle> {
        if let Some(own) = installed(context, &self.old)? {
            return targets::open_installed(context, &self.old, &own);
        }
        if self.new.is_none() && !is_source(&self.old) {
            context.installed(&context.profile.settings()?, &self.old)?;
        }
        let mut source = Source::new(context, &self.old, &self.flags, Default::default())?;
        source.settings.spec = None;
        source.open()
    }

    fn newer(&self, context: &Context) -> Result<Bundle> {
        let new = self.new.as_ref().unwrap_or(&self.old);
        match installed(context, new)? {
            Some(own) if *new == self.old || self.flags.spec.is_some() => {
                Source::of_connector(context, new, &self.flags, own)?.open()
            }
            Some(own) => targets::open_installed(context, new, &own),
            None if self.new.is_none() && self.flags.spec.is_none() => Err(ui::problem(
                format!("there is nothing to compare `{new}` with"),
                "name a second source, or pass --spec",
            )),
            None => {
                // The connector's variables and certificates serve its next version too.
                let mut own = installed(context, &self.old)?.unwrap_or_default();
                own.spec = None;
                Source::new(context, new, &self.flags, own)?.open()
            }
        }
    }
}

/// The settings of the profile's connector called `target`, unless that names a source.
fn installed(context: &Context, target: &str) -> Result<Option<ConnectorSettings>> {
    if is_source(target) {
        return Ok(None);
    }
    Ok(context.profile.settings()?.connectors.get(target).cloned())
}

pub fn show_changes(changes: &[Change]) {
    if changes.is_empty() {
        ui::say("No tool changes.");
    }
    for change in changes {
        let (style, word) = match change.kind {
            Impact::Breaking => (BAD, "breaking"),
            Impact::Changed => (WARNING, "changed"),
            Impact::Added => (GOOD, "added"),
        };
        let line = ui::harmless(&format!("{}: {}", change.tool, change.message));
        ui::say(format_args!("{style}{word:<8}{style:#} {line}"));
    }
}
