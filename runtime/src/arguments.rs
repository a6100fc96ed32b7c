//! Arguments: lenient about how a value is written, strict about everything else.

use jsonschema::{PatternOptions, ValidationError, Validator, error::ValidationErrorKind};
use serde_json::{Map, Number, Value};
use tenon_bundle::{
    Location, Plan, Target, Type,
    text::{clip, suggest},
};

use crate::Failure;

const FAULTS_SHOWN: usize = 5;

/// Checks arguments against the schema that the model was shown.
pub struct Checker {
    schema: Value,
    validator: Validator,
}

impl Checker {
    pub fn new(schema: Value) -> Result<Self, Failure> {
        // Formats are hints: specs misuse them, and the API is the judge.
        let options = jsonschema::draft202012::options()
            .should_validate_formats(false)
            .with_pattern_options(PatternOptions::regex());
        let validator = options.build(&schema).map_err(|cause| {
            Failure::internal(format!("the tool's schema is unusable: {cause}"))
        })?;
        Ok(Self { schema, validator })
    }

    pub fn check(&self, arguments: Map<String, Value>) -> Result<Map<String, Value>, Failure> {
        let mut arguments = Value::Object(arguments);
        coerce(&mut arguments, &self.schema);
        if !self.validator.is_valid(&arguments) {
            let faults: Vec<_> = self
                .validator
                .iter_errors(&arguments)
                .take(FAULTS_SHOWN)
                .map(|error| self.explain(&error))
                .collect();
            return Err(Failure::invalid(faults.join("; ")));
        }
        Ok(if let Value::Object(arguments) = arguments {
            arguments
        } else {
            Map::new()
        })
    }

    fn explain(&self, error: &ValidationError<'_>) -> String {
        let path = error
            .instance_path()
            .as_str()
            .trim_start_matches('/')
            .replace('/', ".");
        let fix = match (error.kind(), error.instance().as_ref()) {
            (ValidationErrorKind::AdditionalProperties { unexpected }, _) => {
                let siblings = self.schema.pointer(
                    &error
                        .schema_path()
                        .as_str()
                        .replace("/additionalProperties", "/properties"),
                );
                let known = siblings
                    .and_then(Value::as_object)
                    .into_iter()
                    .flat_map(Map::keys)
                    .map(String::as_str);
                unexpected
                    .first()
                    .map(|wrong| format!(" ({})", suggest(wrong, known)))
                    .unwrap_or_default()
            }
            (ValidationErrorKind::Type { .. }, Value::Number(number))
                if error.to_string().contains("\"string\"") =>
            {
                format!(" (pass \"{number}\")")
            }
            _ => String::new(),
        };
        let shown = clip(&error.instance().to_string(), 60).into_owned();
        let fault = clip(&error.masked_with(shown).to_string(), 400).into_owned();
        if path.is_empty() {
            format!("{fault}{fix}")
        } else {
            format!("`{path}`: {fault}{fix}")
        }
    }
}

/// The arguments as the plan will use them: checked, coerced, and with their defaults.
pub(crate) fn accept(
    plan: &Plan,
    checker: &Checker,
    mut given: Map<String, Value>,
) -> Result<Map<String, Value>, Failure> {
    let known = |name: &str| plan.arguments.iter().find(|argument| argument.name == name);
    for name in given.keys().filter(|name| known(name).is_none()) {
        // An open body takes any key, but `dry_run` for `dryRun` is a slip and not a new field.
        let is_alike = |other: &str| {
            other
                .replace(['_', '-'], "")
                .eq_ignore_ascii_case(&name.replace(['_', '-'], ""))
        };
        let is_taken = |target: &Target| matches!(target, Target::Body(keys) if keys.first().is_some_and(|key| is_alike(key)));
        let is_spoken_for = || {
            plan.reserved.iter().any(is_taken)
                || plan
                    .arguments
                    .iter()
                    .any(|known| is_alike(&known.name) || known.to.as_ref().is_some_and(is_taken))
        };
        if !plan.open_body || is_spoken_for() {
            let hint = suggest(
                name,
                plan.arguments.iter().map(|argument| argument.name.as_str()),
            );
            return Err(Failure::invalid(format!(
                "there is no argument `{}`; {hint}",
                clip(name, 80)
            )));
        }
    }
    // Only a body can carry a null; anywhere else it means "not given".
    given.retain(|name, value| {
        !value.is_null()
            || known(name).is_none_or(|argument| matches!(argument.to, Some(Target::Body(_))))
    });
    let mut given = checker.check(given)?;
    let sends_body = given.keys().any(|name| {
        known(name).is_none_or(|argument| matches!(argument.to, Some(Target::Body(_))))
    });
    for argument in &plan.arguments {
        match (given.get(&argument.name), &argument.to, &argument.default) {
            (Some(value), Some(target), _) => refuse_reserved(plan, &argument.name, target, value)?,
            (None, _, Some(default)) => drop(given.insert(argument.name.clone(), default.clone())),
            _ => {}
        }
    }
    match plan
        .needed_with_body
        .iter()
        .find(|name| sends_body && !given.contains_key(*name))
    {
        Some(name) => Err(Failure::invalid(format!(
            "a request with a body needs `{name}`"
        ))),
        None => Ok(given),
    }
}

