//! Operations and connector.yaml become tools: a schema for the model, and a checked plan.

mod arguments;
mod assignments;
mod call;
mod credentials;
mod declared;
mod effects;
mod fields;
mod find;
mod infer;
mod inputs;
mod lookup;
mod output;
mod paging;
mod related;
mod routes;
mod script;
pub mod search;
mod select;
mod single;
mod statement;
mod steps;
mod suspects;
mod tool;
mod who_am_i;

use std::{
    collections::{HashMap, HashSet},
    io,
};

use tenon_bundle::{
    BundleWriter, Definition, Effect, Entry, Manifest, Plan, SearchText, Shape, Target,
    text::suggest,
};

use self::routes::WithheldRoutes;
use crate::{
    config::{
        Syntax,
        keys::{Config, ToolConfig, Validation},
    },
    diagnostics::{Code, Trail},
    ir::{Api, Operation},
    names,
    prose::first_sentence,
};

/// A finished tool.
struct BuiltTool<'a> {
    entry: Entry,
    definition: Definition,
    plan: Plan,
    /// The operation that search knows it by: for several steps, the last.
    operation: &'a Operation,
    search_details: String,
}

impl BuiltTool<'_> {
    fn write(&self, writer: &mut BundleWriter) -> io::Result<()> {
        let mut arguments = Vec::new();
        for argument in &self.plan.arguments {
            arguments.push(argument.name.as_str());
        }
        let was_shortened = self.operation.name.len() > names::MAX_TOOL_NAME;
        let text = SearchText {
            method: &self.operation.method,
            name: if was_shortened {
                &self.operation.name
            } else {
                &self.entry.name
            },
            // Remarks after it would count against the tool; the description holds them too.
            summary: &first_sentence(&self.entry.summary),
            path: &self.operation.path,
            tags: &self.operation.tags.join(" "),
            description: &self.definition.description,
            arguments: &arguments.join(" "),
            details: &self.search_details,
        };
        writer.add_tool(&self.entry, &self.definition, &self.plan, &text)
    }
}

/// What building every tool of one connector shares.
struct ToolBuilder<'a> {
    config: &'a Config,
    manifest: &'a Manifest,
    syntax: &'a Syntax<'a>,
    /// The spec's operations, then those that connector.yaml declares.
    operations: &'a [Operation],
    /// How many of `operations` are the spec's.
    described: usize,
    written: &'a HashMap<String, Option<Operation>>,
    /// Each operation's tool name, were it served as it is.
    names: &'a [String],
    shapes: &'a mut Vec<Shape>,
    /// Targets that carry a login.
    credentials: Vec<Target>,
    /// For each label that policy goes by, the tools of connector.yaml that make that one call.
    mapped_tools: HashMap<String, Vec<String>>,
    withheld: WithheldRoutes,
    /// The indexes of the operations that are served as they are, in order.
    served_raw: Vec<usize>,
    /// Those of the operations that no tool calls and no filter speaks of.
    unmentioned: HashSet<usize>,
    /// For a tool that does not say.
    validation: Validation,
}

/// What is known of the tools once they are written.
pub struct ToolCounts {
    /// All of them.
    pub tools: usize,
    /// Those at the front, which connector.yaml names.
    pub named: usize,
    /// The one that says who is logged in, if the spec has such a read.
    pub who_am_i: Option<String>,
}

/// Writes each tool, named ones first. `at` is the root of `config`.
pub fn build(
    config: &Config,
    at: Trail<'_>,
    api: &mut Api,
    manifest: &Manifest,
    syntax: &Syntax<'_>,
    writer: &mut BundleWriter,
) -> io::Result<ToolCounts> {
    // Declared operations are named apart, so that declaring one renames none of the spec's.
    let described = api.operations.len();
    let mut names = names::tool_names(&api.operations);
    declared::add_operations(config, at, api, syntax.diagnostics);
    names.extend(names::tool_names(&api.operations[described..]));
    effects::apply(config, at, &mut api.operations, &names, syntax.diagnostics);

    let of_the_spec = api.operations.get(..described).unwrap_or_default();
    let credentials = credentials::targets(&manifest.auth, of_the_spec, syntax.diagnostics);
    // Schemas that were inferred from examples only advise.
    let usual_validation = match api.as_openapi {
        Some(_) => Validation::Loose,
        None => Validation::Strict,
    };
    let mut builder = ToolBuilder {
        config,
        manifest,
        syntax,
        operations: &api.operations,
        described,
        written: &api.written,
        names: &names,
        shapes: &mut api.shapes,
        credentials,
        mapped_tools: HashMap::new(),
        withheld: WithheldRoutes::default(),
        served_raw: Vec::new(),
        unmentioned: HashSet::new(),
        validation: config.validation.unwrap_or(usual_validation),
    };
    builder.write_tools(at, writer)
}

