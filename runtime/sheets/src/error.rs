//! Why a table cannot be read or written. Each message ends with the way out.

use std::{fmt, io};

use crate::{MAX_FILE_BYTES, MAX_ROWS};

const MAX_QUOTED_CHARACTERS: usize = 60;
const MAX_LISTED_NAMES: usize = 60;

/// A cell, as a person would find it.
#[derive(Debug)]
pub struct CellPlace {
    /// Such as `B7`.
    address: String,
    header: String,
    text: String,
}

impl CellPlace {
    /// `row` counts from 1, and `column` from 0.
    pub(crate) fn new(row: u64, column: usize, header: &str, text: &str) -> Box<Self> {
        Box::new(Self {
            address: format!("{}{row}", column_letters(column)),
            header: quoted(header),
            text: quoted(text),
        })
    }
}

impl fmt::Display for CellPlace {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            out,
            "{} in cell {} (column {})",
            self.text, self.address, self.header
        )
    }
}

/// Why a file gives no rows.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    /// It has no cell with anything in it.
    #[error("it is empty. Ask the user to save it again")]
    Empty,
    /// It is past [`MAX_FILE_BYTES`].
    #[error("it holds more than {} MiB unpacked. Ask the user to split it", MAX_FILE_BYTES >> 20)]
    TooBig,
    /// It has too many rows.
    #[error("it has more than {MAX_ROWS} rows. Ask the user to split it")]
    TooManyRows,
    /// Its rows would not fit a script's memory.
    #[error(
        "its rows are more than a script can hold. Name fewer `columns`, or ask the user to split it"
    )]
    TooManyCells,
    /// It is encrypted.
    #[error("it is protected by a password. Ask the user for a copy without one")]
    Password,
    /// It is cut short, or is not a spreadsheet.
    #[error(
        "it is damaged, or is no spreadsheet ({0}). Ask the user to save it again as XLSX or CSV"
    )]
    Damaged(String),
    /// It is HTML or XML, whatever its name says.
    #[error("it is a web page or XML. Ask the user to open it and save it as XLSX or CSV")]
    Markup,
    /// Its bytes are not text in the encoding that was tried.
    #[error(
        "line {line} is not {tried} text. Give its `encoding`, such as \"windows-1252\", \"gbk\" or \"utf-16le\""
    )]
    Encoding {
        /// The first line that is not.
        line: usize,
        /// The encoding's name.
        tried: &'static str,
    },
    /// A quoted field runs to the end of the file, or into another row.
    #[error(
        "a quote that opens in row {0} is never closed, or takes in other rows. Ask the user to mend that row"
    )]
    OpenQuote(u64),
    /// A row has more fields than the header, so its cells may have shifted.
    #[error(
        "row {0} has more fields than the header. A value that holds the separator needs quotes: ask the user to mend that row"
    )]
    LongRow(u64),
    /// `sheet` names none.
    #[error("it has no such sheet. Give `sheet` as one of {}", listed(.0))]
    NoSuchSheet(Vec<String>),
    /// More than one sheet could be meant.
    #[error("the sheets {} could each be meant. Name one as `sheet`", listed(.0))]
    SeveralSheets(Vec<String>),
    /// No row has all the wanted headers.
    #[error("it has no column {}. Its headers are {}. Use those in `columns`", listed(.missing), listed(.headers))]
    MissingColumns {
        /// The wanted headers that the likeliest row lacks.
        missing: Vec<String>,
        /// What that row has.
        headers: Vec<String>,
    },
    /// A wanted header is there twice.
    #[error("{0} repeats a header. Leave out `columns` to get both, or ask the user to rename one")]
    RepeatedHeader(Box<CellPlace>),
    /// A cell of a number column is something else.
    #[error("{0} is not a number. Read the column as \"text\", or ask the user to mend the cell")]
    NotANumber(Box<CellPlace>),
    /// A cell of a date column is something else.
    #[error("{0} is not a date. Read the column as \"text\", or ask the user to mend the cell")]
    NotADate(Box<CellPlace>),
    /// No cell tells whether a mark is for decimals or for thousands.
    #[error(
        "{0} can be read in two ways. Give its decimal mark, as decimal: \",\" or decimal: \".\""
    )]
    OpenDecimal(Box<CellPlace>),
    /// No cell tells the day from the month or the year.
    #[error(
        "{0} can be read in several ways. Give its order, as dates: \"dmy\", \"mdy\" or \"ymd\""
    )]
    OpenDate(Box<CellPlace>),
    /// A cell contradicts the option that was given.
    #[error("{0} is not written as `{1}` says. Correct that option, or leave it out")]
    AgainstOption(Box<CellPlace>, &'static str),
    /// Two cells of a column differ in their decimal mark, their order of dates or their currency.
    #[error(
        "{0} is not written like {1}. Read the column as \"text\", or ask the user to mend one of them"
    )]
    Inconsistent(Box<CellPlace>, Box<CellPlace>),
    /// A formula failed.
    #[error(
        "{0} is a spreadsheet's error. Ask the user to mend the cell, or leave its column out of `columns`"
    )]
    FailedFormula(Box<CellPlace>),
    /// A program wrote a formula, and nothing has computed it.
    #[error(
        "{0} is a formula with no stored value. Ask the user to open the file in a spreadsheet and save it"
    )]
    UncomputedFormula(Box<CellPlace>),
    /// A number's format shows it as a text that cannot be given.
    #[error(
        "{0} has a format that rounds it, or that Tenon cannot follow. Read the column as \"number\", or ask the user to enter the cell as text"
    )]
    UnclearFormat(Box<CellPlace>),
    /// A spreadsheet has changed a code beyond repair.
    #[error(
        "{0} looks like a code that a spreadsheet took for a number or a date, and changed. Ask the user to format the column as text and enter it again"
    )]
    SpoiledCode(Box<CellPlace>),
}

