//! A plan's page: its counts, what can be done with it, and its writes, a hundred at a time.

use axum::{
    Extension,
    extract::{Path, Query},
    response::Response,
};
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Value, json};
use tenon_bundle::text::{self, clip};
use tenon_engine::{
    Failure,
    changes::{
        ChangeKind, ChangePlan, Changes, FieldChange, Omission, PlanState, PlannedWrite, WriteState,
    },
};

use super::{
    Reviewer, overview,
    render::{grouped, moment, sentence, tool_words},
};

const WRITES_PER_PAGE: usize = 100;
const FIELDS_SUMMED_UP: usize = 8;
const MAX_VALUE_CHARACTERS: usize = 10_000;
/// A number that moves by this many percent is marked, since it may be a slip of a digit.
const BIG_MOVE: f64 = 50.0;

/// Which writes are wanted.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct WantedWrites {
    page: String,
    find: String,
    /// Only those that need a closer look.
    flagged: String,
    /// The person has just approved, and whoever asked is about to apply.
    soon: String,
}

pub(super) async fn page(
    Extension(reviewer): Extension<Reviewer>,
    Path(id): Path<String>,
    Query(wanted): Query<WantedWrites>,
) -> Response {
    reviewer.show("plan", data(&reviewer, &id, &wanted).await)
}

async fn data(reviewer: &Reviewer, id: &str, wanted: &WantedWrites) -> Result<Value, Failure> {
    let (owner, context) = (reviewer.owner_of(id).await?, reviewer.context());
    let plan = Changes::new(&reviewer.engine, &owner, &context)
        .open(id)
        .await?;
    let summary = &plan.summary;
    let waiting = overview::waiting(reviewer).await?;
    let is_asked = waiting.iter().any(|it| it.plan() == Some(&summary.id));
    let (tally, is_applying) = (summary.tally, summary.state() == PlanState::Applying);
    let mut heading = overview::heading(summary);
    if is_asked {
        (heading["state"], heading["tone"]) = (json!("Waiting for you"), json!("active"));
    }
    let can_go_on = summary.can_be_applied() && !is_asked;
    let is_undoable = summary.counts.irreversible < plan.writes.len()
        || plan.writes.iter().any(PlannedWrite::has_old_values);
    Ok(json!({
        "title": summary.title,
        "plan": heading,
        "refresh": (is_applying || !wanted.soon.is_empty()).then(|| format!("{}/plans/{}", reviewer.base, summary.id)),
        "tiles": tiles(&plan),
        "fields": summed_up(&plan),
        "progress": is_applying.then(|| json!({"value": tally.tried(), "max": plan.writes.len()})),
        "problem": summary.problem.as_deref().map(sentence),
        "cannot_undo": Vec::from_iter(plan.cannot_undo().iter().map(omission)),
        "stays": Vec::from_iter(summary.omissions.iter().map(omission)),
        "undoes": summary.undoes,
        "undone_by": summary.undone_by,
        "expires": moment(summary.expires_at()),
        "is_asked": is_asked,
        "is_approved": summary.is_approved,
        "has_begun": tally.tried() > 0 || is_applying,
        "can_start": can_go_on && tally.tried() == 0,
        "can_resume": can_go_on && tally.tried() > 0,
        "must_skip": tally.failed + tally.unknown > 0,
        "can_undo": !is_applying && is_undoable && summary.undone_by.is_none() && tally.effective() > 0,
        "table": table(&plan, wanted),
    }))
}

fn omission(omission: &Omission) -> Value {
    json!({
        "count": grouped(omission.writes), "tool": tool_words(&omission.tool),
        "why": omission.why.replace('`', ""),
    })
}

