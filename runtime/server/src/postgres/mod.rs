//! The store that replicas share. PostgreSQL's locks and transactions are all their coordination.

mod address;
mod audit;
#[cfg(test)]
mod contract;
mod logins;
mod migrate;
mod plans;
mod pool;

use std::{
    sync::{Arc, OnceLock},
    time::SystemTime,
};

use async_trait::async_trait;
use jiff::Timestamp;
use pool::{Lease, PATIENCE, Parameters, Pool, column};
use serde_json::json;
use tenon_bundle::{ErrorCode, text::sha256_hex};
use tenon_engine::{
    Approval, Failure,
    store::{Keep, LineVisitor, LockedLogin, PlanStore, RENEWAL_PATIENCE, Store, Sweeps},
};
use tenon_profiles::{
    Cipher, Kept, KeySource, KeyStore, Login, Policy, Profile,
    audit::{Record, Verified},
};
use tokio::sync::{OnceCell, mpsc};
use tokio_postgres::Row;

const CONNECTIONS: usize = 12;
/// A renewal holds its connection while a provider answers. With a pool of their own, slow ones
/// cannot stop other calls.
const RENEWAL_CONNECTIONS: usize = 4;
/// Likewise, each plan that is being applied holds one.
const PLAN_CONNECTIONS: usize = 16;

/// One profile's rows in a PostgreSQL database, sealed with `TENON_KEY`.
pub struct Postgres {
    profile: String,
    retention_days: Option<i32>,
    pool: Pool,
    renewals: Pool,
    plan_locks: Pool,
    migrated: OnceCell<()>,
    /// Reading the audit log needs no key.
    cipher: OnceCell<Cipher>,
    audit_queue: OnceLock<mpsc::Sender<audit::AuditEntry>>,
    sweeps: Sweeps,
}

impl Postgres {
    /// Connects, and migrates, on first use.
    pub fn new(url: &str, profile: &Profile, policy: &Policy) -> Result<Self, Failure> {
        let address = address::Address::parse(url)?;
        Ok(Self {
            profile: profile.name.clone(),
            retention_days: policy.audit.retention_days.map(|days| days.get().into()),
            pool: Pool::new(&address, CONNECTIONS, PATIENCE)?,
            renewals: Pool::new(&address, RENEWAL_CONNECTIONS, RENEWAL_PATIENCE)?,
            plan_locks: Pool::new(&address, PLAN_CONNECTIONS, PATIENCE)?,
            migrated: OnceCell::new(),
            cipher: OnceCell::new(),
            audit_queue: OnceLock::new(),
            sweeps: Sweeps::default(),
        })
    }

    async fn pool(&self) -> Result<&Pool, Failure> {
        self.migrated
            .get_or_try_init(|| migrate::migrate(&self.pool))
            .await?;
        Ok(&self.pool)
    }

    async fn lease(&self) -> Result<Lease, Failure> {
        self.pool().await?.lease().await
    }

    async fn cipher(&self) -> Result<&Cipher, Failure> {
        self.cipher.get_or_try_init(|| self.proven_cipher()).await
    }

    /// `TENON_KEY`, if it is the one that the profile's rows are sealed with.
    async fn proven_cipher(&self) -> Result<Cipher, Failure> {
        let Ok(cipher) = Cipher::from_environment() else {
            let message = "the store is sealed with TENON_KEY, which is not set";
            return Err(Failure::new(ErrorCode::ServiceUnavailable, message).hint(
                "Set it to the same secret wherever the store is used; \
                 `openssl rand -hex 32` makes one.",
            ));
        };
        let first = "INSERT INTO tenon_keys (profile, proof) VALUES ($1, $2)
            ON CONFLICT (profile) DO UPDATE SET profile = $1 RETURNING proof";
        let own = cipher.seal(&self.profile, b"tenon")?;
        let mut database = self.lease().await?;
        let proof: Option<Vec<u8>> = database.value(first, &[&self.profile, &own]).await?;
        if cipher
            .open(&self.profile, &proof.unwrap_or_default())
            .is_some()
        {
            return Ok(cipher);
        }
        let message = "TENON_KEY is not the key that the store is sealed with";
        let hint = format!(
            "Set the key that the other replicas have, \
             or drop every login with `tenon logout --forget-key --profile {}`.",
            self.profile
        );
        Err(Failure::new(ErrorCode::ServiceUnavailable, message).hint(hint))
    }

