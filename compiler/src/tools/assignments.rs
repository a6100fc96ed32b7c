//! What the connector itself puts into a request, and whether anything required is left unset.

use std::collections::HashSet;

use indexmap::IndexMap;
use serde_json::Value;
use tenon_bundle::{
    Assignment, JsonTemplate, Location, Request, ShapeId, Shapes, Supply, Target, Template, Type,
};

use super::{ToolBuilder, declared, infer::ShapeScope, inputs};
use crate::{
    diagnostics::{Code, Trail},
    ir::{Input, Operation},
};

impl ToolBuilder<'_> {
    /// The input that `text` names in the operation.
    pub(super) fn input(
        &mut self,
        operation: &Operation,
        text: &str,
        at: Trail<'_>,
    ) -> Option<Input> {
        let target = self.syntax.target(text, at)?;
        let mut hint = match inputs::resolve(operation, &target, self.shapes) {
            Ok(input) => {
                self.report_number_as_key(&input, at);
                return Some(input);
            }
            Err(missing) => missing.hint,
        };
        if self.is_declared(operation) {
            // Only the route can give a path variable a place.
            if !matches!(target, Target::Parameter(Location::Path, _)) {
                return Some(Input {
                    shape: declared::free_shape(&target, self.shapes),
                    target,
                    required: false,
                });
            }
        } else if !hint.ends_with('?') {
            hint += "; a target that the spec omits goes in the connector's own `fixed`, or has a `schema` under `input_mapping`";
        }
        let message = format!("`{}` has no input `{target}`", operation.label);
        self.report(Code::UnknownTarget, at, message, hint);
        None
    }

    /// The connector's `fixed`, then the owner's `fixed` and `with`. `at` is the tool or the step.
    pub(super) fn assignments(
        &mut self,
        operation: &Operation,
        fixed: &IndexMap<String, Value>,
        with: &IndexMap<String, String>,
        scope: Option<&ShapeScope>,
        at: Trail<'_>,
    ) -> Vec<Assignment> {
        let mut all = self.connector_assignments(operation);
        for (text, value) in fixed {
            all.extend(self.own_fixed(operation, text, value, at.key("fixed").key(text)));
        }
        for (text, source) in with {
            let at = at.key("with").key(text);
            let input = self.input(operation, text, at);
            let expr = self.syntax.expr(source, at);
            let (Some(input), Some(expr)) = (input, expr) else {
                continue;
            };
            if fixed.contains_key(text) {
                self.conflict(&input.target, "`fixed`", at);
            }
            if let Some(scope) = scope {
                self.infer(&expr, scope, at);
            }
            all.push(Assignment {
                to: input.target,
                value: Supply::With(expr),
                required: input.required,
            });
        }
        // A value that is overridden must not ask for its variables.
        let mut kept: Vec<Assignment> = Vec::new();
        for assignment in all {
            kept.retain(|earlier| earlier.to != assignment.to);
            kept.push(assignment);
        }
        // An item goes into its list, so whatever sets a whole list comes before it.
        kept.sort_by_key(|assignment| match &assignment.to {
            Target::Body(path) if assignment.to.indexes_a_list() => path.len(),
            _ => 0,
        });
        kept
    }

    fn connector_assignments(&self, operation: &Operation) -> Vec<Assignment> {
        let mut assignments = Vec::new();
        for (target, value) in &self.manifest.fixed {
            match inputs::resolve(operation, target, self.shapes) {
                Ok(input) => assignments.push(self.fixed(input, value.clone())),
                Err(_) if self.has_room_for(operation, target) => {
                    assignments.push(undescribed(target.clone(), value.clone()));
                }
                Err(_) => {}
            }
        }
        assignments
    }

    /// Whether the request can carry a target that its spec does not have.
    fn has_room_for(&self, operation: &Operation, target: &Target) -> bool {
        if let Target::Parameter(location, _) = target {
            return *location != Location::Path;
        }
        // A message or a document has no room for a field that it does not declare.
        let (Request::Http(_), Some(body)) = (&operation.request, inputs::body_of(operation))
        else {
            return false;
        };
        let body = self.shapes.shape(body.shape);
        body.types.is_empty() || body.is(Type::Object)
    }

    /// One entry of a tool's or a step's `fixed`.
    fn own_fixed(
        &mut self,
        operation: &Operation,
        text: &str,
        value: &Value,
        at: Trail<'_>,
    ) -> Option<Assignment> {
        let value = self.syntax.json_template(value, at)?;
        // The connector's own `fixed` declares its target for every tool.
        if let Ok(target) = text.parse::<Target>()
            && self.manifest.fixed.iter().any(|(own, _)| *own == target)
            && inputs::resolve(operation, &target, self.shapes).is_err()
        {
            return Some(undescribed(target, value));
        }
        let input = self.input(operation, text, at)?;
        self.report_unfit_fixed(&value, input.shape, at);
        Some(self.fixed(input, value))
    }

    /// YAML and templates do not know the type that the API wants; the spec does.
    fn fixed(&self, input: Input, value: JsonTemplate) -> Assignment {
        let shape = self.shapes.shape(input.shape);
        let wants_scalar =
            shape.is(Type::Integer) || shape.is(Type::Number) || shape.is(Type::Boolean);
        let value = match value {
            JsonTemplate::Text(text) if wants_scalar && !shape.is(Type::String) => {
                Supply::Scalar(text)
            }
            JsonTemplate::Number(number) if shape.is(Type::String) && !wants_scalar => {
                Supply::Fixed(JsonTemplate::Text(Template::literal(number.as_str())))
            }
            other => Supply::Fixed(other),
        };
        Assignment {
            to: input.target,
            value,
            required: input.required,
        }
    }

    /// `body.params.1` makes an object with the key "1", where a list's item is almost surely meant.
    fn report_number_as_key(&self, input: &Input, at: Trail<'_>) {
        let Some(keys) = input.target.body_keys() else {
            return;
        };
        let number = keys.iter().find(|key| key.parse::<u8>().is_ok());
        if let Some(number) = number
            && input.shape == ShapeId::ANYTHING
        {
            let message = format!("`.{number}` names a field of an object, not an item of a list");
            let hint = format!("for an item, write `[{number}]`, as in `body.params[{number}]`");
            self.report(Code::SuspectMapping, at, message, hint);
        }
    }

    pub(super) fn conflict(&self, target: &Target, other: &str, at: Trail<'_>) {
        let message = format!("`{target}` is also set by {other}");
        let hint = "a target takes one value; remove one of the two";
        self.report(Code::ConflictingTarget, at, message, hint);
    }

    /// Reports each required input that neither a login nor one of `supplied` sets.
    pub(super) fn report_unsupplied(
        &self,
        operation: &Operation,
        supplied: &[Target],
        at: Trail<'_>,
    ) {
        let set_whole: HashSet<_> = supplied.iter().chain(&self.credentials).collect();
        let mut set_in_part = HashSet::new();
        for target in supplied {
            set_in_part.extend(inputs::ancestors(target));
        }
        let mut pending = operation.inputs.clone();
        while let Some(input) = pending.pop() {
            if set_whole.contains(&input.target) {
                continue;
            }
            let is_required_object = input.required
                && input.target == Target::Body(Vec::new())
                && !self.shapes.shape(input.shape).fields.is_empty();
            if is_required_object || set_in_part.contains(&input.target) {
                pending.extend(inputs::fields_of(&input, self.shapes));
            } else if input.required {
                let label = &operation.label;
                let message = format!(
                    "`{label}` needs `{}`, and nothing supplies it",
                    input.target
                );
                let hint = "give it a value under `fixed` or `with`, or let the model set it";
                self.report(Code::MissingInput, at, message, hint);
            }
        }
    }
}

fn undescribed(to: Target, value: JsonTemplate) -> Assignment {
    Assignment {
        to,
        value: Supply::Fixed(value),
        required: false,
    }
}
