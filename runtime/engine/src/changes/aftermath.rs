//! What the API made of a write that it accepted. It may have ignored a value, or rounded one, and
//! an undo must tell that from what someone else has done since.

use serde_json::Value;

use super::{
    survey::Probe,
    values::{self, ApiRecord, is_blank, same},
    write::{ChangeKind, FieldChange, PlannedWrite, Receipt, WriteState},
};
use crate::gate::Gate;

/// The receipt of an update or a deletion, with what its record holds in place of what was sent.
/// Nothing, if all is as it was sent. The record is read only if the `reply` leaves that open.
pub(super) async fn amended(
    gate: Gate<'_>,
    write: &PlannedWrite,
    probe: &Probe,
    reply: Value,
) -> Option<Receipt> {
    let WriteState::Done(receipt) = &write.state else {
        return None;
    };
    if write.kind == ChangeKind::Delete {
        let not_taken = Some("the API accepted it, but the record is still there".to_owned());
        return survives(gate, write, probe, &reply).await.then(|| Receipt {
            not_taken,
            ..Receipt::default()
        });
    }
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

/// Whether a deletion was answered with a no, such as `{"deleted": false}`, and its record is still read.
async fn survives(gate: Gate<'_>, write: &PlannedWrite, probe: &Probe, reply: &Value) -> bool {
    let is_no = |value: &Value| value == false || value == 0;
    let reply = values::unwrapped(reply);
    let fields = reply.as_object().into_iter().flatten();
    let denials = Vec::from_iter(fields.filter(|(_, value)| is_no(value)));
    if !write.has_old_values() || (denials.is_empty() && !is_no(reply)) {
        return false;
    }
    // A record that is only marked as deleted comes back whole, with its own zeros.
    probe
        .look(gate)
        .await
        .ok()
        .flatten()
        .is_some_and(|sighting| {
            is_no(reply)
                || denials
                    .iter()
                    .any(|(name, _)| !sighting.record.contains_key(*name))
        })
}

/// Whether a field that is `held` otherwise than it was sent has more than another form of its value.
fn is_ignored(field: &FieldChange, held: &Value) -> bool {
    let Some((old, new)) = field.old.as_ref().zip(field.new.as_ref()) else {
        return false;
    };
    // An API has its own way to say that a field is empty.
    if is_blank(new) && is_blank(held) {
        return false;
    }
    let is_cut = (new.as_str().zip(held.as_str()))
        .is_some_and(|(new, held)| new.trim() != held.trim() && new.starts_with(held));
    let is_another_number = values::number(new).and(values::number(held)).is_some();
    same(old, held)
        || held.is_null()
        || if is_another_number {
            !values::is_rounded(new, held)
        } else {
            is_cut
        }
}
