//! Schemas of every dialect as shapes.
//!
//! A shape stands for a set of schema nodes that all apply, so `allOf` is flattened by taking
//! unions of sets. Each set is converted once, from a queue: cycles end by themselves, shared
//! definitions cost nothing more, and nothing recurses.

mod choices;
mod gather;
mod identifiers;
pub(super) mod keywords;
mod pattern;
mod subtypes;

use std::collections::{HashMap, HashSet};

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;
use tenon_bundle::{Extra, Field, Shape, ShapeId, Type};

use self::{
    gather::{GatheredSchema, Links},
    keywords::Keywords,
    subtypes::{Family, Subtype},
};
use super::{entries, is_set, items, prose, text};
use crate::{
    diagnostics::{Code, Diagnostics, Place},
    ir::AddShape,
    prose::sentences,
    source::References,
};

/// `allOf` can multiply shapes; no real API comes near this.
const MAX_SHAPES: usize = 2_000_000;
/// Nodes and fields that `allOf` may copy, beyond one for every four bytes of the spec.
const SPARE_WORK: usize = 3_000_000;
/// Where each link of a long chain is used, the fields grow with the square of its length. So once
/// this much of the spare work is done, a shape merges at most [`MAX_MERGED`] nodes.
const UNBOUNDED_WORK: usize = 1_000_000;
const MAX_MERGED: usize = 512;

/// The shapes of one spec, as they are asked for.
pub struct Schemas<'d> {
    pub shapes: Vec<Shape>,
    links: Links<'d>,
    diagnostics: &'d Diagnostics,
    keywords: Keywords<'d>,
    family: Family<'d>,
    known: HashMap<Vec<Place>, ShapeId>,
    pending: Vec<(ShapeId, Pending<'d>)>,
    work_done: usize,
    spec_allowance: usize,
}

