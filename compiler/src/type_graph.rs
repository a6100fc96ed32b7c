//! Shapes for languages whose types have names and refer to each other.
//!
//! A named type gets its id at once and its shape later, from a queue, so cycles end by themselves
//! and nothing recurses.

use std::{collections::HashMap, hash::Hash};

use serde_json::{Map, Value};
use tenon_bundle::{Shape, ShapeId, Type};

use crate::{ir::AddShape, prose::both_descriptions};

/// Fields and enum values that all uses together may copy; past this, a use points at its type.
const MAX_COPIED: usize = 1_000_000;

/// What one field or argument says beyond its type.
#[derive(Default, PartialEq)]
pub struct Usage {
    pub description: String,
    pub nullable: bool,
    pub read_only: bool,
    pub keywords: Map<String, Value>,
}

impl Usage {
    pub fn described(description: impl Into<String>) -> Self {
        Self {
            description: description.into(),
            ..Self::default()
        }
    }
}

/// The shapes of one API while its types are named, used and defined.
pub struct TypeGraph<Name> {
    shapes: Vec<Shape>,
    known: HashMap<Name, ShapeId>,
    undefined: Vec<(ShapeId, Name)>,
    uses: Vec<TypeUse>,
}

/// A shape that is a named type with a field's own words and rules.
struct TypeUse {
    id: ShapeId,
    kind: ShapeId,
    usage: Usage,
}

impl<Name: Clone + Eq + Hash> TypeGraph<Name> {
    pub fn new() -> Self {
        Self {
            shapes: vec![Shape::default()],
            known: HashMap::new(),
            undefined: Vec::new(),
            uses: Vec::new(),
        }
    }

    pub fn add(&mut self, shape: Shape) -> ShapeId {
        self.shapes.add(shape)
    }

    pub fn list_of(&mut self, item: ShapeId) -> ShapeId {
        self.add(Shape::array(Some(item)))
    }

    /// The id of a type, which [`Self::finish`] will ask to have defined.
    pub fn named(&mut self, name: Name) -> ShapeId {
        if let Some(known) = self.known.get(&name) {
            return *known;
        }
        let id = self.add(Shape::default());
        self.known.insert(name.clone(), id);
        self.undefined.push((id, name));
        id
    }

    /// The type `kind`, as one field or argument uses it.
    pub fn used(&mut self, kind: ShapeId, usage: Usage) -> ShapeId {
        if usage == Usage::default() {
            return kind;
        }
        let id = self.add(Shape::default());
        self.uses.push(TypeUse { id, kind, usage });
        id
    }

    /// All shapes, once `define` has been asked for each name. It may name further types.
    pub fn finish(mut self, mut define: impl FnMut(&mut Self, &Name) -> Shape) -> Vec<Shape> {
        while let Some((id, name)) = self.undefined.pop() {
            self.shapes[id.0] = define(&mut self, &name);
        }
        let null = self.add(Shape::of_type(Type::Null));
        let mut copied = 0;
        for TypeUse { id, kind, usage } in self.uses {
            let original = &self.shapes[kind.0];
            let size = original.fields.len() + original.choices.len();
            copied += size;
            let shape = match size == 0 || copied <= MAX_COPIED {
                true => original.clone(),
                false => Shape {
                    variants: vec![kind],
                    ..Shape::default()
                },
            };
            self.shapes[id.0] = usage.apply(shape, null);
        }
        self.shapes
    }
}

impl Usage {
    fn apply(self, mut shape: Shape, null: ShapeId) -> Shape {
        shape.description = both_descriptions(&self.description, &shape.description);
        shape.read_only |= self.read_only;
        shape.keywords.extend(self.keywords);
        if !self.nullable {
            return shape;
        }
        if !shape.types.is_empty() {
            shape.types.push(Type::Null);
        }
        if !shape.choices.is_empty() {
            shape.choices.push(Value::Null);
        }
        if !shape.variants.is_empty() {
            shape.variants.push(null);
        }
        shape
    }
}
