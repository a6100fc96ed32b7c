//! The rows of many pages, gathered as JSON text so that memory stays close to their size.

use std::{
    collections::HashSet,
    hash::{DefaultHasher, Hash, Hasher},
};

use serde_json::{Value, value::RawValue};
use tenon_bundle::ErrorCode;

use super::further::id_of;
use crate::Failure;

const MAX_ROWS: usize = 1_000_000;
const MAX_BYTES: usize = 256 << 20;

/// The items of a JSON list. Nothing, if the text is something else.
pub(super) fn items_of(json: &str) -> Option<Vec<&str>> {
    let items: Vec<&RawValue> = serde_json::from_str(json).ok()?;
    Some(items.into_iter().map(RawValue::get).collect())
}

/// What tells a row from others, even if a field such as the time of reading differs.
pub(super) fn identity(row: &str) -> String {
    match id_of(row) {
        Some(id) if !id.is_null() => id.to_string(),
        _ => row.to_owned(),
    }
}

#[derive(Default)]
pub(super) struct Rows {
    /// The rows so far, with commas between.
    text: String,
    count: usize,
    /// A digest of each page's length, first row and last row.
    pages: HashSet<u64>,
}

impl Rows {
    pub fn count(&self) -> usize {
        self.count
    }

    pub fn bytes(&self) -> usize {
        self.text.len()
    }

    /// Whether an earlier page had these very rows, as when a server ignores its page parameter.
    pub fn has_seen(&mut self, rows: &[&str]) -> bool {
        let mut hasher = DefaultHasher::new();
        for row in [rows.first(), rows.last()].into_iter().flatten() {
            identity(row).hash(&mut hasher);
        }
        rows.len().hash(&mut hasher);
        !rows.is_empty() && !self.pages.insert(hasher.finish())
    }

    pub fn push(&mut self, row: &str) -> Result<(), Failure> {
        if self.count >= MAX_ROWS || self.text.len() + row.len() > MAX_BYTES {
            let message = format!(
                "the pages hold more than {MAX_ROWS} items or {} MiB",
                MAX_BYTES >> 20
            );
            return Err(Failure::new(ErrorCode::ResponseTooLarge, message)
                .hint("Ask for less at a time, with a filter or fewer fields."));
        }
        if self.count > 0 {
            self.text.push(',');
        }
        self.text += row;
        self.count += 1;
        Ok(())
    }

    /// `{"items": [...]}`, with `others` as further keys.
    pub fn into_json(mut self, others: &[(&str, &Value)]) -> String {
        self.text.insert_str(0, "{\"items\":[");
        self.text.push(']');
        for (key, value) in others {
            self.text += &format!(",\"{key}\":{value}");
        }
        self.text + "}"
    }
}

/// `rows` came before the server began to repeat itself.
pub(super) fn repeats_a_page(rows: usize) -> String {
    format!(
        "the API gave the same page again after {rows} items, so it ignores the parameter that \
         asks for the next, and the rest cannot be reached"
    )
}

/// What to tell the model when the last page has come, and fewer rows than the API counted.
pub(super) fn shortfall(rows: usize, total: u64) -> Option<String> {
    let warning = format!("The API counts {total} items, but its pages held only {rows}.");
    ((rows as u64) < total).then_some(warning)
}
