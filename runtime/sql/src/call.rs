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
    answer::{Data, Evidence, Extent, redact},
    backend::{CallScope, Draft, Intent, Prepared, Preview},
};
use tokio::task::spawn_blocking;

use crate::{
    bind::{Bound, bind},
    database::Database,
    drivers::{Mode, Outcome},
    fault::{Fault, FaultKind},
    reads::{KnownReads, refusal},
    rows::Rows,
    schema::{Catalogs, describe, nearest_name},
};

/// What a step asks, with its values checked.
pub struct Question {
    work: Work,
    intent: Intent,
    /// What a person is shown of it.
    shown: Map<String, Value>,
}

enum Work {
    Search(Vec<String>),
    Describe(Vec<String>),
    Statement(Arc<SqlStatement>, Bound),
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
            SqlRequest::SearchTables => (Work::Search(texts(&shown, "queries")), "search_tables"),
            SqlRequest::DescribeTables => {
                (Work::Describe(texts(&shown, "names")), "describe_tables")
            }
            SqlRequest::Query => (free_statement(address, reads, &shown).await?, "query"),
            SqlRequest::Named(sql) => {
                let statement = match draft.step.effect {
                    Effect::Read => reads.judge(address.dialect, sql).await?,
                    _ => Arc::new(SqlStatement::new(address.dialect, sql).map_err(refusal)?),
                };
                let bound = bind(&statement, &shown)?;
                let value = |name: &str| shown.get(name).cloned().unwrap_or_default();
                let names = statement.parameters().into_iter();
                let params = names.map(|name| (name.to_owned(), value(name))).collect();
                shown = Map::from_iter([
                    ("sql".to_owned(), sql.trim().into()),
                    ("params".to_owned(), Value::Object(params)),
                ]);
                (Work::Statement(statement, bound), sql.as_str())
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
) -> Result<Work, Failure> {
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
    let bound = bind(&statement, given)?;
    Ok(Work::Statement(statement, bound))
}

/// A question that is ready to be put to a database.
pub struct SqlCall<'a> {
    pub question: Question,
    pub database: Database<'a>,
    pub catalogs: &'a Catalogs,
    pub scope: &'a CallScope<'a>,
}

impl SqlCall<'_> {
    async fn run(&self, bound: Bound) -> Result<Outcome, Fault> {
        let database = &self.database;
        if self.question.intent.effect == Effect::Read {
            return database.run(bound, Mode::Read).await;
        }
        let lease = database.pool.lease(&database.account, Mode::Write).await?;
        let journal = self.scope.journal;
        journal.set_current_write(Written::Maybe);
        let mut outcome = lease.run(bound, Mode::Write, database.deadline).await;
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

    async fn data_of(&self, statement: &SqlStatement, bound: &Bound) -> Result<Data, Fault> {
        match self.run(bound.clone()).await {
            Ok(Outcome::Rows(rows)) => self.whole(rows),
            Ok(Outcome::Affected(count)) => Ok(Data::Json(json!({"rows_affected": count}))),
            Ok(Outcome::Checked) => Ok(Data::Json(Value::Null)),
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

    /// A second `salary` is called `salary_2`, which would get it past a role's `redact`.
    fn whole(&self, rows: Rows) -> Result<Data, Fault> {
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
        rows.into_data()
    }
}

#[async_trait]
impl Prepared for SqlCall<'_> {
    fn intent(&self) -> &Intent {
        &self.question.intent
    }

    async fn send(&mut self) -> Result<Answer, Failure> {
        let data = match &self.question.work {
            Work::Statement(statement, bound) => self.data_of(statement, bound).await?,
            Work::Describe(names) => Data::Json(describe(&self.database, names).await?),
            Work::Search(queries) => {
                let catalog = self.catalogs.of(&self.database).await?;
                let queries = queries.clone();
                // The first search builds the index.
                let found = spawn_blocking(move || catalog.search(&queries));
                Data::Json(found.await.map_err(Failure::internal)?)
            }
        };
        let mut answer = Answer::from(data);
        answer.extent = Extent::Whole(Evidence::LastRow);
        let masker = self.scope.journal.masker();
        answer.data = answer.data.masked(&masker, &mut answer.notes);
        Ok(answer)
    }
}
