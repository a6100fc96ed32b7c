//! The keywords of a schema that hold no other schema, made valid as JSON Schema 2020-12.

use std::collections::{HashMap, HashSet};

use serde_json::{Number, Value};
use tenon_bundle::{Shape, Type, XmlHints, text::plain};

use super::{entries, flag, is_set, items, prose, text};
use crate::diagnostics::{Code, Diagnostics};

pub const MAX_DESCRIPTION: usize = 700;
const MAX_EXAMPLE_BYTES: usize = 120;
const MAX_PATTERN_BYTES: usize = 300;

const BOUNDS: [(&str, &str); 3] = [
    ("minimum", "maximum"),
    ("minLength", "maxLength"),
    ("minItems", "maxItems"),
];

pub struct Keywords<'d> {
    diagnostics: &'d Diagnostics,
    runnable_patterns: HashMap<&'d str, bool>,
}

impl<'d> Keywords<'d> {
    pub fn new(diagnostics: &'d Diagnostics) -> Self {
        Self {
            diagnostics,
            runnable_patterns: HashMap::new(),
        }
    }

    /// Merges `nodes`. The first to state a keyword wins, which is never stricter than all of them.
    pub fn read(&mut self, nodes: &[&'d Value]) -> Shape {
        let mut shape = Shape::default();
        let mut title = None;
        for node in nodes {
            for (key, value) in entries(node) {
                match key.as_str() {
                    "type" if shape.types.is_empty() => self.read_types(&mut shape, value),
                    "description" if shape.description.is_empty() => {
                        shape.description = prose(value, MAX_DESCRIPTION)
                    }
                    "title" => title = title.or(Some(value)),
                    "enum" if shape.choices.is_empty() => shape.choices = items(value).to_vec(),
                    "const" => shape.choices = vec![value.clone()],
                    "readOnly" => shape.read_only |= is_set(value),
                    "writeOnly" => shape.write_only |= is_set(value),
                    "xml" if shape.xml.is_none() => shape.xml = Some(Box::new(xml_hints(value))),
                    _ => {
                        if let Some((key, value)) = self.plain_keyword(key, value, node) {
                            shape.keywords.entry(key).or_insert(value);
                        }
                    }
                }
            }
        }
        // Generators repeat the field's name as its title; a title with more to say is worth keeping.
        if let Some(title) =
            title.filter(|title| shape.description.is_empty() && !text(title).is_ascii())
        {
            shape.description = prose(title, MAX_DESCRIPTION);
        }
        shape
    }

    fn read_types(&self, shape: &mut Shape, node: &Value) {
        for written in items(node) {
            let name = if written.is_null() {
                "null".into()
            } else {
                text(written)
            };
            let (kind, format) = meaning_of(&name.to_lowercase());
            if kind.is_none_or(|kind| kind.as_str() != name) && name != "file" {
                let reading = kind.map_or("any value", Type::as_str);
                let fault =
                    Code::UnknownType.at(node, format!("`{name}` is not a JSON Schema type"));
                self.diagnostics
                    .push(fault.hint(format!("it is read as {reading}")));
            }
            let Some(kind) = kind else {
                return shape.types.clear();
            };
            if !shape.is(kind) {
                shape.types.push(kind);
            }
            if let Some(format) = format {
                shape.keywords.insert("format".to_owned(), format.into());
            }
        }
    }

    fn plain_keyword(
        &mut self,
        key: &'d str,
        value: &'d Value,
        node: &Value,
    ) -> Option<(&'d str, Value)> {
        let number = || {
            text(value)
                .parse::<Number>()
                .ok()
                .filter(|number| number.as_f64().is_some())
        };
        Some(match key {
            "format" => (
                key,
                value
                    .as_str()
                    .filter(|format| (1..40).contains(&format.len()))?
                    .into(),
            ),
            "contentMediaType"
                if node.get("contentEncoding").is_none()
                    && !text(value).contains("json")
                    && !text(value).starts_with("text/") =>
            {
                ("format", "binary".into())
            }
            "default" if is_worth_showing(value) => (key, value.clone()),
            "example" | "x-example" if is_worth_showing(value) => {
                ("examples", vec![value.clone()].into())
            }
            "examples" => (
                key,
                vec![
                    value
                        .get(0)
                        .filter(|first| is_worth_showing(first))?
                        .clone(),
                ]
                .into(),
            ),
            "deprecated" | "uniqueItems" if is_set(value) => (key, true.into()),
            // Draft 4, which Swagger and 3.0 use, makes a bound exclusive with a flag beside it.
            "minimum" if is_set(&node["exclusiveMinimum"]) => {
                ("exclusiveMinimum", number()?.into())
            }
            "maximum" if is_set(&node["exclusiveMaximum"]) => {
                ("exclusiveMaximum", number()?.into())
            }
            "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" => {
                (key, number()?.into())
            }
            "multipleOf" => (
                key,
                number()
                    .filter(|step| step.as_f64().is_some_and(|step| step > 0.0))?
                    .into(),
            ),
            // Generators write their integer type's limits for "no limit".
            "minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties"
            | "maxProperties" => (
                key,
                number()?
                    .as_u64()
                    .filter(|count| (1..i32::MAX as u64).contains(count))?
                    .into(),
            ),
            "pattern" if self.is_runnable(value) => (key, value.clone()),
            _ => return None,
        })
    }

    fn is_runnable(&mut self, node: &'d Value) -> bool {
        let Some(pattern) = node.as_str() else {
            return false;
        };
        let runnable = *self
            .runnable_patterns
            .entry(pattern)
            .or_insert_with(|| is_portable_pattern(pattern));
        if !runnable {
            let fault = Code::UnsupportedPattern.at(
                node,
                "the pattern is in a regex dialect that not every client runs",
            );
            self.diagnostics
                .push(fault.hint("it is left out, and the API checks the value instead"));
        }
        runnable && pattern.len() <= MAX_PATTERN_BYTES
    }

    /// Once the types are known: drops or mends whatever no value could satisfy.
    pub fn settle(&self, shape: &mut Shape, nodes: &[&Value]) {
        let report = |message: String| {
            let fault =
                Code::InvalidSchema.at(nodes.first().copied().unwrap_or(&Value::Null), message);
            self.diagnostics
                .push(fault.hint("that rule is left out, and the API checks the value instead"));
        };
        if shape.types.is_empty() && shape.variants.is_empty() {
            let mut kinds = shape.choices.iter().map(Type::of);
            shape.types.extend(
                kinds
                    .next()
                    .filter(|first| kinds.all(|kind| kind == *first)),
            );
        }
        if !shape.choices.is_empty() {
            let mut seen = HashSet::new();
            let typed: Option<Vec<_>> = shape
                .choices
                .iter()
                .filter(|choice| !choice.is_null())
                .map(|choice| as_type(choice, &shape.types))
                .collect();
            let with_null = shape.choices.contains(&Value::Null)
                && (shape.types.is_empty() || shape.is(Type::Null));
            match typed {
                Some(typed) => {
                    shape.choices = typed
                        .into_iter()
                        .filter(|choice| seen.insert(choice.to_string()))
                        .chain(with_null.then_some(Value::Null))
                        .collect()
                }
                None => {
                    // Often the items' choices, written on the list; still worth telling the model.
                    let listed: Vec<_> = shape.choices.iter().take(40).map(plain).collect();
                    let listed =
                        crate::prose::plain_text(&format!("Values: {}", listed.join(", ")), 400);
                    shape.description =
                        crate::prose::sentences([shape.description.as_str(), &listed]);
                    shape.choices.clear();
                    report("the enum's values do not have the schema's type".to_owned());
                }
            }
        }
        if shape.keywords.is_empty() {
            return;
        }
        for (low, high) in BOUNDS {
            let bound = |key| shape.keywords.get(key).and_then(Value::as_f64);
            if bound(low)
                .zip(bound(high))
                .is_some_and(|(low, high)| low > high)
            {
                shape.keywords.retain(|key, _| key != low && key != high);
                report(format!("`{low}` is above `{high}`"));
            }
        }
        let Shape {
            keywords, types, ..
        } = shape;
        keywords.retain(|key, value| {
            let sample = match key.as_str() {
                "default" => Some(value),
                "examples" => value.get_mut(0),
                _ => None,
            };
            sample.is_none_or(|sample| {
                as_type(sample, types)
                    .map(|typed| *sample = typed)
                    .is_some()
            })
        });
    }
}

/// A type name as generators for Java, Go and .NET write it, with the format that it implies.
fn meaning_of(name: &str) -> (Option<Type>, Option<&'static str>) {
    match name {
        "string" | "str" | "text" | "char" | "varchar" | "enum" => (Some(Type::String), None),
        "integer" | "int" | "int32" | "short" | "uint" => (Some(Type::Integer), None),
        "long" | "int64" | "bigint" | "uint64" => (Some(Type::Integer), Some("int64")),
        "number" | "float" | "double" | "decimal" | "bigdecimal" | "float64" => {
            (Some(Type::Number), None)
        }
        "boolean" | "bool" => (Some(Type::Boolean), None),
        "array" | "list" | "set" => (Some(Type::Array), None),
        "object" | "map" | "dict" => (Some(Type::Object), None),
        "null" => (Some(Type::Null), None),
        "file" | "binary" => (Some(Type::String), Some("binary")),
        "date" => (Some(Type::String), Some("date")),
        "datetime" | "date-time" => (Some(Type::String), Some("date-time")),
        "uuid" | "guid" => (Some(Type::String), Some("uuid")),
        _ => (None, None),
    }
}

/// `value` as one of `types`, where quoting or the lack of it is all that differs.
pub fn as_type(value: &Value, types: &[Type]) -> Option<Value> {
    let fits = |value: &Value| {
        let kind = Type::of(value);
        types.is_empty()
            || types.contains(&kind)
            || (kind == Type::Integer && types.contains(&Type::Number))
    };
    match value {
        _ if fits(value) => Some(value.clone()),
        Value::String(quoted) => serde_json::from_str(quoted).ok().filter(fits),
        Value::Number(_) | Value::Bool(_) if types.contains(&Type::String) => {
            Some(value.to_string().into())
        }
        _ => None,
    }
}

pub fn is_worth_showing(sample: &Value) -> bool {
    match sample {
        Value::Null => false,
        Value::String(text) => (1..=MAX_EXAMPLE_BYTES).contains(&text.len()),
        Value::Array(list) => {
            list.len() <= 8
                && list.iter().all(is_worth_showing)
                && sample.to_string().len() <= MAX_EXAMPLE_BYTES
        }
        Value::Object(object) => {
            object.len() <= 4
                && object.values().all(is_worth_showing)
                && sample.to_string().len() <= MAX_EXAMPLE_BYTES
        }
        scalar => scalar.to_string().len() <= MAX_EXAMPLE_BYTES,
    }
}

/// Whether the pattern means the same here and in the ECMAScript engines of clients.
fn is_portable_pattern(pattern: &str) -> bool {
    const FOREIGN: [&str; 16] = [
        r"\A", r"\Z", r"\z", r"\p", r"\P", r"\x{", r"\<", r"\>", r"\a", "[[", "&&", "~~", "--",
        "*+", "++", "?+",
    ];
    let slashed = pattern.starts_with('/')
        && pattern.trim_end_matches(['g', 'i', 'm']).ends_with(['/'])
        && pattern.contains(['^', '$']);
    let flagged = pattern
        .match_indices("(?")
        .any(|(at, _)| !pattern[at..].starts_with("(?:"));
    !slashed
        && !flagged
        && !FOREIGN.iter().any(|foreign| pattern.contains(foreign))
        && regex_syntax::ast::parse::Parser::new()
            .parse(pattern)
            .is_ok()
}

fn xml_hints(node: &Value) -> XmlHints {
    let word = |key: &str| {
        node[key]
            .as_str()
            .filter(|word| !word.is_empty())
            .map(str::to_owned)
    };
    XmlHints {
        name: word("name"),
        namespace: word("namespace"),
        prefix: word("prefix"),
        attribute: flag(&node["attribute"]).unwrap_or(node["nodeType"] == "attribute"),
        wrapped: flag(&node["wrapped"]).unwrap_or(node["nodeType"] == "element"),
    }
}