impl ReadError {
    pub(crate) fn damaged(cause: impl fmt::Display) -> Self {
        Self::Damaged(cause.to_string())
    }
}

/// Why rows cannot be written.
#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    /// The JSON is not a list of rows.
    #[error("a table is made from a list of objects, such as [{{\"code\": \"A\", \"price\": 2}}]")]
    NotRows,
    /// The table is larger than a spreadsheet takes.
    #[error("a table may have {most} {unit}. Save less at a time")]
    TooLarge {
        /// The limit.
        most: usize,
        /// What it counts.
        unit: &'static str,
    },
    /// A text is past Excel's limit.
    #[error(
        "{0} is longer than the 32,767 characters that Excel takes. Leave the column out, or save as CSV"
    )]
    LongText(Box<CellPlace>),
    /// The workbook could not be made.
    #[error(transparent)]
    Xlsx(#[from] rust_xlsxwriter::XlsxError),
    /// The CSV could not be written.
    #[error(transparent)]
    Csv(#[from] csv::Error),
    /// The writer failed.
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// `A` for 0, and `AA` for 26.
pub(crate) fn column_letters(column: usize) -> String {
    let last = char::from(b'A' + (column % 26) as u8);
    match column / 26 {
        0 => last.to_string(),
        before => format!("{}{last}", column_letters(before - 1)),
    }
}

fn quoted(text: &str) -> String {
    let start: String = text.chars().take(MAX_QUOTED_CHARACTERS).collect();
    let rest = if start.len() < text.len() { "…" } else { "" };
    format!("`{start}{rest}`")
}

fn listed(names: &[String]) -> String {
    let mut shown = Vec::from_iter(names.iter().take(MAX_LISTED_NAMES).map(|name| quoted(name)));
    if names.len() > shown.len() {
        shown.push(format!("and {} more", names.len() - shown.len()));
    }
    shown.join(", ")
}
