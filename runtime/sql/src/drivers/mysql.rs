//! MySQL and MariaDB. Each statement is prepared, since the driver lets plain text hold several.

use async_trait::async_trait;
use futures_util::{FutureExt, future::BoxFuture};
use mysql_async::{
    ClientIdentity, Conn, DriverError, Error, IoError, OptsBuilder, Params, Row, SslOpts,
    Statement, from_row_opt, prelude::Queryable,
};
use tokio::time::Instant;

use super::{
    DatabaseSession, Dialer, StatementMode, StatementOutcome, Warning,
    mysql_values::{cell, parameter, spell_out_times},
    root_cause,
};
use crate::{
    account::Account,
    bind::BoundStatement,
    fault::{Fault, FaultKind},
    rows::ResultRows,
};

/// Run on a new connection and after each reset.
const SETUP: [&str; 2] = [
    // A backslash must mean what it meant to the parser, and the two limits cut results in silence.
    "SET NAMES utf8mb4, autocommit = 1, \
     sql_mode = REPLACE(@@sql_mode, 'NO_BACKSLASH_ESCAPES', ''), \
     group_concat_max_len = 268435456, sql_select_limit = 18446744073709551615",
    // A read-only transaction alone lets DROP and TRUNCATE through.
    "SET SESSION TRANSACTION READ ONLY",
];

const WARNINGS: &str = "SHOW WARNINGS LIMIT 5";
/// After `EXPLAIN`, the statement as the server rewrote it.
const REWRITTEN: u32 = 1003;

struct Mysql(Conn);

pub async fn open(
    dialer: &Dialer,
    account: &Account,
    uses_tls: bool,
) -> Result<Box<dyn DatabaseSession>, Fault> {
    let options = OptsBuilder::default()
        .ip_or_hostname(dialer.address.host())
        .tcp_port(dialer.port())
        .db_name(Some(dialer.address.database()))
        .user(Some(account.username.as_str()))
        .pass(Some(account.password.as_str()))
        .prefer_socket(false)
        // A row that already had the new value counts, as it does in the other databases.
        .client_found_rows(true)
        .setup(SETUP.to_vec())
        .ssl_opts(uses_tls.then(|| tls_options(dialer)));
    Ok(Box::new(Mysql(Conn::new(options).await.map_err(fault)?)))
}

fn tls_options(dialer: &Dialer) -> SslOpts {
    #[expect(deprecated, reason = "the provider that every other connection uses")]
    let provider = rustls::crypto::ring::default_provider();
    provider.install_default().ok();
    let network = &dialer.network;
    let identity = network.client_cert.clone().map(|certificate| {
        let key = network.client_key.clone().unwrap_or(certificate.clone());
        ClientIdentity::new(certificate.into(), key.into())
    });
    SslOpts::default()
        .with_root_certs(Vec::from_iter(network.ca_file.clone().map(Into::into)))
        .with_client_identity(identity)
        // Where plain text would do, the certificate that the server made for itself is better.
        .with_danger_accept_invalid_certs(!dialer.needs_tls())
}

impl Mysql {
    async fn execute(
        &mut self,
        statement: Statement,
        values: Params,
    ) -> Result<StatementOutcome, Fault> {
        let mut outcome = StatementOutcome::default();
        let mut result = self.0.exec_iter(statement, values).await.map_err(fault)?;
        while !result.is_empty() {
            let columns = result.columns_ref().to_vec();
            let mut rows = ResultRows::new(columns.iter().map(|it| it.name_str().into()).collect());
            while let Some(row) = result.next().await.map_err(fault)? {
                let mut values = row.unwrap_raw();
                spell_out_times(&mut values, &columns);
                rows.push(|index| Ok(cell(&values, &columns, index)))?;
            }
            outcome
                .results
                .extend((!columns.is_empty()).then_some(rows));
        }
        // A procedure can fail after its last result.
        result.drop_result().await.map_err(fault)?;
        Ok(outcome)
    }

    /// Those of the last statement.
    async fn warnings(&mut self) -> Result<Vec<Warning>, Fault> {
        if self.0.get_warnings() == 0 {
            return Ok(Vec::new());
        }
        self.listed_warnings().await
    }

    async fn listed_warnings(&mut self) -> Result<Vec<Warning>, Fault> {
        let rows: Vec<Row> = self.0.query(WARNINGS).await.map_err(fault)?;
        let warnings = rows.into_iter().filter_map(|row| {
            let (_, code, message): (String, u32, Vec<u8>) = from_row_opt(row).ok()?;
            let message = String::from_utf8_lossy(&message).into_owned();
            (code != REWRITTEN).then_some(Warning { code, message })
        });
        Ok(warnings.collect())
    }