fn tiles(plan: &ChangePlan) -> Vec<Value> {
    let (summary, counts, tally) = (&plan.summary, plan.summary.counts, plan.summary.tally);
    let has_begun = tally.tried() > 0;
    let all = [
        (counts.updates, ["update", "updates"], "plain"),
        (counts.creations, ["new record", "new records"], "plain"),
        (counts.deletions, ["deletion", "deletions"], "bad"),
        (counts.actions, ["action", "actions"], "plain"),
        (counts.irreversible, ["cannot be undone"; 2], "warning"),
        (tally.done, ["made"; 2], "good"),
        (tally.not_taken, ["not taken"; 2], "warning"),
        (tally.failed, ["failed"; 2], "bad"),
        (tally.unknown, ["unknown"; 2], "warning"),
        (
            if has_begun { summary.waiting() } else { 0 },
            ["not sent"; 2],
            "plain",
        ),
    ];
    let tile = |(count, [one, many], tone): (usize, [&str; 2], &str)| json!({"count": grouped(count), "label": if count == 1 { one } else { many }, "tone": tone});
    all.into_iter().filter(|it| it.0 > 0).map(tile).collect()
}

/// For each field that the updates change, in how many records, and by how much at least and at most.
fn summed_up(plan: &ChangePlan) -> Vec<Value> {
    let mut fields: IndexMap<String, (usize, Vec<f64>)> = IndexMap::new();
    let updates = plan
        .writes
        .iter()
        .filter(|it| it.has_old_values() && it.kind != ChangeKind::Delete);
    for field in updates.flat_map(PlannedWrite::fields) {
        let (records, moves) = fields.entry(field.label()).or_default();
        *records += 1;
        moves.extend(percent_moved(field));
    }
    fields.sort_by(|_, one, _, other| other.0.cmp(&one.0));
    let sum = |(name, (records, mut moves)): (String, (usize, Vec<f64>))| {
        moves.sort_by(f64::total_cmp);
        let mut ends = Vec::from_iter(
            moves
                .first()
                .into_iter()
                .chain(moves.last())
                .copied()
                .map(percent),
        );
        ends.dedup();
        json!({"name": name, "records": grouped(records), "range": ends.join(" to ")})
    };
    fields.into_iter().take(FIELDS_SUMMED_UP).map(sum).collect()
}

/// Only for a field that is named like an amount: an id or a status moves by no percentage.
fn percent_moved(field: &FieldChange) -> Option<f64> {
    const AMOUNTS: &str =
        "price cost amount total qty quantity stock rate fee salary limit discount weight balance";
    let label = field.label().to_lowercase();
    let is_an_amount = text::mentions(&label, AMOUNTS) && !label.ends_with("id");
    let number = |text: Option<String>| text.filter(|_| is_an_amount)?.parse::<f64>().ok();
    let (old, new) = (number(field.old_text())?, number(field.new_text())?);
    Some((new - old) / old.abs() * 100.0).filter(|moved| moved.is_finite())
}

fn percent(moved: f64) -> String {
    // A price that all but vanishes is not gone.
    let moved = if moved > -100.0 {
        moved.max(-99.9)
    } else {
        moved
    };
    format!("{moved:+.1}%").replace('-', "−")
}

fn is_flagged(write: &PlannedWrite) -> bool {
    let has_moved_far = |field| percent_moved(field).is_some_and(|it| it.abs() >= BIG_MOVE);
    write.cannot_undo.is_some()
        || write.warning.is_some()
        || write.state.reason().is_some()
        || write.fields().any(has_moved_far)
}

fn mentions(write: &PlannedWrite, text: &str) -> bool {
    let fields = write
        .fields()
        .flat_map(|it| [Some(it.label()), it.old_text(), it.new_text()]);
    let mut all = [write.record(), tool_words(&write.tool)]
        .into_iter()
        .chain(fields.flatten());
    all.any(|part| part.to_lowercase().contains(text))
}

