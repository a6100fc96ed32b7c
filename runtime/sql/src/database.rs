//! One database as one account sees it, for the length of one call.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use tenon_bundle::sql::{Dialect, SqlStatement};
use tokio::time::Instant;

use crate::{
    account::Account,
    bind::{Bound, bind},
    drivers::{Mode, Outcome},
    fault::{Fault, FaultKind},
    pool::Pool,
    rows::Rows,
};

pub struct Database<'a> {
    pub pool: &'a Arc<Pool>,
    pub account: Account,
    pub deadline: Instant,
}

impl Database<'_> {
    pub fn dialect(&self) -> Dialect {
        self.pool.dialer.address.dialect
    }

    pub async fn run(&self, bound: Bound, mode: Mode) -> Result<Outcome, Fault> {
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
        let mut outcome = self.run(bind(&statement, parameters)?, Mode::Read).await?;
        outcome.results.pop().map_or(Ok(Vec::new()), Rows::parsed)
    }
}
