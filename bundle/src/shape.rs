//! Schemas after normalisation: a graph with no dialects, `allOf` or `$ref`.
//!
//! Shapes point at each other by number, so a recursive type is a cycle and a shared one is
//! stored once. JSON Schema is made from them on demand, cut to size.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::is_default;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ShapeId(pub usize);

impl ShapeId {
    /// Every list of shapes starts with the one that accepts anything.
    pub const ANYTHING: Self = Self(0);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Type {
    String,
    Integer,
    Number,
    Boolean,
    Array,
    Object,
    Null,
}

impl Type {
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

/// The default shape accepts anything.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Shape {
    #[serde(skip_serializing_if = "is_default")]
    pub types: Vec<Type>,
    #[serde(skip_serializing_if = "is_default")]
    pub description: String,
    /// JSON Schema's `enum`.
    #[serde(skip_serializing_if = "is_default")]
    pub choices: Vec<Value>,
    /// Keywords that hold no schema (format, bounds, default, examples), valid as 2020-12.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub keywords: Map<String, Value>,
    #[serde(skip_serializing_if = "is_default")]
    pub fields: Vec<Field>,
    #[serde(skip_serializing_if = "is_default")]
    pub extra: Extra,
    #[serde(skip_serializing_if = "is_default")]
    pub items: Option<ShapeId>,
    /// The value fits at least one of these.
    #[serde(skip_serializing_if = "is_default")]
    pub variants: Vec<ShapeId>,
    #[serde(skip_serializing_if = "is_default")]
    pub read_only: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub write_only: bool,
    #[serde(skip)]
    pub xml: Option<Box<XmlHints>>,
}

impl Shape {
    pub fn of_type(kind: Type) -> Self {
        Self {
            types: vec![kind],
            ..Self::default()
        }
    }

    pub fn object(fields: Vec<Field>) -> Self {
        Self {
            fields,
            ..Self::of_type(Type::Object)
        }
    }

    pub fn array(items: Option<ShapeId>) -> Self {
        Self {
            items,
            ..Self::of_type(Type::Array)
        }
    }

    pub fn described(self, description: impl Into<String>) -> Self {
        Self {
            description: description.into(),
            ..self
        }
    }

    pub fn is(&self, kind: Type) -> bool {
        self.types.contains(&kind)
    }

    pub fn field(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.name == name)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Field {
    pub name: String,
    pub shape: ShapeId,
    #[serde(default, skip_serializing_if = "is_default")]
    pub required: bool,
}

impl Field {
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
    #[default]
    Unstated,
    Refused,
    Allowed(ShapeId),
}

/// OpenAPI's `xml` object.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct XmlHints {
    #[serde(skip_serializing_if = "is_default")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub namespace: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub prefix: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub attribute: bool,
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
