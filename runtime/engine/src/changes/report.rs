//! A plan in words and in JSON: for the model, and for the one question that a person is asked.

use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tenon_bundle::text::{clip, counted};

use super::{
    Planned,
    plan::{ChangePlan, PlanSummary},
    write::{ChangeKind, FieldChange, PlannedWrite, WriteState},
};
use crate::answer::abridged;

const FIRST_WRITES: usize = 5;
const SAMPLE_WRITES: usize = 10;
const SAMPLE_FIELDS: usize = 8;
const SAMPLE_VALUE_BYTES: usize = 120;
const LISTED: usize = 20;

/// Writes of one tool that cannot be undone for one reason.
#[derive(Clone, Serialize, Deserialize)]
pub struct Omission {
    /// The tool's name.
    pub tool: String,
    /// How many they are.
    pub writes: usize,
    /// The number of the first, counted from 1.
    pub first: usize,
    /// The reason.
    pub why: String,
}

/// Groups writes, each given with its index and its reason.
pub(super) fn omissions<'w>(
    writes: impl Iterator<Item = (usize, &'w PlannedWrite, &'w str)>,
) -> Vec<Omission> {
    let mut groups: IndexMap<(&str, &str), Omission> = IndexMap::new();
    for (index, write, why) in writes {
        let is_new = !groups.contains_key(&(write.tool.as_str(), why));
        let why = if is_new && groups.len() >= LISTED {
            "there are other reasons"
        } else {
            why
        };
        let group = groups
            .entry((&write.tool, why))
            .or_insert_with(|| Omission {
                tool: write.tool.clone(),
                writes: 0,
                first: index + 1,
                why: why.to_owned(),
            });
        group.writes += 1;
    }
    groups.into_values().collect()
}

impl Omission {
    /// Such as `2 writes of publish_part: it is an action`.
    pub fn words(&self) -> String {
        format!(
            "{} of {}: {}",
            counted(self.writes, "write"),
            self.tool,
            self.why
        )
    }
}

impl PlanSummary {
    /// A line of the list of plans.
    pub fn to_json(&self) -> Map<String, Value> {
        let time = self.time.strftime("%FT%TZ").to_string();
        let mut line = object(json!({
            "plan": self.id, "title": self.title, "time": time, "state": self.state(),
            "writes": self.counts.writes(), "undoes": self.undoes, "undone_by": self.undone_by,
        }));
        line.retain(|_, value| !value.is_null());
        if self.tally.tried() > 0 {
            line.insert("made".into(), self.tally.done.into());
        }
        line
    }
}

impl ChangePlan {
    /// What of the plan could not be undone, once it is applied.
    pub fn cannot_undo(&self) -> Vec<Omission> {
        let writes = self.writes.iter().enumerate();
        omissions(writes.filter_map(|(index, it)| Some((index, it, it.cannot_undo.as_deref()?))))
    }

    /// The plan with every change, and what became of each.
    pub fn to_json(&self) -> Value {
        let mut plan = self.summary.to_json();
        if self.summary.tally.tried() > 0 {
            plan.extend(outcome(self));
        }
        plan.extend((self.summary.problem.clone()).map(|it| ("stopped_by".into(), it.into())));
        plan.insert("cannot_undo".into(), json!(self.cannot_undo()));
        let changes = self.writes.iter().enumerate().map(|(index, write)| {
            let mut change = change(index, write, usize::MAX, Value::clone);
            change.insert("request".into(), write.request.join("\n").into());
            change
        });
        plan.insert("changes".into(), changes.collect());
        plan.into()
    }

    /// What applying it has come to.
    pub fn outcome_json(&self) -> Value {
        outcome(self).into()
    }

    /// The first writes, then one with a warning and one of each other tool, so that none hides.
    fn sample(&self) -> Vec<(usize, &PlannedWrite)> {
        let mut sample = Vec::new();
        let mut kinds = IndexSet::new();
        for (index, write) in self.writes.iter().enumerate() {
            let is_new = kinds.insert((&write.tool, write.warning.is_some()));
            if (index < FIRST_WRITES || is_new) && sample.len() < SAMPLE_WRITES {
                sample.push((index, write));
            }
        }
        sample
    }
}

impl Planned {
    /// What the model is told: a sample, or all of a plan that was not kept.
    pub fn to_json(&self) -> Value {
        let ChangePlan { summary, writes } = &self.plan;
        let short = |value: &Value| abridged(value, SAMPLE_VALUE_BYTES);
        let sample = self.plan.sample().into_iter();
        let changes = match self.is_kept {
            true => sample
                .map(|(index, it)| change(index, it, SAMPLE_FIELDS, short))
                .collect(),
            false => self.plan.to_json()["changes"].take(),
        };
        let mut cannot_undo = summary.omissions.clone();
        if summary.undoes.is_none() {
            cannot_undo = self.plan.cannot_undo();
        }
        let mut planned = object(json!({
            "plan": self.is_kept.then_some(&summary.id), "writes": writes.len(),
            "changes": changes, "cannot_undo": cannot_undo, "result": self.result,
        }));
        let warned = writes.iter().filter(|it| it.warning.is_some()).count();
        planned.extend((warned > 0).then(|| ("warnings".into(), warned.into())));
        planned.extend(
            self.needs_approval
                .then(|| ("needs_approval".into(), true.into())),
        );
        let next = match (self.is_kept, writes.is_empty()) {
            (true, _) => {
                "Nothing was sent. Show the user these changes and cannot_undo; if they agree, call apply_changes."
            }
            (false, true) => "There is nothing to write, so no plan was kept.",
            (false, false) => "This was a dry run: nothing was sent, and no plan was kept.",
        };
        planned.insert("next".into(), next.into());
        planned.into()
    }
}

