//! Flattens rows of JSON into columns. Cells point into the JSON, and numbers keep their digits.

use std::borrow::Cow;

use indexmap::{IndexMap, IndexSet};
use jiff::civil::{Date, DateTime, Time};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{MAX_ROWS, WriteError};

/// Excel's limit.
const MAX_COLUMNS: usize = 16_384;
/// Blank ones count too, since rows that each have keys of their own make very many.
const MAX_CELLS: usize = 50_000_000;
/// An object that lies deeper is one cell of JSON.
const MAX_DEPTH: usize = 6;

/// A cell that is not blank.
pub(super) enum WrittenCell<'j> {
    Text(Cow<'j, str>),
    /// As JSON writes it.
    Number(Cow<'j, str>),
    Bool(bool),
}

pub(super) struct TableField<'j> {
    pub name: String,
    /// Each after the index of its row, in order.
    pub entries: Vec<(usize, WrittenCell<'j>)>,
}

/// Rows, ready to be written.
pub struct Table<'j> {
    pub(super) fields: Vec<TableField<'j>>,
    rows: usize,
}

impl<'j> Table<'j> {
    /// From a JSON list of objects, or of plain values. Nested fields become dotted columns.
    pub fn of(json: &'j str) -> Result<Self, WriteError> {
        let rows: Vec<&RawValue> = serde_json::from_str(json).map_err(|_| WriteError::NotRows)?;
        within(rows.len(), MAX_ROWS, "rows")?;
        let mut flat = Flattening::default();
        for (index, row) in rows.iter().enumerate() {
            if row.get().starts_with('[') {
                return Err(WriteError::NotRows);
            }
            flat.row = index;
            flat.add(row.get(), &mut String::new(), 0);
            within(flat.columns.len(), MAX_COLUMNS, "columns")?;
            within(
                flat.columns.len().saturating_mul(rows.len()),
                MAX_CELLS,
                "cells",
            )?;
        }
        Ok(Self {
            fields: flat.into_fields(),
            rows: rows.len(),
        })
    }

