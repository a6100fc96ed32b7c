//! Brings values from the ways in which models and clients write them to what the API takes.

use std::{collections::HashMap, sync::Arc};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Map, Number, Value};
use tenon_bundle::{Extra, Field, ShapeId, Shapes, Type, text::clip};

use super::{
    defaults::is_a_version,
    shapes::{Known, ShapeCache},
    times,
};
use crate::{Failure, files::Uploads};

/// Unions within unions are followed this far.
const MAX_UNION_DEPTH: usize = 4;
/// No API takes a number with more digits, and comparing one with a bound takes far too long.
const MAX_DIGITS: usize = 1000;
/// From here on, a JavaScript client may have rounded a number on the way.
const FIRST_INEXACT: u64 = 1 << 53;

/// What may be assumed of one tool's values.
#[derive(Clone, Copy)]
pub(super) struct Habits {
    /// Null may mean "clear this field", and a field that is left out keeps its value.
    pub is_update: bool,
    /// The tool changes data, so a spec's default is no guide to what is meant.
    pub writes: bool,
    /// A null that is dropped could widen the write.
    pub keeps_nulls: bool,
    /// False where the connector says that the API takes more than its spec does.
    pub trusts_types: bool,
}

impl Default for Habits {
    fn default() -> Self {
        Self {
            is_update: false,
            writes: false,
            keeps_nulls: false,
            trusts_types: true,
        }
    }
}

pub(super) struct Coercer<'a> {
    cache: &'a ShapeCache,
    shapes: &'a dyn Shapes,
    uploads: &'a Uploads,
    habits: Habits,
    /// The keys and indexes that lead to the value at hand.
    path: Vec<String>,
}

impl<'a> Coercer<'a> {
    pub fn new(
        cache: &'a ShapeCache,
        shapes: &'a dyn Shapes,
        uploads: &'a Uploads,
        habits: Habits,
    ) -> Self {
        Self {
            cache,
            shapes,
            uploads,
            habits,
            path: Vec::new(),
        }
    }

    pub fn known(&self, id: ShapeId) -> Arc<Known> {
        self.cache.get(id, self.shapes)
    }

    /// Coerces each field of an object, and drops the nulls that only mean "not set".
    pub fn fields(&mut self, fields: &mut Map<String, Value>, id: ShapeId) -> Result<(), Failure> {
        let object = self.known(id);
        if self.habits.trusts_types && !self.habits.is_update && !self.habits.keeps_nulls {
            fields.retain(|name, value| !value.is_null() || !self.is_unset_by_null(&object, name));
        }
        for (name, value) in fields {
            let inner = match (object.field(name), object.shape.extra) {
                (Some(field), _) => field.shape,
                (None, Extra::Allowed(values)) => values,
                (None, _) => continue,
            };
            self.inside(name.clone(), value, inner)?;
        }
        Ok(())
    }

    /// A connector's own defaults have their types already, but a time may need converting.
    pub fn convert_defaults(
        &mut self,
        defaults: &mut Map<String, Value>,
        input: ShapeId,
    ) -> Result<(), Failure> {
        self.habits.trusts_types = false;
        self.fields(defaults, input)
    }

    /// Strict-mode models fill every field. Where null is no value of it, they mean none.
    fn is_unset_by_null(&self, object: &Known, name: &str) -> bool {
        let Some(field) = object.field(name) else {
            return false;
        };
        let known = self.known(field.shape);
        let may_be_absent = !field.required || known.shape.keywords.contains_key("default");
        may_be_absent && !known.admits(Type::Null)
    }

    /// Whether a field is a version, or has only one possible value.
    fn is_no_choice(&self, object: &Known, name: &str) -> bool {
        let has_one_value = |field: &Field| self.known(field.shape).shape.choices.len() == 1;
        is_a_version(name) || object.field(name).is_some_and(has_one_value)
    }

    fn inside(&mut self, step: String, value: &mut Value, id: ShapeId) -> Result<(), Failure> {
        self.path.push(step);
        self.value(value, id, MAX_UNION_DEPTH)?;
        self.path.pop();
        Ok(())
    }

    fn value(&mut self, value: &mut Value, id: ShapeId, unions: usize) -> Result<(), Failure> {
        let known = self.known(id);
        if let Some(converted) = self.converted(value, &known)? {
            *value = converted;
        } else if !known.admits(Type::of(value))
            && let Some(respelled) = self.respelled(value, &known)
        {
            *value = respelled;
        }
        match value {
            Value::Number(number) if is_enormous(number) => {
                return Err(self.fault(&format!("a number may have {MAX_DIGITS} digits")));
            }
            Value::Array(items) => self.items(items, &known)?,
            Value::Object(fields) => {
                self.fields(fields, id)?;
                if !self.habits.is_update {
                    for (name, default) in &known.defaults {
                        if !self.habits.writes || self.is_no_choice(&known, name) {
                            fields.entry(name).or_insert_with(|| default.clone());
                        }
                    }
                }
            }
            _ => {}
        }
        if unions > 0
            && let Some(variant) = self.only_variant(value, &known)
        {
            self.value(value, variant, unions - 1)?;
        }
        Ok(())
    }

