//! One column's cells as JSON of its type. Its way of writing numbers or dates comes from all of them.

use super::{
    cell::{Cell, Meaning, digits_of},
    dates,
    numbers::{Amount, is_shortened_code},
    options::{ColumnType, DecimalMark, Reading},
};
use crate::{CellPlace, ReadError};

/// A spreadsheet keeps 15 digits, and writes zeros for the rest.
const FIRST_SPOILED_NUMBER: f64 = 1e15;

pub(super) struct Column {
    pub name: String,
    /// In the file, from 0.
    pub position: usize,
    /// With none, each cell keeps the type that it has.
    pub kind: Option<ColumnType>,
    /// It ends at the last cell that is not blank.
    pub cells: Vec<Option<Cell>>,
}

/// JSON for each row, or nothing for a blank.
type Values = Vec<Option<String>>;

impl Column {
    /// `rows` has the number of each row.
    pub fn to_json(
        &self,
        rows: &[u64],
        reading: &Reading,
        is_1904: bool,
    ) -> Result<Values, ReadError> {
        let typing = Typing { column: self, rows };
        for (index, cell) in typing.cells() {
            match cell {
                Cell::Uncomputed => return Err(ReadError::UncomputedFormula(typing.place(index))),
                Cell::Failed(_) if self.kind.is_some() => {
                    return Err(ReadError::FailedFormula(typing.place(index)));
                }
                _ => {}
            }
        }
        match self.kind {
            None => Ok(self.each(as_it_is)),
            Some(ColumnType::Text) => typing.texts(),
            Some(ColumnType::Number) => typing.numbers(reading),
            Some(ColumnType::Date) => typing.dates(reading, is_1904),
        }
    }

    fn each(&self, to_json: impl Fn(&Cell) -> String) -> Values {
        self.cells
            .iter()
            .map(|cell| cell.as_ref().map(&to_json))
            .collect()
    }

    /// The cell at `index` as a number, if `mark` is for decimals.
    pub fn number_at(&self, index: usize, mark: DecimalMark) -> Option<f64> {
        match self.cells.get(index)?.as_ref()? {
            Cell::Number { value, .. } => Some(*value),
            Cell::Text(text) => Amount::parse(text)?.as_json(mark)?.parse().ok(),
            _ => None,
        }
    }
}

fn as_it_is(cell: &Cell) -> String {
    match cell {
        Cell::Number { value, .. } if cell.code().is_none() => digits_of(*value),
        Cell::Bool(truth) => truth.to_string(),
        other => as_text(other),
    }
}

fn as_text(cell: &Cell) -> String {
    json_of(&cell.shown())
}

fn json_of(text: &str) -> String {
    serde_json::to_string(text).unwrap_or_default()
}

/// What differs between settling a column of numbers and one of dates.
struct ColumnQuestion<Way> {
    /// The option that answers it, and what that was given as.
    option: (&'static str, Option<Way>),
    not_of_type: fn(Box<CellPlace>) -> ReadError,
    left_open: fn(Box<CellPlace>) -> ReadError,
}

/// A column with what it takes to name its cells.
struct Typing<'a> {
    column: &'a Column,
    rows: &'a [u64],
}

