//! CSV and its kin: text with a separator between the fields.

use std::{io::Read, ops::ControlFlow};

use super::{
    cell::{Cell, Row, RowVisitor},
    grid::Grid,
    header::{Top, not_found},
    options::Reading,
};
use crate::{ReadError, formula::unguarded};

const SEPARATORS: [u8; 4] = *b",;\t|";
/// The library ends an open quote at the end of the file, in silence. This line is read after the
/// file, and is a row of its own only if no quote was open.
const LAST_LINE: &str = "\n\u{ffff}";
const MARKUP_STARTS: [&str; 5] = ["<?xml", "<!doctype", "<html", "<table", "<meta"];

pub(super) fn read<'r>(text: &str, reading: &'r Reading) -> Result<Grid<'r>, ReadError> {
    let start = String::from_iter(text.trim_start().chars().take(10)).to_lowercase();
    if MARKUP_STARTS.iter().any(|markup| start.starts_with(markup)) {
        return Err(ReadError::Markup);
    }
    let (text, separators) = match stated_separator(text) {
        Some((separator, rest)) => (rest, vec![separator]),
        None => (text, SEPARATORS.to_vec()),
    };
    let mut tops = Vec::new();
    for separator in separators {
        // A wrong separator can leave a quote open, which is no fault of the file's.
        let top = Top::of(|visit| scan(text, separator, visit).map(drop))?;
        tops.push((separator, top));
    }
    let with_header = tops
        .iter()
        .filter_map(|(separator, top)| Some((*separator, top, top.header(reading)?)));
    // Of equals the last one wins, so the usual separators come last.
    let best = with_header.rev().max_by_key(|(_, top, header)| {
        let columns = header.cells.len();
        (columns > 1, top.rows_shaped_like(header), columns)
    });
    let Some((separator, top, header)) = best else {
        return Err(not_found(tops.iter().map(|(_, top)| top), reading));
    };

    let mut grid = Grid::under(header, top, reading)?;
    let mut shape = ShapeCheck::default();
    let open_quote = scan(text, separator, &mut |row| {
        shape.check(&row, header)?;
        grid.add(row).map(ControlFlow::Continue)
    })?;
    open_quote.map_or(Ok(grid), |row| Err(ReadError::OpenQuote(row)))
}

/// What a first line such as `sep=;` tells Excel, and the text after that line.
fn stated_separator(text: &str) -> Option<(u8, &str)> {
    let (line, rest) = text.split_once(['\r', '\n'])?;
    let (key, value) = line.trim_start_matches('"').split_once('=')?;
    let separator = value.bytes().next().filter(u8::is_ascii)?;
    key.eq_ignore_ascii_case("sep")
        .then_some((separator, rest.strip_prefix('\n').unwrap_or(rest)))
}

/// Gives the row in which a quote is left open, if the scan ends in one.
fn scan(text: &str, separator: u8, visit: &mut RowVisitor<'_>) -> Result<Option<u64>, ReadError> {
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes().chain(LAST_LINE.as_bytes()));
    let mut record = csv::StringRecord::new();
    let mut number = 1;
    while reader
        .read_record(&mut record)
        .map_err(ReadError::damaged)?
    {
        let offset = record.position().map_or(0, csv::Position::byte);
        number += line_ends_around(text, offset as usize);
        if reader.position().byte() > text.len() as u64 + 1 {
            let is_alone = record.as_slice() == LAST_LINE.trim_start();
            return Ok((!is_alone).then_some(number));
        }
        if record
            .iter()
            .any(|field| holds_other_cells(field, separator))
        {
            return Ok(Some(number));
        }
        let cells = Vec::from_iter(
            record
                .iter()
                .enumerate()
                .filter_map(|(column, field)| Some((column, cell_of(field)?))),
        );
        // A table that was copied from a chat keeps its fence.
        let is_a_fence = record.len() == 1 && record.as_slice().starts_with("```");
        let fields = record.len();
        if !cells.is_empty()
            && !is_a_fence
            && visit(Row {
                number,
                cells,
                fields,
            })?
            .is_break()
        {
            break;
        }
    }
    Ok(None)
}

/// Two cells that hold only a ditto mark quote everything between them.
fn holds_other_cells(field: &str, separator: u8) -> bool {
    let edges = [char::from(separator), '\r', '\n'];
    field.starts_with(edges)
        && field.ends_with(edges)
        && field.contains(char::from(separator))
        && field.contains(['\r', '\n'])
}

fn cell_of(field: &str) -> Option<Cell> {
    // The library takes quotes for text if a space comes before them.
    let spaced = field
        .strip_prefix(" \"")
        .and_then(|it| it.strip_suffix('"'));
    Cell::of_text(unguarded(spaced.unwrap_or(field)))
}

/// The library passes over blank lines, and a spreadsheet counts each as a row.
fn line_ends_around(text: &str, offset: usize) -> u64 {
    let (before, after) = text.split_at_checked(offset).unwrap_or_default();
    let start = before.trim_end_matches(['\r', '\n']).len();
    let end = text.len() - after.trim_start_matches(['\r', '\n']).len();
    let gap = text
        .get(start..end)
        .filter(|_| offset <= text.len())
        .unwrap_or_default();
    (gap.len() - gap.matches("\r\n").count()) as u64
}

/// Finds a row whose cells have shifted, as `1,234.50` with no quotes makes them.
#[derive(Default)]
struct ShapeCheck {
    /// The first row with further fields, all blank. That is harmless if every row has them.
    padded: Option<u64>,
    has_plain_row: bool,
}

impl ShapeCheck {
    fn check(&mut self, row: &Row, header: &Row) -> Result<(), ReadError> {
        if row.number <= header.number {
            return Ok(());
        }
        if row
            .cells
            .last()
            .is_some_and(|(column, _)| *column >= header.fields)
        {
            return Err(ReadError::LongRow(row.number));
        }
        self.has_plain_row |= row.fields == header.fields;
        if row.fields > header.fields {
            self.padded.get_or_insert(row.number);
        }
        match self.padded {
            Some(number) if self.has_plain_row => Err(ReadError::LongRow(number)),
            _ => Ok(()),
        }
    }
}
