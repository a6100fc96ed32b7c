//! Rows of JSON in, a spreadsheet out. `table` flattens the rows, and each format writes its cells.

mod amounts;
mod delimited;
mod looks;
mod table;
mod xlsx;

use std::io::Write;

pub use table::Table;

use crate::WriteError;

/// A kind of file that holds a table.
#[derive(Clone, Copy, PartialEq)]
pub enum TableFormat {
    /// An Excel workbook.
    Xlsx,
    /// Text with commas between the fields.
    Csv,
    /// Text with tabs between the fields.
    Tsv,
}

impl TableFormat {
    /// By the ending of a file's name, in lower case.
    pub fn of_ending(ending: &str) -> Option<Self> {
        match ending {
            "xlsx" => Some(Self::Xlsx),
            "csv" => Some(Self::Csv),
            "tsv" => Some(Self::Tsv),
            _ => None,
        }
    }

    /// Writes the whole file.
    pub fn write(self, table: &Table<'_>, out: impl Write + Send) -> Result<(), WriteError> {
        match self {
            Self::Xlsx => xlsx::write(table, out),
            Self::Csv => delimited::write(table, b',', out),
            Self::Tsv => delimited::write(table, b'\t', out),
        }
    }
}
