//! Finds the header among a table's first rows.

use std::ops::ControlFlow;

use super::{
    cell::{Cell, Row, RowVisitor},
    numbers::Amount,
    options::Reading,
};
use crate::ReadError;

/// The header is among this many rows that are not blank.
const ROWS_SEARCHED: usize = 200;

/// The first rows of a table.
pub(super) struct Top(Vec<Row>);

impl Top {
    pub fn of(
        scan: impl FnOnce(&mut RowVisitor<'_>) -> Result<(), ReadError>,
    ) -> Result<Self, ReadError> {
        let mut rows = Vec::new();
        scan(&mut |row| {
            rows.push(row);
            Ok(match rows.len() {
                ROWS_SEARCHED => ControlFlow::Break(()),
                _ => ControlFlow::Continue(()),
            })
        })?;
        Ok(Self(rows))
    }

    /// The first row that has all the wanted headers. With none wanted, the first that looks like one.
    pub fn header(&self, reading: &Reading) -> Option<&Row> {
        if reading.columns.is_empty() {
            return self.likely_header();
        }
        self.0
            .iter()
            .find(|row| missing_from(row, reading).is_empty())
    }

    /// A title has fewer cells than the table under it, and a header is seldom made of numbers.
    fn likely_header(&self) -> Option<&Row> {
        let most = self.0.iter().map(|row| row.cells.len()).max()?;
        let mut rows = self.0.iter().enumerate();
        let found = rows.find(|(index, row)| {
            let names = row.cells.iter().filter(|(_, cell)| is_a_name(cell)).count();
            let is_all_names = names == row.cells.len() && names * 2 > most;
            is_all_names || (row.cells.len() == most && (names > 0 || *index == 0))
        });
        found.map(|(_, row)| row).or(self.0.first())
    }

    pub fn has_rows_above(&self, header: &Row) -> bool {
        self.0
            .first()
            .is_some_and(|first| first.number < header.number)
    }

    /// How many rows from `header` on have as many fields as it has.
    pub fn rows_shaped_like(&self, header: &Row) -> usize {
        let is_alike = |row: &&Row| row.number >= header.number && row.fields == header.fields;
        self.0.iter().filter(is_alike).count()
    }
}

fn is_a_name(cell: &Cell) -> bool {
    matches!(cell, Cell::Text(text) if text.contains(char::is_alphabetic) && Amount::parse(text).is_none())
}

/// The error for tables of which none has the wanted headers. It shows the row that comes nearest.
pub(super) fn not_found<'t>(tops: impl Iterator<Item = &'t Top>, reading: &Reading) -> ReadError {
    let mut candidates = Vec::new();
    for top in tops {
        let has_some = |row: &&Row| missing_from(row, reading).len() < reading.columns.len();
        candidates.extend(top.0.iter().filter(has_some).chain(top.likely_header()));
    }
    let distance = |row: &&Row| {
        (
            missing_from(row, reading).len(),
            usize::MAX - row.cells.len(),
        )
    };
    match candidates.into_iter().min_by_key(distance) {
        Some(row) => ReadError::MissingColumns {
            missing: missing_from(row, reading).into_iter().cloned().collect(),
            headers: row
                .cells
                .iter()
                .map(|(_, cell)| cell.shown().into_owned())
                .collect(),
        },
        None => ReadError::Empty,
    }
}

fn missing_from<'r>(row: &Row, reading: &'r Reading) -> Vec<&'r String> {
    let present = Vec::from_iter(row.cells.iter().map(|(_, cell)| comparable(&cell.shown())));
    let wanted = reading.columns.keys();
    wanted
        .filter(|name| !present.contains(&comparable(name)))
        .collect()
}

/// A header without its letter case, and with each line break or run of spaces as one space.
pub(super) fn comparable(header: &str) -> String {
    let plain = Cell::of_text(header).map(|cell| cell.shown().to_uppercase());
    Vec::from_iter(plain.unwrap_or_default().split_whitespace()).join(" ")
}
