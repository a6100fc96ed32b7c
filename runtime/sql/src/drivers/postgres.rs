//! PostgreSQL. Each statement is prepared, which admits no second one, and has its own transaction.

use std::{collections::HashSet, pin::pin};

use async_trait::async_trait;
use futures_util::{
    FutureExt, TryFutureExt, TryStreamExt,
    future::{BoxFuture, join, try_join3},
};
use jiff::tz::TimeZone;
use serde_json::Value;
use tokio::{net::TcpStream, task::AbortHandle, time::Instant};
use tokio_postgres::{
    Client, Column, Config, Error, NoTls, Row, RowStream, Statement,
    config::SslMode,
    error::{Severity, SqlState},
    types::{ToSql, Type},
};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{
    DatabaseSession, Dialer, StatementMode, StatementOutcome,
    postgres_values::{Binary, Decoder, TextParameter, holds_bytes, type_of, with_bytes_spelt},
    root_cause,
};
use crate::{
    account::Account,
    bind::BoundStatement,
    fault::{Fault, FaultKind},
    rows::ResultRows,
};

/// Advisory locks outlive a rollback, and a function of the database's own may take one.
const CLEAN: &str = "ROLLBACK; SELECT pg_catalog.pg_advisory_unlock_all()";

const STATEMENTS_REMEMBERED: usize = 64;

struct Postgres {
    client: Client,
    connection: AbortHandle,
    tls: Option<MakeRustlsConnect>,
    /// Sets the search path, or is empty.
    schema: String,
    decoder: Decoder,
    /// Statements that need no conversion, and so no description first. The server keeps nothing
    /// for them, which suits a pooler.
    familiar: HashSet<String>,
    is_in_a_transaction: bool,
}

pub async fn open(
    dialer: &Dialer,
    account: &Account,
    uses_tls: bool,
) -> Result<Box<dyn DatabaseSession>, Fault> {
    let mut config = Config::new();
    config
        .host(dialer.address.host())
        .port(dialer.port())
        .dbname(dialer.address.database())
        .user(&account.username)
        .password(&account.password)
        .application_name("tenon");
    let zone = |name: Option<&str>| TimeZone::get(name?).ok();
    let (client, zone, connection, tls) = if uses_tls {
        let setup = (dialer.tls)(&dialer.network).map_err(|it| FaultKind::Tls.saying(it))?;
        let tls = MakeRustlsConnect::new(setup);
        match config.ssl_mode(SslMode::Require).connect(tls.clone()).await {
            Ok((client, connection)) => (
                client,
                zone(connection.parameter("TimeZone")),
                connection.boxed(),
                Some(tls),
            ),
            Err(error) => return Err(fault_under_tls(dialer, error).await),
        }
    } else {
        let (client, connection) = config.connect(NoTls).await.map_err(fault)?;
        (
            client,
            zone(connection.parameter("TimeZone")),
            connection.boxed(),
            None,
        )
    };
    Ok(Box::new(Postgres {
        client,
        connection: tokio::spawn(connection).abort_handle(),
        tls,
        schema: dialer.address.schema().map(search_path).unwrap_or_default(),
        decoder: Decoder { zone },
        familiar: HashSet::new(),
        is_in_a_transaction: false,
    }))
}

/// The driver keeps the kind of its error to itself. A server that is up, and sent no error of its
/// own, failed at TLS.
async fn fault_under_tls(dialer: &Dialer, error: Error) -> Fault {
    let server = (dialer.address.host(), dialer.port());
    if error.as_db_error().is_none() && TcpStream::connect(server).await.is_ok() {
        return FaultKind::Tls.saying(format!("TLS failed: {}", root_cause(&error)));
    }
    fault(error)
}

fn search_path(schemas: String) -> String {
    let quoted = |name: &str| format!("\"{}\"", name.trim().replace('"', "\"\""));
    let names = Vec::from_iter(schemas.split(',').map(quoted));
    format!("; SET LOCAL search_path = {}", names.join(", "))
}

impl Postgres {
    /// Starts the transaction and prepares the statement, in one round trip. Settings are local to
    /// the transaction, so that a pooler cannot hand them to another program.
    async fn prepare(&self, begin: &str, sql: &str, types: &[Type]) -> Result<Statement, Error> {
        let (begun, prepared) = join(
            self.client.batch_execute(begin),
            self.client.prepare_typed(sql, types),
        )
        .await;
        begun.and(prepared)
    }