/// An object can reach a reserved target from above: as a nested field, or as exploded keys.
fn refuse_reserved(
    plan: &Plan,
    argument: &str,
    target: &Target,
    value: &Value,
) -> Result<(), Failure> {
    // Many servers bind fields in any letter case.
    fn holds(value: &Value, keys: &[String]) -> bool {
        let Some((key, deeper)) = keys.split_first() else {
            return true;
        };
        value.as_object().is_some_and(|fields| {
            fields
                .iter()
                .any(|(name, inner)| name.eq_ignore_ascii_case(key) && holds(inner, deeper))
        })
    }
    let reaches = |reserved: &&Target| match (target, reserved) {
        (Target::Body(outer), Target::Body(inner)) => {
            inner.len() > outer.len()
                && inner.starts_with(outer)
                && holds(value, &inner[outer.len()..])
        }
        (
            Target::Parameter(here @ (Location::Query | Location::Cookie), _),
            Target::Parameter(there, name),
        ) => here == there && *reserved != target && holds(value, std::slice::from_ref(name)),
        _ => false,
    };
    match plan.reserved.iter().find(reaches) {
        Some(reserved) => Err(Failure::invalid(format!(
            "`{argument}` cannot set `{}`; leave that key out",
            reserved.leaf()
        ))),
        None => Ok(()),
    }
}

fn has_type(schema: &Value, kind: Type) -> bool {
    let is = |name: &Value| name == kind.as_str() || (kind == Type::Integer && name == "number");
    match &schema["type"] {
        Value::Null => schema["anyOf"]
            .as_array()
            .is_none_or(|variants| variants.iter().any(|variant| has_type(variant, kind))),
        Value::Array(names) => names.iter().any(is),
        name => is(name),
    }
}

/// Reads text as the JSON that it spells, where the schema wants that and not text.
fn coerce(value: &mut Value, schema: &Value) {
    if !has_type(schema, Type::of(value)) {
        let spelled = match &*value {
            Value::String(text) => serde_json::from_str(text)
                .ok()
                .filter(|parsed: &Value| !parsed.is_null()),
            Value::Number(number) => number
                .as_str()
                .trim_end_matches('0')
                .strip_suffix('.')
                .and_then(|whole| whole.parse::<Number>().ok())
                .map(Value::from),
            _ => None,
        };
        if let Some(spelled) = spelled.filter(|spelled| has_type(schema, Type::of(spelled))) {
            *value = spelled;
        }
    }
    match value {
        Value::Array(items) if schema.get("items").is_some() => items
            .iter_mut()
            .for_each(|item| coerce(item, &schema["items"])),
        Value::Object(fields) => {
            for (name, field) in fields {
                if let Some(schema) = schema["properties"]
                    .get(name)
                    .or(schema.get("additionalProperties"))
                {
                    coerce(field, schema);
                }
            }
        }
        _ => {}
    }
    // With several variants of its type, a change for one could spoil the value for another.
    let names = |variant: &Value| {
        value.as_object().is_none_or(|fields| {
            fields.keys().all(|key| {
                variant
                    .get("properties")
                    .is_none_or(|known| known.get(key).is_some())
            })
        })
    };
    let mut fitting = schema["anyOf"]
        .as_array()
        .into_iter()
        .flatten()
        .filter(|variant| has_type(variant, Type::of(value)) && names(variant));
    if let (Some(only), None) = (fitting.next(), fitting.next()) {
        coerce(value, only);
    }
}
