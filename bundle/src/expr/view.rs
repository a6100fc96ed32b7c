//! A value during evaluation. It points into the input and shares its parts, so that filtering,
//! sorting and reshaping copy no data. Only the final result is written out as a tree.

use std::{borrow::Cow, rc::Rc};

use indexmap::IndexMap;
use serde_json::{Map, Value};

use super::{
    ExprError,
    budget::{Budget, ENTRY_BYTES, memory_of},
    numbers,
};
use crate::{Type, untagged};

pub(super) type Items<'a> = Vec<View<'a>>;
pub(super) type ViewFields<'a> = IndexMap<Cow<'a, str>, View<'a>>;

/// What a shared allocation takes besides its contents.
const SHARED_BYTES: usize = 64;

#[derive(Clone)]
pub(super) enum View<'a> {
    /// A part of the input, or a literal.
    Borrowed(&'a Value),
    /// A computed value that is neither a list nor an object.
    Scalar(Rc<Value>),
    List(Rc<Items<'a>>),
    Object(Rc<ViewFields<'a>>),
}

impl<'a> View<'a> {
    pub fn null() -> Self {
        Self::Borrowed(&Value::Null)
    }

    pub fn boolean(truth: bool) -> Self {
        match truth {
            true => Self::Borrowed(&Value::Bool(true)),
            false => Self::Borrowed(&Value::Bool(false)),
        }
    }

    /// An empty list with room for `length` items.
    pub fn new_items(length: usize, budget: &Budget<'_>) -> Result<Items<'a>, ExprError> {
        budget.allocate(length.saturating_mul(size_of::<Self>()) + SHARED_BYTES)?;
        Ok(Vec::with_capacity(length))
    }

    /// An empty object with room for `length` fields.
    pub fn new_fields(length: usize, budget: &Budget<'_>) -> Result<ViewFields<'a>, ExprError> {
        budget.allocate(length.saturating_mul(ENTRY_BYTES) + SHARED_BYTES)?;
        Ok(IndexMap::with_capacity(length))
    }

    pub fn list(items: Items<'a>) -> Self {
        Self::List(Rc::new(items))
    }

    pub fn object(fields: ViewFields<'a>) -> Self {
        Self::Object(Rc::new(fields))
    }

    /// A computed value, which the caller has charged for.
    pub fn computed(value: Value) -> Self {
        match value {
            Value::Array(items) => Self::list(items.into_iter().map(Self::computed).collect()),
            Value::Object(object) => {
                let mut fields = ViewFields::new();
                for (key, field) in object {
                    fields.insert(key.into(), Self::computed(field));
                }
                Self::object(fields)
            }
            scalar => Self::Scalar(Rc::new(scalar)),
        }
    }

    /// The value itself, unless it is a list or an object that evaluation built.
    pub fn as_value(&self) -> Option<&Value> {
        match self {
            Self::Borrowed(value) => Some(value),
            Self::Scalar(value) => Some(value),
            Self::List(_) | Self::Object(_) => None,
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        self.as_value()?.as_str()
    }

    pub fn kind(&self) -> Type {
        match self {
            Self::Borrowed(value) => Type::of(value),
            Self::Scalar(value) => Type::of(value),
            Self::List(_) => Type::Array,
            Self::Object(_) => Type::Object,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.as_value(), Some(Value::Null))
    }

    pub fn is_truthy(&self) -> bool {
        match self {
            Self::Borrowed(value) => is_truthy(value),
            Self::Scalar(value) => is_truthy(value),
            Self::List(items) => !items.is_empty(),
            Self::Object(fields) => !fields.is_empty(),
        }
    }

    pub fn field(&self, name: &str) -> Option<Self> {
        match self {
            Self::Borrowed(value) => value.get(name).map(Self::Borrowed),
            Self::Object(fields) => fields.get(name).cloned(),
            Self::Scalar(_) | Self::List(_) => None,
        }
    }

    pub fn item(&self, index: usize) -> Option<Self> {
        match self {
            Self::Borrowed(value) => value.get(index).map(Self::Borrowed),
            Self::List(items) => items.get(index).cloned(),
            Self::Scalar(_) | Self::Object(_) => None,
        }
    }

    /// How many items it has, if it is a list.
    pub fn item_count(&self) -> Option<usize> {
        match self {
            Self::Borrowed(Value::Array(items)) => Some(items.len()),
            Self::List(items) => Some(items.len()),
            _ => None,
        }
    }

    /// How many fields it has, if it is an object.
    pub fn field_count(&self) -> Option<usize> {
        match self {
            Self::Borrowed(Value::Object(fields)) => Some(fields.len()),
            Self::Object(fields) => Some(fields.len()),
            _ => None,
        }
    }

    /// The items of a list. Anything else has none.
    pub fn items(&self) -> impl DoubleEndedIterator<Item = Self> {
        (0..self.item_count().unwrap_or(0)).filter_map(|index| self.item(index))
    }

    /// The fields of an object. Anything else has none.
    pub fn fields(&self) -> Box<dyn Iterator<Item = (Cow<'a, str>, Self)> + '_> {
        match self {
            Self::Borrowed(value) => {
                let fields = value.as_object().into_iter().flatten();
                Box::new(fields.map(|(key, field)| (key.into(), Self::Borrowed(field))))
            }
            Self::Object(fields) => Box::new(
                fields
                    .iter()
                    .map(|(key, field)| (key.clone(), field.clone())),
            ),
            Self::Scalar(_) | Self::List(_) => Box::new(std::iter::empty()),
        }
    }

    /// The value as a tree, which is a copy only if evaluation built it.
    pub fn to_cow(&self, budget: &Budget<'_>) -> Result<Cow<'_, Value>, ExprError> {
        match self.as_value() {
            Some(value) => Ok(Cow::Borrowed(value)),
            None => self.to_value(budget).map(Cow::Owned),
        }
    }

    /// Writes the value out as a tree of its own. A shared part is charged each time it appears.
    pub fn to_value(&self, budget: &Budget<'_>) -> Result<Value, ExprError> {
        if let Some(value) = self.as_value() {
            budget.allocate(memory_of(value))?;
            return Ok(value.clone());
        }
        budget.allocate(size_of::<Value>())?;
        if let Some(count) = self.item_count() {
            budget.require_room(count * size_of::<Value>())?;
            let mut items = Vec::with_capacity(count);
            for item in self.items() {
                items.push(item.to_value(budget)?);
            }
            return Ok(Value::Array(items));
        }
        let mut object = Map::with_capacity(self.field_count().unwrap_or(0));
        for (key, field) in self.fields() {
            budget.allocate(ENTRY_BYTES + key.len())?;
            object.insert(key.into_owned(), field.to_value(budget)?);
        }
        Ok(Value::Object(object))
    }

    /// JMESPath's `==`: numbers are equal by value, and objects in any key order.
    pub fn equals(&self, other: &Self, budget: &Budget<'_>) -> Result<bool, ExprError> {
        budget.work(1)?;
        if self.item_count() != other.item_count() || self.field_count() != other.field_count() {
            return Ok(false);
        }
        if self.item_count().is_some() {
            for (mine, theirs) in self.items().zip(other.items()) {
                if !mine.equals(&theirs, budget)? {
                    return Ok(false);
                }
            }
            return Ok(true);
        }
        if self.field_count().is_some() {
            for (key, mine) in self.fields() {
                budget.scan(key.len())?;
                match other.field(&key) {
                    Some(theirs) if mine.equals(&theirs, budget)? => {}
                    _ => return Ok(false),
                }
            }
            return Ok(true);
        }
        budget.scan(self.text_bytes() + other.text_bytes())?;
        Ok(match (self.as_value(), other.as_value()) {
            (Some(Value::Number(mine)), Some(Value::Number(theirs))) => {
                numbers::order(mine.as_str(), theirs.as_str()).is_eq()
            }
            (mine, theirs) => mine == theirs,
        })
    }

    /// The number or the ISO text that one of Tryton's objects stands for, or else the value itself.
    pub fn untagged(&self) -> Self {
        let plain = self.as_value().and_then(untagged);
        plain.map_or_else(|| self.clone(), |plain| Self::Scalar(plain.into()))
    }

    /// Its digits, if it is a number or spells one.
    pub fn amount(&self) -> Option<&str> {
        numbers::amount(self.as_value()?)
    }

    /// The most that a comparison reads of it.
    pub fn text_bytes(&self) -> usize {
        match self.as_value() {
            Some(Value::Number(number)) => number.as_str().len(),
            Some(Value::String(text)) => text.len(),
            Some(object) => object["decimal"].as_str().map_or(0, str::len),
            None => 0,
        }
    }
}

/// JMESPath's truth: everything but null, false and the empty string, list and object.
pub fn is_truthy(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(truth) => *truth,
        Value::Number(_) => true,
        Value::String(text) => !text.is_empty(),
        Value::Array(list) => !list.is_empty(),
        Value::Object(object) => !object.is_empty(),
    }
}
