//! Makes a login, tries it, and only then puts it in place of the stored one.

mod trial;
mod window;

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use clap::ValueEnum;
use jiff::Timestamp;
use tenon_bundle::AuthMethod;
use tenon_engine::{Backend, Connector, Engine, Options, Person, store::Store};
use tenon_profiles::{KeySource, KeyStore, Login, LoginSummary, Policy, audit::Event};
pub use trial::Trial;
pub use window::{SignInProgress, sign_in};

use crate::{
    app::{engine::Backends, store::record_login},
    context::Context,
};

/// What the person has asked for, whichever the connector.
#[derive(Clone, Copy)]
pub struct LoginWishes<'a> {
    /// Whose login it is.
    pub subject: &'a str,
    pub allows_http: bool,
    /// Where a profile's first login puts its key.
    pub key_store: Option<KeyStore>,
}

impl LoginWishes<'_> {
    /// For a login that is made in passing, with no flags of its own.
    pub fn of_this_user() -> Self {
        let named = std::env::var("TENON_KEY_STORE").unwrap_or_default();
        let place = KeyPlace::from_str(&named, true).ok();
        Self {
            subject: "local",
            allows_http: false,
            key_store: place.map(Into::into),
        }
    }
}

/// The values of `--key-store`.
#[derive(Clone, Copy, ValueEnum)]
pub enum KeyPlace {
    Keyring,
    Env,
    File,
}

impl From<KeyPlace> for KeyStore {
    fn from(place: KeyPlace) -> Self {
        match place {
            KeyPlace::Keyring => Self::Keyring,
            KeyPlace::Env => Self::Environment,
            KeyPlace::File => Self::File,
        }
    }
}

/// A login that has been stored.
pub struct LoggedIn {
    pub summary: LoginSummary,
    pub origins: Vec<String>,
    pub trial: Trial,
    pub key: KeySource,
    /// The key has just been made, and elsewhere than in a keyring though nobody asked for that.
    pub found_no_keyring: bool,
}

/// One connector's login, on its way.
pub struct Attempt<'a> {
    context: &'a Context,
    wishes: LoginWishes<'a>,
    backend: Arc<dyn Backend>,
    /// Makes the call that tries the login.
    engine: Engine,
}

impl<'a> Attempt<'a> {
    pub fn new(
        context: &'a Context,
        mut connector: Connector,
        store: Arc<dyn Store>,
        policy: Policy,
        wishes: LoginWishes<'a>,
    ) -> Self {
        connector.mount.settings.allow_http |= wishes.allows_http;
        let backends = Backends::new(store);
        let backend = backends.backend(connector);
        let engine = backends.engine_over(vec![backend.clone()], Options::default(), policy);
        Self {
            context,
            wishes,
            backend,
            engine,
        }
    }

    pub fn connector(&self) -> &Connector {
        self.backend.connector()
    }

    /// The method of the stored login, if there is one.
    pub async fn method_in_use(&self) -> Option<AuthMethod> {
        let (store, connector) = (&self.engine.store, self.connector());
        let stored = store.login_summary(connector.name(), self.wishes.subject);
        let method = stored.await.ok()??.method;
        connector.choose_method(Some(&method)).ok()
    }

    /// Says where the login's parts will go. Nothing secret has been sent yet.
    pub async fn begin(&self, method: &AuthMethod) -> Result<Login> {
        Ok(self.backend.begin_login(method).await?)
    }

    /// For a login that has its answers. The person is waited for so long.
    pub async fn finish(
        &self,
        method: &AuthMethod,
        login: Login,
        person: (&dyn Person, Duration),
    ) -> Result<LoggedIn> {
        // A key that cannot be read should fail before the person has done the work.
        let had_key = self.engine.store.key().await?.is_some();
        let (login, trial) = if method.is_browser() {
            self.in_a_browser(method, login, person).await?
        } else {
            self.tried(method, login, person).await?
        };
        self.keep(login, trial, had_key).await
    }

    /// Completes a login that needs no more from a browser, and tries it.
    async fn tried(
        &self,
        method: &AuthMethod,
        login: Login,
        person: (&dyn Person, Duration),
    ) -> Result<(Login, Trial)> {
        let backend = &self.backend;
        let mut login = backend.finish_login(method, login, Some(person)).await?;
        let trial = trial::try_login(self, method, &mut login).await?;
        Ok((login, trial))
    }

    async fn keep(&self, login: Login, trial: Trial, had_key: bool) -> Result<LoggedIn> {
        let store = self.engine.store.as_ref();
        let key = store.prepare_key(self.wishes.key_store).await?;
        let login = Arc::new(login);
        let locked = store
            .lock_login(self.connector().name(), self.wishes.subject)
            .await?;
        locked.save(login.clone()).await?;
        if self.wishes.allows_http {
            self.remember_plain_http()?;
        }
        Ok(LoggedIn {
            summary: LoginSummary::from(login.as_ref()),
            origins: login.origins.clone(),
            trial,
            found_no_keyring: !had_key
                && self.wishes.key_store.is_none()
                && !matches!(key, KeySource::Keyring { .. }),
            key,
        })
    }

    /// Puts in the audit log how the attempt ended.
    pub async fn record(&self, has_worked: bool) {
        let outcome = if has_worked { "ok" } else { "failed" };
        let (store, name) = (self.engine.store.as_ref(), self.connector().name());
        record_login(
            self.context,
            store,
            Event::Login,
            name,
            self.wishes.subject,
            outcome,
        )
        .await;
    }

    fn remember_plain_http(&self) -> Result<()> {
        self.context.profile.update(|settings| {
            if let Some(own) = settings.connectors.get_mut(self.connector().name()) {
                own.allow_http = true;
            }
            Ok(())
        })?;
        Ok(())
    }
}

/// Whether `subject` has no login to the connector that still works.
pub async fn is_needed(store: &dyn Store, connector: &str, subject: &str) -> bool {
    // A login that cannot be read is as good as none; saving its successor shows any real fault.
    let Ok(Some(login)) = store.login_summary(connector, subject).await else {
        return true;
    };
    login.expires_at.is_some_and(|end| end < Timestamp::now()) && !login.renews
}

/// The method, its scopes and its end, in a few words.
pub fn login_state(summary: Option<&LoginSummary>) -> String {
    let Some(login) = summary else {
        return "not logged in".to_owned();
    };
    let mut parts = vec![login.method.clone()];
    if !login.scopes.is_empty() {
        parts.push(format!("scopes {}", login.scopes.join(" ")));
    }
    if let Some(end) = login.expires_at {
        let has_ended = end <= Timestamp::now();
        let word = if has_ended { "ended" } else { "until" };
        parts.push(format!("{word} {}", end.strftime("%F %R UTC")));
    }
    if login.renews {
        parts.push("renews itself".to_owned());
    }
    parts.join(", ")
}
