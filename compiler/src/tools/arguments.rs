//! What the model may pass: mapped inputs, extra ones, and the rest under their default names.

use std::collections::HashSet;

use indexmap::IndexMap;
use serde_json::{Map, Value};
use tenon_bundle::{Argument, Field, Location, Shape, ShapeId, Shapes, Target, Type};

use super::{ToolBuilder, inputs};
use crate::{
    config::keys::{InputDetails, InputMapping, ToolConfig},
    diagnostics::{Code, Trail},
    frontends::openapi,
    ir::{AddShape, Input, Operation},
    names::{fallback_keys, is_safe_key, safe_key},
    prose::sentences,
    source::json,
};

/// An argument, as the plan and as the schema know it.
pub struct OfferedArgument {
    /// Absent for an argument that only expressions read.
    pub to: Option<Target>,
    pub shape: ShapeId,
    pub required: bool,
    pub default: Option<Value>,
    /// A path value may hold slashes.
    pub multi_segment: bool,
}

impl OfferedArgument {
    /// An argument that may be left out, and goes to no target.
    pub fn optional(shape: ShapeId) -> Self {
        Self {
            to: None,
            shape,
            required: false,
            default: None,
            multi_segment: false,
        }
    }
}

impl From<Input> for OfferedArgument {
    fn from(input: Input) -> Self {
        Self {
            to: Some(input.target),
            required: input.required,
            ..Self::optional(input.shape)
        }
    }
}

/// A tool's arguments, by name.
#[derive(Default)]
pub struct Offers(pub IndexMap<String, OfferedArgument>);

impl Offers {
    /// The targets that arguments go to.
    pub fn targets(&self) -> impl Iterator<Item = &Target> {
        self.0.values().flat_map(|offer| &offer.to)
    }

    /// The same arguments, for a request that has them only through expressions.
    pub fn without_targets(&self) -> Self {
        let mut bare = Self::default();
        for (name, offer) in &self.0 {
            let required = offer.required;
            let offer = OfferedArgument {
                required,
                ..OfferedArgument::optional(offer.shape)
            };
            bare.0.insert(name.clone(), offer);
        }
        bare
    }

    /// The arguments as one object.
    pub fn shape(&self) -> Shape {
        let mut fields = Vec::new();
        for (name, offer) in &self.0 {
            fields.push(Field {
                required: offer.required,
                ..Field::optional(name, offer.shape)
            });
        }
        Shape::object(fields)
    }

    /// Outer places of the body come first, so that a mapped inner one lands inside them.
    pub fn into_arguments(self) -> Vec<Argument> {
        let mut arguments = Vec::new();
        for (name, offer) in self.0 {
            arguments.push(Argument {
                name,
                to: offer.to,
                default: offer.default,
            });
        }
        arguments.sort_by_key(|argument| match &argument.to {
            Some(Target::Body(path)) => path.len(),
            _ => 0,
        });
        arguments
    }
}

