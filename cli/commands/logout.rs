//! `tenon logout`.

use anyhow::Result;
use serde_json::json;
use tenon_profiles::{Credentials, Settings};

use crate::{
    context::Context,
    targets,
    ui::{self, GOOD},
};

/// Forget a connector's login, or all of the profile's, and revoke it where the provider can
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tenon logout erp --profile web")]
pub struct Logout {
    name: Option<String>,
    /// Forget the profile's key too: the way to start over when it is lost
    #[arg(long, conflicts_with = "name")]
    forget_key: bool,
}

impl Logout {
    pub async fn run(self, context: &Context) -> Result<()> {
        let (settings, credentials) =
            (context.profile.settings()?, Credentials::new(context.profile.clone()));
        context.reach_keyring(&settings);
        let names = match self.name {
            Some(name) => context.installed(&settings, &name).map(|_| vec![name])?,
            None => context.existing_settings()?.connectors.into_keys().collect(),
        };
        let mut removed = Vec::new();
        for name in names {
            let revoked = revoke(context, &settings, &credentials, &name).await.unwrap_or_else(|error| {
                ui::warn(format_args!("the login to {name} was not revoked at its provider: {error:#}"));
                false
            });
            if credentials.remove(&name)? {
                if !context.json {
                    ui::say(format_args!(
                        "{GOOD}Logged out of {name}{GOOD:#}{}.",
                        if revoked { ", and revoked the grant" } else { "" }
                    ));
                }
                removed.push(json!({"name": name, "revoked": revoked}));
            }
        }
        if self.forget_key {
            credentials.forget_key()?;
        }
        match context.json {
            true => ui::json(&json!({"logouts": removed})),
            false if removed.is_empty() => ui::say("There was no login to forget."),
            false => {}
        }
        Ok(())
    }
}

async fn revoke(
    context: &Context,
    settings: &Settings,
    credentials: &Credentials,
    name: &str,
) -> Result<bool> {
    let Some(login) = credentials.load(name)? else { return Ok(false) };
    Ok(targets::installed(context, settings, name)?.revoke(&login).await?)
}
