//! The folders that one caller may read and save in.

use std::{
    io,
    path::{Component, Path, PathBuf},
};

use serde_json::{Value, json};
use tenon_bundle::{
    ErrorCode,
    text::{clip, nearest},
};

use super::saved::shown_path;
use crate::Failure;

const MAX_LISTED: usize = 10_000;

/// Where a caller's files are.
#[derive(Default)]
pub struct Folders {
    /// Those of `--files`, with links resolved.
    pub offered: Vec<PathBuf>,
    /// The caller's own part of each folder for downloads. It may not exist yet.
    pub(crate) downloads: Vec<PathBuf>,
    /// The caller's own part of the profile's folder, for when no other is set.
    pub(crate) fallback: Option<PathBuf>,
    /// They stay closed where they lie inside one of the others: Tenon's home, and what others saved.
    pub(crate) closed: Vec<PathBuf>,
}

impl Folders {
    /// Where new files go.
    pub fn for_saving(&self) -> Option<&PathBuf> {
        self.downloads.first().or(self.fallback.as_ref())
    }

    /// Those that exist, with links resolved.
    pub(crate) fn readable(&self) -> Vec<PathBuf> {
        let own = self.downloads.iter().chain(&self.fallback);
        let mut folders = self.offered.clone();
        folders.extend(own.filter_map(|folder| folder.canonicalize().ok()));
        folders
    }

    /// Each file or folder that `name` may mean. It is resolved first, so that neither `..` nor a
    /// link leads out.
    pub(super) fn find(&self, name: &Path) -> Vec<PathBuf> {
        let closed = Vec::from_iter(self.closed.iter().filter_map(|it| it.canonicalize().ok()));
        let mut found = Vec::new();
        for folder in self.readable() {
            if let Ok(real) = folder.join(name).canonicalize()
                && let Ok(inside) = real.strip_prefix(&folder)
                && !inside.components().any(is_hidden)
                && !closed
                    .iter()
                    .any(|it| it.starts_with(&folder) && real.starts_with(it))
                && !found.contains(&real)
            {
                found.push(real);
            }
        }
        found
    }

    /// The one file that `name` means.
    pub(crate) fn locate(&self, name: &str) -> Result<PathBuf, Failure> {
        let mut found = self.find(Path::new(name));
        found.retain(|path| path.is_file());
        match found.as_slice() {
            [] => Err(self.not_found(name, "file")),
            [only] => Ok(only.clone()),
            several => {
                let paths = Vec::from_iter(several.iter().map(|path| shown_path(path)));
                Err(Failure::invalid(format!(
                    "`{name}` is in several folders. Give its whole path: {}",
                    paths.join(" or ")
                )))
            }
        }
    }

    /// What is in the folder `name` of each folder, or at their top if `name` is empty.
    pub(crate) fn list(&self, name: &str) -> Result<Vec<Value>, Failure> {
        let mut folders = self.find(Path::new(name));
        folders.retain(|path| path.is_dir());
        if folders.is_empty() && !name.is_empty() {
            return Err(self.not_found(name, "folder"));
        }
        let mut listed = Vec::new();
        for folder in folders {
            let unreadable = |cause: io::Error| {
                Failure::invalid(format!("cannot list {}: {cause}", shown_path(&folder)))
            };
            for entry in folder.read_dir().map_err(unreadable)? {
                let entry = entry.map_err(unreadable)?;
                if listed.len() == MAX_LISTED {
                    let message = format!("the folders hold more than {MAX_LISTED} files");
                    return Err(Failure::new(ErrorCode::ResponseTooLarge, message)
                        .hint("Ask the user for the file's name."));
                }
                if let Some(real) = self.find(&entry.path()).first() {
                    listed.extend(described(&Path::new(name).join(entry.file_name()), real));
                }
            }
        }
        listed.sort_by(|a, b| a["name"].as_str().cmp(&b["name"].as_str()));
        Ok(listed)
    }

    fn not_found(&self, name: &str, kind: &str) -> Failure {
        let mut message = format!(
            "`{}` is no {kind} in a folder that Tenon may read",
            clip(name, 200)
        );
        let listed = self.list("").unwrap_or_default();
        if let Some(near) = nearest(name, listed.iter().filter_map(|file| file["name"].as_str())) {
            message += &format!("; did you mean `{near}`?");
        }
        let has_open_folder = self
            .offered
            .iter()
            .any(|folder| !self.find(folder).is_empty());
        let hint = match (self.offered.is_empty(), has_open_folder) {
            (true, _) => {
                "Ask the user to name the file's folder, with `tenon connector set NAME --files DIR`."
            }
            (false, true) => "files.list() gives the names.",
            (false, false) => {
                "This caller may not read the folder that others save in. Ask the user to give --files another folder than --downloads."
            }
        };
        Failure::new(ErrorCode::ResourceNotFound, message).hint(hint)
    }
}

/// Keys and settings are kept under such names, and Excel's lock files under `~$`.
fn is_hidden(part: Component<'_>) -> bool {
    let name = part.as_os_str().as_encoded_bytes();
    name.starts_with(b".") || name.starts_with(b"~$")
}

fn described(name: &Path, real: &Path) -> Option<Value> {
    let facts = real.metadata().ok()?;
    let (name, path) = (name.to_string_lossy(), shown_path(real));
    if facts.is_dir() {
        return Some(json!({"name": name, "path": path, "is_folder": true}));
    }
    let modified = facts
        .modified()
        .ok()
        .and_then(|time| jiff::Timestamp::try_from(time).ok());
    let modified = modified.map(|time| format!("{time:.0}"));
    Some(json!({"name": name, "path": path, "bytes": facts.len(), "modified": modified}))
}
