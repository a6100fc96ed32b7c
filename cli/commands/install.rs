//! `tenon install`.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use indexmap::IndexMap;
use serde_json::json;
use tenon_bundle::text::with_digest;
use tenon_profiles::{KeySource, Policy};

use crate::{
    clients::{Client, ConfigFile, Launch, Scope},
    context::Context,
    ui::{self, GOOD},
};

/// Claude allows 64 characters for `mcp__SERVER__TOOL`, and a tool may take 40.
const MAX_ENTRY_NAME: usize = 17;

/// Register connectors with an MCP client
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tenon install claude-code erp
  tenon install vscode erp --scope project --read-only
  tenon install codex --print
  tenon install cursor erp --remove")]
pub struct Install {
    #[arg(value_enum, ignore_case = true)]
    client: Client,
    /// Connectors, which become a server each [default: one server for the whole profile]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Which of the client's files to change
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    scope: Scope,
    /// Print the entries, and change nothing
    #[arg(long)]
    print: bool,
    /// Remove these connectors' entries, or else all of this profile's
    #[arg(long, conflicts_with_all = ["print", "read_only", "role"])]
    remove: bool,
    /// Offer only tools that read
    #[arg(long)]
    read_only: bool,
    /// Act in a role from the profile's policy.yaml
    #[arg(long, value_name = "ROLE")]
    role: Option<String>,
}

impl Install {
    pub fn run(self, context: &Context) -> Result<()> {
        if self.remove {
            return self.unregister(context);
        }
        let launches = self.launches(context)?;
        if self.print {
            let mut blank = ConfigFile::parse(self.client, PathBuf::new(), String::new())?;
            register(context, &mut blank, &launches)?;
            match context.json && self.client == Client::Codex {
                true => ui::json(&json!({"toml": blank.servers.to_string()})),
                false => ui::print(blank.servers.to_string().trim()),
            }
            return Ok(());
        }
        let mut file = self.file()?;
        let names = register(context, &mut file, &launches)?;
        file.save()?;
        match context.json {
            true => {
                ui::json(&json!({"file": file.path.display().to_string(), "registered": names}))
            }
            false => ui::say(format_args!(
                "{GOOD}Registered {}{GOOD:#} in {}.\nNext: restart {}. If its tools do not appear, run `{}`.",
                names.join(", "),
                file.path.display(),
                self.client,
                context.command("doctor")
            )),
        }
        Ok(())
    }

    fn file(&self) -> Result<ConfigFile> {
        let path = self.client.config_path(self.scope)?.ok_or_else(|| {
            ui::problem(
                format!("{} has no settings for a project", self.client),
                "leave out --scope",
            )
        })?;
        ConfigFile::open(self.client, path)
    }

    /// What the client is to start. All that would stop a server from starting is refused here.
    fn launches(&self, context: &Context) -> Result<Vec<Launch>> {
        let settings = context.profile.settings()?;
        for name in &self.names {
            context.installed(&settings, name)?;
        }
        context.all_installed(&settings)?;
        let mut flags = Vec::from_iter(self.read_only.then(|| "--read-only".to_owned()));
        if let Some(role) = &self.role {
            Policy::load(&context.profile)?.role(role)?;
            flags.push(format!("--role={role}"));
        }
        if settings.key == Some(KeySource::Environment) {
            ui::warn(
                "this profile's logins need TENON_KEY, which is a secret; add it to the entry's `env`",
            );
        }
        if is_in_a_cache(&std::env::current_exe()?) {
            ui::warn(
                "this Tenon is in a cache that may be emptied; use `uv tool install` or `pipx install`",
            );
        }
        let connectors = self.names.iter().map(|name| Some(name.as_str()));
        let launch = |connector| {
            let mut launch = Launch::serving(context, connector)?;
            launch.args.extend(flags.clone());
            Ok(launch)
        };
        connectors
            .chain(self.names.is_empty().then_some(None))
            .map(launch)
            .collect()
    }

    fn unregister(&self, context: &Context) -> Result<()> {
        let mut file = self.file()?;
        let is_wanted = |launch: &Launch| {
            launch.serves_profile(&context.profile.name)
                && (self.names.is_empty()
                    || self.names.iter().any(|name| launch.targets() == [name]))
        };
        let entries = file.servers.entries().into_iter();
        let names: Vec<_> = entries
            .filter(|(_, launch)| is_wanted(launch))
            .map(|(name, _)| name)
            .collect();
        if !names.is_empty() {
            names.iter().for_each(|name| file.servers.remove(name));
            file.save()?;
        }
        let (path, profile) = (file.path.display(), &context.profile.name);
        match names.as_slice() {
            _ if context.json => ui::json(&json!({"file": path.to_string(), "removed": names})),
            [] => ui::say(format_args!(
                "{path} has no such entry for the profile `{profile}`."
            )),
            _ => ui::say(format_args!(
                "{GOOD}Removed {}{GOOD:#} from {path}.",
                names.join(", ")
            )),
        }
        Ok(())
    }
}

/// Puts each launch in place of the entry that serves the same, or else under a free name.
fn register(context: &Context, file: &mut ConfigFile, launches: &[Launch]) -> Result<Vec<String>> {
    let (profile, mut names) = (&context.profile.name, Vec::new());
    for launch in launches {
        let entries = file.servers.entries();
        let same = entries
            .iter()
            .find(|(_, old)| old.serves_profile(profile) && old.targets() == launch.targets());
        let name = same.map_or_else(
            || free_name(launch, profile, &entries),
            |(name, _)| name.clone(),
        );
        let old_args = same.iter().flat_map(|(_, old)| &old.args);
        let lost = old_args.filter(|word| word.starts_with("--") && !launch.args.contains(word));
        // A flag's value may be a secret.
        for flag in lost.filter_map(|word| word.split('=').next()) {
            ui::warn(ui::harmless(&format!(
                "`{name}` no longer has its earlier {flag}"
            )));
        }
        file.servers
            .set(&name, launch)
            .with_context(|| format!("`{name}` in {}", file.path.display()))?;
        names.push(name);
    }
    Ok(names)
}

/// The connector's name if every client takes it and no other server has it; else one like it.
fn free_name(launch: &Launch, profile: &str, taken: &IndexMap<String, Launch>) -> String {
    let wanted = launch.targets().first().copied().unwrap_or("tenon");
    let suffix = if profile == "default" {
        "tenon"
    } else {
        profile
    };
    let stem = if wanted.is_ascii() { wanted } else { "tenon" };
    let digested =
        (0..).map(|n: u32| with_digest(stem, &format!("{wanted} {profile} {n}"), MAX_ENTRY_NAME));
    let mut candidates = [wanted.to_owned(), format!("{wanted}-{suffix}")]
        .into_iter()
        .chain(digested);
    candidates
        .find(|name| name.is_ascii() && name.len() <= MAX_ENTRY_NAME && !taken.contains_key(name))
        .unwrap_or_default()
}

/// `uvx` and `pipx run` put `VENV/bin/tenon` in a tagged folder. A lasting VENV has a tag of its own.
fn is_in_a_cache(program: &Path) -> bool {
    program
        .ancestors()
        .skip(3)
        .any(|folder| folder.join("CACHEDIR.TAG").exists())
}
