//! `tenon connector`: the registry of a profile.

mod install;
mod show;

use anyhow::Result;
use tenon_bundle::Limits;
use tenon_profiles::{ConnectorSettings, Credentials, Network};

use crate::{
    context::Context,
    source::{NetworkFlags, name_and_value},
    targets,
    ui::{self, GOOD},
};
pub use show::{all_facts, list, login_state};

#[derive(clap::Subcommand)]
pub enum Connector {
    Add(install::Add),
    /// List the profile's connectors, and their logins
    #[command(after_help = "Example:\n  tenon connector list --profile web")]
    List,
    /// Show a connector's settings, endpoints and login
    #[command(after_help = "Example:\n  tenon connector show erp")]
    Show {
        name: String,
    },
    Set(Set),
    Update(install::Update),
    /// Remove a connector, and its login
    #[command(after_help = "Example:\n  tenon connector remove erp")]
    Remove {
        name: String,
    },
    /// List the built-in connectors
    #[command(
        alias = "catalogue",
        after_help = "Example:\n  tenon connector catalog"
    )]
    Catalog,
}

/// Change a connector's base URL, variables, network settings or limits
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  tenon connector set erp --set tenant=7 --ca-file company-ca.pem"
)]
pub struct Set {
    name: String,
    /// Replace every server URL of the spec, base path included
    #[arg(long, value_name = "URL", value_parser = targets::base_url)]
    base_url: Option<String>,
    /// Give one of the connector's variables a value
    #[arg(long, value_name = "VAR=VALUE", value_parser = name_and_value)]
    set: Vec<(String, String)>,
    /// Forget a variable, `base-url`, `network` or `limits`
    #[arg(long, value_name = "WHAT")]
    unset: Vec<String>,
    #[command(flatten)]
    limits: LimitFlags,
    #[command(flatten)]
    network: NetworkFlags,
}

#[derive(clap::Args)]
pub struct LimitFlags {
    /// Requests in flight at once [default: 64]
    #[arg(long, value_name = "N")]
    concurrency: Option<std::num::NonZeroU16>,
    /// Requests a minute, spread evenly
    #[arg(long, value_name = "N")]
    rate_limit: Option<std::num::NonZeroU32>,
}

impl LimitFlags {
    pub fn over(&self, stored: Limits) -> Limits {
        Limits {
            concurrency: self.concurrency,
            requests_per_minute: self.rate_limit,
        }
        .or(stored)
    }
}

impl Connector {
    pub fn run(self, context: &Context) -> Result<()> {
        match self {
            Self::Add(command) => command.run(context),
            Self::List => show::list(context),
            Self::Show { name } => show::one(context, &name),
            Self::Set(command) => command.run(context),
            Self::Update(command) => command.run(context),
            Self::Remove { name } => remove(context, &name),
            Self::Catalog => show::catalogue(context),
        }
    }
}

impl Set {
    fn run(self, context: &Context) -> Result<()> {
        let mut own = context.installed(&context.profile.settings()?, &self.name)?;
        let bundle = targets::open_installed(context, &self.name, &own)?;
        targets::check_vars(&bundle, &self.set)?;
        for what in &self.unset {
            match what.as_str() {
                var if own.vars.shift_remove(var).is_some() => {}
                "base-url" => own.base_url = None,
                "network" => own.network = Network::default(),
                "limits" => own.limits = Limits::default(),
                other => {
                    return Err(ui::problem(
                        format!("`{other}` is not set"),
                        "name a variable, `base-url`, `network` or `limits`",
                    ));
                }
            }
        }
        self.base_url
            .iter()
            .for_each(|url| targets::warn_of_lost_base_path(&bundle, url));
        own.vars.extend(self.set);
        let (network, limits) = (
            self.network.over(&own.network)?,
            self.limits.over(own.limits),
        );
        context.profile.update(|settings| {
            if let Some(stored) = settings.connectors.get_mut(&self.name) {
                *stored = ConnectorSettings {
                    base_url: self.base_url.or(own.base_url),
                    vars: own.vars,
                    network,
                    limits,
                    ..stored.clone()
                };
            }
            Ok(())
        })?;
        show::one(context, &self.name)
    }
}

fn remove(context: &Context, name: &str) -> Result<()> {
    context.installed(&context.profile.settings()?, name)?;
    // The login goes first: left behind, it would pass to the next connector of this name.
    Credentials::new(context.profile.clone()).remove(name)?;
    context
        .profile
        .update(|settings| Ok(settings.connectors.shift_remove(name)))?;
    match context.json {
        true => ui::json(&serde_json::json!({"removed": name})),
        false => ui::say(format_args!(
            "{GOOD}Removed {name}{GOOD:#} from the profile `{}`.",
            context.profile.name
        )),
    }
    Ok(())
}
