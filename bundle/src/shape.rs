//! Schemas after normalisation: a graph with no dialects, `allOf` or `$ref`.
//!
//! Shapes point at each other by number, so a recursive type is a cycle and a shared one is
//! stored once. JSON Schema is made from them on demand, cut to size.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::is_default;

/// A shape's position in the list of shapes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ShapeId(pub usize);

impl ShapeId {
    /// Every list of shapes starts with the one that accepts anything.
    pub const ANYTHING: Self = Self(0);
}

/// JSON Schema's types.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Type {
    /// Text.
    String,
    /// A whole number.
    Integer,
    /// Any number.
    Number,
    /// True or false.
    Boolean,
    /// A list.
    Array,
    /// Keys and values.
    Object,
    /// Null.
    Null,
}

impl Type {
    /// The type's name in JSON Schema.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::String => "string",
            Self::Integer => "integer",
            Self::Number => "number",
            Self::Boolean => "boolean",
            Self::Array => "array",
            Self::Object => "object",
            Self::Null => "null",
        }
    }

    /// The narrowest type of `value`, as it is written: `1.0` is a number.
    pub fn of(value: &Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(_) => Self::Boolean,
            Value::Number(number) if number.as_str().contains(['.', 'e', 'E']) => Self::Number,
            Value::Number(_) => Self::Integer,
            Value::String(_) => Self::String,
            Value::Array(_) => Self::Array,
            Value::Object(_) => Self::Object,
        }
    }
}

/// What a value may be. The default shape accepts anything.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Shape {
    /// What the spec calls this kind of object. Empty for other values, and for unnamed objects.
    #[serde(skip_serializing_if = "is_default")]
    pub name: String,
    /// The value has one of these types. Empty for any type.
    #[serde(skip_serializing_if = "is_default")]
    pub types: Vec<Type>,
    /// Plain text, on one line.
    #[serde(skip_serializing_if = "is_default")]
    pub description: String,
    /// JSON Schema's `enum`.
    #[serde(skip_serializing_if = "is_default")]
    pub choices: Vec<Value>,
    /// Keywords that hold no schema (format, bounds, default, examples), valid as 2020-12.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub keywords: Map<String, Value>,
    /// An object's fields, in the spec's order.
    #[serde(skip_serializing_if = "is_default")]
    pub fields: Vec<Field>,
    /// Whether an object takes other keys.
    #[serde(skip_serializing_if = "is_default")]
    pub extra: Extra,
    /// A list's items, where anything is known of them.
    #[serde(skip_serializing_if = "is_default")]
    pub items: Option<ShapeId>,
    /// The value fits at least one of these.
    #[serde(skip_serializing_if = "is_default")]
    pub variants: Vec<ShapeId>,
    /// Only replies hold it.
    #[serde(skip_serializing_if = "is_default")]
    pub read_only: bool,
    /// Only requests hold it.
    #[serde(skip_serializing_if = "is_default")]
    pub write_only: bool,
    /// How the API wants a time that the model gives as ISO 8601.
    #[serde(skip_serializing_if = "is_default")]
    pub sent_as: Option<SentAs>,
    /// Only the compiler reads these; a plan holds what a request needs of them.
    #[serde(skip)]
    pub xml: Option<Box<XmlHints>>,
}

impl Shape {
    /// Any value of one type.
    pub fn of_type(kind: Type) -> Self {
        Self {
            types: vec![kind],
            ..Self::default()
        }
    }

    /// An object with these fields.
    pub fn object(fields: Vec<Field>) -> Self {
        Self {
            fields,
            ..Self::of_type(Type::Object)
        }
    }

    /// A list.
    pub fn array(items: Option<ShapeId>) -> Self {
        Self {
            items,
            ..Self::of_type(Type::Array)
        }
    }

    /// The same shape with another description.
    pub fn described(self, description: impl Into<String>) -> Self {
        Self {
            description: description.into(),
            ..self
        }
    }

    /// Whether `kind` is among the stated types.
    pub fn is(&self, kind: Type) -> bool {
        self.types.contains(&kind)
    }

