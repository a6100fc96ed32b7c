//! Which clients start this profile's servers, and whether they still can.

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use tenon_profiles::Settings;

use super::report::Finding;
use crate::{
    clients::{Client, ConfigFile, Launch, Scope},
    context::Context,
    source::is_source,
    ui,
};

struct Entry {
    client: Client,
    scope: Scope,
    file: PathBuf,
    name: String,
    launch: Launch,
}

#[derive(Default)]
pub struct Registrations {
    entries: Vec<Entry>,
    unreadable: Vec<Finding>,
}

impl Registrations {
    pub fn find(context: &Context) -> Self {
        let (mut found, mut seen) = (Self::default(), Vec::new());
        let is_ours = |launch: &Launch| {
            launch.serves_profile(&context.profile.name)
                && launch
                    .env
                    .get("TENON_HOME")
                    .is_none_or(|home| Path::new(home) == context.home.path())
        };
        for &client in Client::value_variants() {
            for &scope in Scope::value_variants() {
                // In the home folder, both scopes can be one file.
                let path = client.config_path(scope).unwrap_or_default();
                let Some(file) = path.filter(|path| !seen.contains(path)) else {
                    continue;
                };
                seen.push(file.clone());
                match ConfigFile::open(client, file.clone()) {
                    Ok(config) => found.entries.extend(
                        (config.servers.entries().into_iter())
                            .filter(|(_, launch)| is_ours(launch))
                            .map(|(name, launch)| Entry {
                                client,
                                scope,
                                file: file.clone(),
                                name,
                                launch,
                            }),
                    ),
                    Err(error) => {
                        let (message, hint) = ui::explain(&error);
                        found.unreadable.push(Finding::warning(message, hint));
                    }
                }
            }
        }
        found
    }

    /// The variables that the connector's entries set. Their values stay unused: a project's file
    /// may come from anyone.
    pub fn variables(&self, connector: &str) -> Vec<&str> {
        let entries = self.entries.iter().filter(|entry| entry.serves(connector));
        entries
            .flat_map(|entry| entry.launch.env.keys())
            .map(String::as_str)
            .collect()
    }

    pub fn findings(
        self,
        context: &Context,
        settings: &Settings,
        names: &[String],
    ) -> Vec<Finding> {
        let mut findings = self.unreadable;
        let is_relevant = |entry: &&Entry| {
            names.len() == settings.connectors.len() || names.iter().any(|name| entry.serves(name))
        };
        findings.extend(
            self.entries
                .iter()
                .filter(is_relevant)
                .map(|entry| entry.check(context, settings)),
        );
        for name in names
            .iter()
            .filter(|name| settings.connectors.contains_key(*name))
        {
            if !self.entries.iter().any(|entry| entry.serves(name)) {
                let fix = format!(
                    "run `{}`",
                    context.command(&format!("install CLIENT {name}"))
                );
                findings.push(Finding::warning(
                    format!("no client is known to start `{name}`"),
                    fix,
                ));
            }
        }
        findings
    }
}

impl Entry {
    fn serves(&self, connector: &str) -> bool {
        let targets = self.launch.targets();
        targets.is_empty() || targets.contains(&connector)
    }

    fn check(&self, context: &Context, settings: &Settings) -> Finding {
        let (place, targets) = (
            format!("`{}` in {}", self.name, self.file.display()),
            self.launch.targets(),
        );
        let install = |more: &[&str]| {
            let (client, scope) = (self.client.to_string(), self.scope == Scope::Project);
            let words = [&["install", &client], &targets[..], more].concat();
            let words = shell_words::join(words) + if scope { " --scope project" } else { "" };
            format!("run `{}`", context.command(&words))
        };
        let command = Path::new(&self.launch.command);
        let gone = targets
            .iter()
            .find(|name| !is_source(name) && !settings.connectors.contains_key(**name));
        match gone {
            Some(name) => Finding::failed(
                format!("{place} serves `{name}`, which the profile lacks"),
                install(&["--remove"]),
            ),
            None if command.is_relative() => Finding::warning(
                format!("{place} depends on the client's PATH"),
                install(&[]),
            ),
            None if !command.is_file() => Finding::failed(
                format!("{place} starts {}, which is gone", command.display()),
                install(&[]),
            ),
            None => Finding::ok(format!("{}: {place}", self.client)),
        }
    }
}
