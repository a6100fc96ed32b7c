//! What every tool goes through: the check of its name, then its output, its schema and its plan.

use indexmap::IndexSet;
use serde_json::{Map, Value};
use tenon_bundle::{
    AuthMethod, Definition, Direction, Entry, Extra, Field, Mapping, Pagination, Plan, RPC, Shape,
    ShapeId, Supply, Work, json_schema,
};

use super::{BuiltTool, ToolBuilder, arguments::Offers, infer::ShapeScope, search};
use crate::{
    config::keys::{ToolConfig, Validation},
    diagnostics::{Code, Trail},
    ir::{AddShape, Operation},
    names::{self, RESERVED},
    prose::first_sentence,
};

/// A tool whose requests are settled, and whose output is not yet.
pub struct ToolDraft<'a> {
    /// The operation that search knows it by.
    pub operation: &'a Operation,
    pub entry: Entry,
    /// For a tool that has no description of its own.
    pub description: String,
    pub offers: Offers,
    /// Its arguments and all that concerns its output are still to be set.
    pub plan: Plan,
    /// What `output_mapping` sees.
    pub data: ShapeScope,
}

impl<'a> ToolBuilder<'a> {
    /// A tool of connector.yaml; nothing if it has a fault that leaves no tool to check further.
    pub(super) fn named_tool(
        &mut self,
        name: &str,
        config: &ToolConfig,
        at: Trail<'_>,
    ) -> Option<BuiltTool<'a>> {
        self.check_name(name, at);
        self.report_unread_inputs(config, at);
        if config.script.is_some() || !config.uses.is_empty() {
            return self.scripted(name, config, at);
        }
        if let Some(sql) = &config.sql {
            return self.with_statement(name, sql, config, at);
        }
        if config.document.is_some() {
            return self.with_document(name, config, at);
        }
        match &config.operation {
            Some(operation) if config.steps.is_empty() => {
                let index = self.find(operation, at.key("operation"))?;
                let mut tool = self.single(name, &self.operations[index], config, at);
                // A rule names a remote procedure by its method, whichever tool calls it.
                let is_remote = config.identity.is_some() || tool.operation.method == RPC;
                let raw_name = self.names.get(index).cloned();
                tool.entry.raw_name = raw_name.filter(|raw| raw != name && !is_remote);
                Some(tool)
            }
            None if !config.steps.is_empty() => self.stepped(name, config, at),
            _ => {
                let message = "a tool needs one of `operation` and `steps`";
                self.report(
                    Code::InvalidValue,
                    at,
                    message,
                    "add `operation: GET /path`",
                );
                None
            }
        }
    }

    fn check_name(&self, name: &str, at: Trail<'_>) {
        let is_portable =
            names::is_safe_key(name) && !name.contains('.') && name.len() <= names::MAX_TOOL_NAME;
        if RESERVED.contains(&name) {
            let message = format!("`{name}` is one of Tenon's own tools");
            self.report(Code::InvalidValue, at, message, "choose another name");
        } else if !is_portable {
            let message = format!("clients refuse the tool name `{name}`");
            let hint = "use up to 40 ASCII letters, digits, `_` and `-`";
            self.report(Code::InvalidValue, at, message, hint);
        }
    }

    /// A tool that brings its own GraphQL document.
    fn with_document(
        &mut self,
        name: &str,
        config: &ToolConfig,
        at: Trail<'_>,
    ) -> Option<BuiltTool<'a>> {
        match self.written.get(name) {
            Some(operation) if config.operation.is_none() && config.steps.is_empty() => {
                Some(self.single(name, operation.as_ref()?, config, at))
            }
            _ => {
                let message = "`document` needs a GraphQL spec, and no `operation` or `steps`";
                let hint = "keep one of the three";
                self.report(Code::InvalidValue, at.key("document"), message, hint);
                None
            }
        }
    }

    /// What expressions see as `vars`.
    pub(super) fn vars_shape(&self) -> Shape {
        let mut fields = Vec::new();
        for name in self.config.vars.keys() {
            fields.push(Field::optional(name, ShapeId::ANYTHING));
        }
        Shape::object(fields)
    }

    /// What expressions see as `session`.
    pub(super) fn session_shape(&self) -> Shape {
        let methods = self.manifest.auth.iter();
        let names: IndexSet<_> = methods.flat_map(AuthMethod::captures).collect();
        let field = |name: &String| Field::optional(name, ShapeId::ANYTHING);
        Shape::object(names.into_iter().map(field).collect())
    }

    /// Settles the output, the schemas and the description.
    pub(super) fn finish(
        &mut self,
        draft: ToolDraft<'a>,
        config: &ToolConfig,
        at: Trail<'_>,
    ) -> BuiltTool<'a> {
        let mut plan = draft.plan;
        self.plan_output(&mut plan, draft.data, config, at);
        let mut input = draft.offers.shape();
        if !plan.open_body {
            input.extra = Extra::Refused;
        }
        plan.input = self.shapes.add(input);
        plan.arguments = draft.offers.into_arguments();
        plan.guidance = config.guidance.trim().to_owned();
        plan.timeout = config.timeout;
        plan.reads_session = !self.session_shape().fields.is_empty() && mentions_session(&plan);
        plan.loose_validation = config.validation.unwrap_or(self.validation) == Validation::Loose;
        plan.excluded_routes = self.withheld.reached_by(plan.steps());
        if let Some(inferred) = super::paging::infer(&plan, self.shapes)
            && let Work::Call { pages, .. } = &mut plan.work
        {
            *pages = Some(Pagination::Inferred(inferred));
        }

        let mut entry = draft.entry;
        entry.is_free_form = plan.steps().any(|step| step.request.is_free_form());
        let mut description = draft.description;
        if let Some(own) = &config.description {
            description = own.trim().to_owned();
            entry.summary = first_sentence(&description);
        }
        if description.is_empty() {
            description = entry.operation.to_string();
        }
        let definition = Definition {
            description,
            input_schema: self.input_schema(plan.input),
            output_schema: config.output_schema.then(|| self.output_schema(&plan)),
        };
        BuiltTool {
            search_details: search::details(self.shapes, plan.input, plan.result),
            entry,
            definition,
            plan,
            operation: draft.operation,
        }
    }

    fn input_schema(&self, input: ShapeId) -> Map<String, Value> {
        let mut schema = json_schema(self.shapes, input, Direction::Request);
        schema.entry("properties").or_insert(Map::new().into());
        schema
    }

    /// Sets the plan's mapping and template, and the shape of what they give.
    fn plan_output(
        &mut self,
        plan: &mut Plan,
        data: ShapeScope,
        config: &ToolConfig,
        at: Trail<'_>,
    ) {
        let has_steps = !config.steps.is_empty();
        if !has_steps {
            plan.result = data.root;
        }
        if !config.output_mapping.is_null()
            && let Some((mapping, shape)) =
                self.mapping(&config.output_mapping, &data, at.key("output_mapping"))
        {
            plan.mapping = Some(mapping);
            plan.result = shape;
        }
        if plan.paging().is_some() {
            plan.result = Some(self.page_shape(plan.result));
        }
        let Some(text) = &config.output_template else {
            return;
        };
        let at = at.key("output_template");
        let Some(template) = self.syntax.free_template(text, at) else {
            return;
        };
        let mut mapped = ShapeScope::from(plan.result.take());
        if let Some(Mapping::Fields(_)) = plan.mapping {
            mapped.closed.extend(mapped.root);
        }
        // With steps, a template sees them beside the mapped keys, so either may hold a path.
        if !has_steps {
            self.check_template(&template, &mapped, at);
        } else if plan.mapping.is_none() {
            self.check_template(&template, &data, at);
        }
        plan.template = Some(template);
    }
}

/// A wrong yes costs only a look at the login.
fn mentions_session(plan: &Plan) -> bool {
    let lookup = plan.must_find.iter().map(|lookup| &lookup.step);
    let mut assignments = plan
        .steps()
        .chain(lookup)
        .flat_map(|step| &step.assignments);
    plan.script()
        .is_some_and(|script| script.code.contains("session"))
        || assignments.any(
            |it| matches!(&it.value, Supply::With(expr) if expr.field_names().contains(&"session")),
        )
}
