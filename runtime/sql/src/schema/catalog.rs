//! Every table with its columns, kept for a short while, and the search over them.

use std::{
    collections::HashMap,
    sync::{Arc, OnceLock},
    time::Duration,
};

use parking_lot::Mutex;
use serde_json::{Map, Value, json};
use tenon_bundle::{SearchIndex, SearchText, text::clip};
use tokio::time::Instant;

use super::{DatabaseTable, Queries, TableColumn};
use crate::{
    account::Account,
    database::Database,
    fault::{Fault, FaultKind},
};

/// A table that is newer than this may not be found yet.
const KEPT_FOR: Duration = Duration::from_secs(60);
const TABLES_SHOWN: usize = 15;
const COLUMNS_SHOWN: usize = 12;
/// With no query, only names are given.
const NAMES_SHOWN: usize = 300;
/// Softens the lead of a query's first hit over its second, when several queries vote.
const RANK_OFFSET: f32 = 3.0;

/// Each account has its own, since each may see other tables.
#[derive(Default)]
pub struct Catalogs(Mutex<HashMap<Account, (Arc<Catalog>, Instant)>>);

pub struct Catalog {
    pub(super) tables: Vec<(DatabaseTable, Vec<TableColumn>)>,
    index: OnceLock<SearchIndex>,
}

impl Catalogs {
    pub async fn of(&self, database: &Database<'_>) -> Result<Arc<Catalog>, Fault> {
        {
            let mut known = self.0.lock();
            known.retain(|_, (_, read_at)| read_at.elapsed() < KEPT_FOR);
            if let Some((catalog, _)) = known.get(&database.account) {
                return Ok(catalog.clone());
            }
        }
        let catalog = Arc::new(Catalog::read(database).await?);
        let kept = (catalog.clone(), Instant::now());
        self.0.lock().insert(database.account.clone(), kept);
        Ok(catalog)
    }
}

impl Catalog {
    async fn read(database: &Database<'_>) -> Result<Self, Fault> {
        let queries = Queries::of(database.dialect());
        let tables: Vec<DatabaseTable> = database.select(queries.tables, &Map::new()).await?;
        let all_columns = format!("{} {}", queries.columns, queries.in_order);
        let columns = match database.select(&all_columns, &Map::new()).await {
            // In SQLite, one view of a table that is gone fails the whole statement.
            Err(fault) if fault.kind == FaultKind::UnknownName => {
                let mut columns = Vec::new();
                for table in &tables {
                    columns.extend(table.columns(database).await.unwrap_or_default());
                }
                columns
            }
            other => other?,
        };
        let mut by_table: HashMap<(String, String), Vec<TableColumn>> = HashMap::new();
        for mut column in columns {
            let table = (
                std::mem::take(&mut column.space),
                std::mem::take(&mut column.owner),
            );
            by_table.entry(table).or_default().push(column);
        }
        let with_columns = |table: DatabaseTable| {
            let columns = by_table.remove(&(table.space.clone(), table.name.clone()));
            (table, columns.unwrap_or_default())
        };
        Ok(Self {
            tables: tables.into_iter().map(with_columns).collect(),
            index: OnceLock::new(),
        })
    }

    pub fn count(&self) -> usize {
        self.tables.len()
    }

    /// The tables that fit any of the queries, the best first. With no query, it names them all.
    pub fn search(&self, queries: &[String]) -> Value {
        let count = self.count();
        if queries
            .iter()
            .all(|it| it.trim_matches([' ', '*']).is_empty())
        {
            let names = self.tables.iter().map(|(table, _)| &table.written);
            let names = Vec::from_iter(names.take(NAMES_SHOWN));
            return json!({"tables": names, "tables_in_database": count});
        }
        let index = self.index.get_or_init(|| self.build_index());
        let mut votes: HashMap<usize, f32> = HashMap::new();
        for query in queries {
            for (rank, (table, _)) in index.search(query).into_iter().enumerate() {
                *votes.entry(table).or_default() += 1.0 / (RANK_OFFSET + rank as f32);
            }
        }
        let mut ranked = Vec::from_iter(votes);
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        let best = ranked.iter().take(TABLES_SHOWN);
        let hits = Vec::from_iter(best.filter_map(|(at, _)| self.tables.get(*at)).map(hit));
        let mut found = json!({"tables": hits, "tables_in_database": count});
        if ranked.is_empty() {
            found["hint"] = "Try other words, or no queries for a list of names.".into();
        }
        found
    }

    fn build_index(&self) -> SearchIndex {
        let mut index = SearchIndex::builder();
        for (table, columns) in &self.tables {
            let names = Vec::from_iter(columns.iter().map(|it| it.name.as_str()));
            let comments = Vec::from_iter(columns.iter().map(|it| it.comment.as_str()));
            index.add(&SearchText {
                name: &table.written,
                summary: &table.comment,
                path: &table.name,
                description: &names.join(" "),
                details: &comments.join(" "),
                ..SearchText::default()
            });
        }
        index.finish()
    }
}

fn hit((table, columns): &(DatabaseTable, Vec<TableColumn>)) -> Value {
    let names = columns.iter().take(COLUMNS_SHOWN);
    let mut names = Vec::from_iter(names.map(|it| it.name.as_str())).join(", ");
    if columns.len() > COLUMNS_SHOWN {
        names += &format!(" and {} more", columns.len() - COLUMNS_SHOWN);
    }
    let mut hit = json!({"name": table.written});
    if !table.comment.is_empty() {
        hit["comment"] = clip(&table.comment, 200).into();
    }
    hit["columns"] = names.into();
    hit
}