    /// A text is typed as a quoted literal is, by where it stands. In `concat('%', :name)` that
    /// tells nothing, and there it is text.
    async fn prepare_inferring(
        &self,
        begin: &str,
        bound: &BoundStatement,
    ) -> Result<Statement, Error> {
        let mut types = Vec::from_iter(bound.values.iter().map(type_of));
        let error = match self.prepare(begin, &bound.sql, &types).await {
            Err(error) if error.code() == Some(&SqlState::INDETERMINATE_DATATYPE) => error,
            other => return other,
        };
        for kind in types.iter_mut().filter(|kind| **kind == Type::UNKNOWN) {
            *kind = Type::TEXT;
        }
        let again = format!("ROLLBACK; {begin}");
        self.prepare(&again, &bound.sql, &types)
            .await
            .or(Err(error))
    }

    async fn read(
        &mut self,
        bound: &BoundStatement,
        statement: &Statement,
    ) -> Result<ResultRows, Fault> {
        let columns = statement.columns();
        let values = bound.values.iter().map(TextParameter);
        let stream = if columns.iter().all(|column| self.decoder.reads(column)) {
            if self.familiar.len() == STATEMENTS_REMEMBERED {
                self.familiar.clear();
            }
            if !statement.params().iter().any(holds_bytes) {
                self.familiar.insert(bound.sql.clone());
            }
            self.client.query_raw(statement, values).await
        } else {
            let sql = self.decoder.converting(&bound.sql, columns);
            let typed = Vec::from_iter(values.zip(statement.params().iter().cloned()));
            self.client.query_typed_raw(&sql, typed).await
        };
        self.gather(stream.map_err(fault)?, Some(columns)).await
    }

    /// Begins, reads and cleans up in one round trip.
    async fn read_familiar(
        &self,
        begin: &str,
        bound: &BoundStatement,
    ) -> Result<ResultRows, Fault> {
        let script = |sql| self.client.batch_execute(sql).map_err(fault);
        let reading = async {
            let typed = Vec::from_iter(
                bound
                    .values
                    .iter()
                    .map(|it| (TextParameter(it), type_of(it))),
            );
            let stream = self.client.query_typed_raw(&bound.sql, typed).await;
            self.gather(stream.map_err(fault)?, None).await
        };
        let ((), rows, ()) = try_join3(script(begin), reading, script(CLEAN)).await?;
        Ok(rows)
    }

    /// The rows have the names of the `described` columns, or else their own.
    async fn gather(
        &self,
        stream: RowStream,
        described: Option<&[Column]>,
    ) -> Result<ResultRows, Fault> {
        let mut stream = pin!(stream);
        let mut next = stream.try_next().await.map_err(fault)?;
        let sent = next.as_ref().map(|row| row.columns()).unwrap_or_default();
        if !sent.iter().all(|column| self.decoder.reads(column)) {
            return Err(FaultKind::Untyped.saying("a column has changed its type"));
        }
        let names = described
            .unwrap_or(sent)
            .iter()
            .map(|it| it.name().to_owned());
        let mut rows = ResultRows::new(names.collect());
        while let Some(row) = next {
            rows.push(|index| self.decoder.cell(&row, index))?;
            next = stream.try_next().await.map_err(fault)?;
        }
        Ok(rows)
    }

    async fn write(
        &mut self,
        bound: &BoundStatement,
        statement: &Statement,
    ) -> Result<StatementOutcome, Fault> {
        let mut outcome = StatementOutcome::default();
        if statement.columns().is_empty() {
            let values = bound.values.iter().map(TextParameter);
            let affected = self.client.execute_raw(statement, values).await;
            outcome.affected = Some(affected.map_err(fault)?);
        } else {
            let rows = self.returned(bound, statement).await?;
            outcome.affected = Some(rows.count());
            outcome.results.push(rows);
        }
        // `clean` expects a transaction, and the server would log a warning without one.
        self.client
            .batch_execute("COMMIT; BEGIN")
            .await
            .map_err(fault)?;
        Ok(outcome)
    }

    /// A write cannot be a subquery, so a row of rarer types goes back to the server to be converted.
    async fn returned(
        &mut self,
        bound: &BoundStatement,
        statement: &Statement,
    ) -> Result<ResultRows, Fault> {
        let columns = statement.columns();
        // The server takes no record back. One comes from `select f()`, which can be a subquery.
        let has_a_record = columns.iter().any(|it| *it.type_() == Type::RECORD);
        if has_a_record || columns.iter().all(|column| self.decoder.reads(column)) {
            return self.read(bound, statement).await;
        }
        let places = Vec::from_iter((1..=columns.len()).map(|number| format!("${number}")));
        let echo = format!("SELECT {}", places.join(", "));
        let echo = self.decoder.converting(&echo, columns);
        let types = Vec::from_iter(columns.iter().map(|it| it.type_().clone()));
        let echo = self
            .client
            .prepare_typed(&echo, &types)
            .await
            .map_err(fault)?;
        let values = bound.values.iter().map(TextParameter);
        let stream = self
            .client
            .query_raw(statement, values)
            .await
            .map_err(fault)?;
        let sent: Vec<Row> = stream.try_collect().await.map_err(fault)?;
        let mut rows = ResultRows::new(columns.iter().map(|it| it.name().to_owned()).collect());
        for row in &sent {
            let mut cells: Vec<Option<Binary<'_>>> = Vec::new();
            for index in 0..row.len() {
                cells.push(row.try_get(index).map_err(fault)?);
            }
            let cells = Vec::from_iter(cells.iter().map(|it| it as &(dyn ToSql + Sync)));
            let converted = self.client.query_one(&echo, &cells).await.map_err(fault)?;
            rows.push(|index| self.decoder.cell(&converted, index))?;
        }
        Ok(rows)
    }
}

