//! Writes a shape as JSON Schema that every client accepts, within a size budget.
//!
//! Shapes are opened in order of [`Rank`] and then of depth, so that what a request cannot do
//! without survives. A cut only ever loosens the schema: whatever the spec allows still validates.

mod keywords;
#[cfg(test)]
mod tests;

use std::{borrow::Cow, cmp::Reverse, collections::BinaryHeap, ops::Range};

pub use keywords::append_description;
use keywords::{Detail, own_keywords};
use serde_json::{Map, Value, json};

use crate::{Extra, Field, Shape, ShapeId, Shapes, Type};

/// No tool's schema is bigger than this.
pub const MAX_SCHEMA_BYTES: usize = 32 * 1024;

/// How big the schema may grow by opening an optional object at each depth. The last figure holds
/// from there on; required objects keep the second.
const BUDGETS: [usize; 4] = [MAX_SCHEMA_BYTES - 2048, 16 * 1024, 8 * 1024, 4 * 1024];
/// Room for an object's `id` and required fields, which it gets even once its budget is spent.
const ROOM_FOR_A_REFERENCE: usize = 200;
/// Room for the keys that wrap a node's parts and for a cut mark, which are added later.
const ROOM_FOR_WRAPPING: usize = 80;
/// Clients and JSON parsers limit nesting too.
const MAX_NESTING: usize = 24;
/// A union with more variants than this shows all their fields, rather than the words of a few.
const MANY_VARIANTS: usize = 16;

/// Starts the note, in a description, that says what a schema leaves out. A `]` ends it.
pub const CUT_MARK: &str = "[cut: ";
const RECURSION_MARK: &str = "[cut: repeats an enclosing object]";
const SIZE_MARK: &str = "[cut: more than is shown]";
/// Not a cut, since every field and type is there.
const WORDS_MARK: &str = "[descriptions left out]";

/// Which way the data travels; `readOnly` and `writeOnly` fields depend on it.
#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    /// To the API.
    Request,
    /// From the API.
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
    while let Some(Reverse(turn)) = writer.queue.pop() {
        writer.open(turn.node);
    }
    writer.assemble()
}

/// Where a node's schema goes in its parent's.
enum Slot {
    Root,
    Property(String),
    Items,
    Values,
    Variant,
}

/// What is opened first. An order's lines must be spelled out, while its customer needs an id.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Vital,
    LineItems,
    VitalRecord,
    Other,
}

/// A node's place in the queue.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Turn {
    rank: Rank,
    depth: usize,
    node: usize,
}

/// Where a node stands in the tree.
#[derive(Clone, Copy, Default)]
struct Standing {
    parent: Option<usize>,
    /// Required all the way from the root.
    vital: bool,
    /// It is a record with an id, or is inside an optional one: data that is only referred to.
    in_record: bool,
    /// It is inside a union of many variants.
    crowded: bool,
    /// Enclosing objects; arrays and unions do not count.
    depth: usize,
    nesting: usize,
}

struct Node<'a> {
    id: ShapeId,
    shape: Cow<'a, Shape>,
    slot: Slot,
    schema: Map<String, Value>,
    size: usize,
    required: bool,
    standing: Standing,
    children: Range<usize>,
}

struct Writer<'a> {
    shapes: &'a dyn Shapes,
    direction: Direction,
    nodes: Vec<Node<'a>>,
    queue: BinaryHeap<Reverse<Turn>>,
    size: usize,
}

