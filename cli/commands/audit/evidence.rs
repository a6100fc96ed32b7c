//! `tenon audit evidence`.

use std::{
    io::{Cursor, Write},
    path::Path,
};

use anyhow::Result;
use indexmap::IndexSet;
use jiff::Timestamp;
use serde_json::json;
use tenon_bundle::text::counted;
use tenon_engine::store::Store;
use tenon_profiles::write_atomically;
use zip::{ZipWriter, write::SimpleFileOptions};

use super::read_records;
use crate::{
    context::Context,
    ui::{self, GOOD},
};

pub async fn run(context: &Context, store: &dyn Store, ticket: &str, output: &Path) -> Result<()> {
    let mut lines = String::new();
    let mut snapshots = IndexSet::new();
    read_records(store, |record, line| {
        if record.ticket.as_deref() == Some(ticket) {
            snapshots.extend(record.snapshots());
            lines.extend([line, "\n"]);
        }
    })
    .await?;
    let records = lines.lines().count();
    if records == 0 {
        return Err(ui::problem(
            format!("no record has the ticket `{ticket}`"),
            format!("`{}` lists them", context.command("audit show")),
        ));
    }

    let mut files = vec![("records.jsonl".to_owned(), lines)];
    for snapshot in snapshots {
        let name = &snapshot.name;
        match store.snapshot(name).await? {
            Some(text) if snapshot.is_intact(&text) => files.push((snapshot.name, text)),
            // In the archive it would pass for what was in force.
            Some(_) => {
                return Err(ui::problem(
                    format!("the log's copy {name} was changed, so no evidence was written"),
                    "restore it from a backup; its name is the SHA-256 of the right text",
                ));
            }
            None => ui::warn(format_args!("{name} is no longer in the audit log")),
        }
    }
    let chain = store.verify_audit().await?;
    let summary = json!({
        "format_version": 1,
        "ticket": ticket,
        "profile": context.profile.name,
        "made_at": Timestamp::now(),
        "records": records,
        "chain": chain,
    });
    files.push(("summary.json".to_owned(), format!("{summary:#}\n")));
    write_atomically(output, &zipped(files)?)?;

    if !chain.faults.is_empty() {
        ui::warn("the log's chain is broken; summary.json says where");
    }
    if context.json {
        ui::json(&summary);
    } else {
        let records = counted(records, "record");
        let file = output.display();
        ui::say(format_args!("{GOOD}Wrote {file}{GOOD:#} with {records}."));
    }
    Ok(())
}

fn zipped(files: Vec<(String, String)>) -> Result<Vec<u8>> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in files {
        archive.start_file(name, SimpleFileOptions::default())?;
        archive.write_all(text.as_bytes())?;
    }
    Ok(archive.finish()?.into_inner())
}
