//! `tenon login`.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use indexmap::IndexMap;
use serde_json::{Value, json};
use tenon_bundle::{AuthKind, AuthMethod};
use tenon_profiles::{Credentials, KeySource, KeyStore, LoginSummary, Policy};
use tenon_runtime::{
    Connector, Person, secret_variable,
    store::{Postgres, Store},
};

use super::connector::login_state;
use crate::{
    context::Context,
    source::name_and_value,
    store::{self, StoreFlag},
    targets,
    terminal::{Terminal, prompt},
    ui::{self, GOOD},
};

/// Log in to a connector, or to each one that needs it
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  tenon login --profile web\n  tenon login erp --with-token < token.txt"
)]
pub struct Login {
    name: Option<String>,
    /// One of the connector's login methods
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
    key_store: Option<Place>,
    /// Whose login it is, on a server with --logins personal
    #[arg(long, value_name = "SUBJECT", value_parser = store::subject, default_value = "local", hide_default_value = true)]
    subject: String,
    #[command(flatten)]
    store: StoreFlag,
}

/// Where logins are kept.
enum Vault {
    Files(Credentials),
    Database(Postgres),
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Place {
    Keyring,
    Env,
    File,
}

impl Login {
    pub async fn run(self, context: &Context) -> Result<()> {
        let settings = context.profile.settings()?;
        let vault = match self.store.database(context, &Policy::default())? {
            Some(database) => Vault::Database(database),
            None => Vault::Files(Credentials::new(context.profile.clone())),
        };
        let names = self
            .name
            .clone()
            .map_or_else(|| context.all_installed(&settings), |name| Ok(vec![name]))?;
        let mut connectors = names
            .iter()
            .map(|name| targets::installed(context, &settings, name))
            .collect::<Result<Vec<_>>>()?;
        let reads_input = self.with_token || self.with_secrets;
        if self.name.is_none() && !(connectors.len() == 1 && (reads_input || self.method.is_some()))
        {
            let is_alone = connectors.len() == 1;
            for connector in std::mem::take(&mut connectors) {
                let has_methods = is_alone || !connector.bundle.manifest.auth.is_empty();
                if has_methods && self.needs_login(&vault, connector.name()).await? {
                    connectors.push(connector);
                }
            }
        }
        if reads_input && connectors.len() != 1 {
            return Err(ui::problem(
                "it is not clear which connector the secret is for",
                format!("name one of {}", names.join(", ")),
            ));
        }
        let (terminal, mut done) = (
            Terminal::new(!self.no_browser, self.choose.clone()),
            Vec::new(),
        );
        for connector in &mut connectors {
            connector.mount.settings.allow_http |= self.allow_http;
            done.push(self.log_in(context, &vault, connector, &terminal).await?);
        }
        match context.json {
            true => ui::json(&json!({"logins": done})),
            false if done.is_empty() => ui::say(format_args!(
                "Nothing needs a login. To log in afresh, run `{}`.",
                context.command("login NAME")
            )),
            false => {}
        }
        Ok(())
    }

    async fn log_in(
        &self,
        context: &Context,
        vault: &Vault,
        connector: &Connector,
        person: &dyn Person,
    ) -> Result<Value> {
        let name = connector.name();
        let input = (self.with_token || self.with_secrets)
            .then(ui::read_input)
            .transpose()?
            .unwrap_or_default();
        let method = self.method(connector, &input)?;
        let mut login = connector.begin_login(&method).await?;
        ui::tell(ui::harmless(&format!(
            "Logging in to {name} with `{}` ({}). The login goes only to {}.",
            method.name,
            method.label(),
            login.origins.join(", ")
        )));
        login.secrets = self.answers(connector, &method, &input)?;
        // A key that cannot be read should fail before the person has done the work.
        let had_key = context.profile.settings()?.key.is_some();
        match vault {
            Vault::Files(credentials) => drop(had_key.then(|| self.key(credentials)).transpose()?),
            Vault::Database(database) => database.check().await?,
        }
        let login = connector
            .finish_login(&method, login, Some((person, self.timeout)))
            .await?;
        let (summary, origins) = (LoginSummary::from(&login), login.origins.clone());
        let key = match vault {
            Vault::Files(credentials) => {
                let (key, slot) = (
                    self.key(credentials)?,
                    Credentials::slot(name, &self.subject),
                );
                credentials.save(&slot, &login, &credentials.lock(&slot)?)?;
                if !had_key && self.key_store.is_none() && !matches!(key, KeySource::Keyring { .. })
                {
                    ui::tell(format_args!(
                        "No OS keyring was found, so the key is {}.",
                        key.label()
                    ));
                }
                key
            }
            Vault::Database(database) => {
                database
                    .lock_login(name, &self.subject)
                    .await?
                    .save(Arc::new(login))
                    .await?;
                KeySource::Environment
            }
        };
        if self.allow_http {
            context.profile.update(|settings| {
                Ok(settings
                    .connectors
                    .get_mut(name)
                    .map(|own| own.allow_http = true))
            })?;
        }
        if !context.json {
            ui::say(format_args!(
                "{GOOD}Logged in to {name}{GOOD:#} ({}).",
                ui::harmless(&login_state(Some(&summary)))
            ));
        }
        Ok(json!({"name": name, "login": summary, "origins": origins, "key": key.label()}))
    }

