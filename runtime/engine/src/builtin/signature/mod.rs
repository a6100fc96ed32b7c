//! Tools as TypeScript signatures: what a model needs to call them, in a fraction of the size of
//! their JSON Schemas.
//!
//! Shapes are first read into types, breadth-first and within a budget. They are then printed, with
//! an object that is used twice declared once by name.

mod print;
mod read;
#[cfg(test)]
mod tests;

use tenon_bundle::{ShapeId, Shapes};

/// One tool, to be written as a function.
pub struct Signature {
    /// The name that the model knows.
    pub name: String,
    /// What to say above it.
    pub comment: String,
    /// The arguments, as one object.
    pub input: ShapeId,
    /// The result, where it is known.
    pub result: Option<ShapeId>,
}

/// Gathers signatures, which may come from several bundles, into one text.
#[derive(Default)]
pub struct Signatures {
    functions: Vec<Function>,
    objects: Vec<Object>,
}

impl Signatures {
    /// Adds tools whose shapes are all in `shapes`.
    pub fn add(&mut self, shapes: &dyn Shapes, tools: Vec<Signature>) {
        let mut reader = read::Reader::new(shapes, &mut self.objects);
        for tool in tools {
            self.functions.push(reader.function(tool));
        }
    }

    /// The signatures, then the types that they share.
    pub fn to_typescript(&self) -> String {
        print::typescript(&self.functions, &self.objects)
    }
}

struct Function {
    name: String,
    comment: String,
    input: TsType,
    result: TsType,
}

enum TsType {
    /// A primitive or a literal, as it is written.
    Plain(String),
    List(Box<TsType>),
    /// An object with any keys.
    Record(Box<TsType>),
    /// One of these. With none to choose from, it is anything.
    Union(Vec<TsType>),
    /// An object's own fields, and those of one of its variants.
    Both(Box<TsType>, Vec<TsType>),
    /// A position among the objects.
    Object(usize),
}

struct Object {
    /// What to call it, if it needs a name.
    name: String,
    uses: usize,
    /// `None` if it lies too deep to be shown.
    members: Option<Vec<Member>>,
    /// How many more members it has than were read.
    left_out: usize,
}

struct Member {
    name: String,
    is_optional: bool,
    comment: String,
    value: TsType,
}
