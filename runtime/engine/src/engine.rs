//! A set of connectors under one policy, and the names by which callers know their tools.

use std::{
    borrow::Cow,
    collections::{HashMap, HashSet},
    path::PathBuf,
    sync::{Arc, OnceLock},
    time::Duration,
};

use parking_lot::Mutex;
use tenon_bundle::{
    Effect, Entry, ErrorCode,
    text::{clip, nearest, with_digest},
};
use tenon_profiles::{Decision, Policy, Role, Verdict};

use crate::{Backend, Cause, Connector, Failure, store::Store};

/// Leaves room for a client's own prefix within its limit of 64.
const MAX_PREFIXED_NAME: usize = 52;

/// No connector's tool is given one of these names. Built-in tools that came later yield instead,
/// so that no released name changes.
pub(crate) const RESERVED_NAMES: [&str; 5] = [
    "search_tools",
    "describe_tool",
    "call_read",
    "call_write",
    "read_result",
];

/// How tools are offered.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum ToolMode {
    /// Directly while the list is short, and by search when it is not.
    #[default]
    Auto,
    /// Every tool is listed.
    Direct,
    /// Tools are found with `search_tools`.
    Search,
}

/// Whether the model may send scripts of its own. A connector's scripts always run.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum ScriptMode {
    /// They are listed in search mode and when a tool has pages. A remote caller gets none.
    #[default]
    Auto,
    /// They are always listed.
    On,
    /// They are neither listed nor run.
    Off,
}

/// How an [`Engine`] offers and runs its tools.
#[derive(Clone)]
pub struct Options {
    /// How tools are offered.
    pub mode: ToolMode,
    /// Whether `run_read` and `run_write` are offered.
    pub scripts: ScriptMode,
    /// Tool names start with their connector's.
    pub prefixed: bool,
    /// Only tools whose effect is `read` may be called.
    pub read_only: bool,
    /// For a call whose tool and connector set no time of their own.
    pub timeout: Duration,
    /// A longer result is shortened, and kept whole behind a handle.
    pub max_result_bytes: usize,
    /// The folders that uploads may be read from, with links resolved.
    pub files: Vec<PathBuf>,
    /// The folder that replies which are files go to, for a connector that has none of its own.
    pub downloads: Option<PathBuf>,
    /// Where a file that the model names is saved, if no folder for downloads is set.
    pub own_files: Option<PathBuf>,
    /// Where Tenon keeps its keys. No script reads it, even inside a folder that it may read.
    pub home: Option<PathBuf>,
    /// Each caller has their own logins, rather than the profile's.
    pub personal_logins: bool,
    /// Calls are recorded or replayed, so their requests go one at a time and their replies stay in memory.
    pub is_recorded: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            mode: ToolMode::Auto,
            scripts: ScriptMode::Auto,
            prefixed: false,
            read_only: false,
            timeout: Duration::from_secs(30),
            max_result_bytes: 40_000,
            files: Vec::new(),
            downloads: None,
            own_files: None,
            home: None,
            personal_logins: false,
            is_recorded: false,
        }
    }
}

/// Who a call is for. Logins, handles, approvals and audit records are keyed by it.
#[derive(Clone)]
pub struct Caller {
    /// `local`, or who a team server's token says that they are.
    pub subject: String,
    /// Their role in the policy, with its name. There is none if the policy has none.
    pub role: Option<(String, Arc<Role>)>,
    /// A reference of their own, for the audit log.
    pub ticket: Option<String>,
}

impl Caller {
    /// The person at this machine, in the role that they named or else the one that the policy gives them.
    pub fn local(
        policy: &Policy,
        role: Option<&str>,
        ticket: Option<String>,
    ) -> Result<Self, tenon_profiles::Error> {
        Ok(Self {
            subject: "local".to_owned(),
            role: policy.role_of(role)?,
            ticket,
        })
    }
}

/// Where a tool is.
#[derive(Clone, Copy)]
struct ToolIndex {
    connector: usize,
    tool: usize,
}

/// Serves the tools of some connectors. [`Engine::call`] is the way in for every call.
pub struct Engine {
    /// In the order that their tools are listed.
    pub connectors: Vec<Arc<Connector>>,
    /// How tools are offered and run.
    pub options: Options,
    /// The roles, and what the audit log keeps.
    pub policy: Policy,
    /// All that outlives a call.
    pub store: Arc<dyn Store>,
    /// The way to each connector's system. They outlive an engine whose policy is reloaded.
    pub backends: Vec<Arc<dyn Backend>>,
    /// Why the policy's file is not the policy in force. Until that is mended, nothing is written.
    pub policy_fault: Option<String>,
    /// The engine that a reload has put in this one's place.
    successor: OnceLock<Arc<Self>>,
    /// By the name that callers use.
    names: OnceLock<HashMap<String, ToolIndex>>,
    /// The bundles whose manifest, with the policy, the audit log already has a copy of.
    pub(crate) bundles_on_record: Mutex<HashSet<String>>,
}

impl Engine {
    /// Loads nothing yet: tools, logins and clients are made ready on first use.
    pub fn new(
        backends: Vec<Arc<dyn Backend>>,
        options: Options,
        policy: Policy,
        store: Arc<dyn Store>,
    ) -> Self {
        Self {
            connectors: backends.iter().map(|it| it.connector().clone()).collect(),
            backends,
            options,
            policy,
            store,
            policy_fault: None,
            successor: OnceLock::new(),
            names: OnceLock::new(),
            bundles_on_record: Mutex::default(),
        }
    }

    /// Has the work that is under way here make its further calls in `successor`.
    pub fn hand_over(&self, successor: Arc<Self>) {
        self.successor.get_or_init(|| successor);
    }

