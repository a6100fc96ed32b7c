//! Entity types, complex types and enums as shapes.

use tenon_bundle::{Extra, Field, Shape, ShapeId, Type};

use super::{
    annotations::Capability,
    model::{Model, OdataVersion, Property, Structure, TypeName, attribute, children, name_of},
    primitives,
};
use crate::type_graph::{TypeGraph, Usage};

/// A type has different properties in each of these.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum PropertyView {
    Reply,
    Create,
    Update,
}

/// A value as a URL holds it.
pub struct Literal {
    pub shape: ShapeId,
    /// With `{}` for the value: `guid'{}'`.
    pub form: String,
}

pub struct EntityShapes<'x> {
    pub graph: TypeGraph<(String, PropertyView)>,
    model: &'x Model<'x>,
}

impl<'x> EntityShapes<'x> {
    pub fn new(model: &'x Model<'x>) -> Self {
        Self {
            graph: TypeGraph::new(),
            model,
        }
    }

    pub fn of(&mut self, kind: &TypeName, view: PropertyView) -> ShapeId {
        of_type(&mut self.graph, kind, view)
    }

    /// An action's or a function's parameter, as JSON.
    pub fn parameter(&mut self, parameter: &Property<'_>) -> ShapeId {
        of_property(&mut self.graph, self.model, parameter, PropertyView::Create)
    }

    /// Nothing for a value that a URL cannot hold.
    pub fn literal(&mut self, property: &Property<'_>) -> Option<Literal> {
        let name = &property.kind.name;
        if property.kind.is_list {
            return None;
        }
        let usage = Usage::described(property.annotations.description(300));
        if let Some(shape) = primitives::in_url(name) {
            let shape = self.graph.add(shape);
            return Some(Literal {
                shape: self.graph.used(shape, usage),
                form: primitives::literal(name, self.model.version).to_owned(),
            });
        }
        if !self.model.definition(name)?.has_tag_name("EnumType") {
            return None;
        }
        let shape = self.of(&property.kind, PropertyView::Reply);
        Some(Literal {
            shape: self.graph.used(shape, usage),
            form: format!("{name}'{{}}'"),
        })
    }

    /// An object that holds `value` under `key`, and any value under each of `annotations`.
    pub fn wrapper(&mut self, key: &str, value: ShapeId, annotations: &[&str]) -> ShapeId {
        let mut fields = vec![Field::optional(key, value)];
        for name in annotations {
            fields.push(Field::optional(name, ShapeId::ANYTHING));
        }
        self.graph.add(Shape::object(fields))
    }

    pub fn finish(self) -> Vec<Shape> {
        self.graph
            .finish(|graph, (name, view)| define(graph, self.model, name, *view))
    }
}

type EntityGraph = TypeGraph<(String, PropertyView)>;

fn define(graph: &mut EntityGraph, model: &Model<'_>, name: &str, view: PropertyView) -> Shape {
    if let Some(primitive) = primitives::in_json(name, model) {
        return primitive;
    }
    match model.structure(name) {
        Some(definition) => Shape {
            name: name.rsplit('.').next().unwrap_or(name).to_owned(),
            ..structure(graph, model, &definition, view)
        },
        None => enumeration(model, name).unwrap_or_default(),
    }
}

fn of_type(graph: &mut EntityGraph, kind: &TypeName, view: PropertyView) -> ShapeId {
    let one = graph.named((kind.name.clone(), view));
    if kind.is_list {
        graph.list_of(one)
    } else {
        one
    }
}

