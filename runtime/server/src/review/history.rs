//! The audit log in plain words: one line for each call, with the calls inside it counted.

use std::collections::HashMap;

use axum::{Extension, extract::Query, response::Response};
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Value, json};
use tenon_bundle::{ErrorCode, text::counted};
use tenon_engine::Failure;
use tenon_profiles::audit::{Event, Record};

use super::{
    Reviewer,
    render::{local_time, person, sentence, tool_words},
};

const LINES_SHOWN: usize = 300;
/// The log may be of any length, so no more than this many calls are held while it is read.
const LINES_HELD: usize = 4000;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct HistoryQuery {
    /// Leave out what only read.
    changes: String,
}

/// One call, or one answer of a person's.
#[derive(Default)]
struct Happening {
    /// Its last record. Nothing, while only calls inside it have ended.
    record: Option<Record>,
    /// The latest record of a call inside it.
    inner: Option<Record>,
    is_sent: bool,
    reads: usize,
    writes: usize,
}

impl Happening {
    fn only_reads(&self) -> bool {
        let is_a_read = |it: &Record| it.event == Event::Call && it.plan.is_none();
        !self.is_sent && self.writes == 0 && self.record.as_ref().is_none_or(is_a_read)
    }
}

pub(super) async fn page(
    Extension(reviewer): Extension<Reviewer>,
    Query(query): Query<HistoryQuery>,
) -> Response {
    reviewer.show("history", data(&reviewer, !query.changes.is_empty()).await)
}

async fn data(reviewer: &Reviewer, only_changes: bool) -> Result<Value, Failure> {
    let is_wanted = |it: &Happening| !only_changes || !it.only_reads();
    let mut happenings = IndexMap::new();
    let mut visit = |_: &dyn std::fmt::Display, line: &str| {
        if let Ok(record) = serde_json::from_str::<Record>(line)
            && reviewer.may_see(&record.subject)
        {
            add(&mut happenings, record);
        }
        if happenings.len() > LINES_HELD {
            happenings.retain(|_, it| it.record.is_none() || is_wanted(it));
            happenings.drain(..happenings.len().saturating_sub(LINES_HELD / 2));
        }
    };
    reviewer.engine.store.audit_lines(&mut visit).await?;

    let plans = reviewer.plans().await?;
    let titles = HashMap::from_iter(plans.iter().map(|it| (it.id.as_str(), it.title.as_str())));
    let mut days: IndexMap<String, Vec<Value>> = IndexMap::new();
    for happening in happenings
        .values()
        .rev()
        .filter(|it| is_wanted(it))
        .take(LINES_SHOWN)
    {
        if let Some(record) = happening.record.as_ref().or(happening.inner.as_ref()) {
            let day = local_time(record.time)
                .strftime("%A, %-d %B %Y")
                .to_string();
            days.entry(day)
                .or_default()
                .push(line(happening, record, &titles));
        }
    }
    let days = days
        .into_iter()
        .map(|(day, lines)| json!({"day": day, "lines": lines}));
    Ok(json!({
        "title": "History", "is_history": true, "only_changes": only_changes,
        "is_off": !reviewer.engine.policy.audit.enabled, "most": LINES_SHOWN, "days": Vec::from_iter(days),
    }))
}

/// A call's record comes after those of the calls inside it.
fn add(happenings: &mut IndexMap<String, Happening>, record: Record) {
    if record.event == Event::Approval {
        let answer = happenings.entry(format!("{} {}", record.call_id, record.time));
        answer.or_default().record = Some(record);
        return;
    }
    let mut own = happenings.shift_remove(&record.call_id).unwrap_or_default();
    own.is_sent |= record.event == Event::Sending;
    match record
        .parent
        .clone()
        .filter(|_| record.event == Event::Call)
    {
        Some(parent) => {
            let parent = happenings.entry(parent).or_default();
            let is_ok = record.outcome == "ok";
            parent.writes += own.writes + usize::from(own.is_sent && is_ok);
            parent.reads += own.reads + usize::from(!own.is_sent && is_ok && own.inner.is_none());
            parent.inner = Some(record);
        }
        None => {
            let id = record.call_id.clone();
            own.record = Some(record);
            happenings.insert(id, own);
        }
    }
}