impl ToolBuilder<'_> {
    fn write_tools(&mut self, at: Trail<'_>, writer: &mut BundleWriter) -> io::Result<ToolCounts> {
        let raw = self.choose_raw_operations(at);
        self.served_raw.clone_from(&raw);
        let mut reads = Vec::new();
        let mut counts = ToolCounts {
            tools: 0,
            named: 0,
            who_am_i: None,
        };
        let mut who_am_i = None;
        let mut write = |tool: BuiltTool<'_>| {
            if tool.entry.effect == Effect::Read {
                reads.push(tool.entry.name.clone());
            }
            if who_am_i.is_none() && who_am_i::is_asked_by(&tool) {
                who_am_i = Some(tool.entry.name.clone());
            }
            tool.write(writer)
        };
        let syntax = self.syntax;
        for (name, config) in &self.config.tools {
            let at = at.key("tools").key(name);
            let allowed = syntax.allowed_codes(&config.allow, at.key("allow"));
            let build = || {
                let mut tool = self.named_tool(name, config, at)?;
                self.relate(&mut tool, config, at);
                Some(tool)
            };
            if let Some(tool) = syntax.diagnostics.allowing(&allowed, build)
                && !config.private
            {
                write(tool)?;
                counts.named += 1;
            }
        }
        let as_it_is = ToolConfig::default();
        for &index in &raw {
            write(self.single(&self.names[index], &self.operations[index], &as_it_is, at))?;
        }
        counts.tools = counts.named + raw.len();
        counts.who_am_i = who_am_i;
        self.report_unfit_check(&reads, at.key("check").key("tool"));
        Ok(counts)
    }

    /// The operations to serve as they are. Also notes which are mapped, and which are withheld.
    fn choose_raw_operations(&mut self, at: Trail<'_>) -> Vec<usize> {
        let mut mapped = HashSet::new();
        let mut narrowed = HashSet::new();
        for (name, config) in &self.config.tools {
            let Some(wanted) = &config.operation else {
                continue;
            };
            let [index] = self.matching(wanted)[..] else {
                continue;
            };
            let label = call::label(&self.operations[index], config.identity.as_deref());
            if !config.private {
                let twins = self.mapped_tools.entry(label).or_default();
                twins.push(name.clone());
            }
            mapped.insert(index);
            // A raw twin would let the model set what this tool fixes or hides.
            if !config.fixed.is_empty() || !config.hide.is_empty() {
                narrowed.insert(index);
            }
        }
        let selection = self.selection(at);
        let mut raw = Vec::new();
        for (index, operation) in self.operations[..self.described].iter().enumerate() {
            let choice = selection.choice(operation, &self.names[index]);
            let is_replaced =
                narrowed.contains(&index) || self.config.tools.contains_key(&self.names[index]);
            if choice == select::Choice::Included && !is_replaced {
                raw.push(index);
            } else if !mapped.contains(&index) {
                self.withheld
                    .add(operation, choice == select::Choice::Excluded);
                let is_unmentioned = choice == select::Choice::Unmentioned;
                self.unmentioned.extend(is_unmentioned.then_some(index));
            }
        }
        raw
    }

    fn report_unfit_check(&self, reads: &[String], at: Trail<'_>) {
        if let Some(check) = &self.config.check
            && !reads.contains(&check.tool)
        {
            let message = format!("`{}` is not a tool that reads", check.tool);
            let hint = suggest(&check.tool, reads.iter().map(String::as_str));
            self.report(Code::InvalidValue, at, message, hint);
        }
    }

    fn report(
        &self,
        code: Code,
        at: Trail<'_>,
        message: impl Into<String>,
        hint: impl Into<String>,
    ) {
        self.syntax
            .diagnostics
            .push(code.at(at, message).hint(hint));
    }

    /// Whether connector.yaml declares the operation, so that any target is accepted.
    fn is_declared(&self, operation: &Operation) -> bool {
        let declared = &self.operations[self.described..];
        declared.iter().any(|other| other.label == operation.label)
    }
}
