//! `tenon audit show`.

use anyhow::{Result, bail};
use indexmap::IndexMap;
use jiff::{Timestamp, civil::DateTime, tz::TimeZone};
use serde_json::json;
use tenon_bundle::text::glob_matches;
use tenon_engine::store::Store;
use tenon_profiles::audit::{Event, Record};

use super::read_records;
use crate::{context::Context, ui};

const COLUMNS: [&str; 7] = [
    "TIME (UTC)",
    "CALLER",
    "TICKET",
    "TOOL",
    "REQUEST",
    "OUTCOME",
    "MS",
];

#[derive(clap::Args)]
pub struct AuditFilter {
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

fn moment(text: &str) -> Result<Timestamp> {
    if let Ok(moment) = text.parse() {
        return Ok(moment);
    }
    if let Ok(time) = text.parse::<DateTime>()
        && let Ok(moment) = TimeZone::UTC.to_timestamp(time)
    {
        return Ok(moment);
    }
    bail!("write it as 2026-05-30 or 2026-05-30T12:00:00Z")
}

fn fits(glob: &Option<String>, text: &str) -> bool {
    glob.as_ref().is_none_or(|glob| glob_matches(glob, text))
}

impl AuditFilter {
    /// All but the outcome, which only a call's last record has.
    fn takes(&self, record: &Record) -> bool {
        fits(&self.connector, &record.connector)
            && fits(&self.tool, &record.tool)
            && fits(&self.subject, &record.subject)
            && fits(&self.role, record.role.as_deref().unwrap_or_default())
            && (self.ticket.is_none() || self.ticket == record.ticket)
            && self.since.is_none_or(|since| record.time >= since)
    }
}

pub async fn run(context: &Context, store: &dyn Store, filter: &AuditFilter) -> Result<()> {
    // A call's last record says it all. One that ends at `sending` was cut off.
    let mut latest = IndexMap::new();
    read_records(store, |record, _| {
        if filter.takes(&record) {
            let is_answer = record.event == Event::Approval;
            latest.insert((record.call_id.clone(), is_answer), record);
        }
    })
    .await?;
    let mut records: Vec<_> = latest.into_values().collect();
    records.retain(|record| fits(&filter.outcome, &record.outcome));
    if let Some(limit) = filter.limit {
        records.drain(..records.len().saturating_sub(limit));
    }
    if context.json {
        ui::json(&json!({"records": records}));
    } else {
        ui::table(COLUMNS, records.into_iter().map(row));
    }
    Ok(())
}

fn row(record: Record) -> [String; COLUMNS.len()] {
    let caller = match record.role {
        Some(role) => format!("{} as {role}", record.subject),
        None => record.subject,
    };
    let what = match record.event {
        Event::Login => format!("login to {}", record.connector),
        Event::Logout => format!("logout of {}", record.connector),
        _ if record.connector.is_empty() => record.tool,
        _ => format!("{}:{}", record.connector, record.tool),
    };
    let outcome = match record.rule {
        Some(rule) => format!("{} ({rule})", record.outcome),
        None => record.outcome,
    };
    [
        record.time.strftime("%F %T").to_string(),
        caller,
        record.ticket.unwrap_or_default(),
        what,
        record.requests.join(", "),
        outcome,
        record.duration_ms.to_string(),
    ]
}
