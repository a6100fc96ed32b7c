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
pub enum ClientApp {
    ClaudeCode,
    ClaudeDesktop,
    Cursor,
    Vscode,
    Codex,
    Gemini,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum ConfigScope {
    /// In every project
    #[default]
    User,
    /// In the working folder alone
    Project,
}

impl ClientApp {
    /// The file that lists its servers, unless it has no such scope.
    pub fn config_path(self, scope: ConfigScope) -> Result<Option<PathBuf>> {
        let home = std::env::home_dir().context("there is no home folder")?;
        let root = if scope == ConfigScope::Project {
            std::env::current_dir()?
        } else {
            home
        };
        let path = match (self, scope) {
            (Self::ClaudeCode, ConfigScope::User) => {
                moved_by("CLAUDE_CONFIG_DIR", root).join(".claude.json")
            }
            (Self::ClaudeCode, ConfigScope::Project) => root.join(".mcp.json"),
            (Self::ClaudeDesktop, ConfigScope::User) => {
                claude_desktop_folder(root).join("claude_desktop_config.json")
            }
            (Self::ClaudeDesktop, ConfigScope::Project) => return Ok(None),
            (Self::Vscode, ConfigScope::User) => app_data(root).join("Code/User/mcp.json"),
            (Self::Vscode, ConfigScope::Project) => root.join(".vscode/mcp.json"),
            (Self::Codex, ConfigScope::User) => {
                moved_by("CODEX_HOME", root.join(".codex")).join("config.toml")
            }
            (Self::Codex, ConfigScope::Project) => root.join(".codex/config.toml"),
            (Self::Cursor, _) => root.join(".cursor/mcp.json"),
            (Self::Gemini, ConfigScope::User) => {
                moved_by("GEMINI_CLI_HOME", root).join(".gemini/settings.json")
            }
            (Self::Gemini, ConfigScope::Project) => root.join(".gemini/settings.json"),
        };
        // Put together again, the path has this system's separator throughout.
        Ok(Some(path.components().collect()))
    }

    /// What must be said where the client would ignore an entry without a word.
    pub fn trust_note(self, scope: ConfigScope) -> Option<&'static str> {
        match (self, scope) {
            (Self::Gemini, _) => Some(
                "Gemini CLI starts no MCP server in a folder that is not trusted; \
                 trust the folder when it asks.",
            ),
            (Self::Codex, ConfigScope::Project) => Some(
                "Codex ignores this file until the project is trusted; \
                 trust the folder when it asks.",
            ),
            _ => None,
        }
    }
}

impl fmt::Display for ClientApp {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.to_possible_value() {
            Some(value) => out.write_str(value.get_name()),
            None => Ok(()),
        }
    }
}

fn moved_by(variable: &str, usual: PathBuf) -> PathBuf {
    match std::env::var_os(variable) {
        Some(folder) if !folder.is_empty() => folder.into(),
        _ => usual,
    }
}

/// Windows gives a program that came as an MSIX package a private view of `APPDATA`, and the
/// program reads its settings from there.
fn claude_desktop_folder(home: PathBuf) -> PathBuf {
    if cfg!(windows) {
        let packages = moved_by("LOCALAPPDATA", home.join("AppData/Local")).join("Packages");
        for package in packages.read_dir().into_iter().flatten().flatten() {
            // The name ends in a digest of the publisher.
            let name = package.file_name().to_string_lossy().into_owned();
            let is_claude = name.starts_with("Claude_") || name.starts_with("Anthropic.Claude");
            let folder = package.path().join("LocalCache/Roaming/Claude");
            if is_claude && folder.is_dir() {
                return folder;
            }
        }
    }
    app_data(home).join("Claude")
}

/// Where Electron programs keep their settings.
fn app_data(home: PathBuf) -> PathBuf {
    match std::env::consts::OS {
        "macos" => home.join("Library/Application Support"),
        "windows" => moved_by("APPDATA", home.join("AppData/Roaming")),
        _ => moved_by("XDG_CONFIG_HOME", home.join(".config")),
    }
}