    fn items(&mut self, items: &mut [Value], list: &Known) -> Result<(), Failure> {
        if let Some(id) = list.shape.items {
            for (index, item) in items.iter_mut().enumerate() {
                self.inside(index.to_string(), item, id)?;
            }
        }
        if !self.habits.trusts_types || !list.shape.keywords.contains_key("uniqueItems") {
            return Ok(());
        }
        // The validator's own check compares every pair of items whose ids are long.
        let mut seen = HashMap::new();
        for (index, item) in items.iter().enumerate() {
            let mut canonical = item.clone();
            canonical.sort_all_objects();
            if let Some(first) = seen.insert(canonical.to_string(), index) {
                let fault = format!("items must be unique, and {first} and {index} are the same");
                return Err(self.fault(&fault));
            }
        }
        Ok(())
    }

    /// A time in the API's own form, or a file as base64.
    fn converted(&self, value: &Value, known: &Known) -> Result<Option<Value>, Failure> {
        if let Some(form) = known.shape.sent_as {
            return times::convert(value, form).map_err(|wanted| {
                let shown = value.to_string();
                self.fault(&format!("{} is not {wanted}", clip(&shown, 60)))
            });
        }
        if known.is_base64
            && let Some(path) = path_in(value)
        {
            let bytes = self.uploads.read(&path)?;
            return Ok(Some(BASE64_STANDARD.encode(bytes).into()));
        }
        Ok(None)
    }

    /// The same value in a type that the shape admits, if there is one.
    fn respelled(&self, value: &Value, known: &Known) -> Option<Value> {
        match value {
            Value::String(text) => {
                let spelled: Value = serde_json::from_str(text).ok()?;
                (!spelled.is_null() && known.admits(Type::of(&spelled))).then_some(spelled)
            }
            Value::Number(number) if known.admits(Type::Integer) => {
                let whole = number.as_str().trim_end_matches('0').strip_suffix('.')?;
                Some(Value::Number(whole.parse().ok()?))
            }
            Value::Number(number) if known.admits(Type::String) && self.habits.trusts_types => {
                is_safe_as_text(number, known).then(|| number.as_str().into())
            }
            _ => None,
        }
    }

    /// With several variants that fit, a change for one could spoil the value for another.
    fn only_variant(&self, value: &Value, union: &Known) -> Option<ShapeId> {
        let mut tagged = Vec::new();
        let mut fitting = Vec::new();
        for id in &union.shape.variants {
            let variant = self.known(*id);
            if !variant.admits(Type::of(value)) {
                continue;
            }
            if self.has_tag_of(value, &variant) {
                tagged.push(*id);
            }
            let mut keys = value.as_object().into_iter().flat_map(Map::keys);
            if variant.shape.fields.is_empty() || keys.all(|key| variant.field(key).is_some()) {
                fitting.push(*id);
            }
        }
        match (tagged.as_slice(), fitting.as_slice()) {
            ([only], _) | (_, [only]) => Some(*only),
            _ => None,
        }
    }

    /// The compiler puts a variant's tag first among its fields.
    fn has_tag_of(&self, value: &Value, variant: &Known) -> bool {
        let Some(tag) = variant.shape.fields.first() else {
            return false;
        };
        let Some(given) = value.get(&tag.name) else {
            return false;
        };
        self.known(tag.shape).shape.choices.contains(given)
    }

    fn fault(&self, message: &str) -> Failure {
        Failure::invalid(format!("`{}`: {message}", clip(&self.path.join("."), 200)))
    }
}

/// The FILE of `{"path": FILE}`, which some clients pass as JSON text.
fn path_in(value: &Value) -> Option<String> {
    match value {
        Value::Object(keys) => Some(keys.get("path")?.as_str()?.to_owned()),
        Value::String(text) if text.starts_with('{') => {
            let keys: Map<String, Value> = serde_json::from_str(text).ok()?;
            let path = keys.get("path")?.as_str()?;
            (keys.len() == 1).then(|| path.to_owned())
        }
        _ => None,
    }
}

/// A fraction may have lost its last zeros on the way, and a long id its last digits. Neither
/// changes an amount.
fn is_safe_as_text(number: &Number, wanted: &Known) -> bool {
    let digits = number.as_str();
    if digits.contains('.') {
        return wanted.shape.format() == "decimal" && !digits.contains(['e', 'E']);
    }
    let magnitude = digits.trim_start_matches('-').parse::<u64>();
    magnitude.is_ok_and(|magnitude| magnitude < FIRST_INEXACT)
}

fn is_enormous(number: &Number) -> bool {
    let digits = number.as_str();
    let Some((_, exponent)) = digits.split_once(['e', 'E']) else {
        return digits.len() > MAX_DIGITS;
    };
    let exponent = exponent.trim_start_matches(['+', '-']).parse::<usize>();
    digits.len() > MAX_DIGITS || !exponent.is_ok_and(|exponent| exponent <= MAX_DIGITS)
}
