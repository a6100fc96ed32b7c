//! A tool that is several operations in turn.

use tenon_bundle::{Effect, Entry, Field, Shape, ShapeId, Step, StepUse};

use super::{Builder, Tool, arguments::Offers, tool::Draft};
use crate::{
    config::keys::ToolConfig,
    diagnostics::{Code, Trail},
    ir::Operation,
};

impl<'a> Builder<'a> {
    pub(super) fn stepped(
        &mut self,
        name: &str,
        config: &ToolConfig,
        at: Trail<'_>,
    ) -> Option<Tool<'a>> {
        let misplaced = [
            ("input_mapping", !config.input_mapping.is_empty()),
            ("fixed", !config.fixed.is_empty()),
            ("with", !config.with.is_empty()),
            ("hide", !config.hide.is_empty()),
            ("paginate", config.paginate.is_some()),
        ];
        for (key, _) in misplaced.iter().filter(|(_, given)| *given) {
            let fault = Code::InvalidValue.at(
                at.key(key),
                format!("a tool with `steps` cannot have `{key}`"),
            );
            self.syntax.diagnostics.push(
                fault.hint("declare `inputs`, and give each step its own `with` and `fixed`"),
            );
        }
        let mut offers = Offers::default();
        self.offer_extras(&mut offers, config, at);
        let (mut steps, mut uses, mut operations, mut done) = (
            Vec::new(),
            Vec::new(),
            Vec::new(),
            Shape::object(Vec::new()),
        );
        for (position, step) in config.steps.iter().enumerate() {
            let at = at.key("steps").index(position);
            if done.field(&step.id).is_some() {
                self.syntax.diagnostics.push(
                    Code::InvalidValue
                        .at(at.key("id"), format!("two steps are called `{}`", step.id))
                        .hint("rename one"),
                );
            }
            let mut data = None;
            if let Some(index) = self.find(&step.operation, at.key("operation")) {
                let operation = &self.operations[index];
                let scope = self.scope(vec![
                    ("args", offers.shape()),
                    ("vars", self.vars_shape()),
                    ("steps", done.clone()),
                ]);
                let assignments =
                    self.assignments(operation, &step.fixed, &step.with, Some(&scope), at);
                self.report_unsupplied(
                    operation,
                    &assignments
                        .iter()
                        .map(|given| given.to.clone())
                        .collect::<Vec<_>>(),
                    at,
                );
                let (response, shape) = self.envelope(
                    operation,
                    step.response.as_ref().or(config.response.as_ref()),
                    at,
                );
                let effect = step.effect.unwrap_or(operation.effect);
                steps.push(Step {
                    id: Some(step.id.clone()),
                    effect,
                    request: operation.request.clone(),
                    assignments,
                    response,
                    identity: None,
                });
                uses.push(StepUse {
                    names: self.names_of(index),
                    effect,
                });
                operations.push(operation);
                data = shape;
            }
            done.fields.push(Field {
                name: step.id.clone(),
                shape: data.unwrap_or(ShapeId::ANYTHING),
                required: false,
            });
        }
        let last = *operations.last()?;
        let strongest = steps
            .iter()
            .map(|step| step.effect)
            .chain(config.effect)
            .max()?;
        self.report_ignored_effect(config, strongest, at);
        let words = |part: fn(&Operation) -> &str, joint| {
            operations
                .iter()
                .map(|operation| part(operation))
                .collect::<Vec<_>>()
                .join(joint)
        };
        let entry = Entry {
            name: name.to_owned(),
            operation: words(|operation| &operation.label, ", "),
            summary: words(|operation| &operation.summary, ", then "),
            effect: strongest,
            idempotent: strongest == Effect::Read,
            tag: last.tags.first().cloned().unwrap_or_default(),
            steps: uses,
            mapped_as: Vec::new(),
        };
        let data = self.scope(vec![("args", offers.shape()), ("steps", done)]);
        let (description, reserved) = (entry.summary.clone(), self.credentials.clone());
        Some(self.finish(
            Draft {
                operation: last,
                entry,
                description,
                offers,
                open_body: false,
                needed_with_body: Vec::new(),
                reserved,
                steps,
                paging: None,
                data,
            },
            config,
            at,
        ))
    }

    /// Every name by which the operation is, or would be, a tool.
    fn names_of(&self, index: usize) -> Vec<String> {
        let operation = &self.operations[index];
        let is_it = |written: &str| {
            [
                Some(&operation.label),
                operation.id.as_ref(),
                Some(&self.names[index]),
            ]
            .into_iter()
            .flatten()
            .any(|own| own.eq_ignore_ascii_case(written.trim()))
        };
        let mapped = self
            .config
            .tools
            .iter()
            .filter(|(_, tool)| tool.operation.as_deref().is_some_and(is_it));
        std::iter::once(&self.names[index])
            .chain(mapped.map(|(name, _)| name))
            .cloned()
            .collect()
    }
}