    /// How many there are, without the header.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// Calls `write` with each row's index and cells.
    pub(super) fn each_row(
        &self,
        mut write: impl FnMut(usize, &[Option<&WrittenCell<'j>>]) -> Result<(), WriteError>,
    ) -> Result<(), WriteError> {
        let mut columns = Vec::from_iter(
            self.fields
                .iter()
                .map(|field| field.entries.iter().peekable()),
        );
        let mut cells = Vec::new();
        for index in 0..self.rows {
            cells.clear();
            for column in &mut columns {
                cells.push(
                    column
                        .next_if(|(row, _)| *row == index)
                        .map(|(_, entry)| entry),
                );
            }
            write(index, &cells)?;
        }
        Ok(())
    }
}

fn within(count: usize, most: usize, unit: &'static str) -> Result<(), WriteError> {
    if count > most {
        return Err(WriteError::TooLarge { most, unit });
    }
    Ok(())
}

/// A JSON string, copied only if it has escapes.
#[derive(Deserialize, PartialEq, Eq, Hash)]
struct Borrowed<'j>(#[serde(borrow)] Cow<'j, str>);

#[derive(Default)]
struct Flattening<'j> {
    columns: IndexMap<String, Vec<(usize, WrittenCell<'j>)>>,
    /// The names under which some row has an object.
    parents: IndexSet<String>,
    row: usize,
}

impl<'j> Flattening<'j> {
    fn add(&mut self, json: &'j str, path: &mut String, depth: usize) {
        let is_nested = json.starts_with('{') && depth < MAX_DEPTH && tagged(json).is_none();
        let fields =
            is_nested.then(|| serde_json::from_str::<IndexMap<Borrowed<'j>, &RawValue>>(json).ok());
        let Some(fields) = fields.flatten() else {
            if depth > 0 || json != "null" {
                self.put(if depth == 0 { "value" } else { path }, entry_of(json));
            }
            return;
        };
        if depth > 0 {
            if fields.is_empty() {
                return self.put(path, None);
            }
            if !self.parents.contains(path.as_str()) {
                self.parents.insert(path.clone());
            }
            path.push('.');
        }
        let length = path.len();
        for (Borrowed(name), field) in fields {
            path.truncate(length);
            path.push_str(&name);
            self.add(field.get(), path, depth + 1);
        }
    }

    fn put(&mut self, name: &str, entry: Option<WrittenCell<'j>>) {
        let entries = match self.columns.get_mut(name) {
            Some(entries) => entries,
            None => self.columns.entry(name.to_owned()).or_default(),
        };
        let Some(entry) = entry else { return };
        // One row can have both a key `a.b`, and a `b` inside `a`.
        if entries.last().is_some_and(|(row, _)| *row == self.row) {
            return self.put(&format!("{name}_"), Some(entry));
        }
        entries.push((self.row, entry));
    }

    fn into_fields(self) -> Vec<TableField<'j>> {
        let mut fields = Vec::new();
        for (name, mut entries) in self.columns {
            let is_parent = self.parents.contains(&name);
            // Odoo writes `false` for any field that is not set.
            let is_false =
                |(_, entry): &(usize, WrittenCell<'_>)| matches!(entry, WrittenCell::Bool(false));
            let is_bool =
                |(_, entry): &(usize, WrittenCell<'_>)| matches!(entry, WrittenCell::Bool(_));
            if is_parent
                || !entries.iter().all(is_bool)
                    && entries.iter().filter(|it| is_bool(it)).all(is_false)
            {
                entries.retain(|entry| !is_false(entry));
            }
            if !is_parent || !entries.is_empty() {
                fields.push(TableField { name, entries });
            }
        }
        fields
    }
}

fn entry_of(json: &str) -> Option<WrittenCell<'_>> {
    Some(match json.as_bytes().first()? {
        b'n' => return None,
        b't' => WrittenCell::Bool(true),
        b'f' => WrittenCell::Bool(false),
        b'"' => WrittenCell::Text(Some(text_of(json)).filter(|text| !text.is_empty())?),
        b'[' => WrittenCell::Text(Some(joined(json)).filter(|text| !text.is_empty())?),
        b'{' => tagged(json).unwrap_or(WrittenCell::Text(json.into())),
        _ => WrittenCell::Number(json.into()),
    })
}

/// A string's text, and the JSON of anything else.
fn text_of(json: &str) -> Cow<'_, str> {
    serde_json::from_str(json).map_or(json.into(), |Borrowed(text)| text)
}

/// A list of plain values with commas between them. Any other list stays JSON.
fn joined(json: &str) -> Cow<'_, str> {
    match serde_json::from_str::<Vec<&RawValue>>(json) {
        Ok(items) if !items.iter().any(|item| item.get().starts_with(['{', '['])) => {
            Vec::from_iter(items.iter().map(|item| text_of(item.get())))
                .join(", ")
                .into()
        }
        _ => json.into(),
    }
}

/// Tryton's way to write an amount or a date.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Tagged {
    #[serde(rename = "__class__")]
    class: String,
    decimal: Option<String>,
    year: i16,
    month: i8,
    day: i8,
    hour: i8,
    minute: i8,
    second: i8,
    microsecond: i32,
}

fn tagged(json: &str) -> Option<WrittenCell<'static>> {
    let it: Tagged =
        serde_json::from_str(Some(json).filter(|json| json.contains("\"__class__\""))?).ok()?;
    let date = Date::new(it.year, it.month, it.day).ok();
    let time = Time::new(
        it.hour,
        it.minute,
        it.second,
        it.microsecond.checked_mul(1000)?,
    )
    .ok();
    let text = match it.class.as_str() {
        "Decimal" => {
            let is_a_number = |digits: &String| digits.parse::<serde_json::Number>().is_ok();
            return it
                .decimal
                .filter(is_a_number)
                .map(|digits| WrittenCell::Number(digits.into()));
        }
        "date" => date?.to_string(),
        "datetime" => DateTime::from_parts(date?, time?).to_string(),
        "time" => time?.to_string(),
        _ => return None,
    };
    Some(WrittenCell::Text(text.into()))
}
