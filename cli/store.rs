//! `--store`: the profile's files, or a database that replicas share.

use std::sync::Arc;

use anyhow::Result;
use tenon_profiles::Policy;
use tenon_runtime::store::{FileStore, Postgres, Store};

use crate::context::Context;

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
    pub fn database(&self, context: &Context, policy: &Policy) -> Result<Option<Postgres>> {
        let url = self
            .store
            .as_deref()
            .map(str::trim)
            .filter(|url| !url.is_empty());
        Ok(url
            .map(|url| Postgres::new(url, &context.profile, policy))
            .transpose()?)
    }

    pub fn open(&self, context: &Context, policy: &Policy) -> Result<Arc<dyn Store>> {
        Ok(match self.database(context, policy)? {
            Some(database) => Arc::new(database),
            None => Arc::new(FileStore::new(&context.profile, policy)),
        })
    }
}

/// A word of the command line as it may be shown again.
pub fn without_database_url(word: String) -> String {
    let start = word
        .find("postgres://")
        .or_else(|| word.find("postgresql://"));
    start.map_or(word.clone(), |start| format!("{}URL", &word[..start]))
}

/// A person as the audit log names them, or by their claim alone.
pub fn subject(text: &str) -> Result<String, String> {
    match text {
        "" => Err("give a subject, such as user:ann".to_owned()),
        _ if text == "local" || text.starts_with("user:") => Ok(text.to_owned()),
        _ => Ok(format!("user:{text}")),
    }
}
