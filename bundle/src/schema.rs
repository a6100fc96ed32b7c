//! Writes a shape as JSON Schema that every client accepts, within a size budget.
//!
//! Shapes are opened breadth-first, so that required and shallow fields survive. A cut only ever
//! loosens the schema: whatever the spec allows still validates.

use std::{borrow::Cow, cmp::Reverse, collections::BinaryHeap};

use serde_json::{Map, Value};

use crate::{
    Extra, Field, Shape, ShapeId, Shapes, Type,
    text::{clip, plain},
};

/// No tool's schema is bigger than this.
pub const MAX_SCHEMA_BYTES: usize = 32 * 1024;

/// How big the schema may grow by opening an optional object at each depth. The last figure holds
/// from there on; required objects keep the second.
const BUDGETS: [usize; 4] = [MAX_SCHEMA_BYTES - 2048, 16 * 1024, 8 * 1024, 4 * 1024];
/// Clients and JSON parsers limit nesting too.
const MAX_NESTING: usize = 24;
const MAX_CHOICES_BYTES: usize = 3000;

const RECURSION_MARK: &str = "[cut: repeats an enclosing object]";
const SIZE_MARK: &str = "[cut: more than is shown]";

/// Which way the data travels; `readOnly` and `writeOnly` fields depend on it.
#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Request,
    Reply,
}

/// The JSON Schema of `root`, at most [`MAX_SCHEMA_BYTES`] long.
pub fn json_schema(shapes: &dyn Shapes, root: ShapeId, direction: Direction) -> Map<String, Value> {
    let mut writer = Writer {
        shapes,
        direction,
        nodes: Vec::new(),
        queue: BinaryHeap::new(),
        size: 0,
    };
    let root = writer.draft(Slot::Root, root, true, Detail::Whole);
    writer.adopt(None, vec![root]);
    while let Some(Reverse((_, _, index))) = writer.queue.pop() {
        writer.open(index);
    }
    writer.assemble()
}

#[derive(Clone, Copy, PartialEq)]
enum Detail {
    Whole,
    Full,
    Brief,
    Bare,
}

/// Where a node's schema goes in its parent's.
#[derive(Clone)]
enum Slot {
    Root,
    Property(String),
    Items,
    Values,
    Variant,
}

struct Node<'a> {
    id: ShapeId,
    shape: Cow<'a, Shape>,
    slot: Slot,
    schema: Map<String, Value>,
    size: usize,
    required: bool,
    /// Required all the way from the root.
    vital: bool,
    parent: Option<usize>,
    children: std::ops::Range<usize>,
    /// Enclosing objects; arrays and unions do not count.
    depth: usize,
    nesting: usize,
}

struct Writer<'a> {
    shapes: &'a dyn Shapes,
    direction: Direction,
    nodes: Vec<Node<'a>>,
    queue: BinaryHeap<Reverse<(bool, usize, usize)>>,
    size: usize,
}

