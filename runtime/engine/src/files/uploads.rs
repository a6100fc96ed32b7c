//! The files on this machine that one call may send.

use std::{collections::BTreeMap, path::Path};

use bytes::Bytes;
use parking_lot::Mutex;

use super::Folders;
use crate::Failure;

const MAX_FILE_BYTES: u64 = 64 << 20;

/// Each file is read once, so the bytes that a person approved are the bytes that are sent.
#[derive(Default)]
pub struct Uploads {
    folders: Folders,
    read: Mutex<BTreeMap<String, Bytes>>,
}

impl Uploads {
    /// For a call that may read from these folders.
    pub fn within(folders: Folders) -> Self {
        Self {
            folders,
            read: Mutex::default(),
        }
    }

    /// The contents of the file at `path`, which must be inside one of the folders.
    pub fn read(&self, path: &str) -> Result<Bytes, Failure> {
        if let Some(bytes) = self.read.lock().get(path) {
            return Ok(bytes.clone());
        }
        let mut found = self.folders.find(Path::new(path)).into_iter();
        let Some(real) = found.find(|real| real.is_file()) else {
            let message = format!("`{path}` is not a file in a folder that Tenon may read");
            return Err(Failure::invalid(message).hint(self.how_to_pass_a_file()));
        };
        let unreadable = |cause| Failure::invalid(format!("cannot read `{path}`: {cause}"));
        if real.metadata().map_err(unreadable)?.len() > MAX_FILE_BYTES {
            let limit = MAX_FILE_BYTES >> 20;
            return Err(Failure::invalid(format!("`{path}` is over {limit} MiB")));
        }
        let bytes = Bytes::from(std::fs::read(&real).map_err(unreadable)?);
        self.read.lock().insert(path.to_owned(), bytes.clone());
        Ok(bytes)
    }

    /// Each file that this call has read, by the path that named it.
    pub fn files_read(&self) -> BTreeMap<String, Bytes> {
        self.read.lock().clone()
    }

    /// What to tell a model whose file was refused.
    pub fn how_to_pass_a_file(&self) -> &'static str {
        if self.folders.readable().is_empty() {
            return "Pass the content as {\"text\": …} or as base64. To pass a path, ask the user to \
                    start Tenon with --files DIR.";
        }
        "Pass {\"path\": …} for a file in the user's folder, or the content as {\"text\": …} or as base64."
    }
}
