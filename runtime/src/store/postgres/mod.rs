//! The store that replicas share. PostgreSQL's locks and transactions are all their coordination.

mod address;
mod audit;
mod logins;
mod migrate;
mod pool;

use std::{
    sync::{Arc, OnceLock},
    time::{Duration, SystemTime},
};

use async_trait::async_trait;
use jiff::Timestamp;
use pool::{Lease, PATIENCE, Pool, column};
use serde_json::json;
use tenon_bundle::{ErrorCode, text::sha256_hex};
use tenon_profiles::{Cipher, Kept, Login, Policy, Profile, audit::Record};
use tokio::sync::{OnceCell, mpsc};

use super::{Keep, LockedLogin, Store, Sweeps};
use crate::Failure;

const CONNECTIONS: usize = 12;
/// A renewal holds its connection while a provider answers. With a pool of their own, slow ones
/// cannot stop other calls.
const RENEWAL_CONNECTIONS: usize = 4;
const RENEWAL_PATIENCE: Duration = Duration::from_secs(90);

pub struct Postgres {
    profile: String,
    retention_days: Option<i32>,
    pool: Pool,
    renewals: Pool,
    migrated: OnceCell<()>,
    /// Reading the audit log needs no key.
    cipher: OnceCell<Cipher>,
    audit_queue: OnceLock<mpsc::Sender<audit::Entry>>,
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
            migrated: OnceCell::new(),
            cipher: OnceCell::new(),
            audit_queue: OnceLock::new(),
            sweeps: Sweeps::default(),
        })
    }

    /// Drops all that the profile's key sealed: the way out when the key is lost.
    pub async fn forget_key(&self) -> Result<(), Failure> {
        let forget = "WITH logins AS (DELETE FROM tenon_logins WHERE profile = $1),
            kept AS (DELETE FROM tenon_kept WHERE profile = $1)
            DELETE FROM tenon_keys WHERE profile = $1";
        self.lease()
            .await?
            .query(forget, &[&self.profile])
            .await
            .map(drop)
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

    /// `TENON_KEY`, if it is the one that the profile's rows are sealed with.
    async fn cipher(&self) -> Result<&Cipher, Failure> {
        let refusal = |message: &str, hint: &str| {
            Failure::new(ErrorCode::ServiceUnavailable, message).hint(hint)
        };
        let prove = || async {
            let cipher = Cipher::from_environment().map_err(|_| {
                let hint =
                    "Set it to the same secret wherever the store is used; `openssl rand -hex 32` makes one.";
                refusal("the store is sealed with TENON_KEY, which is not set", hint)
            })?;
            let first = "INSERT INTO tenon_keys (profile, proof) VALUES ($1, $2)
                ON CONFLICT (profile) DO UPDATE SET profile = $1 RETURNING proof";
            let own = cipher.seal(&self.profile, b"tenon")?;
            let proof: Option<Vec<u8>> = self
                .lease()
                .await?
                .value(first, &[&self.profile, &own])
                .await?;
            proof.and_then(|proof| cipher.open(&self.profile, &proof)).map(|_| cipher).ok_or_else(|| {
                let hint = format!(
                    "Set the key that the other replicas have, or drop every login with `tenon logout --forget-key --profile {}`.",
                    self.profile
                );
                refusal("TENON_KEY is not the key that the store is sealed with", &hint)
            })
        };
        self.cipher.get_or_try_init(prove).await
    }

    async fn slot(&self, connector: &str, subject: &str) -> Result<logins::Slot, Failure> {
        let (profile, cipher) = (self.profile.clone(), self.cipher().await?.clone());
        Ok(logins::Slot {
            profile,
            connector: connector.to_owned(),
            subject: subject.to_owned(),
            cipher,
        })
    }

    /// The item in the row that `sql` gives, unless it has expired or was tampered with.
    async fn item(&self, sql: &str, kind: Keep, id: &str) -> Result<Option<Kept>, Failure> {
        let (cipher, digest) = (self.cipher().await?, digest(kind, id));
        let Some(row) = self
            .lease()
            .await?
            .query(sql, &[&self.profile, &digest])
            .await?
            .pop()
        else {
            return Ok(None);
        };
        let (owner, sealed): (String, Vec<u8>) = (column(&row, 0)?, column(&row, 2)?);
        let expires_at =
            Timestamp::try_from(column::<SystemTime>(&row, 1)?).map_err(Failure::internal)?;
        let text = cipher
            .open(&self.binding(&digest, &owner), &sealed)
            .and_then(|text| String::from_utf8(text).ok());
        Ok(text
            .map(|text| Kept {
                owner,
                expires_at,
                text: text.into(),
            })
            .filter(Kept::is_live))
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
        self.lease().await?.query("SELECT", &[]).await.map(drop)
    }

    async fn login(&self, connector: &str, subject: &str) -> Result<Option<Arc<Login>>, Failure> {
        self.slot(connector, subject)
            .await?
            .load(self.lease().await?)
            .await
    }

    async fn lock_login(
        &self,
        connector: &str,
        subject: &str,
    ) -> Result<Box<dyn LockedLogin>, Failure> {
        Ok(Box::new(
            self.slot(connector, subject)
                .await?
                .lock(&self.renewals)
                .await?,
        ))
    }

    async fn keep(&self, kind: Keep, id: &str, item: Kept) -> Result<(), Failure> {
        let digest = digest(kind, id);
        let sealed = self
            .cipher()
            .await?
            .seal(&self.binding(&digest, &item.owner), item.text.as_bytes())?;
        let (mut database, expires_at) = (
            self.lease().await?,
            SystemTime::try_from(item.expires_at).map_err(Failure::internal)?,
        );
        let put =
            "INSERT INTO tenon_kept (profile, digest, owner, expires_at, sealed) VALUES ($1, $2, $3, $4, $5)
            ON CONFLICT (profile, digest) DO UPDATE SET owner = $3, expires_at = $4, sealed = $5";
        database
            .query(
                put,
                &[&self.profile, &digest, &item.owner, &expires_at, &sealed],
            )
            .await?;
        if self.sweeps.is_due() {
            let sweep = async move {
                database
                    .script("DELETE FROM tenon_kept WHERE expires_at < now()")
                    .await
            };
            tokio::spawn(sweep);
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

    async fn record(&self, record: &mut Record, durable: bool) -> Result<(), Failure> {
        record.time = Timestamp::now();
        self.append(record.clone(), durable).await
    }

    async fn keep_exhibit(&self, name: &str, text: &str) -> Result<(), Failure> {
        let put = "INSERT INTO tenon_exhibits (profile, name, contents) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
        self.lease()
            .await?
            .query(put, &[&self.profile, &name, &text])
            .await
            .map(drop)
    }
}
