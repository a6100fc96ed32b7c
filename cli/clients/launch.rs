//! How a client starts a server.

use std::path::Path;

use anyhow::{Context as _, Result};
use indexmap::IndexMap;
use serde::Deserialize;

use crate::context::Context;

/// It has no `Debug`: the `env` that a user wrote may hold secrets.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Launch {
    pub command: String,
    pub args: Vec<String>,
    pub env: IndexMap<String, String>,
}

impl Launch {
    /// Serves `connector`, or else the whole profile, whatever the client's folder and environment.
    pub fn serving(context: &Context, connector: Option<&str>) -> Result<Self> {
        let text = |path: &Path| {
            let text = path.to_str().map(str::to_owned);
            text.with_context(|| {
                format!("{} is not UTF-8, so no client can name it", path.display())
            })
        };
        let args = ["serve"]
            .into_iter()
            .chain(connector)
            .chain(["--profile", &context.profile.name]);
        Ok(Self {
            command: text(&std::env::current_exe()?)?,
            args: args.map(str::to_owned).collect(),
            env: IndexMap::from([("TENON_HOME".to_owned(), text(context.home.path())?)]),
        })
    }

    /// Whether this is a Tenon, from any folder, that serves the profile.
    pub fn serves_profile(&self, profile: &str) -> bool {
        let command = Path::new(&self.command);
        let is_tenon = command.file_stem().is_some_and(|stem| stem == "tenon")
            || std::env::current_exe().is_ok_and(|own| own == command);
        is_tenon
            && self.args.first().is_some_and(|verb| verb == "serve")
            && self.profile() == profile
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

    fn profile(&self) -> &str {
        let flag = self
            .args
            .iter()
            .enumerate()
            .find_map(|(at, word)| match word.as_str() {
                "--profile" => self.args.get(at + 1).map(String::as_str),
                word => word.strip_prefix("--profile="),
            });
        flag.or(self.env.get("TENON_PROFILE").map(String::as_str))
            .unwrap_or("default")
    }
}
