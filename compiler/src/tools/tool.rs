//! Puts one tool together, from one operation or from several steps.

use serde_json::Map;
use tenon_bundle::{
    Body, BodyFormat, Definition, Direction, Effect, Entry, Extra, Field, Mapping, Paging, Plan, Request,
    Shape, ShapeId, Step, StepUse, Target, Type, json_schema,
};

use super::{
    Builder, Tool,
    arguments::{Offer, Offers},
    infer::Scope,
    inputs,
};
use crate::{
    api::{AddShape, Operation},
    connector::config::ToolConfig,
    diagnostics::{Code, Trail},
    names::{self, RESERVED},
    prose::{first_sentence, sentences},
};

/// A tool whose requests are settled, and whose output is not yet.
struct Draft<'a> {
    operation: &'a Operation,
    entry: Entry,
    description: String,
    offers: Offers,
    open_body: bool,
    needed_with_body: Vec<String>,
    reserved: Vec<Target>,
    steps: Vec<Step>,
    paging: Option<Paging>,
    /// What `output_mapping` sees.
    data: Scope,
}

impl<'a> Builder<'a> {
    pub(super) fn named_tool(&mut self, name: &str, config: &ToolConfig, at: Trail<'_>) -> Option<Tool<'a>> {
        let invalid = |at: Trail<'_>, message: String, hint: &str| {
            self.syntax.diagnostics.push(Code::InvalidValue.at(at, message).hint(hint))
        };
        if RESERVED.contains(&name) {
            invalid(at, format!("`{name}` is one of Tenon's own tools"), "choose another name");
        } else if !names::is_safe_key(name) || name.contains('.') || name.len() > names::MAX_TOOL_NAME {
            invalid(
                at,
                format!("clients refuse the tool name `{name}`"),
                "use up to 40 ASCII letters, digits, `_` and `-`",
            );
        }
        match (&config.operation, config.steps.is_empty()) {
            _ if config.document.is_some() => {
                let written =
                    self.written.get(name).filter(|_| config.operation.is_none() && config.steps.is_empty());
                if written.is_none() {
                    let message = "`document` needs a GraphQL spec, and no `operation` or `steps`".to_owned();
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

    pub(super) fn single(
        &mut self,
        name: &str,
        operation: &'a Operation,
        config: &ToolConfig,
        at: Trail<'_>,
    ) -> Tool<'a> {
        let mut offers = self.mapped(operation, config, at);
        self.offer_extras(&mut offers, config, at);
        let (response, mut data) = self.envelope(operation, config.response.as_ref(), at);
        let paging = config
            .paginate
            .as_ref()
            .or(self.protocol_paging(operation, config))
            .and_then(|paginate| self.paging(operation, paginate, data, at.key("paginate")));
        let paging = paging.map(|(paging, item)| {
            data = item;
            let shape = self.shapes.add(
                Shape::of_type(Type::String)
                    .described("The `next_cursor` of the last result. Leave it out at first."),
            );
            self.offer_named(
                &mut offers,
                "cursor",
                Offer { to: None, shape, required: false, default: None, multi_segment: false },
                at.key("paginate"),
            );
            paging
        });

        let assignments = self.assignments(operation, &config.fixed, &config.with, None, at);
        let mut supplied: Vec<_> = assignments.iter().map(|assignment| assignment.to.clone()).collect();
        supplied.extend(paging.as_ref().and_then(|paging| paging.param.clone()));
        let hidden = config
            .hide
            .iter()
            .enumerate()
            .filter_map(|(index, text)| self.input(operation, text, at.key("hide").index(index)));
        let mut reserved: Vec<_> = hidden.map(|input| input.target).chain(supplied.iter().cloned()).collect();
        for (argument, target) in offers.0.iter().filter_map(|(name, offer)| Some((name, offer.to.as_ref()?)))
        {
            if reserved.iter().any(|other| other.contains(target)) {
                self.conflict(
                    target,
                    "`fixed`, `with`, `hide` or `paginate`",
                    at.key("input_mapping").key(argument),
                );
            }
        }
        supplied.extend(offers.targets());
        reserved.extend(offers.targets().chain(self.credentials.iter().cloned()));

        if !config.only_mapped {
            let body_in_use = supplied.iter().any(|target| matches!(target, Target::Body(_)));
            let all = inputs::flattened(operation, self.shapes, body_in_use).into_iter();
            let rest: Vec<_> =
                all.filter_map(|input| inputs::remainder(input, &reserved, self.shapes)).collect();
            supplied.extend(rest.iter().map(|input| input.target.clone()));
            self.offer_rest(&mut offers, rest);
        }
        if config.only_mapped || !config.hide.is_empty() {
            self.report_unsupplied(operation, &supplied, at);
        }
        if !config.with.is_empty() {
            self.check_with(&assignments, &offers, at);
        }

        let effect = config.effect.unwrap_or(operation.effect);
        let needed_with_body = self.needed_with_body(operation, &offers);
        let draft = Draft {
            operation,
            entry: Entry {
                name: name.to_owned(),
                operation: operation.label.clone(),
                summary: operation.summary.clone(),
                effect,
                idempotent: effect == Effect::Read || operation.is_idempotent(),
                tag: operation.tags.first().cloned().unwrap_or_default(),
                steps: Vec::new(),
            },
            description: sentences([operation.description.as_str(), &optional_body_note(&needed_with_body)]),
            needed_with_body,
            open_body: !config.only_mapped && inputs::has_open_body(operation, self.shapes),
            steps: vec![Step {
                id: None,
                effect,
                request: request_for(operation, &offers),
                assignments,
                response,
            }],
            data: data.into(),
            offers,
            reserved,
            paging,
        };
        self.finish(draft, config, at)
    }

    /// `with` can read every argument, and they are known only once its own targets are taken.
    fn check_with(&mut self, assignments: &[tenon_bundle::Assignment], offers: &Offers, at: Trail<'_>) {
        let scope = self.scope(vec![("args", offers.shape()), ("vars", self.vars_shape())]);
        for assignment in assignments {
            if let tenon_bundle::Supply::With(expr) = &assignment.value {
                self.infer(expr, &scope, at.key("with").key(&assignment.to.to_string()));
            }
        }
    }

    fn vars_shape(&self) -> Shape {
        let anything = ShapeId::ANYTHING;
        Shape::object(
            self.config
                .vars
                .keys()
                .map(|name| Field { name: name.clone(), shape: anything, required: false })
                .collect(),
        )
    }

    /// A flat schema cannot say "if any of these, then those".
    fn needed_with_body(&self, operation: &Operation, offers: &Offers) -> Vec<String> {
        let Some(body) = inputs::body_of(operation).filter(|body| !body.required) else {
            return Vec::new();
        };
        let needed: Vec<_> =
            inputs::fields_of(body, self.shapes).into_iter().filter(|field| field.required).collect();
        let named = offers.0.iter().filter(|(_, offer)| {
            !offer.required && needed.iter().any(|field| offer.to.as_ref() == Some(&field.target))
        });
        named.map(|(name, _)| name.clone()).collect()
    }

    fn stepped(&mut self, name: &str, config: &ToolConfig, at: Trail<'_>) -> Option<Tool<'a>> {
        let misplaced = [
            ("input_mapping", !config.input_mapping.is_empty()),
            ("fixed", !config.fixed.is_empty()),
            ("with", !config.with.is_empty()),
            ("hide", !config.hide.is_empty()),
            ("paginate", config.paginate.is_some()),
        ];
        for (key, _) in misplaced.iter().filter(|(_, given)| *given) {
            let fault =
                Code::InvalidValue.at(at.key(key), format!("a tool with `steps` cannot have `{key}`"));
            self.syntax
                .diagnostics
                .push(fault.hint("declare `inputs`, and give each step its own `with` and `fixed`"));
        }
        let mut offers = Offers::default();
        self.offer_extras(&mut offers, config, at);
        let (mut steps, mut uses, mut operations, mut done) =
            (Vec::new(), Vec::new(), Vec::new(), Shape::object(Vec::new()));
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
                let assignments = self.assignments(operation, &step.fixed, &step.with, Some(&scope), at);
                self.report_unsupplied(
                    operation,
                    &assignments.iter().map(|given| given.to.clone()).collect::<Vec<_>>(),
                    at,
                );
                let (response, shape) =
                    self.envelope(operation, step.response.as_ref().or(config.response.as_ref()), at);
                let effect =
                    step.effect.unwrap_or(operation.effect.min(config.effect.unwrap_or(Effect::Destructive)));
                steps.push(Step {
                    id: Some(step.id.clone()),
                    effect,
                    request: operation.request.clone(),
                    assignments,
                    response,
                });
                uses.push(StepUse { names: self.names_of(index), effect });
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
        let strongest = steps.iter().map(|step| step.effect).chain(config.effect).max()?;
        let words = |part: fn(&Operation) -> &str, joint| {
            operations.iter().map(|operation| part(operation)).collect::<Vec<_>>().join(joint)
        };
        let entry = Entry {
            name: name.to_owned(),
            operation: words(|operation| &operation.label, ", "),
            summary: words(|operation| &operation.summary, ", then "),
            effect: strongest,
            idempotent: strongest == Effect::Read,
            tag: last.tags.first().cloned().unwrap_or_default(),
            steps: uses,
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
            [Some(&operation.label), operation.id.as_ref(), Some(&self.names[index])]
                .into_iter()
                .flatten()
                .any(|own| own.eq_ignore_ascii_case(written.trim()))
        };
        let mapped =
            self.config.tools.iter().filter(|(_, tool)| tool.operation.as_deref().is_some_and(is_it));
        std::iter::once(&self.names[index]).chain(mapped.map(|(name, _)| name)).cloned().collect()
    }

    fn finish(&mut self, mut draft: Draft<'a>, config: &ToolConfig, at: Trail<'_>) -> Tool<'a> {
        let has_steps = !config.steps.is_empty();
        let written = Some(&config.output_mapping).filter(|written| !written.is_null());
        let (mapping, mut result) =
            match written.and_then(|written| self.mapping(written, &draft.data, at.key("output_mapping"))) {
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
                Scope { root: result, closed: own_keys.into_iter().collect() }
            };
            // With steps, a template sees them beside the mapped keys, so either may hold a path.
            if !(has_steps && mapping.is_some()) {
                self.check_template(template, &scope, at.key("output_template"));
            }
            result = None;
        }
        let is_object = draft.paging.is_some() || matches!(mapping, Some(Mapping::Fields(_)));
        let output_schema = config.output_schema.then(|| self.output_schema(result.filter(|_| is_object)));

        let extra = if draft.open_body { Extra::Unstated } else { Extra::Refused };
        let input = self.shapes.add(Shape { extra, ..draft.offers.shape() });
        let mut input_schema = json_schema(self.shapes, input, Direction::Request);
        input_schema.entry("properties").or_insert(Map::new().into());
        if let Some(description) = &config.description {
            draft.entry.summary = first_sentence(description.trim());
            draft.description = description.trim().to_owned();
        }
        let description =
            if draft.description.is_empty() { draft.entry.operation.clone() } else { draft.description };
        let plan = Plan {
            arguments: draft.offers.into_arguments(),
            open_body: draft.open_body,
            needed_with_body: draft.needed_with_body,
            reserved: draft.reserved,
            steps: draft.steps,
            paging: draft.paging,
            guidance: config.guidance.trim().to_owned(),
            mapping,
            template,
            input,
            result,
        };
        Tool {
            search_details: super::search::details(self.shapes, input, result),
            entry: draft.entry,
            definition: Definition { description, input_schema, output_schema },
            plan,
            operation: draft.operation,
        }
    }
}

fn optional_body_note(needed: &[String]) -> String {
    match &needed[..needed.len().min(20)] {
        [] => String::new(),
        names => format!("A request with a body needs: {}.", names.join(", ")),
    }
}

/// The operation's request, with what the mapped arguments declare about it.
fn request_for(operation: &Operation, offers: &Offers) -> Request {
    let mut request = operation.request.clone();
    let Request::Http(http) = &mut request else { return request };
    for offer in offers.0.values() {
        match &offer.to {
            Some(Target::Body(_)) if http.body.is_none() => {
                http.body = Some(Body {
                    media_type: "application/json".to_owned(),
                    format: BodyFormat::Json,
                    required: false,
                });
            }
            Some(Target::Parameter(location, name)) if offer.multi_segment => {
                let named = http
                    .parameters
                    .iter_mut()
                    .filter(|parameter| parameter.location == *location && parameter.name == *name);
                named.for_each(|parameter| parameter.allow_reserved = true);
            }
            _ => {}
        }
    }
    request
}
