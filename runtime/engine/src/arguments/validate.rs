//! Holds arguments to a JSON Schema, and words each fault so that a model can mend it.

use jsonschema::{
    JsonType, PatternOptions, ValidationError,
    error::{TypeKind, ValidationErrorKind as Kind},
};
use serde_json::{Map, Value};
use tenon_bundle::text::{clip, suggest};

use crate::Failure;

const FAULTS_SHOWN: usize = 5;

pub(super) struct Validator {
    schema: Value,
    compiled: jsonschema::Validator,
}

impl Validator {
    pub fn new(mut schema: Value) -> Result<Self, Failure> {
        remove_unique_items(&mut schema);
        // Formats are hints: specs misuse them, and the API is the judge.
        let options = jsonschema::draft202012::options()
            .should_validate_formats(false)
            .with_pattern_options(PatternOptions::regex());
        match options.build(&schema) {
            Ok(compiled) => Ok(Self { schema, compiled }),
            Err(cause) => {
                let message = format!("the tool's schema is unusable: {cause}");
                Err(Failure::internal(message))
            }
        }
    }

    /// Gives the arguments back if they are valid.
    pub fn check(&self, arguments: Map<String, Value>) -> Result<Map<String, Value>, Failure> {
        let arguments = Value::Object(arguments);
        if !self.compiled.is_valid(&arguments) {
            let errors = self.compiled.iter_errors(&arguments).take(FAULTS_SHOWN);
            let faults: Vec<String> = errors.map(|error| self.explain(&error)).collect();
            return Err(Failure::invalid(faults.join("; ")));
        }
        match arguments {
            Value::Object(arguments) => Ok(arguments),
            _ => Ok(Map::new()),
        }
    }

    /// The names of those arguments whose own values are invalid.
    pub fn refused_among(&self, arguments: Map<String, Value>) -> Vec<String> {
        let arguments = Value::Object(arguments);
        let mut names = Vec::new();
        for error in self.compiled.iter_errors(&arguments) {
            let name = error.instance_path().as_str().strip_prefix('/');
            names.extend(name.map(str::to_owned));
        }
        names
    }

    fn explain(&self, error: &ValidationError<'_>) -> String {
        if let Kind::AnyOf { context } = error.kind()
            && let Some(inner) = fault_of_intended_variant(error, context)
        {
            return self.explain(inner);
        }
        let shown = clip(&error.instance().to_string(), 60).into_owned();
        let mut fault = clip(&error.masked_with(shown).to_string(), 400).into_owned();
        if let Some(fix) = self.fix(error) {
            fault += &format!(" ({fix})");
        }
        match error.instance_path().as_str().strip_prefix('/') {
            Some(path) => format!("`{}`: {fault}", path.replace('/', ".")),
            None => fault,
        }
    }

    fn fix(&self, error: &ValidationError<'_>) -> Option<String> {
        match (error.kind(), error.instance().as_ref()) {
            (Kind::AdditionalProperties { unexpected }, _) => {
                let (object, _) = error.schema_path().as_str().rsplit_once('/')?;
                let fields = self.schema.pointer(object)?["properties"].as_object()?;
                let names = fields.keys().map(String::as_str);
                Some(suggest(unexpected.first()?, names))
            }
            (Kind::Type { kind }, Value::Number(_)) if wants_text(kind) => {
                Some("pass it in quotes, with every digit".to_owned())
            }
            (Kind::Type { .. }, Value::Null) => {
                Some("null cannot clear it; give a value, or leave it out".to_owned())
            }
            _ => None,
        }
    }
}

fn wants_text(kind: &TypeKind) -> bool {
    match kind {
        TypeKind::Single(only) => *only == JsonType::String,
        TypeKind::Multiple(several) => several.contains(JsonType::String),
    }
}

/// The first fault against the one variant that has the value's type and does not refuse its tag.
fn fault_of_intended_variant<'e>(
    union: &ValidationError<'_>,
    variants: &'e [Vec<ValidationError<'static>>],
) -> Option<&'e ValidationError<'static>> {
    let depth = |error: &ValidationError<'_>| error.instance_path().as_str().matches('/').count();
    let rules_out = |error: &ValidationError<'static>| match error.kind() {
        Kind::Type { .. } => depth(error) == depth(union),
        Kind::Enum { options } => depth(error) == depth(union) + 1 && options.get(1).is_none(),
        _ => false,
    };
    let mut intended = variants.iter().filter(|all| !all.iter().any(rules_out));
    match (intended.next(), intended.next()) {
        (Some(only), None) => only.first(),
        _ => None,
    }
}

/// `coerce` checks that keyword, in linear time.
fn remove_unique_items(schema: &mut Value) {
    let Value::Object(keywords) = schema else {
        return;
    };
    keywords.remove("uniqueItems");
    for (key, value) in keywords {
        match (key.as_str(), value) {
            ("properties", Value::Object(all)) => all.values_mut().for_each(remove_unique_items),
            ("anyOf", Value::Array(all)) => all.iter_mut().for_each(remove_unique_items),
            ("items" | "additionalProperties", part) => remove_unique_items(part),
            _ => {}
        }
    }
}
