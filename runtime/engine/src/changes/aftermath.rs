//! What the API made of a write that it accepted. It may have ignored a value, or rounded one, and
//! an undo must tell that from what someone else has done since.

use serde_json::Value;
use tenon_bundle::text::{folded, mentions};

use super::{
    forms::is_a_form_of,
    survey::{Probe, Sighting},
    values::{self, ApiRecord, is_blank, same},
    write::{ChangeKind, FieldChange, PlannedWrite, Receipt, WriteState},
};
use crate::{answer::holds_nothing, gate::Gate};

/// Parts of the names of fields by which an API marks a record in place of removing it.
const DELETION_MARKS: &str = "deleted delflag archived trashed removed discarded";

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

/// Whether a deletion got a reply, which may be a polite no, and its record is still as it was shown.
async fn survives(gate: Gate<'_>, write: &PlannedWrite, probe: &Probe, reply: &Value) -> bool {
    if !write.has_old_values() || holds_nothing(reply) || reply == true {
        return false;
    }
    let Ok(Some(Sighting { record, .. })) = probe.look(gate).await else {
        return false;
    };
    let is_a_mark = |(name, value): (&String, &Value)| match folded(name) {
        name if name.ends_with("active") => is_blank(value),
        name => mentions(&name, DELETION_MARKS) && !is_blank(value),
    };
    let is_as_shown = |field: &FieldChange| field.old.as_ref() == values::get(&record, &field.at);
    !record.iter().any(is_a_mark) && write.fields.iter().all(is_as_shown)
}

/// Whether a field that is `held` otherwise than it was sent has kept its old value, or got a third.
fn is_ignored(field: &FieldChange, held: &Value) -> bool {
    let Some((old, new)) = field.old.as_ref().zip(field.new.as_ref()) else {
        return false;
    };
    // An API has its own way to say that a field is empty.
    if is_blank(new) {
        return !is_blank(held);
    }
    same(old, held) || !is_a_form_of(new, held)
}
