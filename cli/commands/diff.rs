//! `tenon diff`.

use anyhow::Result;
use tenon_compiler::{Change, ChangeKind};

use crate::{
    context::Context,
    source::{Source, SourceFlags},
    ui::{self, BAD, GOOD, WARNING},
};

/// Show which tools a new spec adds, changes or breaks; exit 1 if it breaks any
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  tenon diff erp.tenon connector.yaml\n  tenon diff connector.yaml connector.yaml --spec next.json"
)]
pub struct Diff {
    old: String,
    /// --spec applies to this one alone
    new: String,
    #[command(flatten)]
    flags: SourceFlags,
}

impl Diff {
    pub fn run(self, context: &Context) -> Result<()> {
        let mut old = Source::new(context, &self.old, &self.flags, Default::default())?;
        old.settings.spec = None;
        let changes = tenon_compiler::diff(
            &old.open()?,
            &Source::new(context, &self.new, &self.flags, Default::default())?.open()?,
        )?;
        let breaking = changes
            .iter()
            .any(|change| change.kind == ChangeKind::Breaking);
        if context.json {
            ui::json(&serde_json::json!({"breaking": breaking, "changes": changes}))
        } else {
            show_changes(&changes)
        }
        if breaking {
            Err(ui::reported())
        } else {
            Ok(())
        }
    }
}

pub fn show_changes(changes: &[Change]) {
    if changes.is_empty() {
        ui::say("No tool changes.");
    }
    for Change {
        kind,
        tool,
        message,
    } in changes
    {
        let (style, word) = match kind {
            ChangeKind::Breaking => (BAD, "breaking"),
            ChangeKind::Changed => (WARNING, "changed"),
            ChangeKind::Added => (GOOD, "added"),
        };
        ui::say(format_args!(
            "{style}{word:<8}{style:#} {}",
            ui::harmless(&format!("{tool}: {message}"))
        ));
    }
}
