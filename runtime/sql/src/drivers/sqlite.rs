//! SQLite. Reads share a connection that cannot write, and each write opens one of its own.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, SystemTime},
};

use async_trait::async_trait;
use futures_util::{FutureExt, future::BoxFuture};
use parking_lot::Mutex;
use rusqlite::{
    Connection, Error, ErrorCode, OpenFlags, Statement,
    config::DbConfig,
    limits::Limit,
    types::{Value as Stored, ValueRef},
};
use serde_json::Value;
use tenon_bundle::{sql::DatabaseAddress, text::plain};
use tokio::{task::spawn_blocking, time::Instant};
use tokio_util::sync::CancellationToken;

use super::{DatabaseSession, StatementMode, StatementOutcome, sqlite_functions};
use crate::{
    bind::BoundStatement,
    fault::{Fault, FaultKind},
    rows::{MAX_BYTES, ResultRows, SqlValue},
};

/// How long a statement waits for another program's lock.
const BUSY_PATIENCE: Duration = Duration::from_secs(5);
const STEPS_BETWEEN_LOOKS: i32 = 10_000;

struct Sqlite {
    path: PathBuf,
    reader: Arc<Mutex<Connection>>,
    /// When the file was last changed, as the reader was opened.
    changed_at: Option<SystemTime>,
    stop: CancellationToken,
}

pub async fn open(address: &DatabaseAddress) -> Result<Box<dyn DatabaseSession>, Fault> {
    let path = address.file().filter(|path| path.is_file());
    let path = path.ok_or_else(|| FaultKind::NoDatabase.saying("there is no such file"))?;
    let stop = CancellationToken::new();
    off_the_runtime(move || {
        let changed_at = changed_at(&path);
        let reader = connect(&path, OpenFlags::SQLITE_OPEN_READ_ONLY, &stop)?;
        // The first statement is what reads the file's header.
        reader.execute_batch("PRAGMA query_only = ON; SELECT 1 FROM sqlite_master LIMIT 0")?;
        Ok(Box::new(Sqlite {
            path,
            reader: Arc::new(Mutex::new(reader)),
            changed_at,
            stop,
        }) as Box<dyn DatabaseSession>)
    })
    .await
}

fn connect(path: &Path, access: OpenFlags, stop: &CancellationToken) -> Result<Connection, Error> {
    let mut connection = Connection::open_with_flags(path, access)?;
    connection.busy_timeout(BUSY_PATIENCE)?;
    connection.set_limit(Limit::SQLITE_LIMIT_ATTACHED, 0)?;
    connection.set_limit(Limit::SQLITE_LIMIT_LENGTH, MAX_BYTES as i32)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DEFENSIVE, true)?;
    // Otherwise a misspelt "column" is taken for a text, and the query gives a wrong answer.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, false)?;
    sqlite_functions::add_to(&connection)?;
    let stop = stop.clone();
    connection.progress_handler(STEPS_BETWEEN_LOOKS, Some(move || stop.is_cancelled()))?;
    Ok(connection)
}

fn changed_at(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|file| file.modified()).ok()
}

async fn off_the_runtime<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Fault> + Send + 'static,
) -> Result<T, Fault> {
    let ended = spawn_blocking(work).await;
    ended.map_err(|cause| FaultKind::Connection.saying(cause))?
}

#[async_trait]
impl DatabaseSession for Sqlite {
    /// An export that replaces the file would leave the reader with the old one.
    async fn is_usable(&mut self, _: bool) -> bool {
        changed_at(&self.path) == self.changed_at
    }

    async fn run(
        &mut self,
        bound: &BoundStatement,
        mode: StatementMode,
        _: Instant,
    ) -> Result<StatementOutcome, Fault> {
        let (bound, reader) = (bound.clone(), self.reader.clone());
        let (path, stop) = (self.path.clone(), self.stop.clone());
        off_the_runtime(move || match mode {
            StatementMode::Read => {
                rows_of(prepare(&reader.lock(), &bound)?).map(StatementOutcome::from)
            }
            StatementMode::Check => {
                prepare(&reader.lock(), &bound).map(|_| StatementOutcome::default())
            }
            StatementMode::Write => {
                let writer = connect(&path, OpenFlags::SQLITE_OPEN_READ_WRITE, &stop)?;
                write(&writer, &bound)
            }
        })
        .await
    }