impl ToolBuilder<'_> {
    /// The arguments under `input_mapping`.
    pub(super) fn mapped(
        &mut self,
        operation: &Operation,
        config: &ToolConfig,
        at: Trail<'_>,
    ) -> Offers {
        let authorization = Target::Parameter(Location::Header, "Authorization".to_owned());
        let mut offers = Offers::default();
        for (name, mapping) in &config.input_mapping {
            let at = at.key("input_mapping").key(name);
            let details = match mapping {
                InputMapping::Target(to) => &InputDetails {
                    to: to.clone(),
                    ..InputDetails::default()
                },
                InputMapping::Detailed(details) => details,
            };
            let Some(input) = self.mapped_input(operation, details, at) else {
                continue;
            };
            if input.target == authorization || self.credentials.contains(&input.target) {
                self.conflict(&input.target, "the login", at);
            } else if offers.targets().any(|other| *other == input.target) {
                self.conflict(&input.target, "another argument", at);
            }
            let offer = self.detailed_offer(input, details, at);
            self.offer_named(&mut offers, name, offer, at);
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
        match inputs::resolve(operation, &target, self.shapes) {
            Ok(input) => Some(Input { shape, ..input }),
            // Only a path's template can give a path variable a place, so this reports it.
            Err(_) if matches!(target, Target::Parameter(Location::Path, _)) => {
                self.input(operation, &details.to, at.key("to"))
            }
            Err(_) => Some(Input {
                target,
                shape,
                required: false,
            }),
        }
    }

    /// `input`, with the default, the description and the rest that its mapping gives it.
    fn detailed_offer(
        &mut self,
        input: Input,
        details: &InputDetails,
        at: Trail<'_>,
    ) -> OfferedArgument {
        let mut shape = self.shapes.shape(input.shape).into_owned();
        let mut offer = OfferedArgument::from(input);
        offer.multi_segment = details.multi_segment;
        if details.required == Some(true) {
            offer.required = true;
            // The connector wants a choice made, so the spec's default must not make it.
            shape.keywords.shift_remove("default");
        }
        shape.read_only = false;
        if let Some(description) = &details.description {
            shape.description.clone_from(description);
        }
        if let Some(default) = &details.default {
            let default = self.typed_default(default, offer.shape, at.key("default"));
            shape.keywords.insert("default".to_owned(), default.clone());
            offer.default = Some(default);
            offer.required = false;
        }
        offer.shape = self.shapes.add(shape);
        offer
    }

    /// Adds the arguments under `inputs`.
    pub(super) fn offer_extras(&mut self, offers: &mut Offers, config: &ToolConfig, at: Trail<'_>) {
        for (name, schema) in &config.inputs {
            let at = at.key("inputs").key(name);
            let mut offer = OfferedArgument::optional(self.own_shape(schema, at));
            match schema.get("default") {
                Some(default) => {
                    offer.default =
                        Some(self.typed_default(default, offer.shape, at.key("default")));
                }
                None => offer.required = schema.get("required") != Some(&Value::Bool(false)),
            }
            self.offer_named(offers, name, offer, at);
        }
    }

    /// Adds an argument under a name that connector.yaml chose.
    pub(super) fn offer_named(
        &self,
        offers: &mut Offers,
        name: &str,
        offer: OfferedArgument,
        at: Trail<'_>,
    ) {
        if !is_safe_key(name) {
            let message = format!("clients refuse the argument name `{name}`");
            let hint = "use up to 64 ASCII letters, digits and `_.-`";
            self.report(Code::InvalidValue, at, message, hint);
        }
        if offers.0.insert(name.to_owned(), offer).is_some() {
            let message = format!("two arguments are called `{name}`");
            self.report(Code::InvalidValue, at, message, "rename one");
        }
    }

    /// Adds `inputs` under their default names. A name that needs no change has first claim to it.
    pub(super) fn offer_rest(&mut self, offers: &mut Offers, inputs: Vec<Input>) {
        let mut used: HashSet<String> = offers.0.keys().cloned().collect();
        let mut keeps_its_name = Vec::new();
        for input in &inputs {
            let name = input.target.leaf();
            keeps_its_name.push(is_safe_key(name) && used.insert(name.to_owned()));
        }
        for (mut input, keeps_its_name) in inputs.into_iter().zip(keeps_its_name) {
            let mut key = input.target.leaf().to_owned();
            if !keeps_its_name {
                let origin = format!("The API calls it `{key}`.");
                input.shape = self.shapes.derive(input.shape, |shape| {
                    shape.description = sentences([shape.description.as_str(), &origin]);
                });
                key = unused_key(&input.target, &mut used);
            }
            let mut offer = OfferedArgument::from(input);
            // The model need not be asked for a parameter that can have only one value.
            if offer.required && !offer.to.as_ref().is_some_and(Target::is_in_body) {
                offer.default = only_value(&self.shapes.shape(offer.shape));
                offer.required = offer.default.is_none();
            }
            offers.0.insert(key, offer);
        }
    }

    fn own_shape(&mut self, schema: &Map<String, Value>, at: Trail<'_>) -> ShapeId {
        self.report_cut_texts(schema, at);
        let (shape, faults) = openapi::lone_schema(&Value::Object(schema.clone()), self.shapes);
        for fault in faults {
            let hint = "write it as JSON Schema, such as {type: string}";
            self.report(Code::InvalidValue, at, fault, hint);
        }
        shape
    }

    fn typed_default(&self, value: &Value, shape: ShapeId, at: Trail<'_>) -> Value {
        self.report_unlisted(value, shape, at);
        let shape = self.shapes.shape(shape);
        if value.is_null() {
            return Value::Null;
        }
        if let Some(typed) = json::as_type(value, &shape.types) {
            return typed;
        }
        let message = format!("the default {value} is not of the input's type");
        let wanted = shape.types.first().unwrap_or(&Type::Null).as_str();
        self.report(
            Code::InvalidValue,
            at,
            message,
            format!("the spec wants {wanted}"),
        );
        value.clone()
    }
}

/// The default of a shape that allows nothing else.
fn only_value(shape: &Shape) -> Option<Value> {
    let default = shape.keywords.get("default")?;
    (shape.choices == std::slice::from_ref(default)).then(|| default.clone())
}

/// The first key for `target` that clients accept and that is not yet `used`.
fn unused_key(target: &Target, used: &mut HashSet<String>) -> String {
    let name = target.leaf();
    let identity = target.to_string();
    let location = identity.split('.').next().unwrap_or_default();
    let fallbacks = fallback_keys(name, location, &identity);
    for key in [safe_key(name)].into_iter().chain(fallbacks) {
        if used.insert(key.clone()) {
            return key;
        }
    }
    identity
}
