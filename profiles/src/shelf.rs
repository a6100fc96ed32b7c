//! Short-lived things that one process leaves for another: approvals and paging cursors.

use std::{fs, path::PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Error, Profile, files};

#[derive(Clone, Serialize, Deserialize)]
pub struct Kept {
    /// The subject that it belongs to.
    pub owner: String,
    pub expires_at: Timestamp,
    pub text: std::sync::Arc<str>,
}

impl Kept {
    pub fn is_live(&self) -> bool {
        self.expires_at > Timestamp::now()
    }
}

#[derive(Clone)]
pub struct Shelf(PathBuf);

impl Shelf {
    pub fn new(profile: &Profile) -> Self {
        Self(profile.folder.join("pending"))
    }

    /// An id may come from a model, so it is never part of a path.
    fn path(&self, id: &str) -> PathBuf {
        self.0
            .join(format!("{:.32}.json", tenon_bundle::text::sha256_hex(id)))
    }

    pub fn put(&self, id: &str, kept: &Kept) -> Result<(), Error> {
        files::save_json(&self.path(id), kept)
    }

    pub fn get(&self, id: &str) -> Result<Option<Kept>, Error> {
        Ok(files::load_json(&self.path(id), "delete it")?.filter(Kept::is_live))
    }

    /// Of several processes that take the same thing, one gets it.
    pub fn take(&self, id: &str) -> Result<Option<Kept>, Error> {
        let (path, kept) = (self.path(id), self.get(id)?);
        Ok(files::if_present(fs::remove_file(&path), &path)?.and(kept))
    }

    pub fn remove_expired(&self) -> Result<(), Error> {
        for path in files::list(&self.0)?
            .iter()
            .filter(|path| path.extension().is_some_and(|end| end == "json"))
        {
            if !matches!(files::load_json::<Kept>(path, ""), Ok(Some(kept)) if kept.is_live()) {
                files::if_present(fs::remove_file(path), path)?;
            }
        }
        Ok(())
    }
}