impl<'a> Writer<'a> {
    fn draft(&self, slot: Slot, id: ShapeId, required: bool, detail: Detail) -> Node<'a> {
        let shape = self.shapes.shape(id);
        let mut schema = own_keywords(&shape, detail);
        // A list that is never opened still says what it is a list of.
        if let Some(items) = schema.get_mut("items")
            && let Some(item) = shape.items
            && let [kind] = self.shapes.shape(item).types[..]
            && kind != Type::Array
        {
            items["type"] = kind.as_str().into();
        }
        let mut size = json_len(&schema);
        size += match &slot {
            Slot::Property(name) if required => 2 * (json_len(name) + 2),
            Slot::Property(name) => json_len(name) + 2,
            _ => 24,
        };
        if has_parts(&shape) {
            size += ROOM_FOR_WRAPPING;
        }
        // A variant that is never opened still says which one it is.
        if matches!(slot, Slot::Variant)
            && let Some(tag) = self.tag_of(&shape)
        {
            size += json_len(&tag);
            schema.insert("properties".into(), tag);
        }
        Node {
            id,
            shape,
            slot,
            schema,
            size,
            required,
            standing: Standing::default(),
            children: 0..0,
        }
    }

    /// The first field, as `properties`, if it can have only one value.
    fn tag_of(&self, variant: &Shape) -> Option<Value> {
        let field = variant.fields.first()?;
        match self.shapes.shape(field.shape).choices.as_slice() {
            [only @ Value::String(_)] => Some(json!({&field.name: {"enum": [only]}})),
            _ => None,
        }
    }

    fn adopt(&mut self, parent: Option<usize>, children: Vec<Node<'a>>) {
        let first = self.nodes.len();
        for mut child in children {
            child.standing = self.standing(parent, &child);
            self.size += child.size;
            if has_parts(&child.shape) {
                self.queue.push(Reverse(Turn {
                    rank: self.rank(&child),
                    depth: child.standing.depth,
                    node: self.nodes.len(),
                }));
            }
            self.nodes.push(child);
        }
        if let Some(index) = parent {
            self.nodes[index].children = first..self.nodes.len();
        }
    }

    fn standing(&self, parent: Option<usize>, child: &Node<'_>) -> Standing {
        let Some(index) = parent else {
            return Standing {
                vital: true,
                ..Standing::default()
            };
        };
        let above = &self.nodes[index];
        let is_property = matches!(child.slot, Slot::Property(_));
        // The one field of a wrapper is no deeper than the wrapper.
        let is_alone = above.shape.fields.len() == 1;
        let is_deeper = is_property && (!is_alone || above.standing.parent.is_none());
        let is_record = is_property && !is_alone && child.shape.fields.iter().any(is_identity);
        Standing {
            parent,
            vital: above.standing.vital && child.required,
            in_record: is_record || (above.standing.in_record && !above.standing.vital),
            crowded: above.standing.crowded || above.shape.variants.len() > MANY_VARIANTS,
            depth: above.standing.depth + usize::from(is_deeper),
            nesting: above.standing.nesting + 1,
        }
    }

    fn rank(&self, node: &Node<'_>) -> Rank {
        let Standing {
            vital, in_record, ..
        } = node.standing;
        match (vital, in_record) {
            (true, false) => Rank::Vital,
            (true, true) => Rank::VitalRecord,
            (false, false) if self.holds_line_items(node) => Rank::LineItems,
            (false, _) => Rank::Other,
        }
    }

    /// Whether the node is a list, its item, or a wrapper around one such as `{results: […]}`.
    fn holds_line_items(&self, node: &Node<'_>) -> bool {
        if matches!(node.slot, Slot::Items) || node.shape.items.is_some() {
            return true;
        }
        match node.shape.fields.as_slice() {
            [only] => self.shapes.shape(only.shape).items.is_some(),
            _ => false,
        }
    }

    fn open(&mut self, index: usize) {
        let node = &self.nodes[index];
        if self.repeats_an_ancestor(node) {
            return self.mark(index, RECURSION_MARK);
        }
        let room = self.room_for(node);
        if room == 0 || node.standing.nesting >= MAX_NESTING {
            return self.mark(index, SIZE_MARK);
        }
        let richest = self.richest_detail(node);
        let is_crowded = node.standing.crowded;
        for detail in [Detail::Full, Detail::Brief, Detail::Terse, Detail::Bare] {
            if detail < richest || (detail == Detail::Terse && !self.is_a_flat_root(node)) {
                continue;
            }
            if let Some(parts) = self.all_parts(node, detail, room) {
                if refuses_other_keys(node, parts.len()) {
                    let schema = &mut self.nodes[index].schema;
                    schema.insert("additionalProperties".into(), false.into());
                }
                // One mark on a crowded union speaks for all that is in it.
                let has_words = |part: &Node<'_>| !part.shape.description.is_empty();
                if detail == Detail::Bare && !is_crowded && parts.iter().any(has_words) {
                    self.mark(index, WORDS_MARK);
                }
                return self.adopt(Some(index), parts);
            }
        }
        let parts = self.some_fields(node, room);
        self.adopt(Some(index), parts);
        self.mark(index, SIZE_MARK);
    }

    fn room_for(&self, node: &Node<'_>) -> usize {
        let Standing { vital, depth, .. } = node.standing;
        let mut tier = depth.min(if vital { 1 } else { BUDGETS.len() - 1 });
        if self.direction == Direction::Reply {
            tier = tier.max(2);
        }
        let room = BUDGETS[tier].saturating_sub(self.size);
        // A line is of no use without the product or the contact that it names.
        let parent = node.standing.parent.and_then(|index| self.nodes.get(index));
        let is_of_a_line = depth == 2 && parent.is_some_and(|it| matches!(it.slot, Slot::Items));
        let is_reference = self.direction == Direction::Request
            && (vital || depth <= 1 || is_of_a_line)
            && node
                .shape
                .fields
                .iter()
                .any(|field| is_key(&node.shape, field));
        if is_reference && self.size + ROOM_FOR_A_REFERENCE < BUDGETS[0] {
            return room.max(ROOM_FOR_A_REFERENCE);
        }
        room
    }

    /// Only there do a few words on each field take room from no other field.
    fn is_a_flat_root(&self, node: &Node<'_>) -> bool {
        let is_flat = |field: &Field| !has_parts(&self.shapes.shape(field.shape));
        node.standing.parent.is_none() && node.shape.fields.iter().all(is_flat)
    }

    fn richest_detail(&self, node: &Node<'_>) -> Detail {
        if node.standing.crowded || node.shape.variants.len() > MANY_VARIANTS {
            Detail::Bare
        } else if node.standing.depth > 0 || self.direction == Direction::Reply {
            Detail::Brief
        } else {
            Detail::Full
        }
    }

    fn repeats_an_ancestor(&self, node: &Node<'_>) -> bool {
        let fields = &node.shape.fields;
        let mut next = node.standing.parent;
        while let Some(index) = next {
            let above = &self.nodes[index];
            if above.id == node.id || (!fields.is_empty() && above.shape.fields == *fields) {
                return true;
            }
            next = above.standing.parent;
        }
        false
    }

    /// Nothing for a field that does not travel in this direction.
    fn draft_field(&self, field: &Field, detail: Detail) -> Option<Node<'a>> {
        let slot = Slot::Property(field.name.clone());
        let node = self.draft(slot, field.shape, field.required, detail);
        let is_hidden = match self.direction {
            Direction::Request => node.shape.read_only,
            Direction::Reply => node.shape.write_only,
        };
        (!is_hidden).then_some(node)
    }

    /// Every part of the node, or nothing if they need more than `room`.
    fn all_parts(&self, node: &Node<'_>, detail: Detail, mut room: usize) -> Option<Vec<Node<'a>>> {
        let shape = &node.shape;
        let mut parts = Vec::new();
        let mut add = |part: Node<'a>| {
            room = room.checked_sub(part.size)?;
            parts.push(part);
            Some(())
        };
        for field in &shape.fields {
            if let Some(part) = self.draft_field(field, detail) {
                add(part)?;
            }
        }
        if let Some(items) = shape.items {
            add(self.draft(Slot::Items, items, true, detail))?;
        }
        if let Extra::Allowed(values) = shape.extra {
            add(self.draft(Slot::Values, values, true, detail))?;
        }
        for variant in &shape.variants {
            add(self.draft(Slot::Variant, *variant, true, detail))?;
        }
        Some(parts)
    }

    /// The id and the required fields that fit, and near the root as many others as do.
    fn some_fields(&self, node: &Node<'_>, mut room: usize) -> Vec<Node<'a>> {
        let (mut fields, others): (Vec<&Field>, Vec<&Field>) = node
            .shape
            .fields
            .iter()
            .partition(|field| field.required || is_key(&node.shape, field));
        if node.standing.vital || node.standing.depth <= 1 {
            fields.extend(others);
        }
        let mut parts = Vec::new();
        for field in fields {
            let Some(part) = self.draft_field(field, Detail::Bare) else {
                continue;
            };
            if part.size > room {
                break;
            }
            room -= part.size;
            parts.push(part);
        }
        parts
    }

    fn mark(&mut self, index: usize, mark: &str) {
        append_description(&mut self.nodes[index].schema, mark);
    }

    /// Children always follow their parents, so one backward pass builds the tree.
    fn assemble(mut self) -> Map<String, Value> {
        for index in (0..self.nodes.len()).rev() {
            let mut schema = std::mem::take(&mut self.nodes[index].schema);
            let children = self.nodes[index].children.clone();
            add_parts(&mut schema, &mut self.nodes[children], self.direction);
            self.nodes[index].schema = schema;
        }
        self.nodes.swap_remove(0).schema
    }
}