fn of_property(
    graph: &mut EntityGraph,
    model: &Model<'_>,
    property: &Property<'_>,
    view: PropertyView,
) -> ShapeId {
    let mut shape = of_type(graph, &property.kind, view);
    if view == PropertyView::Reply && model.version < OdataVersion::V4 && property.kind.is_list {
        shape = graph.add(Shape::object(vec![Field::optional("results", shape)]));
    }
    let words = if view == PropertyView::Reply {
        100
    } else {
        300
    };
    let mut usage = Usage::described(property.annotations.description(words));
    usage.nullable = property.is_nullable() && !property.kind.is_list && !property.is_navigation();
    if property.is_text()
        && let Some(written) = property.node.attribute("MaxLength")
        && let Ok(length @ 1..) = written.parse::<u32>()
    {
        usage.keywords.insert("maxLength".to_owned(), length.into());
    }
    graph.used(shape, usage)
}

fn enumeration(model: &Model<'_>, name: &str) -> Option<Shape> {
    let node = model
        .definition(name)
        .filter(|node| node.has_tag_name("EnumType"))?;
    let members: Vec<_> = children(node, "Member").map(name_of).collect();
    let text = Shape::of_type(Type::String);
    Some(match node.attribute("IsFlags") {
        Some("true") => text.described(format!(
            "Any of these, joined by commas: {}.",
            members.join(", ")
        )),
        _ => Shape {
            choices: members.into_iter().map(Into::into).collect(),
            ..text
        },
    })
}

fn structure(
    graph: &mut EntityGraph,
    model: &Model<'_>,
    structure: &Structure<'_>,
    view: PropertyView,
) -> Shape {
    let mut fields = Vec::new();
    for property in &structure.properties {
        if !structure.shows(property, view) {
            continue;
        }
        let links = model.version == OdataVersion::V4
            && view != PropertyView::Reply
            && property.is_navigation();
        if links && !property.kind.is_list && !property.is_contained() {
            let words = "The URL of the entity to link, such as Customers('C1').";
            let link = graph.add(Shape::of_type(Type::String).described(words));
            fields.push(Field::optional(
                &format!("{}@odata.bind", property.name),
                link,
            ));
        } else if view != PropertyView::Update || !property.is_navigation() {
            let required = view == PropertyView::Create && structure.needs(property, model);
            fields.push(Field {
                required,
                ..Field::optional(property.name, of_property(graph, model, property, view))
            });
        }
    }
    if view == PropertyView::Reply {
        let etag = if model.version == OdataVersion::V4 {
            "@odata.etag"
        } else {
            "__metadata"
        };
        fields.push(Field::optional(etag, ShapeId::ANYTHING));
    }
    // Never closed: a derived type adds properties, and any value may carry annotations.
    let extra = if structure.is_open {
        Extra::Allowed(ShapeId::ANYTHING)
    } else {
        Extra::Unstated
    };
    Shape {
        extra,
        ..Shape::object(fields)
    }
}

impl Structure<'_> {
    pub fn shows(&self, property: &Property<'_>, view: PropertyView) -> bool {
        let said = &property.annotations;
        let is_key = self.keys.contains(&property.name);
        // Services mark a key read-only to mean that it never changes, and still want it at first.
        let is_read_only =
            said.is("Computed") || (!is_key && said.is_member("Permissions", "Read"));
        match view {
            _ if property.kind.name == "Edm.Stream" => false,
            PropertyView::Reply => true,
            PropertyView::Create => !is_read_only && said.allows(Capability::INSERT),
            PropertyView::Update => {
                !is_read_only && !is_key && !said.is("Immutable") && said.allows(Capability::UPDATE)
            }
        }
    }

    /// Servers fill in keys, numbers, dates and flags without saying so, and SAP fills in text too.
    fn needs(&self, property: &Property<'_>, model: &Model<'_>) -> bool {
        let has_default = property.node.has_attribute("DefaultValue")
            || property.annotations.is("ComputedDefaultValue")
            || attribute(property.node, "StoreGeneratedPattern").is_some()
            || self.keys.contains(&property.name);
        property.annotations.is_member("FieldControl", "Mandatory")
            || (property.is_text() && !property.is_nullable() && !has_default && !model.is_sap)
    }
}
