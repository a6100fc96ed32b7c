//! The small print that search also reads: what a tool's arguments mean, and what it gives.

use tenon_bundle::{Shape, ShapeId, Shapes};

const MAX_FIELDS: usize = 60;
const MAX_DESCRIPTION_BYTES: usize = 100;
const MAX_CHOICES: usize = 12;
/// An object with no more fields than this is likely an envelope around the real ones.
const ENVELOPE_FIELDS: usize = 5;

pub fn details(shapes: &Vec<Shape>, input: ShapeId, result: Option<ShapeId>) -> String {
    let mut text = String::new();
    let mut add = |words: &str| text.extend([words, " "]);
    for argument in shapes
        .shape(input)
        .fields
        .iter()
        .take(MAX_FIELDS)
        .map(|field| shapes.shape(field.shape))
    {
        add(&argument.description[..argument
            .description
            .floor_char_boundary(MAX_DESCRIPTION_BYTES)]);
        argument
            .choices
            .iter()
            .take(MAX_CHOICES)
            .filter_map(|choice| choice.as_str())
            .for_each(&mut add);
    }
    let row = |id: ShapeId| shapes.shape(shapes.shape(id).items.unwrap_or(id));
    let outer = result.map(row).unwrap_or_default();
    let inner = outer
        .fields
        .iter()
        .filter(|_| outer.fields.len() <= ENVELOPE_FIELDS)
        .map(|field| row(field.shape));
    for object in inner.chain([outer.clone()]) {
        object
            .fields
            .iter()
            .take(MAX_FIELDS)
            .for_each(|field| add(&field.name));
    }
    text
}