/// Moves each child's schema to its slot in `schema`.
fn add_parts(schema: &mut Map<String, Value>, children: &mut [Node<'_>], direction: Direction) {
    let mut properties = Map::new();
    let mut required = Vec::new();
    let mut variants = Vec::new();
    for child in children {
        let part = Value::Object(std::mem::take(&mut child.schema));
        match &child.slot {
            Slot::Property(name) => {
                if child.required && direction == Direction::Request {
                    required.push(name.as_str());
                }
                properties.insert(name.clone(), part);
            }
            Slot::Items => {
                schema.insert("items".into(), part);
            }
            Slot::Values => {
                schema.insert("additionalProperties".into(), part);
            }
            Slot::Variant | Slot::Root => variants.push(part),
        }
    }
    if !properties.is_empty() {
        schema.insert("properties".into(), properties.into());
    }
    if !required.is_empty() {
        schema.insert("required".into(), required.into());
    }
    if !variants.is_empty() {
        schema.insert("anyOf".into(), variants.into());
    }
}

/// A record that was read may be sent back whole, so hidden fields keep an inner object open.
fn refuses_other_keys(node: &Node<'_>, fields_shown: usize) -> bool {
    let hides_fields = fields_shown < node.shape.fields.len() && node.standing.parent.is_some();
    node.shape.extra == Extra::Refused && node.shape.variants.is_empty() && !hides_fields
}

fn is_identity(field: &Field) -> bool {
    ["id", "_id", "uuid", "guid"]
        .iter()
        .any(|name| field.name.eq_ignore_ascii_case(name))
}

/// Whether a field identifies its object: `id`, or a first field such as `ContactID`.
fn is_key(object: &Shape, field: &Field) -> bool {
    let is_named_so = ["ID", "Id", "_id"]
        .iter()
        .any(|end| field.name.ends_with(end));
    is_identity(field) || (is_named_so && object.fields.first() == Some(field))
}

fn has_parts(shape: &Shape) -> bool {
    !shape.fields.is_empty()
        || !shape.variants.is_empty()
        || shape.items.is_some()
        || matches!(shape.extra, Extra::Allowed(_))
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
    match serde_json::to_writer(&mut counter, value) {
        Ok(()) => counter.0,
        // Too long for any budget, and still safe to add to.
        Err(_) => usize::MAX / 4,
    }
}
