//! A bundle made ready to run with one profile's settings. Its parts load on first use.

mod methods;
mod secrets;
mod throttle;

use std::{
    collections::HashMap,
    sync::{Arc, OnceLock, atomic::AtomicBool},
};

use encoding_rs::Encoding;
use parking_lot::RwLock;
use serde_json::{Map, Value, json};
use tenon_bundle::{
    Bundle, Entry, JsonTemplate, NoReply, Plan, SearchIndex, Target, Template, TemplateError, Used,
};
use tenon_profiles::{BrowserFolder, ConnectorSettings, Preference};

pub use self::secrets::secret_variable;
use self::throttle::Throttle;
use crate::{Failure, arguments::ToolChecker};

/// How a bundle is being used.
#[derive(Default)]
pub struct Mount {
    /// What the user calls the connector.
    pub name: String,
    /// The name of the profile.
    pub profile: String,
    /// The kind of login that the profile prefers.
    pub preference: Option<Preference>,
    /// The stored settings, with those of the command line over them.
    pub settings: ConnectorSettings,
    /// It is in the profile's registry. Anything else never borrows a stored login by its name.
    pub installed: bool,
    /// Answers to `ask` that are never stored, by name.
    pub secrets: HashMap<String, String>,
    /// The `token` among them is `TENON_TOKEN`, which may have been set for some other API.
    pub has_unnamed_token: bool,
    /// Where a browser keeps its sign-in. A team server has no such place.
    pub browser_folder: Option<BrowserFolder>,
}

/// A bundle with its settings.
pub struct Connector {
    /// How it is being used.
    pub mount: Mount,
    /// What was compiled.
    pub bundle: Bundle,
    /// `{"vars": …}`, as templates see it.
    pub scope: Value,
    pub(crate) throttle: Throttle,
    /// A result may have had a secret masked in it.
    pub(crate) has_masked: AtomicBool,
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
    /// Opens no connection, and reads nothing but the manifest.
    pub fn new(bundle: Bundle, mount: Mount) -> Self {
        let mut vars = Map::new();
        for (name, var) in &bundle.manifest.vars {
            if let Some(default) = &var.default {
                vars.insert(name.clone(), default.as_str().into());
            }
        }
        for (name, value) in &mount.settings.vars {
            vars.insert(name.clone(), value.as_str().into());
        }
        Self {
            throttle: Throttle::new(mount.settings.limits.or(bundle.manifest.limits)),
            scope: json!({"vars": vars}),
            has_masked: AtomicBool::new(false),
            entries: OnceLock::new(),
            search: OnceLock::new(),
            tools: RwLock::default(),
            mount,
            bundle,
        }
    }

    /// What the user calls it.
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

    /// The encoding of replies that name none.
    pub fn encoding(&self) -> &'static Encoding {
        let label = self.mount.settings.encoding.as_deref().unwrap_or_default();
        Encoding::for_label(label.as_bytes()).unwrap_or(encoding_rs::UTF_8)
    }

    /// The variables that have no value.
    pub fn unset_vars(&self) -> Vec<&str> {
        let mut unset = Vec::new();
        for name in self.bundle.manifest.vars.keys() {
            if self.scope["vars"].get(name).is_none() {
                unset.push(name.as_str());
            }
        }
        unset
    }

    /// How to give the connector the setting that `flags` sets.
    pub fn setting_hint(&self, flags: &str) -> String {
        if !self.mount.installed {
            return format!("Start Tenon again with `{flags}`.");
        }
        let command = self.command("connector set");
        format!("Run `{command} {flags}`.")
    }

    /// A template over `data`.
    pub fn render(&self, template: &Template, data: &Value) -> Result<String, Failure> {
        let rendered = template.evaluate(data, &NoReply);
        rendered.map_err(|error| self.template_failure(&error))
    }

    /// A URL's template over the variables.
    pub fn render_url(&self, template: &Template) -> Result<String, Failure> {
        let rendered = template.evaluate_url(&self.scope);
        rendered.map_err(|error| self.template_failure(&error))
    }

    pub(crate) fn render_json(&self, template: &JsonTemplate) -> Result<Value, Failure> {
        let rendered = template.evaluate(&self.scope, &NoReply);
        rendered.map_err(|error| self.template_failure(&error))
    }

    /// A template failed, nearly always for want of a variable.
    pub fn template_failure(&self, error: &TemplateError) -> Failure {
        let failure = Failure::mapping(error.to_string());
        if let TemplateError::Missing { path } = error
            && let Some(name) = path.strip_prefix("vars.")
        {
            let name = name.trim_matches(['[', ']']);
            return failure.hint(self.setting_hint(&format!("--set {name}=VALUE")));
        }
        failure
    }

    /// The values that every request carries, logins included.
    pub fn fixed(&self) -> Result<Vec<(&Target, Value)>, Failure> {
        let mut values = Vec::new();
        for (target, template) in &self.bundle.manifest.fixed {
            values.push((target, self.render_json(template)?));
        }
        Ok(values)
    }

    /// The name and the effect of each tool.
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

    /// A tool that another calls: one that is served, or one that travels with its caller.
    pub(crate) fn used_tool(&self, used: &Used) -> Result<Arc<Tool>, Failure> {
        let operation = match used {
            Used::Operation(operation) => operation,
            Used::Tool(name) => {
                let index = self.entries()?.iter().position(|entry| entry.name == *name);
                let lacking = || Failure::internal("the bundle lacks a tool that another uses");
                return self.tool(index.ok_or_else(lacking)?);
            }
        };
        let schema = operation.input_schema.clone();
        Ok(Arc::new(Tool {
            entry: operation.entry.clone(),
            plan: operation.plan.clone(),
            checker: ToolChecker::new(&operation.entry.name, &operation.plan, schema)?,
            output_schema: None,
        }))
    }

    pub(crate) fn tool(&self, index: usize) -> Result<Arc<Tool>, Failure> {
        if let Some(tool) = self.tools.read().get(&index) {
            return Ok(tool.clone());
        }
        let Some(entry) = self.entries()?.get(index).cloned() else {
            return Err(Failure::internal("the bundle lacks a tool"));
        };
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
