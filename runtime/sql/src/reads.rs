//! The statements that have been found to only read. A script repeats one with new values.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use tenon_bundle::{
    ErrorCode,
    sql::{Dialect, SqlError, SqlStatement},
};
use tenon_engine::Failure;
use tokio::task::spawn_blocking;

const REMEMBERED: usize = 64;
const LONGEST_REMEMBERED: usize = 4000;

#[derive(Default)]
pub struct KnownReads(Mutex<HashMap<String, Arc<SqlStatement>>>);

impl KnownReads {
    /// The statement, if it only reads.
    pub async fn judge(&self, dialect: Dialect, sql: &str) -> Result<Arc<SqlStatement>, Failure> {
        if let Some(known) = self.0.lock().get(sql) {
            return Ok(known.clone());
        }
        let text = sql.to_owned();
        // The parser backtracks, and must not hold up other calls.
        let parsing = spawn_blocking(move || SqlStatement::reading(dialect, &text));
        let statement = Arc::new(parsing.await.map_err(Failure::internal)?.map_err(refusal)?);
        if sql.len() <= LONGEST_REMEMBERED {
            let mut known = self.0.lock();
            if known.len() == REMEMBERED {
                known.clear();
            }
            known.insert(sql.to_owned(), statement.clone());
        }
        Ok(statement)
    }
}

pub fn refusal(error: SqlError) -> Failure {
    match error {
        SqlError::NotARead(_) => Failure::new(ErrorCode::PermissionDenied, error.to_string()).hint(
            "`query` only reads tables. A change needs one of the connector's named statements.",
        ),
        SqlError::Unreadable(_) => Failure::invalid(error.to_string()).hint(
            "Correct it. Tenon runs only what it can read, so write rare syntax more plainly.",
        ),
        _ => Failure::invalid(error.to_string()),
    }
}
