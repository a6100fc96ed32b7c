//! One call to an operation: what the connector supplies, and whether anything required is left.

use indexmap::IndexMap;
use serde_json::Value;
use tenon_bundle::{Assignment, JsonTemplate, Request, Shapes, Supply, Target, Template, Type};

use super::{Builder, infer::Scope, inputs};
use crate::{
    diagnostics::{Code, Trail},
    ir::{Input, Operation},
};

impl Builder<'_> {
    /// The input that `text` names in the operation.
    pub(super) fn input(&self, operation: &Operation, text: &str, at: Trail<'_>) -> Option<Input> {
        let target = self.syntax.target(text, at)?;
        let found = inputs::resolve(operation, &target, self.shapes);
        self.syntax.diagnostics.ok(found.map_err(|mut hint| {
            if !hint.ends_with('?') {
                hint += "; a target that the spec omits goes in the connector's own `fixed`, or has a `schema` under `input_mapping`";
            }
            Code::UnknownTarget.at(at, format!("`{}` has no input `{target}`", operation.label)).hint(hint)
        }))
    }

    /// The connector's `fixed`, then the owner's `fixed` and `with`. `at` is the tool or the step.
    pub(super) fn assignments(
        &mut self,
        operation: &Operation,
        fixed: &IndexMap<String, Value>,
        with: &IndexMap<String, String>,
        scope: Option<&Scope>,
        at: Trail<'_>,
    ) -> Vec<Assignment> {
        let mut assignments = Vec::new();
        for (target, value) in &self.manifest.fixed {
            let body = inputs::body_of(operation).map(|body| self.shapes.shape(body.shape));
            // A message or a document has no room for a field that it does not declare.
            let takes_fields = matches!(operation.request, Request::Http(_))
                && body.is_some_and(|body| body.types.is_empty() || body.is(Type::Object));
            match (inputs::resolve(operation, target, self.shapes), target) {
                (Ok(input), _) => assignments.push(self.fixed(input, value.clone())),
                (Err(_), Target::Body(_)) if !takes_fields => {}
                (Err(_), Target::Parameter(tenon_bundle::Location::Path, _)) => {}
                (Err(_), _) => assignments.push(Assignment {
                    to: target.clone(),
                    value: Supply::Fixed(value.clone()),
                    required: false,
                }),
            }
        }
        for (text, value) in fixed {
            let at = at.key("fixed").key(text);
            // The connector's own `fixed` declares its target for every tool.
            let declared = text
                .parse::<Target>()
                .ok()
                .filter(|target| self.manifest.fixed.iter().any(|(own, _)| own == target));
            let Some(value) = self.syntax.json_template(value, at) else {
                continue;
            };
            match declared.filter(|target| inputs::resolve(operation, target, self.shapes).is_err())
            {
                Some(to) => assignments.push(Assignment {
                    to,
                    value: Supply::Fixed(value),
                    required: false,
                }),
                None => {
                    let input = self
                        .input(operation, text, at)
                        .inspect(|input| self.report_unfit_fixed(&value, input.shape, at));
                    assignments.extend(input.map(|input| self.fixed(input, value)));
                }
            }
        }
        for (text, source) in with {
            let at = at.key("with").key(text);
            let (Some(input), Some(expr)) = (
                self.input(operation, text, at),
                self.syntax.expr(source, at),
            ) else {
                continue;
            };
            if fixed.contains_key(text) {
                self.conflict(&input.target, "`fixed`", at);
            }
            if let Some(scope) = scope {
                self.infer(&expr, scope, at);
            }
            assignments.push(Assignment {
                to: input.target,
                value: Supply::With(expr),
                required: input.required,
            });
        }
        // A value that is overridden must not ask for its variables.
        let overridden = |index: usize| {
            assignments[index + 1..]
                .iter()
                .any(|later| later.to == assignments[index].to)
        };
        (0..assignments.len())
            .filter(|index| !overridden(*index))
            .map(|index| assignments[index].clone())
            .collect()
    }

    /// YAML and templates do not know the type that the API wants; the spec does.
    fn fixed(&self, input: Input, value: JsonTemplate) -> Assignment {
        let shape = self.shapes.shape(input.shape);
        let wants_scalar = [Type::Integer, Type::Number, Type::Boolean]
            .iter()
            .any(|kind| shape.is(*kind));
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

    pub(super) fn conflict(&self, target: &Target, other: &str, at: Trail<'_>) {
        let fault = Code::ConflictingTarget.at(at, format!("`{target}` is also set by {other}"));
        self.syntax
            .diagnostics
            .push(fault.hint("a target takes one value; remove one of the two"));
    }

    /// Reports each required input that neither a login nor one of `supplied` sets.
    pub(super) fn report_unsupplied(
        &self,
        operation: &Operation,
        supplied: &[Target],
        at: Trail<'_>,
    ) {
        let mut pending = operation.inputs.clone();
        while let Some(input) = pending.pop() {
            if supplied
                .iter()
                .chain(&self.credentials)
                .any(|target| target.contains(&input.target))
            {
                continue;
            }
            let in_part = supplied.iter().any(|target| input.target.contains(target));
            let fields = inputs::fields_of(&input, self.shapes);
            if in_part
                || (input.required
                    && input.target == Target::Body(Vec::new())
                    && !self.shapes.shape(input.shape).fields.is_empty())
            {
                pending.extend(fields);
            } else if input.required {
                let fault = Code::MissingInput.at(
                    at,
                    format!(
                        "`{}` needs `{}`, and nothing supplies it",
                        operation.label, input.target
                    ),
                );
                self.syntax.diagnostics.push(
                    fault.hint("give it a value under `fixed` or `with`, or let the model set it"),
                );
            }
        }
    }
}
