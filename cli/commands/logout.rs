//! `tenon logout`.

use anyhow::Result;
use serde_json::json;
use tenon_profiles::{Credentials, Policy, Settings};
use tenon_runtime::store::Store;

use crate::{
    context::Context,
    store::{self, StoreFlag},
    targets,
    ui::{self, GOOD},
};

/// Forget a connector's login, or all of the profile's, and revoke it where the provider can
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tenon logout erp --profile web")]
pub struct Logout {
    name: Option<String>,
    /// Forget the profile's key too: the way to start over when it is lost
    #[arg(long, conflicts_with_all = ["name", "subject"])]
    forget_key: bool,
    /// Whose login to forget, on a server with --logins personal
    #[arg(long, value_name = "SUBJECT", value_parser = store::subject, default_value = "local", hide_default_value = true)]
    subject: String,
    #[command(flatten)]
    store: StoreFlag,
}

impl Logout {
    pub async fn run(self, context: &Context) -> Result<()> {
        let (settings, store) = (
            context.profile.settings()?,
            self.store.open(context, &Policy::default())?,
        );
        let names = match self.name {
            Some(name) => context.installed(&settings, &name).map(|_| vec![name])?,
            None => context
                .existing_settings()?
                .connectors
                .into_keys()
                .collect(),
        };
        // Without its key a database's rows cannot be read one by one; they all go below.
        let is_key_lost = self.forget_key && store.check().await.is_err();
        let mut removed = Vec::new();
        for name in names.into_iter().filter(|_| !is_key_lost) {
            let revoked = revoke(context, &settings, store.as_ref(), &name, &self.subject)
                .await
                .unwrap_or_else(|error| {
                    ui::warn(format_args!(
                        "the login to {name} was not revoked at its provider: {error:#}"
                    ));
                    false
                });
            if store
                .lock_login(&name, &self.subject)
                .await?
                .remove()
                .await?
            {
                if !context.json {
                    ui::say(format_args!(
                        "{GOOD}Logged out of {name}{GOOD:#}{}.",
                        if revoked {
                            ", and revoked the grant"
                        } else {
                            ""
                        }
                    ));
                }
                removed.push(json!({"name": name, "revoked": revoked}));
            }
        }
        if self.forget_key {
            match self.store.database(context, &Policy::default())? {
                Some(database) => database.forget_key().await?,
                None => Credentials::new(context.profile.clone()).forget_key()?,
            }
        }
        match context.json {
            true => ui::json(&json!({"logouts": removed})),
            false if self.forget_key => {
                ui::say("The key is forgotten, with every login that it sealed.")
            }
            false if removed.is_empty() => ui::say("There was no login to forget."),
            false => {}
        }
        Ok(())
    }
}

async fn revoke(
    context: &Context,
    settings: &Settings,
    store: &dyn Store,
    name: &str,
    subject: &str,
) -> Result<bool> {
    let Some(login) = store.login(name, subject).await? else {
        return Ok(false);
    };
    Ok(targets::installed(context, settings, name)?
        .revoke(&login)
        .await?)
}
