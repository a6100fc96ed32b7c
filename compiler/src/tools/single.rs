//! A tool that is one operation.

use std::collections::HashSet;

use tenon_bundle::{
    Assignment, Entry, Pagination, Paging, Plan, Shape, ShapeId, Shapes, Supply, Target, Type,
    Work, text::folded,
};

use super::{
    BuiltTool, ToolBuilder,
    arguments::{OfferedArgument, Offers},
    inputs,
    tool::ToolDraft,
};
use crate::{
    config::keys::ToolConfig,
    diagnostics::Trail,
    ir::{AddShape, Operation},
    names::is_safe_key,
    prose::sentences,
};

/// How many of an optional body's required fields the description names.
const NEEDED_SHOWN: usize = 20;

impl<'a> ToolBuilder<'a> {
    pub(super) fn single(
        &mut self,
        name: &str,
        operation: &'a Operation,
        config: &ToolConfig,
        at: Trail<'_>,
    ) -> BuiltTool<'a> {
        let identity = config.identity.as_deref();
        let call = self.call(name, operation, identity, config.effect, at);
        let mut offers = self.mapped(operation, config, at);
        self.offer_extras(&mut offers, config, at);
        let envelope = self.envelope(operation, config.response.as_ref(), at);
        let mut data = envelope.data;
        let paging = self.paged(operation, config, &mut data, &mut offers, at);
        let mut assignments = self.assignments(operation, &config.fixed, &config.with, None, at);
        self.bind_variables(&call, &offers, &mut assignments, at);

        let mut supplied: Vec<Target> = Vec::new();
        supplied.extend(assignments.iter().map(|assignment| assignment.to.clone()));
        if let Some(paging) = &paging {
            supplied.extend(paging.param.clone());
        }
        let mut reserved = self.reserved(operation, config, &supplied, &offers, at);
        supplied.extend(offers.targets().cloned());
        if !config.only_mapped {
            supplied.extend(self.offer_unmapped(operation, &supplied, &reserved, &mut offers));
        }
        self.offer_fields(operation, config, &mut offers);
        self.settle_read_only(operation, config, &mut offers, &mut reserved);
        if config.only_mapped || !config.hide.is_empty() {
            self.report_unsupplied(operation, &supplied, at);
        }
        if !config.with.is_empty() {
            self.check_with(&assignments, &offers, at);
        }

        let mut step = self.step(&call, &offers, assignments);
        step.response = envelope.rules;
        let mut plan = Plan::new(Work::Call {
            step: Box::new(step),
            pages: paging.map(Box::new).map(Pagination::Stated),
        });
        plan.needed_with_body = self.needed_with_body(operation, &offers);
        plan.open_body = !config.only_mapped && inputs::has_open_body(operation, self.shapes);
        plan.reserved = reserved;
        plan.must_find = self.lookup(config, &offers, at).map(Box::new);

