//! A set of connectors under one policy: what a caller can list, and the way in for every call.

mod listing;
mod meta;

use std::{
    collections::{HashMap, HashSet},
    path::PathBuf,
    sync::{Arc, OnceLock},
    time::Duration,
};

pub use listing::Listed;
use parking_lot::Mutex;
use serde_json::{Map, Value};
use tenon_bundle::{
    Effect, Entry,
    text::{clip, nearest, with_digest},
};
use tenon_profiles::{
    Decision, Policy, Role, Verdict,
    audit::{Record, exhibit_names},
};
use tokio_util::sync::CancellationToken;

use crate::{Approval, Connector, Exchange, Failure, Output, call, store::Store};

/// Leaves room for a client's own prefix within its limit of 64.
const MAX_PREFIXED_NAME: usize = 52;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum ToolMode {
    /// Search past 40 tools.
    #[default]
    Auto,
    Direct,
    Search,
}

#[derive(Clone)]
pub struct Options {
    pub mode: ToolMode,
    /// Tool names start with their connector's.
    pub prefixed: bool,
    pub read_only: bool,
    pub timeout: Duration,
    pub max_result_bytes: usize,
    /// The folders that uploads may be read from, with links resolved.
    pub files: Vec<PathBuf>,
    /// Give the request instead of sending it.
    pub dry_run: bool,
    pub skip_logins: bool,
    /// Each caller has their own logins, rather than the profile's.
    pub personal_logins: bool,
    pub exchange: Option<Arc<dyn Exchange>>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            mode: ToolMode::Auto,
            prefixed: false,
            read_only: false,
            timeout: Duration::from_secs(30),
            max_result_bytes: 40_000,
            files: Vec::new(),
            dry_run: false,
            skip_logins: false,
            personal_logins: false,
            exchange: None,
        }
    }
}

/// Who a call is for. Logins, handles, approvals and audit records are keyed by it.
#[derive(Clone)]
pub struct Caller {
    pub subject: String,
    pub role: Option<(String, Arc<Role>)>,
    pub ticket: Option<String>,
}

impl Caller {
    /// The person at this machine, in the role that they named or else the policy's default.
    pub fn local(
        policy: &Policy,
        role: Option<&str>,
        ticket: Option<String>,
    ) -> Result<Self, tenon_profiles::Error> {
        let role = role
            .or(policy.default_role.as_deref())
            .map(|name| policy.role(name).map(|role| (name.to_owned(), role)));
        Ok(Self {
            subject: "local".to_owned(),
            role: role.transpose()?,
            ticket,
        })
    }
}

pub struct Engine {
    pub connectors: Vec<Arc<Connector>>,
    pub options: Options,
    pub policy: Policy,
    pub store: Arc<dyn Store>,
    /// Each tool's connector and its index there, by the name that callers use.
    names: OnceLock<HashMap<String, (usize, usize)>>,
    /// The bundles whose manifests the audit log already has.
    exhibited: Mutex<HashSet<String>>,
}

impl Engine {
    pub fn new(
        connectors: Vec<Connector>,
        options: Options,
        policy: Policy,
        store: Arc<dyn Store>,
    ) -> Self {
        let connectors = connectors.into_iter().map(Arc::new).collect();
        Self {
            connectors,
            options,
            policy,
            store,
            names: OnceLock::new(),
            exhibited: Mutex::default(),
        }
    }

    pub async fn call(
        &self,
        caller: &Caller,
        name: &str,
        arguments: Map<String, Value>,
        cancel: &CancellationToken,
    ) -> Result<Output, Failure> {
        match meta::Meta::named(name) {
            Some(meta) => Box::pin(self.call_meta(meta, caller, arguments, cancel)).await,
            None => {
                self.call_tool(
                    caller,
                    name,
                    call::Request {
                        arguments,
                        select: None,
                        must_read: false,
                    },
                    cancel,
                )
                .await
            }
        }
    }

    async fn call_tool(
        &self,
        caller: &Caller,
        name: &str,
        request: call::Request,
        cancel: &CancellationToken,
    ) -> Result<Output, Failure> {
        let (connector, index) = self.find(caller, name)?;
        call::run(
            self,
            caller,
            connector,
            connector.tool(index)?.as_ref(),
            request,
            cancel,
        )
        .await
    }

    /// The one decision behind every entry point, and behind what is listed.
    pub fn judge(&self, caller: &Caller, connector: &Connector, tool: &Entry) -> Verdict {
        match &caller.role {
            _ if self.options.read_only && tool.effect != Effect::Read => Verdict {
                decision: Decision::Deny,
                rule: Some("--read-only".to_owned()),
            },
            Some((_, role)) => role.judge(connector.name(), tool),
            None => Verdict::default(),
        }
    }

