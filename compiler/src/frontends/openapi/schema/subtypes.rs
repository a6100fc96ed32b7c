//! Discriminators: the kinds of object that a value may be, and the tag that names each.
//!
//! A subtype becomes a variant that holds its tag and its own fields. Its parent's fields stay on
//! the parent, so that seventy subtypes do not repeat them seventy times.

use std::collections::{HashMap, HashSet};

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;
use tenon_bundle::{Extra, Field, Shape, ShapeId, Shapes, Type, text::plain};

use super::{
    Pending, Schemas, choices, entries,
    gather::{GatheredSchema, Links},
    items,
};
use crate::{
    diagnostics::Place,
    ir::AddShape,
    prose::sentences,
    source::{json::as_type, reference},
};

/// A type with more descendants than this is the root of everything, such as Graph's `entity`.
const MAX_SUBTYPES: usize = 256;
/// Wrappers between a use and the definition that it names.
const MAX_WRAPPERS: usize = 8;

/// A schema that has a name in the spec.
#[derive(Clone, Copy)]
pub struct NamedSchema<'d> {
    pub name: &'d str,
    node: &'d Value,
}

/// The named schemas of a spec, and which extend which.
#[derive(Default)]
pub struct Family<'d> {
    names: HashMap<Place, &'d str>,
    by_name: HashMap<&'d str, &'d Value>,
    children: HashMap<Place, Vec<&'d Value>>,
    /// For each discriminator, the tag values that its `mapping` gives to each schema.
    mappings: HashMap<Place, IndexMap<Place, Mapped<'d>>>,
    /// The shape of each subtype, by its own place, its parent's and its discriminator's.
    shapes: HashMap<[Place; 3], ShapeId>,
    /// The tag of each shape whose variants come from inheritance rather than from a union.
    parents: HashMap<ShapeId, &'d str>,
}

struct Mapped<'d> {
    schema: &'d Value,
    tags: Vec<Value>,
}

/// One of the kinds that a discriminator chooses between.
#[derive(Clone, Copy)]
pub struct Subtype<'d> {
    schema: &'d Value,
    parent: &'d Value,
    discriminator: &'d Value,
    /// A branch of `oneOf`, rather than a child by `allOf`.
    is_listed: bool,
}

impl<'d> Subtype<'d> {
    /// A branch of the gathered union, if that has a discriminator.
    pub fn in_union(schema: &'d Value, gathered: &GatheredSchema<'d>) -> Option<Self> {
        let discriminator = gathered.find("discriminator")?;
        tag_name(discriminator)?;
        Some(Self {
            schema,
            parent: gathered.union_owner?,
            discriminator,
            is_listed: true,
        })
    }
}

/// Swagger 2 writes only the property's name.
fn tag_name(discriminator: &Value) -> Option<&str> {
    discriminator
        .get("propertyName")
        .unwrap_or(discriminator)
        .as_str()
}

impl<'d> Family<'d> {
    pub fn new(root: &'d Value, links: &Links<'d>) -> Self {
        let mut family = Self::default();
        let definitions = entries(&root["definitions"]);
        for (name, schema) in definitions.chain(entries(&root["components"]["schemas"])) {
            family.names.insert(schema.into(), name);
            family.by_name.insert(name, schema);
            for part in items(&schema["allOf"]) {
                // Following a link to another file would load it, used or not.
                if let Some(link) = reference(part)
                    && link.as_str().is_some_and(|link| link.starts_with('#'))
                    && let Some(parent) = links.target(link)
                {
                    let siblings = family.children.entry(parent.into()).or_default();
                    siblings.push(schema);
                }
            }
        }
        family
    }

    /// The definition that `roots` stand for, unless they add fields to it.
    pub fn named(&self, roots: &[&'d Value], links: &Links<'d>) -> Option<NamedSchema<'d>> {
        let mut node = *roots.last()?;
        for _ in 0..MAX_WRAPPERS {
            if let Some(name) = self.names.get(&node.into()) {
                return Some(NamedSchema { name, node });
            }
            if node.get("properties").is_some() {
                return None;
            }
            node = match reference(node) {
                Some(link) => links.target(link)?,
                None => only_part(node)?,
            };
        }
        None
    }