fn table(plan: &ChangePlan, wanted: &WantedWrites) -> Value {
    let (find, only_flagged) = (wanted.find.trim(), !wanted.flagged.is_empty());
    let text = find.to_lowercase();
    let mut found = Vec::from_iter(plan.writes.iter().enumerate());
    found.retain(|(_, it)| {
        (!only_flagged || is_flagged(it)) && (text.is_empty() || mentions(it, &text))
    });
    let pages = found.len().div_ceil(WRITES_PER_PAGE).max(1);
    let page = wanted.page.trim().parse().unwrap_or(1).clamp(1, pages);
    let skipped = (page - 1) * WRITES_PER_PAGE;
    let shown = found.iter().skip(skipped).take(WRITES_PER_PAGE);
    let link = |page: usize| {
        let mut query = url::form_urlencoded::Serializer::new(String::new());
        let given = [("find", find), ("flagged", wanted.flagged.as_str())];
        query.extend_pairs(given.iter().filter(|(_, value)| !value.is_empty()));
        query.append_pair("page", &page.to_string()).finish()
    };
    let flagged = plan.writes.iter().filter(|it| is_flagged(it)).count();
    json!({
        "writes": Vec::from_iter(shown.map(|(index, write)| row(*index, write))),
        "find": find, "only_flagged": only_flagged,
        "all": grouped(plan.writes.len()), "flagged": (flagged > 0).then(|| grouped(flagged)),
        "first": grouped(skipped + 1), "last": grouped(found.len().min(skipped + WRITES_PER_PAGE)),
        "found": grouped(found.len()), "page": page, "pages": (pages > 1).then_some(pages),
        "previous": (page > 1).then(|| link(page - 1)), "next": (page < pages).then(|| link(page + 1)),
    })
}

fn row(index: usize, write: &PlannedWrite) -> Value {
    let (kind, tone) = match write.kind {
        ChangeKind::Update | ChangeKind::Replace => (None, ""),
        ChangeKind::Create => (Some("New"), "good"),
        ChangeKind::Delete => (Some("Delete"), "bad"),
        ChangeKind::Action => (Some("Action"), "active"),
    };
    let mut fields = Vec::from_iter(write.fields().map(|field| cells(write, field)));
    if fields.is_empty() {
        let note = match write.kind {
            ChangeKind::Delete => "The record is deleted.",
            _ if write.has_old_values() => "Nothing differs.",
            _ => "It sends no values.",
        };
        fields.push(json!({"note": note}));
    }
    let state_tone = match write.state {
        WriteState::Waiting => "quiet",
        WriteState::Sending => "active",
        WriteState::Done(_) if write.state.reason().is_some() => "warning",
        WriteState::Done(_) => "good",
        WriteState::Failed(..) => "bad",
        WriteState::Unknown(_) => "warning",
    };
    let for_good = write
        .cannot_undo
        .as_ref()
        .map(|why| format!("cannot be undone: {why}"));
    let remarks = [
        write.state.reason(),
        write.warning.as_deref(),
        for_good.as_deref(),
    ];
    let remarks = remarks
        .into_iter()
        .flatten()
        .map(|it| sentence(&it.replace('`', "")));
    let tool = tool_words(&write.tool);
    let name = write
        .name()
        .or(Some(write.key.as_str()).filter(|key| !key.is_empty()));
    json!({
        "number": grouped(index + 1), "name": name.unwrap_or(&tool), "tool": name.map(|_| &tool),
        "key": write.name().filter(|name| *name != write.key).map(|_| &write.key),
        "kind": kind, "tone": tone, "span": fields.len(), "fields": fields,
        "state": write.state.words(), "state_tone": state_tone, "remarks": Vec::from_iter(remarks),
        "request": (!write.has_old_values()).then(|| write.request.join("\n")),
    })
}

/// A value, or else the words for its absence.
fn cells(write: &PlannedWrite, field: &FieldChange) -> Value {
    let side = |text: Option<String>, absent: &str| match text {
        Some(text) if text.is_empty() => json!({"absent": "empty"}),
        Some(text) => json!({"text": clip(&text, MAX_VALUE_CHARACTERS)}),
        None => json!({"absent": absent}),
    };
    let (no_old, no_new) = match write.kind {
        ChangeKind::Update | ChangeKind::Replace => ("not known", "left out, and may be cleared"),
        _ => ("", "deleted"),
    };
    let moved = percent_moved(field);
    json!({
        "name": field.label(), "old": side(field.old_text(), no_old), "new": side(field.new_text(), no_new),
        "moved": moved.map(percent), "is_big": moved.is_some_and(|it| it.abs() >= BIG_MOVE),
    })
}
