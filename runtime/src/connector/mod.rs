//! A bundle made ready to run with one profile's settings. Its parts load on first use.

mod servers;
mod throttle;

use std::{
    collections::HashMap,
    sync::{Arc, OnceLock},
};

use encoding_rs::Encoding;
use parking_lot::RwLock;
use serde_json::{Map, Value, json};
use tenon_bundle::{AuthMethod, Bundle, Entry, Plan, SearchIndex, Target, Template};
use tenon_profiles::{ConnectorSettings, Preference};
use tokio_util::task::TaskTracker;
use url::Url;

pub use self::servers::parse_base_url;
use self::{servers::Servers, throttle::Throttle};
use crate::{Failure, Http, arguments::ToolChecker, protocol};

/// How a bundle is being used.
#[derive(Default)]
pub struct Mount {
    pub name: String,
    pub profile: String,
    pub preference: Option<Preference>,
    pub settings: ConnectorSettings,
    /// It is in the profile's registry. Anything else never borrows a stored login by its name.
    pub installed: bool,
    /// Answers to `ask` that are never stored, by name.
    pub secrets: HashMap<String, String>,
}

pub struct Connector {
    pub mount: Mount,
    pub bundle: Bundle,
    pub http: Http,
    /// `{"vars": …}`, as templates see it.
    pub(crate) scope: Value,
    pub(crate) throttle: Throttle,
    pub(crate) loaded: protocol::Loaded,
    /// The method that the environment answers in full, if any.
    pub(crate) unattended_method: OnceLock<Option<AuthMethod>>,
    /// Renewals under way, which must end before the process does.
    pub(crate) renewals: TaskTracker,
    servers: OnceLock<Result<Servers, Failure>>,
    entries: OnceLock<Result<Vec<Entry>, Failure>>,
    search: OnceLock<Result<SearchIndex, Failure>>,
    tools: RwLock<HashMap<usize, Arc<Tool>>>,
}

/// All that calling one tool needs.
pub(crate) struct Tool {
    pub entry: Entry,
    pub plan: Plan,
    pub checker: ToolChecker,
    pub output_schema: Option<Map<String, Value>>,
}

impl Connector {
    pub fn new(bundle: Bundle, mount: Mount) -> Self {
        let defaults = bundle
            .manifest
            .vars
            .iter()
            .filter_map(|(name, var)| Some((name, var.default.as_ref()?)));
        let vars: Map<_, _> = defaults
            .chain(&mount.settings.vars)
            .map(|(name, value)| (name.clone(), value.as_str().into()))
            .collect();
        Self {
            http: Http::new(mount.settings.network.clone())
                .with_title_case_headers(bundle.manifest.title_case_headers),
            throttle: Throttle::new(mount.settings.limits.or(bundle.manifest.limits)),
            scope: json!({"vars": vars}),
            loaded: protocol::Loaded::default(),
            unattended_method: OnceLock::new(),
            renewals: TaskTracker::new(),
            servers: OnceLock::new(),
            entries: OnceLock::new(),
            search: OnceLock::new(),
            tools: RwLock::default(),
            mount,
            bundle,
        }
    }

    pub fn name(&self) -> &str {
        &self.mount.name
    }

    /// `tenon VERB NAME --profile P`: a command that the user can type as it is.
    pub fn command(&self, verb: &str) -> String {
        format!(
            "tenon {verb} {} --profile {}",
            self.mount.name, self.mount.profile
        )
    }

    pub fn base_url(&self) -> Result<&Url, Failure> {
        self.servers().map(|servers| &servers.base)
    }

