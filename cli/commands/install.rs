//! `tenon install`.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use indexmap::IndexMap;
use serde_json::json;
use tenon_bundle::text::with_digest;
use tenon_profiles::{KeySource, Policy, Settings};

use crate::{
    app::{
        policy::{self, Roles},
        targets,
    },
    clients::{ClientApp, ConfigFile, ConfigScope, Launch},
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
    client: ClientApp,
    /// Connectors, which become a server each [default: one server for the whole profile]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Which of the client's files to change
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    scope: ConfigScope,
    /// Print the entries, and change nothing
    #[arg(long)]
    print: bool,
    /// Remove these connectors' entries, or else all of this profile's
    #[arg(long, conflicts_with_all = ["print", "read_only", "allow_writes", "role"])]
    remove: bool,
    /// Offer only tools that read
    #[arg(long)]
    read_only: bool,
    /// Take --read-only off an entry that has it
    #[arg(long, conflicts_with = "read_only")]
    allow_writes: bool,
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
            return self.print_entries(context, &launches);
        }
        let mut file = self.file()?;
        let names = self.register(context, &mut file, &launches)?;
        file.save()?;
        let path = file.path.display().to_string();
        if context.json {
            ui::json(&json!({"file": path, "registered": names}));
        } else {
            ui::say(format_args!(
                "{GOOD}Registered {}{GOOD:#} in {path}.\n\
                 Next: restart {}. If its tools do not appear, run `{}`.",
                names.join(", "),
                self.client,
                context.command("doctor")
            ));
        }
        if let Some(note) = self.client.trust_note(self.scope) {
            ui::tell(note);
        }
        Ok(())
    }

    fn print_entries(&self, context: &Context, launches: &[Launch]) -> Result<()> {
        let mut blank = ConfigFile::parse(self.client, PathBuf::new(), String::new())?;
        self.register(context, &mut blank, launches)?;
        let text = blank.servers.to_string();
        if context.json && self.client == ClientApp::Codex {
            ui::json(&json!({"toml": text}));
        } else {
            ui::print(text.trim());
        }
        Ok(())
    }

    fn file(&self) -> Result<ConfigFile> {
        let Some(path) = self.client.config_path(self.scope)? else {
            let message = format!("{} has no settings for a project", self.client);
            return Err(ui::problem(message, "leave out --scope"));
        };
        ConfigFile::open(self.client, path)
    }

    /// What the client is to start. All that would stop a server from starting is refused here.
    fn launches(&self, context: &Context) -> Result<Vec<Launch>> {
        let settings = context.profile.settings()?;
        for name in &self.names {
            context.installed(&settings, name)?;
        }
        self.check_policy(context, &settings)?;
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
        let mut launches = Vec::new();
        for name in &self.names {
            launches.push(Launch::serving(context, Some(name))?);
        }
        if launches.is_empty() {
            launches.push(Launch::serving(context, None)?);
        }
        for launch in &mut launches {
            if self.read_only {
                launch.args.push("--read-only".to_owned());
            }
            if let Some(role) = &self.role {
                launch.args.push(format!("--role={role}"));
            }
        }
        Ok(launches)
    }

    /// A client hides its servers' warnings, so this is the last place where a person sees them.
    fn check_policy(&self, context: &Context, settings: &Settings) -> Result<()> {
        context.all_installed(settings)?;
        let policy = Policy::load(&context.profile)?;
        if let Some(role) = &self.role {
            policy.role(role)?;
        }
        let connectors = targets::all_readable(context, settings);
        let roles = Roles::Given(self.role.as_deref());
        policy::check(context, &policy, roles, &connectors)
    }

    fn unregister(&self, context: &Context) -> Result<()> {
        let profile = &context.profile.name;
        let mut file = self.file()?;
        let mut removed = Vec::new();
        for (entry, launch) in file.servers.entries() {
            let is_named = self.names.iter().any(|name| launch.targets() == [name]);
            if launch.serves_profile(profile) && (is_named || self.names.is_empty()) {
                file.servers.remove(&entry);
                removed.push(entry);
            }
        }
        if !removed.is_empty() {
            file.save()?;
        }
        let path = file.path.display().to_string();
        if context.json {
            ui::json(&json!({"file": path, "removed": removed}));
        } else if removed.is_empty() {
            ui::say(format_args!(
                "{path} has no such entry for the profile `{profile}`."
            ));
        } else {
            let removed = removed.join(", ");
            ui::say(format_args!("{GOOD}Removed {removed}{GOOD:#} from {path}."));
        }
        Ok(())
    }

    /// Puts each launch in place of the entry that serves the same, or else under a free name.
    fn register(
        &self,
        context: &Context,
        file: &mut ConfigFile,
        launches: &[Launch],
    ) -> Result<Vec<String>> {
        let profile = &context.profile.name;
        let mut names = Vec::new();
        for launch in launches {
            let entries = file.servers.entries();
            let same = entries
                .iter()
                .find(|(_, old)| old.serves_profile(profile) && old.targets() == launch.targets());
            let mut launch = launch.clone();
            let name = match same {
                Some((name, old)) => {
                    launch.keep_flags_of(old);
                    name.clone()
                }
                None => free_name(&launch, profile, &entries),
            };
            if self.allow_writes {
                launch.args.retain(|word| word != "--read-only");
            }
            file.servers
                .set(&name, &launch)
                .with_context(|| format!("`{name}` in {}", file.path.display()))?;
            names.push(name);
        }
        Ok(names)
    }
}

/// The connector's name if every client takes it and no other server has it; else one like it.
fn free_name(launch: &Launch, profile: &str, taken: &IndexMap<String, Launch>) -> String {
    let is_usable =
        |name: &str| name.is_ascii() && name.len() <= MAX_ENTRY_NAME && !taken.contains_key(name);
    let wanted = launch.targets().first().copied().unwrap_or("tenon");
    if is_usable(wanted) {
        return wanted.to_owned();
    }
    let mut name = match profile {
        "default" => format!("{wanted}-tenon"),
        profile => format!("{wanted}-{profile}"),
    };
    let stem = if wanted.is_ascii() { wanted } else { "tenon" };
    let mut attempt = 0;
    while !is_usable(&name) {
        let identity = format!("{wanted} {profile} {attempt}");
        name = with_digest(stem, &identity, MAX_ENTRY_NAME);
        attempt += 1;
    }
    name
}

/// `uvx` and `pipx run` put `VENV/bin/tenon` in a tagged folder. A lasting VENV has a tag of its own.
fn is_in_a_cache(program: &Path) -> bool {
    program
        .ancestors()
        .skip(3)
        .any(|folder| folder.join("CACHEDIR.TAG").exists())
}
