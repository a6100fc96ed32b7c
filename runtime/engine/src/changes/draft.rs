//! From a call to a write of a plan: judged, shown beside its record, and marked if it is for good.

use std::sync::Arc;

use tenon_bundle::{
    ErrorCode,
    text::{clip, plain},
};

use super::{
    fields,
    references::Reference,
    reverser, routes,
    survey::{Found, Probe},
    tracker::Tracker,
    values::{self, ApiRecord},
    write::{ChangeKind, FieldChange, Loss, PlannedWrite, Seen},
};
use crate::{
    Failure,
    answer::holds_nothing,
    exec::Arguments,
    gate::{Gate, PlannedCall, Rehearsal},
};

const MAX_LINE_CHARACTERS: usize = 2000;
const MAX_OPTION_CHARACTERS: usize = 80;

/// A write whose record has yet to be read.
pub(super) struct WriteDraft {
    pub write: PlannedWrite,
    pub probe: Probe,
    pub approval_rule: Option<String>,
}

/// Checks and judges a write of the tracker's tool.
pub(super) async fn rehearse(
    gate: Gate<'_>,
    tracker: &Tracker,
    arguments: Arguments,
    references: &[Reference],
    is_checked: bool,
) -> Result<Rehearsal, Failure> {
    let mut tool = tracker.tool.clone();
    if !references.is_empty() && !is_checked {
        tool = tracker.variant(references.iter().map(|it| it.argument.clone()).collect())?;
    }
    let planned = PlannedCall {
        connector: &tracker.connector,
        tool: &tool,
        arguments,
        is_checked,
        has_stand_ins: !references.is_empty(),
    };
    gate.rehearse(planned).await
}

impl WriteDraft {
    pub fn new(tracker: Arc<Tracker>, rehearsal: Rehearsal, references: Vec<Reference>) -> Self {
        let mut probe = Probe::new(tracker, &rehearsal.arguments, &rehearsal.inputs);
        let key = probe.key_text();
        if references.iter().any(|it| key.contains(&it.words())) {
            probe.reading = Err(Failure::invalid("its record does not exist yet"));
        }
        let clipped = |line: &String| clip(line, MAX_LINE_CHARACTERS).into_owned();
        Self {
            write: PlannedWrite {
                connector: probe.tracker.connector.name().to_owned(),
                tool: probe.tracker.tool.entry.name.clone(),
                kind: probe.tracker.kind,
                arguments: rehearsal.arguments,
                references,
                files: rehearsal.files,
                key,
                request: rehearsal.lines.iter().map(clipped).collect(),
                ..PlannedWrite::default()
            },
            probe,
            approval_rule: rehearsal.approval_rule,
        }
    }
}

/// Completes a write with what its reader `found`. Fails if a later try might find more.
pub(super) fn describe(
    gate: Gate<'_>,
    write: &mut PlannedWrite,
    probe: &Probe,
    found: Found,
) -> Result<(), Failure> {
    let mut unsendable = None;
    let unread = match found {
        Ok(Some(sighting)) => {
            unsendable = cleared_for_good(probe, &sighting.record);
            show_beside(write, probe, &sighting.record);
            None
        }
        Ok(None) => {
            write.seen = Seen::NoRecord;
            write.warning = Some("there is no such record now".to_owned());
            write.warning.clone()
        }
        Err(failure) if is_passing(&failure) => return Err(failure),
        Err(failure) => Some(failure.message.clone()),
    };
    if unread.is_some() {
        let mut given = write.arguments.clone();
        let plan = &probe.tracker.tool.plan;
        given.retain(|name, value| !(routes::is_in_path(plan, name) && probe.key.contains(value)));
        write.fields = fields::without_old_values(&given);
    }
    if write.kind == ChangeKind::Create {
        let mut records = std::iter::once(&write.arguments)
            .chain(write.arguments.values().filter_map(values::inner_fields));
        write.name = records.find_map(values::name_of);
    }
    write.cannot_undo = match (reversibility(gate, probe), write.kind, unread) {
        (Some(reversible), ..) => reversible.err().map(str::to_owned),
        (None, ChangeKind::Delete, _) => Some("a deleted record cannot be brought back".to_owned()),
        (None, ChangeKind::Action, _) => Some("it is an action".to_owned()),
        (None, ChangeKind::Create, _) => {
            Some("no tool is known to delete what it makes".to_owned())
        }
        (None, _, Some(why)) => Some(format!("its old values are not known: {why}")),
        (None, _, None) => losses(write).or(unsendable),
    };
    Ok(())
}

/// Whether a read failed for a reason of the moment, which must not pass for a lack of old values.
fn is_passing(failure: &Failure) -> bool {
    use ErrorCode::{AuthRequired, InternalError, RateLimitExceeded, ServiceUnavailable, Timeout};
    matches!(
        failure.code,
        AuthRequired | InternalError | RateLimitExceeded | ServiceUnavailable | Timeout
    )
}

/// The fields of `record` that a write changes.
pub(super) fn changed_fields(probe: &Probe, record: &ApiRecord) -> Vec<FieldChange> {
    let tracker = &probe.tracker;
    match tracker.kind {
        ChangeKind::Delete if shows_all(probe) => fields::without_new_values(record),
        ChangeKind::Delete => Vec::new(),
        kind => (tracker.layout).compare(&probe.sent, record, kind == ChangeKind::Replace),
    }
}

