//! One database as one account sees it, for the length of one call.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use tenon_bundle::sql::{Dialect, SqlStatement};
use tokio::time::Instant;

use crate::{
    account::Account,
    bind::{BoundStatement, bind},
    drivers::{StatementMode, StatementOutcome},
    fault::{Fault, FaultKind},
    pool::SessionPool,
    rows::ResultRows,
};

pub struct Database<'a> {
    pub pool: &'a Arc<SessionPool>,
    pub account: Account,
    pub deadline: Instant,
}

impl Database<'_> {
    pub fn dialect(&self) -> Dialect {
        self.pool.dialer.address.dialect
    }

    pub async fn run(
        &self,
        bound: BoundStatement,
        mode: StatementMode,
    ) -> Result<StatementOutcome, Fault> {
        let lease = self.pool.lease(&self.account, mode).await?;
        lease.run(bound, mode, self.deadline).await
    }

    /// The rows of one of Tenon's own statements.
    pub async fn select<T: DeserializeOwned>(
        &self,
        sql: &str,
        parameters: &Map<String, Value>,
    ) -> Result<Vec<T>, Fault> {
        let statement = SqlStatement::new(self.dialect(), sql);
        let statement = statement.map_err(|cause| FaultKind::Other.saying(cause))?;
        let mut outcome = self
            .run(bind(&statement, parameters)?, StatementMode::Read)
            .await?;
        outcome
            .results
            .pop()
            .map_or(Ok(Vec::new()), ResultRows::parsed)
    }
}
