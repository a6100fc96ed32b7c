//! `describe_tables`: what a model must know of a table to write a correct query. It is read afresh.

use serde::Deserialize;
use serde_json::{Map, Value, json};
use tenon_bundle::text::{clip, folded, is_among, suggest};

use super::{DatabaseTable, Queries, TableColumn};
use crate::{
    database::Database,
    fault::{Fault, FaultKind},
};

/// Names of columns, in lower case and with no separators.
const SOFT_DELETE: &str = "deleted isdeleted isdelete isdel delflag deleteflag deletedflag \
    deletedat deletedon deletetime deletedtime removed isremoved discardedat";
const TENANT: &str = "tenant tenantid tenantcode companyid orgid organizationid mandt adclientid";

/// Where the database keeps no estimate, rows are counted up to this many.
const COUNTED_ROWS: u64 = 100_000;

#[derive(Deserialize)]
struct TableKey {
    line: String,
}

#[derive(Deserialize)]
struct Size {
    size: u64,
}

/// A name that is not found has its own entry, unless none is found.
pub async fn describe(database: &Database<'_>, names: &[String]) -> Result<Value, Fault> {
    let queries = Queries::of(database.dialect());
    let tables: Vec<DatabaseTable> = database.select(queries.tables, &Map::new()).await?;
    let (mut described, mut unknown) = (Vec::new(), Vec::new());
    for name in names {
        let exact = tables.iter().find(|table| table.written == *name);
        match exact.or_else(|| tables.iter().find(|table| table.goes_by(name))) {
            Some(table) => described.push(table.described(database).await?),
            None => {
                let near = suggest(name, tables.iter().map(|table| table.written.as_str()));
                unknown.push(format!("there is no table `{}`; {near}", clip(name, 80)));
            }
        }
    }
    if unknown.is_empty() {
        return Ok(json!({"tables": described}));
    }
    if described.is_empty() {
        return Err(FaultKind::Invalid.saying(unknown.join(" ")));
    }
    Ok(json!({"tables": described, "not_found": unknown}))
}

impl DatabaseTable {
    fn goes_by(&self, name: &str) -> bool {
        let name = name.replace(['"', '`'], "");
        let qualified = format!("{}.{}", self.space, self.name);
        name.eq_ignore_ascii_case(&self.name) || name.eq_ignore_ascii_case(&qualified)
    }

    fn as_parameters(&self) -> Map<String, Value> {
        let parts = [("space", &self.space), ("name", &self.name)];
        Map::from_iter(parts.map(|(key, value)| (key.to_owned(), value.as_str().into())))
    }

    pub(super) async fn columns(&self, database: &Database<'_>) -> Result<Vec<TableColumn>, Fault> {
        let Queries {
            columns,
            of_one_table,
            in_order,
            ..
        } = Queries::of(database.dialect());
        let sql = format!("{columns} {of_one_table} {in_order}");
        database.select(&sql, &self.as_parameters()).await
    }

    async fn described(&self, database: &Database<'_>) -> Result<Value, Fault> {
        let queries = Queries::of(database.dialect());
        let columns = self.columns(database).await?;
        let keys: Vec<TableKey> = database.select(queries.keys, &self.as_parameters()).await?;
        let mut table = json!({"name": self.written});
        if !self.comment.is_empty() {
            table["comment"] = self.comment.as_str().into();
        }
        if self.kind == "view" {
            table["kind"] = "view".into();
        } else if let Some(rows) = self.size(database).await? {
            table["rows"] = rows.into();
        }
        table["columns"] = columns.iter().map(TableColumn::line).collect();
        if !keys.is_empty() {
            table["keys"] = keys.into_iter().map(|key| key.line).collect();
        }
        let cautions = Vec::from_iter(columns.iter().filter_map(TableColumn::caution));
        if !cautions.is_empty() {
            table["notes"] = cautions.into();
        }
        Ok(table)
    }

    async fn size(&self, database: &Database<'_>) -> Result<Option<String>, Fault> {
        if let Some(sql) = Queries::of(database.dialect()).size {
            let estimate: Vec<Size> = database.select(sql, &self.as_parameters()).await?;
            return Ok(estimate.first().map(|it| format!("about {}", it.size)));
        }
        let sql = format!(
            "select count(*) as size from (select 1 from \"{}\" limit {COUNTED_ROWS} + 1)",
            self.name.replace('"', "\"\"")
        );
        let counted: Vec<Size> = database.select(&sql, &Map::new()).await?;
        Ok(counted.first().map(|it| match it.size {
            size if size > COUNTED_ROWS => format!("over {COUNTED_ROWS}"),
            size => size.to_string(),
        }))
    }
}

impl TableColumn {
    fn line(&self) -> String {
        let mut line = format!("{} {}", self.name, self.kind).trim_end().to_owned();
        if self.required == 1 {
            line += " not null";
        }
        if !self.comment.is_empty() {
            line += &format!(" -- {}", clip(&self.comment, 300));
        }
        line
    }

    /// The application filters on such a column in every query, and a total that does not is wrong.
    fn caution(&self) -> Option<String> {
        let name = &self.name;
        if is_among(SOFT_DELETE, &folded(name)) {
            return Some(format!(
                "`{name}` looks like a soft delete: filter on it, or deleted rows are counted."
            ));
        }
        is_among(TENANT, &folded(name)).then(|| {
            format!("`{name}` looks like a tenant: filter or group by it, or tenants are mixed.")
        })
    }
}