fn shows_all(probe: &Probe) -> bool {
    probe.tracker.reader.as_ref().is_some_and(|it| it.shows_all)
}

fn show_beside(write: &mut PlannedWrite, probe: &Probe, record: &ApiRecord) {
    write.seen = Seen::Record;
    write.name = values::name_of(record).filter(|_| shows_all(probe));
    write.fields = changed_fields(probe, record);
    write.request.truncate(1);
    write.key = key_and_options(write, probe);
    if write.kind == ChangeKind::Update && write.warning.is_none() {
        write.warning = left_out(&write.fields, record);
    }
    if let Some(loss) = loss_of_every_field(write, probe) {
        for field in &mut write.fields {
            field.loss = Some(loss);
        }
    }
}

fn loss_of_every_field(write: &PlannedWrite, probe: &Probe) -> Option<Loss> {
    // An undo would have to send the whole record, with Tenon's placeholder in it.
    let is_hidden = |field: &FieldChange| field.loss == Some(Loss::Hidden);
    if write.kind == ChangeKind::Replace && write.fields.iter().any(is_hidden) {
        return Some(Loss::Hidden);
    }
    // An undo would go to the old key, which may be another record's by then.
    let key = probe.key.last().filter(|key| key.is_string())?;
    let is_the_key = |field: &FieldChange| {
        field.old.as_ref() == Some(key)
            && field.new.is_some()
            && values::may_be_a_key(&field.label())
    };
    write.fields.iter().any(is_the_key).then_some(Loss::NewKey)
}

/// The key, with the arguments that are neither it nor a field, such as `cascade=true`.
fn key_and_options(write: &PlannedWrite, probe: &Probe) -> String {
    let tracker = &probe.tracker;
    let mut parts = vec![probe.key_text()];
    for (name, value) in tracker.layout.other_arguments(&write.arguments) {
        let is_in_the_key = routes::is_in_path(&tracker.tool.plan, &name)
            || (tracker.layout.is_stated && probe.key.contains(&value));
        if !is_in_the_key && !holds_nothing(&value) && tracker.etag_argument() != Some(&name) {
            parts.push(format!(
                "{name}={}",
                clip(&plain(&value), MAX_OPTION_CHARACTERS)
            ));
        }
    }
    parts.retain(|part| !part.is_empty());
    parts.join(", ")
}

/// A PUT may clear a field that the spec does not know, and then no tool can put it back.
fn cleared_for_good(probe: &Probe, record: &ApiRecord) -> Option<String> {
    let tracker = &probe.tracker;
    let reader = tracker
        .reader
        .as_ref()
        .filter(|_| tracker.kind == ChangeKind::Replace)?;
    let described = reverser::result_fields(&tracker.connector, &reader.tool.plan);
    let mut names = tracker.layout.unknown_fields(&probe.sent, record);
    names.retain(|name| !described.contains(name));
    (!names.is_empty()).then(|| {
        let names = values::listed(&names);
        format!("the API may clear {names}, which the spec does not list and the tool cannot send")
    })
}

/// Some APIs merge an inner object with the one that they have, and others replace it.
fn left_out(fields: &[FieldChange], record: &ApiRecord) -> Option<String> {
    let envelope = values::envelope(record);
    let is_inner = |field: &&FieldChange| match field.at.as_slice() {
        [outer, _] => Some(outer) != envelope,
        // JSON:API keeps a record's own fields there.
        [outer, part, _] if Some(outer) == envelope => {
            part != "attributes" && part != "relationships"
        }
        _ => true,
    };
    let absent = fields.iter().filter(|it| it.new.is_none()).filter(is_inner);
    let names = Vec::from_iter(absent.map(FieldChange::label));
    (!names.is_empty()).then(|| {
        let names = values::listed(&names);
        format!("it gives only a part of an object, so the API may clear {names}")
    })
}

/// For a write that another tool reverses, whether the caller may use that one.
fn reversibility(gate: Gate<'_>, probe: &Probe) -> Option<Result<(), &'static str>> {
    let Tracker {
        connector,
        tool,
        reverser,
        ..
    } = probe.tracker.as_ref();
    let name = reverser
        .as_ref()?
        .tool_for(connector, &tool.plan, &probe.sent)?;
    let entry = connector
        .entries()
        .ok()?
        .iter()
        .find(|it| it.name == name)?;
    Some(match gate.engine.allows(gate.caller, connector, entry) {
        true => Ok(()),
        false => Err("the policy denies the tool that would reverse it"),
    })
}

/// Why some of an update's fields cannot be put back.
fn losses(write: &PlannedWrite) -> Option<String> {
    let mut lost = write.fields().filter_map(|it| Some((it.label(), it.loss?)));
    let (label, loss) = lost.next()?;
    if write.kind == ChangeKind::Replace && loss == Loss::Hidden {
        return Some("it replaces a record that has hidden fields".to_owned());
    }
    if loss == Loss::NewKey {
        return Some("it changes the key by which its record is found".to_owned());
    }
    Some(match lost.count() {
        0 => format!("`{label}` {}", loss.words()),
        more => format!(
            "`{label}` {}, and {more} more cannot be restored",
            loss.words()
        ),
    })
}
