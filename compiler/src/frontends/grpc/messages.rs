//! Messages as shapes, by the proto3 JSON mapping.

use prost_reflect::{DescriptorPool, EnumDescriptor, FieldDescriptor, Kind, MessageDescriptor};
use tenon_bundle::{Extra, Field, Shape, ShapeId, Type, text::clip};

use super::{
    comments::Comments,
    options::{Behavior, has_behavior},
};
use crate::{
    prose::sentences,
    type_graph::{TypeGraph, Usage},
};

/// Members of a `oneof` that each member's description names.
const MAX_RIVALS_NAMED: usize = 8;

pub struct Messages<'p> {
    pub graph: TypeGraph<String>,
    pool: &'p DescriptorPool,
    comments: &'p Comments<'p>,
}

impl<'p> Messages<'p> {
    pub fn new(pool: &'p DescriptorPool, comments: &'p Comments<'p>) -> Self {
        Self {
            graph: TypeGraph::new(),
            pool,
            comments,
        }
    }

    pub fn message(&mut self, message: &MessageDescriptor) -> ShapeId {
        self.graph.named(message.full_name().to_owned())
    }

    pub fn finish(self) -> Vec<Shape> {
        self.graph
            .finish(|graph, name| define(name, graph, self.pool, self.comments))
    }
}

fn define(
    name: &str,
    graph: &mut TypeGraph<String>,
    pool: &DescriptorPool,
    comments: &Comments<'_>,
) -> Shape {
    if let Some(shape) = special(name) {
        return shape;
    }
    if let Some(definition) = pool.get_enum_by_name(name) {
        return enumeration(&definition, comments);
    }
    let Some(message) = pool.get_message_by_name(name) else {
        return Shape::default();
    };
    let mut shape = Shape::of_type(Type::Object);
    shape.name = message.name().to_owned();
    shape.extra = Extra::Refused;
    for one in message.fields() {
        shape.fields.push(field(&one, graph, comments));
    }
    shape
}

fn enumeration(definition: &EnumDescriptor, comments: &Comments<'_>) -> Shape {
    let mut shape = Shape::of_type(Type::String);
    let mut meanings = Vec::new();
    for value in definition.values() {
        shape.choices.push(value.name().into());
        let meaning = comments.text(&definition.parent_file(), value.path(), 80);
        if !meaning.is_empty() {
            meanings.push(format!(
                "{} = {}",
                value.name(),
                meaning.trim_end_matches('.')
            ));
        }
    }
    shape.described(clip(&meanings.join("; "), 400))
}

fn field(field: &FieldDescriptor, graph: &mut TypeGraph<String>, comments: &Comments<'_>) -> Field {
    let shape = match field.kind() {
        Kind::Message(entry) if field.is_map() => {
            let values = match entry.get_field(2) {
                Some(value) => graph.named(type_name(&value.kind())),
                None => ShapeId::ANYTHING,
            };
            graph.add(Shape {
                extra: Extra::Allowed(values),
                ..Shape::of_type(Type::Object)
            })
        }
        kind => {
            let one = graph.named(type_name(&kind));
            if field.is_list() {
                graph.list_of(one)
            } else {
                one
            }
        }
    };
    let comment = comments.text(&field.parent_file(), field.path(), 600);
    let usage = Usage {
        read_only: has_behavior(field, Behavior::OutputOnly),
        ..Usage::described(sentences([comment.as_str(), &oneof_rule(field)]))
    };
    let required = field.is_required() || has_behavior(field, Behavior::Required);
    Field {
        name: field.json_name().to_owned(),
        shape: graph.used(shape, usage),
        required,
    }
}

/// Said in words, because clients refuse a union at a schema's root.
fn oneof_rule(field: &FieldDescriptor) -> String {
    let Some(oneof) = field.containing_oneof() else {
        return String::new();
    };
    // An `optional` field is a `oneof` of one.
    if oneof.fields().len() == 1 {
        return String::new();
    }
    if oneof.fields().len() > MAX_RIVALS_NAMED {
        return format!("Set only one `{}` field.", oneof.name());
    }
    let names: Vec<_> = oneof
        .fields()
        .map(|member| member.json_name().to_owned())
        .collect();
    format!("Set only one of: {}.", names.join(", "))
}

/// A scalar goes by the name of its wrapper, whose JSON is the same.
fn type_name(kind: &Kind) -> String {
    let wrapper = match kind {
        Kind::Message(message) => return message.full_name().to_owned(),
        Kind::Enum(enumeration) => return enumeration.full_name().to_owned(),
        Kind::Double | Kind::Float => "Double",
        Kind::Int32 | Kind::Sint32 | Kind::Sfixed32 | Kind::Uint32 | Kind::Fixed32 => "Int32",
        Kind::Int64 | Kind::Sint64 | Kind::Sfixed64 | Kind::Uint64 | Kind::Fixed64 => "Int64",
        Kind::Bool => "Bool",
        Kind::String => "String",
        Kind::Bytes => "Bytes",
    };
    format!("google.protobuf.{wrapper}Value")
}

/// The well-known types whose JSON is not an object of their fields.
fn special(name: &str) -> Option<Shape> {
    let text = |words: &str| Shape::of_type(Type::String).described(words);
    let open = || Shape {
        extra: Extra::Allowed(ShapeId::ANYTHING),
        ..Shape::of_type(Type::Object)
    };
    Some(match name.strip_prefix("google.protobuf.")? {
        "DoubleValue" | "FloatValue" => Shape::of_type(Type::Number),
        "Int32Value" | "UInt32Value" => Shape::of_type(Type::Integer),
        // Replies hold these as text, and clients round a number over 2^53.
        "Int64Value" | "UInt64Value" => Shape {
            types: vec![Type::Integer, Type::String],
            ..Shape::default()
        },
        "BoolValue" => Shape::of_type(Type::Boolean),
        "StringValue" => Shape::of_type(Type::String),
        "BytesValue" => text("Base64."),
        "Timestamp" => text("RFC 3339, such as 2030-01-31T12:00:00Z."),
        "Duration" => text("Seconds with an `s`, such as 1.5s."),
        "FieldMask" => text("Field names in camelCase, joined by commas."),
        "Struct" => open(),
        "Any" => open().described(
            "The message's fields, and `@type`: type.googleapis.com/ and its full name.",
        ),
        "ListValue" => Shape::array(None),
        "Value" | "NullValue" => Shape::default(),
        _ => return None,
    })
}
