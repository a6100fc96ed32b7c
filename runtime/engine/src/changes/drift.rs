//! Whether records are still as a plan showed them.

use serde_json::{Value, json};
use tenon_bundle::{
    ErrorCode,
    text::{clip, counted},
};

use super::{
    draft,
    survey::{Found, Probe},
    values::{self, same},
    write::{ChangeKind, PlannedWrite, Seen},
};
use crate::{Failure, answer::abridged};

const CONFLICTS_LISTED: usize = 20;
const CONFLICTS_IN_WORDS: usize = 3;
const VALUE_BYTES: usize = 300;

/// A difference between a record and what its plan showed.
pub(super) struct Conflict {
    /// The index of the write.
    write: usize,
    record: String,
    /// Nothing, if it is the record itself that has come or gone.
    field: Option<String>,
    shown: Value,
    now: Value,
}

/// How the record that was `found` differs from the one that `write` was shown with.
pub(super) fn conflicts(
    index: usize,
    write: &PlannedWrite,
    probe: &Probe,
    found: &Found,
) -> Result<Vec<Conflict>, Failure> {
    let conflict = |field, shown: &Value, now: &Value| Conflict {
        write: index,
        record: write.record(),
        field,
        shown: abridged(shown, VALUE_BYTES),
        now: abridged(now, VALUE_BYTES),
    };
    let (there, missing) = (json!("a record"), json!("no record"));
    let record = match (write.seen, found) {
        (Seen::Nothing, _) | (Seen::NoRecord, Ok(None)) => return Ok(Vec::new()),
        (_, Err(failure)) => return Err(unread(index, failure.clone())),
        (Seen::NoRecord, Ok(Some(_))) => return Ok(vec![conflict(None, &missing, &there)]),
        (Seen::Record, Ok(None)) => return Ok(vec![conflict(None, &there, &missing)]),
        (Seen::Record, Ok(Some(sighting))) => &sighting.record,
    };
    let mut conflicts = Vec::new();
    for field in write.fields() {
        let shown = field.old.as_ref().unwrap_or(&Value::Null);
        let now = values::get(record, &field.at).unwrap_or(&Value::Null);
        if !same(shown, now) {
            conflicts.push(conflict(Some(field.label()), shown, now));
        }
    }
    // A field that was sent as it stood would now be changed, unseen.
    for field in draft::changed_fields(probe, record) {
        let is_sent = field.new.is_some() || write.kind == ChangeKind::Replace;
        if is_sent && write.fields.iter().all(|shown| shown.at != field.at) {
            let label = Some(field.label());
            let (shown, now) = (field.new.unwrap_or_default(), field.old.unwrap_or_default());
            conflicts.push(conflict(label, &shown, &now));
        }
    }
    Ok(conflicts)
}

fn unread(index: usize, mut failure: Failure) -> Failure {
    let number = index + 1;
    failure.message = format!("the record of write {number} could not be read again: {failure}");
    failure
}

/// The end of an attempt that met `conflicts`.
pub(super) fn failure(conflicts: &[Conflict]) -> Failure {
    let mut words = Vec::from_iter(
        conflicts
            .iter()
            .take(CONFLICTS_IN_WORDS)
            .map(Conflict::words),
    );
    if let Some(more @ 1..) = conflicts.len().checked_sub(CONFLICTS_IN_WORDS) {
        words.push(format!("and {}", counted(more, "other difference")));
    }
    let message = format!(
        "records have changed since the plan was made: {}",
        words.join("; ")
    );
    let mut failure = Failure::new(ErrorCode::Conflict, message)
        .hint("Tell the user, and plan the changes again from the records as they are now.");
    let listed = conflicts.iter().take(CONFLICTS_LISTED).map(|it| {
        json!({"write": it.write + 1, "record": it.record, "field": it.field, "shown": it.shown, "now": it.now})
    });
    failure.more.insert("conflicts".into(), listed.collect());
    failure
}

impl Conflict {
    fn words(&self) -> String {
        let short = |value: &Value| clip(&value.to_string(), 80).into_owned();
        let record = short(&json!(self.record));
        match &self.field {
            Some(field) => {
                let (shown, now) = (short(&self.shown), short(&self.now));
                format!("`{field}` of {record} was {shown}, and is now {now}")
            }
            None => format!("for {record} there is now {}", values::readable(&self.now)),
        }
    }
}
