//! `tenon login`.

mod answers;
mod dotenv;

use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};
use tenon_bundle::{AuthKind, AuthMethod};
use tenon_engine::{Connector, Person, store::Store};
use tenon_http::browser::{can_show_a_browser, not_for_a_team};
use tenon_profiles::Policy;

use self::answers::Piped;
use crate::{
    app::{
        login::{Attempt, KeyPlace, LoginWishes, Trial, is_needed, login_state},
        source::name_and_value,
        store::{self, StoreFlag},
        targets,
    },
    context::Context,
    terminal::Terminal,
    ui::{self, GOOD},
};

/// Log in to a connector, or to each one that needs it
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  tenon login --profile web\n  tenon login erp --with-token < token.txt"
)]
pub struct LoginCommand {
    name: Option<String>,
    /// One of the connector's login methods, or `browser` to sign in on the company's own page
    #[arg(long, value_name = "METHOD")]
    method: Option<String>,
    /// Read a token from standard input
    #[arg(long)]
    with_token: bool,
    /// Read NAME=VALUE lines from standard input, as answers to what the method asks
    #[arg(long, conflicts_with = "with_token")]
    with_secrets: bool,
    /// Print the URL and wait, rather than open a browser
    #[arg(long)]
    no_browser: bool,
    /// Pick among several captured values, such as tenants
    #[arg(long, value_name = "NAME=VALUE", value_parser = name_and_value)]
    choose: Vec<(String, String)>,
    /// Let this connector's login travel over plain HTTP beyond this machine
    #[arg(long)]
    allow_http: bool,
    /// How long to wait for the browser or the device
    #[arg(long, value_name = "SECONDS", value_parser = targets::seconds, default_value = "300")]
    timeout: Duration,
    /// Where a profile's first login puts its key [default: the first that exists]
    #[arg(long, value_enum, env = "TENON_KEY_STORE", ignore_case = true)]
    key_store: Option<KeyPlace>,
    /// Whose login it is, on a server with --logins personal
    #[arg(long, value_name = "SUBJECT", value_parser = store::subject, default_value = "local", hide_default_value = true)]
    subject: String,
    #[command(flatten)]
    store: StoreFlag,
}

impl LoginCommand {
    pub async fn run(self, context: &Context) -> Result<()> {
        // The policy says only whether to keep records here, so a broken one does not stop a login.
        let policy = Policy::load(&context.profile).unwrap_or_default();
        let store = self.store.open(context, &policy)?;
        let connectors = self.connectors(context, store.as_ref()).await?;
        let piped = self.read_input()?;
        let terminal = Terminal::new(!self.no_browser, self.choose.clone());
        let mut done = Vec::new();
        let wishes = LoginWishes {
            subject: &self.subject,
            allows_http: self.allow_http,
            key_store: self.key_store.map(Into::into),
        };
        for connector in connectors {
            let attempt = Attempt::new(context, connector, store.clone(), policy.clone(), wishes);
            let outcome = self.log_in(context, &attempt, &piped, &terminal).await;
            attempt.record(outcome.is_ok()).await;
            done.push(outcome?);
        }
        if context.json {
            ui::json(&json!({"logins": done}));
        } else if done.is_empty() {
            ui::say(format_args!(
                "Nothing needs a login. To log in afresh, run `{}`.",
                context.command("login NAME")
            ));
        }
        Ok(())
    }

    /// The connector that was named, or else those that need a login.
    async fn connectors(&self, context: &Context, store: &dyn Store) -> Result<Vec<Connector>> {
        let settings = context.profile.settings()?;
        if let Some(name) = &self.name {
            return Ok(vec![targets::installed(context, &settings, name)?]);
        }
        let names = context.all_installed(&settings)?;
        let reads_input = self.with_token || self.with_secrets;
        let is_alone = names.len() == 1;
        let is_meant = is_alone && (reads_input || self.method.is_some());
        let mut connectors = Vec::new();
        for name in &names {
            let connector = targets::installed(context, &settings, name)?;
            let takes_a_login = is_alone || !connector.bundle.manifest.auth.is_empty();
            if is_meant || (takes_a_login && is_needed(store, name, &self.subject).await) {
                connectors.push(connector);
            }
        }
        if reads_input && connectors.len() != 1 {
            return Err(ui::problem(
                "it is not clear which connector the secret is for",
                format!("name one of {}", names.join(", ")),
            ));
        }
        Ok(connectors)
    }

