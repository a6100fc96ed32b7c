//! Logins as sealed rows, and the lock that lets one replica at a time renew each.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use serde_json::json;
use tenon_engine::{Failure, store::LockedLogin};
use tenon_profiles::{Cipher, Login};

use super::pool::{Lease, Pool};

const SAVE_ATTEMPTS: u32 = 15;
const SAVE_PAUSE: Duration = Duration::from_secs(2);

/// One person's row for one connector.
pub struct LoginRow {
    pub profile: String,
    pub connector: String,
    pub subject: String,
    pub cipher: Cipher,
}

impl LoginRow {
    /// The lock's name, and what binds a sealed login to its row.
    fn name(&self) -> String {
        json!(["login", self.profile, self.connector, self.subject]).to_string()
    }

    async fn sealed(&self, database: &mut Lease) -> Result<Option<String>, Failure> {
        let read =
            "SELECT sealed FROM tenon_logins WHERE (profile, connector, subject) = ($1, $2, $3)";
        database
            .value(read, &[&self.profile, &self.connector, &self.subject])
            .await
    }

    fn open(&self, sealed: Option<&str>) -> Result<Option<Arc<Login>>, Failure> {
        let Some(sealed) = sealed else {
            return Ok(None);
        };
        let login = self.cipher.open_login(&self.name(), sealed)?;
        Ok(Some(Arc::new(login)))
    }

    pub async fn load(&self, mut database: Lease) -> Result<Option<Arc<Login>>, Failure> {
        self.open(self.sealed(&mut database).await?.as_deref())
    }

    pub async fn lock(self, pool: &Pool) -> Result<LockedRow, Failure> {
        let mut database = pool.lease().await?;
        database.begin("").await?;
        database.lock(&self.name()).await?;
        let found = self.sealed(&mut database).await?;
        Ok(LockedRow {
            slot: self,
            pool: pool.clone(),
            database,
            found,
        })
    }
}

pub struct LockedRow {
    slot: LoginRow,
    pool: Pool,
    database: Lease,
    /// What the row held when it was locked.
    found: Option<String>,
}

/// Writes the row and commits, unless it has changed since it was `found`.
async fn replace(
    slot: &LoginRow,
    mut database: Lease,
    found: Option<&str>,
    sealed: &str,
) -> Result<(), Failure> {
    let write = "INSERT INTO tenon_logins (profile, connector, subject, sealed)
        SELECT $1, $2, $3, $4 WHERE $5::text IS NULL
            OR EXISTS (SELECT FROM tenon_logins WHERE (profile, connector, subject) = ($1, $2, $3))
        ON CONFLICT (profile, connector, subject) DO UPDATE SET sealed = $4 WHERE tenon_logins.sealed = $5";
    database
        .query(
            write,
            &[
                &slot.profile,
                &slot.connector,
                &slot.subject,
                &sealed,
                &found,
            ],
        )
        .await?;
    database.commit().await
}

#[async_trait]
impl LockedLogin for LockedRow {
    async fn current(&mut self) -> Result<Option<Arc<Login>>, Failure> {
        self.slot.open(self.found.as_deref())
    }

    /// Outlasts a restart of the database: the provider may have ended the old refresh token already.
    async fn save(self: Box<Self>, login: Arc<Login>) -> Result<(), Failure> {
        let Self {
            slot,
            pool,
            database,
            found,
        } = *self;
        let sealed = slot.cipher.seal_login(&slot.name(), &login)?;
        let mut outcome = replace(&slot, database, found.as_deref(), &sealed).await;
        for _ in 1..SAVE_ATTEMPTS {
            if outcome.is_ok() {
                break;
            }
            tokio::time::sleep(SAVE_PAUSE).await;
            outcome = async {
                let mut database = pool.lease().await?;
                database.begin("").await?;
                replace(&slot, database, found.as_deref(), &sealed).await
            }
            .await;
        }
        outcome
    }

    async fn remove(mut self: Box<Self>) -> Result<bool, Failure> {
        let LoginRow {
            profile,
            connector,
            subject,
            ..
        } = &self.slot;
        let remove = "DELETE FROM tenon_logins WHERE (profile, connector, subject) = ($1, $2, $3)";
        self.database
            .query(remove, &[profile, connector, subject])
            .await?;
        self.database.commit().await?;
        Ok(self.found.is_some())
    }
}
