//! Operations and connector.yaml become tools: a schema for the model, and a checked plan.

mod arguments;
mod call;
mod infer;
mod inputs;
mod output;
mod search;
mod select;
mod single;
mod steps;
mod suspects;
mod tool;

use std::{collections::HashMap, io};

use tenon_bundle::{
    BundleWriter, Definition, Effect, Entry, Manifest, Plan, SearchText, Shape, Target,
    text::suggest,
};

use crate::{
    config::{
        Syntax,
        keys::{Config, ToolConfig},
    },
    diagnostics::{Code, Trail},
    ir::{Api, Operation},
    names,
    prose::first_sentence,
};

pub struct Tool<'a> {
    entry: Entry,
    definition: Definition,
    plan: Plan,
    /// The operation that search knows it by: for several steps, the last.
    operation: &'a Operation,
    search_details: String,
}

impl Tool<'_> {
    pub fn write(&self, writer: &mut BundleWriter) -> io::Result<()> {
        let arguments: Vec<_> = self
            .plan
            .arguments
            .iter()
            .map(|argument| argument.name.as_str())
            .collect();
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
struct Builder<'a> {
    config: &'a Config,
    manifest: &'a Manifest,
    syntax: &'a Syntax<'a>,
    operations: &'a [Operation],
    written: &'a HashMap<String, Option<Operation>>,
    /// Each operation's tool name, were it served as it is.
    names: &'a [String],
    shapes: &'a mut Vec<Shape>,
    /// Targets that carry a login.
    credentials: Vec<Target>,
}

/// Hands each tool to `emit`, named ones first. Gives the count of all, and of the named.
pub fn build(
    config: &Config,
    at: Trail<'_>,
    api: &mut Api,
    manifest: &Manifest,
    syntax: &Syntax<'_>,
    mut emit: impl FnMut(&Tool<'_>) -> io::Result<()>,
) -> io::Result<(usize, usize)> {
    let (operations, names) = (&api.operations, &names::tool_names(&api.operations));
    let credentials = manifest
        .auth
        .iter()
        .flat_map(|method| method.covers.iter().cloned())
        .collect();
    let (written, shapes) = (&api.written, &mut api.shapes);
    let mut builder = Builder {
        config,
        manifest,
        syntax,
        operations,
        written,
        names,
        shapes,
        credentials,
    };
    let mut included = builder.included(at);
    let mut served = Vec::new();
    for (name, tool_config) in &config.tools {
        let at = at.key("tools").key(name);
        let allowed = syntax.allowed_codes(&tool_config.allow, at.key("allow"));
        let Some(tool) = syntax
            .diagnostics
            .allowing(&allowed, || builder.named_tool(name, tool_config, at))
        else {
            continue;
        };
        // A raw twin would let the model set what this tool fixes or hides.
        if tool_config.steps.is_empty()
            && !(tool_config.fixed.is_empty() && tool_config.hide.is_empty())
        {
            included.retain(|index| !std::ptr::eq(&operations[*index], tool.operation));
        }
        emit(&tool)?;
        served.push((name.as_str(), tool.entry.effect));
    }
    let pinned = served.len();
    for index in included
        .into_iter()
        .filter(|index| !config.tools.contains_key(&names[*index]))
    {
        let tool = builder.single(
            &names[index],
            &operations[index],
            &ToolConfig::default(),
            at,
        );
        emit(&tool)?;
        served.push((&names[index], tool.entry.effect));
    }
    if let Some(check) = config
        .check
        .as_ref()
        .filter(|check| !served.contains(&(&check.tool, Effect::Read)))
    {
        let reads = served
            .iter()
            .filter(|(_, effect)| *effect == Effect::Read)
            .map(|(name, _)| *name);
        let fault = Code::InvalidValue.at(
            at.key("check").key("tool"),
            format!("`{}` is not a tool that reads", check.tool),
        );
        syntax
            .diagnostics
            .push(fault.hint(suggest(&check.tool, reads)));
    }
    Ok((served.len(), pinned))
}