    fn mapping(
        &mut self,
        discriminator: &'d Value,
        links: &Links<'d>,
    ) -> &IndexMap<Place, Mapped<'d>> {
        self.mappings
            .entry(discriminator.into())
            .or_insert_with(|| {
                let mut mapping = IndexMap::new();
                for (tag, link) in entries(&discriminator["mapping"]) {
                    let named = self.by_name.get(link.as_str().unwrap_or_default());
                    let Some(schema) = named.copied().or_else(|| links.target(link)) else {
                        continue;
                    };
                    let mapped = mapping.entry(Place::from(schema)).or_insert(Mapped {
                        schema,
                        tags: Vec::new(),
                    });
                    mapped.tags.push(tag.as_str().into());
                }
                mapping
            })
    }

    /// The schemas that extend `parent` or one of `found`, and those. It stops once past the limit.
    fn descendants(&self, parent: &'d Value, found: Vec<&'d Value>) -> Vec<&'d Value> {
        let mut all = IndexMap::from([(Place::from(parent), parent)]);
        all.extend(found.into_iter().map(|node| (Place::from(node), node)));
        let mut next = 0;
        while all.len() <= MAX_SUBTYPES + 1
            && let Some((place, _)) = all.get_index(next)
        {
            let children = self.children.get(place).into_iter().flatten();
            for child in children.take(MAX_SUBTYPES + 1) {
                all.insert(Place::from(*child), child);
            }
            next += 1;
        }
        all.into_values().skip(1).collect()
    }
}

/// The one schema inside a wrapper that only adds words or null.
fn only_part(wrapper: &Value) -> Option<&Value> {
    let mut parts = Vec::new();
    for key in ["allOf", "oneOf", "anyOf"] {
        parts.extend(items(&wrapper[key]));
    }
    parts.retain(|part| reference(part).is_some() || part.get("properties").is_some());
    match parts[..] {
        [only] => Some(only),
        _ => None,
    }
}

impl<'d> Schemas<'d> {
    /// Gives a parent its subtypes as variants, and a subtype that is used by itself its tag.
    pub(super) fn add_subtypes(
        &mut self,
        id: ShapeId,
        shape: &mut Shape,
        named: NamedSchema<'d>,
        gathered: &GatheredSchema<'d>,
    ) {
        let Some(discriminator) = gathered.find("discriminator") else {
            return;
        };
        let Some(tag) = tag_name(discriminator) else {
            return;
        };
        let subtype = |schema| Subtype {
            schema,
            parent: named.node,
            discriminator,
            is_listed: false,
        };
        let is_root = named.node.get("discriminator").is_some();
        let mut mapped = Vec::new();
        if is_root {
            let mapping = self.family.mapping(discriminator, &self.links);
            mapped.extend(mapping.values().map(|one| one.schema));
        }
        let descendants = self.family.descendants(named.node, mapped);
        self.work_done += descendants.len();
        if descendants.is_empty() && !is_root {
            if let Some(field) = shape.fields.iter_mut().find(|field| field.name == tag)
                && let Some(own) = self.tag_shape(&subtype(named.node), false)
            {
                field.shape = own;
            }
            return;
        }
        if !(1..=MAX_SUBTYPES).contains(&descendants.len()) {
            return;
        }
        for schema in descendants {
            shape.variants.push(self.intern_subtype(subtype(schema)));
        }
        // The parent itself may be sent, and a server may know subtypes that its spec does not.
        let other = Shape::of_type(Type::Object).described("Any other kind.");
        shape.variants.push(self.shapes.add(other));
        self.family.parents.insert(id, tag);
    }

    pub(super) fn intern_subtype(&mut self, subtype: Subtype<'d>) -> ShapeId {
        let key = [subtype.schema, subtype.parent, subtype.discriminator].map(Place::from);
        if let Some(known) = self.family.shapes.get(&key) {
            return *known;
        }
        let id = self.queue(Pending::Subtype(subtype));
        self.family.shapes.insert(key, id);
        id
    }

    pub(super) fn convert_subtype(&mut self, subtype: &Subtype<'d>) -> Shape {
        let parent = self.gather(&[subtype.parent]);
        let inherited = parent.nodes.iter().map(|node| Place::from(*node));
        let own = self.gather_without(&[subtype.schema], inherited.collect());
        let mut shape = self.merge(&own);
        if shape.extra == Extra::Refused && parent.find("properties").is_some() {
            shape.extra = Extra::Unstated;
        }
        if let Some(name) = self.family.names.get(&subtype.schema.into()) {
            (*name).clone_into(&mut shape.name);
        }
        let tag = tag_name(subtype.discriminator).unwrap_or_default();
        let position = shape.fields.iter().position(|field| field.name == tag);
        let mut field = position.map(|position| shape.fields.remove(position));
        // A guess may be a rule where "any other kind" stands beside it.
        if let Some(own) = self.tag_shape(subtype, !subtype.is_listed) {
            field.get_or_insert(Field::optional(tag, own)).shape = own;
        }
        // The tag comes first, where it survives any cut.
        shape.fields.splice(0..0, field);
        self.allow_null(&mut shape, &own);
        shape
    }

