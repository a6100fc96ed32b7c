//! A tool that is one operation.

use tenon_bundle::{Body, BodyFormat, Effect, Entry, Request, Shape, Shapes, Step, Target, Type};

use super::{
    Builder, Tool,
    arguments::{Offer, Offers},
    inputs,
    tool::Draft,
};
use crate::{
    config::keys::ToolConfig,
    diagnostics::Trail,
    ir::{AddShape, Operation},
    prose::sentences,
};

impl<'a> Builder<'a> {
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
                Offer {
                    to: None,
                    shape,
                    required: false,
                    default: None,
                    multi_segment: false,
                },
                at.key("paginate"),
            );
            paging
        });

        let assignments = self.assignments(operation, &config.fixed, &config.with, None, at);
        let mut supplied: Vec<_> = assignments
            .iter()
            .map(|assignment| assignment.to.clone())
            .collect();
        supplied.extend(paging.as_ref().and_then(|paging| paging.param.clone()));
        let hidden =
            config.hide.iter().enumerate().filter_map(|(index, text)| {
                self.input(operation, text, at.key("hide").index(index))
            });
        let mut reserved: Vec<_> = hidden
            .map(|input| input.target)
            .chain(supplied.iter().cloned())
            .collect();
        for (argument, target) in offers
            .0
            .iter()
            .filter_map(|(name, offer)| Some((name, offer.to.as_ref()?)))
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

        if let Some(body) =
            inputs::body_of(operation).filter(|_| inputs::has_open_body(operation, self.shapes))
        {
            let shape = self.shapes.shape(body.shape);
            let read_only = shape
                .fields
                .iter()
                .filter(|field| self.shapes.shape(field.shape).read_only);
            reserved.extend(read_only.map(|field| Target::Body(vec![field.name.clone()])));
        }
        if !config.only_mapped {
            let body_in_use = supplied
                .iter()
                .any(|target| matches!(target, Target::Body(_)));
            let all = inputs::flattened(operation, self.shapes, body_in_use).into_iter();
            let rest: Vec<_> = all
                .filter_map(|input| inputs::remainder(input, &reserved, self.shapes))
                .collect();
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
                mapped_as: Vec::new(),
            },
            description: sentences([
                operation.description.as_str(),
                &optional_body_note(&needed_with_body),
            ]),
            needed_with_body,
            open_body: !config.only_mapped && inputs::has_open_body(operation, self.shapes),
            steps: vec![Step {
                id: None,
                effect,
                request: request_for(operation, &offers),
                assignments,
                response,
                identity: None,
            }],
            data: data.into(),
            offers,
            reserved,
            paging,
        };
        self.finish(draft, config, at)
    }

    /// `with` can read every argument, and they are known only once its own targets are taken.
    fn check_with(
        &mut self,
        assignments: &[tenon_bundle::Assignment],
        offers: &Offers,
        at: Trail<'_>,
    ) {
        let scope = self.scope(vec![("args", offers.shape()), ("vars", self.vars_shape())]);
        for assignment in assignments {
            if let tenon_bundle::Supply::With(expr) = &assignment.value {
                self.infer(expr, &scope, at.key("with").key(&assignment.to.to_string()));
            }
        }
    }

    /// A flat schema cannot say "if any of these, then those".
    fn needed_with_body(&self, operation: &Operation, offers: &Offers) -> Vec<String> {
        let Some(body) = inputs::body_of(operation).filter(|body| !body.required) else {
            return Vec::new();
        };
        let needed: Vec<_> = inputs::fields_of(body, self.shapes)
            .into_iter()
            .filter(|field| field.required)
            .collect();
        let named = offers.0.iter().filter(|(_, offer)| {
            !offer.required
                && needed
                    .iter()
                    .any(|field| offer.to.as_ref() == Some(&field.target))
        });
        named.map(|(name, _)| name.clone()).collect()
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
    let Request::Http(http) = &mut request else {
        return request;
    };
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
