//! Shapes for languages whose types have names and refer to each other.
//!
//! A named type gets its id at once and its shape later, from a queue, so cycles end by themselves
//! and nothing recurses.

use std::{collections::HashMap, hash::Hash};

use serde_json::{Map, Value};
use tenon_bundle::{Shape, ShapeId, Type};

use crate::ir::AddShape;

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

pub struct TypeGraph<Name> {
    shapes: Vec<Shape>,
    known: HashMap<Name, ShapeId>,
    undefined: Vec<(ShapeId, Name)>,
    /// Each use, and the type that it is a use of.
    uses: Vec<(ShapeId, ShapeId, Usage)>,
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

    pub fn named(&mut self, name: Name) -> ShapeId {
        *self.known.entry(name).or_insert_with_key(|name| {
            let id = self.shapes.add(Shape::default());
            self.undefined.push((id, name.clone()));
            id
        })
    }

    pub fn used(&mut self, kind: ShapeId, usage: Usage) -> ShapeId {
        if usage == Usage::default() {
            return kind;
        }
        let id = self.add(Shape::default());
        self.uses.push((id, kind, usage));
        id
    }

    /// All shapes, once `define` has been asked for each name. It may name further types.
    pub fn finish(mut self, mut define: impl FnMut(&mut Self, &Name) -> Shape) -> Vec<Shape> {
        while let Some((id, name)) = self.undefined.pop() {
            self.shapes[id.0] = define(&mut self, &name);
        }
        let null = self.add(Shape::of_type(Type::Null));
        let mut copied = 0;
        for (id, kind, usage) in self.uses {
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
        // A type that JSON Schema cannot describe keeps its words: they are all that the model has.
        shape.description = match (
            self.description,
            shape.types.is_empty() || shape.is(Type::String),
        ) {
            (own, _) if own.is_empty() => shape.description,
            (own, true) if shape.choices.is_empty() => {
                crate::prose::sentences([own.as_str(), &shape.description])
            }
            (own, _) => own,
        };
        shape.read_only |= self.read_only;
        shape.keywords.extend(self.keywords);
        if self.nullable {
            shape
                .types
                .extend((!shape.types.is_empty()).then_some(Type::Null));
            shape
                .choices
                .extend((!shape.choices.is_empty()).then_some(Value::Null));
            shape
                .variants
                .extend((!shape.variants.is_empty()).then_some(null));
        }
        shape
    }
}
