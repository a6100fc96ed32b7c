//! Arguments: lenient about how a value is written, strict about everything else.
//!
//! Each value is first brought to the form that the API takes, by the tool's shapes, which are
//! never cut. It is then held to the tool's JSON Schema.

mod coerce;
mod defaults;
pub(crate) mod filters;
mod reach;
mod reserved;
mod shapes;
#[cfg(test)]
mod tests;
mod times;
mod updates;
mod validate;

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value, json};
use tenon_bundle::{
    Argument, Effect, Plan, Shape, ShapeId, Shapes, Target,
    text::{clip, folded, suggest},
};

pub(crate) use self::defaults::withholds_defaults;
use self::{
    coerce::{Coercer, Habits},
    shapes::ShapeCache,
    updates::is_update,
    validate::Validator,
};
use crate::{Failure, files::Uploads};

type Arguments = Map<String, Value>;

/// Checks the arguments of one of Tenon's own tools.
pub struct Checker {
    shapes: Vec<Shape>,
    root: ShapeId,
    cache: ShapeCache,
    validator: Validator,
}

impl Checker {
    /// A checker for the schema that the model is shown.
    pub fn new(schema: Value) -> Result<Self, Failure> {
        let mut shapes = vec![Shape::default()];
        Ok(Self {
            root: shapes::add_outline(&schema, &mut shapes),
            shapes,
            cache: ShapeCache::default(),
            validator: Validator::new(schema)?,
        })
    }

    /// The arguments in their types, or what is wrong with them.
    pub fn check(&self, mut arguments: Arguments) -> Result<Arguments, Failure> {
        let uploads = Uploads::default();
        let mut coercer = Coercer::new(&self.cache, &self.shapes, &uploads, Habits::default());
        coercer.fields(&mut arguments, self.root)?;
        self.validator.check(arguments)
    }
}

/// Checks the arguments of a connector's tool.
pub(crate) struct ToolChecker {
    cache: ShapeCache,
    validator: Validator,
    habits: Habits,
    is_destructive: bool,
    /// Each argument's position in the plan.
    positions: HashMap<String, usize>,
}

impl ToolChecker {
    pub fn new(name: &str, plan: &Plan, mut schema: Map<String, Value>) -> Result<Self, Failure> {
        // The plan knows every argument, and which are needed only beside a body. A schema may not.
        schema.remove("additionalProperties");
        let conditional: HashSet<&str> = plan.needed_with_body.iter().map(String::as_str).collect();
        if let Some(Value::Array(required)) = schema.get_mut("required") {
            required.retain(|name| !conditional.contains(name.as_str().unwrap_or_default()));
        }
        if plan.loose_validation {
            schema.retain(|key, _| key == "required");
        }
        let mut positions = HashMap::new();
        for (position, argument) in plan.arguments.iter().enumerate() {
            positions.insert(argument.name.clone(), position);
        }
        let mut effects = plan.steps().map(|step| step.effect);
        Ok(Self {
            cache: ShapeCache::default(),
            validator: Validator::new(schema.into())?,
            habits: Habits {
                is_update: is_update(name, plan),
                writes: defaults::writes(plan),
                keeps_nulls: filters::keeps_nulls(plan),
                trusts_types: !plan.loose_validation,
            },
            is_destructive: effects.any(|effect| effect == Effect::Destructive),
            positions,
        })
    }

