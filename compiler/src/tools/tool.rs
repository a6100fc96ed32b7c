//! What every tool goes through: the check of its name, then its output, its schema and its plan.

use serde_json::Map;
use tenon_bundle::{
    Definition, Direction, Entry, Extra, Field, Mapping, Paging, Plan, Shape, ShapeId, Step,
    Target, json_schema,
};

use super::{Builder, Tool, arguments::Offers, infer::Scope};
use crate::{
    config::keys::{ToolConfig, Validation},
    diagnostics::{Code, Trail},
    ir::{AddShape, Operation},
    names::{self, RESERVED},
    prose::first_sentence,
};

/// A tool whose requests are settled, and whose output is not yet.
pub struct Draft<'a> {
    pub operation: &'a Operation,
    pub entry: Entry,
    pub description: String,
    pub offers: Offers,
    pub open_body: bool,
    pub needed_with_body: Vec<String>,
    pub reserved: Vec<Target>,
    pub steps: Vec<Step>,
    pub paging: Option<Paging>,
    /// What `output_mapping` sees.
    pub data: Scope,
}

impl<'a> Builder<'a> {
    pub(super) fn named_tool(
        &mut self,
        name: &str,
        config: &ToolConfig,
        at: Trail<'_>,
    ) -> Option<Tool<'a>> {
        let invalid = |at: Trail<'_>, message: String, hint: &str| {
            self.syntax
                .diagnostics
                .push(Code::InvalidValue.at(at, message).hint(hint))
        };
        if RESERVED.contains(&name) {
            invalid(
                at,
                format!("`{name}` is one of Tenon's own tools"),
                "choose another name",
            );
        } else if !names::is_safe_key(name)
            || name.contains('.')
            || name.len() > names::MAX_TOOL_NAME
        {
            invalid(
                at,
                format!("clients refuse the tool name `{name}`"),
                "use up to 40 ASCII letters, digits, `_` and `-`",
            );
        }
        self.report_unread_inputs(config, at);
        match (&config.operation, config.steps.is_empty()) {
            _ if config.document.is_some() => {
                let written = self
                    .written
                    .get(name)
                    .filter(|_| config.operation.is_none() && config.steps.is_empty());
                if written.is_none() {
                    let message =
                        "`document` needs a GraphQL spec, and no `operation` or `steps`".to_owned();
                    invalid(at.key("document"), message, "keep one of the three");
                }
                Some(self.single(name, written?.as_ref()?, config, at))
            }
            (Some(operation), true) => {
                let index = self.find(operation, at.key("operation"))?;
                Some(self.single(name, &self.operations[index], config, at))
            }
            (None, false) => self.stepped(name, config, at),
            _ => {
                invalid(
                    at,
                    "a tool needs one of `operation` and `steps`".to_owned(),
                    "add `operation: GET /path`",
                );
                None
            }
        }
    }

    pub(super) fn vars_shape(&self) -> Shape {
        let anything = ShapeId::ANYTHING;
        Shape::object(
            self.config
                .vars
                .keys()
                .map(|name| Field {
                    name: name.clone(),
                    shape: anything,
                    required: false,
                })
                .collect(),
        )
    }

    pub(super) fn finish(
        &mut self,
        mut draft: Draft<'a>,
        config: &ToolConfig,
        at: Trail<'_>,
    ) -> Tool<'a> {
        let has_steps = !config.steps.is_empty();
        let written = Some(&config.output_mapping).filter(|written| !written.is_null());
        let (mapping, mut result) = match written
            .and_then(|written| self.mapping(written, &draft.data, at.key("output_mapping")))
        {
            Some((mapping, shape)) => (Some(mapping), shape),
            None => (None, draft.data.root.filter(|_| !has_steps)),
        };
        if draft.paging.is_some() {
            result = Some(self.page_shape(result));
        }
        let template = config
            .output_template
            .as_ref()
            .and_then(|text| self.syntax.free_template(text, at.key("output_template")));
        if let Some(template) = &template {
            let own_keys = result.filter(|_| matches!(mapping, Some(Mapping::Fields(_))));
            let scope = if has_steps && mapping.is_none() {
                draft.data
            } else {
                Scope {
                    root: result,
                    closed: own_keys.into_iter().collect(),
                }
            };
            // With steps, a template sees them beside the mapped keys, so either may hold a path.
            if !(has_steps && mapping.is_some()) {
                self.check_template(template, &scope, at.key("output_template"));
            }
            result = None;
        }
        let is_object = draft.paging.is_some() || matches!(mapping, Some(Mapping::Fields(_)));
        let output_schema = config
            .output_schema
            .then(|| self.output_schema(result.filter(|_| is_object)));

        let extra = if draft.open_body {
            Extra::Unstated
        } else {
            Extra::Refused
        };
        let input = self.shapes.add(Shape {
            extra,
            ..draft.offers.shape()
        });
        let mut input_schema = json_schema(self.shapes, input, Direction::Request);
        input_schema
            .entry("properties")
            .or_insert(Map::new().into());
        if let Some(description) = &config.description {
            draft.entry.summary = first_sentence(description.trim());
            draft.description = description.trim().to_owned();
        }
        let description = if draft.description.is_empty() {
            draft.entry.operation.clone()
        } else {
            draft.description
        };
        let plan = Plan {
            arguments: draft.offers.into_arguments(),
            open_body: draft.open_body,
            needed_with_body: draft.needed_with_body,
            reserved: draft.reserved,
            paging: draft.paging,
            guidance: config.guidance.trim().to_owned(),
            mapping,
            template,
            input,
            result,
            timeout: config.timeout,
            loose_validation: config.validation.or(self.config.validation)
                == Some(Validation::Loose),
            ..Plan::new(draft.steps)
        };
        Tool {
            search_details: super::search::details(self.shapes, input, result),
            entry: draft.entry,
            definition: Definition {
                description,
                input_schema,
                output_schema,
            },
            plan,
            operation: draft.operation,
        }
    }
}
