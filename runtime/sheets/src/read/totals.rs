//! Finds the rows that hold totals and subtotals. A label is not proof enough, since Total is also a
//! company: one of the row's cells must be the sum of rows above it.

use std::collections::BTreeSet;

use super::{cell::Cell, column::Column, options::DecimalMark};

const LABEL_STARTS: &str = "total,grand total,subtotal,sub-total,sub total,sum,gesamt,zwischensumme,\
    totaal,subtotaal,somme,sous-total,итого,合计,总计,小计,合計,總計,小計,합계,소계";
/// As Excel labels the subtotal of a group.
const LABEL_ENDINGS: &str = " total, subtotal, ergebnis,汇总,小计,合计";
/// Each row may be rounded to cents, and so may their total.
const ROUNDING: f64 = 0.0051;
/// How many subtotals back the total of a larger group may start.
const MAX_GROUPS: usize = 200;

pub(super) fn is_a_label(cell: &Cell) -> bool {
    let Cell::Text(text) = cell else { return false };
    let label = text.to_lowercase();
    LABEL_STARTS
        .split(',')
        .any(|start| label.starts_with(start))
        || LABEL_ENDINGS
            .split(',')
            .any(|ending| label.ends_with(ending))
}

/// Which of the `labelled` rows, given by their indexes in order, hold totals.
pub(super) fn among(labelled: &[usize], columns: &[Column]) -> BTreeSet<usize> {
    let mut totals = BTreeSet::new();
    for column in columns {
        for mark in [DecimalMark::Point, DecimalMark::Comma] {
            totals.extend(totals_in(column, mark, labelled));
        }
    }
    totals
}

/// The rows that are no totals, from the top to some row.
#[derive(Clone, Copy, Default)]
struct RunningSum {
    sum: f64,
    /// How far rounding may have taken it.
    slack: f64,
}

fn totals_in(column: &Column, mark: DecimalMark, labelled: &[usize]) -> Vec<usize> {
    let (mut totals, mut now) = (Vec::new(), RunningSum::default());
    // Where each group so far has ended.
    let mut ends = Vec::new();
    for index in 0..labelled.last().map_or(0, |last| last + 1) {
        let Some(value) = column.number_at(index, mark) else {
            continue;
        };
        let adds_up_from = |start: &RunningSum| {
            let slack =
                (now.slack - start.slack).clamp(ROUNDING, ROUNDING.max(value.abs() / 100.0));
            (now.sum - start.sum - value).abs() < slack
        };
        let mut starts = ends.iter().rev().take(MAX_GROUPS);
        if value != 0.0
            && labelled.binary_search(&index).is_ok()
            && (adds_up_from(&RunningSum::default()) || starts.any(adds_up_from))
        {
            totals.push(index);
            ends.push(now);
        } else {
            now.sum += value;
            now.slack += if value.fract() == 0.0 { 0.0 } else { ROUNDING };
        }
    }
    totals
}
