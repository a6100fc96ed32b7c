//! A tool's `before` and `undo`: the calls that a change set makes around it.

use indexmap::IndexMap;
use tenon_bundle::{
    Before, Effect, Expr, Field, Shape, ShapeId, Shapes, StatedReader, Undo, Used, UsedOperation,
    route, text::suggest,
};

use super::{BuiltTool, ToolBuilder, infer::ShapeScope};
use crate::{
    config::keys::{BeforeConfig, ToolConfig, UndoConfig},
    diagnostics::{Code, Trail},
};

impl<'a> ToolBuilder<'a> {
    /// Gives a tool of connector.yaml its reader and its reversal.
    pub(super) fn relate(&mut self, tool: &mut BuiltTool<'a>, config: &ToolConfig, at: Trail<'_>) {
        if tool.entry.effect == Effect::Read {
            for at in ["before", "undo"]
                .into_iter()
                .filter_map(|key| at.child(key))
            {
                let hint = "remove it, or give the tool `effect: write`";
                self.report(Code::InvalidValue, at, "this tool only reads", hint);
            }
            return;
        }
        tool.plan.before = match &config.before {
            Some(before) => self.stated_reader(tool, before, at.key("before")),
            None => self.unserved_reader(tool, at),
        };
        if let Some(undo) = &config.undo {
            tool.plan.undo = self.undo(tool, undo, at.key("undo")).map(Box::new);
        }
    }

    /// The GET on the tool's own path, where the runtime would not find it among the served tools.
    fn unserved_reader(&mut self, tool: &BuiltTool<'a>, at: Trail<'_>) -> Option<Before> {
        let path = route::skeleton(&tool.operation.path);
        let (index, operation) = self.operations.iter().enumerate().find(|(_, other)| {
            other.method == "GET"
                && other.effect == Effect::Read
                && route::skeleton(&other.path) == path
        })?;
        let is_one_call = tool.plan.script().is_none() && tool.entry.steps.is_empty();
        if !is_one_call || !self.unmentioned.contains(&index) {
            return None;
        }
        let reader = self.single(
            self.names.get(index)?,
            operation,
            &ToolConfig::default(),
            at,
        );
        Some(Before::SamePath(Box::new(embedded(reader))))
    }

    fn stated_reader(
        &mut self,
        tool: &BuiltTool<'a>,
        config: &BeforeConfig,
        at: Trail<'_>,
    ) -> Option<Before> {
        let (reader, is_served) = self.related_tool(&config.tool, at.key("tool"))?;
        if reader.entry.effect != Effect::Read {
            let message = format!("`{}` is not a tool that reads", config.tool);
            self.report(
                Code::InvalidValue,
                at.key("tool"),
                message,
                "name the tool that reads one record",
            );
            return None;
        }
        let scope = self.related_scope(tool, false);
        let with = self.related_arguments(tool, &reader, &config.with, &scope, at);
        let record = config.record.as_ref().and_then(|source| {
            let expr = self.syntax.expr(source, at.key("record"))?;
            self.infer(
                &expr,
                &ShapeScope::from(reader.plan.result),
                at.key("record"),
            );
            Some(expr)
        });
        if let Some(values) = &config.values {
            self.report_unknown_argument(tool, values, at.key("values"));
        }
        let tool = match is_served {
            true => Used::Tool(reader.entry.name),
            false => Used::Operation(Box::new(embedded(reader))),
        };
        Some(Before::Stated(Box::new(StatedReader {
            tool,
            with,
            record,
            values: config.values.clone(),
        })))
    }

    fn undo(&mut self, tool: &BuiltTool<'a>, config: &UndoConfig, at: Trail<'_>) -> Option<Undo> {
        let (reverser, is_served) = self.related_tool(&config.tool, at.key("tool"))?;
        if reverser.entry.effect == Effect::Read || !is_served {
            let message = format!("`{}` is not a served tool that writes", config.tool);
            self.report(
                Code::InvalidValue,
                at.key("tool"),
                message,
                "name the tool that reverses this one",
            );
            return None;
        }
        let scope = self.related_scope(tool, true);
        Some(Undo {
            with: self.related_arguments(tool, &reverser, &config.with, &scope, at),
            tool: reverser.entry.name,
        })
    }