#[async_trait]
impl DatabaseSession for Postgres {
    async fn is_usable(&mut self, thorough: bool) -> bool {
        !self.client.is_closed() && (!thorough || self.client.check_connection().await.is_ok())
    }

    async fn run(
        &mut self,
        bound: &BoundStatement,
        mode: StatementMode,
        deadline: Instant,
    ) -> Result<StatementOutcome, Fault> {
        let access = if mode == StatementMode::Write {
            ""
        } else {
            "READ ONLY"
        };
        // The stopper comes first. This ends the statement even if Tenon is killed.
        let limit = ((deadline - Instant::now()).as_millis() + 1000).min(i32::MAX as u128);
        let begin = format!(
            "BEGIN {access}; SET LOCAL standard_conforming_strings = on; \
             SET LOCAL extra_float_digits = 3; SET LOCAL statement_timeout = {limit}{}",
            self.schema
        );
        self.is_in_a_transaction = true;
        // How a list is written depends on its parameter's type, which takes a description.
        let has_lists = bound.values.iter().any(Value::is_array);
        if mode == StatementMode::Read && !has_lists && self.familiar.contains(&bound.sql) {
            match self.read_familiar(&begin, bound).await {
                Err(fault) if fault.kind == FaultKind::Untyped => {
                    _ = self.familiar.remove(&bound.sql)
                }
                outcome => {
                    self.is_in_a_transaction = outcome.is_err();
                    return outcome.map(StatementOutcome::from);
                }
            }
        }
        let statement = self.prepare_inferring(&begin, bound).await.map_err(fault)?;
        let bound = with_bytes_spelt(bound, statement.params())?;
        match mode {
            StatementMode::Read => self
                .read(&bound, &statement)
                .await
                .map(StatementOutcome::from),
            StatementMode::Write => self.write(&bound, &statement).await,
            StatementMode::Check => Ok(StatementOutcome::default()),
        }
    }

    fn stopper(&self) -> BoxFuture<'static, ()> {
        let (token, tls) = (self.client.cancel_token(), self.tls.clone());
        async move {
            match tls {
                Some(tls) => token.cancel_query(tls).await.ok(),
                None => token.cancel_query(NoTls).await.ok(),
            };
        }
        .boxed()
    }

    async fn clean(&mut self) -> Result<(), Fault> {
        if std::mem::take(&mut self.is_in_a_transaction) {
            self.client.batch_execute(CLEAN).await.map_err(fault)?;
        }
        Ok(())
    }
}

impl Drop for Postgres {
    /// The driver would first read all that the server still has to send.
    fn drop(&mut self) {
        self.connection.abort();
    }
}

fn fault(error: Error) -> Fault {
    let Some(refusal) = error.as_db_error() else {
        return FaultKind::Connection.saying(root_cause(&error));
    };
    let kind = match *refusal.code() {
        SqlState::UNDEFINED_COLUMN | SqlState::UNDEFINED_TABLE => FaultKind::UnknownName,
        SqlState::INDETERMINATE_DATATYPE | SqlState::AMBIGUOUS_FUNCTION => FaultKind::Untyped,
        SqlState::INSUFFICIENT_PRIVILEGE => FaultKind::Denied,
        SqlState::QUERY_CANCELED => FaultKind::Stopped,
        SqlState::LOCK_NOT_AVAILABLE => FaultKind::Busy,
        _ => match FaultKind::of_sqlstate(refusal.code().code()) {
            kind @ (FaultKind::Login | FaultKind::NoDatabase) => kind,
            _ if refusal.parsed_severity() != Some(Severity::Error) => FaultKind::Connection,
            kind => kind,
        },
    };
    // The detail is left out: it quotes whole rows, which a role may not be allowed to see.
    Fault {
        hint: refusal.hint().map(str::to_owned),
        ..kind.saying(refusal.message())
    }
}
