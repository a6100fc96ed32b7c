//! `tenon logout`.

use anyhow::Result;
use serde_json::{Value, json};
use tenon_engine::store::Store;
use tenon_profiles::{Policy, Settings, audit::Event};

use crate::{
    app::{
        engine::Backends,
        store::{self, StoreFlag},
        targets,
    },
    context::Context,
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
        let settings = context.profile.settings()?;
        let store = self.store.open(context, &Policy::default())?;
        let mut names = Vec::new();
        match &self.name {
            Some(name) => {
                context.installed(&settings, name)?;
                names.push(name.clone());
            }
            None => names.extend(context.existing_settings()?.connectors.into_keys()),
        }
        // Without its key a database's rows cannot be read one by one; they all go below.
        if self.forget_key && store.check().await.is_err() {
            names.clear();
        }
        let mut removed = Vec::new();
        for name in &names {
            removed.extend(
                self.log_out(context, &settings, store.as_ref(), name)
                    .await?,
            );
        }
        if self.forget_key {
            store.forget_key().await?;
        }
        if context.json {
            ui::json(&json!({"logouts": removed}));
        } else if self.forget_key {
            ui::say("The key is forgotten, with every login that it sealed.");
        } else if removed.is_empty() {
            ui::say("There was no login to forget.");
        }
        Ok(())
    }

    /// What was done, for `--json`. Nothing, if there was no login.
    async fn log_out(
        &self,
        context: &Context,
        settings: &Settings,
        store: &dyn Store,
        name: &str,
    ) -> Result<Option<Value>> {
        let revoked = match revoke(context, settings, store, name, &self.subject).await {
            Ok(revoked) => revoked,
            Err(error) => {
                ui::warn(format_args!(
                    "the login to {name} was not revoked at its provider: {error:#}"
                ));
                false
            }
        };
        let locked = store.lock_login(name, &self.subject).await?;
        if !locked.remove().await? {
            return Ok(None);
        }
        store::record_login(context, store, Event::Logout, name, &self.subject, "ok").await;
        if !context.json {
            let also = if revoked {
                ", and revoked the grant"
            } else {
                ""
            };
            ui::say(format_args!("{GOOD}Logged out of {name}{GOOD:#}{also}."));
        }
        Ok(Some(json!({"name": name, "revoked": revoked})))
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
    let connector = targets::installed(context, settings, name)?;
    Ok(Backends::in_profile(context)
        .backend(connector)
        .revoke(&login)
        .await?)
}