impl<'a> Writer<'a> {
    fn draft(&self, slot: Slot, id: ShapeId, required: bool, detail: Detail) -> Node<'a> {
        let shape = self.shapes.shape(id);
        let mut schema = own_keywords(&shape, detail);
        // A list that is never opened still says what it is a list of.
        if let Some((items, item)) = schema
            .get_mut("items")
            .zip(shape.items.map(|id| self.shapes.shape(id)))
            && let [kind] = item.types[..]
            && kind != Type::Array
        {
            items["type"] = kind.as_str().into();
        }
        let key = match &slot {
            Slot::Property(name) => (json_len(name) + 2) * (1 + usize::from(required)),
            _ => 24,
        };
        // Room for the wrapper keys and a cut mark, which are added later.
        let reserve = if has_parts(&shape) { 80 } else { 0 };
        let size = json_len(&schema) + key + reserve;
        let (vital, parent, children) = (required, None, 0..0);
        Node {
            id,
            shape,
            slot,
            schema,
            size,
            required,
            vital,
            parent,
            children,
            depth: 0,
            nesting: 0,
        }
    }

    fn adopt(&mut self, parent: Option<usize>, children: Vec<Node<'a>>) {
        let first = self.nodes.len();
        for mut child in children {
            if let Some(above) = parent.map(|index| &self.nodes[index]) {
                child.depth = above.depth + usize::from(matches!(child.slot, Slot::Property(_)));
                child.nesting = above.nesting + 1;
                child.vital &= above.vital;
            }
            child.parent = parent;
            self.size += child.size;
            if has_parts(&child.shape) {
                self.queue
                    .push(Reverse((!child.vital, child.depth, self.nodes.len())));
            }
            self.nodes.push(child);
        }
        if let Some(index) = parent {
            self.nodes[index].children = first..self.nodes.len();
        }
    }

    fn open(&mut self, index: usize) {
        let node = &self.nodes[index];
        if self.repeats_an_ancestor(node) {
            return self.mark(index, RECURSION_MARK);
        }
        let tier = if node.vital {
            node.depth.min(1)
        } else {
            node.depth.min(BUDGETS.len() - 1)
        };
        let tier = if self.direction == Direction::Reply {
            tier.max(2)
        } else {
            tier
        };
        let room = BUDGETS[tier].saturating_sub(self.size);
        if room == 0 || node.nesting >= MAX_NESTING {
            return self.mark(index, SIZE_MARK);
        }
        let details = [Detail::Full, Detail::Brief, Detail::Bare];
        let richest = usize::from(node.depth > 0 || self.direction == Direction::Reply);
        let whole = details[richest..]
            .iter()
            .find_map(|detail| self.all_parts(node, *detail, room));
        if let Some(parts) = whole {
            if node.shape.extra == Extra::Refused && node.shape.variants.is_empty() {
                self.nodes[index]
                    .schema
                    .insert("additionalProperties".into(), false.into());
            }
            return self.adopt(Some(index), parts);
        }
        let parts = self.some_fields(node, room);
        self.adopt(Some(index), parts);
        self.mark(index, SIZE_MARK);
    }

    fn repeats_an_ancestor(&self, node: &Node<'_>) -> bool {
        let (id, shape) = (node.id, &node.shape);
        std::iter::successors(node.parent, |index| self.nodes[*index].parent)
            .map(|index| &self.nodes[index])
            .any(|above| {
                above.id == id || (!shape.fields.is_empty() && above.shape.fields == shape.fields)
            })
    }

    fn fields<'s>(&'s self, shape: &'s Shape) -> impl Iterator<Item = &'s Field> + Clone {
        shape.fields.iter().filter(|field| {
            let shape = self.shapes.shape(field.shape);
            match self.direction {
                Direction::Request => !shape.read_only,
                Direction::Reply => !shape.write_only,
            }
        })
    }

    fn draft_field(&self, field: &Field, detail: Detail) -> Node<'a> {
        self.draft(
            Slot::Property(field.name.clone()),
            field.shape,
            field.required,
            detail,
        )
    }

    /// Every part of the node, or nothing if they need more than `room`.
    fn all_parts(&self, node: &Node<'_>, detail: Detail, room: usize) -> Option<Vec<Node<'a>>> {
        let shape = &node.shape;
        let values = match shape.extra {
            Extra::Allowed(values) => Some(values),
            _ => None,
        };
        let unnamed = (shape.items.map(|id| (Slot::Items, id)).into_iter())
            .chain(values.map(|id| (Slot::Values, id)))
            .chain(shape.variants.iter().map(|id| (Slot::Variant, *id)))
            .map(|(slot, id)| self.draft(slot, id, true, detail));
        let mut used = 0;
        self.fields(shape)
            .map(|field| self.draft_field(field, detail))
            .chain(unnamed)
            .map(|part| {
                used += part.size;
                (used <= room).then_some(part)
            })
            .collect()
    }

    /// The required fields that fit, and for a vital object as many others as do.
    fn some_fields(&self, node: &Node<'_>, room: usize) -> Vec<Node<'a>> {
        let fields = self.fields(&node.shape);
        let required = fields.clone().filter(|field| field.required);
        let others = fields.filter(|field| !field.required && (node.vital || node.depth <= 1));
        let mut used = 0;
        required
            .chain(others)
            .map(|field| self.draft_field(field, Detail::Bare))
            .take_while(|part| {
                used += part.size;
                used <= room
            })
            .collect()
    }

    fn mark(&mut self, index: usize, mark: &str) {
        append_description(&mut self.nodes[index].schema, mark);
    }

    /// Children always follow their parents, so one backward pass builds the tree.
    fn assemble(mut self) -> Map<String, Value> {
        for index in (0..self.nodes.len()).rev() {
            let mut schema = std::mem::take(&mut self.nodes[index].schema);
            let (mut properties, mut required, mut variants) = (Map::new(), Vec::new(), Vec::new());
            for child in self.nodes[index].children.clone() {
                let child = &mut self.nodes[child];
                let part = Value::Object(std::mem::take(&mut child.schema));
                match std::mem::replace(&mut child.slot, Slot::Root) {
                    Slot::Property(name) => {
                        if child.required && self.direction == Direction::Request {
                            required.push(Value::from(name.as_str()));
                        }
                        properties.insert(name, part);
                    }
                    Slot::Items => drop(schema.insert("items".into(), part)),
                    Slot::Values => drop(schema.insert("additionalProperties".into(), part)),
                    Slot::Variant | Slot::Root => variants.push(part),
                }
            }
            if !properties.is_empty() {
                schema.insert("properties".into(), properties.into());
            }
            for (key, list) in [("required", required), ("anyOf", variants)] {
                if !list.is_empty() {
                    schema.insert(key.into(), list.into());
                }
            }
            self.nodes[index].schema = schema;
        }
        self.nodes
            .into_iter()
            .next()
            .map(|root| root.schema)
            .unwrap_or_default()
    }
}

fn has_parts(shape: &Shape) -> bool {
    !shape.fields.is_empty()
        || !shape.variants.is_empty()
        || shape.items.is_some()
        || matches!(shape.extra, Extra::Allowed(_))
}

fn own_keywords(shape: &Shape, detail: Detail) -> Map<String, Value> {
    let mut schema = Map::new();
    match shape.types.as_slice() {
        [] => {}
        [only] => drop(schema.insert("type".into(), only.as_str().into())),
        several => drop(schema.insert("type".into(), several.iter().map(|t| t.as_str()).collect())),
    }
    let (words, choices_bytes) = match detail {
        Detail::Whole => (2000, MAX_SCHEMA_BYTES / 2),
        Detail::Full => (600, MAX_CHOICES_BYTES),
        Detail::Brief => (200, MAX_CHOICES_BYTES / 2),
        Detail::Bare => (0, MAX_CHOICES_BYTES / 10),
    };
    if words > 0 && !shape.description.is_empty() {
        schema.insert("description".into(), clip(&shape.description, words).into());
    }
    if !shape.choices.is_empty() {
        if json_len(&shape.choices) <= choices_bytes {
            schema.insert("enum".into(), shape.choices.clone().into());
        } else if detail != Detail::Bare {
            let some: Vec<_> = shape.choices.iter().take(12).map(plain).collect();
            let (count, some) = (shape.choices.len(), some.join(", "));
            append_description(
                &mut schema,
                &format!("[cut: one of {count} values: {}]", clip(&some, 200)),
            );
        }
    }
    let wanted = |key: &str| detail != Detail::Bare || key == "format";
    let keywords = shape.keywords.iter().filter(|(key, _)| wanted(key));
    schema.extend(keywords.map(|(key, value)| (key.clone(), value.clone())));
    if shape.is(Type::Array) {
        schema.insert("items".into(), Map::new().into());
    }
    schema
}

fn append_description(schema: &mut Map<String, Value>, text: &str) {
    let before = schema
        .get("description")
        .and_then(Value::as_str)
        .unwrap_or_default();
    let description = format!("{before} {text}").trim_start().to_owned();
    schema.insert("description".into(), description.into());
}

/// How long `value` is as compact JSON.
pub fn json_len(value: &impl serde::Serialize) -> usize {
    struct Counter(usize);
    impl std::io::Write for Counter {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            self.0 += bytes.len();
            Ok(bytes.len())
        }
        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }
    let mut counter = Counter(0);
    serde_json::to_writer(&mut counter, value).map_or(usize::MAX / 4, |()| counter.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_keeps_its_item_type_when_there_is_no_room_to_open_it() {
        let field = |index| Field {
            name: format!("list{index}"),
            shape: ShapeId(1),
            required: false,
        };
        let shapes = vec![
            Shape::of_type(Type::Integer),
            Shape::array(Some(ShapeId(0))),
            Shape::object((0..170).map(field).collect()),
        ];
        let schema = Value::Object(json_schema(&shapes, ShapeId(2), Direction::Request));
        let last = &schema["properties"]["list169"];
        assert_eq!(
            (&last["description"], &last["items"]["type"]),
            (&SIZE_MARK.into(), &"integer".into())
        );
    }
}
