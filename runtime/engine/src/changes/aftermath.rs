//! What the API made of a write that it accepted. It may have ignored a value, or rounded one, and
//! an undo must tell that from what someone else has done since.

use std::collections::BTreeMap;

use serde_json::Value;
use tenon_bundle::text::sha256_hex;

use super::{
    draft::{self, WriteDraft},
    keeping::HeldPlan,
    survey::{Probe, Survey},
    tracker::Trackers,
    values::{self, ApiRecord, is_blank, is_hidden, same},
    write::{ChangeKind, FieldChange, PlannedWrite, Receipt, WriteState},
};
use crate::{Failure, exec::Arguments, gate::Gate};

/// A short digest of each field of a record that is not blank.
pub(super) type Fingerprint = BTreeMap<String, String>;

/// The receipt of an update, with the values that its record holds in place of those that were
/// sent. Nothing, if there are none. The record is read only if the `reply` does not show them all.
pub(super) async fn amended(
    gate: Gate<'_>,
    write: &PlannedWrite,
    probe: &Probe,
    reply: Value,
) -> Option<Receipt> {
    let WriteState::Done(receipt) = &write.state else {
        return None;
    };
    let is_update = matches!(write.kind, ChangeKind::Update | ChangeKind::Replace);
    let is_comparable = |field: &&FieldChange| field.loss.is_none() && field.new.is_some();
    let mut fields = Vec::from_iter(write.fields.iter().filter(is_comparable));
    let holds = |record: &ApiRecord, field: &FieldChange| {
        let both = values::get(record, &field.at).zip(values::get(&probe.sent, &field.at));
        both.is_some_and(|(held, sent)| same(held, sent))
    };
    if let Value::Object(reply) = reply {
        let reply = values::aligned(reply, &probe.sent);
        fields.retain(|field| !holds(&reply, field));
    }
    if !is_update || !write.has_old_values() || fields.is_empty() {
        return None;
    }
    let record = probe.look(gate).await.ok()??.record;
    fields.retain(|field| !holds(&record, field));
    let mut receipt = Receipt::clone(receipt);
    let mut ignored = Vec::new();
    for field in &fields {
        let held = values::get(&record, &field.at).unwrap_or(&Value::Null);
        values::set(&mut receipt.held, &field.at, held.clone());
        if is_ignored(field, held) {
            ignored.push(field.label());
        }
    }
    receipt.not_taken = (!ignored.is_empty()).then(|| {
        let names = values::listed(&ignored);
        format!("the API accepted it, but the new value of {names} did not take")
    });
    (!fields.is_empty()).then_some(receipt)
}

/// Whether a field that is `held` otherwise than it was sent has kept its old value, or lost any.
fn is_ignored(field: &FieldChange, held: &Value) -> bool {
    let Some((old, new)) = field.old.as_ref().zip(field.new.as_ref()) else {
        return false;
    };
    // An API has its own way to say that a field is empty.
    if is_blank(new) && is_blank(held) {
        return false;
    }
    same(old, held) || held.is_null()
}

/// The write that a receipt names as its reverse.
pub(super) async fn reverse_of(
    gate: Gate<'_>,
    trackers: &Trackers<'_>,
    connector: &str,
    (tool, mut arguments): (String, Arguments),
) -> Result<WriteDraft, Failure> {
    let tracker = trackers.of(connector, &tool)?;
    // The record's own takes its place when the undo is applied.
    if let Some(name) = tracker.etag_argument().filter(|_| tracker.reader.is_some()) {
        arguments.entry(name).or_insert("*".into());
    }
    let rehearsal = draft::rehearse(gate, &tracker, arguments, &[], false).await?;
    Ok(WriteDraft::new(tracker, rehearsal, Vec::new()))
}

/// Logs how the records that these writes made look, now that the plan's later writes are done too.
pub(super) async fn note_new_records(
    gate: Gate<'_>,
    trackers: &Trackers<'_>,
    held: &mut HeldPlan,
    indexes: &[usize],
) -> Result<(), Failure> {
    let (mut receipts, mut probes) = (Vec::new(), Vec::new());
    for &index in indexes {
        if !gate.context.cancel.is_cancelled()
            && let Some(write) = held.plan.writes.get(index)
            && let WriteState::Done(receipt) = &write.state
            && let Some(call) = receipt.undo.clone()
            && let Ok(reverse) = reverse_of(gate, trackers, &write.connector, call).await
            && reverse.write.kind == ChangeKind::Delete
        {
            receipts.push((index, receipt.clone()));
            probes.push(reverse.probe);
        }
    }
    let mut survey = Survey::new(gate, &probes, "Read new records");
    for (index, mut receipt) in receipts {
        if let Some((_, Ok(Some(sighting)))) = survey.next().await {
            receipt.made = Some(fingerprint(&sighting.record));
            held.log(index, WriteState::Done(receipt)).await?;
        }
    }
    Ok(())
}

fn fingerprint(record: &ApiRecord) -> Fingerprint {
    let telling = record
        .iter()
        .filter(|(key, value)| !is_blank(value) && !key.starts_with(['@', '_']));
    let digest = |(key, value): (&String, &Value)| {
        let mut value = value.clone();
        value.sort_all_objects();
        (key.clone(), format!("{:.8}", sha256_hex(value.to_string())))
    };
    telling.map(digest).collect()
}

/// What a person should know before the record that `write` made is deleted, as it is `now`.
pub(super) fn edits_since(write: &PlannedWrite, now: &ApiRecord) -> Option<String> {
    let WriteState::Done(receipt) = &write.state else {
        return None;
    };
    let Some(made) = &receipt.made else {
        return Some(
            "it is not known whether anyone has edited this record since the plan made it"
                .to_owned(),
        );
    };
    let current = fingerprint(now);
    let cleared = made.keys().filter(|key| !current.contains_key(*key));
    let edited = (current.keys().chain(cleared))
        .filter(|key| made.get(*key) != current.get(*key) && !now.get(*key).is_some_and(is_hidden));
    let edited = Vec::from_iter(edited.cloned());
    (!edited.is_empty()).then(|| {
        let names = values::listed(&edited);
        format!("{names} changed after the plan made this record, and deleting it loses that")
    })
}