impl Typing<'_> {
    fn cells(&self) -> impl Iterator<Item = (usize, &Cell)> {
        let cells = self.column.cells.iter().enumerate();
        cells.filter_map(|(index, cell)| Some((index, cell.as_ref()?)))
    }

    fn place(&self, index: usize) -> Box<CellPlace> {
        let Column {
            name,
            position,
            cells,
            ..
        } = self.column;
        let cell = cells.get(index).and_then(Option::as_ref);
        let text = cell.map(|cell| cell.formatted().unwrap_or_else(|| cell.shown()));
        let row = self.rows.get(index).copied().unwrap_or_default();
        CellPlace::new(row, *position, name, &text.unwrap_or_default())
    }

    fn texts(&self) -> Result<Values, ReadError> {
        // Among codes, a date was once a code such as `3-12`. Among dates, it is a date.
        let is_a_date = |cell: &Cell| !matches!(dates::meaning(&cell.shown(), false), Meaning::ByWay(ways) if ways.is_empty());
        let has_times = self.cells().any(|(_, cell)| matches!(cell, Cell::Time(_)));
        let are_times_codes = has_times
            && self.cells().any(|(_, cell)| {
                !matches!(cell, Cell::Time(_)) && !is_a_date(cell) && is_like_a_code(cell)
            });
        let spoiled = self.cells().find(|(_, cell)| match cell {
            Cell::Number { value, .. } => value.abs() >= FIRST_SPOILED_NUMBER,
            Cell::Text(text) => is_shortened_code(text),
            Cell::Time(_) => are_times_codes,
            _ => false,
        });
        if let Some((index, _)) = spoiled {
            return Err(ReadError::SpoiledCode(self.place(index)));
        }
        let text = |(index, cell): (usize, &Option<Cell>)| match cell.as_ref().map(Cell::formatted)
        {
            Some(None) => Err(ReadError::UnclearFormat(self.place(index))),
            text => Ok(text.flatten().map(|text| json_of(&text))),
        };
        self.column.cells.iter().enumerate().map(text).collect()
    }

    fn numbers(&self, reading: &Reading) -> Result<Values, ReadError> {
        let question = ColumnQuestion {
            option: ("decimal", reading.decimal),
            not_of_type: ReadError::NotANumber,
            left_open: ReadError::OpenDecimal,
        };
        let mut first_unit: Option<(String, usize)> = None;
        self.settle(&question, |index, cell| {
            let not_a_number = || ReadError::NotANumber(self.place(index));
            let (meaning, unit) = match cell {
                Cell::Number { value, format } => (
                    Meaning::Certain(digits_of(*value)),
                    format.as_ref().and_then(|it| it.unit.as_deref()),
                ),
                Cell::Text(text) => {
                    let amount = Amount::parse(text).ok_or_else(not_a_number)?;
                    (amount.meaning(), amount.unit)
                }
                _ => return Err(not_a_number()),
            };
            if let Some(unit) = unit {
                let (known, at) = first_unit.get_or_insert_with(|| (unit.to_owned(), index));
                if !known.eq_ignore_ascii_case(unit) {
                    return Err(ReadError::Inconsistent(self.place(index), self.place(*at)));
                }
            }
            Ok(meaning)
        })
    }

    fn dates(&self, reading: &Reading, is_1904: bool) -> Result<Values, ReadError> {
        let question = ColumnQuestion {
            option: ("dates", reading.dates),
            not_of_type: ReadError::NotADate,
            left_open: ReadError::OpenDate,
        };
        let days = self.settle(&question, |_, cell| {
            Ok(match cell {
                Cell::Time(iso) if iso.find('-') == Some(4) => Meaning::Certain(iso.clone()),
                other => dates::meaning(&other.shown(), is_1904),
            })
        })?;
        Ok(days.into_iter().map(|day| Some(json_of(&day?))).collect())
    }

    /// Reads every cell in the way that fits them all. Several ways may be left, if they agree.
    fn settle<Way: Copy + PartialEq>(
        &self,
        question: &ColumnQuestion<Way>,
        mut meaning_of: impl FnMut(usize, &Cell) -> Result<Meaning<Way>, ReadError>,
    ) -> Result<Values, ReadError> {
        let (option, given) = question.option;
        let mut values = vec![None; self.column.cells.len()];
        let mut undecided = Vec::new();
        let mut possible = given.map(|way| vec![way]);
        let mut narrowed_by = None;
        for ((index, cell), value) in self.column.cells.iter().enumerate().zip(&mut values) {
            let Some(cell) = cell else { continue };
            let mut ways = match meaning_of(index, cell)? {
                Meaning::Certain(json) => {
                    *value = Some(json);
                    continue;
                }
                Meaning::ByWay(ways) if ways.is_empty() => {
                    return Err((question.not_of_type)(self.place(index)));
                }
                Meaning::ByWay(ways) => ways,
            };
            ways.retain(|(way, _)| {
                possible
                    .as_ref()
                    .is_none_or(|possible| possible.contains(way))
            });
            if ways.is_empty() {
                return Err(match narrowed_by {
                    Some(earlier) => {
                        ReadError::Inconsistent(self.place(index), self.place(earlier))
                    }
                    None => ReadError::AgainstOption(self.place(index), option),
                });
            }
            if possible
                .as_ref()
                .is_none_or(|possible| ways.len() < possible.len())
            {
                possible = Some(ways.iter().map(|(way, _)| *way).collect());
                narrowed_by = Some(index);
            }
            undecided.push((index, ways, value));
        }
        let possible = possible.unwrap_or_default();
        for (index, ways, value) in undecided {
            let mut left = ways.into_iter().filter(|(way, _)| possible.contains(way));
            *value = left.next().map(|(_, json)| json);
            if left.any(|(_, other)| Some(&other) != value.as_ref()) {
                return Err((question.left_open)(self.place(index)));
            }
        }
        Ok(values)
    }
}

/// A remark such as `open` beside dates does not make them codes.
fn is_like_a_code(cell: &Cell) -> bool {
    let text = cell.shown();
    text.contains(|c: char| c.is_ascii_digit()) && !text.contains(' ')
}
