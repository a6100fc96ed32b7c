//! The keywords of a schema that hold no other schema, made valid as JSON Schema 2020-12.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::{Number, Value, json};
use tenon_bundle::{SentAs, Shape, Type, XmlHints};

use super::{choices, entries, is_set, items, pattern, prose, text};
use crate::{
    diagnostics::{Code, Diagnostics},
    prose::{both_descriptions, sentences},
    source::json::{as_type, flag},
};

pub const MAX_DESCRIPTION: usize = 700;
const MAX_EXAMPLE_BYTES: usize = 120;
const MAX_PATTERN_BYTES: usize = 300;

const BOUNDS: [(&str, &str); 3] = [
    ("minimum", "maximum"),
    ("minLength", "maxLength"),
    ("minItems", "maxItems"),
];

/// Says how the API wants a time. It is for overlays to add.
const SENT_AS: &str = "x-tenon-sent-as";

pub struct Keywords<'d> {
    diagnostics: &'d Diagnostics,
    /// Each pattern as clients can run it, if they can.
    patterns: HashMap<&'d str, Option<String>>,
}

impl<'d> Keywords<'d> {
    pub fn new(diagnostics: &'d Diagnostics) -> Self {
        Self {
            diagnostics,
            patterns: HashMap::new(),
        }
    }

