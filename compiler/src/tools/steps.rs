//! A tool that is several operations in turn.

use tenon_bundle::{
    Effect, Entry, Field, OperationLabel, Plan, RPC, Shape, ShapeId, Step, StepUse, Work,
};

use super::{BuiltTool, ToolBuilder, arguments::Offers, call::OperationCall, tool::ToolDraft};
use crate::{
    config::keys::{StepConfig, ToolConfig},
    diagnostics::{Code, Trail},
};

/// One step, and what the tool's entry and the later steps need to know of it.
pub(super) struct BuiltStep<'a> {
    id: String,
    call: OperationCall<'a>,
    pub step: Step,
    names: Vec<String>,
    data: Option<ShapeId>,
}

impl<'a> ToolBuilder<'a> {
    pub(super) fn stepped(
        &mut self,
        name: &str,
        config: &ToolConfig,
        at: Trail<'_>,
    ) -> Option<BuiltTool<'a>> {
        self.report_keys_of_a_single_call(config, at);
        let mut offers = Offers::default();
        self.offer_extras(&mut offers, config, at);
        let mut built = Vec::new();
        let mut done = Shape::object(Vec::new());
        for (position, step) in config.steps.iter().enumerate() {
            let at = at.key("steps").index(position);
            if done.field(&step.id).is_some() {
                let message = format!("two steps are called `{}`", step.id);
                self.report(Code::InvalidValue, at.key("id"), message, "rename one");
            }
            let mut data = ShapeId::ANYTHING;
            if let Some(step) = self.build_step(step, config, &offers, &done, at) {
                data = step.data.unwrap_or(data);
                built.push(step);
            }
            done.fields.push(Field::optional(&step.id, data));
        }
        let operation = built.last()?.call.operation;
        let mut entry = entry(name, &built, config.effect);
        entry.tag = operation.tags.first().cloned().unwrap_or_default();
        self.report_ignored_effect(config, entry.effect, at);

        let steps = built.into_iter().map(|built| (built.id, built.step));
        let mut plan = Plan::new(Work::Steps(steps.collect()));
        plan.reserved.clone_from(&self.credentials);
        let draft = ToolDraft {
            operation,
            description: entry.summary.clone(),
            entry,
            data: self.scope(vec![("args", offers.shape()), ("steps", done)]),
            offers,
            plan,
        };
        Some(self.finish(draft, config, at))
    }

    fn report_keys_of_a_single_call(&self, config: &ToolConfig, at: Trail<'_>) {
        let keys = [
            ("input_mapping", !config.input_mapping.is_empty()),
            ("fixed", !config.fixed.is_empty()),
            ("with", !config.with.is_empty()),
            ("hide", !config.hide.is_empty()),
            ("must_find", config.must_find.is_some()),
            ("paginate", config.paginate.is_some()),
            ("identity", config.identity.is_some()),
        ];
        for (key, is_given) in keys {
            if is_given {
                let message = format!("a tool with `steps` cannot have `{key}`");
                let hint = "declare `inputs`, and give each step its own `with` and `fixed`";
                self.report(Code::InvalidValue, at.key(key), message, hint);
            }
        }
    }

    /// `done` holds the data of the steps before this one.
    pub(super) fn build_step(
        &mut self,
        config: &StepConfig,
        tool: &ToolConfig,
        offers: &Offers,
        done: &Shape,
        at: Trail<'_>,
    ) -> Option<BuiltStep<'a>> {
        let index = self.find(&config.operation, at.key("operation"))?;
        let operation = &self.operations[index];
        let identity = config.identity.as_deref();
        let call = self.call(&config.id, operation, identity, config.effect, at);
        let scope = self.scope(vec![
            ("args", offers.shape()),
            ("vars", self.vars_shape()),
            ("session", self.session_shape()),
            ("steps", done.clone()),
        ]);
        let mut assignments =
            self.assignments(operation, &config.fixed, &config.with, Some(&scope), at);
        self.bind_variables(&call, offers, &mut assignments, at);
        let supplied: Vec<_> = assignments.iter().map(|given| given.to.clone()).collect();
        self.report_unsupplied(operation, &supplied, at);

        let rules = config.response.as_ref().or(tool.response.as_ref());
        let envelope = self.envelope(operation, rules, at);
        let mut step = self.step(&call, offers, assignments);
        step.response = envelope.rules;
        let names = match &call.identity {
            Some(identity) => self.with_mapped_names(identity, &call.label),
            None => self.names_of(index),
        };
        Some(BuiltStep {
            id: config.id.clone(),
            call,
            step,
            names,
            data: envelope.data,
        })
    }

    /// Every name by which the operation is, or would be, a tool. An RPC goes by its method.
    pub(super) fn names_of(&self, index: usize) -> Vec<String> {
        let operation = &self.operations[index];
        let own = if operation.method == RPC {
            &operation.path
        } else {
            &self.names[index]
        };
        self.with_mapped_names(own, &operation.label)
    }

    fn with_mapped_names(&self, own: &str, label: &str) -> Vec<String> {
        let mut names = vec![own.to_owned()];
        if let Some(mapped) = self.mapped_tools.get(label) {
            names.extend_from_slice(mapped);
        }
        names
    }
}

/// A stated effect can raise the tool's above its steps', and cannot lower it.
fn entry(name: &str, steps: &[BuiltStep<'_>], stated: Option<Effect>) -> Entry {
    let mut effect = stated.unwrap_or(Effect::Read);
    let mut labels = Vec::new();
    let mut summaries = Vec::new();
    let mut uses = Vec::new();
    for BuiltStep { call, names, .. } in steps {
        effect = effect.max(call.effect);
        labels.push(call.label.as_str());
        // With an identity, the operation's summary describes only the endpoint that all share.
        if call.operation.summary.is_empty() || call.identity.is_some() {
            summaries.push(call.label.as_str());
        } else {
            summaries.push(&call.operation.summary);
        }
        uses.push(StepUse {
            names: names.clone(),
            effect: call.effect,
            operation: Some(call.label.as_str().into()),
            operation_id: call.operation_id(),
            raw_name: None,
        });
    }
    let mut entry = Entry::new(name, OperationLabel::in_turn(labels), effect);
    entry.summary = summaries.join(", then ");
    entry.steps = uses;
    entry
}
