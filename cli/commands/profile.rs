//! `tenon profile`.

use anyhow::Result;
use serde_json::json;
use tenon_bundle::{Limits, text::counted};
use tenon_profiles::{
    KeySource, Network, Policy, Preference,
    audit::{self, Event, Record},
};

use super::connector::{self, LimitFlags};
use crate::{
    app::{source::NetworkFlags, store::StoreFlag},
    context::Context,
    ui::{self, BOLD, GOOD},
};

#[derive(clap::Subcommand)]
pub enum ProfileCommand {
    /// List the profiles
    #[command(after_help = "Example:\n  tenon profile list")]
    List,
    /// Make a profile. Adding a connector makes one too
    #[command(after_help = "Example:\n  tenon profile create ci --login token")]
    Create {
        name: String,
        #[command(flatten)]
        changes: ProfileChanges,
    },
    /// Change the settings that a profile's connectors share
    #[command(
        after_help = "Example:\n  tenon profile set web --proxy http://proxy.example.com:3128"
    )]
    Set {
        name: Option<String>,
        #[command(flatten)]
        changes: ProfileChanges,
    },
    /// Show a profile's settings, connectors and logins
    #[command(after_help = "Example:\n  tenon profile show web")]
    Show {
        name: Option<String>,
        #[command(flatten)]
        store: StoreFlag,
    },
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
pub struct ProfileChanges {
    /// The kind of login to pick when a connector has several
    #[arg(long, value_enum, ignore_case = true)]
    login: Option<ProfileLogin>,
    /// Forget the network settings and limits first
    #[arg(long)]
    reset: bool,
    #[command(flatten)]
    store: StoreFlag,
    #[command(flatten)]
    limits: LimitFlags,
    #[command(flatten)]
    network: NetworkFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ProfileLogin {
    Browser,
    Token,
    Device,
}

impl From<ProfileLogin> for Preference {
    fn from(login: ProfileLogin) -> Self {
        match login {
            ProfileLogin::Browser => Self::Browser,
            ProfileLogin::Token => Self::Token,
            ProfileLogin::Device => Self::Device,
        }
    }
}

impl ProfileCommand {
    pub async fn run(self, context: &Context) -> Result<()> {
        let mut context = context.clone();
        if let Some(name) = self.name() {
            context.profile = context.home.profile(name)?;
        }
        match self {
            Self::List => list(&context),
            Self::Create { name, .. } if context.profile.settings_path().exists() => {
                Err(ui::problem(
                    format!("the profile `{name}` exists already"),
                    format!("change it with `tenon profile set {name}`"),
                ))
            }
            Self::Create { changes, .. } | Self::Set { changes, .. } => {
                changes.apply(&context)?;
                show(&context, &changes.store).await
            }
            Self::Show { store, .. } => show(&context, &store).await,
            Self::Remove { yes, .. } => remove(&context, yes),
        }
    }

    /// The profile that the command is about, if not the one of `--profile`.
    fn name(&self) -> Option<&str> {
        match self {
            Self::List => None,
            Self::Create { name, .. } | Self::Remove { name, .. } => Some(name),
            Self::Set { name, .. } | Self::Show { name, .. } => name.as_deref(),
        }
    }
}

impl ProfileChanges {
    fn apply(&self, context: &Context) -> Result<()> {
        let network = self.network.over(&Network::default())?;
        context.profile.update(|settings| {
            if self.reset {
                settings.network = Network::default();
                settings.limits = Limits::default();
            }
            if let Some(login) = self.login {
                settings.login = Some(login.into());
            }
            settings.limits = self.limits.over(settings.limits);
            settings.network = network.or(&settings.network);
            Ok(())
        })?;
        Ok(())
    }
}

/// The names of a profile's connectors, or none if its settings cannot be read.
fn connector_names(profile: &tenon_profiles::Profile) -> Vec<String> {
    let settings = profile.settings().unwrap_or_default();
    settings.connectors.into_keys().collect()
}

fn list(context: &Context) -> Result<()> {
    let mut facts = Vec::new();
    let mut rows = Vec::new();
    for profile in context.home.profiles()? {
        let connectors = connector_names(&profile);
        facts.push(json!({"name": profile.name, "connectors": connectors}));
        rows.push([profile.name, connectors.join(", ")]);
    }
    if context.json {
        ui::json(&json!({"profiles": facts}));
    } else {
        ui::table(["NAME", "CONNECTORS"], rows);
    }
    Ok(())
}

async fn show(context: &Context, store: &StoreFlag) -> Result<()> {
    let profile = &context.profile;
    let settings = context.existing_settings()?;
    let login = json!(profile.preference(&settings));
    let key = settings.key.as_ref().map(KeySource::label);
    if context.json {
        ui::json(&json!({
            "name": profile.name,
            "folder": profile.folder,
            "login": login,
            "key": key,
            "connectors": connector::all_facts(context, store).await?,
        }));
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
    connector::list(context, store).await
}

/// Whether the audit log has more than logins and logouts, or cannot be read.
fn has_calls_on_record(profile: &tenon_profiles::Profile) -> bool {
    let mut has_calls = false;
    let read = audit::lines(profile, |_, line| {
        if !has_calls {
            let record: Record = serde_json::from_str(line).unwrap_or_default();
            has_calls = !matches!(record.event, Event::Login | Event::Logout);
        }
    });
    has_calls || read.is_err()
}

fn remove(context: &Context, yes: bool) -> Result<()> {
    let profile = &context.profile;
    if !profile.exists() {
        context.existing_settings()?;
    }
    let connectors = connector_names(profile);
    // Connectors can be added again; a record of what was done cannot.
    let has_policy = Policy::paths(profile).iter().any(|path| path.exists());
    if has_policy || has_calls_on_record(profile) {
        let connectors = counted(connectors.len(), "connector");
        let what =
            format!("this removes {connectors}, with the profile's logins, policy and audit log");
        ui::confirm(yes, &what)?;
    }
    profile.remove()?;
    let name = &profile.name;
    if context.json {
        ui::json(&json!({"removed": name}));
    } else {
        ui::say(format_args!("{GOOD}Removed{GOOD:#} the profile `{name}`."));
    }
    Ok(())
}