    /// Merges `nodes`. Types, enums and bounds narrow each other; otherwise the first node wins.
    pub fn read(&mut self, nodes: &[&'d Value]) -> Shape {
        let mut shape = Shape {
            description: description(nodes),
            choices: choices::allowed(nodes),
            ..Shape::default()
        };
        for node in nodes {
            for (key, value) in entries(node) {
                match key.as_str() {
                    "type" => self.narrow_types(&mut shape, value),
                    "readOnly" => shape.read_only |= is_set(value),
                    "writeOnly" => shape.write_only |= is_set(value),
                    "xml" if shape.xml.is_none() => shape.xml = Some(Box::new(xml_hints(value))),
                    "pattern" => self.add_pattern(&mut shape, value),
                    SENT_AS => shape.sent_as = self.sent_as(value),
                    _ => {
                        if let Some((key, value)) = plain_keyword(key, value, node) {
                            narrow_keyword(&mut shape, key, value);
                        }
                    }
                }
            }
        }
        shape
    }

    fn narrow_types(&self, shape: &mut Shape, node: &Value) {
        let mut types = Vec::new();
        for written in items(node) {
            let name = match written {
                Value::Null => "null".into(),
                other => text(other),
            };
            let (kind, format) = meaning_of(&name.to_lowercase());
            if kind.is_none_or(|kind| kind.as_str() != name) && name != "file" {
                let reading = kind.map_or("any value", Type::as_str);
                let message = format!("`{name}` is not a JSON Schema type");
                let fault = Code::UnknownType.at(node, message);
                self.diagnostics
                    .push(fault.hint(format!("it is read as {reading}")));
            }
            let Some(kind) = kind else {
                return;
            };
            if !types.contains(&kind) {
                types.push(kind);
            }
            if let Some(format) = format {
                shape.keywords.insert("format".to_owned(), format.into());
            }
        }
        if shape.types.is_empty() {
            shape.types = types;
            return;
        }
        // Types that contradict each other leave the first standing, and so does a stated null.
        types.retain(|kind| {
            *kind != Type::Null
                && (shape.is(*kind) || (*kind == Type::Integer && shape.is(Type::Number)))
        });
        if !types.is_empty() {
            if shape.is(Type::Null) {
                types.push(Type::Null);
            }
            shape.types = types;
        }
    }

    fn add_pattern(&mut self, shape: &mut Shape, node: &'d Value) {
        let Some(written) = node.as_str() else {
            return;
        };
        // A pattern this long costs the model more than it tells it.
        if written.len() > MAX_PATTERN_BYTES {
            return;
        }
        let known = self.patterns.entry(written);
        if let Some(portable) = known.or_insert_with(|| pattern::portable(written)) {
            return narrow_keyword(shape, "pattern", portable.as_str().into());
        }
        let message = "the pattern is in a regex dialect that not every client runs";
        let fault = Code::UnsupportedPattern.at(node, message);
        self.diagnostics
            .push(fault.hint("it is left out, and the API checks the value instead"));
    }

    fn sent_as(&self, node: &Value) -> Option<SentAs> {
        match SentAs::deserialize(node) {
            Ok(sent_as) => Some(sent_as),
            Err(cause) => {
                let fault = Code::InvalidSchema.at(node, format!("`{SENT_AS}`: {cause}"));
                self.diagnostics
                    .push(fault.hint("until it is mended, the value is sent as it is given"));
                None
            }
        }
    }

    /// Once the types are known: drops or mends whatever no value could satisfy.
    pub fn settle(&self, shape: &mut Shape, nodes: &[&Value]) {
        if let Some(first) = shape.choices.first() {
            let kind = Type::of(first);
            let is_untyped = shape.types.is_empty() && shape.variants.is_empty();
            if is_untyped && shape.choices.iter().all(|other| Type::of(other) == kind) {
                shape.types.push(kind);
            }
            if choices::fit_to_type(shape) {
                choices::add_meanings(shape, nodes);
            } else {
                self.report(nodes, "the enum's values do not have the schema's type");
            }
        }
        for (low, high) in BOUNDS {
            if let (Some(least), Some(most)) = (number_at(shape, low), number_at(shape, high))
                && least > most
            {
                shape.keywords.shift_remove(low);
                shape.keywords.shift_remove(high);
                self.report(nodes, &format!("`{low}` is above `{high}`"));
            }
        }
        settle_time(shape);
        settle_samples(shape);
        let is_long = number_at(shape, "maximum").is_some_and(|most| most >= 2_f64.powi(53));
        if is_long && shape.is(Type::Integer) {
            narrow_keyword(shape, "format", "int64".into());
        }
    }

    fn report(&self, nodes: &[&Value], message: &str) {
        let node = nodes.first().copied().unwrap_or(&Value::Null);
        let fault = Code::InvalidSchema.at(node, message);
        self.diagnostics
            .push(fault.hint("that rule is left out, and the API checks the value instead"));
    }
}

/// What the place of use says, and then what the schema that it uses says.
fn description(nodes: &[&Value]) -> String {
    let mut own = String::new();
    for node in nodes {
        let words = prose(&node["description"], MAX_DESCRIPTION);
        if words.is_empty() {
            continue;
        }
        if !own.is_empty() {
            return both_descriptions(&own, &words);
        }
        // What a subtype's parent says of itself is not about this value.
        let is_definition = node.get("properties").is_some() || items(&node["allOf"]).len() > 1;
        if is_definition {
            return words;
        }
        own = words;
    }
    if !own.is_empty() {
        return own;
    }
    // Generators repeat the field's name as its title; a title with more to say is worth keeping.
    match nodes.iter().find(|node| node.get("title").is_some()) {
        Some(node) if !text(&node["title"]).is_ascii() || node.get("const").is_some() => {
            prose(&node["title"], MAX_DESCRIPTION)
        }
        _ => String::new(),
    }
}

/// The keyword as 2020-12 writes it, if it is one that is kept and its value is usable.
fn plain_keyword<'d>(key: &'d str, value: &Value, node: &Value) -> Option<(&'d str, Value)> {
    let keyword = match key {
        "format" if (1..40).contains(&value.as_str()?.len()) => (key, value.clone()),
        "contentEncoding" if value == "base64" => ("format", "byte".into()),
        "contentMediaType" if is_raw_content(node, &text(value)) => ("format", "binary".into()),
        "default" if is_worth_showing(value) && !is_placeholder(&text(value)) => {
            (key, value.clone())
        }
        "example" | "x-example" if is_worth_showing(value) => ("examples", json!([value])),
        "examples" if is_worth_showing(&value[0]) => (key, json!([value[0]])),
        "deprecated" | "uniqueItems" if is_set(value) => (key, true.into()),
        // Draft 4, which Swagger and 3.0 use, makes a bound exclusive with a flag beside it.
        "minimum" if is_set(&node["exclusiveMinimum"]) => {
            ("exclusiveMinimum", number(value)?.into())
        }
        "maximum" if is_set(&node["exclusiveMaximum"]) => {
            ("exclusiveMaximum", number(value)?.into())
        }
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" => {
            (key, number(value)?.into())
        }
        "multipleOf" if number(value)?.as_f64()? > 0.0 => (key, number(value)?.into()),
        "minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties" | "maxProperties" => {
            (key, count(value)?.into())
        }
        _ => return None,
    };
    Some(keyword)
}

/// On a string, a media type of text says what the text holds. Anything else is a file.
fn is_raw_content(node: &Value, media_type: &str) -> bool {
    if node.get("contentEncoding").is_some() || media_type.contains("json") {
        return false;
    }
    !media_type.starts_with("text/") || node.get("type").is_none()
}

fn number(node: &Value) -> Option<Number> {
    let number: Number = text(node).parse().ok()?;
    number.as_f64()?;
    Some(number)
}

