//! A client's file. It is the user's, so it is edited in place and never written afresh.

use std::{fmt::Display, io::ErrorKind, path::PathBuf};

use anyhow::Result;
use indexmap::IndexMap;
use tenon_profiles::write_atomically;

use super::{ClientApp, Launch, json::JsonServers, toml::TomlServers};
use crate::ui;

const BOM: &str = "\u{feff}";

/// The servers in a file's text, which it displays as.
pub trait ServerEntries: Display {
    /// An entry that starts no program, such as a remote server's, has an empty launch.
    fn entries(&self) -> IndexMap<String, Launch>;

    /// Adds or updates an entry. Its other keys and variables stay.
    fn set(&mut self, name: &str, launch: &Launch) -> Result<()>;

    fn remove(&mut self, name: &str);
}

pub struct ConfigFile {
    pub path: PathBuf,
    pub servers: Box<dyn ServerEntries>,
    original: String,
}

impl ConfigFile {
    /// A file that does not exist is an empty one.
    pub fn open(client: ClientApp, path: PathBuf) -> Result<Self> {
        let read = match std::fs::read_to_string(&path) {
            Ok(text) => Self::parse(client, path.clone(), text),
            Err(cause) if cause.kind() == ErrorKind::NotFound => {
                Self::parse(client, path.clone(), String::new())
            }
            Err(cause) => Err(cause.into()),
        };
        read.map_err(|cause| {
            let path = path.display();
            ui::problem(
                format!("cannot read {path}, so it is left as it is: {cause}"),
                format!("mend it, or add by hand what `tenon install {client} --print` shows"),
            )
        })
    }

    pub fn parse(client: ClientApp, path: PathBuf, original: String) -> Result<Self> {
        let text = original.trim_start_matches(BOM);
        let servers: Box<dyn ServerEntries> = match client {
            ClientApp::Codex => Box::new(TomlServers::parse(text)?),
            ClientApp::Vscode => Box::new(JsonServers::parse(text, "servers", Some("stdio"))?),
            _ => Box::new(JsonServers::parse(text, "mcpServers", None)?),
        };
        Ok(Self {
            path,
            servers,
            original,
        })
    }

    /// Writes the file if it has changed, with the BOM and the line ends that it had.
    pub fn save(&self) -> Result<()> {
        let mut text = self.servers.to_string();
        if self.original.contains("\r\n") {
            text = text.replace("\r\n", "\n").replace('\n', "\r\n");
        }
        if self.original.starts_with(BOM) {
            text.insert_str(0, BOM);
        }
        if text != self.original {
            write_atomically(&self.path, text.as_bytes())?;
        }
        Ok(())
    }
}
