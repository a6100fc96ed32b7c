//! Finds the rows that hold totals and subtotals. A label is not proof enough, since Total is also a
//! company: one of the row's cells must be the sum of rows above it.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    cell::{Cell, Row},
    column::Column,
    options::DecimalMark,
};

const WORDS: [&str; 25] = [
    "total",
    "grand total",
    "subtotal",
    "sub-total",
    "sub total",
    "sum",
    "summe",
    "gesamt",
    "gesamtsumme",
    "zwischensumme",
    "ergebnis",
    "totaal",
    "subtotaal",
    "somme",
    "sous-total",
    "итого",
    "合计",
    "总计",
    "小计",
    "汇总",
    "合計",
    "總計",
    "小計",
    "합계",
    "소계",
];
/// A label can follow a date or a group.
const CELLS_SEARCHED: usize = 3;
/// Each row may be rounded to cents, and so may their total.
const ROUNDING: f64 = 0.0051;
/// How many subtotals back the total of a larger group may start.
const MAX_GROUPS: usize = 200;

/// What suggests that a row is a total.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Label {
    /// It starts with a blank, as a row that a spreadsheet has summed does.
    Blank,
    /// As in `Total North`, which may also be a product.
    Partial,
    /// A cell says `Total`, and no more.
    Plain,
}

impl Label {
    pub fn of(row: &Row) -> Option<Self> {
        let first = row.cells.iter().take(CELLS_SEARCHED);
        let starts_blank = row.cells.first().is_some_and(|(column, _)| *column > 0);
        let worded = first.filter_map(|(_, cell)| Self::in_cell(cell)).max();
        worded.or(starts_blank.then_some(Self::Blank))
    }

    fn in_cell(cell: &Cell) -> Option<Self> {
        let Cell::Text(text) = cell else { return None };
        if !text.contains(char::is_alphabetic) {
            return None;
        }
        let text = text.trim_end_matches([':', '：', ' ']).to_lowercase();
        let words = WORDS
            .into_iter()
            .filter(|word| text.starts_with(word) || text.ends_with(word));
        words
            .map(|word| {
                if word == text {
                    Self::Plain
                } else {
                    Self::Partial
                }
            })
            .max()
    }
}

/// Which of the labelled rows hold totals, by their indexes.
pub(super) fn among(labels: &BTreeMap<usize, Label>, columns: &[Column]) -> BTreeSet<usize> {
    let mut totals = BTreeSet::new();
    for column in columns {
        for mark in [DecimalMark::Point, DecimalMark::Comma] {
            totals.extend(totals_in(column, mark, labels));
        }
    }
    totals
}

/// The rows that are no totals, from the top to some row.
#[derive(Clone, Copy, Default)]
struct RunningSum {
    sum: f64,
    rows: u32,
}

fn totals_in(column: &Column, mark: DecimalMark, labels: &BTreeMap<usize, Label>) -> Vec<usize> {
    let (mut totals, mut now) = (Vec::new(), RunningSum::default());
    // Where each group so far has ended.
    let mut ends = Vec::new();
    let has_groups = labels.values().filter(|it| **it > Label::Blank).count() > 1;
    for index in 0..labels.last_key_value().map_or(0, |(last, _)| last + 1) {
        let Some(value) = column.number_at(index, mark) else {
            continue;
        };
        let is_last = index + 1 == column.cells.len();
        let adds_up_from = |start: &RunningSum| {
            let (rows, gap) = (now.rows - start.rows, (now.sum - start.sum - value).abs());
            let slack = match labels.get(&index) {
                // One row that repeats the amount of another proves little.
                Some(Label::Plain | Label::Partial) if rows == 1 && !is_last && !has_groups => 0.0,
                Some(Label::Plain) => (ROUNDING * f64::from(rows))
                    .min(value.abs() / 100.0)
                    .max(ROUNDING),
                Some(Label::Partial) => ROUNDING,
                Some(Label::Blank) if is_last && rows > 1 => ROUNDING,
                _ => 0.0,
            };
            gap < slack
        };
        let mut starts = ends.iter().rev().take(MAX_GROUPS);
        if value != 0.0
            && labels.contains_key(&index)
            && (adds_up_from(&RunningSum::default()) || starts.any(adds_up_from))
        {
            totals.push(index);
            ends.push(now);
        } else {
            now.sum += value;
            now.rows += 1;
        }
    }
    totals
}