fn line(happening: &Happening, record: &Record, titles: &HashMap<&str, &str>) -> Value {
    let title = record.plan.as_deref().and_then(|plan| titles.get(plan));
    let (outcome, tone) = match happening.record {
        Some(_) => outcome(record),
        None => (Some("has not ended"), "warning"),
    };
    let counts = [(happening.writes, "change"), (happening.reads, "read")];
    let counts = counts.into_iter().filter(|(count, _)| *count > 0);
    json!({
        "time": local_time(record.time).strftime("%H:%M").to_string(),
        "what": what(happening, record, title.is_some()),
        "plan": title.map(|title| json!({"id": record.plan, "title": title})),
        "counts": Vec::from_iter(counts.map(|(count, noun)| counted(count, noun))).join(", "),
        "who": person(&record.subject, record.role.as_deref()), "ticket": record.ticket,
        "outcome": outcome, "tone": tone, "is_a_change": happening.is_sent || happening.writes > 0,
    })
}

/// What happened. The title of a plan that `is_known` follows it.
fn what(happening: &Happening, record: &Record, is_known: bool) -> String {
    let (tool, system) = (tool_words(&record.tool), &record.connector);
    let plan = if is_known { "" } else { " a plan" };
    let is_ok = record.outcome == "ok";
    match (record.event, record.tool.as_str()) {
        _ if happening.record.is_none() => format!("Began work in {system}"),
        (Event::Login, _) => format!("Logged in to {system}"),
        (Event::Logout, _) => format!("Logged out of {system}"),
        (Event::Approval, _) => {
            let answer = sentence(&record.outcome).replace('.', ":");
            match record.plan {
                Some(_) => format!("{answer}{plan}"),
                None => format!("{answer} “{tool}” in {system}"),
            }
        }
        _ if happening.is_sent && is_ok => format!("Changed data in {system} with “{tool}”"),
        _ if !system.is_empty() && is_ok && happening.writes == 0 => {
            format!("Read from {system} with “{tool}”")
        }
        _ if !system.is_empty() => format!("Called “{tool}” in {system}"),
        (_, "plan_changes") if is_known => "Planned".to_owned(),
        (_, "plan_changes") => "Worked out a plan".to_owned(),
        (_, "apply_changes") if is_ok || happening.writes > 0 => format!("Applied{plan}"),
        (_, "apply_changes") => format!("Asked to apply{plan}"),
        (_, "list_changes") => "Looked at the plans".to_owned(),
        (_, "run_read" | "run_write") => "Ran a script".to_owned(),
        (_, "search_tools" | "describe_tool") => "Looked up which tools there are".to_owned(),
        _ => format!("Used “{tool}”"),
    }
}

/// Nothing, if all went well.
fn outcome(record: &Record) -> (Option<&'static str>, &'static str) {
    let code = serde_json::from_value(json!(record.outcome));
    let (words, tone) = match (record.event, code) {
        (Event::Sending, _) | (_, Ok(ErrorCode::OutcomeUnknown)) => ("outcome unknown", "warning"),
        (_, Ok(ErrorCode::ApprovalRequired)) => ("needed approval", "active"),
        (_, Ok(ErrorCode::PermissionDenied)) => ("not allowed", "bad"),
        (_, Ok(ErrorCode::AuthRequired)) => ("not logged in", "warning"),
        (_, Ok(ErrorCode::Conflict)) => ("stopped by a conflict", "warning"),
        (_, Ok(ErrorCode::ResourceNotFound)) => ("not found", "quiet"),
        (_, Ok(ErrorCode::Timeout)) => ("took too long", "warning"),
        (_, Ok(_)) => ("failed", "bad"),
        (_, Err(_)) => return (None, ""),
    };
    (Some(words), tone)
}
