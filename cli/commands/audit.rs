//! `tenon audit`.

use std::{io::Write, path::PathBuf};

use anyhow::Result;
use indexmap::{IndexMap, IndexSet};
use jiff::Timestamp;
use serde_json::json;
use tenon_bundle::text::{counted, glob_matches};
use tenon_profiles::{
    audit::{self, Event, Log, Record},
    write_atomically,
};

use crate::{
    context::Context,
    ui::{self, GOOD},
};

const FAULTS_SHOWN: usize = 10;

#[derive(clap::Subcommand)]
pub enum Audit {
    /// List calls and approvals, oldest first
    #[command(after_help = "Example:\n  tenon audit show --tool 'cancel_*' --since 2026-05-01")]
    Show(Filter),
    /// Check that no record was changed, removed or moved
    #[command(after_help = "Example:\n  tenon audit verify")]
    Verify,
    /// Write one archive with a ticket's records, and the policy and manifests in force
    #[command(after_help = "Example:\n  tenon audit evidence T-100 -o T-100.zip")]
    Evidence {
        ticket: String,
        #[arg(long, short, value_name = "FILE")]
        output: PathBuf,
    },
}

#[derive(Default, clap::Args)]
pub struct Filter {
    #[arg(long)]
    ticket: Option<String>,
    #[arg(long, value_name = "GLOB")]
    connector: Option<String>,
    #[arg(long, value_name = "GLOB")]
    tool: Option<String>,
    #[arg(long, value_name = "GLOB")]
    subject: Option<String>,
    #[arg(long, value_name = "GLOB")]
    role: Option<String>,
    /// `ok`, or an error code
    #[arg(long, value_name = "GLOB")]
    outcome: Option<String>,
    /// A date or a moment, in UTC unless it says otherwise
    #[arg(long, value_name = "WHEN", value_parser = moment)]
    since: Option<Timestamp>,
    /// Show only the last N
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
}

fn moment(text: &str) -> Result<Timestamp, String> {
    let in_utc = || {
        text.parse::<jiff::civil::DateTime>()
            .ok()
            .and_then(|time| jiff::tz::TimeZone::UTC.to_timestamp(time).ok())
    };
    text.parse()
        .ok()
        .or_else(in_utc)
        .ok_or_else(|| "write it as 2026-05-30 or 2026-05-30T12:00:00Z".to_owned())
}

impl Filter {
    fn fits(&self, record: &Record) -> bool {
        let globs = [
            (&self.connector, record.connector.as_str()),
            (&self.tool, &record.tool),
            (&self.subject, &record.subject),
            (&self.role, record.role.as_deref().unwrap_or_default()),
        ];
        globs.iter().all(|(glob, text)| glob.as_ref().is_none_or(|glob| glob_matches(glob, text)))
            && (self.ticket.is_none() || self.ticket == record.ticket)
            && self.since.is_none_or(|since| record.time >= since)
    }

    /// Hands `visit` each record that fits, with its line.
    fn read(&self, context: &Context, mut visit: impl FnMut(Record, &str)) -> Result<()> {
        context.existing_settings()?;
        Ok(audit::lines(&context.profile, |place, line| match serde_json::from_str(line) {
            Ok(record) if self.fits(&record) => visit(record, line),
            Ok(_) => {}
            Err(_) => ui::warn(format_args!("{place} is not a record")),
        })?)
    }
}

impl Audit {
    pub fn run(self, context: &Context) -> Result<()> {
        match self {
            Self::Show(filter) => show(context, &filter),
            Self::Verify => verify(context),
            Self::Evidence { ticket, output } => evidence(context, ticket, &output),
        }
    }
}

