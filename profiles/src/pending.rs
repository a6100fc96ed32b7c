//! Short-lived things that one process leaves for another: approvals and paging cursors.

use std::{path::PathBuf, sync::Arc};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tenon_bundle::text::sha256_hex;

use crate::{error::Error, files, profile::Profile};

/// A text that is kept for one subject, for a while.
#[derive(Clone, Serialize, Deserialize)]
pub struct Kept {
    /// The subject that it belongs to.
    pub owner: String,
    /// When it stops being handed out.
    pub expires_at: Timestamp,
    /// What is kept.
    pub text: Arc<str>,
}

impl Kept {
    /// Whether it has yet to expire.
    pub fn is_live(&self) -> bool {
        self.expires_at > Timestamp::now()
    }
}

/// A profile's `pending` folder, with a file for each item.
#[derive(Clone)]
pub struct PendingItems(PathBuf);

impl PendingItems {
    /// The items of this profile.
    pub fn new(profile: &Profile) -> Self {
        Self(profile.folder.join("pending"))
    }

    /// An id may come from a model, so it is never part of a path.
    fn path(&self, id: &str) -> PathBuf {
        self.0.join(format!("{:.32}.json", sha256_hex(id)))
    }

    /// Adds or replaces an item.
    pub fn put(&self, id: &str, kept: &Kept) -> Result<(), Error> {
        files::save_json(&self.path(id), kept)
    }

    /// The item, unless it has expired.
    pub fn get(&self, id: &str) -> Result<Option<Kept>, Error> {
        Ok(files::load_json(&self.path(id), "delete it")?.filter(Kept::is_live))
    }

    /// Every item that has yet to expire.
    pub fn all(&self) -> Result<Vec<Kept>, Error> {
        let mut paths = files::list(&self.0)?;
        paths.retain(|path| files::name_of(path).ends_with(".json"));
        let read = |path: &PathBuf| files::load_json(path, "delete it").ok().flatten();
        Ok(paths
            .iter()
            .filter_map(read)
            .filter(Kept::is_live)
            .collect())
    }

    /// Removes the item. Of several processes that take the same one, one gets it.
    pub fn take(&self, id: &str) -> Result<Option<Kept>, Error> {
        let kept = self.get(id)?;
        if files::remove(&self.path(id))? {
            Ok(kept)
        } else {
            Ok(None)
        }
    }

    /// Removes the items that have expired, and those that cannot be read.
    pub fn remove_expired(&self) -> Result<(), Error> {
        for path in files::list(&self.0)? {
            // Any other file is an item that is still being written.
            if !files::name_of(&path).ends_with(".json") {
                continue;
            }
            match files::load_json::<Kept>(&path, "delete it") {
                Ok(Some(kept)) if kept.is_live() => {}
                _ => {
                    files::remove(&path)?;
                }
            }
        }
        Ok(())
    }
}
