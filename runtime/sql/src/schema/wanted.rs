//! What a text must become to fit the place of its parameter. Only PostgreSQL tells that itself.

use std::{collections::HashMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tenon_bundle::sql::{ColumnRef, Counterpart, Dialect, SqlStatement};
use tokio::time::Instant;

use crate::{bind::Wanted, database::Database, fault::Fault};

const REMEMBERED: usize = 64;
const FRESH_FOR: Duration = Duration::from_secs(60);

const MYSQL: &str = "
    select table_name as owner, column_name as name,
      case when data_type like '%blob' or data_type like '%binary' then 'bytes'
        when data_type in ('datetime', 'timestamp') then 'times' else 'typed' end as holds
    from information_schema.columns where table_schema = database() and table_name in (:names)
    order by ordinal_position";

/// A view calls a column BLOB when it has no one type.
const SQLITE: &str = "
    select t.name as owner, c.name as name,
      case when c.type = '' or (t.type = 'view' and c.type = 'BLOB') then 'anything'
        when c.type like '%blob%' or c.type like '%binary%' then 'bytes' else 'typed' end as holds
    from (select name, type from sqlite_master
      where type in ('table', 'view') and name collate nocase in (:names) limit -1) t,
      pragma_table_info(t.name) c
    order by c.cid";

#[derive(Deserialize)]
struct Column {
    owner: String,
    name: String,
    holds: Holds,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Holds {
    Bytes,
    Times,
    /// The database converts a text to the column's type.
    Typed,
    Anything,
}

type Columns = Arc<Vec<Column>>;

/// The columns of the tables that recent statements name, by the user and those names.
#[derive(Default)]
pub struct KnownColumns(Mutex<HashMap<String, (Instant, Columns)>>);

impl KnownColumns {
    /// One for each use of a parameter, or none if every value fits as it is.
    pub async fn wanted(
        &self,
        database: &Database<'_>,
        statement: &SqlStatement,
        given: &Map<String, Value>,
    ) -> Result<Vec<Wanted>, Fault> {
        let dialect = database.dialect();
        let has_texts = given.values().any(|it| it.is_string() || it.is_array());
        if dialect == Dialect::Postgres || !has_texts {
            return Ok(Vec::new());
        }
        let counterparts = statement.counterparts();
        let mut columns = Columns::default();
        if counterparts.iter().any(|it| !it.columns.is_empty()) {
            columns = self.of(database, statement).await?;
        }
        let each = counterparts.iter();
        Ok(each.map(|it| wanted_by(it, &columns, dialect)).collect())
    }

    async fn of(
        &self,
        database: &Database<'_>,
        statement: &SqlStatement,
    ) -> Result<Columns, Fault> {
        let names = json!(Vec::from_iter(statement.names()));
        let key = format!("{names}{}", database.account.username);
        let known = self.0.lock().get(&key).cloned();
        if let Some((_, columns)) = known.filter(|(at, _)| at.elapsed() < FRESH_FOR) {
            return Ok(columns);
        }
        let sql = match database.dialect() {
            Dialect::Sqlite => SQLITE,
            _ => MYSQL,
        };
        let parameters = Map::from_iter([("names".to_owned(), names)]);
        let columns: Columns = Arc::new(database.select(sql, &parameters).await?);
        let mut known = self.0.lock();
        if known.len() == REMEMBERED {
            known.clear();
        }
        known.insert(key, (Instant::now(), columns.clone()));
        Ok(columns)
    }
}

fn wanted_by(counterpart: &Counterpart, columns: &[Column], dialect: Dialect) -> Wanted {
    let mut meanings = counterpart.columns.iter().map(|it| held_by(it, columns));
    let held = meanings.find(|it| !it.is_empty()).unwrap_or_default();
    let is_typed = held.contains(&Holds::Typed) || held.contains(&Holds::Times);
    match (held.contains(&Holds::Bytes), is_typed) {
        (true, true) => Wanted::Unclear,
        (true, false) => Wanted::Bytes,
        (false, true) if !held.contains(&Holds::Typed) => Wanted::Time,
        (false, false) if dialect == Dialect::Sqlite && counterpart.may_be_a_number => {
            Wanted::Number
        }
        _ => Wanted::AsGiven,
    }
}

/// What each column that may be meant holds. A qualifier that is no table is a subquery's.
fn held_by(meant: &ColumnRef, columns: &[Column]) -> Vec<Holds> {
    let is_in = |column: &Column, table: &str| column.owner.eq_ignore_ascii_case(table);
    match meant {
        ColumnRef::Nth(table, position) => {
            let mut own = columns.iter().filter(|it| is_in(it, table));
            Vec::from_iter(own.nth(*position).map(|it| it.holds))
        }
        ColumnRef::Named(table, name) => {
            let table = table.as_deref();
            let table = table.filter(|table| columns.iter().any(|it| is_in(it, table)));
            let named = columns
                .iter()
                .filter(|it| it.name.eq_ignore_ascii_case(name));
            let own = named.filter(|it| table.is_none_or(|table| is_in(it, table)));
            own.map(|it| it.holds).collect()
        }
    }
}
