//! Which clients start this profile's servers, and whether they still can.

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use tenon_profiles::Settings;

use super::report::Diagnosis;
use crate::{
    app::source::is_source,
    clients::{ClientApp, ConfigFile, ConfigScope, Launch},
    context::Context,
    ui,
};

struct ClientEntry {
    client: ClientApp,
    scope: ConfigScope,
    file: PathBuf,
    name: String,
    launch: Launch,
}

#[derive(Default)]
pub struct Registrations {
    entries: Vec<ClientEntry>,
    unreadable: Vec<Diagnosis>,
}

impl Registrations {
    pub fn find(context: &Context) -> Self {
        let mut found = Self::default();
        let mut seen = Vec::new();
        for &client in ClientApp::value_variants() {
            for &scope in ConfigScope::value_variants() {
                // In the home folder, both scopes can be one file.
                if let Ok(Some(file)) = client.config_path(scope)
                    && !seen.contains(&file)
                {
                    found.read(context, client, scope, &file);
                    seen.push(file);
                }
            }
        }
        found
    }

    fn read(&mut self, context: &Context, client: ClientApp, scope: ConfigScope, file: &Path) {
        let config = match ConfigFile::open(client, file.to_owned()) {
            Ok(config) => config,
            Err(error) => {
                let (message, hint) = ui::explain(&error);
                self.unreadable.push(Diagnosis::warning(message, hint));
                return;
            }
        };
        for (name, launch) in config.servers.entries() {
            let home = launch.env.get("TENON_HOME");
            let has_this_home = home.is_none_or(|home| Path::new(home) == context.home.path());
            if has_this_home && launch.serves_profile(&context.profile.name) {
                self.entries.push(ClientEntry {
                    client,
                    scope,
                    file: file.to_owned(),
                    name,
                    launch,
                });
            }
        }
    }

    /// The variables that the connector's entries set. Their values stay unused: a project's file
    /// may come from anyone.
    pub fn variables(&self, connector: &str) -> Vec<&str> {
        let mut variables = Vec::new();
        for entry in &self.entries {
            if entry.serves(connector) {
                variables.extend(entry.launch.env.keys().map(String::as_str));
            }
        }
        variables
    }

    /// About the connectors with these `names`.
    pub fn findings(
        self,
        context: &Context,
        settings: &Settings,
        names: &[String],
    ) -> Vec<Diagnosis> {
        let mut findings = self.unreadable;
        let is_whole_profile = names.len() == settings.connectors.len();
        for entry in &self.entries {
            if is_whole_profile || names.iter().any(|name| entry.serves(name)) {
                findings.push(entry.check(context, settings));
            }
        }
        for name in names {
            let is_registered = self.entries.iter().any(|entry| entry.serves(name));
            if !is_registered && settings.connectors.contains_key(name) {
                let install = context.command(&format!("install CLIENT {name}"));
                findings.push(Diagnosis::warning(
                    format!("no client is known to start `{name}`"),
                    format!("run `{install}`"),
                ));
            }
        }
        findings
    }
}

impl ClientEntry {
    fn serves(&self, connector: &str) -> bool {
        let targets = self.launch.targets();
        targets.is_empty() || targets.contains(&connector)
    }

    fn check(&self, context: &Context, settings: &Settings) -> Diagnosis {
        let place = format!("`{}` in {}", self.name, self.file.display());
        for name in self.launch.targets() {
            if !is_source(name) && !settings.connectors.contains_key(name) {
                let detail = format!("{place} serves `{name}`, which the profile lacks");
                return Diagnosis::failed(detail, self.install(context, &["--remove"]));
            }
        }
        let command = Path::new(&self.launch.command);
        if command.is_relative() {
            let detail = format!("{place} depends on the client's PATH");
            return Diagnosis::warning(detail, self.install(context, &[]));
        }
        if !command.is_file() {
            let detail = format!("{place} starts {}, which is gone", command.display());
            return Diagnosis::failed(detail, self.install(context, &[]));
        }
        Diagnosis::ok(format!("{}: {place}", self.client))
    }

    /// The advice to run `tenon install` for this entry, with `flags`.
    fn install(&self, context: &Context, flags: &[&str]) -> String {
        let client = self.client.to_string();
        let mut words = vec!["install", &client];
        words.extend(self.launch.targets());
        words.extend(flags);
        if self.scope == ConfigScope::Project {
            words.extend(["--scope", "project"]);
        }
        format!("run `{}`", context.command(&ui::command_line(&words)))
    }
}
