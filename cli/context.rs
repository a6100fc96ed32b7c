//! What every command starts from: the global flags, the home folder and the profile.

use anyhow::Result;
use tenon_bundle::{
    sql::without_password,
    text::{nearest, suggest},
};
use tenon_profiles::{ConnectorSettings, Home, Profile, Settings};

use crate::ui::{command_line, problem};

#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct Globals {
    /// The profile to use; each has its own connectors, policy and logins
    #[arg(
        long,
        global = true,
        env = "TENON_PROFILE",
        default_value = "default",
        value_name = "NAME"
    )]
    pub profile: String,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// Log each stage with its timing, and show every warning
    #[arg(long, short, global = true)]
    pub verbose: bool,
}

#[derive(Clone)]
pub struct Context {
    pub home: Home,
    pub profile: Profile,
    pub json: bool,
    pub verbose: bool,
}

impl Context {
    pub fn new(globals: Globals) -> Result<Self> {
        let home = Home::find()?;
        Ok(Self {
            profile: home.profile(&globals.profile)?,
            home,
            json: globals.json,
            verbose: globals.verbose,
        })
    }

    /// `tenon WORDS`, with the profile if it is not the default one.
    pub fn command(&self, words: &str) -> String {
        match self.profile.name.as_str() {
            "default" => format!("tenon {words}"),
            profile => format!("tenon {words} --profile {profile}"),
        }
    }

    /// The settings of a profile that must exist already.
    pub fn existing_settings(&self) -> Result<Settings> {
        let name = &self.profile.name;
        if self.profile.exists() || name == "default" {
            return Ok(self.profile.settings()?);
        }
        let profiles = self.home.profiles()?;
        let hint = if profiles.is_empty() {
            format!("make it by adding a connector: {}", self.add("NAME"))
        } else {
            suggest(name, profiles.iter().map(|profile| profile.name.as_str()))
        };
        Err(problem(format!("there is no profile `{name}`"), hint))
    }

    /// A connector's own settings, or the way to get it.
    pub fn installed(&self, settings: &Settings, name: &str) -> Result<ConnectorSettings> {
        if let Some(found) = settings.connectors.get(name) {
            return Ok(found.clone());
        }
        let name = &without_password(name);
        let known = settings.connectors.keys().map(String::as_str);
        let hint = if let Some(hint) = self.elsewhere(Some(name)) {
            hint
        } else if let Some(near) = nearest(name, known) {
            format!("did you mean `{near}`?")
        } else {
            format!("add it with `{}`", self.add(name))
        };
        let profile = &self.profile.name;
        let message = format!("the profile `{profile}` has no connector `{name}`");
        Err(problem(message, hint))
    }

    /// The names of all connectors, of which there must be some.
    pub fn all_installed(&self, settings: &Settings) -> Result<Vec<String>> {
        if !settings.connectors.is_empty() {
            return Ok(settings.connectors.keys().cloned().collect());
        }
        let hint = match self.elsewhere(None) {
            Some(hint) => hint,
            None => format!("add one with `{}`", self.add("NAME")),
        };
        let message = format!("the profile `{}` has no connectors", self.profile.name);
        Err(problem(message, hint))
    }

    /// The command that adds a connector called `name`.
    pub fn add(&self, name: &str) -> String {
        self.command(&format!("connector add {name} --spec SPEC"))
    }

    /// This very command, for another profile that has `connector`, or else has any.
    fn elsewhere(&self, connector: Option<&str>) -> Option<String> {
        for profile in self.home.profiles().ok()? {
            let connectors = profile.settings().unwrap_or_default().connectors;
            let has_it = match connector {
                Some(name) => connectors.contains_key(name),
                None => !connectors.is_empty(),
            };
            if has_it {
                let name = profile.name;
                let words = command_line(&words_without_profile());
                return Some(format!(
                    "the profile `{name}` does; run `tenon {words} --profile {name}`"
                ));
            }
        }
        None
    }
}

/// The words of this command line that may be shown again, apart from `--profile`.
fn words_without_profile() -> Vec<String> {
    let mut words = Vec::new();
    let mut given = std::env::args_os().skip(1);
    while let Some(word) = given.next() {
        let word = word.to_string_lossy();
        if word == "--profile" {
            given.next();
        } else if let Some(start) = word.find("postgres://").or(word.find("postgresql://")) {
            // A database's URL may hold its password.
            words.push(format!("{}URL", &word[..start]));
        } else if !word.starts_with("--profile=") {
            words.push(word.into_owned());
        }
    }
    words
}
