//! `tenon audit`.

mod evidence;
mod show;

use std::{path::PathBuf, sync::Arc};

use anyhow::Result;
use tenon_bundle::text::counted;
use tenon_engine::store::Store;
use tenon_profiles::{Policy, audit::Record};

use crate::{
    app::store::StoreFlag,
    context::Context,
    ui::{self, GOOD},
};

const FAULTS_SHOWN: usize = 10;

#[derive(clap::Subcommand)]
pub enum Audit {
    /// List calls, approvals and logins, oldest first
    #[command(after_help = "Example:\n  tenon audit show --tool \"cancel_*\" --since 2026-05-01")]
    Show {
        #[command(flatten)]
        filter: show::AuditFilter,
        #[command(flatten)]
        store: StoreFlag,
    },
    /// Check that no record, and no copy of a policy or manifest, was changed, removed or moved
    #[command(after_help = "Example:\n  tenon audit verify")]
    Verify(StoreFlag),
    /// Write one archive with a ticket's records, and the policy and manifests in force
    #[command(after_help = "Example:\n  tenon audit evidence T-100 -o T-100.zip")]
    Evidence {
        ticket: String,
        #[arg(long, short, value_name = "FILE")]
        output: PathBuf,
        #[command(flatten)]
        store: StoreFlag,
    },
}

impl Audit {
    pub async fn run(self, context: &Context) -> Result<()> {
        let (Self::Show { store, .. } | Self::Verify(store) | Self::Evidence { store, .. }) = &self;
        let store = open(context, store)?;
        match &self {
            Self::Show { filter, .. } => show::run(context, store.as_ref(), filter).await,
            Self::Verify(_) => verify(context, store.as_ref()).await,
            Self::Evidence { ticket, output, .. } => {
                evidence::run(context, store.as_ref(), ticket, output).await
            }
        }
    }
}

fn open(context: &Context, flag: &StoreFlag) -> Result<Arc<dyn Store>> {
    // A misspelt profile would show an empty log. A database's profiles need not be on this machine.
    if flag.url().is_none() {
        context.existing_settings()?;
    }
    flag.open(context, &Policy::default())
}

/// Hands `visit` each record in order, with its line.
async fn read_records(store: &dyn Store, mut visit: impl FnMut(Record, &str) + Send) -> Result<()> {
    store
        .audit_lines(&mut |place, line| match serde_json::from_str(line) {
            Ok(record) => visit(record, line),
            Err(_) => ui::warn(format_args!("{place} is not a record")),
        })
        .await?;
    Ok(())
}

async fn verify(context: &Context, store: &dyn Store) -> Result<()> {
    let verified = store.verify_audit().await?;
    let faults = &verified.faults;
    if context.json {
        ui::json(&verified);
        if !faults.is_empty() {
            return Err(ui::reported());
        }
        return Ok(());
    }
    if !faults.is_empty() {
        let shown = faults[..faults.len().min(FAULTS_SHOWN)].join("\n  ");
        return Err(ui::problem(
            format!("the chain is broken\n  {shown}"),
            "compare these with a backup of the log",
        ));
    }
    ui::say(format_args!(
        "{GOOD}The chain holds:{GOOD:#} {}, of {}.\nIts head is {}",
        counted(verified.records, "record"),
        counted(verified.calls, "call"),
        verified.head
    ));
    Ok(())
}
