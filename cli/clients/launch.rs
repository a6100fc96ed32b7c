//! How a client starts a server.

use std::path::Path;

use anyhow::{Result, bail};
use indexmap::IndexMap;
use serde::Deserialize;

use crate::context::Context;

/// It has no `Debug`: the `env` that a user wrote may hold secrets.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Launch {
    pub command: String,
    pub args: Vec<String>,
    pub env: IndexMap<String, String>,
}

impl Launch {
    /// Serves `connector`, or else the whole profile, whatever the client's folder and environment.
    pub fn serving(context: &Context, connector: Option<&str>) -> Result<Self> {
        let mut args = vec!["serve"];
        args.extend(connector);
        args.extend(["--profile", &context.profile.name]);
        Ok(Self {
            command: as_text(&std::env::current_exe()?)?,
            args: args.into_iter().map(str::to_owned).collect(),
            env: IndexMap::from([("TENON_HOME".to_owned(), as_text(context.home.path())?)]),
        })
    }

    /// Whether this is a Tenon, from any folder, that serves the profile.
    pub fn serves_profile(&self, profile: &str) -> bool {
        let command = Path::new(&self.command);
        let program = command.file_stem().unwrap_or_default();
        let is_tenon = program.eq_ignore_ascii_case("tenon")
            || std::env::current_exe().is_ok_and(|own| own == command);
        let serves = self.args.first().is_some_and(|verb| verb == "serve");
        is_tenon && serves && self.profile() == profile
    }

    /// The names after `serve`. None means the whole profile.
    pub fn targets(&self) -> Vec<&str> {
        self.args
            .iter()
            .skip(1)
            .map(String::as_str)
            .take_while(|word| !word.starts_with('-'))
            .collect()
    }

    /// Adds each flag of `old`, with its values, that this one does not have. They follow `--profile`.
    pub fn keep_flags_of(&mut self, old: &Self) {
        let flag_of = |word: &'_ str| word.split('=').next().unwrap_or_default().to_owned();
        let own: Vec<String> = self.args.iter().map(|word| flag_of(word)).collect();
        let mut kept = Vec::new();
        let mut is_kept = false;
        for word in &old.args {
            if word.starts_with('-') {
                is_kept = !own.contains(&flag_of(word));
            }
            if is_kept {
                kept.push(word.clone());
            }
        }
        let profile = self.args.iter().position(|word| word == "--profile");
        let at = profile.map_or(usize::MAX, |at| at + 2).min(self.args.len());
        self.args.splice(at..at, kept);
    }

    fn profile(&self) -> &str {
        let mut words = self.args.iter();
        while let Some(word) = words.next() {
            if let Some(name) = word.strip_prefix("--profile=") {
                return name;
            }
            if word == "--profile"
                && let Some(name) = words.next()
            {
                return name;
            }
        }
        self.env
            .get("TENON_PROFILE")
            .map_or("default", String::as_str)
    }
}

fn as_text(path: &Path) -> Result<String> {
    match path.to_str() {
        Some(text) => Ok(text.to_owned()),
        None => bail!("{} is not UTF-8, so no client can name it", path.display()),
    }
}
