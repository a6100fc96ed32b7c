//! One step, from its inputs to its answer.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::{Map, Value, json};
use tenon_bundle::{
    Effect, ErrorCode, Request,
    sql::{DatabaseAddress, SqlRequest, SqlStatement},
    text::{clip, plain},
};
use tenon_engine::{
    Answer, Failure, Written,
    answer::{Data, Evidence, Extent, Note, redact},
    backend::{CallScope, Draft, Intent, Prepared, Preview},
};
use tokio::task::spawn_blocking;

use crate::{
    bind::{BoundStatement, bind, bind_as},
    database::Database,
    drivers::{StatementMode, StatementOutcome, Warning},
    fault::{Fault, FaultKind},
    reads::{KnownReads, refusal},
    rows::ResultRows,
    schema::{Catalogs, KnownColumns, describe, nearest_name},
};

/// What a step asks, with its values checked.
pub struct Question {
    work: SqlWork,
    intent: Intent,
    /// What a person is shown of it.
    shown: Map<String, Value>,
}

enum SqlWork {
    Search(Vec<String>),
    Describe(Vec<String>),
    Statement(Arc<SqlStatement>, Map<String, Value>),
}

impl Question {
    pub async fn new(
        address: &DatabaseAddress,
        reads: &KnownReads,
        draft: &Draft<'_>,
        scope: &CallScope<'_>,
    ) -> Result<Self, Failure> {
        let Request::Sql(request) = &draft.step.request else {
            return Err(Failure::mapping("a database takes no HTTP request"));
        };
        // The gate lists no such tool for the role, but a connector's script may use one.
        if request.is_free_form() && !scope.redactions.is_empty() {
            let message = "a role with `redact` can run only the connector's named statements";
            return Err(Failure::new(ErrorCode::PermissionDenied, message));
        }
        let body = draft.inputs.body.as_ref().and_then(Value::as_object);
        let mut shown = body.cloned().unwrap_or_default();
        let (work, what) = match request {
            SqlRequest::SearchTables => {
                (SqlWork::Search(texts(&shown, "queries")), "search_tables")
            }
            SqlRequest::DescribeTables => {
                (SqlWork::Describe(texts(&shown, "names")), "describe_tables")
            }
            SqlRequest::Query => (free_statement(address, reads, &shown).await?, "query"),
            SqlRequest::Named(sql) => {
                let statement = match draft.step.effect {
                    Effect::Read => reads.judge(address.dialect, sql).await?,
                    _ => Arc::new(SqlStatement::new(address.dialect, sql).map_err(refusal)?),
                };
                bind(&statement, &shown)?;
                let given = shown.clone();
                let value = |name: &str| shown.get(name).cloned().unwrap_or_default();
                let names = statement.parameters().into_iter();
                let params = names.map(|name| (name.to_owned(), value(name))).collect();
                shown = Map::from_iter([
                    ("sql".to_owned(), sql.trim().into()),
                    ("params".to_owned(), Value::Object(params)),
                ]);
                (SqlWork::Statement(statement, given), sql.as_str())
            }
        };
        let what = Vec::from_iter(what.split_whitespace()).join(" ");
        let intent = Intent {
            effect: draft.step.effect,
            remote_method: None,
            lookalikes: Vec::new(),
            is_detour: false,
            outline: format!("SQL {address} {}", clip(&what, 500)),
            summary: format!("SQL {address} {}", json!(shown)),
        };
        Ok(Self {
            work,
            intent,
            shown,
        })
    }

    /// The request has `database`, and for a statement its `sql` and `params`.
    pub fn into_preview(self, address: &DatabaseAddress, scope: &CallScope<'_>) -> Preview {
        let mut request = json!({"database": address.to_string()});
        let mut lines = vec![self.intent.outline.clone()];
        for (key, mut value) in self.shown {
            scope.journal.masker().value(&mut value);
            lines.push(format!("{key}: {value:#}"));
            request[key] = value;
        }
        Preview {
            intent: self.intent,
            request,
            lines,
            destination: address.to_string(),
        }
    }
}

fn texts(body: &Map<String, Value>, key: &str) -> Vec<String> {
    let items = body.get(key).and_then(Value::as_array).into_iter();
    items.flatten().map(|it| plain(it).into_owned()).collect()
}

