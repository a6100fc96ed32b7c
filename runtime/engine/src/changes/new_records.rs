//! The records that a plan makes. An undo deletes them, so it must be sure that each is the plan's
//! own, and know what others have done to it since.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;
use tenon_bundle::{
    parse_instant,
    text::{folded, is_among, sha256_hex},
};

use super::{
    draft::{self, WriteDraft},
    forms::is_a_form_of,
    keeping::HeldPlan,
    reverser::Reverser,
    survey::{Probe, Survey},
    tracker::Trackers,
    values::{self, ApiRecord, is_blank, is_hidden},
    write::{ChangeKind, PlannedWrite, WriteState},
};
use crate::{
    Failure,
    exec::Arguments,
    gate::{Gate, SentWrite},
};

const IS_NEW: &str = "created isnew iscreated wascreated inserted";
const CREATED_AT: &str =
    "createdat createdon created createtime createdtime datecreated creationtime";
/// A time with no zone can be a day off.
const CLOCK_SLACK: SignedDuration = SignedDuration::from_hours(26);

/// A short digest of each field of a record that is not blank.
pub(super) type Fingerprint = BTreeMap<String, String>;

/// Why the record that the reverse `call` would delete is not one that the write has made. An id in
/// a reply can be that of a job, of a parent, or of a record that was there before.
pub(super) async fn doubt_about(
    gate: Gate<'_>,
    trackers: &Trackers<'_>,
    probe: &Probe,
    sent: &SentWrite,
    call: (String, Arguments),
) -> Option<&'static str> {
    if !matches!(probe.tracker.reverser, Some(Reverser::Remover(_))) {
        return None;
    }
    if sent.head.status == Some(202) {
        return Some("the API only queued it, and did not say what it made");
    }
    let reply = [&sent.result, values::unwrapped(&sent.result)];
    let denies =
        |(name, value): (&String, &Value)| value == false && is_among(IS_NEW, &folded(name));
    if reply
        .into_iter()
        .filter_map(Value::as_object)
        .flatten()
        .any(denies)
    {
        return Some("the API says that its record was there before");
    }
    if is_echoed(probe, sent) {
        return None;
    }
    let connector = probe.tracker.connector.name();
    let reverse = reverse_of(gate, trackers, connector, call).await.ok()?;
    let record = reverse.probe.look(gate).await.ok()??.record;
    let (alike, unlike) = likeness(&probe.sent, &values::aligned(record, &probe.sent));
    let is_another =
        unlike > alike || (unlike == alike && unlike > 0 && sent.head.status != Some(201));
    is_another.then_some("the record that the API named does not hold what was sent")
}

/// Whether the reply is a record with the values that were sent.
pub(super) fn is_echoed(probe: &Probe, sent: &SentWrite) -> bool {
    let reply = sent.result.as_object().cloned().unwrap_or_default();
    let (alike, unlike) = likeness(&probe.sent, &values::aligned(reply, &probe.sent));
    alike > unlike
}

/// How many of the plain values that were `sent` a record holds, and how many it holds otherwise.
fn likeness(sent: &ApiRecord, record: &ApiRecord) -> (usize, usize) {
    let (mut alike, mut unlike) = (0, 0);
    for (name, given) in sent.iter().filter(|(_, given)| !is_blank(given)) {
        let is_alike = match (given, record.get(name).filter(|held| !is_hidden(held))) {
            (Value::Object(given), Some(Value::Object(held))) => {
                let (more_alike, more_unlike) = likeness(given, held);
                (alike, unlike) = (alike + more_alike, unlike + more_unlike);
                continue;
            }
            (_, Some(held @ (Value::String(_) | Value::Number(_)))) => is_a_form_of(given, held),
            _ => continue,
        };
        *(if is_alike { &mut alike } else { &mut unlike }) += 1;
    }
    (alike, unlike)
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
pub(super) async fn note_all(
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
pub(super) fn warning_before_deleting(
    write: &PlannedWrite,
    planned_at: Timestamp,
    now: &ApiRecord,
) -> Option<String> {
    let is_older = |(name, value): &(&String, &Value)| {
        is_among(CREATED_AT, &folded(name))
            && !is_blank(value)
            && parse_instant(value).is_some_and(|it| planned_at.duration_since(it) > CLOCK_SLACK)
    };
    if let Some((name, _)) = now.iter().find(is_older) {
        return Some(format!(
            "by its `{name}` this record is older than the plan, which may not have made it"
        ));
    }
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
