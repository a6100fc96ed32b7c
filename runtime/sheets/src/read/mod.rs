//! A file's bytes in, its rows as JSON out.
//!
//! `delimited` and `workbook` each give rows of cells, and find their header with `header`. The
//! wanted cells are kept in a `grid`, since only a whole `column` tells how its numbers and dates
//! are written.

mod archive;
mod cell;
mod column;
mod dates;
mod delimited;
mod grid;
mod header;
mod number_format;
mod numbers;
mod options;
mod totals;
mod workbook;

use std::{borrow::Cow, path::Path};

pub(crate) use dates::is_an_offset;
use encoding_rs::UTF_8;
pub use options::{Charset, Reading};

use crate::ReadError;

/// What a file holds.
pub struct SheetRows {
    /// A JSON list of objects.
    pub json: String,
    /// A sentence for each part of the file that was left out, or nearly so, by a judgement.
    pub left_out: Vec<String>,
}

/// Reads a CSV, TSV, XLSX, XLS or ODS file. Its contents tell which, since many an export that is
/// named `.xls` is text.
pub fn read_rows(name: &Path, bytes: &[u8], reading: &Reading) -> Result<SheetRows, ReadError> {
    if bytes.is_empty() {
        return Err(ReadError::Empty);
    }
    if workbook::is_one(bytes) {
        return workbook::read(bytes, reading)?.into_rows();
    }
    let ending = name.extension().unwrap_or_default();
    if ["xlsx", "xlsm", "ods"]
        .iter()
        .any(|it| ending.eq_ignore_ascii_case(it))
    {
        return Err(ReadError::damaged("it does not start as a workbook does"));
    }
    let text = read_text(bytes, reading.encoding)?;
    delimited::read(&text, reading)?.into_rows()
}

/// The text in what a byte order mark says, or else in `charset`, or else in UTF-8.
pub fn read_text(bytes: &[u8], charset: Option<Charset>) -> Result<Cow<'_, str>, ReadError> {
    let (text, tried, has_losses) = charset.map_or(UTF_8, |it| it.0).decode(bytes);
    // UTF-16 with no mark can be valid UTF-8, with a NUL beside each letter.
    let has_early_nul = text.bytes().take(2).any(|byte| byte == 0);
    if !has_losses && !has_early_nul {
        return Ok(text);
    }
    let good = text.split([char::REPLACEMENT_CHARACTER, '\0']).next();
    Err(ReadError::Encoding {
        line: good.unwrap_or_default().split('\n').count(),
        tried: tried.name(),
    })
}
