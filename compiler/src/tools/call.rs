//! One call to an operation: what policy knows it as, and the step that sends it.

use indexmap::IndexMap;
use tenon_bundle::{
    Assignment, BodyFormat, Effect, HttpRequest, JsonTemplate, Location, RPC, Request, Step,
    Supply, Target, route,
};

use super::{
    ToolBuilder,
    arguments::Offers,
    declared::{self},
    effects,
    fields::drop_unoffered_choice,
};
use crate::{
    diagnostics::{Code, Trail},
    effect::{named_effect, rpc_effect},
    ir::Operation,
};

/// An operation, as one tool or step calls it.
pub struct OperationCall<'a> {
    pub operation: &'a Operation,
    /// The real method, where the operation's own label does not tell calls apart.
    pub identity: Option<String>,
    /// What policy and audit go by.
    pub label: String,
    pub effect: Effect,
}

impl OperationCall<'_> {
    /// The spec's id for what is called. An endpoint that many methods share has none of its own.
    pub fn operation_id(&self) -> Option<String> {
        self.operation
            .id
            .clone()
            .filter(|_| self.identity.is_none())
    }
}

/// The label of a call to `operation`, given its `identity`.
pub fn label(operation: &Operation, identity: Option<&str>) -> String {
    match identity {
        Some(identity) => rpc_label(identity),
        None => operation.label.clone(),
    }
}

/// The label of a remote procedure.
pub fn rpc_label(method: &str) -> String {
    format!("{RPC} {}", method.trim())
}

impl<'a> ToolBuilder<'a> {
    /// `at` is the tool or the step, which is called `name` and may state an effect.
    pub(super) fn call(
        &self,
        name: &str,
        operation: &'a Operation,
        identity: Option<&str>,
        stated: Option<Effect>,
        at: Trail<'_>,
    ) -> OperationCall<'a> {
        let label = label(operation, identity);
        let is_undescribed = identity.is_some() || self.is_declared(operation);
        let mut effect = operation.effect;
        if let Some(identity) = identity {
            let checked = declared::check_variables(identity, at.key("identity"));
            self.syntax.diagnostics.ok(checked);
            effect = effect.max(rpc_effect(identity));
        }
        if is_undescribed {
            // With no spec to say more, the name is the best word on what the call does.
            effect = effect.max(named_effect(name));
            effect = effects::stated(&self.config.effects, &[&label]).unwrap_or(effect);
        }
        OperationCall {
            operation,
            identity: identity.map(|identity| identity.trim().to_owned()),
            label,
            effect: stated.unwrap_or(effect),
        }
    }

    /// Gives each `{variable}` of the call that nothing else sets the argument of the same name.
    pub(super) fn bind_variables(
        &self,
        call: &OperationCall<'_>,
        offers: &Offers,
        assignments: &mut Vec<Assignment>,
        at: Trail<'_>,
    ) {
        let operation = call.operation;
        let mut variables = Vec::new();
        if self.is_declared(operation) {
            variables.extend(route::variables(&operation.path));
        }
        if let Some(identity) = &call.identity {
            variables.extend(route::variables(identity));
        }
        for name in variables {
            let to = Target::Parameter(Location::Path, name.to_owned());
            let is_set = offers.targets().any(|target| *target == to)
                || assignments.iter().any(|assignment| assignment.to == to);
            if is_set {
                continue;
            }
            if offers.0.contains_key(name) {
                let argument = format!("args.{}", serde_json::Value::from(name));
                if let Some(expr) = self.syntax.expr(&argument, at) {
                    assignments.push(Assignment {
                        to,
                        value: Supply::With(expr),
                        required: true,
                    });
                }
            } else if !operation.inputs.iter().any(|input| input.target == to) {
                let message = format!("nothing gives `{{{name}}}` a value");
                let hint = format!("add an argument called `{name}`, or set `{to}` under `with`");
                self.report(Code::MissingInput, at.key("identity"), message, hint);
            }
        }
    }

    /// The step that makes `call`, with what its arguments and assignments declare about it.
    pub(super) fn step(
        &self,
        call: &OperationCall<'_>,
        offers: &Offers,
        assignments: Vec<Assignment>,
    ) -> Step {
        let mut step = Step::new(call.effect, call.operation.request.clone());
        step.identity.clone_from(&call.identity);
        step.assignments = assignments;
        drop_unoffered_choice(&mut step, offers);
        let Request::Http(request) = &mut step.request else {
            return step;
        };
        let assigned = step.assignments.iter().map(|assignment| &assignment.to);
        let has_body = offers.targets().chain(assigned).any(Target::is_in_body);
        if has_body && request.body.is_none() {
            request.body = Some(declared::json_body());
        }
        for offer in offers.0.values() {
            if let Some(Target::Parameter(location, name)) = &offer.to
                && offer.multi_segment
            {
                allow_reserved(request, *location, name);
            }
        }
        if self.is_declared(call.operation) {
            take_media_type(request, &mut step.assignments);
        }
        step
    }
}

fn allow_reserved(request: &mut HttpRequest, location: Location, name: &str) {
    for parameter in &mut request.parameters {
        if parameter.location == location && parameter.name == name {
            parameter.allow_reserved = true;
        }
    }
}

/// With no spec, a fixed `Content-Type` is what says how the body is written.
fn take_media_type(request: &mut HttpRequest, assignments: &mut Vec<Assignment>) {
    let header = Target::Parameter(Location::Header, "Content-Type".to_owned());
    let Some(position) = assignments.iter().position(|given| given.to == header) else {
        return;
    };
    let Some(body) = &mut request.body else {
        return;
    };
    let Supply::Fixed(JsonTemplate::Text(text)) = &assignments[position].value else {
        return;
    };
    let Ok(media_type) = text.as_str().parse::<mime::Mime>() else {
        return;
    };
    let is_json = media_type.subtype() == mime::JSON || media_type.suffix() == Some(mime::JSON);
    body.format = if is_json {
        BodyFormat::Json
    } else if media_type.subtype() == mime::WWW_FORM_URLENCODED {
        BodyFormat::Form(IndexMap::new())
    } else if media_type.type_() == mime::MULTIPART {
        BodyFormat::Multipart(IndexMap::new())
    } else {
        BodyFormat::Text
    };
    body.media_type = text.as_str().to_owned();
    // The encoder writes the header, with a boundary if it needs one.
    assignments.remove(position);
}