    async fn needs_login(&self, vault: &Vault, name: &str) -> Result<bool> {
        let login = match vault {
            Vault::Files(credentials) => credentials
                .summary(&Credentials::slot(name, &self.subject))
                .unwrap_or_default(),
            Vault::Database(database) => database
                .login(name, &self.subject)
                .await?
                .as_deref()
                .map(Into::into),
        };
        Ok(login.is_none_or(|login| {
            !login.renews
                && login
                    .expires_at
                    .is_some_and(|end| end < jiff::Timestamp::now())
        }))
    }

    fn key(&self, credentials: &Credentials) -> Result<KeySource> {
        let wanted = self.key_store.map(|place| match place {
            Place::Keyring => KeyStore::Keyring,
            Place::Env => KeyStore::Environment,
            Place::File => KeyStore::File,
        });
        Ok(credentials.prepare_key(wanted)?)
    }

    fn method(&self, connector: &Connector, input: &str) -> Result<AuthMethod> {
        let usual = connector.choose_method(self.method.as_deref())?;
        let has_own_token = connector
            .bundle
            .manifest
            .auth
            .iter()
            .any(AuthMethod::is_token);
        let takes_it = match usual.kind {
            AuthKind::Token { .. } => true,
            AuthKind::Custom => usual.ask.len() == 1 && !has_own_token,
            AuthKind::Basic => input.contains(':') && !has_own_token,
            AuthKind::Oauth2(_) => false,
        };
        let for_a_token = connector.methods().into_iter().find(AuthMethod::is_token);
        Ok(for_a_token
            .filter(|_| self.with_token && self.method.is_none() && !takes_it)
            .unwrap_or(usual))
    }

    /// The answers to store. Those in the environment stay there.
    fn answers(
        &self,
        connector: &Connector,
        method: &AuthMethod,
        input: &str,
    ) -> Result<IndexMap<String, String>> {
        let mut answers = IndexMap::new();
        let in_environment = |name: &String| connector.mount.secrets.get(name);
        if self.with_token {
            let token = Some(input.trim())
                .filter(|token| !token.is_empty() && !token.contains(char::is_control));
            let token = token.ok_or_else(|| {
                ui::problem(
                    "standard input does not hold one token",
                    "pipe in the token alone, on one line",
                )
            })?;
            let unanswered = method
                .ask
                .iter()
                .find(|name| *name == "token" || in_environment(name).is_none())
                .or(method.ask.first());
            match (&method.kind, token.split_once(':')) {
                (AuthKind::Basic, Some((user, password))) => answers.extend([
                    ("username".into(), user.into()),
                    ("password".into(), password.into()),
                ]),
                _ => answers.extend(unanswered.map(|name| (name.clone(), token.to_owned()))),
            }
        }
        for line in input
            .lines()
            .filter(|line| self.with_secrets && !line.trim().is_empty())
        {
            let answer = name_and_value(line)
                .ok()
                .filter(|(name, _)| method.ask.contains(name));
            answers.extend([answer.ok_or_else(|| {
                ui::problem(
                    "a line of standard input is not an answer",
                    format!("write NAME=VALUE for {}", method.ask.join(", ")),
                )
            })?]);
        }
        for name in &method.ask {
            let (variable, is_optional) = (
                secret_variable(connector.name(), name),
                method.optional.contains(name),
            );
            let answer = match in_environment(name) {
                _ if answers.contains_key(name) => continue,
                // It is public, and every refresh needs it.
                Some(id) if name == "client_id" => id.clone(),
                Some(_) => {
                    ui::tell(format_args!(
                        "{variable} is used and not stored; set it wherever the login is renewed."
                    ));
                    continue;
                }
                None if ui::has_terminal() => prompt(name, is_optional)?,
                None => String::new(),
            };
            if answer.is_empty() && !is_optional {
                let flag = if name == "token" {
                    "--with-token".to_owned()
                } else {
                    format!("--with-secrets (a line `{name}=…`)")
                };
                return Err(ui::problem(
                    format!("the login needs `{name}`"),
                    format!("run it at a terminal, pipe it to {flag}, or set {variable}"),
                ));
            }
            answers.extend((!answer.is_empty()).then(|| (name.clone(), answer)));
        }
        Ok(answers)
    }
}