/// A shape that has an id, and is not converted yet.
enum Pending<'d> {
    Nodes(Vec<&'d Value>),
    Subtype(Subtype<'d>),
}

impl<'d> Schemas<'d> {
    pub fn new(references: &'d References<'d>) -> Self {
        let links = Links::new(references);
        Self {
            shapes: vec![Shape::default()],
            diagnostics: references.diagnostics,
            keywords: Keywords::new(references.diagnostics),
            family: Family::new(&references.spec.root, &links),
            links,
            known: HashMap::new(),
            pending: Vec::new(),
            work_done: 0,
            spec_allowance: references.spec.text.len() / 4,
        }
    }

    pub fn shape_of(&mut self, node: &'d Value) -> ShapeId {
        let id = self.intern(vec![node]);
        while let Some((id, pending)) = self.pending.pop() {
            if self.is_exhausted() {
                break;
            }
            self.shapes[id.0] = match pending {
                Pending::Nodes(nodes) => self.convert(id, &nodes),
                Pending::Subtype(subtype) => self.convert_subtype(&subtype),
            };
        }
        id
    }

    /// The id of the shape that fits all of `schemas`. A new one is queued.
    fn intern(&mut self, schemas: Vec<&'d Value>) -> ShapeId {
        let mut nodes = IndexMap::new();
        for schema in schemas {
            let node = self.links.skip_bare_reference(schema);
            if entries(node).next().is_some() {
                nodes.insert(Place::from(node), node);
            }
        }
        if nodes.is_empty() {
            return ShapeId::ANYTHING;
        }
        let key: Vec<Place> = nodes.keys().copied().collect();
        if let Some(known) = self.known.get(&key) {
            return *known;
        }
        let id = self.queue(Pending::Nodes(nodes.into_values().collect()));
        self.known.insert(key, id);
        id
    }

    fn queue(&mut self, pending: Pending<'d>) -> ShapeId {
        let id = self.shapes.add(Shape::default());
        self.pending.push((id, pending));
        id
    }

    /// Whether the spec is past the limits, which is then reported.
    fn is_exhausted(&mut self) -> bool {
        if self.shapes.len() < MAX_SHAPES && self.work_done < SPARE_WORK + self.spec_allowance {
            return false;
        }
        let message = "the schemas multiply into millions of combinations";
        let fault = Code::LimitExceeded.at(Place::Nowhere, message);
        self.diagnostics
            .push(fault.hint("simplify the spec's `allOf` chains"));
        self.pending.clear();
        true
    }

    fn gather(&mut self, roots: &[&'d Value]) -> GatheredSchema<'d> {
        self.gather_without(roots, HashSet::new())
    }

    fn gather_without(&mut self, roots: &[&'d Value], known: HashSet<Place>) -> GatheredSchema<'d> {
        let is_costly = self.work_done > UNBOUNDED_WORK + self.spec_allowance;
        let limit = if is_costly { MAX_MERGED } else { usize::MAX };
        let gathered = self.links.gather(roots, known, limit);
        self.work_done += gathered.nodes.len();
        if gathered.is_partial {
            let message = format!("only the first {MAX_MERGED} parts of this `allOf` are read");
            let fault = Code::InvalidSchema.at(gathered.first(), message);
            self.diagnostics
                .push(fault.hint("the other parts' fields are accepted, but not described"));
        }
        gathered
    }

    fn convert(&mut self, id: ShapeId, roots: &[&'d Value]) -> Shape {
        let gathered = self.gather(roots);
        let mut shape = self.merge(&gathered);
        let named = self.family.named(roots, &self.links);
        if let Some(named) = named
            && !shape.fields.is_empty()
        {
            named.name.clone_into(&mut shape.name);
        }
        if gathered.union.is_empty()
            && let Some(named) = named
        {
            self.add_subtypes(id, &mut shape, named, &gathered);
        }
        self.allow_null(&mut shape, &gathered);
        shape
    }

    /// The shape that the nodes describe together.
    fn merge(&mut self, gathered: &GatheredSchema<'d>) -> Shape {
        let nodes = gathered.nodes.as_slice();
        let mut shape = self.keywords.read(nodes);
        shape.fields = self.fields(nodes);
        shape.extra = self.extra(gathered);
        self.add_items(&mut shape, nodes);
        if shape.types.is_empty() && gathered.union.is_empty() {
            if !shape.fields.is_empty() || shape.extra != Extra::Unstated {
                shape.types.push(Type::Object);
            } else if shape.items.is_some() {
                shape.types.push(Type::Array);
            }
        }
        if !shape.types.is_empty() && !shape.is(Type::Array) {
            shape.items = None;
        }
        self.add_union(&mut shape, gathered);
        self.keywords.settle(&mut shape, nodes);
        shape
    }

    fn fields(&mut self, nodes: &[&'d Value]) -> Vec<Field> {
        let mut sources: IndexMap<&str, Vec<&Value>> = IndexMap::new();
        let mut required = IndexSet::new();
        let mut is_closed = false;
        for node in nodes {
            for (name, schema) in entries(&node["properties"]) {
                sources.entry(name).or_default().push(schema);
                self.work_done += 1;
            }
            if let Value::Array(names) = &node["required"] {
                required.extend(names.iter().filter_map(Value::as_str));
            }
            is_closed |= node["additionalProperties"] == false;
        }
        // A name that only `required` has may be a stale one, so it is offered and not demanded.
        if !is_closed && !sources.is_empty() {
            for name in &required {
                sources.entry(name).or_default();
            }
        }
        let mut fields = Vec::with_capacity(sources.len());
        for (name, schemas) in sources {
            fields.push(Field {
                name: name.to_owned(),
                required: required.contains(name) && !schemas.is_empty(),
                shape: self.intern(schemas),
            });
        }
        fields
    }

    fn extra(&mut self, gathered: &GatheredSchema<'d>) -> Extra {
        if gathered.is_partial || gathered.find("patternProperties").is_some() {
            return Extra::Allowed(ShapeId::ANYTHING);
        }
        let mut with_fields = gathered.nodes.clone();
        with_fields.retain(|node| node.get("properties").is_some());
        // A base type's subtypes add fields that it does not name.
        let is_base = matches!(with_fields[..], [only] if only.get("discriminator").is_some());
        match gathered.find("additionalProperties") {
            None if is_base => Extra::Allowed(ShapeId::ANYTHING),
            // To the letter, a closed part refuses the other parts' fields. No author means that.
            Some(Value::Bool(false)) if with_fields.len() <= 1 => Extra::Refused,
            Some(schema @ (Value::Bool(true) | Value::Object(_))) => {
                Extra::Allowed(self.intern(vec![schema]))
            }
            _ => Extra::Unstated,
        }
    }

    fn add_items(&mut self, shape: &mut Shape, nodes: &[&'d Value]) {
        let mut schemas = Vec::new();
        for node in nodes {
            if let Value::Array(members) = &node["prefixItems"] {
                return self.add_tuple(shape, members, &node["items"]);
            }
            match node.get("items") {
                // Before 2020-12, a tuple was a list under `items`.
                Some(Value::Array(members)) if shape.is(Type::Array) => {
                    return self.add_tuple(shape, members, &node["additionalItems"]);
                }
                // With no `type`, converters write it for "one of these", which is no list at all.
                Some(Value::Array(_)) => {}
                Some(schema) => schemas.push(schema),
                None => {}
            }
        }
        let items = self.intern(schemas);
        if items != ShapeId::ANYTHING {
            shape.items = Some(items);
        }
    }

    /// Several clients refuse `prefixItems`, so the items are a union, and words give the order.
    fn add_tuple(&mut self, shape: &mut Shape, members: &'d [Value], rest: &'d Value) {
        if members.is_empty() {
            return;
        }
        let mut variants = IndexSet::new();
        let mut order = Vec::new();
        for member in members {
            variants.insert(self.intern(vec![member]));
            order.push(member_label(self.links.skip_bare_reference(member)));
        }
        let longest = shape.keywords.get("maxItems").and_then(Value::as_u64);
        let is_closed = *rest == false || longest.is_some_and(|most| most <= members.len() as u64);
        if !is_closed {
            variants.insert(self.intern(vec![rest]));
        }
        shape.items = Some(self.shapes.add(Shape {
            variants: variants.into_iter().collect(),
            ..Shape::default()
        }));
        let order = format!("In this order: [{}].", order.join(", "));
        shape.description = sentences([order.as_str(), &shape.description]);
    }

    fn add_union(&mut self, shape: &mut Shape, gathered: &GatheredSchema<'d>) {
        let mut variants = Vec::new();
        for variant in &gathered.union {
            variants.push(self.links.skip_bare_reference(variant));
        }
        if variants.is_empty() || choices::add_constants(shape, &variants) {
            return;
        }
        // Branches that only say which fields go together would hide the fields from the model.
        if !variants.iter().all(|variant| describes_a_value(variant)) {
            return;
        }
        for variant in variants {
            let id = match Subtype::in_union(variant, gathered) {
                Some(subtype) => self.intern_subtype(subtype),
                None => self.intern(vec![variant]),
            };
            shape.variants.push(id);
        }
    }

    fn allow_null(&mut self, shape: &mut Shape, gathered: &GatheredSchema<'d>) {
        let says_so = |node: &&Value| is_set(&node["nullable"]) || is_set(&node["x-nullable"]);
        if !gathered.has_null_variant && !gathered.nodes.iter().any(says_so) {
            return;
        }
        if !shape.types.is_empty() && !shape.is(Type::Null) {
            shape.types.push(Type::Null);
        }
        if !shape.choices.is_empty() && !shape.choices.contains(&Value::Null) {
            shape.choices.push(Value::Null);
        }
        if !shape.variants.is_empty() {
            let null = self.shapes.add(Shape::of_type(Type::Null));
            shape.variants.push(null);
        }
    }
}

fn describes_a_value(schema: &Value) -> bool {
    const KEYS: [&str; 9] = [
        "type",
        "properties",
        "items",
        "$ref",
        "allOf",
        "oneOf",
        "anyOf",
        "enum",
        "const",
    ];
    KEYS.iter().any(|key| schema.get(key).is_some())
}

/// `latitude: number`, for a member of a tuple.
fn member_label(member: &Value) -> String {
    let kind = match items(&member["type"]).first() {
        Some(kind) => text(kind),
        None if member.get("properties").is_some() => "object".into(),
        None => "value".into(),
    };
    match member.get("title").or(member.get("description")) {
        Some(words) => format!("{}: {kind}", prose(words, 40)),
        None => kind.into_owned(),
    }
}