fn object(value: Value) -> Map<String, Value> {
    match value {
        Value::Object(fields) => fields,
        _ => Map::new(),
    }
}

/// One write, with so many of its fields.
fn change(
    index: usize,
    write: &PlannedWrite,
    most: usize,
    shown: impl Fn(&Value) -> Value,
) -> Map<String, Value> {
    let mut fields = Map::new();
    for field in write.fields().take(most) {
        let mut sides = Map::new();
        sides.extend(field.old.as_ref().map(|old| ("old".into(), shown(old))));
        sides.extend(field.new.as_ref().map(|new| ("new".into(), shown(new))));
        if field.new.is_none() && write.kind == ChangeKind::Replace {
            sides.insert("left_out".into(), "the API may clear it".into());
        }
        fields.insert(field.label(), sides.into());
    }
    let more = write.fields().count() - fields.len().min(most);
    let is_tried = !matches!(write.state, WriteState::Waiting);
    let result = match &write.state {
        WriteState::Done(receipt) => Some(&receipt.result),
        _ => None,
    };
    let mut change = object(json!({
        "write": index + 1, "tool": write.tool, "record": write.record(), "fields": fields,
        "more_fields": (more > 0).then_some(more),
        "request": write.request.first().filter(|_| !write.has_old_values()),
        "warning": write.warning, "state": is_tried.then(|| write.state.words()),
        "reason": write.state.reason(), "result": result,
    }));
    change.retain(|_, value| !value.is_null() && value != "");
    change
}

/// Which writes were made, which failed, and which are unknown.
pub(super) fn outcome(plan: &ChangePlan) -> Map<String, Value> {
    let summary = &plan.summary;
    let (mut failed, mut unknown, mut results) = (Vec::new(), Vec::new(), Vec::new());
    let mut not_taken = Vec::new();
    for (index, write) in plan.writes.iter().enumerate() {
        let (list, key, detail) = match &write.state {
            WriteState::Failed(_, why) => (&mut failed, "reason", json!(why)),
            WriteState::Unknown(why) => (&mut unknown, "reason", json!(why)),
            WriteState::Done(it) if it.not_taken.is_some() => {
                (&mut not_taken, "reason", json!(it.not_taken))
            }
            WriteState::Done(it) if !it.result.is_null() => {
                (&mut results, "result", it.result.clone())
            }
            _ => continue,
        };
        if list.len() < LISTED {
            list.push(json!({"write": index + 1, "tool": write.tool, "record": write.record(), key: detail}));
        }
    }
    results.truncate(FIRST_WRITES);
    let tally = summary.tally;
    let mut outcome = object(json!({
        "plan": summary.id, "state": summary.state(), "writes": plan.writes.len(), "made": tally.done,
    }));
    let counts = [
        ("not_taken", tally.not_taken),
        ("failed", tally.failed),
        ("unknown", tally.unknown),
        ("not_sent", summary.waiting()),
    ];
    for (key, count) in counts.into_iter().filter(|(_, count)| *count > 0) {
        outcome.insert(key.into(), count.into());
    }
    let lists = [
        ("not_taken_writes", not_taken),
        ("failed_writes", failed),
        ("unknown_writes", unknown),
        ("first_results", results),
    ];
    for (key, list) in lists.into_iter().filter(|(_, list)| !list.is_empty()) {
        outcome.insert(key.into(), list.into());
    }
    outcome
}

/// What a person is asked. Names and values are JSON, so that none can draw lines of its own.
pub(super) fn question(plan: &ChangePlan) -> String {
    let summary = &plan.summary;
    let (title, connectors) = (json!(summary.title), summary.connectors().join(" and "));
    let mut lines = vec![
        format!("Apply the plan {title} to {connectors}?\n"),
        format!("It has {}:", summary.counts.words()),
    ];
    let sample = plan.sample();
    for (index, write) in &sample {
        let mut fields = Vec::from_iter(write.fields().take(SAMPLE_FIELDS).map(field_in_words));
        if write.fields().count() > SAMPLE_FIELDS {
            fields.push("and more".to_owned());
        }
        let record = short_json(&json!(write.record()));
        let line = format!(
            "{}. {} {record}: {}",
            index + 1,
            write.tool,
            fields.join(", ")
        );
        lines.push(line.trim_end_matches([':', ' ']).to_owned());
        if let Some(warning) = &write.warning {
            lines.push(format!(
                "   Warning: {}",
                warning.replace(char::is_control, " ")
            ));
        }
    }
    if let more @ 1.. = plan.writes.len() - sample.len() {
        lines.push(format!(
            "And {more} more. `tenon review {}` shows them all.",
            summary.id
        ));
    }
    for omission in plan.cannot_undo() {
        lines.push(format!(
            "Cannot be undone: {}",
            omission.words().replace(char::is_control, " ")
        ));
    }
    lines.join("\n")
}

fn field_in_words(field: &FieldChange) -> String {
    let label = clip(&field.label(), 60).replace(char::is_control, " ");
    match (
        field.old.as_ref().map(short_json),
        field.new.as_ref().map(short_json),
    ) {
        (Some(old), Some(new)) => format!("{label} {old} → {new}"),
        (Some(old), None) => format!("{label} {old} → nothing"),
        (None, new) => format!("{label} = {}", new.unwrap_or_default()),
    }
}

fn short_json(value: &Value) -> String {
    clip(&value.to_string(), SAMPLE_VALUE_BYTES).into_owned()
}
