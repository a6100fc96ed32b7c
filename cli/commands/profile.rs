//! `tenon profile`.

use anyhow::Result;
use serde_json::json;
use tenon_bundle::text::counted;
use tenon_profiles::{KeySource, Preference};

use super::connector::{self, LimitFlags};
use crate::{
    context::Context,
    source::NetworkFlags,
    ui::{self, BOLD, GOOD},
};

#[derive(clap::Subcommand)]
pub enum Profile {
    /// List the profiles
    #[command(after_help = "Example:\n  tenon profile list")]
    List,
    /// Make a profile. Adding a connector makes one too
    #[command(after_help = "Example:\n  tenon profile create ci --login token")]
    Create {
        name: String,
        #[command(flatten)]
        changes: Changes,
    },
    /// Change the settings that a profile's connectors share
    #[command(
        after_help = "Example:\n  tenon profile set web --proxy http://proxy.example.com:3128"
    )]
    Set {
        name: Option<String>,
        #[command(flatten)]
        changes: Changes,
    },
    /// Show a profile's settings, connectors and logins
    #[command(after_help = "Example:\n  tenon profile show web")]
    Show { name: Option<String> },
    /// Remove a profile with its connectors, logins, policy and audit log
    #[command(after_help = "Example:\n  tenon profile remove ci --yes")]
    Remove {
        name: String,
        /// Do not ask
        #[arg(long, short)]
        yes: bool,
    },
}

#[derive(clap::Args)]
pub struct Changes {
    /// The kind of login to pick when a connector has several
    #[arg(long, value_enum, ignore_case = true)]
    login: Option<Login>,
    /// Forget the network settings and limits first
    #[arg(long)]
    reset: bool,
    #[command(flatten)]
    limits: LimitFlags,
    #[command(flatten)]
    network: NetworkFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Login {
    Browser,
    Token,
    Device,
}

impl Profile {
    pub fn run(self, context: &Context) -> Result<()> {
        let about = |name: Option<&String>| {
            let profile = context
                .home
                .profile(name.unwrap_or(&context.profile.name))?;
            Ok::<_, anyhow::Error>(Context {
                profile,
                home: context.home.clone(),
                ..*context
            })
        };
        match self {
            Self::List => list(context),
            Self::Create { name, changes } => match about(Some(&name))? {
                taken if taken.profile.folder.join("profile.json").exists() => Err(ui::problem(
                    format!("the profile `{name}` exists already"),
                    format!("change it with `tenon profile set {name}`"),
                )),
                new => changes.apply(&new),
            },
            Self::Set { name, changes } => changes.apply(&about(name.as_ref())?),
            Self::Show { name } => show(&about(name.as_ref())?),
            Self::Remove { name, yes } => remove(&about(Some(&name))?, yes),
        }
    }
}

impl Changes {
    fn apply(&self, context: &Context) -> Result<()> {
        let network = self.network.over(&Default::default())?;
        let login = self.login.map(|login| match login {
            Login::Browser => Preference::Browser,
            Login::Token => Preference::Token,
            Login::Device => Preference::Device,
        });
        context.profile.update(|settings| {
            if self.reset {
                (settings.network, settings.limits) = Default::default();
            }
            (settings.login, settings.limits, settings.network) = (
                login.or(settings.login),
                self.limits.over(settings.limits),
                network.or(&settings.network),
            );
            Ok(())
        })?;
        show(context)
    }
}

fn list(context: &Context) -> Result<()> {
    let profiles = context.home.profiles()?;
    let connectors = |profile: &tenon_profiles::Profile| {
        profile
            .settings()
            .map(|settings| settings.connectors.into_keys().collect::<Vec<_>>())
            .unwrap_or_default()
    };
    match context.json {
        true => ui::json(
            &json!({"profiles": profiles.iter().map(|profile| json!({"name": profile.name, "connectors": connectors(profile)})).collect::<Vec<_>>()}),
        ),
        false => ui::table(
            ["NAME", "CONNECTORS"],
            profiles
                .iter()
                .map(|profile| [profile.name.clone(), connectors(profile).join(", ")]),
        ),
    }
    Ok(())
}

fn show(context: &Context) -> Result<()> {
    let (profile, settings) = (&context.profile, context.existing_settings()?);
    let (login, key) = (
        json!(profile.preference(&settings)),
        settings.key.as_ref().map(KeySource::label),
    );
    if context.json {
        ui::json(
            &json!({"name": profile.name, "folder": profile.folder, "login": login, "key": key, "connectors": connector::all_facts(context)?}),
        );
        return Ok(());
    }
    ui::say(format_args!(
        "{BOLD}Profile {}{BOLD:#} in {}",
        profile.name,
        profile.folder.display()
    ));
    ui::say(format_args!(
        "Preferred login: {}. Key: {}.",
        login.as_str().unwrap_or("the connector's first"),
        key.unwrap_or("none yet")
    ));
    connector::list(context)
}

fn remove(context: &Context, yes: bool) -> Result<()> {
    let profile = &context.profile;
    let connectors = if profile.exists() {
        profile
            .settings()
            .map_or(0, |settings| settings.connectors.len())
    } else {
        context.existing_settings()?.connectors.len()
    };
    // Connectors can be added again; a record of what was done cannot.
    if ["audit", "policy.yaml"]
        .iter()
        .any(|name| profile.folder.join(name).exists())
    {
        ui::confirm(
            yes,
            &format!(
                "this removes {}, with the profile's logins, policy and audit log",
                counted(connectors, "connector")
            ),
        )?;
    }
    profile.remove()?;
    match context.json {
        true => ui::json(&json!({"removed": profile.name})),
        false => ui::say(format_args!(
            "{GOOD}Removed{GOOD:#} the profile `{}`.",
            profile.name
        )),
    }
    Ok(())
}
