//! Schemas of every dialect as shapes.
//!
//! A shape stands for a set of schema nodes that all apply, so `allOf` is flattened by taking
//! unions of sets. Each set is converted once, from a queue: cycles end by themselves, shared
//! definitions cost nothing more, and nothing recurses.

use std::collections::{HashMap, HashSet};

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;
use tenon_bundle::{Extra, Field, Shape, ShapeId, Type};

use super::{entries, is_set, items, keywords::Keywords};
use crate::{
    diagnostics::{Code, Place},
    ir::AddShape,
    source::{References, reference},
};

/// `allOf` can multiply shapes; no real API comes near these.
const MAX_SHAPES: usize = 2_000_000;
const MAX_MERGED: usize = 512;
/// Fields that `allOf` may copy, beyond one for each byte of the spec.
const SPARE_FIELDS: usize = 2_000_000;

pub struct Schemas<'d> {
    references: &'d References<'d>,
    keywords: Keywords<'d>,
    pub shapes: Vec<Shape>,
    known: HashMap<Vec<Place>, ShapeId>,
    pending: Vec<(ShapeId, Vec<&'d Value>)>,
    work_left: usize,
}

/// Everything that applies to one value.
#[derive(Default)]
struct Gathered<'d> {
    nodes: Vec<&'d Value>,
    union: Vec<&'d Value>,
    nullable: bool,
}

impl<'d> Schemas<'d> {
    pub fn new(references: &'d References<'d>) -> Self {
        Self {
            references,
            keywords: Keywords::new(references.diagnostics),
            shapes: vec![Shape::default()],
            known: HashMap::new(),
            pending: Vec::new(),
            work_left: SPARE_FIELDS + references.spec.text.len() / 4,
        }
    }

    pub fn shape_of(&mut self, node: &'d Value) -> ShapeId {
        let id = self.intern(vec![node]);
        while let Some((id, nodes)) = self.pending.pop() {
            self.shapes[id.0] = self.convert(&nodes);
        }
        id
    }

    fn intern(&mut self, mut nodes: Vec<&'d Value>) -> ShapeId {
        for node in &mut nodes {
            *node = self.skip_bare_references(node);
        }
        let mut seen = HashSet::new();
        let several = nodes.len() > 1;
        nodes.retain(|node| {
            node.as_object().is_some_and(|keys| !keys.is_empty())
                && (!several || seen.insert(Place::from(*node)))
        });
        if nodes.is_empty() {
            return ShapeId::ANYTHING;
        }
        let key: Vec<Place> = nodes.iter().map(|node| Place::from(*node)).collect();
        if let Some(known) = self.known.get(&key) {
            return *known;
        }
        if self.shapes.len() >= MAX_SHAPES || self.work_left == 0 {
            let fault = Code::LimitExceeded.at(
                Place::Nowhere,
                "the schemas multiply into millions of combinations",
            );
            self.references
                .diagnostics
                .push(fault.hint("simplify the spec's `allOf` chains"));
            self.pending.clear();
            return ShapeId::ANYTHING;
        }
        let id = self.shapes.add(Shape::default());
        self.known.insert(key, id);
        self.pending.push((id, nodes));
        id
    }