    /// The field of this name.
    pub fn field(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.name == name)
    }

    /// JSON Schema's `format`, or nothing.
    pub fn format(&self) -> &str {
        let format = self.keywords.get("format").and_then(Value::as_str);
        format.unwrap_or_default()
    }

    /// Whether this is an integer that may have more digits than a JavaScript client keeps.
    pub fn is_long_integer(&self) -> bool {
        self.is(Type::Integer)
            && self.choices.is_empty()
            && is_long_format(self.format())
            && !self
                .keywords
                .get("maximum")
                .is_some_and(is_exact_in_javascript)
    }

    /// Whether this is text that holds a file as base64.
    pub fn is_base64(&self) -> bool {
        self.is(Type::String)
            && self.choices.is_empty()
            && names_base64(self.format(), &self.description)
    }
}

/// Whether a `format` names an integer of 64 bits, which JavaScript cannot hold.
pub fn is_long_format(format: &str) -> bool {
    matches!(format, "int64" | "uint64" | "long")
}

/// Most specs say "base64" only in words.
pub fn names_base64(format: &str, description: &str) -> bool {
    matches!(format, "byte" | "base64") || description.to_ascii_lowercase().contains("base64")
}

/// Whether every number in `value` is below 2^53, and so survives a JavaScript client.
pub(crate) fn is_exact_in_javascript(value: &Value) -> bool {
    const LIMIT: f64 = (1_u64 << 53) as f64;
    match value {
        Value::Number(number) => number.as_f64().is_some_and(|number| number.abs() < LIMIT),
        Value::Array(items) => items.iter().all(is_exact_in_javascript),
        Value::Object(fields) => fields.values().all(is_exact_in_javascript),
        _ => true,
    }
}

/// A way to write a time that a model cannot be trusted to work out.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SentAs {
    /// A number of seconds since 1970.
    EpochSeconds,
    /// A number of milliseconds since 1970.
    EpochMillis,
    /// OData 2's `Edm.DateTime` in a body: `/Date(1492041600000)/`.
    OdataDate,
    /// OData 2's `Edm.DateTimeOffset` in a body, as SAP writes it: `/Date(1492041600000+0000)/`.
    OdataDateOffset,
    /// OData 2's `Edm.DateTime` in a URL: `2017-04-13T00:00:00`.
    OdataLiteral,
}

/// One key of an object.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Field {
    /// The key.
    pub name: String,
    /// What its value may be.
    pub shape: ShapeId,
    /// The object must have it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub required: bool,
}

impl Field {
    /// A field that may be left out.
    pub fn optional(name: &str, shape: ShapeId) -> Self {
        Self {
            name: name.to_owned(),
            shape,
            required: false,
        }
    }
}

/// What an object says of keys beyond its fields.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Extra {
    /// Nothing.
    #[default]
    Unstated,
    /// There are none.
    Refused,
    /// There may be any, with values of this shape.
    Allowed(ShapeId),
}

/// OpenAPI's `xml` object.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct XmlHints {
    /// The element's name, where it is not the field's.
    #[serde(skip_serializing_if = "is_default")]
    pub name: Option<String>,
    /// The namespace that the element declares.
    #[serde(skip_serializing_if = "is_default")]
    pub namespace: Option<String>,
    /// The prefix of its name.
    #[serde(skip_serializing_if = "is_default")]
    pub prefix: Option<String>,
    /// It is an attribute of its parent.
    #[serde(skip_serializing_if = "is_default")]
    pub attribute: bool,
    /// A list has an element of its own around its items.
    #[serde(skip_serializing_if = "is_default")]
    pub wrapped: bool,
}

/// A place where shapes can be looked up: the compiler's list, or a bundle.
pub trait Shapes {
    /// An unknown id gives the shape that accepts anything.
    fn shape(&self, id: ShapeId) -> Cow<'_, Shape>;
}

impl Shapes for Vec<Shape> {
    fn shape(&self, id: ShapeId) -> Cow<'_, Shape> {
        self.get(id.0).map_or_else(Cow::default, Cow::Borrowed)
    }
}
