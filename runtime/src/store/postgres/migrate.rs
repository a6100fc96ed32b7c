//! Brings the tables up to this version's format.

use super::pool::Pool;
use crate::Failure;

/// The version of each is its place here, from 1. A released one never changes.
const MIGRATIONS: [&str; 1] = [include_str!("migrations/1_initial.sql")];

/// Of replicas that start together, one does the work. Tables that are up to date are only read.
pub async fn migrate(pool: &Pool) -> Result<(), Failure> {
    let mut database = pool.lease().await?;
    database.begin("").await?;
    database.lock("tenon_migrations").await?;
    let listed = "SELECT count(*) FROM pg_tables WHERE tablename = 'tenon_migrations' AND schemaname = current_schema";
    let found: i32 = match database.value::<i64>(listed, &[]).await? {
        Some(1) => database
            .value(
                "SELECT coalesce(max(version), 0) FROM tenon_migrations",
                &[],
            )
            .await?
            .unwrap_or(0),
        _ => 0,
    };
    if found > MIGRATIONS.len() as i32 {
        let message = format!("the database has format {found}, which is newer than this Tenon");
        return Err(Failure::internal(message).hint("Upgrade Tenon."));
    }
    for (version, script) in (1..)
        .zip(MIGRATIONS)
        .filter(|(version, _)| *version > found)
    {
        database.script(script).await?;
        database
            .query(
                "INSERT INTO tenon_migrations (version) VALUES ($1)",
                &[&version],
            )
            .await?;
    }
    database.commit().await
}