    async fn read(
        &mut self,
        statement: Statement,
        values: Params,
    ) -> Result<StatementOutcome, Fault> {
        let mut outcome = self.execute(statement, values).await?;
        outcome.warnings = self.warnings().await?;
        Ok(outcome)
    }

    async fn write(
        &mut self,
        statement: Statement,
        values: Params,
    ) -> Result<StatementOutcome, Fault> {
        let has_returning = statement.num_columns() > 0;
        let mut outcome = match self.execute(statement, values).await {
            Ok(outcome) => outcome,
            Err(mut refusal) => {
                // The warning says that a table has no transactions, and keeps what was done to it.
                if self.0.query_drop("ROLLBACK").await.is_err() || self.0.get_warnings() > 0 {
                    refusal.kind = FaultKind::Unanswered;
                }
                return Err(refusal);
            }
        };
        let returned = outcome.results.first().filter(|_| has_returning);
        outcome.affected = Some(returned.map_or(self.0.affected_rows(), ResultRows::count));
        outcome.warnings = self.warnings().await?;
        self.0.query_drop("COMMIT").await.map_err(fault)?;
        Ok(outcome)
    }
}

#[async_trait]
impl DatabaseSession for Mysql {
    async fn is_usable(&mut self, thorough: bool) -> bool {
        !self.0.is_disconnected() && (!thorough || self.0.ping().await.is_ok())
    }

    async fn run(
        &mut self,
        bound: &BoundStatement,
        mode: StatementMode,
        _: Instant,
    ) -> Result<StatementOutcome, Fault> {
        // In a read-only session, a write cannot even be prepared.
        if mode != StatementMode::Read {
            let begin = "SET SESSION TRANSACTION READ WRITE; START TRANSACTION";
            self.0.query_drop(begin).await.map_err(fault)?;
        }
        let statement = self.0.prep(bound.sql.as_str()).await.map_err(fault)?;
        let values = Params::from(Vec::from_iter(bound.values.iter().map(parameter)));
        // A literal is read as the statement is prepared, and the driver keeps that count to itself.
        let mut early = Vec::new();
        if bound.sql.contains(['\'', '"']) {
            early = self.listed_warnings().await?;
        }
        let mut outcome = match mode {
            StatementMode::Read => self.read(statement, values).await?,
            StatementMode::Write => self.write(statement, values).await?,
            StatementMode::Check => StatementOutcome::default(),
        };
        outcome.warnings.extend(early);
        outcome.warnings.dedup();
        Ok(outcome)
    }

    fn stopper(&self) -> BoxFuture<'static, ()> {
        let (options, id) = (self.0.opts().clone(), self.0.id());
        async move {
            if let Ok(mut other) = Conn::new(options).await {
                other.query_drop(format!("KILL {id}")).await.ok();
                other.disconnect().await.ok();
            }
        }
        .boxed()
    }

    async fn clean(&mut self) -> Result<(), Fault> {
        if self.0.reset().await.map_err(fault)? {
            return Ok(());
        }
        Err(FaultKind::Connection.saying("the server is too old to reset a session"))
    }
}

fn fault(error: Error) -> Fault {
    let is_tls = match &error {
        Error::Server(refusal) => {
            return kind_of(refusal.code, &refusal.state).saying(&refusal.message);
        }
        Error::Driver(DriverError::NoClientSslFlagFromServer) | Error::Io(IoError::Tls(_)) => true,
        Error::Io(IoError::Io(cause)) => cause.get_ref().is_some_and(|it| it.is::<rustls::Error>()),
        Error::Driver(DriverError::StmtParamsMismatch { .. } | DriverError::MixedParams) => {
            return FaultKind::Invalid.saying(root_cause(&error));
        }
        _ => false,
    };
    if is_tls {
        return FaultKind::Tls.saying(format!("TLS failed: {}", root_cause(&error)));
    }
    FaultKind::Connection.saying(root_cause(&error))
}

/// By the numbers in the server's error reference, where the SQLSTATE is too coarse.
fn kind_of(code: u16, state: &str) -> FaultKind {
    match code {
        1044 | 1049 => FaultKind::NoDatabase,
        1054 | 1146 => FaultKind::UnknownName,
        1142 | 1143 | 1227 | 1290 | 1370 => FaultKind::Denied,
        1052 | 1111 | 1364 | 1366 | 1525 => FaultKind::Invalid,
        1205 => FaultKind::Busy,
        1317 | 1969 | 3024 => FaultKind::Stopped,
        1927 | 4031 => FaultKind::Connection,
        3159 => FaultKind::Tls,
        3819 => FaultKind::Constraint,
        _ => FaultKind::of_sqlstate(state),
    }
}
