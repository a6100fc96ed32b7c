//! Refuses a zipped workbook that is small on disk and would fill the memory.

use std::io::{self, Cursor, Read};

use crate::{MAX_FILE_BYTES, ReadError};

/// The library holds every sheet of an ODS file as a rectangle of cells, blank ones too.
const MAX_ODS_CELLS: u64 = 20_000_000;

pub(super) type Archive<'b> = zip::ZipArchive<Cursor<&'b [u8]>>;

/// Each part's word for its size is checked first, since that is quick, and then its real size.
pub(super) fn check_size(archive: &mut Archive<'_>) -> Result<(), ReadError> {
    let mut room = MAX_FILE_BYTES;
    for index in 0..archive.len() {
        let part = archive.by_index(index).map_err(ReadError::damaged)?;
        if part.size() > room {
            return Err(ReadError::TooBig);
        }
        let size =
            io::copy(&mut part.take(room + 1), &mut io::sink()).map_err(ReadError::damaged)?;
        room = room.checked_sub(size).ok_or(ReadError::TooBig)?;
    }
    Ok(())
}

/// ODS can repeat a row or a cell a million times in a few bytes.
pub(super) fn check_repeats(archive: &mut Archive<'_>) -> Result<(), ReadError> {
    let mut xml = Vec::new();
    let mut part = archive.by_name("content.xml").map_err(ReadError::damaged)?;
    part.read_to_end(&mut xml).map_err(ReadError::damaged)?;
    let (mut earlier_sheets, mut this_sheet) = (0_u64, 0_u64);
    let (mut row, mut column, mut width) = (0_u64, 0_u64, 0_u64);
    for tag in String::from_utf8_lossy(&xml).split('<') {
        match tag.split([' ', '\t', '\r', '\n', '>', '/']).next() {
            Some("table:table") => {
                earlier_sheets += std::mem::take(&mut this_sheet);
                (row, width) = (0, 0);
            }
            Some("table:table-row") => (row, column) = (row.saturating_add(repeats(tag)), 0),
            Some("table:table-cell" | "table:covered-table-cell") => {
                column = column.saturating_add(repeats(tag));
                if tag.contains("value") || tag.contains("formula") {
                    width = width.max(column);
                    this_sheet = row.saturating_mul(width);
                }
            }
            _ => {}
        }
        if earlier_sheets.saturating_add(this_sheet) > MAX_ODS_CELLS {
            return Err(ReadError::TooBig);
        }
    }
    Ok(())
}

fn repeats(tag: &str) -> u64 {
    let stated = tag
        .split_once("-repeated")
        .and_then(|(_, rest)| rest.split(['"', '\'']).nth(1));
    stated.and_then(|count| count.parse().ok()).unwrap_or(1)
}