    fn read_input(&self) -> Result<Piped> {
        Ok(if self.with_token {
            Piped::Token(ui::read_input()?)
        } else if self.with_secrets {
            Piped::Secrets(ui::read_input()?)
        } else {
            Piped::Nothing
        })
    }

    async fn log_in(
        &self,
        context: &Context,
        attempt: &Attempt<'_>,
        piped: &Piped,
        person: &dyn Person,
    ) -> Result<Value> {
        let connector = attempt.connector();
        let name = connector.name();
        let method = match self.browser_unasked(attempt, piped).await {
            Some(browser) => browser,
            None => self.method(connector, piped)?,
        };
        if method.is_browser() {
            self.check_fit_for_a_browser(connector)?;
        }
        let mut login = attempt.begin(&method).await?;
        ui::tell(ui::harmless(&format!(
            "Logging in to {name} with `{}` ({}). The login goes only to {}.",
            method.name,
            method.label(),
            login.origins.join(", ")
        )));
        login.secrets = answers::gather(connector, &method, piped)?;
        let done = attempt
            .finish(&method, login, (person, self.timeout))
            .await?;

        match &done.trial {
            Trial::Passed => {}
            Trial::NotTried => {
                ui::tell("The login was not tried, since the connector names no `check`.")
            }
            Trial::Inconclusive(failure) => ui::warn(ui::harmless(&format!(
                "the login is kept, but could not be tried: {failure}"
            ))),
        }
        if done.found_no_keyring {
            ui::tell(format_args!(
                "No OS keyring was found, so the key is {}.",
                done.key.label()
            ));
        }
        if !context.json {
            ui::say(format_args!(
                "{GOOD}Logged in to {name}{GOOD:#} ({}).",
                ui::harmless(&login_state(Some(&done.summary)))
            ));
        }
        Ok(
            json!({"name": name, "login": done.summary, "origins": done.origins, "key": done.key.label()}),
        )
    }

    /// For a person who names no method: the browser that they signed in with last time, or else
    /// the one that their profile prefers.
    async fn browser_unasked(&self, attempt: &Attempt<'_>, piped: &Piped) -> Option<AuthMethod> {
        let connector = attempt.connector();
        let is_open = self.method.is_none()
            && matches!(piped, Piped::Nothing)
            && attempt.http().is_some()
            && self.check_fit_for_a_browser(connector).is_ok();
        if !is_open {
            return None;
        }
        let in_use = attempt.method_in_use().await.filter(AuthMethod::is_browser);
        let on_offer = || {
            connector
                .browser_on_offer()
                .filter(|_| can_show_a_browser())
        };
        let browser = in_use.or_else(on_offer)?;
        if let Ok(usual) = connector.choose_method(None)
            && !usual.is_browser()
        {
            ui::tell(ui::harmless(&format!(
                "To log in without a browser, add `--method {}`.",
                usual.name
            )));
        }
        Some(browser)
    }

    fn check_fit_for_a_browser(&self, connector: &Connector) -> Result<()> {
        if self.store.url().is_some() || self.subject != "local" {
            return Err(not_for_a_team(connector).into());
        }
        if self.no_browser {
            return Err(ui::problem(
                "a `browser` login needs a browser on this machine",
                "leave out --no-browser, or name another login with --method",
            ));
        }
        Ok(())
    }

    /// A piped token goes to the usual method if that can use one, and else to a token method.
    fn method(&self, connector: &Connector, piped: &Piped) -> Result<AuthMethod> {
        let usual = connector.choose_method(self.method.as_deref())?;
        let (Piped::Token(token), None) = (piped, &self.method) else {
            return Ok(usual);
        };
        let declared = &connector.bundle.manifest.auth;
        let could_take_it = match usual.kind {
            AuthKind::Custom => usual.ask.len() == 1,
            _ => answers::takes_a_password(&usual) && token.contains(':'),
        };
        if usual.is_token() || (could_take_it && !declared.iter().any(AuthMethod::is_token)) {
            return Ok(usual);
        }
        let for_a_token = connector.methods().into_iter().find(AuthMethod::is_token);
        Ok(for_a_token.unwrap_or(usual))
    }
}
