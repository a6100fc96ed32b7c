//! The files on this machine that one call may send.

use std::{collections::HashMap, path::PathBuf};

use bytes::Bytes;
use parking_lot::Mutex;

use crate::Failure;

const MAX_FILE_BYTES: u64 = 64 << 20;

/// Each file is read once, so the bytes that a person approved are the bytes that are sent.
#[derive(Default)]
pub(crate) struct Uploads {
    /// With links resolved.
    folders: Vec<PathBuf>,
    read: Mutex<HashMap<String, Bytes>>,
}

impl Uploads {
    pub fn within(folders: Vec<PathBuf>) -> Self {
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
        let Some(real) = self.locate(path) else {
            let message = format!("`{path}` is not a file in a folder that Tenon may read");
            return Err(Failure::invalid(message).hint(
                "Pass the content as base64, or ask the user to start Tenon with --files DIR.",
            ));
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

    fn locate(&self, path: &str) -> Option<PathBuf> {
        for folder in &self.folders {
            // Resolved first, so that neither `..` nor a link leads out.
            if let Ok(real) = folder.join(path).canonicalize()
                && real.starts_with(folder)
                && real.is_file()
            {
                return Some(real);
            }
        }
        None
    }
}
