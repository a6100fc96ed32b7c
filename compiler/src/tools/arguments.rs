//! What the model may pass: mapped inputs, extra ones, and the rest under their default names.

use indexmap::IndexMap;
use serde_json::{Map, Value};
use tenon_bundle::{Argument, Field, Shape, ShapeId, Shapes, Target, Type};

use super::{Builder, inputs};
use crate::{
    config::keys::{InputDetails, InputMapping, ToolConfig},
    diagnostics::{Code, Trail},
    frontends::openapi,
    ir::{AddShape, Input, Operation},
    names::{fallback_keys, is_safe_key, safe_key},
    prose::sentences,
};

/// An argument, as the plan and as the schema know it.
pub struct Offer {
    pub to: Option<Target>,
    pub shape: ShapeId,
    pub required: bool,
    pub default: Option<Value>,
    pub multi_segment: bool,
}

impl From<Input> for Offer {
    fn from(input: Input) -> Self {
        Self {
            to: Some(input.target),
            shape: input.shape,
            required: input.required,
            default: None,
            multi_segment: false,
        }
    }
}

#[derive(Default)]
pub struct Offers(pub IndexMap<String, Offer>);

impl Offers {
    pub fn targets(&self) -> impl Iterator<Item = Target> {
        self.0.values().filter_map(|offer| offer.to.clone())
    }

    pub fn shape(&self) -> Shape {
        let field = |(name, offer): (&String, &Offer)| Field {
            name: name.clone(),
            shape: offer.shape,
            required: offer.required,
        };
        Shape::object(self.0.iter().map(field).collect())
    }

    /// Outer body fields come first, so that a mapped inner one lands inside them.
    pub fn into_arguments(self) -> Vec<Argument> {
        let mut arguments: Vec<_> = self
            .0
            .into_iter()
            .map(|(name, offer)| Argument {
                name,
                to: offer.to,
                default: offer.default,
            })
            .collect();
        arguments.sort_by_key(|argument| {
            if let Some(Target::Body(keys)) = &argument.to {
                keys.len()
            } else {
                0
            }
        });
        arguments
    }
}