    /// The values of the tag that choose this subtype, unless its own schema already says.
    fn tag_shape(&mut self, subtype: &Subtype<'d>, trusts_names: bool) -> Option<ShapeId> {
        let tag = tag_name(subtype.discriminator)?;
        let whole = self.gather(&[subtype.schema, subtype.parent]);
        let mut declarations = Vec::new();
        for node in &whole.nodes {
            declarations.extend(node["properties"].get(tag));
        }
        let declared = self.gather(&declarations);
        let listed = choices::allowed(&declared.nodes);
        if listed.len() == 1 {
            return None;
        }
        let kind = match declared.find("type").and_then(Value::as_str) {
            Some("integer" | "number") => Type::Integer,
            Some("boolean") => Type::Boolean,
            _ => Type::String,
        };
        let mut shape = Shape::of_type(kind);
        for stated in self.stated_tags(subtype) {
            shape.choices.extend(as_type(&stated, &[kind]));
        }
        if shape.choices.is_empty() {
            // By the standard the tag is the schema's name, but many servers use another.
            let name = *self.family.names.get(&subtype.schema.into())?;
            if !listed.is_empty() || kind != Type::String {
                let is_the_name = |value: &Value| plain(value).eq_ignore_ascii_case(name);
                shape.choices.push(listed.into_iter().find(is_the_name)?);
            } else if trusts_names {
                shape.choices.push(name.into());
            } else {
                shape.description = format!("`{name}` for this kind.");
            }
        }
        Some(self.shapes.add(shape))
    }

    fn stated_tags(&mut self, subtype: &Subtype<'d>) -> Vec<Value> {
        let mapping = self.family.mapping(subtype.discriminator, &self.links);
        if let Some(mapped) = mapping.get(&Place::from(subtype.schema)) {
            return mapped.tags.clone();
        }
        let mut tags = Vec::new();
        for key in ["x-discriminator-value", "x-ms-discriminator-value"] {
            tags.extend(subtype.schema.get(key).cloned());
        }
        tags
    }

    /// A parent with its subtypes' fields beside its own, since a tool's arguments cannot be a
    /// union. A field whose name is `taken` is left out. Any other shape is given back.
    pub fn with_subtypes_flattened(&mut self, id: ShapeId, taken: &HashSet<String>) -> ShapeId {
        let Some(tag) = self.family.parents.get(&id).copied() else {
            return id;
        };
        let mut parent = self.shapes.shape(id).into_owned();
        if parent.fields.is_empty() {
            return id;
        }
        let mut tags = Vec::new();
        let mut added: IndexMap<String, AddedField> = IndexMap::new();
        for variant in std::mem::take(&mut parent.variants) {
            let subtype = self.shapes.shape(variant);
            let mut label = subtype.name.clone();
            if let Some(field) = subtype.field(tag)
                && let Some(value) = self.shapes.shape(field.shape).choices.first()
            {
                label = plain(value).into_owned();
                tags.push(label.clone());
            }
            for field in &subtype.fields {
                let entry = added.entry(field.name.clone()).or_default();
                entry.add(field, &label);
            }
        }
        let own: HashSet<String> = parent.fields.iter().map(|one| one.name.clone()).collect();
        for (name, field) in added {
            if !own.contains(&name) && !taken.contains(&name) {
                let shape = field.into_shape(&mut self.shapes, tag);
                parent.fields.push(Field::optional(&name, shape));
            }
        }
        if let Some(field) = parent.fields.iter_mut().find(|field| field.name == tag) {
            field.shape = self.shapes.derive(field.shape, |own| list_tags(own, tags));
        }
        self.shapes.add(parent)
    }
}

/// Examples rather than an enum, since the server may know more kinds; and they are never clipped.
fn list_tags(shape: &mut Shape, tags: Vec<String>) {
    if shape.choices.is_empty() && !tags.is_empty() {
        let words = "Chooses the kind; the examples are the kinds that the spec knows.";
        shape.description = sentences([shape.description.as_str(), words]);
        shape.keywords.insert("examples".to_owned(), tags.into());
    }
}

/// A field that one or more subtypes add to their parent.
#[derive(Default)]
struct AddedField {
    shapes: IndexSet<ShapeId>,
    subtypes: Vec<String>,
    is_ever_optional: bool,
}

impl AddedField {
    fn add(&mut self, field: &Field, subtype: &str) {
        self.shapes.insert(field.shape);
        self.subtypes.push(subtype.to_owned());
        self.is_ever_optional |= !field.required;
    }

    fn into_shape(self, shapes: &mut Vec<Shape>, tag: &str) -> ShapeId {
        let mut distinct: Vec<ShapeId> = Vec::new();
        for id in self.shapes {
            if !distinct.iter().any(|known| shapes[known.0] == shapes[id.0]) {
                distinct.push(id);
            }
        }
        let mut shape = match distinct[..] {
            [only] => shapes[only.0].clone(),
            _ => Shape {
                variants: distinct,
                ..Shape::default()
            },
        };
        let need = match self.is_ever_optional {
            true => "Only",
            false => "Required",
        };
        let when = format!("{need} when `{tag}` is {}.", self.subtypes.join(" or "));
        shape.description = sentences([when.as_str(), &shape.description]);
        shapes.add(shape)
    }
}
