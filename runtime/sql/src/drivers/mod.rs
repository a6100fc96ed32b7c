//! What the pool asks of a connection, and how one is opened.

mod mysql;
mod mysql_values;
mod postgres;
mod postgres_binary;
mod postgres_values;
mod sqlite;
mod sqlite_functions;

use std::time::Duration;

use async_trait::async_trait;
use futures_util::future::BoxFuture;
use tenon_bundle::sql::{DatabaseAddress, Dialect};
use tenon_engine::Failure;
use tenon_profiles::Network;
use tokio::time::{Instant, timeout};

use crate::{
    account::Account,
    bind::BoundStatement,
    fault::{Fault, FaultKind},
    rows::ResultRows,
};

const CONNECT_PATIENCE: Duration = Duration::from_secs(10);

/// Makes the TLS configuration for a connector's network settings.
pub type TlsSetup = fn(&Network) -> Result<rustls::ClientConfig, Failure>;

/// What is done with a statement.
#[derive(Clone, Copy, PartialEq)]
pub enum StatementMode {
    /// It runs with the database in read-only mode.
    Read,
    /// It runs in a transaction of its own.
    Write,
    /// The database checks it against the schema, and runs nothing.
    Check,
}

/// What came of a statement. One that was only checked has none of it.
#[derive(Default)]
pub struct StatementOutcome {
    /// One for a read or a `RETURNING`, and any number for a procedure.
    pub results: Vec<ResultRows>,
    /// How many rows a write touched.
    pub affected: Option<u64>,
    pub warnings: Vec<Warning>,
}

impl From<ResultRows> for StatementOutcome {
    fn from(rows: ResultRows) -> Self {
        Self {
            results: vec![rows],
            ..Self::default()
        }
    }
}

/// What the database had against a statement that it ran all the same.
#[derive(PartialEq)]
pub struct Warning {
    pub code: u32,
    pub message: String,
}

/// One connection.
#[async_trait]
pub trait DatabaseSession: Send {
    /// Whether it is still open. A `thorough` test may cost a round trip.
    async fn is_usable(&mut self, thorough: bool) -> bool;

    /// Nobody waits for the statement past `deadline`.
    async fn run(
        &mut self,
        statement: &BoundStatement,
        mode: StatementMode,
        deadline: Instant,
    ) -> Result<StatementOutcome, Fault>;

    /// When it is awaited, this stops the running statement in the database.
    fn stopper(&self) -> BoxFuture<'static, ()>;

    /// Undoes whatever the last statement left in the session.
    async fn clean(&mut self) -> Result<(), Fault>;
}

/// The way to one database.
pub struct Dialer {
    pub address: DatabaseAddress,
    pub network: Network,
    /// The user has accepted a connection beyond this machine that is not verified TLS.
    pub allows_plain: bool,
    pub tls: TlsSetup,
    /// What to advise when TLS fails.
    pub tls_hint: String,
}

impl Dialer {
    pub fn port(&self) -> u16 {
        self.address.port().unwrap_or(match self.address.dialect {
            Dialect::Mysql => 3306,
            _ => 5432,
        })
    }

    fn needs_tls(&self) -> bool {
        self.address.demands_tls() || !(self.address.is_loopback() || self.allows_plain)
    }

    pub async fn open(&self, account: &Account) -> Result<Box<dyn DatabaseSession>, Fault> {
        let address = &self.address;
        let needs_tls = self.needs_tls();
        let has_certificates = self.network.ca_file.is_some() || self.network.client_cert.is_some();
        let tries_tls = needs_tls || has_certificates || !address.is_loopback();
        let opened = match self.open_once(account, tries_tls).await {
            Err(fault) if fault.kind == FaultKind::Tls && !needs_tls => {
                self.open_once(account, false).await
            }
            other => other,
        };
        opened.map_err(|mut fault| {
            fault.message = format!("cannot open {address}: {}", fault.message);
            if fault.kind == FaultKind::Tls {
                fault.hint = Some(self.tls_hint.clone());
            }
            fault
        })
    }

    async fn open_once(
        &self,
        account: &Account,
        tls: bool,
    ) -> Result<Box<dyn DatabaseSession>, Fault> {
        let opening = async {
            match self.address.dialect {
                Dialect::Postgres => postgres::open(self, account, tls).await,
                Dialect::Mysql => mysql::open(self, account, tls).await,
                Dialect::Sqlite => sqlite::open(&self.address).await,
            }
        };
        let silence = || FaultKind::Connection.saying("the server does not answer");
        timeout(CONNECT_PATIENCE, opening)
            .await
            .map_err(|_| silence())?
    }
}

/// The innermost cause, which is the one in plain words.
fn root_cause(error: &dyn std::error::Error) -> String {
    match error.source() {
        Some(cause) => root_cause(cause),
        None => error.to_string(),
    }
}
