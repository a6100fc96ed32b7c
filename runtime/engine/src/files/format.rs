//! Writes text or JSON in the format that a file's name asks for.

use std::{
    io::{BufWriter, Write},
    path::PathBuf,
    sync::OnceLock,
};

use serde::de::IgnoredAny;
use tempfile::NamedTempFile;
use tenon_sheets::{Table, TableFormat, WriteError};

use super::{Destination, SavedFile, unwritable};
use crate::Failure;

/// Formats that Tenon does not write. JSON under such a name would not open.
const FOREIGN_ENDINGS: [&str; 8] = [
    "xls", "xlsm", "xlsb", "ods", "numbers", "doc", "docx", "pdf",
];

/// The file that a call's result goes to.
pub struct SaveTo {
    pub(crate) destination: Destination,
    /// Set once it is there, for the audit log.
    pub(crate) saved: OnceLock<PathBuf>,
}

impl From<Destination> for SaveTo {
    fn from(destination: Destination) -> Self {
        Self {
            destination,
            saved: OnceLock::new(),
        }
    }
}

/// What is to be saved.
pub(crate) enum Contents {
    Text(String),
    Json(String),
}

impl Contents {
    /// A JSON string is its text.
    pub fn of_json(json: String) -> Self {
        match json.starts_with('"').then(|| serde_json::from_str(&json)) {
            Some(Ok(text)) => Self::Text(text),
            _ => Self::Json(json),
        }
    }

    /// The file gets its name only if the call is still waiting by then.
    pub async fn save(self, destination: &Destination) -> Result<SavedFile, Failure> {
        let ending = destination.ending();
        let is_text = matches!(self, Self::Text(_));
        let media_type = match TableFormat::of_ending(&ending) {
            Some(_) => mime_guess::from_ext(&ending)
                .first_raw()
                .unwrap_or("text/plain"),
            None if is_text => "text/plain",
            None => "application/json",
        };
        let partial = destination.start().map_err(unwritable)?;
        let writing = tokio::task::spawn_blocking(move || {
            self.write(&ending, &partial).map(|rows| (partial, rows))
        });
        let (partial, rows) = writing.await.map_err(Failure::internal)??;
        let file = destination
            .finish(partial, "download", media_type)
            .map_err(unwritable)?;
        Ok(SavedFile {
            rows: rows.filter(|_| destination.holds_rows()),
            ..file
        })
    }

    /// Gives the number of rows, if it is a list.
    fn write(&self, ending: &str, file: &NamedTempFile) -> Result<Option<usize>, Failure> {
        let mut out = BufWriter::new(file.as_file());
        let rows = match (self, TableFormat::of_ending(ending)) {
            _ if FOREIGN_ENDINGS.contains(&ending) => {
                let message = format!(
                    "Tenon does not write .{ending} files. End the name in .xlsx, .csv, .json or .txt"
                );
                return Err(Failure::invalid(message));
            }
            (Self::Text(_), Some(TableFormat::Xlsx)) => return Err(refused(WriteError::NotRows)),
            (Self::Json(json), Some(format)) => {
                let table = Table::of(json).map_err(refused)?;
                format.write(&table, &mut out).map_err(refused)?;
                Some(table.rows())
            }
            (Self::Json(json), None) => {
                out.write_all(json.as_bytes()).map_err(unwritable)?;
                serde_json::from_str::<Vec<IgnoredAny>>(json)
                    .ok()
                    .map(|rows| rows.len())
            }
            (Self::Text(text), _) => {
                out.write_all(text.as_bytes()).map_err(unwritable)?;
                None
            }
        };
        out.flush().map_err(unwritable)?;
        Ok(rows)
    }
}

fn refused(error: WriteError) -> Failure {
    match error {
        WriteError::NotRows | WriteError::TooLarge { .. } | WriteError::LongText(_) => {
            Failure::invalid(format!("nothing was saved: {error}"))
        }
        WriteError::Xlsx(_) | WriteError::Csv(_) | WriteError::Io(_) => {
            unwritable(std::io::Error::other(error))
        }
    }
}
