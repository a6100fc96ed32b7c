//! What every command starts from: the global flags, the home folder and the profile.

use anyhow::Result;
use tenon_bundle::text::suggest;
use tenon_profiles::{ConnectorSettings, Home, Profile, Settings};

use crate::{store::without_database_url, ui::problem};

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
        if !self.profile.exists() && self.profile.name != "default" {
            let profiles = self.home.profiles()?;
            let hint = match profiles.is_empty() {
                true => format!(
                    "make it by adding a connector: {}",
                    self.command("connector add NAME --spec SPEC")
                ),
                false => suggest(
                    &self.profile.name,
                    profiles.iter().map(|profile| profile.name.as_str()),
                ),
            };
            return Err(problem(
                format!("there is no profile `{}`", self.profile.name),
                hint,
            ));
        }
        Ok(self.profile.settings()?)
    }

    /// A connector's own settings, or the way to get it.
    pub fn installed(&self, settings: &Settings, name: &str) -> Result<ConnectorSettings> {
        if let Some(found) = settings.connectors.get(name) {
            return Ok(found.clone());
        }
        let hint = self
            .elsewhere(|settings| settings.connectors.contains_key(name))
            .unwrap_or_else(|| {
                match tenon_bundle::text::nearest(
                    name,
                    settings.connectors.keys().map(String::as_str),
                ) {
                    Some(near) => format!("did you mean `{near}`?"),
                    None => {
                        format!(
                            "add it with `{}`",
                            self.command(&format!("connector add {name} --spec SPEC"))
                        )
                    }
                }
            });
        Err(problem(
            format!(
                "the profile `{}` has no connector `{name}`",
                self.profile.name
            ),
            hint,
        ))
    }

    /// The names of all connectors, of which there must be some.
    pub fn all_installed(&self, settings: &Settings) -> Result<Vec<String>> {
        if settings.connectors.is_empty() {
            let hint = self.elsewhere(|settings| !settings.connectors.is_empty());
            let hint = hint.unwrap_or_else(|| {
                format!(
                    "add one with `{}`",
                    self.command("connector add NAME --spec SPEC")
                )
            });
            return Err(problem(
                format!("the profile `{}` has no connectors", self.profile.name),
                hint,
            ));
        }
        Ok(settings.connectors.keys().cloned().collect())
    }

    /// This very command, for another profile that has what is wanted.
    fn elsewhere(&self, has_it: impl Fn(&Settings) -> bool) -> Option<String> {
        let other = self
            .home
            .profiles()
            .ok()?
            .into_iter()
            .find(|profile| profile.settings().is_ok_and(|settings| has_it(&settings)))?;
        let mut words: Vec<_> = std::env::args_os()
            .skip(1)
            .map(|word| without_database_url(word.to_string_lossy().into_owned()))
            .collect();
        words.retain(|word| !word.starts_with("--profile="));
        if let Some(at) = words.iter().position(|word| word == "--profile") {
            words.drain(at..words.len().min(at + 2));
        }
        Some(format!(
            "the profile `{0}` does; run `tenon {1} --profile {0}`",
            other.name,
            shell_words::join(words)
        ))
    }
}