    /// The arguments as the plan will use them: converted, checked, and with their defaults.
    pub fn accept(
        &self,
        plan: &Plan,
        shapes: &dyn Shapes,
        uploads: &Uploads,
        mut given: Arguments,
    ) -> Result<Arguments, Failure> {
        self.refuse_unknown(plan, &given)?;
        filters::refuse_empty(plan, &given)?;
        // Only a body can carry a null; anywhere else it means "not given".
        given.retain(|name, value| !value.is_null() || self.is_in_body(plan, name));
        let mut coercer = Coercer::new(&self.cache, shapes, uploads, self.habits);
        self.drop_blank_parameters(plan, &mut given, &coercer);
        coercer.fields(&mut given, plan.input)?;

        let sends_body = given.keys().any(|name| self.is_in_body(plan, name));
        self.add_spec_defaults(plan, &mut given, &coercer, sends_body);
        let mut given = self.validator.check(given)?;
        let mut defaults = Map::new();
        for argument in &plan.arguments {
            match (given.get(&argument.name), &argument.default) {
                (Some(value), _) => reserved::refuse_inside(plan, argument, value)?,
                (None, Some(default)) => {
                    defaults.insert(argument.name.clone(), default.clone());
                }
                (None, None) => {}
            }
        }
        coercer.convert_defaults(&mut defaults, plan.input)?;
        given.extend(defaults);
        for name in &plan.needed_with_body {
            if sends_body && !given.contains_key(name) {
                let message = format!("a request with a body needs `{name}`");
                return Err(Failure::invalid(message));
            }
        }
        Ok(given)
    }

    fn argument<'p>(&self, plan: &'p Plan, name: &str) -> Option<&'p Argument> {
        plan.arguments.get(*self.positions.get(name)?)
    }

    /// A name that the plan lacks can only be a field of an open body.
    fn is_in_body(&self, plan: &Plan, name: &str) -> bool {
        match self.argument(plan, name) {
            Some(argument) => argument.to.as_ref().is_some_and(Target::is_in_body),
            None => true,
        }
    }

    fn refuse_unknown(&self, plan: &Plan, given: &Arguments) -> Result<(), Failure> {
        let mut unknown: Vec<&String> = given.keys().collect();
        unknown.retain(|name| !self.positions.contains_key(*name));
        if plan.open_body && !unknown.is_empty() {
            // An open body takes any key, but `dry_run` for `dryRun` is a slip and not a new field.
            let taken = reserved::taken_names(plan);
            unknown.retain(|name| taken.contains(&folded(name)));
        }
        let Some(name) = unknown.first() else {
            return Ok(());
        };
        let known = plan.arguments.iter().map(|argument| argument.name.as_str());
        let hint = suggest(name, known);
        let message = format!("there is no argument `{}`; {hint}", clip(name, 80));
        Err(Failure::invalid(message))
    }

    /// Models write `""` for a parameter that they do not want. Where that cannot be its value, it
    /// is left out; but not from a deletion, which a lost filter would widen.
    fn drop_blank_parameters(&self, plan: &Plan, given: &mut Arguments, coercer: &Coercer<'_>) {
        if self.is_destructive || !given.values().any(|value| value == "") {
            return;
        }
        let input = coercer.known(plan.input);
        let mut blanks = Map::new();
        let mut refused = HashSet::new();
        for (name, value) in given.iter() {
            let Some(field) = input.field(name) else {
                continue;
            };
            if value != "" || field.required || self.is_in_body(plan, name) {
                continue;
            }
            blanks.insert(name.clone(), json!(""));
            if coercer.known(field.shape).is_never_blank() {
                refused.insert(name.clone());
            }
        }
        refused.extend(self.validator.refused_among(blanks));
        given.retain(|name, _| !refused.contains(name));
    }

    /// Gives a required input that was left out the default that its spec states.
    fn add_spec_defaults(
        &self,
        plan: &Plan,
        given: &mut Arguments,
        coercer: &Coercer<'_>,
        sends_body: bool,
    ) {
        let has_no_body = !sends_body && !plan.needed_with_body.is_empty();
        for (name, default) in &coercer.known(plan.input).defaults {
            let is_withheld = (self.is_in_body(plan, name)
                && (self.habits.is_update || has_no_body))
                || !defaults::may_fill(plan, name);
            if !is_withheld && !given.contains_key(name) {
                given.insert(name.clone(), default.clone());
            }
        }
    }
}