    fn stopper(&self) -> BoxFuture<'static, ()> {
        let stop = self.stop.clone();
        async move { stop.cancel() }.boxed()
    }

    /// A statement on the reader can leave nothing behind.
    async fn clean(&mut self) -> Result<(), Fault> {
        Ok(())
    }
}

fn prepare<'c>(connection: &'c Connection, bound: &BoundStatement) -> Result<Statement<'c>, Fault> {
    let mut statement = connection.prepare(&bound.sql)?;
    if statement.parameter_count() != bound.values.len() {
        return Err(FaultKind::Invalid.saying("write each parameter as `:name`"));
    }
    for (index, value) in bound.values.iter().enumerate() {
        statement.raw_bind_parameter(index + 1, parameter(value)?)?;
    }
    Ok(statement)
}

fn rows_of(mut statement: Statement<'_>) -> Result<ResultRows, Fault> {
    let (mut names, mut types) = (Vec::new(), Vec::new());
    for column in statement.columns() {
        names.push(column.name().to_owned());
        types.push(column.decl_type().unwrap_or_default().to_lowercase());
    }
    let mut rows = ResultRows::new(names);
    let mut found = statement.raw_query();
    while let Some(row) = found.next()? {
        rows.push(|index| {
            let declared = types.get(index).map_or("", String::as_str);
            Ok(cell(row.get_ref(index)?, declared))
        })?;
    }
    Ok(rows)
}

/// Closing the connection rolls back what is not committed.
fn write(connection: &Connection, bound: &BoundStatement) -> Result<StatementOutcome, Fault> {
    connection.execute_batch("PRAGMA foreign_keys = ON; BEGIN IMMEDIATE")?;
    let statement = prepare(connection, bound)?;
    let returns_rows = statement.column_count() > 0;
    let rows = rows_of(statement)?;
    let affected = Some(connection.changes());
    connection.execute_batch("COMMIT")?;
    Ok(StatementOutcome {
        results: Vec::from_iter(returns_rows.then_some(rows)),
        affected,
        ..StatementOutcome::default()
    })
}

fn parameter(value: &Value) -> Result<Stored, Fault> {
    Ok(match value {
        Value::Null => Stored::Null,
        Value::Bool(value) => Stored::Integer((*value).into()),
        Value::Number(number) => match (number.as_i64(), number.as_f64()) {
            (Some(whole), _) => Stored::Integer(whole),
            (None, Some(real)) if number.as_str().contains(['.', 'e', 'E']) => Stored::Real(real),
            _ => {
                let message = format!("SQLite would round {number}; give it as text");
                return Err(FaultKind::Invalid.saying(message));
            }
        },
        other => Stored::Text(plain(other).into_owned()),
    })
}

/// SQLite has no booleans and no JSON, so the type that a column `declared` tells them.
fn cell<'a>(value: ValueRef<'a>, declared: &str) -> SqlValue<'a> {
    match value {
        ValueRef::Null => SqlValue::Null,
        ValueRef::Integer(flag @ (0 | 1)) if declared.starts_with("bool") => {
            SqlValue::Boolean(flag == 1)
        }
        ValueRef::Integer(value) => SqlValue::Integer(value.into()),
        ValueRef::Real(value) => SqlValue::Double(value),
        ValueRef::Text(text) if declared.starts_with("json") => SqlValue::json(text),
        ValueRef::Text(text) => SqlValue::text(text),
        ValueRef::Blob(bytes) => SqlValue::Bytes(bytes),
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        // Its own wording repeats the whole statement.
        if let Error::SqlInputError { msg, .. } = &error {
            return FaultKind::UnknownName.saying(msg);
        }
        let kind = match error.sqlite_error_code() {
            Some(ErrorCode::NotADatabase | ErrorCode::CannotOpen) => FaultKind::NoDatabase,
            Some(ErrorCode::ConstraintViolation) => FaultKind::Constraint,
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => FaultKind::Busy,
            Some(ErrorCode::ReadOnly | ErrorCode::PermissionDenied) => FaultKind::Denied,
            Some(ErrorCode::OperationInterrupted) => FaultKind::Stopped,
            Some(ErrorCode::TooBig) => FaultKind::TooLarge,
            // SQLite has one code for every fault of a statement.
            Some(ErrorCode::Unknown) => FaultKind::UnknownName,
            Some(ErrorCode::TypeMismatch) | None => FaultKind::Invalid,
            Some(_) => FaultKind::Other,
        };
        kind.saying(error)
    }
}
