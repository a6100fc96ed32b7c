//! `--store`: the profile's files, or a database that replicas share.

use std::sync::Arc;

use anyhow::{Result, bail};
use tenon_engine::store::{self, FileStore, Store};
use tenon_profiles::{Policy, audit::Event};
use tenon_server::Postgres;

use crate::{context::Context, ui};

#[derive(Clone, Default, clap::Args)]
pub struct StoreFlag {
    /// Keep logins, approvals, handles and audit in PostgreSQL, sealed with TENON_KEY
    // Text, because clap would repeat a URL that does not parse, password and all.
    #[arg(
        long,
        env = "TENON_STORE",
        hide_env_values = true,
        value_name = "postgres://…"
    )]
    store: Option<String>,
}

impl StoreFlag {
    /// The database's URL, if one was given.
    pub fn url(&self) -> Option<&str> {
        let url = self.store.as_deref()?.trim();
        if url.is_empty() { None } else { Some(url) }
    }

    /// The store, which removes old audit records as `policy` says.
    pub fn open(&self, context: &Context, policy: &Policy) -> Result<Arc<dyn Store>> {
        Ok(match self.url() {
            Some(url) => Arc::new(Postgres::new(url, &context.profile, policy)?),
            None => Arc::new(FileStore::new(&context.profile, policy)),
        })
    }
}

/// Puts a login or a logout on record. It has happened by now, so a failure here only warns.
pub async fn record_login(
    context: &Context,
    store: &dyn Store,
    event: Event,
    connector: &str,
    subject: &str,
    outcome: &str,
) {
    // A policy that cannot be read has not turned the log off.
    if Policy::load(&context.profile).is_ok_and(|policy| !policy.audit.enabled) {
        return;
    }
    let mut record = store::login_record(event, &context.profile.name, connector, subject);
    record.outcome = outcome.to_owned();
    if let Err(failure) = store.record(&mut record, true).await {
        ui::warn(format_args!("this is not in the audit log: {failure}"));
    }
}

/// A person as the audit log names them, or by their claim alone.
pub fn subject(text: &str) -> Result<String> {
    if text.is_empty() {
        bail!("give a subject, such as user:ann")
    } else if text == "local" || text.starts_with("user:") {
        Ok(text.to_owned())
    } else {
        Ok(format!("user:{text}"))
    }
}
