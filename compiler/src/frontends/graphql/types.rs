//! GraphQL's input types, enums and scalars as shapes.

use apollo_compiler::{
    Name, Node, ast,
    schema::{EnumType, ExtendedType, InputObjectType},
};
use serde_json::Value;
use tenon_bundle::{Extra, Field, Shape, ShapeId, Type, text::clip};

use super::SchemaSource;
use crate::{
    prose::{plain_text, sentences},
    type_graph::{TypeGraph, Usage},
};

pub struct GraphqlTypes<'s> {
    pub graph: TypeGraph<Name>,
    pub(super) source: SchemaSource<'s>,
}

impl<'s> GraphqlTypes<'s> {
    pub fn new(source: SchemaSource<'s>) -> Self {
        Self {
            graph: TypeGraph::new(),
            source,
        }
    }

    pub fn argument(&mut self, definition: &ast::InputValueDefinition) -> Field {
        input_field(&mut self.graph, self.source, definition)
    }

    /// A field of a reply, whose innermost type has the shape `inner`.
    pub fn selected(
        &mut self,
        key: &str,
        definition: &ast::FieldDefinition,
        inner: ShapeId,
    ) -> Field {
        let shape = within_lists(&mut self.graph, &definition.ty, inner);
        let usage = Usage::described(prose(&definition.description, 200));
        Field::optional(key, self.graph.used(shape, usage))
    }

    pub fn finish(self) -> Vec<Shape> {
        self.graph
            .finish(|graph, name| define(graph, self.source, name))
    }
}

pub fn prose(description: &Option<Node<str>>, limit: usize) -> String {
    plain_text(description.as_deref().unwrap_or_default(), limit)
}

/// The words of a field or an argument, led by its deprecation.
pub fn description(
    words: &Option<Node<str>>,
    directives: &ast::DirectiveList,
    limit: usize,
) -> String {
    let warning = if directives.has("deprecated") {
        "Deprecated."
    } else {
        ""
    };
    sentences([warning, &prose(words, limit)])
}

fn input_field(
    graph: &mut TypeGraph<Name>,
    source: SchemaSource<'_>,
    input: &ast::InputValueDefinition,
) -> Field {
    let name = input.ty.inner_named_type();
    let inner = if source.defines(name) {
        graph.named(name.clone())
    } else {
        ShapeId::ANYTHING
    };
    let shape = within_lists(graph, &input.ty, inner);
    let mut usage = Usage::described(description(&input.description, &input.directives, 600));
    usage.nullable = !input.ty.is_non_null();
    if let Some(default) = input.default_value.as_deref()
        && !default.is_null()
    {
        usage.keywords.insert("default".to_owned(), json(default));
    }
    Field {
        name: input.name.to_string(),
        shape: graph.used(shape, usage),
        required: input.is_required(),
    }
}

fn within_lists(graph: &mut TypeGraph<Name>, kind: &ast::Type, inner: ShapeId) -> ShapeId {
    if !kind.is_list() {
        return inner;
    }
    let item = within_lists(graph, kind.item_type(), inner);
    let usage = Usage {
        nullable: !kind.item_type().is_non_null(),
        ..Usage::default()
    };
    let item = graph.used(item, usage);
    graph.list_of(item)
}

fn define(graph: &mut TypeGraph<Name>, source: SchemaSource<'_>, name: &Name) -> Shape {
    match (name.as_str(), source.schema.types.get(name)) {
        ("String", _) => Shape::of_type(Type::String),
        ("ID", _) => Shape {
            types: vec![Type::String, Type::Integer],
            ..Shape::default()
        },
        ("Int", _) => Shape::of_type(Type::Integer),
        ("Float", _) => Shape::of_type(Type::Number),
        ("Boolean", _) => Shape::of_type(Type::Boolean),
        (_, Some(ExtendedType::Enum(definition))) => enumeration(definition),
        (_, Some(ExtendedType::InputObject(definition))) => input_object(graph, source, definition),
        // Only the server knows what its own scalar takes, so its name and words must do.
        (_, Some(ExtendedType::Scalar(definition))) => Shape::default().described(sentences([
            format!("Type: {name}").as_str(),
            &prose(&definition.description, 160),
        ])),
        _ => Shape::default(),
    }
}

fn enumeration(definition: &EnumType) -> Shape {
    let mut shape = Shape::of_type(Type::String);
    let mut meanings = Vec::new();
    for (name, value) in &definition.values {
        shape.choices.push(name.as_str().into());
        let meaning = prose(&value.description, 80);
        if !meaning.is_empty() {
            meanings.push(format!("{name} = {}", meaning.trim_end_matches('.')));
        }
    }
    let words = prose(&definition.description, 600);
    shape.described(sentences([
        words.as_str(),
        &clip(&meanings.join("; "), 400),
    ]))
}

fn input_object(
    graph: &mut TypeGraph<Name>,
    source: SchemaSource<'_>,
    definition: &InputObjectType,
) -> Shape {
    let mut shape = Shape::of_type(Type::Object).described(prose(&definition.description, 600));
    shape.name = definition.name.to_string();
    shape.extra = Extra::Refused;
    for field in definition.fields.values() {
        shape.fields.push(input_field(graph, source, field));
    }
    if definition.directives.has("oneOf") {
        shape.description = sentences(["Give exactly one field.", &shape.description]);
    }
    shape
}

fn json(value: &ast::Value) -> Value {
    match value {
        ast::Value::Null | ast::Value::Variable(_) => Value::Null,
        ast::Value::Enum(name) => name.as_str().into(),
        ast::Value::String(text) => text.as_str().into(),
        ast::Value::Float(number) => number.as_str().parse().unwrap_or_default(),
        ast::Value::Int(number) => number.as_str().parse().unwrap_or_default(),
        ast::Value::Boolean(flag) => (*flag).into(),
        ast::Value::List(items) => items.iter().map(|item| json(item)).collect(),
        ast::Value::Object(fields) => fields
            .iter()
            .map(|(name, value)| (name.as_str(), json(value)))
            .collect(),
    }
}
