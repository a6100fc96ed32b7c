//! Connections to the database. Every wait has an end, and every fault is `SERVICE_UNAVAILABLE`.

use std::{error::Error, time::Duration};

use deadpool_postgres::{Object, PoolError};
use tenon_bundle::ErrorCode;
use tenon_engine::Failure;
use tokio::time::timeout;
use tokio_postgres::{
    Row,
    types::{FromSqlOwned, ToSql},
};

use super::address::Address;

pub const PATIENCE: Duration = Duration::from_secs(5);

pub type Parameters<'a> = &'a [&'a (dyn ToSql + Sync)];

#[derive(Clone)]
pub struct Pool {
    connections: deadpool_postgres::Pool,
    patience: Duration,
}

impl Pool {
    pub fn new(address: &Address, size: usize, patience: Duration) -> Result<Self, Failure> {
        let connections = deadpool_postgres::Pool::builder(address.manager())
            .max_size(size)
            .build();
        Ok(Self {
            connections: connections.map_err(Failure::internal)?,
            patience,
        })
    }

    pub async fn lease(&self) -> Result<Lease, Failure> {
        let client = match timeout(self.patience, self.connections.get()).await {
            Ok(Ok(client)) => client,
            Ok(Err(PoolError::Backend(error))) => return Err(unavailable(&error)),
            Ok(Err(other)) => return Err(unavailable(&other)),
            Err(_) => return Err(timed_out()),
        };
        Ok(Lease {
            client: Some(client),
            patience: self.patience,
            is_waiting: false,
            in_transaction: false,
        })
    }
}

/// A connection on loan. If it is dropped mid-statement or mid-transaction it is closed, which rolls
/// back and frees its locks.
pub struct Lease {
    client: Option<Object>,
    patience: Duration,
    is_waiting: bool,
    in_transaction: bool,
}

impl Lease {
    pub async fn query(
        &mut self,
        sql: &str,
        parameters: Parameters<'_>,
    ) -> Result<Vec<Row>, Failure> {
        let client = self.client.as_ref().ok_or_else(timed_out)?;
        let work = async {
            client
                .query(&client.prepare_cached(sql).await?, parameters)
                .await
        };
        bounded(self.patience, &mut self.is_waiting, work).await
    }

    /// The first column of the first row, if there is one.
    pub async fn value<T: FromSqlOwned>(
        &mut self,
        sql: &str,
        parameters: Parameters<'_>,
    ) -> Result<Option<T>, Failure> {
        match self.query(sql, parameters).await?.first() {
            Some(row) => Ok(Some(column(row, 0)?)),
            None => Ok(None),
        }
    }

    pub async fn script(&mut self, sql: &str) -> Result<(), Failure> {
        let client = self.client.as_ref().ok_or_else(timed_out)?;
        bounded(
            self.patience,
            &mut self.is_waiting,
            client.batch_execute(sql),
        )
        .await
    }

    /// Starts a transaction with `settings`. The database ends it if this node vanishes, so that its
    /// locks do not stop the others.
    pub async fn begin(&mut self, settings: &str) -> Result<(), Failure> {
        self.in_transaction = true;
        let limit = format!(
            "SET LOCAL idle_in_transaction_session_timeout = {}",
            self.patience.as_millis()
        );
        self.script(&format!(
            "BEGIN ISOLATION LEVEL READ COMMITTED; {limit}; {settings}"
        ))
        .await
    }

    /// Waits for the lock called `name`, and holds it until the transaction ends.
    pub async fn lock(&mut self, name: &str) -> Result<(), Failure> {
        self.query(
            "SELECT pg_advisory_xact_lock(hashtextextended($1, 0))",
            &[&name],
        )
        .await
        .map(drop)
    }

    pub async fn commit(&mut self) -> Result<(), Failure> {
        self.script("COMMIT").await?;
        self.in_transaction = false;
        Ok(())
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if self.is_waiting || self.in_transaction {
            drop(self.client.take().map(Object::take));
        }
    }
}

async fn bounded<T>(
    patience: Duration,
    is_waiting: &mut bool,
    work: impl Future<Output = Result<T, tokio_postgres::Error>>,
) -> Result<T, Failure> {
    *is_waiting = true;
    match timeout(patience, work).await {
        Ok(Ok(done)) => {
            *is_waiting = false;
            Ok(done)
        }
        Ok(Err(error)) => Err(unavailable(&error)),
        Err(_) => Err(timed_out()),
    }
}

pub fn column<T: FromSqlOwned>(row: &Row, index: usize) -> Result<T, Failure> {
    row.try_get(index).map_err(|error| unavailable(&error))
}

pub fn timed_out() -> Failure {
    unavailable(&std::io::Error::from(std::io::ErrorKind::TimedOut))
}

fn unavailable(error: &dyn Error) -> Failure {
    let cause = error.source().unwrap_or(error).to_string();
    // Further lines quote rows.
    let message = format!(
        "cannot use the database: {}",
        cause.lines().next().unwrap_or_default()
    );
    Failure::new(ErrorCode::ServiceUnavailable, message)
        .hint("Try again later. If it persists, have the database and the --store URL checked.")
}
