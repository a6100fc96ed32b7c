//! `tenon doctor`.

use anyhow::Result;
use serde_json::json;
use tenon_bundle::text::counted;

use crate::{
    app::{
        doctor::{CheckStatus, Checkup, ReportLine},
        store::StoreFlag,
    },
    context::Context,
    ui::{self, BAD, BOLD, GOOD, WARNING},
};

/// Check each link from the home folder to the MCP client, and say how to mend it
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tenon doctor\n  tenon doctor erp --profile web --json")]
pub struct Doctor {
    /// A connector [default: all in the profile]
    name: Option<String>,
    /// Check as a caller in this role, where clients name one or the policy has no default
    #[arg(long, value_name = "ROLE")]
    role: Option<String>,
    #[command(flatten)]
    store: StoreFlag,
}

impl Doctor {
    pub async fn run(self, context: &Context) -> Result<()> {
        let checkup = Checkup {
            name: self.name,
            role: self.role,
            store: self.store,
        };
        let lines = checkup
            .run(context, if context.json { |_| {} } else { show })
            .await;
        let failed = lines
            .iter()
            .filter(|line| line.finding.status == CheckStatus::Failed)
            .count();
        if context.json {
            ui::json(&json!({"failed": failed, "checks": lines}));
        } else {
            ui::say(format_args!(
                "{}, {failed} failed.",
                counted(lines.len(), "check")
            ));
        }
        if failed > 0 {
            return Err(ui::reported());
        }
        Ok(())
    }
}

fn show(line: &ReportLine) {
    let (style, word) = match line.finding.status {
        CheckStatus::Ok => (GOOD, "ok"),
        CheckStatus::Skipped => (BOLD, "skipped"),
        CheckStatus::Warning => (WARNING, "warning"),
        CheckStatus::Failed => (BAD, "FAILED"),
    };
    let detail = ui::harmless(&match &line.connector {
        Some(name) => format!("{name}: {}", line.finding.detail),
        None => line.finding.detail.clone(),
    });
    ui::say(format_args!(
        "{style}{word:<7}{style:#} {:<9} {detail}",
        line.check
    ));
    if let Some(fix) = &line.finding.fix {
        ui::say(format_args!(
            "{:<17} {BOLD}fix:{BOLD:#} {}",
            "",
            ui::harmless(fix)
        ));
    }
}
