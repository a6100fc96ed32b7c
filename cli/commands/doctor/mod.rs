//! `tenon doctor`: each link from the home folder to the client, in the order that a call needs them.

mod connector;
mod registration;
mod report;

use anyhow::Result;
use registration::Registrations;
use report::{Finding, Report};
use tenon_profiles::{Credentials, Policy, Settings};

use crate::context::Context;

/// Check each link from the home folder to the MCP client, and say how to mend it
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tenon doctor\n  tenon doctor erp --profile web --json")]
pub struct Doctor {
    /// A connector [default: all in the profile]
    name: Option<String>,
}

impl Doctor {
    pub async fn run(self, context: &Context) -> Result<()> {
        let mut report = Report::new(context.json);
        match home(context) {
            Ok(settings) => self.examine(context, &settings, &mut report).await,
            Err(error) => {
                let fix = "mend that file or folder, or set TENON_HOME to one that is yours";
                report.add("home", Finding::of_error(&error, fix));
            }
        }
        report.finish()
    }

    async fn examine(self, context: &Context, settings: &Settings, report: &mut Report) {
        // This may start the program over, so nothing has been printed yet.
        let (folder, profile) = (context.home.path().display(), &context.profile.name);
        report.add(
            "home",
            Finding::ok(format!("{folder}, profile `{profile}`")),
        );
        report.add("keyring", keyring(context, settings));
        let names = match self
            .name
            .map_or_else(|| context.all_installed(settings), |name| Ok(vec![name]))
        {
            Ok(names) => names,
            Err(error) => {
                report.add("bundle", Finding::of_error(&error, ""));
                return;
            }
        };
        let registrations = Registrations::find(context);
        for name in &names {
            report.connector = Some(name.clone());
            connector::examine(context, name, &registrations.variables(name), report).await;
        }
        report.connector = None;
        for finding in registrations.findings(context, settings, &names) {
            report.add("clients", finding);
        }
    }
}

fn home(context: &Context) -> Result<Settings> {
    let settings = context.existing_settings()?;
    Policy::load(&context.profile)?;
    // Each call writes to the audit log.
    if context.profile.exists() {
        tempfile::NamedTempFile::new_in(&context.profile.folder)?;
    }
    Ok(settings)
}

fn keyring(context: &Context, settings: &Settings) -> Finding {
    if settings.key.is_none() {
        return Finding::ok("no key yet; the first login makes one");
    }
    match Credentials::new(context.profile.clone()).prepare_key(None) {
        Ok(key) => Finding::ok(format!("the key is from {}", key.label())),
        Err(cause) => {
            let fix = format!(
                "if the key is lost, run `{}`",
                context.command("logout --forget-key")
            );
            Finding::failed(cause.to_string(), fix)
        }
    }
}
