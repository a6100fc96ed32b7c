//! The outline of a result: its records whole, the objects in them in brief, and the meaning of
//! their codes. It is a JSON Schema, so that one printer serves arguments and results.

use serde_json::{Map, Value, json};
use tenon_bundle::{CUT_MARK, Extra, Shape, ShapeId, Shapes, Type, text::explains_codes};

use super::MORE_FIELDS;

/// An object with no more fields than this may be an envelope, which does not count as a level.
const ENVELOPE_FIELDS: usize = 5;
const MAX_ENVELOPES: usize = 3;
const RECORD_FIELDS: usize = 400;
/// A record's lines are usually what it is read for. Of any other object in it, a few fields do.
const LINE_FIELDS: usize = 16;
const INNER_FIELDS: usize = 5;
/// Once this many values are outlined, no further object is opened.
const MAX_VALUES: usize = 600;
/// Lists, maps and unions within one another, with no object between them.
const MAX_WRAPPERS: usize = 5;
const MAX_VARIANTS: usize = 12;

/// The outline of the values that have the shape `root`.
pub(crate) fn result_outline(shapes: &dyn Shapes, root: ShapeId) -> Value {
    let mut outliner = Outliner { shapes, values: 0 };
    outliner.outline(&shapes.shape(root), ResultDepth::default())
}

/// Where a shape was met.
#[derive(Clone, Copy, Default)]
struct ResultDepth {
    /// Enclosing objects, other than envelopes.
    level: usize,
    envelopes: usize,
    wrappers: usize,
    is_in_a_list: bool,
}

struct Outliner<'a> {
    shapes: &'a dyn Shapes,
    values: usize,
}

impl Outliner<'_> {
    fn outline(&mut self, shape: &Shape, depth: ResultDepth) -> Value {
        self.values += 1;
        let types = shape.types.iter().map(|kind| kind.as_str());
        let mut schema = json!({"type": Vec::from_iter(types)});
        if explains_codes(&shape.description) {
            schema["description"] = shape.description.as_str().into();
        }
        if !shape.choices.is_empty() {
            schema["enum"] = shape.choices.clone().into();
        }
        if let Some(items) = shape.items {
            let is_in_a_list = true;
            schema["items"] = self.wrapped(
                items,
                ResultDepth {
                    is_in_a_list,
                    ..depth
                },
            );
        }
        if !shape.fields.is_empty() {
            self.add_fields(&mut schema, shape, depth);
        } else if let Extra::Allowed(values) = shape.extra {
            schema["additionalProperties"] = self.wrapped(values, depth);
        }
        let mut variants = Vec::new();
        for variant in shape.variants.iter().take(MAX_VARIANTS) {
            variants.push(self.wrapped(*variant, depth));
        }
        if let more @ 1.. = shape.variants.len() - variants.len() {
            let mark = format!("{CUT_MARK}{more} more kinds]");
            variants.push(json!({"type": Type::Object.as_str(), "description": mark}));
        }
        schema["anyOf"] = variants.into();
        schema
    }

    /// A value inside a list, a map or a union.
    fn wrapped(&mut self, id: ShapeId, mut depth: ResultDepth) -> Value {
        depth.wrappers += 1;
        if depth.wrappers > MAX_WRAPPERS || self.values > 2 * MAX_VALUES {
            return json!({"description": format!("{CUT_MARK}too deep]")});
        }
        self.outline(&self.shapes.shape(id), depth)
    }

    fn add_fields(&mut self, schema: &mut Value, shape: &Shape, depth: ResultDepth) {
        // At any level, `{results: […]}` and `{value: …}` only wrap what matters.
        let most_fields = if depth.level == 0 { ENVELOPE_FIELDS } else { 1 };
        let is_an_envelope = shape.fields.len() <= most_fields && depth.envelopes < MAX_ENVELOPES;
        let room = match depth.level {
            _ if self.values > MAX_VALUES => 0,
            _ if is_an_envelope => ENVELOPE_FIELDS,
            0 => RECORD_FIELDS,
            1 if depth.is_in_a_list => LINE_FIELDS,
            // One field more costs less than the mark that stands for it.
            1 if shape.fields.len() == INNER_FIELDS + 1 => INNER_FIELDS + 1,
            1 => INNER_FIELDS,
            _ => 0,
        };
        let inner = ResultDepth {
            level: depth.level + usize::from(!is_an_envelope),
            envelopes: depth.envelopes + usize::from(is_an_envelope),
            ..ResultDepth::default()
        };
        let mut fields = Map::new();
        for field in shape.fields.iter().take(room) {
            let value = self.shapes.shape(field.shape);
            if !value.write_only {
                fields.insert(field.name.clone(), self.outline(&value, inner));
            }
        }
        // Few specs say which fields a reply always has, so none is marked as optional.
        schema["required"] = fields.keys().cloned().collect();
        schema["properties"] = fields.into();
        schema["title"] = shape.name.as_str().into();
        schema[MORE_FIELDS] = shape.fields.len().saturating_sub(room).into();
    }
}