/// Generators write their integer type's limits for "no limit".
fn count(node: &Value) -> Option<u64> {
    let count = number(node)?.as_u64()?;
    (1..i32::MAX as u64).contains(&count).then_some(count)
}

fn number_at(shape: &Shape, key: &str) -> Option<f64> {
    shape.keywords.get(key)?.as_f64()
}

/// Adds a keyword. One that is already there gives way only to a tighter bound.
fn narrow_keyword(shape: &mut Shape, key: &str, value: Value) {
    let Some(known) = shape.keywords.get_mut(key) else {
        shape.keywords.insert(key.to_owned(), value);
        return;
    };
    let is_tighter = match key {
        "minimum" | "exclusiveMinimum" | "minLength" | "minItems" | "minProperties" => {
            value.as_f64() > known.as_f64()
        }
        "maximum" | "exclusiveMaximum" | "maxLength" | "maxItems" | "maxProperties" => {
            value.as_f64() < known.as_f64()
        }
        _ => false,
    };
    if is_tighter {
        *known = value;
    }
}

/// Gives the default and the example the shape's type, and drops one that cannot be a value.
fn settle_samples(shape: &mut Shape) {
    if let Some(default) = shape.keywords.get("default") {
        match as_value_of(shape, default) {
            Some(typed) => shape.keywords.insert("default".to_owned(), typed),
            None => shape.keywords.shift_remove("default"),
        };
    }
    if let Some(examples) = shape.keywords.get("examples") {
        match as_value_of(shape, &examples[0]) {
            Some(typed) => shape.keywords.insert("examples".to_owned(), json!([typed])),
            None => shape.keywords.shift_remove("examples"),
        };
    }
}

fn as_value_of(shape: &Shape, sample: &Value) -> Option<Value> {
    let typed = as_type(sample, &shape.types)?;
    (shape.choices.is_empty() || shape.choices.contains(&typed)).then_some(typed)
}

/// Lets a time that the API wants in its own way be given as ISO 8601.
fn settle_time(shape: &mut Shape) {
    // SAP's OpenAPI files for OData 2 mark a date only by its example.
    if let Some(examples) = shape.keywords.get("examples")
        && let Some(example) = examples[0].as_str()
        && example.starts_with("/Date(")
        && shape.sent_as.is_none()
    {
        shape.sent_as = Some(match example.contains('+') {
            true => SentAs::OdataDateOffset,
            false => SentAs::OdataDate,
        });
    }
    let (kinds, words) = match shape.sent_as {
        None => return,
        Some(SentAs::EpochSeconds) => (
            vec![Type::String, Type::Integer],
            "As 2030-01-31T12:00:00Z, or seconds since 1970.",
        ),
        Some(SentAs::EpochMillis) => (
            vec![Type::String, Type::Integer],
            "As 2030-01-31T12:00:00Z, or milliseconds since 1970.",
        ),
        Some(_) => (vec![Type::String], "ISO 8601 is accepted too."),
    };
    shape.types.retain(|kind| *kind == Type::Null);
    shape.types.splice(0..0, kinds);
    shape.keywords.shift_remove("format");
    shape.description = sentences([shape.description.as_str(), words]);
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

/// Whether an example or a default is small, and holds nothing empty.
pub fn is_worth_showing(sample: &Value) -> bool {
    let has_worthy_parts = match sample {
        Value::Null => false,
        Value::String(text) => return (1..=MAX_EXAMPLE_BYTES).contains(&text.len()),
        Value::Array(list) => list.len() <= 8 && list.iter().all(is_worth_showing),
        Value::Object(object) => object.len() <= 4 && object.values().all(is_worth_showing),
        Value::Bool(_) | Value::Number(_) => true,
    };
    has_worthy_parts && sample.to_string().len() <= MAX_EXAMPLE_BYTES
}

/// Specs converted from Postman give `{{id}}` or `<string>` as a default. Sent, it would be wrong data.
fn is_placeholder(default: &str) -> bool {
    let is_a_variable = default.starts_with("{{") && default.ends_with("}}");
    let is_a_type = default.starts_with('<') && default.ends_with('>') && !default.contains('/');
    is_a_variable || is_a_type
}

fn xml_hints(node: &Value) -> XmlHints {
    let word = |key: &str| match node[key].as_str() {
        None | Some("") => None,
        Some(word) => Some(word.to_owned()),
    };
    XmlHints {
        name: word("name"),
        namespace: word("namespace"),
        prefix: word("prefix"),
        attribute: flag(&node["attribute"]).unwrap_or(node["nodeType"] == "attribute"),
        wrapped: flag(&node["wrapped"]).unwrap_or(node["nodeType"] == "element"),
    }
}
