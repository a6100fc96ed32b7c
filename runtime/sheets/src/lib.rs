//! Spreadsheets to rows of JSON, and rows of JSON to spreadsheets.
//!
//! This crate opens no file of the user's: it is given bytes to read, and a writer to write to.
//! Where a file can be read in two ways, reading fails and names the cell and the option that decides.

mod error;
mod formula;
mod read;
mod write;

pub use error::{CellPlace, ReadError, WriteError};
pub use read::{Charset, Reading, SheetRows, read_rows, read_text};
pub use write::{Table, TableFormat};

/// The most bytes that a file may have, packed or unpacked.
pub const MAX_FILE_BYTES: u64 = 256 << 20;
/// The most rows that are read or written, without the header.
const MAX_ROWS: usize = 1_000_000;
