//! Plans as sealed rows, and the lock that lets one replica at a time apply each.

use std::time::SystemTime;

use async_trait::async_trait;
use serde_json::json;
use tenon_engine::{
    Failure,
    store::{LockedPlan, PlanStore},
};
use tenon_profiles::{Cipher, SealedContents, SealedSummary};

use super::{
    Postgres,
    pool::{Lease, Parameters, Pool, column},
};

/// Longer than one write may take. It frees the plan of a replica that has vanished.
const LOCK_SETTINGS: &str = "SET LOCAL idle_in_transaction_session_timeout = '15min'";

#[async_trait]
impl PlanStore for Postgres {
    async fn plan_cipher(&self) -> Result<Cipher, Failure> {
        self.cipher().await.cloned()
    }

    async fn add_plan(
        &self,
        id: &str,
        owner: &str,
        summary: SealedSummary,
        writes: Vec<u8>,
    ) -> Result<(), Failure> {
        let add = "WITH expired AS (DELETE FROM tenon_plans WHERE expires_at < now())
            INSERT INTO tenon_plans (profile, id, owner, expires_at, summary, writes)
            VALUES ($1, $2, $3, $4, $5, $6)";
        let (expires_at, sealed) = (expiry(&summary)?, &summary.sealed);
        let mut database = self.lease().await?;
        let row: Parameters<'_> = &[&self.profile, &id, &owner, &expires_at, sealed, &writes];
        database.query(add, row).await.map(drop)
    }

    async fn plan_summaries(&self, owner: &str) -> Result<Vec<(String, Vec<u8>)>, Failure> {
        let list = "SELECT id, summary FROM tenon_plans
            WHERE profile = $1 AND owner = $2 AND expires_at > now()";
        let mut database = self.lease().await?;
        let mut summaries = Vec::new();
        for row in database.query(list, &[&self.profile, &owner]).await? {
            summaries.push((column(&row, 0)?, column(&row, 1)?));
        }
        Ok(summaries)
    }

    async fn plan_summary(&self, id: &str) -> Result<Option<Vec<u8>>, Failure> {
        let read =
            "SELECT summary FROM tenon_plans WHERE profile = $1 AND id = $2 AND expires_at > now()";
        self.lease().await?.value(read, &[&self.profile, &id]).await
    }

    async fn plan_contents(&self, id: &str) -> Result<Option<SealedContents>, Failure> {
        let read = "SELECT writes, ARRAY(
                SELECT entry FROM tenon_plan_log WHERE profile = $1 AND plan = $2 ORDER BY number
            ) FROM tenon_plans WHERE profile = $1 AND id = $2";
        let mut database = self.lease().await?;
        let Some(row) = database.query(read, &[&self.profile, &id]).await?.pop() else {
            return Ok(None);
        };
        Ok(Some(SealedContents {
            writes: column(&row, 0)?,
            log: column(&row, 1)?,
        }))
    }

    async fn try_lock_plan(&self, id: &str) -> Result<Option<Box<dyn LockedPlan>>, Failure> {
        let pool = self.pool().await?.clone();
        let mut holder = self.plan_locks.lease().await?;
        holder.begin(LOCK_SETTINGS).await?;
        let name = json!(["plan", self.profile, id]).to_string();
        let lock = "SELECT pg_try_advisory_xact_lock(hashtextextended($1, 0))";
        if holder.value(lock, &[&name]).await? != Some(true) {
            holder.commit().await?;
            return Ok(None);
        }
        Ok(Some(Box::new(LockedPlanRow {
            profile: self.profile.clone(),
            id: id.to_owned(),
            pool,
            holder,
        })))
    }
}

struct LockedPlanRow {
    profile: String,
    id: String,
    pool: Pool,
    /// Its open transaction holds the lock, so each change commits on another connection.
    holder: Lease,
}

impl LockedPlanRow {
    /// Fails once the lock is lost. Asking also keeps it from timing out.
    async fn lease(&mut self) -> Result<Lease, Failure> {
        self.holder.script("SELECT").await?;
        self.pool.lease().await
    }
}

#[async_trait]
impl LockedPlan for LockedPlanRow {
    async fn save_summary(&mut self, summary: SealedSummary) -> Result<(), Failure> {
        let save =
            "UPDATE tenon_plans SET expires_at = $3, summary = $4 WHERE profile = $1 AND id = $2";
        let expires_at = expiry(&summary)?;
        let mut database = self.lease().await?;
        let row: Parameters<'_> = &[&self.profile, &self.id, &expires_at, &summary.sealed];
        database.query(save, row).await.map(drop)
    }

    async fn append(&mut self, length: usize, entry: Vec<u8>) -> Result<(), Failure> {
        let add =
            "INSERT INTO tenon_plan_log (profile, plan, number, entry) VALUES ($1, $2, $3, $4)";
        let number = i64::try_from(length).map_err(Failure::internal)?;
        let mut database = self.lease().await?;
        let row: Parameters<'_> = &[&self.profile, &self.id, &number, &entry];
        database.query(add, row).await.map(drop)
    }

    /// Each entry was committed as it came.
    async fn flush(&mut self) -> Result<(), Failure> {
        Ok(())
    }

    async fn remove(mut self: Box<Self>) -> Result<(), Failure> {
        let remove = "DELETE FROM tenon_plans WHERE profile = $1 AND id = $2";
        let mut database = self.lease().await?;
        database.query(remove, &[&self.profile, &self.id]).await?;
        self.holder.commit().await
    }
}

fn expiry(summary: &SealedSummary) -> Result<SystemTime, Failure> {
    SystemTime::try_from(summary.expires_at).map_err(Failure::internal)
}