/// A value with no place in the statement is a filter that would be lost, so the two must match.
async fn free_statement(
    address: &DatabaseAddress,
    reads: &KnownReads,
    body: &Map<String, Value>,
) -> Result<SqlWork, Failure> {
    let sql = body.get("sql").map(plain).unwrap_or_default();
    let statement = reads.judge(address.dialect, &sql).await?;
    let none = Map::new();
    let given = body.get("params").and_then(Value::as_object);
    let given = given.unwrap_or(&none);
    let wanted = statement.parameters();
    if let Some(name) = wanted.iter().find(|name| !given.contains_key(**name)) {
        let message = format!("the statement has `:{name}`, and `params` has no `{name}`");
        return Err(Failure::invalid(message));
    }
    if let Some(name) = given.keys().find(|name| !wanted.contains(&name.as_str())) {
        let message = format!("`params` has `{name}`, and the statement has no `:{name}`");
        return Err(Failure::invalid(message));
    }
    bind(&statement, given)?;
    Ok(SqlWork::Statement(statement, given.clone()))
}

/// A question that is ready to be put to a database.
pub struct SqlCall<'a> {
    pub question: Question,
    pub database: Database<'a>,
    pub catalogs: &'a Catalogs,
    pub columns: &'a KnownColumns,
    pub scope: &'a CallScope<'a>,
}

impl SqlCall<'_> {
    async fn run(&self, bound: BoundStatement) -> Result<StatementOutcome, Fault> {
        let database = &self.database;
        if self.question.intent.effect == Effect::Read {
            return database.run(bound, StatementMode::Read).await;
        }
        let lease = database
            .pool
            .lease(&database.account, StatementMode::Write)
            .await?;
        let journal = self.scope.journal;
        journal.set_current_write(Written::Maybe);
        let mut outcome = lease
            .run(bound, StatementMode::Write, database.deadline)
            .await;
        match &mut outcome {
            Ok(_) => journal.set_current_write(Written::Done),
            Err(fault) if matches!(fault.kind, FaultKind::Connection | FaultKind::Unanswered) => {
                fault.kind = FaultKind::Unanswered;
            }
            // The database said no, and its transaction is rolled back.
            Err(_) => journal.set_current_write(Written::Nothing),
        }
        outcome
    }

    async fn answer(
        &self,
        statement: &SqlStatement,
        given: &Map<String, Value>,
    ) -> Result<Answer, Fault> {
        let wanted = self
            .columns
            .wanted(&self.database, statement, given)
            .await?;
        match self.run(bind_as(statement, given, wanted)?).await {
            Ok(outcome) => {
                for rows in &outcome.results {
                    self.check_names(rows)?;
                }
                let mut answer =
                    Answer::from(ResultRows::into_data(outcome.results, outcome.affected)?);
                if !outcome.warnings.is_empty() {
                    answer.notes.add(self.note_of(&outcome.warnings));
                }
                Ok(answer)
            }
            Err(mut fault) => {
                if fault.kind == FaultKind::UnknownName
                    && let Ok(catalog) = self.catalogs.of(&self.database).await
                    && let Some(near) = nearest_name(&catalog, statement, &fault.message)
                {
                    fault.message += &format!("; {near}");
                }
                Err(fault)
            }
        }
    }

    /// A warning quotes values, which a role with `redact` may not be allowed to see.
    fn note_of(&self, warnings: &[Warning]) -> Note {
        let said = warnings.iter().map(|Warning { code, message }| {
            if self.scope.redactions.is_empty() {
                format!("{message} ({code})")
            } else {
                format!("code {code}")
            }
        });
        let said = Vec::from_iter(said).join("; ");
        let masker = self.scope.journal.masker().for_failures();
        Note::Warning(format!(
            "The database warned, so a value may have been cut or misread: {}",
            masker.text(&said)
        ))
    }

    /// A second `salary` is called `salary_2`, which would get it past a role's `redact`.
    fn check_names(&self, rows: &ResultRows) -> Result<(), Fault> {
        for name in &rows.repeated {
            let sample = json!({name: 1});
            let mut redacted = sample.clone();
            redact(&mut redacted, self.scope.redactions);
            if redacted != sample {
                let message =
                    format!("two columns are called `{name}`, which this role must not see");
                return Err(FaultKind::Denied.saying(message));
            }
        }
        Ok(())
    }
}

#[async_trait]
impl Prepared for SqlCall<'_> {
    fn intent(&self) -> &Intent {
        &self.question.intent
    }

    /// Nothing is masked. A database does not echo its password, so a row that has the same text is data.
    async fn send(&mut self) -> Result<Answer, Failure> {
        let mut answer = match &self.question.work {
            SqlWork::Statement(statement, given) => self.answer(statement, given).await?,
            SqlWork::Describe(names) => Data::Json(describe(&self.database, names).await?).into(),
            SqlWork::Search(queries) => {
                let catalog = self.catalogs.of(&self.database).await?;
                let queries = queries.clone();
                // The first search builds the index.
                let found = spawn_blocking(move || catalog.search(&queries));
                Data::Json(found.await.map_err(Failure::internal)?).into()
            }
        };
        answer.extent = Extent::Whole(Evidence::LastRow);
        Ok(answer)
    }
}
