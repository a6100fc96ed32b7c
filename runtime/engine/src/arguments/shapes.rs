//! Shapes made ready to walk values by. Each is read from the bundle once, when a value reaches it.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use parking_lot::RwLock;
use serde::Deserialize;
use serde_json::Value;
use tenon_bundle::{Field, Shape, ShapeId, Shapes, Type};

/// Formats that no empty text has.
const NEVER_BLANK: [&str; 8] = [
    "date",
    "date-time",
    "time",
    "duration",
    "uuid",
    "email",
    "uri",
    "decimal",
];

#[derive(Default)]
pub(super) struct ShapeCache(RwLock<HashMap<ShapeId, Arc<Known>>>);

/// A shape, and what would otherwise be worked out again for each value.
pub(super) struct Known {
    pub shape: Shape,
    /// Each required field that has a default, and that default.
    pub defaults: Vec<(String, Value)>,
    pub is_base64: bool,
    positions: HashMap<String, usize>,
    /// The types of the shape, or else of its variants. Empty for any type.
    types: Vec<Type>,
}

impl ShapeCache {
    pub fn get(&self, id: ShapeId, shapes: &dyn Shapes) -> Arc<Known> {
        if let Some(known) = self.0.read().get(&id) {
            return Arc::clone(known);
        }
        let known = Arc::new(Known::new(shapes.shape(id).into_owned(), shapes));
        self.0.write().insert(id, Arc::clone(&known));
        known
    }
}

impl Known {
    fn new(shape: Shape, shapes: &dyn Shapes) -> Self {
        let mut positions = HashMap::new();
        let mut defaults = Vec::new();
        for (position, field) in shape.fields.iter().enumerate() {
            positions.insert(field.name.clone(), position);
            if !field.required {
                continue;
            }
            let inner = shapes.shape(field.shape);
            if let Some(default) = inner.keywords.get("default")
                && !inner.read_only
            {
                defaults.push((field.name.clone(), default.clone()));
            }
        }
        Self {
            types: admitted_types(&shape, shapes),
            is_base64: shape.is_base64(),
            shape,
            defaults,
            positions,
        }
    }

    pub fn field(&self, name: &str) -> Option<&Field> {
        self.shape.fields.get(*self.positions.get(name)?)
    }

    pub fn admits(&self, kind: Type) -> bool {
        self.types.is_empty()
            || self.types.contains(&kind)
            || (kind == Type::Integer && self.types.contains(&Type::Number))
    }

    /// Whether the shape rules out `""` in a way that its JSON Schema does not enforce.
    pub fn is_never_blank(&self) -> bool {
        self.shape.sent_as.is_some() || NEVER_BLANK.contains(&self.shape.format())
    }
}

fn admitted_types(shape: &Shape, shapes: &dyn Shapes) -> Vec<Type> {
    if !shape.types.is_empty() {
        return shape.types.clone();
    }
    let mut types = Vec::new();
    let mut seen = HashSet::new();
    let mut pending = shape.variants.clone();
    while let Some(id) = pending.pop() {
        if !seen.insert(id) {
            continue;
        }
        let variant = shapes.shape(id);
        if variant.types.is_empty() {
            if variant.variants.is_empty() {
                return Vec::new();
            }
            pending.extend(&variant.variants);
        }
        for kind in &variant.types {
            if !types.contains(kind) {
                types.push(*kind);
            }
        }
    }
    types
}

/// Adds the types, fields and items of a schema that Tenon wrote itself, as shapes.
pub(super) fn add_outline(schema: &Value, shapes: &mut Vec<Shape>) -> ShapeId {
    let mut shape = Shape::default();
    match &schema["type"] {
        Value::Array(names) => shape.types.extend(names.iter().flat_map(Type::deserialize)),
        name => shape.types.extend(Type::deserialize(name)),
    }
    let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
    for (name, inner) in schema["properties"].as_object().into_iter().flatten() {
        shape.fields.push(Field {
            name: name.clone(),
            shape: add_outline(inner, shapes),
            required: required.iter().any(|needed| needed == name),
        });
    }
    if let Some(items) = schema.get("items") {
        shape.items = Some(add_outline(items, shapes));
    }
    for variant in schema["anyOf"].as_array().into_iter().flatten() {
        shape.variants.push(add_outline(variant, shapes));
    }
    shapes.push(shape);
    ShapeId(shapes.len() - 1)
}