impl Builder<'_> {
    /// The arguments under `input_mapping`.
    pub(super) fn mapped(
        &mut self,
        operation: &Operation,
        config: &ToolConfig,
        at: Trail<'_>,
    ) -> Offers {
        let mut offers = Offers::default();
        for (name, mapping) in &config.input_mapping {
            let at = at.key("input_mapping").key(name);
            let details = match mapping {
                InputMapping::Target(to) => InputDetails {
                    to: to.clone(),
                    ..InputDetails::default()
                },
                InputMapping::Detailed(details) => (**details).clone(),
            };
            let Some(mut input) = self.mapped_input(operation, &details, at) else {
                continue;
            };
            if self.credentials.contains(&input.target)
                || input
                    .target
                    .to_string()
                    .eq_ignore_ascii_case("header.authorization")
            {
                self.conflict(&input.target, "the login", at);
            } else if offers.targets().any(|other| other == input.target) {
                self.conflict(&input.target, "another argument", at);
            }
            let default = details
                .default
                .map(|value| self.typed_default(value, input.shape, at.key("default")));
            input.required =
                default.is_none() && (input.required || details.required == Some(true));
            input.shape = self.shapes.derive(input.shape, |shape| {
                shape.read_only = false;
                shape.description = details
                    .description
                    .unwrap_or(std::mem::take(&mut shape.description));
                shape
                    .keywords
                    .extend(default.clone().map(|value| ("default".to_owned(), value)));
            });
            self.offer_named(
                &mut offers,
                name,
                Offer {
                    default,
                    multi_segment: details.multi_segment,
                    ..input.into()
                },
                at,
            );
        }
        offers
    }

    fn mapped_input(
        &mut self,
        operation: &Operation,
        details: &InputDetails,
        at: Trail<'_>,
    ) -> Option<Input> {
        let Some(schema) = &details.schema else {
            return self.input(operation, &details.to, at.key("to"));
        };
        let target = self.syntax.target(&details.to, at.key("to"))?;
        let shape = self.own_shape(schema, at.key("schema"));
        let required = match inputs::resolve(operation, &target, self.shapes) {
            Ok(input) => input.required,
            // Only a path's template can give a path variable a place.
            Err(_) if matches!(target, Target::Parameter(tenon_bundle::Location::Path, _)) => {
                self.input(operation, &details.to, at.key("to"))?.required
            }
            Err(_) => false,
        };
        Some(Input {
            target,
            shape,
            required,
        })
    }

    /// Adds the arguments under `inputs`.
    pub(super) fn offer_extras(&mut self, offers: &mut Offers, config: &ToolConfig, at: Trail<'_>) {
        for (name, schema) in &config.inputs {
            let at = at.key("inputs").key(name);
            let shape = self.own_shape(schema, at);
            let default = schema
                .get("default")
                .map(|value| self.typed_default(value.clone(), shape, at.key("default")));
            let required = default.is_none() && schema.get("required") != Some(&Value::Bool(false));
            self.offer_named(
                offers,
                name,
                Offer {
                    to: None,
                    shape,
                    required,
                    default,
                    multi_segment: false,
                },
                at,
            );
        }
    }

    pub(super) fn offer_named(&self, offers: &mut Offers, name: &str, offer: Offer, at: Trail<'_>) {
        let fault = |message: String, hint: &str| {
            self.syntax
                .diagnostics
                .push(Code::InvalidValue.at(at, message).hint(hint))
        };
        if !is_safe_key(name) {
            fault(
                format!("clients refuse the argument name `{name}`"),
                "use up to 64 ASCII letters, digits and `_.-`",
            );
        }
        if offers.0.insert(name.to_owned(), offer).is_some() {
            fault(format!("two arguments are called `{name}`"), "rename one");
        }
    }

    /// Adds `inputs` under their default names. A name that needs no change has first claim to it.
    pub(super) fn offer_rest(&mut self, offers: &mut Offers, inputs: Vec<Input>) {
        let mut keys: Vec<Option<String>> = vec![None; inputs.len()];
        let mut used: std::collections::HashSet<String> = offers.0.keys().cloned().collect();
        for (key, input) in keys.iter_mut().zip(&inputs) {
            *key = Some(input.target.leaf())
                .filter(|name| is_safe_key(name) && used.insert((*name).to_owned()))
                .map(str::to_owned);
        }
        for (key, mut input) in keys.into_iter().zip(inputs) {
            let key = key.unwrap_or_else(|| {
                let (name, identity) = (input.target.leaf(), input.target.to_string());
                let location = identity.split('.').next().unwrap_or_default();
                let mut candidates =
                    std::iter::once(safe_key(name)).chain(fallback_keys(name, location, &identity));
                let key = candidates
                    .find(|key| used.insert(key.clone()))
                    .unwrap_or(identity.clone());
                let origin = format!("The API calls it `{name}`.");
                input.shape = self.shapes.derive(input.shape, |shape| {
                    shape.description = sentences([shape.description.as_str(), &origin])
                });
                key
            });
            offers.0.insert(key, input.into());
        }
    }

    fn own_shape(&mut self, schema: &Map<String, Value>, at: Trail<'_>) -> ShapeId {
        let (shape, faults) = openapi::lone_schema(&Value::Object(schema.clone()), self.shapes);
        for fault in faults {
            self.syntax.diagnostics.push(
                Code::InvalidValue
                    .at(at, fault)
                    .hint("write it as JSON Schema, such as {type: string}"),
            );
        }
        shape
    }

    fn typed_default(&self, value: Value, shape: ShapeId, at: Trail<'_>) -> Value {
        self.report_unlisted(&value, shape, at);
        let shape = self.shapes.shape(shape);
        if value.is_null() || shape.types.is_empty() || shape.is(Type::of(&value)) {
            return value;
        }
        openapi::as_type(&value, &shape.types).unwrap_or_else(|| {
            let fault = Code::InvalidValue.at(
                at,
                format!("the default {value} is not of the input's type"),
            );
            self.syntax
                .diagnostics
                .push(fault.hint(format!("the spec wants {}", shape.types[0].as_str())));
            value
        })
    }
}
