//! `tenon audit`.

use std::{fmt::Display, io::Write, path::PathBuf};

use anyhow::Result;
use indexmap::{IndexMap, IndexSet};
use jiff::Timestamp;
use serde_json::json;
use tenon_bundle::text::{counted, glob_matches};
use tenon_profiles::{
    Policy, Profile,
    audit::{self, Event, Log, Record, Verified},
    write_atomically,
};
use tenon_runtime::store::Postgres;

use crate::{
    context::Context,
    store::StoreFlag,
    ui::{self, GOOD},
};

const FAULTS_SHOWN: usize = 10;

#[derive(clap::Subcommand)]
pub enum Audit {
    /// List calls and approvals, oldest first
    #[command(after_help = "Example:\n  tenon audit show --tool 'cancel_*' --since 2026-05-01")]
    Show {
        #[command(flatten)]
        filter: Filter,
        #[command(flatten)]
        store: StoreFlag,
    },
    /// Check that no record was changed, removed or moved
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
        globs
            .iter()
            .all(|(glob, text)| glob.as_ref().is_none_or(|glob| glob_matches(glob, text)))
            && (self.ticket.is_none() || self.ticket == record.ticket)
            && self.since.is_none_or(|since| record.time >= since)
    }

    /// Hands `visit` each record that fits, with its line.
    async fn read(&self, trail: &Trail, mut visit: impl FnMut(Record, &str)) -> Result<()> {
        trail
            .lines(|place, line| match serde_json::from_str(line) {
                Ok(record) if self.fits(&record) => visit(record, line),
                Ok(_) => {}
                Err(_) => ui::warn(format_args!("{place} is not a record")),
            })
            .await
    }
}

/// The log, wherever it is kept.
enum Trail {
    Files(Profile),
    Database(Box<Postgres>),
}

impl Trail {
    fn open(context: &Context, store: &StoreFlag) -> Result<Self> {
        match store.database(context, &Policy::default())? {
            Some(database) => Ok(Self::Database(Box::new(database))),
            None => context
                .existing_settings()
                .map(|_| Self::Files(context.profile.clone())),
        }
    }

    async fn lines(&self, visit: impl FnMut(&dyn Display, &str)) -> Result<()> {
        match self {
            Self::Files(profile) => Ok(audit::lines(profile, visit)?),
            Self::Database(database) => Ok(database.audit_lines(visit).await?),
        }
    }

    async fn verify(&self) -> Result<Verified> {
        match self {
            Self::Files(profile) => Ok(audit::verify(profile)?),
            Self::Database(database) => Ok(database.verify_audit().await?),
        }
    }

    async fn exhibit(&self, name: &str) -> Result<Option<String>> {
        match self {
            Self::Files(profile) => Ok(Log::new(profile, None).exhibit(name)?),
            Self::Database(database) => Ok(database.exhibit(name).await?),
        }
    }
}

impl Audit {
    pub async fn run(self, context: &Context) -> Result<()> {
        match self {
            Self::Show { filter, store } => {
                show(context, &Trail::open(context, &store)?, &filter).await
            }
            Self::Verify(store) => verify(context, &Trail::open(context, &store)?).await,
            Self::Evidence {
                ticket,
                output,
                store,
            } => evidence(context, &Trail::open(context, &store)?, ticket, &output).await,
        }
    }
}

async fn show(context: &Context, trail: &Trail, filter: &Filter) -> Result<()> {
    // A call's last record says it all. One that ends at `sending` was cut off.
    let mut latest = IndexMap::new();
    filter
        .read(trail, |record, _| {
            drop(latest.insert(
                (record.call_id.clone(), record.event == Event::Approval),
                record,
            ))
        })
        .await?;
    let mut records: Vec<_> = latest
        .into_values()
        .filter(|record| {
            filter
                .outcome
                .as_ref()
                .is_none_or(|glob| glob_matches(glob, &record.outcome))
        })
        .collect();
    records.drain(
        ..records
            .len()
            .saturating_sub(filter.limit.unwrap_or(usize::MAX)),
    );
    if context.json {
        ui::json(&json!({"records": records}));
        return Ok(());
    }
    let row = |record: Record| {
        let who = record.role.map_or(record.subject.clone(), |role| {
            format!("{} as {role}", record.subject)
        });
        let rule = record
            .rule
            .map(|rule| format!(" ({rule})"))
            .unwrap_or_default();
        let (time, tool) = (
            record.time.strftime("%F %T").to_string(),
            format!("{}:{}", record.connector, record.tool),
        );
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
        [
            "TIME (UTC)",
            "CALLER",
            "TICKET",
            "TOOL",
            "REQUEST",
            "OUTCOME",
            "MS",
        ],
        records.into_iter().map(row),
    );
    Ok(())
}

async fn verify(context: &Context, trail: &Trail) -> Result<()> {
    let verified = trail.verify().await?;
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
            format!(
                "the chain is broken\n  {}",
                faults[..faults.len().min(FAULTS_SHOWN)].join("\n  ")
            ),
            "compare these lines with a backup of the log",
        )),
    }
}

async fn evidence(
    context: &Context,
    trail: &Trail,
    ticket: String,
    output: &std::path::Path,
) -> Result<()> {
    let (mut lines, mut exhibits) = (String::new(), IndexSet::new());
    Filter {
        ticket: Some(ticket.clone()),
        ..Filter::default()
    }
    .read(trail, |record, line| {
        let (manifest, policy) = audit::exhibit_names(&record.bundle, record.policy.as_deref());
        exhibits.extend(policy.into_iter().chain([manifest]));
        lines.extend([line, "\n"]);
    })
    .await?;
    if lines.is_empty() {
        return Err(ui::problem(
            format!("no record has the ticket `{ticket}`"),
            format!("`{}` lists them", context.command("audit show")),
        ));
    }
    let records = lines.lines().count();
    let mut files = vec![("records.jsonl".to_owned(), lines)];
    // A digest is hex; anything else in its place is a forged path.
    for name in exhibits
        .into_iter()
        .filter(|name| name.matches(['/', '\\', '.']).count() == 2)
    {
        match trail.exhibit(&name).await? {
            Some(text) => files.push((name, text)),
            None => ui::warn(format_args!("{name} is no longer in the audit log")),
        }
    }
    let chain = trail.verify().await?;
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
        ui::say(format_args!(
            "{GOOD}Wrote {}{GOOD:#} with {}.",
            output.display(),
            counted(records, "record")
        ))
    }
    Ok(())
}
