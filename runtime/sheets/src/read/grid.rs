//! The wanted cells of the rows under a header, and those rows as JSON.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde_json::Value;

use super::{
    SheetRows,
    cell::{Cell, Row},
    column::Column,
    header::{Top, comparable},
    options::Reading,
    totals::{self, Label},
};
use crate::{CellPlace, MAX_ROWS, ReadError, error::column_letters};

/// About the most JSON that a script can parse.
const MAX_JSON_BYTES: usize = 128 << 20;
/// What a cell takes besides its name and its text.
const BYTES_PER_CELL: usize = 10;

pub(super) struct Grid<'r> {
    reading: &'r Reading,
    header_row: u64,
    columns: Vec<Column>,
    /// For a column of the file, its index in `columns`.
    indexes: HashMap<usize, usize>,
    names: HashSet<String>,
    /// The number of each row that is kept.
    rows: Vec<u64>,
    /// By the index of each row that may be a total.
    labels: BTreeMap<usize, Label>,
    /// About what a row of blanks, and what all the texts, take as JSON.
    row_bytes: usize,
    text_bytes: usize,
    left_out: Vec<String>,
    /// The file counts its days from 1904.
    pub is_1904: bool,
}

impl<'r> Grid<'r> {
    pub fn under(header: &Row, top: &Top, reading: &'r Reading) -> Result<Self, ReadError> {
        let mut grid = Self {
            reading,
            header_row: header.number,
            columns: Vec::new(),
            indexes: HashMap::new(),
            names: HashSet::new(),
            rows: Vec::new(),
            labels: BTreeMap::new(),
            row_bytes: 0,
            text_bytes: 0,
            left_out: Vec::new(),
            is_1904: false,
        };
        for name in reading.columns.keys() {
            grid.add_column(position_of(name, header)?, name);
        }
        if reading.columns.is_empty() {
            for (position, cell) in &header.cells {
                grid.add_column(*position, &cell.shown());
            }
            if top.has_rows_above(header) {
                let row = header.number;
                grid.left_out.push(format!(
                    "Row {row} was taken for the header, and the rows above it were left out."
                ));
            }
        }
        Ok(grid)
    }

    fn add_column(&mut self, position: usize, header: &str) {
        let mut name = header.to_owned();
        while !self.names.insert(name.clone()) {
            name += &format!(" ({})", column_letters(position));
        }
        self.row_bytes += name.len() + BYTES_PER_CELL;
        self.indexes.insert(position, self.columns.len());
        self.columns.push(Column {
            kind: self.reading.columns.get(header).copied(),
            name,
            position,
            cells: Vec::new(),
        });
    }

    /// Keeps the row's wanted cells, if it is under the header and has any.
    pub fn add(&mut self, row: Row) -> Result<(), ReadError> {
        if row.number <= self.header_row {
            return Ok(());
        }
        let index = self.rows.len();
        let label = Label::of(&row);
        let mut is_kept = false;
        for (position, cell) in row.cells {
            if self.reading.columns.is_empty() && !self.indexes.contains_key(&position) {
                self.add_column(position, &column_letters(position));
            }
            let wanted = self.indexes.get(&position);
            let Some(column) = wanted.and_then(|at| self.columns.get_mut(*at)) else {
                continue;
            };
            if let Cell::Text(text) = &cell {
                self.text_bytes += text.len();
            }
            if self.row_bytes.saturating_mul(index + 1) + self.text_bytes > MAX_JSON_BYTES {
                return Err(ReadError::TooManyCells);
            }
            column.cells.resize_with(index, || None);
            column.cells.push(Some(cell));
            is_kept = true;
        }
        if !is_kept {
            return Ok(());
        }
        if index == MAX_ROWS {
            return Err(ReadError::TooManyRows);
        }
        self.labels.extend(label.map(|label| (index, label)));
        self.rows.push(row.number);
        Ok(())
    }

    /// A row of totals would double every sum.
    fn drop_totals(&mut self) {
        let totals = totals::among(&self.labels, &self.columns);
        let is_unproven =
            |(index, label): &(&usize, &Label)| **label == Label::Plain && !totals.contains(index);
        if let Some(row) = self
            .labels
            .iter()
            .find(is_unproven)
            .and_then(|(index, _)| self.rows.get(*index))
        {
            self.left_out.push(format!(
                "Row {row} is labelled as a total, but does not add up the rows above it, so it was kept."
            ));
        }
        let numbers = Vec::from_iter(totals.iter().filter_map(|index| self.rows.get(*index)));
        self.left_out.push(match numbers.as_slice() {
            [] => return,
            [row] => format!("Row {row} holds the totals of the rows above it, and was left out."),
            [first, .., last] => format!(
                "{} rows, from row {first} to row {last}, hold totals of the rows above them, and were left out.",
                numbers.len()
            ),
        });
        remove_all(&mut self.rows, &totals);
        for column in &mut self.columns {
            remove_all(&mut column.cells, &totals);
        }
    }

    pub fn into_rows(mut self) -> Result<SheetRows, ReadError> {
        self.drop_totals();
        let mut columns = Vec::new();
        for column in self.columns {
            let key = format!("{}:", Value::from(column.name.as_str()));
            let values = column.to_json(&self.rows, self.reading, self.is_1904)?;
            columns.push((key, values.into_iter()));
        }
        let mut json = String::from("[");
        for index in 0..self.rows.len() {
            json += if index == 0 { "{" } else { ",{" };
            for (key, values) in &mut columns {
                json.extend([
                    key.as_str(),
                    values.next().flatten().as_deref().unwrap_or("null"),
                    ",",
                ]);
            }
            json.pop();
            json.push('}');
        }
        Ok(SheetRows {
            json: json + "]",
            left_out: self.left_out,
        })
    }
}

/// The column whose header is `name`. Letter case counts only where it tells two apart.
fn position_of(name: &str, header: &Row) -> Result<usize, ReadError> {
    let wanted = comparable(name);
    let mut alike = Vec::from_iter(
        header
            .cells
            .iter()
            .filter(|(_, cell)| comparable(&cell.shown()) == wanted),
    );
    if alike.iter().any(|(_, cell)| cell.shown() == name) {
        alike.retain(|(_, cell)| cell.shown() == name);
    }
    match alike.as_slice() {
        [] => Err(ReadError::Empty),
        [(position, _)] => Ok(*position),
        [.., (position, cell)] => Err(ReadError::RepeatedHeader(CellPlace::new(
            header.number,
            *position,
            name,
            &cell.shown(),
        ))),
    }
}

fn remove_all<T>(items: &mut Vec<T>, indexes: &BTreeSet<usize>) {
    let mut all = 0..;
    items.retain(|_| all.next().is_some_and(|index| !indexes.contains(&index)));
}