    async fn slot(&self, connector: &str, subject: &str) -> Result<logins::LoginRow, Failure> {
        Ok(logins::LoginRow {
            profile: self.profile.clone(),
            connector: connector.to_owned(),
            subject: subject.to_owned(),
            cipher: self.cipher().await?.clone(),
        })
    }

    /// The item in the row that `sql` gives, unless it has expired or was tampered with.
    async fn item(&self, sql: &str, kind: Keep, id: &str) -> Result<Option<Kept>, Failure> {
        let cipher = self.cipher().await?;
        let digest = digest(kind, id);
        let mut database = self.lease().await?;
        match database
            .query(sql, &[&self.profile, &digest])
            .await?
            .first()
        {
            Some(row) => self.opened(cipher, &digest, row),
            None => Ok(None),
        }
    }

    fn opened(&self, cipher: &Cipher, digest: &str, row: &Row) -> Result<Option<Kept>, Failure> {
        let owner: String = column(row, 0)?;
        let expires_at: SystemTime = column(row, 1)?;
        let sealed: Vec<u8> = column(row, 2)?;
        let Some(bytes) = cipher.open(&self.binding(digest, &owner), &sealed) else {
            return Ok(None);
        };
        let item = Kept {
            owner,
            expires_at: Timestamp::try_from(expires_at).map_err(Failure::internal)?,
            text: String::from_utf8_lossy(&bytes).into(),
        };
        Ok(item.is_live().then_some(item))
    }

    /// What keeps a sealed item from being moved to another row or owner.
    fn binding(&self, digest: &str, owner: &str) -> String {
        json!(["kept", self.profile, digest, owner]).to_string()
    }
}

/// An id is a secret, and may be any text that a model sent.
fn digest(kind: Keep, id: &str) -> String {
    sha256_hex(format!("{}/{id}", kind.as_str()))
}

#[async_trait]
impl Store for Postgres {
    async fn check(&self) -> Result<(), Failure> {
        self.cipher().await?;
        self.lease().await?.query("SELECT", &[]).await?;
        Ok(())
    }

    async fn key(&self) -> Result<Option<KeySource>, Failure> {
        self.prepare_key(None).await.map(Some)
    }

    async fn prepare_key(&self, _: Option<KeyStore>) -> Result<KeySource, Failure> {
        self.check().await?;
        Ok(KeySource::Environment)
    }

    async fn forget_key(&self) -> Result<(), Failure> {
        let forget = "WITH logins AS (DELETE FROM tenon_logins WHERE profile = $1),
            kept AS (DELETE FROM tenon_kept WHERE profile = $1),
            plans AS (DELETE FROM tenon_plans WHERE profile = $1)
            DELETE FROM tenon_keys WHERE profile = $1";
        self.lease().await?.query(forget, &[&self.profile]).await?;
        Ok(())
    }

    async fn login(&self, connector: &str, subject: &str) -> Result<Option<Arc<Login>>, Failure> {
        let slot = self.slot(connector, subject).await?;
        slot.load(self.lease().await?).await
    }

    async fn lock_login(
        &self,
        connector: &str,
        subject: &str,
    ) -> Result<Box<dyn LockedLogin>, Failure> {
        let slot = self.slot(connector, subject).await?;
        Ok(Box::new(slot.lock(&self.renewals).await?))
    }

