//! The user that a connection is made as: from a stored login, the environment or the URL.

use std::sync::Arc;

use parking_lot::Mutex;
use tenon_bundle::{ErrorCode, sql::DatabaseAddress};
use tenon_engine::{Connector, Failure, mask::Masker, store::Store};
use tenon_profiles::Login;

/// It has no `Debug`, so that it cannot reach a log. SQLite's is empty.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Account {
    pub username: String,
    pub password: String,
}

impl Account {
    /// The environment has the answers that a login does not store.
    pub fn of_login(connector: &Connector, login: &Login) -> Self {
        let answer = |name: &str| {
            let given = login.secrets.get(name);
            given.or(connector.mount.secrets.get(name)).cloned()
        };
        Self {
            username: answer("username").unwrap_or_default(),
            password: answer("password").unwrap_or_default(),
        }
    }

    pub fn secrets(&self) -> Masker {
        let mut masker = Masker::default();
        if !self.password.is_empty() {
            masker.add_answer("password", &self.password);
        }
        masker
    }
}

/// Finds each caller's account.
pub struct Accounts {
    pub connector: Arc<Connector>,
    pub store: Arc<dyn Store>,
    /// A new login that calls use in place of any other, to see whether it works.
    pub on_trial: Mutex<Option<Login>>,
}

impl Accounts {
    /// `person` is the caller, where each has a login of their own.
    pub async fn of(
        &self,
        address: &DatabaseAddress,
        person: Option<&str>,
    ) -> Result<Account, Failure> {
        let connector = &self.connector;
        if address.file().is_some() {
            return Ok(Account::default());
        }
        if let Some(login) = &*self.on_trial.lock() {
            return Ok(Account::of_login(connector, login));
        }
        let mut shared = Account::of_login(connector, &Login::default());
        let is_in_the_environment = !shared.username.is_empty();
        if connector.mount.installed && (person.is_some() || !is_in_the_environment) {
            let subject = person.unwrap_or("local");
            if let Some(login) = self.store.login(connector.name(), subject).await? {
                return self.of_stored(address, &login);
            }
        }
        if !is_in_the_environment {
            shared.username = address.username().unwrap_or_default();
        }
        if person.is_some() || shared.username.is_empty() {
            let message = format!("you have not logged in to {}", connector.name());
            return Err(Failure::new(ErrorCode::AuthRequired, message));
        }
        Ok(shared)
    }

    fn of_stored(&self, address: &DatabaseAddress, login: &Login) -> Result<Account, Failure> {
        let origin = address.origin();
        if !login.origins.contains(&origin) {
            let origins = login.origins.join(", ");
            let message = format!("the login is for {origins}, and is not sent to {origin}");
            return Err(Failure::new(ErrorCode::AuthRequired, message));
        }
        Ok(Account::of_login(&self.connector, login))
    }
}
