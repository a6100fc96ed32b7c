//! Keeps what Tenon shows in a hidden value's place from being written over the real value, as it
//! would be by a read, a change of one field, and a PUT.

use std::sync::atomic::Ordering;

use serde_json::Value;
use tenon_bundle::{Effect, text::clip};

use super::ToolCall;
use crate::{
    Failure,
    answer::{Data, REDACTED},
    exec::Arguments,
    mask::MASK,
};

/// What comes right before a secret inside a longer text.
const LEADS: [&str; 6] = ["=", ":", "/", "\"", "Bearer ", "Basic "];

/// Remembers that a result may have had a secret masked in it.
pub(super) fn note(call: &ToolCall<'_>, data: &Data) {
    if call.call.journal.masker().is_empty() {
        return;
    }
    let has_mask = |text: &str| memchr::memmem::find(text.as_bytes(), MASK.as_bytes()).is_some();
    let is_masked = match data {
        Data::Raw(text) | Data::Text(text) => has_mask(text),
        Data::Json(value) => find("", value, &has_mask).is_some(),
        Data::Empty(_) | Data::Bytes { .. } | Data::Saved(_) => false,
    };
    if is_masked {
        call.connector.has_masked.store(true, Ordering::Relaxed);
    }
}

/// Where nothing is hidden from the caller, such a text is their own.
pub(super) async fn refuse(call: &ToolCall<'_>, arguments: &Arguments) -> Result<(), Failure> {
    if call.tool.entry.effect == Effect::Read {
        return Ok(());
    }
    let first = |is_hit: &dyn Fn(&str) -> bool| {
        let mut all = arguments.iter();
        all.find_map(|(name, value)| find(name, value, is_hit))
    };
    let has_redactions = call
        .call
        .gate
        .caller
        .role
        .as_ref()
        .is_some_and(|(_, role)| role.redacts());
    if has_redactions && let Some(field) = first(&|text| text.contains(REDACTED)) {
        return Err(refusal(field, REDACTED));
    }
    let has_masked = call.connector.has_masked.load(Ordering::Relaxed);
    if let Some(field) = first(&|text| holds_a_mask(text, has_masked)) {
        call.learn_login_secrets().await?;
        if !call.call.journal.masker().is_empty() {
            return Err(refusal(field, MASK));
        }
    }
    Ok(())
}

/// People write asterisks too. So they count only where a secret would stand, until a result is
/// known to have had some, and never as Markdown's `***emphasis***` or in a longer row.
fn holds_a_mask(text: &str, has_masked: bool) -> bool {
    text.match_indices(MASK).any(|(at, _)| {
        let before = text.get(..at).unwrap_or_default();
        let after = text.get(at + MASK.len()..).unwrap_or_default();
        let is_attached = |next: char| next == '*' || next.is_alphanumeric();
        let is_in_place = text == MASK || LEADS.iter().any(|lead| before.ends_with(lead));
        !before.ends_with(is_attached)
            && !after.starts_with(is_attached)
            && (is_in_place || has_masked)
    })
}

/// The name of the first field under which a text `is_hit`.
fn find<'v>(name: &'v str, value: &'v Value, is_hit: &dyn Fn(&str) -> bool) -> Option<&'v str> {
    match value {
        Value::String(text) => is_hit(text).then_some(name),
        Value::Array(items) => items.iter().find_map(|item| find(name, item, is_hit)),
        Value::Object(fields) => fields
            .iter()
            .find_map(|(key, field)| find(key, field, is_hit)),
        _ => None,
    }
}

fn refusal(field: &str, placeholder: &str) -> Failure {
    Failure::invalid(format!(
        "`{}` holds {placeholder}, which Tenon shows in place of a hidden value and which would overwrite the real one",
        clip(field, 80)
    ))
    .hint("Leave that field out, with a tool that changes only the fields that it is given. If there is none, tell the user.")
}