    /// A tool of connector.yaml or an operation, and whether the connector serves it.
    fn related_tool(&mut self, wanted: &str, at: Trail<'_>) -> Option<(BuiltTool<'a>, bool)> {
        let wanted = wanted.trim();
        if let Some(config) = self.config.tools.get(wanted) {
            // Its own faults are reported when it is built for itself.
            let diagnostics = self.syntax.diagnostics;
            let tool = diagnostics.allowing(Code::ALL, || self.named_tool(wanted, config, at))?;
            return Some((tool, !config.private));
        }
        if !wanted.contains(' ') && self.matching(wanted).is_empty() {
            let tools = self.config.tools.keys().chain(self.names);
            let hint = suggest(wanted, tools.map(String::as_str));
            self.report(
                Code::UnknownOperation,
                at,
                format!("there is no tool `{wanted}`"),
                hint,
            );
            return None;
        }
        let index = self.find(wanted, at)?;
        let (name, operation) = (self.names.get(index)?, self.operations.get(index)?);
        let tool = self.single(name, operation, &ToolConfig::default(), at);
        Some((tool, self.served_raw.binary_search(&index).is_ok()))
    }

    fn related_scope(&mut self, tool: &BuiltTool<'a>, has_result: bool) -> ShapeScope {
        let arguments = self.shapes.shape(tool.plan.input).into_owned();
        let scope = self.scope(vec![("args", arguments)]);
        if let Some(root) = scope
            .root
            .filter(|_| has_result)
            .and_then(|id| self.shapes.get_mut(id.0))
        {
            let result = tool.plan.result.unwrap_or(ShapeId::ANYTHING);
            root.fields.push(Field::optional("result", result));
        }
        scope
    }

    /// The expressions of `with`. A required argument that it leaves out takes the one of its name.
    fn related_arguments(
        &mut self,
        tool: &BuiltTool<'a>,
        related: &BuiltTool<'a>,
        with: &IndexMap<String, String>,
        scope: &ShapeScope,
        at: Trail<'_>,
    ) -> IndexMap<String, Expr> {
        let mut arguments = IndexMap::new();
        for (name, source) in with {
            let at = at.key("with").key(name);
            self.report_unknown_argument(related, name, at);
            if let Some(expr) = self.syntax.expr(source, at) {
                self.infer(&expr, scope, at);
                arguments.insert(name.clone(), expr);
            }
        }
        let input: Shape = self.shapes.shape(related.plan.input).into_owned();
        for field in input
            .fields
            .iter()
            .filter(|it| it.required && !with.contains_key(&it.name))
        {
            let name = &field.name;
            if has_argument(tool, name) {
                let source = format!("args.{}", serde_json::Value::from(name.as_str()));
                arguments.extend(
                    self.syntax
                        .expr(&source, at)
                        .map(|expr| (name.clone(), expr)),
                );
            } else {
                let message = format!(
                    "`{}` needs `{name}`, and nothing supplies it",
                    related.entry.name
                );
                self.report(
                    Code::MissingInput,
                    at,
                    message,
                    format!("add `with: {{{name}: args.NAME}}`"),
                );
            }
        }
        arguments
    }

    fn report_unknown_argument(&self, tool: &BuiltTool<'a>, name: &str, at: Trail<'_>) {
        if !has_argument(tool, name) {
            let known = tool.plan.arguments.iter().map(|it| it.name.as_str());
            let message = format!("`{}` has no argument `{name}`", tool.entry.name);
            self.report(Code::UnknownTarget, at, message, suggest(name, known));
        }
    }
}

fn has_argument(tool: &BuiltTool<'_>, name: &str) -> bool {
    tool.plan.arguments.iter().any(|it| it.name == name)
}

fn embedded(tool: BuiltTool<'_>) -> UsedOperation {
    UsedOperation {
        entry: tool.entry,
        input_schema: tool.definition.input_schema,
        plan: tool.plan,
    }
}
