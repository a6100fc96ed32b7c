//! Infers one JSON Schema from several values.
//!
//! A few examples cannot show what is required or allowed, so the schema says only what was seen.

use std::{collections::HashSet, sync::LazyLock};

use indexmap::{IndexMap, IndexSet};
use regex::{Captures, Regex};
use serde_json::{Map, Value, json};
use tenon_bundle::Type;

use super::{
    example::Pair,
    path::is_clear_id,
    samples::{Sampler, format_of},
    secrets::is_secret_name,
};
use crate::{frontends::media, prose::fixed_regex};

const MAX_DEPTH: usize = 12;
const MAX_FIELDS: usize = 500;
const MAX_ITEMS_READ: usize = 50;
const MAX_SAMPLES: usize = 3;

/// A string, a comment, or else a variable that stands for a whole value.
static JSON_TOKEN: LazyLock<Regex> =
    LazyLock::new(|| fixed_regex(r#"(?s)"(?:[^"\\]|\\.)*"|//[^\n]*|/\*.*?\*/|(\{\{[^{}"]*\}\})"#));

/// JSON as people write it in examples: with comments, trailing commas and bare variables.
pub fn parse_json(text: &str) -> Option<Value> {
    if !text.trim_start().starts_with(['{', '[', '/']) {
        return None;
    }
    if let Ok(value) = serde_json::from_str(text) {
        return Some(value);
    }
    let text = JSON_TOKEN.replace_all(text, |token: &Captures<'_>| match token.get(1) {
        Some(_) => "null".to_owned(),
        None => token[0].to_owned(),
    });
    let value: Value = jsonc_parser::parse_to_ast(&text, &Default::default(), &Default::default())
        .ok()?
        .value?
        .into();
    Some(value).filter(|value| !value.is_null())
}

/// What the values seen at one place have in common.
#[derive(Default)]
pub struct ValueOutline {
    types: Vec<Type>,
    format: Option<&'static str>,
    description: String,
    samples: IndexSet<String>,
    fields: IndexMap<String, ValueOutline>,
    /// The values under keys that are data, such as ids.
    entries: Option<Box<ValueOutline>>,
    items: Option<Box<ValueOutline>>,
    /// A form spells out each value in it: `items[0][sku]`.
    is_bracketed: bool,
    /// The `Content-Type` that it has as a part.
    media_type: String,
}

impl ValueOutline {
    pub fn add(&mut self, value: &Value, sampler: Sampler<'_>) {
        self.add_at("", value, sampler, 0);
    }

    /// Adds the fields of a query or a form. One that comes twice is a list.
    pub fn add_pairs(&mut self, pairs: &[Pair], sampler: Sampler<'_>) {
        self.note(Type::Object);
        let mut seen = HashSet::new();
        let lists = bracketed_lists(pairs);
        for pair in pairs {
            if let Some((root, keys)) =
                bracketed(&pair.name).filter(|(root, _)| lists.contains(root))
            {
                self.add_bracketed(root, &keys, pair, sampler);
                continue;
            }
            // Some APIs number their fields. In a recording, the number could be anyone's.
            let is_field_number = !sampler.is_private && pair.name.parse::<u16>().is_ok();
            let is_field = is_field_number || !is_data(&pair.name, sampler);
            if !is_field || self.fields.len() >= MAX_FIELDS {
                continue;
            }
            let field = self.fields.entry(pair.name.clone()).or_default();
            let comes_again = !pair.is_disabled && !seen.insert(&pair.name);
            if field.items.is_none() && (comes_again || pair.name.ends_with("[]")) {
                field.items = Some(Box::new(std::mem::take(field)));
                field.note(Type::Array);
            }
            field.describe(pair, sampler);
            let single = match field.items.as_deref_mut() {
                Some(item) => item,
                None => field,
            };
            match parse_json(&pair.value).filter(|_| media::is_json(&pair.media_type)) {
                Some(value) => single.add_at(&pair.name, &value, sampler, 0),
                None => single.add_text(&pair.name, &pair.value, sampler),
            }
            if pair.is_file {
                single.format = Some("binary");
            }
        }
    }

    /// Adds `root[key][key]=value`, where a key that is a number picks an item of a list.
    fn add_bracketed(&mut self, root: &str, keys: &[&str], pair: &Pair, sampler: Sampler<'_>) {
        if is_data(root, sampler) || self.fields.len() >= MAX_FIELDS {
            return;
        }
        let mut outline = self.fields.entry(root.to_owned()).or_default();
        outline.is_bracketed = true;
        for key in keys {
            outline = if key.parse::<usize>().is_ok() {
                outline.note(Type::Array);
                outline.items.get_or_insert_default().as_mut()
            } else {
                outline.field(key, sampler)
            };
        }
        outline.describe(pair, sampler);
        outline.add_text(&pair.name, &pair.value, sampler);
    }

    /// Takes what a pair says besides its value.
    pub fn describe(&mut self, pair: &Pair, sampler: Sampler<'_>) {
        if self.description.is_empty() {
            self.description = sampler.secrets.scrub(&pair.description);
        }
        // A file has the type of its content, and not that of the file in the example.
        if !pair.is_file && !pair.media_type.is_empty() {
            self.media_type.clone_from(&pair.media_type);
        }
    }

    /// The outline of the values under `key`, in an object.
    fn field(&mut self, key: &str, sampler: Sampler<'_>) -> &mut Self {
        self.note(Type::Object);
        let is_full = self.fields.len() >= MAX_FIELDS && !self.fields.contains_key(key);
        if is_full || is_data(key, sampler) {
            self.entries.get_or_insert_default().as_mut()
        } else {
            self.fields.entry(key.to_owned()).or_default()
        }
    }

    /// Adds a string, which is the value of `name`.
    pub fn add_text(&mut self, name: &str, text: &str, sampler: Sampler<'_>) {
        self.note(Type::String);
        self.format = self.format.or(format_of(text));
        if self.samples.len() < MAX_SAMPLES {
            self.samples.extend(sampler.sample(name, text));
        }
    }

    fn add_at(&mut self, name: &str, value: &Value, sampler: Sampler<'_>, depth: usize) {
        match value {
            // A null, or a variable, could have been anything.
            Value::Null => {}
            Value::Bool(_) => self.note(Type::Boolean),
            // A quantity that happened to be whole may have decimals next time.
            Value::Number(_) => self.note(Type::Number),
            Value::String(text) => self.add_text(name, text, sampler),
            _ if depth >= MAX_DEPTH => self.note(Type::of(value)),
            Value::Array(items) => {
                self.note(Type::Array);
                let outline = self.items.get_or_insert_default();
                // An item has no name to judge it by, and JSON-RPC passes passwords in lists.
                for item in items.iter().take(MAX_ITEMS_READ) {
                    outline.add_at("", item, sampler, depth + 1);
                }
            }
            Value::Object(object) => {
                self.note(Type::Object);
                let sampler = Sampler {
                    is_private: sampler.is_private || is_secret_name(name),
                    ..sampler
                };
                for (key, value) in object.iter().take(MAX_FIELDS) {
                    self.field(key, sampler)
                        .add_at(key, value, sampler, depth + 1);
                }
            }
        }
    }

    fn note(&mut self, kind: Type) {
        if !self.types.contains(&kind) {
            self.types.push(kind);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.types.is_empty()
    }

    pub fn fields(&self) -> impl Iterator<Item = (&String, &Self)> {
        self.fields.iter()
    }

    /// Whether a form numbers the lines of a list. It then takes no field that was not seen, since
    /// the server would ignore a model's guess at the name of a further line.
    pub fn has_numbered_lines(&self) -> bool {
        let mut fields = self.fields.iter();
        fields
            .any(|(name, field)| field.is_bracketed || name.contains("[0]") || name.contains("[1]"))
    }

    /// OpenAPI's words for how a form or a query writes the value, if not in the usual way.
    pub fn encoding(&self) -> Option<Value> {
        if self.is_bracketed {
            return Some(json!({"style": "deepObject", "explode": true}));
        }
        (!self.media_type.is_empty()).then(|| json!({"contentType": self.media_type}))
    }

    /// The schema. With `is_open`, its top level says that it takes fields that were not seen.
    pub fn schema(&self, is_open: bool) -> Value {
        let mut schema = Map::new();
        let types: Vec<_> = self.types.iter().map(|kind| kind.as_str()).collect();
        match types.as_slice() {
            [] => {}
            [only] => drop(schema.insert("type".into(), json!(only))),
            several => drop(schema.insert("type".into(), json!(several))),
        }
        if let Some(format) = self.format {
            schema.insert("format".into(), format.into());
        }
        if !self.description.is_empty() {
            schema.insert("description".into(), self.description.as_str().into());
        }
        if !self.samples.is_empty() {
            schema.insert("examples".into(), self.samples.iter().cloned().collect());
        }
        if !self.fields.is_empty() {
            let fields = self.fields.iter();
            let properties = fields.map(|(name, field)| (name.clone(), field.schema(false)));
            schema.insert("properties".into(), properties.collect());
        }
        if is_open && !self.fields.is_empty() {
            schema.insert("additionalProperties".into(), true.into());
        } else if let Some(entries) = &self.entries {
            schema.insert("additionalProperties".into(), entries.schema(false));
        }
        if let Some(items) = &self.items {
            schema.insert("items".into(), items.schema(false));
        }
        schema.into()
    }
}

/// `items[0][sku]` as `items` and its keys.
fn bracketed(name: &str) -> Option<(&str, Vec<&str>)> {
    let (root, keys) = name.strip_suffix(']')?.split_once('[')?;
    let keys: Vec<_> = keys.split("][").collect();
    let is_plain = |key: &&str| !key.is_empty() && !key.contains(['[', ']']);
    (keys.len() <= MAX_DEPTH && keys.iter().all(is_plain)).then_some((root, keys))
}

/// The roots of the names that count a list's items from zero, as PHP, Rails and Stripe read them.
/// Only a part of its own can hold a file, so a list with one keeps its flat names.
fn bracketed_lists(pairs: &[Pair]) -> HashSet<&str> {
    let (mut lists, mut with_files) = (HashSet::new(), HashSet::new());
    for pair in pairs {
        match bracketed(&pair.name) {
            Some((root, _)) if pair.is_file => _ = with_files.insert(root),
            Some((root, keys)) if keys.contains(&"0") => _ = lists.insert(root),
            _ => {}
        }
    }
    &lists - &with_files
}

/// Whether a key is itself a value, as in `{"1041": …}` or `{"Ann Lee": …}`.
fn is_data(key: &str, sampler: Sampler<'_>) -> bool {
    // `@type` and `Customer@odata.bind` are annotations, not addresses.
    let is_annotation = key.starts_with('@') || key.contains("@odata.");
    let is_phrase = sampler.is_private && key.contains([' ', '{']);
    let is_id = is_clear_id(key) && !is_annotation && !is_numbered_field(key);
    key.is_empty() || is_id || is_phrase || sampler.secrets.has(key)
}

/// `line_1`, `address1_line2` and `items[0][sku]` are fields, though they mix letters and digits.
fn is_numbered_field(key: &str) -> bool {
    static NUMBERED: LazyLock<Regex> =
        LazyLock::new(|| fixed_regex(r"^(?:[A-Za-z]{3,}[_.\[]*[0-9]{0,2}[_.\[\]]*)+$"));
    NUMBERED.is_match(key)
}