    /// The newest engine, and `caller` as its policy sees them. A script can run for minutes, and a
    /// person take as long to approve, so each call starts from these.
    pub(crate) fn current<'a>(
        &'a self,
        caller: &'a Caller,
    ) -> Result<(&'a Self, Cow<'a, Caller>), Failure> {
        let mut newest = self;
        while let Some(successor) = newest.successor.get() {
            newest = successor;
        }
        if std::ptr::eq(newest, self) {
            return Ok((self, Cow::Borrowed(caller)));
        }
        let held = caller.role.as_ref().map(|(name, _)| name.as_str());
        let role = newest.policy.role_after(&self.policy, held);
        let role =
            role.map_err(|lost| Failure::new(ErrorCode::PermissionDenied, lost.to_string()))?;
        Ok((
            newest,
            Cow::Owned(Caller {
                role,
                ..caller.clone()
            }),
        ))
    }

    /// The one decision behind every entry point, and behind what is listed.
    pub fn judge(&self, caller: &Caller, connector: &Connector, tool: &Entry) -> Verdict {
        if self.options.read_only && tool.effect != Effect::Read {
            return Verdict {
                decision: Decision::Deny,
                rule: Some("--read-only".to_owned()),
            };
        }
        match &caller.role {
            Some((_, role))
                if tool.is_free_form && !role.redactions(connector.name()).is_empty() =>
            {
                Verdict {
                    decision: Decision::Deny,
                    rule: Some("a role with `redact` gets named statements only".to_owned()),
                }
            }
            Some((_, role)) => role.judge(connector.name(), tool),
            None => Verdict::default(),
        }
    }

    pub(crate) fn allows(&self, caller: &Caller, connector: &Connector, tool: &Entry) -> bool {
        self.judge(caller, connector, tool).decision != Decision::Deny
    }

    /// The way to the system of one of this engine's connectors.
    pub fn backend(&self, connector: &Connector) -> Result<&dyn Backend, Failure> {
        let mut all = self.backends.iter().map(Arc::as_ref);
        all.find(|backend| std::ptr::eq(backend.connector().as_ref(), connector))
            .ok_or_else(|| {
                let message = format!("`{}` was changed or removed meanwhile", connector.name());
                Failure::new(ErrorCode::Conflict, message)
            })
    }

    /// The name by which callers know a tool.
    pub fn public_name(&self, connector: &Connector, tool: &str) -> String {
        if !self.options.prefixed {
            return tool.to_owned();
        }
        let whole = format!("{}_{tool}", connector.name());
        let ascii = whole.replace(|c: char| !c.is_ascii(), "");
        let portable = ascii.trim_start_matches('_');
        if portable == whole
            && whole.len() <= MAX_PREFIXED_NAME
            && !self.is_taken(connector, &whole)
        {
            return whole;
        }
        let identity = format!("{}:{tool}", connector.name());
        with_digest(portable, &identity, MAX_PREFIXED_NAME)
    }

    /// `a` with `b_c` and `a_b` with `c` would share a name. The shorter connector keeps it.
    fn is_taken(&self, connector: &Connector, name: &str) -> bool {
        for other in &self.connectors {
            if other.name().len() < connector.name().len()
                && let Some(rest) = name.strip_prefix(other.name())
                && let Some(tool) = rest.strip_prefix('_')
                && let Ok(tools) = other.entries()
                && tools.iter().any(|twin| twin.name == tool)
            {
                return true;
            }
        }
        RESERVED_NAMES.contains(&name)
    }

    /// Every tool of every connector that can be read.
    pub fn tools(&self) -> impl Iterator<Item = (&Arc<Connector>, &Entry)> + Clone {
        self.connectors.iter().flat_map(|connector| {
            let entries = connector.entries().unwrap_or_default();
            entries.iter().map(move |entry| (connector, entry))
        })
    }

    /// The tool's connector, and its index there.
    pub(crate) fn lookup(&self, name: &str) -> Option<(&Arc<Connector>, usize)> {
        let index = self.names.get_or_init(|| self.index_names()).get(name)?;
        Some((self.connectors.get(index.connector)?, index.tool))
    }

    /// As [`Self::lookup`], with a failure that suggests a tool which the caller may use.
    pub(crate) fn find(
        &self,
        caller: &Caller,
        name: &str,
    ) -> Result<(&Arc<Connector>, usize), Failure> {
        if let Some(found) = self.lookup(name) {
            return Ok(found);
        }
        if let [only] = self.connectors.as_slice() {
            only.entries()?;
        }
        let mut visible = Vec::new();
        for (connector, entry) in self.tools() {
            if self.allows(caller, connector, entry) {
                visible.push(self.public_name(connector, &entry.name));
            }
        }
        let hint = match nearest(name, visible.iter().map(String::as_str)) {
            Some(near) => format!("Did you mean `{near}`?"),
            None => "List or search the tools for the right name.".to_owned(),
        };
        let message = format!("there is no tool `{}`", clip(name, 80));
        Err(Failure::invalid(message)
            .because(Cause::UnknownTool)
            .hint(hint))
    }

    fn index_names(&self) -> HashMap<String, ToolIndex> {
        let mut names = HashMap::new();
        for (at, connector) in self.connectors.iter().enumerate() {
            for (tool, entry) in connector.entries().unwrap_or_default().iter().enumerate() {
                let index = ToolIndex {
                    connector: at,
                    tool,
                };
                names.insert(self.public_name(connector, &entry.name), index);
            }
        }
        names
    }

    /// Waits for what must not be cut short when the process ends.
    pub async fn finish(&self) {
        for backend in &self.backends {
            backend.finish().await;
        }
    }
}