    /// The encoding of replies that name none.
    pub(crate) fn encoding(&self) -> &'static Encoding {
        let label = self.mount.settings.encoding.as_deref().unwrap_or_default();
        Encoding::for_label(label.as_bytes()).unwrap_or(encoding_rs::UTF_8)
    }

    /// The variables that have no value.
    pub fn unset_vars(&self) -> Vec<&str> {
        self.bundle
            .manifest
            .vars
            .keys()
            .map(String::as_str)
            .filter(|name| self.scope["vars"].get(name).is_none())
            .collect()
    }

    /// The endpoints that requests may reach, for people.
    pub fn endpoints(&self) -> Result<Vec<String>, Failure> {
        let servers = self.servers()?;
        let under =
            |server: &Url, path: &str| format!("{}{path}", server.as_str().trim_end_matches('/'));
        let open = servers
            .all()
            .filter(|_| {
                servers
                    .endpoints
                    .iter()
                    .all(|endpoint| endpoint.is_absolute())
            })
            .map(|server| under(server, "/*"));
        let listed = servers
            .endpoints
            .iter()
            .map(|endpoint| match endpoint.is_absolute() {
                true => endpoint.to_string(),
                false => tenon_bundle::Endpoint {
                    glob: under(&servers.base, &endpoint.glob),
                    ..endpoint.clone()
                }
                .to_string(),
            });
        Ok(open.chain(listed).collect())
    }

    pub(crate) fn servers(&self) -> Result<&Servers, Failure> {
        let resolve = || {
            let manifest = &self.bundle.manifest;
            let (base, others) = match (&self.mount.settings.base_url, &manifest.base_url) {
                (Some(chosen), _) => (chosen.clone(), [].as_slice()),
                (None, Some(template)) => {
                    let url = template
                        .render_url(&self.scope)
                        .map_err(|cause| self.unrendered(&cause))?;
                    (url, manifest.other_servers.as_slice())
                }
                (None, None) => {
                    let flag = format!("--base-url https://HOST{}", manifest.base_path);
                    return Err(
                        Failure::mapping("the connector does not say where its API is")
                            .hint(self.setting_hint(&flag)),
                    );
                }
            };
            let base = parse_base_url(&base).map_err(|cause| {
                Failure::mapping(cause).hint(self.setting_hint("--base-url URL"))
            })?;
            let others = others
                .iter()
                .map(|url| base.join(url).unwrap_or_else(|_| base.clone()))
                .collect();
            Ok(Servers {
                base,
                others,
                endpoints: manifest.endpoints.clone(),
            })
        };
        self.servers
            .get_or_init(resolve)
            .as_ref()
            .map_err(Clone::clone)
    }

    pub(crate) fn setting_hint(&self, flags: &str) -> String {
        match self.mount.installed {
            true => format!(
                "Run `{} {flags}`, and start the server again.",
                self.command("connector set")
            ),
            false => format!("Start Tenon again with `{flags}`."),
        }
    }

    pub(crate) fn render(&self, template: &Template, data: &Value) -> Result<String, Failure> {
        template
            .render(data)
            .map_err(|cause| self.unrendered(&cause))
    }

    /// A template failed, nearly always for want of a variable.
    pub(crate) fn unrendered(&self, cause: &str) -> Failure {
        let failure = Failure::mapping(cause);
        match self
            .unset_vars()
            .into_iter()
            .find(|name| cause.contains(&format!("vars.{name}`")))
        {
            Some(name) => failure.hint(self.setting_hint(&format!("--set {name}=VALUE"))),
            None => failure,
        }
    }

    /// The values that every request carries, logins included.
    pub fn fixed(&self) -> Result<Vec<(&Target, Value)>, Failure> {
        let fixed = self.bundle.manifest.fixed.iter();
        fixed
            .map(|(target, value)| {
                Ok((
                    target,
                    value
                        .render(&self.scope)
                        .map_err(|cause| self.unrendered(&cause))?,
                ))
            })
            .collect()
    }

    pub fn entries(&self) -> Result<&[Entry], Failure> {
        let read = || Ok(self.bundle.entries(0..self.bundle.manifest.tools)?);
        self.entries
            .get_or_init(read)
            .as_deref()
            .map_err(Clone::clone)
    }

    pub(crate) fn search_index(&self) -> Result<&SearchIndex, Failure> {
        self.search
            .get_or_init(|| Ok(self.bundle.search_index()?))
            .as_ref()
            .map_err(Clone::clone)
    }

    pub(crate) fn tool(&self, index: usize) -> Result<Arc<Tool>, Failure> {
        if let Some(tool) = self.tools.read().get(&index) {
            return Ok(tool.clone());
        }
        let entry = self
            .entries()?
            .get(index)
            .cloned()
            .ok_or_else(|| Failure::internal("the bundle lacks a tool"))?;
        let definition = self.bundle.definition(index)?;
        let plan = self.bundle.plan(index)?;
        let checker = ToolChecker::new(&entry.name, &plan, definition.input_schema)?;
        let tool = Arc::new(Tool {
            entry,
            plan,
            checker,
            output_schema: definition.output_schema,
        });
        self.tools.write().insert(index, tool.clone());
        Ok(tool)
    }
}