    /// A renewal that is under way cannot bring a row back: it writes only over the one it found.
    async fn remove_logins(&self, connector: &str) -> Result<bool, Failure> {
        let remove = "DELETE FROM tenon_logins WHERE profile = $1 AND connector = $2 RETURNING 1";
        let mut database = self.lease().await?;
        let removed = database.query(remove, &[&self.profile, &connector]).await?;
        Ok(!removed.is_empty())
    }

    async fn keep(&self, kind: Keep, id: &str, item: Kept) -> Result<(), Failure> {
        let digest = digest(kind, id);
        let binding = self.binding(&digest, &item.owner);
        let sealed = self.cipher().await?.seal(&binding, item.text.as_bytes())?;
        let expires_at = SystemTime::try_from(item.expires_at).map_err(Failure::internal)?;
        let put = "INSERT INTO tenon_kept (profile, digest, owner, expires_at, sealed, kind)
            VALUES ($1, $2, $3, $4, $5, $6)
            ON CONFLICT (profile, digest) DO UPDATE SET owner = $3, expires_at = $4, sealed = $5";
        let mut database = self.lease().await?;
        let row: Parameters<'_> = &[
            &self.profile,
            &digest,
            &item.owner,
            &expires_at,
            &sealed,
            &kind.as_str(),
        ];
        database.query(put, row).await?;
        if self.sweeps.is_due() {
            let sweep = "DELETE FROM tenon_kept WHERE expires_at < now()";
            tokio::spawn(async move { database.script(sweep).await });
        }
        Ok(())
    }

    async fn kept(&self, kind: Keep, id: &str) -> Result<Option<Kept>, Failure> {
        let read =
            "SELECT owner, expires_at, sealed FROM tenon_kept WHERE profile = $1 AND digest = $2";
        self.item(read, kind, id).await
    }

    async fn take(&self, kind: Keep, id: &str) -> Result<Option<Kept>, Failure> {
        let take = "DELETE FROM tenon_kept WHERE profile = $1 AND digest = $2 RETURNING owner, expires_at, sealed";
        self.item(take, kind, id).await
    }

    async fn approvals(&self) -> Result<Vec<Approval>, Failure> {
        let list = "SELECT owner, expires_at, sealed, digest FROM tenon_kept
            WHERE profile = $1 AND kind = $2 ORDER BY expires_at";
        let (cipher, kind) = (self.cipher().await?, Keep::Approval.as_str());
        let mut database = self.lease().await?;
        let mut approvals = Vec::new();
        for row in database.query(list, &[&self.profile, &kind]).await? {
            let item = self.opened(cipher, &column::<String>(&row, 3)?, &row)?;
            approvals
                .extend(item.and_then(|item| serde_json::from_str::<Approval>(&item.text).ok()));
        }
        Ok(approvals)
    }

    fn plans(&self) -> &dyn PlanStore {
        self
    }

    async fn record(&self, record: &mut Record, durable: bool) -> Result<(), Failure> {
        record.time = Timestamp::now();
        self.append(record.clone(), durable).await
    }

    async fn audit_lines(&self, visit: &mut LineVisitor<'_>) -> Result<(), Failure> {
        Postgres::audit_lines(self, visit).await
    }

    async fn verify_audit(&self) -> Result<Verified, Failure> {
        Postgres::verify_audit(self).await
    }

    async fn keep_snapshot(&self, name: &str, text: &str) -> Result<(), Failure> {
        let put = "INSERT INTO tenon_exhibits (profile, name, contents) VALUES ($1, $2, $3)
            ON CONFLICT DO NOTHING";
        let mut database = self.lease().await?;
        database.query(put, &[&self.profile, &name, &text]).await?;
        Ok(())
    }

    async fn snapshot(&self, name: &str) -> Result<Option<String>, Failure> {
        let read = "SELECT contents FROM tenon_exhibits WHERE profile = $1 AND name = $2";
        let mut database = self.lease().await?;
        database.value(read, &[&self.profile, &name]).await
    }
}
