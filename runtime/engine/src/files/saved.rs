//! Saves a file whole or not at all, and never over another.

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
};

use serde_json::{Value, json};
use tempfile::NamedTempFile;
use tenon_sheets::TableFormat;

use crate::Failure;

const MAX_NAME_BYTES: usize = 120;
const MAX_NUMBERED_COPIES: u32 = 10_000;

/// Where a file goes.
#[derive(Clone)]
pub enum Destination {
    /// Into this folder, under a name of its own.
    Folder(PathBuf),
    /// Into a folder, under a safe and free name like the one that the model chose.
    Named {
        /// Which folder.
        folder: PathBuf,
        /// As the model gave it.
        name: String,
    },
    /// To exactly this path.
    File(PathBuf),
}

/// A file that is on disk.
pub struct SavedFile {
    /// Where it is.
    pub path: PathBuf,
    /// Its size.
    pub bytes: u64,
    /// Its format.
    pub media_type: String,
    /// How many it holds, if it is a file of rows.
    pub rows: Option<usize>,
}

impl SavedFile {
    /// What the model is told of it.
    pub fn to_json(&self) -> Value {
        let path = shown_path(&self.path);
        match self.rows {
            Some(rows) => json!({"path": path, "rows": rows}),
            None => json!({"path": path, "bytes": self.bytes, "media_type": self.media_type}),
        }
    }
}

/// Windows resolves paths to a form that few programs take.
pub fn shown_path(path: &Path) -> String {
    let path = path.to_string_lossy();
    match path.strip_prefix(r"\\?\") {
        Some(usual) if !usual.starts_with("UNC") => usual.to_owned(),
        _ => path.into_owned(),
    }
}

impl Destination {
    /// What follows the last dot of the name that was chosen, in lower case.
    pub(crate) fn ending(&self) -> String {
        let name = match self {
            Self::Folder(_) => PathBuf::new(),
            Self::Named { name, .. } => safe_name(name).into(),
            Self::File(path) => path.clone(),
        };
        name.extension()
            .unwrap_or_default()
            .to_string_lossy()
            .to_lowercase()
    }

    /// Whether the file is one of rows, which always holds every page. A person who names any other
    /// file gets the reply as it is.
    pub(crate) fn holds_rows(&self) -> bool {
        matches!(self, Self::Named { .. }) || TableFormat::of_ending(&self.ending()).is_some()
    }

    /// Saves what is already in memory.
    pub fn write(&self, contents: &[u8], media_type: &str) -> Result<SavedFile, Failure> {
        let mut partial = self.start().map_err(unwritable)?;
        partial.write_all(contents).map_err(unwritable)?;
        self.finish(partial, "download", media_type)
            .map_err(unwritable)
    }

    /// A file with a temporary name, which is removed unless it is given to [`Self::finish`].
    pub fn start(&self) -> io::Result<NamedTempFile> {
        let folder = match self {
            Self::Folder(folder) | Self::Named { folder, .. } => {
                std::fs::create_dir_all(folder)?;
                folder
            }
            Self::File(path) => path.parent().unwrap_or(Path::new("")),
        };
        tempfile::Builder::new()
            .prefix(".tenon-partial-")
            .tempfile_in(Path::new(".").join(folder))
    }

    /// Puts a whole file in its place. In a folder, it gets a safe and free name like `name`.
    pub fn finish(
        &self,
        mut partial: NamedTempFile,
        name: &str,
        media_type: &str,
    ) -> io::Result<SavedFile> {
        let bytes = partial.as_file().metadata()?.len();
        let name = match self {
            Self::Named { name: chosen, .. } => chosen,
            Self::Folder(_) | Self::File(_) => name,
        };
        let name = with_extension(&safe_name(name), media_type);
        for copy in 1..MAX_NUMBERED_COPIES {
            let (path, may_be_numbered) = match self {
                Self::Folder(folder) | Self::Named { folder, .. } => {
                    (folder.join(numbered(&name, copy)), true)
                }
                Self::File(path) => (path.clone(), false),
            };
            match partial.persist_noclobber(&path) {
                Ok(_) => {
                    let media_type = media_type.to_owned();
                    return Ok(SavedFile {
                        path,
                        bytes,
                        media_type,
                        rows: None,
                    });
                }
                Err(taken)
                    if may_be_numbered && taken.error.kind() == io::ErrorKind::AlreadyExists =>
                {
                    partial = taken.file;
                }
                Err(other) => return Err(other.error),
            }
        }
        Err(io::ErrorKind::AlreadyExists.into())
    }
}

/// The failure for a file that could not be written.
pub fn unwritable(cause: io::Error) -> Failure {
    Failure::internal(format!("the file could not be saved: {cause}"))
        .hint("Tell the user: the folder for downloads may be full or read-only.")
}

/// One plain, visible file name that every system takes.
fn safe_name(wanted: &str) -> String {
    let last_part = wanted.rsplit(['/', '\\']).find(|part| !part.is_empty());
    let is_unsafe = |c: char| c.is_control() || "<>:\"|?*".contains(c);
    let name = last_part.unwrap_or_default().replace(is_unsafe, "_");
    // The end is kept, since it holds the extension.
    let start = name.ceil_char_boundary(name.len().saturating_sub(MAX_NAME_BYTES));
    let name = name[start..].trim_matches(['.', ' ', '-']);
    let stem = name.split('.').next().unwrap_or_default();
    let device = stem.trim_end_matches(|c: char| c.is_ascii_digit());
    let is_a_windows_device = ["con", "prn", "aux", "nul", "com", "lpt"]
        .iter()
        .any(|reserved| device.eq_ignore_ascii_case(reserved));
    if name.is_empty() {
        "download".to_owned()
    } else if is_a_windows_device {
        format!("_{name}")
    } else {
        name.to_owned()
    }
}

fn with_extension(name: &str, media_type: &str) -> String {
    if name.contains('.') || media_type.ends_with("octet-stream") {
        return name.to_owned();
    }
    let known = mime_guess::get_mime_extensions_str(media_type).unwrap_or_default();
    let usual = known
        .iter()
        .find(|it| media_type.ends_with(**it) || **it == "txt");
    match usual.or(known.first()) {
        Some(extension) => format!("{name}.{extension}"),
        None => name.to_owned(),
    }
}

fn numbered(name: &str, copy: u32) -> String {
    match name.split_once('.') {
        _ if copy == 1 => name.to_owned(),
        Some((stem, extension)) => format!("{stem}-{copy}.{extension}"),
        None => format!("{name}-{copy}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_leaves_the_folder_hides_or_names_a_device() {
        let cases = [
            ("../../report.pdf", "report.pdf"),
            (r"C:\temp\a:b.pdf", "a_b.pdf"),
            ("..", "download"),
            (".bashrc", "bashrc"),
            ("COM1.txt", "_COM1.txt"),
            ("发票\n.pdf", "发票_.pdf"),
        ];
        for (wanted, safe) in cases {
            assert_eq!(safe_name(wanted), safe);
        }
    }
}