    fn skip_bare_references(&self, node: &'d Value) -> &'d Value {
        let is_bare =
            |node: &Value| entries(node).all(|(key, _)| key == "$ref" || key == "originalRef");
        match reference(node) {
            Some(link) if is_bare(node) => match self.references.follow(link) {
                Ok(next) if reference(next).is_none() => next,
                // Rare enough to leave to `gather`, which reports what is wrong.
                _ => node,
            },
            _ => node,
        }
    }

    /// Follows `$ref` and `allOf`. A union of one schema and null is that schema, nullable.
    fn gather(&self, roots: &[&'d Value]) -> Gathered<'d> {
        let mut gathered = Gathered::default();
        let mut pending: Vec<_> = roots.iter().rev().copied().collect();
        while let Some(node) = pending.pop() {
            if gathered.nodes.len() == MAX_MERGED
                || gathered.nodes.iter().any(|seen| std::ptr::eq(*seen, node))
            {
                continue;
            }
            gathered.nodes.push(node);
            let first_part = pending.len();
            for (key, value) in entries(node) {
                match key.as_str() {
                    "$ref" if value.is_string() && self.references.resolve(node).is_some() => {
                        pending.extend(self.references.follow(value))
                    }
                    "allOf" => pending.extend(items(value)),
                    "oneOf" | "anyOf" => {
                        let (nulls, variants): (Vec<_>, Vec<_>) = items(value)
                            .iter()
                            .partition(|variant| is_null_schema(variant));
                        gathered.nullable |= !nulls.is_empty();
                        match variants.as_slice() {
                            [only] => pending.push(only),
                            // A second union is left out, which only loosens the schema.
                            _ if gathered.union.is_empty() => gathered.union = variants,
                            _ => {}
                        }
                    }
                    _ => {}
                }
            }
            pending[first_part..].reverse();
        }
        gathered
    }

    fn convert(&mut self, roots: &[&'d Value]) -> Shape {
        let Gathered {
            nodes,
            union,
            nullable,
        } = self.gather(roots);
        let mut shape = self.keywords.read(&nodes);
        shape.fields = self.fields(&nodes);
        shape.extra = self.extra(&nodes);
        let item_nodes: Vec<_> = nodes
            .iter()
            .filter(|node| node.get("prefixItems").is_none())
            .filter_map(|node| node.get("items"))
            .collect();
        if !item_nodes.is_empty() {
            shape.items = Some(self.intern(item_nodes)).filter(|items| *items != ShapeId::ANYTHING);
        }
        if shape.types.is_empty() && union.is_empty() {
            let is_object = !shape.fields.is_empty() || shape.extra != Extra::Unstated;
            shape.types.extend(
                is_object
                    .then_some(Type::Object)
                    .or(shape.items.map(|_| Type::Array)),
            );
        }
        if !shape.types.is_empty() && !shape.is(Type::Array) {
            shape.items = None;
        }
        self.add_union(&mut shape, &union);
        self.keywords.settle(&mut shape, &nodes);
        if nullable
            || nodes
                .iter()
                .any(|node| is_set(&node["nullable"]) || is_set(&node["x-nullable"]))
        {
            self.allow_null(&mut shape);
        }
        shape
    }

    fn fields(&mut self, nodes: &[&'d Value]) -> Vec<Field> {
        let mut sources: IndexMap<&str, Vec<&Value>> = IndexMap::new();
        for (name, schema) in nodes.iter().flat_map(|node| entries(&node["properties"])) {
            sources.entry(name).or_default().push(schema);
        }
        self.work_left = self.work_left.saturating_sub(sources.len() + nodes.len());
        let required: IndexSet<_> = nodes
            .iter()
            .flat_map(|node| node["required"].as_array())
            .flatten()
            .filter_map(Value::as_str)
            .collect();
        // A name that only `required` has may be a stale one, so it is offered and not demanded.
        let is_closed = sources.is_empty()
            || nodes
                .iter()
                .any(|node| node["additionalProperties"] == false);
        for name in required.iter().filter(|_| !is_closed) {
            sources.entry(name).or_default();
        }
        let field = |(name, schemas): (&str, Vec<_>)| Field {
            name: name.to_owned(),
            required: required.contains(name) && !schemas.is_empty(),
            shape: self.intern(schemas),
        };
        sources.into_iter().map(field).collect()
    }

    fn extra(&mut self, nodes: &[&'d Value]) -> Extra {
        let stated = nodes
            .iter()
            .find_map(|node| node.get("additionalProperties"));
        let patterned = nodes
            .iter()
            .any(|node| node.get("patternProperties").is_some());
        let merged = nodes
            .iter()
            .filter(|node| node.get("properties").is_some())
            .count()
            > 1;
        // A base type's subtypes add fields that it does not name.
        let is_base = !merged
            && nodes.iter().any(|node| {
                node.get("discriminator").is_some() && node.get("properties").is_some()
            });
        match stated {
            None if is_base => Extra::Allowed(ShapeId::ANYTHING),
            _ if patterned => Extra::Allowed(ShapeId::ANYTHING),
            Some(Value::Bool(false)) if !merged => Extra::Refused,
            Some(schema @ (Value::Bool(true) | Value::Object(_))) => {
                Extra::Allowed(self.intern(vec![schema]))
            }
            _ => Extra::Unstated,
        }
    }

    fn add_union(&mut self, shape: &mut Shape, union: &[&'d Value]) {
        let resolved: Vec<_> = union
            .iter()
            .map(|variant| self.skip_bare_references(variant))
            .collect();
        // A union of constants is an enum.
        if let Some(constants) = resolved
            .iter()
            .map(|variant| variant.get("const").cloned())
            .collect::<Option<Vec<_>>>()
        {
            if shape.choices.is_empty() {
                shape.choices = constants;
            }
            return;
        }
        // Branches that only say which fields go together would hide the fields from the model.
        let says_more = |variant: &&Value| {
            [
                "type",
                "properties",
                "items",
                "$ref",
                "allOf",
                "oneOf",
                "anyOf",
                "enum",
                "const",
            ]
            .iter()
            .any(|key| variant.get(key).is_some())
        };
        if resolved.iter().all(says_more) {
            shape.variants = resolved
                .into_iter()
                .map(|variant| self.intern(vec![variant]))
                .collect();
        }
    }

    fn allow_null(&mut self, shape: &mut Shape) {
        if !shape.types.is_empty() && !shape.is(Type::Null) {
            shape.types.push(Type::Null);
        }
        if !shape.choices.is_empty() && !shape.choices.contains(&Value::Null) {
            shape.choices.push(Value::Null);
        }
        if !shape.variants.is_empty() {
            shape
                .variants
                .push(self.shapes.add(Shape::of_type(Type::Null)));
        }
    }
}

/// `{type: null}`, and the ways in which 3.0 specs say it.
fn is_null_schema(node: &Value) -> bool {
    let says_nothing_else =
        entries(node).all(|(key, value)| key == "nullable" || (key == "type" && value == "object"));
    node.get("type")
        .is_some_and(|kind| kind == "null" || kind.is_null())
        || node["enum"]
            .as_array()
            .is_some_and(|choices| *choices == [Value::Null])
        || (is_set(&node["nullable"]) && says_nothing_else)
}