    /// The subject whose logins the caller's requests carry.
    pub(crate) fn account<'a>(&self, caller: &'a Caller) -> &'a str {
        if self.options.personal_logins {
            &caller.subject
        } else {
            "local"
        }
    }

    fn allows(&self, caller: &Caller, connector: &Connector, tool: &Entry) -> bool {
        self.judge(caller, connector, tool).decision != Decision::Deny
    }

    /// The name by which callers know a tool.
    pub fn public_name(&self, connector: &Connector, tool: &str) -> String {
        if !self.options.prefixed {
            return tool.to_owned();
        }
        let whole = format!("{}_{tool}", connector.name());
        let portable = whole
            .replace(|c: char| !c.is_ascii(), "")
            .trim_start_matches('_')
            .to_owned();
        // `a` with `b_c` and `a_b` with `c` would share a name.
        let is_ambiguous = self.connectors.iter().any(|other| {
            other.name() != connector.name()
                && connector.name().starts_with(&format!("{}_", other.name()))
                && other.entries().is_ok_and(|tools| {
                    tools
                        .iter()
                        .any(|twin| format!("{}_{}", other.name(), twin.name) == whole)
                })
        });
        let is_taken = is_ambiguous || meta::Meta::named(&whole).is_some();
        if portable == whole && whole.len() <= MAX_PREFIXED_NAME && !is_taken {
            whole
        } else {
            with_digest(
                &portable,
                &format!("{}:{tool}", connector.name()),
                MAX_PREFIXED_NAME,
            )
        }
    }

    /// Every tool of every connector that can be read.
    pub fn tools(&self) -> impl Iterator<Item = (&Arc<Connector>, &Entry)> + Clone {
        self.connectors.iter().flat_map(|connector| {
            connector
                .entries()
                .unwrap_or_default()
                .iter()
                .map(move |entry| (connector, entry))
        })
    }

    fn find(&self, caller: &Caller, name: &str) -> Result<(&Arc<Connector>, usize), Failure> {
        let names = self.names.get_or_init(|| {
            let of = |(at, connector): (usize, &Arc<Connector>)| -> Vec<_> {
                let entries = connector.entries().unwrap_or_default().iter().enumerate();
                entries
                    .map(|(index, entry)| (self.public_name(connector, &entry.name), (at, index)))
                    .collect()
            };
            self.connectors.iter().enumerate().flat_map(of).collect()
        });
        if let Some((connector, index)) = names.get(name) {
            return Ok((&self.connectors[*connector], *index));
        }
        if let [only] = self.connectors.as_slice() {
            only.entries()?;
        }
        let visible = self
            .tools()
            .filter(|(connector, entry)| self.allows(caller, connector, entry));
        let visible: Vec<_> = visible
            .map(|(connector, entry)| self.public_name(connector, &entry.name))
            .collect();
        let hint = match nearest(name, visible.iter().map(String::as_str)) {
            Some(near) => format!("Did you mean `{near}`?"),
            None => "List or search the tools for the right name.".to_owned(),
        };
        let mut failure =
            Failure::invalid(format!("there is no tool `{}`", clip(name, 80))).hint(hint);
        failure.is_unknown_tool = true;
        Err(failure)
    }

    /// Takes a person's answer to a request for approval, and puts it on record.
    pub async fn answer(
        &self,
        approval: Approval,
        granted: bool,
        how: &str,
    ) -> Result<(), Failure> {
        let mut record = approval.answer(self.store.as_ref(), granted, how).await?;
        self.audit(&mut record, false).await
    }

    pub(crate) async fn audit(&self, record: &mut Record, durable: bool) -> Result<(), Failure> {
        if !self.policy.audit.enabled || self.options.dry_run {
            return Ok(());
        }
        if !self.exhibited.lock().contains(&record.bundle) {
            let (manifest, policy) = exhibit_names(&record.bundle, record.policy.as_deref());
            if let Some(connector) = self
                .connectors
                .iter()
                .find(|connector| connector.bundle.digest == record.bundle)
            {
                self.store
                    .keep_exhibit(&manifest, &connector.bundle.manifest_json()?)
                    .await?;
                if let Some((name, (_, text))) = policy.zip(self.policy.source.as_ref()) {
                    self.store.keep_exhibit(&name, text).await?;
                }
            }
            self.exhibited.lock().insert(record.bundle.clone());
        }
        self.store.record(record, durable).await
    }

    /// Waits for what must not be cut short when the process ends.
    pub async fn finish(&self) {
        for connector in &self.connectors {
            connector.finish_renewals().await;
        }
    }
}
