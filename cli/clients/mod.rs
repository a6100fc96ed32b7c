//! The MCP clients that Tenon can register with, and where each keeps its servers.

mod config;
mod json;
mod launch;
mod toml;

use std::{fmt, path::PathBuf};

use anyhow::{Context as _, Result};
use clap::ValueEnum;
pub use config::ConfigFile;
pub use launch::Launch;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Client {
    ClaudeCode,
    ClaudeDesktop,
    Cursor,
    Vscode,
    Codex,
    Gemini,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum Scope {
    /// In every project
    #[default]
    User,
    /// In the working folder alone
    Project,
}

impl Client {
    /// The file that lists its servers, unless it has no such scope.
    pub fn config_path(self, scope: Scope) -> Result<Option<PathBuf>> {
        let home = std::env::home_dir().context("there is no home folder")?;
        let root = if scope == Scope::Project {
            std::env::current_dir()?
        } else {
            home
        };
        let path = match (self, scope) {
            (Self::ClaudeCode, Scope::User) => {
                moved_by("CLAUDE_CONFIG_DIR", root).join(".claude.json")
            }
            (Self::ClaudeCode, Scope::Project) => root.join(".mcp.json"),
            (Self::ClaudeDesktop, Scope::User) => {
                app_data(root).join("Claude/claude_desktop_config.json")
            }
            (Self::ClaudeDesktop, Scope::Project) => return Ok(None),
            (Self::Vscode, Scope::User) => app_data(root).join("Code/User/mcp.json"),
            (Self::Vscode, Scope::Project) => root.join(".vscode/mcp.json"),
            (Self::Codex, Scope::User) => {
                moved_by("CODEX_HOME", root.join(".codex")).join("config.toml")
            }
            (Self::Codex, Scope::Project) => root.join(".codex/config.toml"),
            (Self::Cursor, _) => root.join(".cursor/mcp.json"),
            (Self::Gemini, _) => root.join(".gemini/settings.json"),
        };
        Ok(Some(path))
    }
}

impl fmt::Display for Client {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_possible_value()
            .map_or(Ok(()), |value| out.write_str(value.get_name()))
    }
}

fn moved_by(variable: &str, usual: PathBuf) -> PathBuf {
    std::env::var_os(variable)
        .filter(|folder| !folder.is_empty())
        .map_or(usual, PathBuf::from)
}

/// Where Electron programs keep their settings.
fn app_data(home: PathBuf) -> PathBuf {
    match std::env::consts::OS {
        "macos" => home.join("Library/Application Support"),
        "windows" => moved_by("APPDATA", home.join("AppData/Roaming")),
        _ => moved_by("XDG_CONFIG_HOME", home.join(".config")),
    }
}
