//! `tenon connector`: the registry of a profile.

mod catalog;
mod install;
mod secrets;
mod set;
mod show;
mod sign_in;
mod url_login;

use anyhow::Result;
pub use set::LimitFlags;
pub use show::{all_facts, list};
use tenon_profiles::{Policy, audit::Event};

use crate::{
    app::store::{self, StoreFlag},
    context::Context,
    ui::{self, GOOD},
};

#[derive(clap::Subcommand)]
pub enum ConnectorCommand {
    Add(install::Add),
    /// List the profile's connectors, and their logins
    #[command(after_help = "Example:\n  tenon connector list --profile web")]
    List(StoreFlag),
    /// Show a connector's settings, endpoints and login
    #[command(after_help = "Example:\n  tenon connector show erp")]
    Show {
        name: String,
        #[command(flatten)]
        store: StoreFlag,
    },
    Set(set::Set),
    Update(install::Update),
    /// Remove a connector, and everyone's login to it
    #[command(after_help = "Example:\n  tenon connector remove erp")]
    Remove {
        name: String,
        #[command(flatten)]
        store: StoreFlag,
    },
    /// List the built-in connectors
    #[command(
        alias = "catalogue",
        after_help = "Example:\n  tenon connector catalog"
    )]
    Catalog,
}

impl ConnectorCommand {
    pub async fn run(self, context: &Context) -> Result<()> {
        match self {
            Self::Add(command) => command.run(context).await,
            Self::List(store) => show::list(context, &store).await,
            Self::Show { name, store } => show::one(context, &store, &name).await,
            Self::Set(command) => command.run(context).await,
            Self::Update(command) => command.run(context).await,
            Self::Remove { name, store } => remove(context, &store, &name).await,
            Self::Catalog => {
                catalog::list(context);
                Ok(())
            }
        }
    }
}

async fn remove(context: &Context, given: &StoreFlag, name: &str) -> Result<()> {
    context.installed(&context.profile.settings()?, name)?;
    // The logins go first, from the profile's own files too: left behind, they would pass to the
    // next connector of this name.
    for flag in [given, &StoreFlag::default()] {
        let store = flag.open(context, &Policy::default())?;
        if store.remove_logins(name).await? {
            store::record_login(context, store.as_ref(), Event::Logout, name, "*", "ok").await;
        }
    }
    context.profile.update(|settings| {
        settings.connectors.shift_remove(name);
        Ok(())
    })?;
    if context.json {
        ui::json(&serde_json::json!({"removed": name}));
    } else {
        let profile = &context.profile.name;
        ui::say(format_args!(
            "{GOOD}Removed {name}{GOOD:#} from the profile `{profile}`."
        ));
    }
    Ok(())
}