        let mut entry = Entry::new(name, call.label.as_str().into(), call.effect);
        entry.operation_id = call.operation_id().filter(|id| id != name);
        entry.summary.clone_from(&operation.summary);
        entry.idempotent |= identity.is_none() && operation.is_idempotent();
        entry.tag = operation.tags.first().cloned().unwrap_or_default();
        let note = self.tell_needed(operation, &plan.needed_with_body, &mut offers);
        let draft = ToolDraft {
            operation,
            entry,
            description: sentences([operation.description.as_str(), &note]),
            offers,
            plan,
            data: data.into(),
        };
        self.finish(draft, config, at)
    }

    /// The tool's paging, if any. It adds the `cursor` argument, and `data` becomes one item.
    fn paged(
        &mut self,
        operation: &Operation,
        config: &ToolConfig,
        data: &mut Option<ShapeId>,
        offers: &mut Offers,
        at: Trail<'_>,
    ) -> Option<Paging> {
        let at = at.key("paginate");
        let own = config.paginate.as_ref();
        let paginate = own.or(self.protocol_paging(operation, config))?;
        let (paging, item) = self.paging(operation, paginate, *data, at)?;
        *data = item;
        let cursor = Shape::of_type(Type::String)
            .described("The `next_cursor` of the last result. Leave it out at first.");
        let cursor = OfferedArgument::optional(self.shapes.add(cursor));
        self.offer_named(offers, "cursor", cursor, at);
        Some(paging)
    }

    /// Every target that an argument under its default name must not reach.
    fn reserved(
        &mut self,
        operation: &Operation,
        config: &ToolConfig,
        supplied: &[Target],
        offers: &Offers,
        at: Trail<'_>,
    ) -> Vec<Target> {
        let mut reserved = Vec::new();
        for (index, text) in config.hide.iter().enumerate() {
            if let Some(hidden) = self.input(operation, text, at.key("hide").index(index)) {
                reserved.push(hidden.target);
            }
        }
        reserved.extend_from_slice(supplied);
        for (argument, offer) in &offers.0 {
            if let Some(target) = &offer.to
                && reserved.iter().any(|other| other.contains(target))
            {
                let at = at.key("input_mapping").key(argument);
                self.conflict(target, "`fixed`, `with`, `hide` or `paginate`", at);
            }
        }
        reserved.extend(offers.targets().cloned());
        reserved.extend_from_slice(&self.credentials);
        reserved.iter().map(inputs::taken_with).collect()
    }

    /// Offers the inputs that nothing else takes, under their default names. Gives their targets.
    fn offer_unmapped(
        &mut self,
        operation: &Operation,
        supplied: &[Target],
        reserved: &[Target],
        offers: &mut Offers,
    ) -> Vec<Target> {
        let body_in_use = supplied.iter().any(Target::is_in_body);
        let mut all = inputs::flattened(operation, self.shapes, body_in_use);
        if self.is_declared(operation) {
            // A body that nothing describes is offered whole only until the tool says what is in it.
            let is_the_tools =
                |target: &Target| !self.manifest.fixed.iter().any(|(to, _)| to == target);
            if supplied
                .iter()
                .any(|target| target.is_in_body() && is_the_tools(target))
            {
                all.retain(|input| !input.target.is_in_body());
            }
        }
        let rest = inputs::remainder(all, reserved, self.shapes);
        let targets = rest.iter().map(|input| input.target.clone()).collect();
        self.offer_rest(offers, rest);
        targets
    }

    /// An update sends back the record that was read. Its version is offered; a PUT also takes its
    /// other read-only fields, unlisted. Any that remain are kept out of an open body.
    fn settle_read_only(
        &mut self,
        operation: &Operation,
        config: &ToolConfig,
        offers: &mut Offers,
        reserved: &mut Vec<Target>,
    ) {
        let taken: HashSet<Target> = reserved.iter().cloned().collect();
        let is_open = inputs::has_open_body(operation, self.shapes);
        for mut field in inputs::read_only_fields(operation, self.shapes) {
            let name = field.target.leaf().to_owned();
            let is_version = names_a_version(&name);
            let is_taken_back = match operation.method.as_str() {
                "PUT" => true,
                "PATCH" => is_version,
                _ => false,
            };
            let is_free = is_safe_key(&name)
                && !offers.0.contains_key(&name)
                && !taken.contains(&field.target);
            if config.only_mapped || !is_taken_back || !is_free {
                if is_open {
                    reserved.push(field.target);
                }
                continue;
            }
            if is_version {
                field.shape = self.shapes.derive(field.shape, |shape| {
                    shape.read_only = false;
                    shape.description =
                        sentences([shape.description.as_str(), "Send it back as it was read."]);
                });
            }
            offers.0.insert(name, field.into());
        }
    }

    /// Most specs just fail to say that a body is required, so its required fields are shown as
    /// such; the runtime still takes a call with none of them. A body that may be null is truly
    /// optional, and gets the words that this gives.
    fn tell_needed(&self, operation: &Operation, needed: &[String], offers: &mut Offers) -> String {
        let body = inputs::body_of(operation);
        if body.is_some_and(|body| self.shapes.shape(body.shape).is(Type::Null)) {
            return optional_body_note(needed);
        }
        for name in needed {
            if let Some(offer) = offers.0.get_mut(name) {
                offer.required = offer.default.is_none();
            }
        }
        String::new()
    }

    /// `with` can read every argument, and they are known only once its own targets are taken.
    fn check_with(&mut self, assignments: &[Assignment], offers: &Offers, at: Trail<'_>) {
        let scope = self.scope(vec![
            ("args", offers.shape()),
            ("vars", self.vars_shape()),
            ("session", self.session_shape()),
        ]);
        for assignment in assignments {
            if let Supply::With(expr) = &assignment.value {
                self.infer(expr, &scope, at.key("with").key(&assignment.to.to_string()));
            }
        }
    }

    /// A flat schema cannot say "if any of these, then those".
    fn needed_with_body(&self, operation: &Operation, offers: &Offers) -> Vec<String> {
        let mut needed = HashSet::new();
        if let Some(body) = inputs::body_of(operation)
            && !body.required
        {
            for field in inputs::fields_of(body, self.shapes) {
                if field.required {
                    needed.insert(field.target);
                }
            }
        }
        let mut names = Vec::new();
        for (name, offer) in &offers.0 {
            if let Some(target) = &offer.to
                && !offer.required
                && needed.contains(target)
            {
                names.push(name.clone());
            }
        }
        names
    }
}

/// Whether a field is what a server compares to see that nobody else has changed the record.
fn names_a_version(field: &str) -> bool {
    const ENDINGS: [&str; 6] = [
        "version",
        "revision",
        "etag",
        "concurrencystamp",
        "synctoken",
        "versionnumber",
    ];
    let name = folded(field);
    name == "rev" || ENDINGS.iter().any(|ending| name.ends_with(ending))
}

fn optional_body_note(needed: &[String]) -> String {
    match &needed[..needed.len().min(NEEDED_SHOWN)] {
        [] => String::new(),
        names => format!("A request with a body needs: {}.", names.join(", ")),
    }
}
