//! What `tenon doctor` learns from the database: whether the named statements fit its schema, and
//! whether the login may do more than they need.

use serde::Deserialize;
use serde_json::Map;
use tenon_bundle::{
    Effect, Request,
    sql::{SqlRequest, SqlStatement},
    text::counted,
};
use tenon_engine::{
    Connector, Failure,
    backend::{Health, Observation},
};

use crate::{
    bind::bind,
    database::Database,
    drivers::StatementMode,
    fault::FaultKind,
    schema::{Catalogs, Queries, nearest_name},
};

#[derive(Deserialize)]
struct Right {
    name: String,
    /// 1 if a statement that writes may need it.
    for_writes: u8,
}

pub async fn examine(
    connector: &Connector,
    database: &Database<'_>,
    catalogs: &Catalogs,
) -> Result<Vec<Observation>, Failure> {
    let mut found = vec![statements(connector, database, catalogs).await?];
    let Some(sql) = Queries::of(database.dialect()).rights else {
        return Ok(found);
    };
    let mut entries = connector.entries()?.iter();
    let writes = entries.any(|entry| entry.effect != Effect::Read);
    let mut rights: Vec<Right> = database.select(sql, &Map::new()).await?;
    rights.retain(|right| !(writes && right.for_writes == 1));
    let names = Vec::from_iter(rights.iter().map(|right| right.name.as_str())).join(", ");
    let (detail, health) = if rights.is_empty() {
        (
            "the login has no more rights than it needs".to_owned(),
            Health::Good,
        )
    } else {
        let login = connector.command("login");
        let fix = format!("make a user with only what the tools need, and run `{login}`");
        let detail = format!("the login has more rights than it needs: {names}");
        (detail, Health::Doubtful { fix })
    };
    found.push(Observation {
        check: "rights",
        detail,
        health,
    });
    Ok(found)
}

async fn statements(
    connector: &Connector,
    database: &Database<'_>,
    catalogs: &Catalogs,
) -> Result<Observation, Failure> {
    // This also shows that the login works.
    let catalog = catalogs.of(database).await?;
    let (mut count, mut faults) = (0, Vec::new());
    for (index, entry) in connector.entries()?.iter().enumerate() {
        for step in connector.bundle.plan(index)?.steps() {
            let Request::Sql(SqlRequest::Named(sql)) = &step.request else {
                continue;
            };
            count += 1;
            let statement = SqlStatement::new(database.dialect(), sql);
            let statement = statement.map_err(Failure::internal)?;
            match database
                .run(bind(&statement, &Map::new())?, StatementMode::Check)
                .await
            {
                // A parameter's type can depend on its value, and here it has none.
                Err(fault) if fault.kind != FaultKind::Untyped => {
                    let near = nearest_name(&catalog, &statement, &fault.message);
                    let near = near.map(|it| format!(" ({it})")).unwrap_or_default();
                    faults.push(format!("`{}`: {}{near}", entry.name, fault.message));
                }
                _ => {}
            }
        }
    }
    let (detail, health) = if faults.is_empty() {
        let (tables, count) = (catalog.count(), counted(count, "named statement"));
        let detail = format!("it has {}, and fits {count}", counted(tables, "table"));
        (detail, Health::Good)
    } else {
        let update = connector.command("connector update");
        let fix = format!("mend connector.yaml, then run `{update}`");
        (faults.join("; "), Health::Bad { fix })
    };
    Ok(Observation {
        check: "schema",
        detail,
        health,
    })
}