fn show(context: &Context, filter: &Filter) -> Result<()> {
    // A call's last record says it all. One that ends at `sending` was cut off.
    let mut latest = IndexMap::new();
    filter.read(context, |record, _| {
        drop(latest.insert((record.call_id.clone(), record.event == Event::Approval), record))
    })?;
    let mut records: Vec<_> = latest
        .into_values()
        .filter(|record| filter.outcome.as_ref().is_none_or(|glob| glob_matches(glob, &record.outcome)))
        .collect();
    records.drain(..records.len().saturating_sub(filter.limit.unwrap_or(usize::MAX)));
    if context.json {
        ui::json(&json!({"records": records}));
        return Ok(());
    }
    let row = |record: Record| {
        let who = record.role.map_or(record.subject.clone(), |role| format!("{} as {role}", record.subject));
        let rule = record.rule.map(|rule| format!(" ({rule})")).unwrap_or_default();
        let (time, tool) =
            (record.time.strftime("%F %T").to_string(), format!("{}:{}", record.connector, record.tool));
        [
            time,
            who,
            record.ticket.unwrap_or_default(),
            tool,
            record.requests.join(", "),
            record.outcome + &rule,
            record.duration_ms.to_string(),
        ]
    };
    ui::table(
        ["TIME (UTC)", "CALLER", "TICKET", "TOOL", "REQUEST", "OUTCOME", "MS"],
        records.into_iter().map(row),
    );
    Ok(())
}

fn verify(context: &Context) -> Result<()> {
    context.existing_settings()?;
    let verified = audit::verify(&context.profile)?;
    if context.json {
        ui::json(&verified);
    } else if verified.faults.is_empty() {
        ui::say(format_args!(
            "{GOOD}The chain holds:{GOOD:#} {}, of {}.\nIts head is {}",
            counted(verified.records, "record"),
            counted(verified.calls, "call"),
            verified.head
        ));
    }
    match verified.faults.as_slice() {
        [] => Ok(()),
        _ if context.json => Err(ui::reported()),
        faults => Err(ui::problem(
            format!("the chain is broken\n  {}", faults[..faults.len().min(FAULTS_SHOWN)].join("\n  ")),
            "compare these lines with a backup of the log",
        )),
    }
}

fn evidence(context: &Context, ticket: String, output: &std::path::Path) -> Result<()> {
    let (mut lines, mut exhibits) = (String::new(), IndexSet::new());
    Filter { ticket: Some(ticket.clone()), ..Filter::default() }.read(context, |record, line| {
        let (manifest, policy) = audit::exhibit_names(&record.bundle, record.policy.as_deref());
        exhibits.extend(policy.into_iter().chain([manifest]));
        lines.extend([line, "\n"]);
    })?;
    if lines.is_empty() {
        return Err(ui::problem(
            format!("no record has the ticket `{ticket}`"),
            format!("`{}` lists them", context.command("audit show")),
        ));
    }
    let (log, records) = (Log::new(&context.profile, None), lines.lines().count());
    let mut files = vec![("records.jsonl".to_owned(), lines)];
    // A digest is hex; anything else in its place is a forged path.
    for name in exhibits.into_iter().filter(|name| name.matches(['/', '\\', '.']).count() == 2) {
        match log.exhibit(&name)? {
            Some(text) => files.push((name, text)),
            None => ui::warn(format_args!("{name} is no longer in the audit folder")),
        }
    }
    let chain = audit::verify(&context.profile)?;
    let summary = json!({"format_version": 1, "ticket": ticket, "profile": context.profile.name, "made_at": Timestamp::now(), "records": records, "chain": chain});
    files.push(("summary.json".to_owned(), format!("{summary:#}\n")));
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, text) in files {
        archive.start_file(name, zip::write::SimpleFileOptions::default())?;
        archive.write_all(text.as_bytes())?;
    }
    write_atomically(output, &archive.finish()?.into_inner())?;
    if !chain.faults.is_empty() {
        ui::warn("the log's chain is broken; summary.json says where");
    }
    if context.json {
        ui::json(&summary)
    } else {
        ui::say(format_args!("{GOOD}Wrote {}{GOOD:#} with {}.", output.display(), counted(records, "record")))
    }
    Ok(())
}
