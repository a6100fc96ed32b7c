//! The audit log as rows: one hash chain for a profile, whichever replica writes.
//!
//! Replicas take turns at the chain's head, so each adds all that has piled up in one transaction.

use std::{
    fmt::Display,
    time::{Duration, Instant},
};

use tenon_engine::{Failure, store::Store};
use tenon_profiles::audit::{Record, Verified, chained};
use tokio::sync::{mpsc, oneshot};

use super::{
    Postgres,
    pool::{Lease, Pool, column, timed_out},
};

const MAX_BATCH: usize = 512;
const PRUNE_EVERY: Duration = Duration::from_secs(60);

pub struct AuditEntry {
    record: Record,
    durable: bool,
    done: oneshot::Sender<Result<(), Failure>>,
}

struct AuditWriter {
    pool: Pool,
    profile: String,
    retention_days: Option<i32>,
    pruned: Option<Instant>,
}

impl AuditWriter {
    async fn run(mut self, mut queue: mpsc::Receiver<AuditEntry>) {
        let mut batch = Vec::new();
        while queue.recv_many(&mut batch, MAX_BATCH).await > 0 {
            if let Err(cause) = self.prune().await {
                tracing::warn!("old audit records were not removed: {cause}");
            }
            let outcome = self.append(&batch).await;
            for entry in batch.drain(..) {
                // A caller who has gone needs no answer.
                entry.done.send(outcome.clone()).ok();
            }
        }
    }

    async fn append(&self, batch: &[AuditEntry]) -> Result<(), Failure> {
        let mut database = self.pool.lease().await?;
        let is_durable = batch.iter().any(|entry| entry.durable);
        if is_durable {
            database.begin("").await?;
        } else {
            database.begin("SET LOCAL synchronous_commit = off").await?;
        }
        let (length, mut head) = self.lock_chain(&mut database).await?;
        let mut lines = Vec::with_capacity(batch.len());
        for entry in batch {
            let (line, hash) = chained(&entry.record, &head);
            lines.push(line);
            head = hash;
        }
        let add = "WITH added AS (
                INSERT INTO tenon_audit (profile, number, line)
                SELECT $1, $2::bigint + place, line FROM unnest($3::text[]) WITH ORDINALITY AS batch (line, place))
            UPDATE tenon_audit_chains SET length = length + cardinality($3), head = $4 WHERE profile = $1";
        database
            .query(add, &[&self.profile, &length, &lines, &head])
            .await?;
        database.commit().await
    }

    /// The chain's length and head, which stay so until the transaction ends.
    async fn lock_chain(&self, database: &mut Lease) -> Result<(i64, String), Failure> {
        let lock = "INSERT INTO tenon_audit_chains (profile) VALUES ($1)
            ON CONFLICT (profile) DO UPDATE SET profile = $1 RETURNING length, head";
        let row = database
            .query(lock, &[&self.profile])
            .await?
            .pop()
            .ok_or_else(timed_out)?;
        Ok((column(&row, 0)?, column(&row, 1)?))
    }

    /// Removes some of the records that are past retention, and notes where the chain now starts.
    async fn prune(&mut self) -> Result<(), Failure> {
        let Some(days) = self.retention_days else {
            return Ok(());
        };
        if self.pruned.is_some_and(|last| last.elapsed() < PRUNE_EVERY) {
            return Ok(());
        }
        self.pruned = Some(Instant::now());
        let prune = "WITH oldest AS (SELECT * FROM tenon_audit WHERE profile = $1 ORDER BY number LIMIT 50000),
            last AS (SELECT * FROM oldest WHERE added_at < now() - make_interval(days => $2) ORDER BY number DESC LIMIT 1),
            gone AS (DELETE FROM tenon_audit WHERE profile = $1 AND number <= (SELECT number FROM last))
            UPDATE tenon_audit_chains AS chain SET last_pruned = substring(last.line FROM '([0-9a-f]*)\"}$')
            FROM last WHERE chain.profile = $1";
        let mut database = self.pool.lease().await?;
        database.begin("").await?;
        self.lock_chain(&mut database).await?;
        database.query(prune, &[&self.profile, &days]).await?;
        database.commit().await
    }
}

impl Postgres {
    /// Returns once the record is committed, so that no crash of this replica can lose it.
    pub(super) async fn append(&self, record: Record, durable: bool) -> Result<(), Failure> {
        let pool = self.pool().await?;
        let queue = self.audit_queue.get_or_init(|| {
            let (queue, entries) = mpsc::channel(MAX_BATCH);
            let writer = AuditWriter {
                pool: pool.clone(),
                profile: self.profile.clone(),
                retention_days: self.retention_days,
                pruned: None,
            };
            tokio::spawn(writer.run(entries));
            queue
        });
        let (done, outcome) = oneshot::channel();
        let entry = AuditEntry {
            record,
            durable,
            done,
        };
        queue.send(entry).await.map_err(Failure::internal)?;
        outcome.await.map_err(Failure::internal)?
    }

    /// Hands `visit` each line in order, with its place.
    pub async fn audit_lines(&self, visit: impl FnMut(&dyn Display, &str)) -> Result<(), Failure> {
        self.read_lines(&mut self.frozen_log().await?, visit).await
    }

    /// Checks the chain, its recorded end, and the snapshots that its records name.
    pub async fn verify_audit(&self) -> Result<Verified, Failure> {
        let mut database = self.frozen_log().await?;
        let ends = "SELECT ARRAY[last_pruned, head] FROM tenon_audit_chains WHERE profile = $1";
        let ends: Vec<String> = database
            .value(ends, &[&self.profile])
            .await?
            .unwrap_or_default();
        let [start, head] = ends.try_into().unwrap_or_default();
        let mut verified = Verified {
            head: start,
            ..Verified::default()
        };
        self.read_lines(&mut database, |place, line| verified.check(place, line))
            .await?;
        if verified.head != head {
            verified
                .faults
                .push("tenon_audit: the last records were removed or changed".to_owned());
        }
        drop(database);
        for snapshot in verified.snapshots.clone() {
            let text = self.snapshot(&snapshot.name).await?;
            verified.check_snapshot(&snapshot, text.as_deref());
        }
        Ok(verified)
    }

    /// The log as it is now, whatever replicas add or prune meanwhile.
    async fn frozen_log(&self) -> Result<Lease, Failure> {
        let mut database = self.lease().await?;
        database
            .begin("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            .await?;
        Ok(database)
    }

    async fn read_lines(
        &self,
        database: &mut Lease,
        mut visit: impl FnMut(&dyn Display, &str),
    ) -> Result<(), Failure> {
        let page = "SELECT number, line FROM tenon_audit WHERE profile = $1 AND number > $2 ORDER BY number LIMIT 2000";
        let mut number = i64::MIN;
        loop {
            let rows = database.query(page, &[&self.profile, &number]).await?;
            if rows.is_empty() {
                return Ok(());
            }
            for row in rows {
                number = column(&row, 0)?;
                visit(
                    &format_args!("tenon_audit:{number}"),
                    &column::<String>(&row, 1)?,
                );
            }
        }
    }
}
