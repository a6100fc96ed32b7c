//! Which folders are a caller's.

use std::path::PathBuf;

use tenon_bundle::text::sha256_hex;

use super::Gate;
use crate::{
    Caller, Connector, Engine, Failure,
    files::{Destination, Folders},
};

impl Engine {
    /// The folders of one connector, or else of all that the caller may use.
    pub fn folders(&self, caller: &Caller, is_remote: bool, only: Option<&Connector>) -> Folders {
        let own_part = self.own_part(caller, is_remote);
        // Collected again, since joining an empty part leaves a last slash.
        let own = |folder: &PathBuf| folder.join(&own_part).components().collect::<PathBuf>();
        let mut folders = Folders {
            offered: self.options.files.clone(),
            fallback: self.options.own_files.as_ref().map(own),
            closed: Vec::from_iter(self.options.home.clone()),
            ..Folders::default()
        };
        let mut shared = Vec::from_iter(self.options.own_files.clone());
        for connector in &self.connectors {
            let settings = &connector.mount.settings;
            let downloads = settings
                .downloads
                .as_ref()
                .or(self.options.downloads.as_ref());
            shared.extend(downloads.cloned());
            let is_meant = match only {
                Some(only) => std::ptr::eq(only, connector.as_ref()),
                None => self.allows_any(caller, connector),
            };
            if is_meant {
                folders.offered.extend_from_slice(&settings.files);
                folders.downloads.extend(downloads.map(own));
            }
        }
        if !own_part.as_os_str().is_empty() {
            folders.closed.extend(shared);
        }
        folders
    }

    /// People on a team server must not read each other's files, nor a role with redactions the
    /// files of a role that sees more. Each gets a folder inside the shared one.
    fn own_part(&self, caller: &Caller, is_remote: bool) -> PathBuf {
        let mut part = PathBuf::new();
        if is_remote {
            // A subject can be any text, so it is no name for a folder.
            part.push(format!("{:.16}", sha256_hex(&caller.subject)));
        }
        if let Some((name, role)) = &caller.role
            && self
                .connectors
                .iter()
                .any(|it| !role.redactions(it.name()).is_empty())
        {
            let is_plain = name
                .chars()
                .all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-' | '_'));
            let name = if is_plain {
                name.clone()
            } else {
                sha256_hex(name)
            };
            part.push(format!("role-{name:.64}"));
        }
        part
    }

    fn allows_any(&self, caller: &Caller, connector: &Connector) -> bool {
        let tools = || connector.entries().unwrap_or_default().iter();
        caller.role.is_none() || tools().any(|tool| self.allows(caller, connector, tool))
    }
}

impl Gate<'_> {
    pub fn folders(self, only: Option<&Connector>) -> Folders {
        self.engine
            .folders(self.caller, self.context.is_remote, only)
    }

    /// For a file that the model names.
    pub fn destination(self, name: &str, only: Option<&Connector>) -> Result<Destination, Failure> {
        match self.folders(only).for_saving() {
            Some(folder) => Ok(Destination::Named {
                folder: folder.clone(),
                name: name.to_owned(),
            }),
            None => Err(Failure::invalid("there is no folder to save in")
                .hint("Ask the user to give Tenon one, with `--downloads DIR`.")),
        }
    }
}
