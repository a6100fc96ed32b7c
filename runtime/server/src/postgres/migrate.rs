//! Brings the tables up to this version's format.

use tenon_engine::Failure;

use super::pool::{Lease, Pool};

/// The version of each is its place here, from 1. A released one never changes.
const MIGRATIONS: [&str; 2] = [
    include_str!("migrations/1_initial.sql"),
    include_str!("migrations/2_plans.sql"),
];

/// Of replicas that start together, one does the work. Tables that are up to date are only read.
pub async fn migrate(pool: &Pool) -> Result<(), Failure> {
    let mut database = pool.lease().await?;
    database.begin("").await?;
    database.lock("tenon_migrations").await?;
    let found = current_version(&mut database).await?;
    if found > MIGRATIONS.len() as i32 {
        let message = format!("the database has format {found}, which is newer than this Tenon");
        return Err(Failure::internal(message).hint("Upgrade Tenon."));
    }
    for (version, script) in (1..).zip(MIGRATIONS) {
        if version > found {
            database.script(script).await?;
            let note = "INSERT INTO tenon_migrations (version) VALUES ($1)";
            database.query(note, &[&version]).await?;
        }
    }
    database.commit().await
}

/// 0 for a database that Tenon has never used.
async fn current_version(database: &mut Lease) -> Result<i32, Failure> {
    let listed = "SELECT count(*) FROM pg_tables
        WHERE tablename = 'tenon_migrations' AND schemaname = current_schema";
    if database.value::<i64>(listed, &[]).await? != Some(1) {
        return Ok(0);
    }
    let newest = "SELECT coalesce(max(version), 0) FROM tenon_migrations";
    Ok(database.value(newest, &[]).await?.unwrap_or(0))
}
