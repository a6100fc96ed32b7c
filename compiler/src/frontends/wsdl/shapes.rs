//! XML types as the shapes that a model sees.

use serde_json::Value;
use tenon_bundle::{
    Extra, Field, Shape, ShapeId, Type,
    soap::{Content, HEADERS_KEY, Member, Scalar, TYPE_KEY, TypeId, XmlRole},
};

use super::xsd::{DeclaredMember, DefinedType, XsdTypes};
use crate::{
    prose::sentences,
    type_graph::{TypeGraph, Usage},
};

/// A type with more subtypes than this lists their names, and leaves their fields to be asked for.
const MAX_LISTED_SUBTYPES: usize = 12;

/// One way of looking at a type.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum TypeView {
    /// The type, or any that may stand in for it.
    Declared(TypeId),
    /// The type alone, with the word that picks it.
    Picked(TypeId, String),
    /// A reply's type, and a type whose members are the reply's headers.
    WithHeaders(TypeId, TypeId),
}

pub type XsdGraph = TypeGraph<TypeView>;

/// The shape of every view that was asked for, and of all that those hold.
pub fn finish(graph: XsdGraph, types: &XsdTypes<'_>) -> Vec<Shape> {
    graph.finish(|graph, view| {
        let mut shaper = Shaper { graph, types };
        match view {
            TypeView::Declared(id) => shaper.declared(*id),
            TypeView::Picked(id, word) => shaper.picked(*id, word),
            TypeView::WithHeaders(id, headers) => {
                let mut shape = shaper.declared(*id);
                let headers = shaper.graph.named(TypeView::Declared(*headers));
                shape.fields.push(Field::optional(HEADERS_KEY, headers));
                shape
            }
        }
    })
}

struct Shaper<'a, 'x> {
    graph: &'a mut XsdGraph,
    types: &'a XsdTypes<'x>,
}

impl Shaper<'_, '_> {
    fn declared(&mut self, id: TypeId) -> Shape {
        let definition = self.types.get(id);
        let mut shape = self.own(definition);
        let subtypes = &definition.xml.subtypes;
        if subtypes.is_empty() {
            return shape;
        }
        let mut variants = Vec::new();
        if !definition.xml.is_abstract {
            variants.push(self.graph.add(shape.clone()));
        }
        for (word, subtype) in subtypes {
            variants.push(self.graph.named(TypeView::Picked(*subtype, word.clone())));
        }
        let union = Shape {
            variants,
            ..Shape::default()
        };
        if subtypes.len() <= MAX_LISTED_SUBTYPES {
            return union.described(shape.description);
        }
        // The union stands one level down, so that cutting it to size leaves the names.
        let words = subtypes.keys().map(|word| word.as_str().into()).collect();
        let tag = self.tag(words, definition.xml.is_abstract);
        shape.fields.insert(0, tag);
        shape.extra = Extra::Unstated;
        shape.variants = vec![self.graph.add(union)];
        let how = format!(
            "`{TYPE_KEY}` names its type, which has more fields: \
             describe_tool shows them for this part followed by `.TYPE`."
        );
        let description = sentences([how.as_str(), &shape.description]);
        shape.described(description)
    }

    fn picked(&mut self, id: TypeId, word: &str) -> Shape {
        let mut shape = self.own(self.types.get(id));
        shape.fields.insert(0, self.tag(vec![word.into()], true));
        let description = sentences([word, &shape.description]);
        shape.described(description)
    }

    fn tag(&mut self, choices: Vec<Value>, required: bool) -> Field {
        let shape = self.graph.add(Shape {
            choices,
            ..Shape::of_type(Type::String)
        });
        Field {
            required,
            ..Field::optional(TYPE_KEY, shape)
        }
    }

    /// The type's own content, whatever derives from it.
    fn own(&mut self, definition: &DefinedType) -> Shape {
        let shape = match definition.xml.content {
            Content::Any => Shape::default(),
            Content::Text(Scalar::Base64) => return self.file(&definition.description),
            Content::Text(scalar) => Shape {
                choices: definition.choices.clone(),
                keywords: definition.keywords.clone(),
                ..Shape::of_type(json_type(scalar))
            },
            Content::Array(item) => Shape::array(Some(self.graph.named(TypeView::Declared(item)))),
            Content::Members(_) => self.object(&definition.members),
        };
        shape.described(&definition.description)
    }

    fn object(&mut self, members: &[DeclaredMember]) -> Shape {
        let mut shape = Shape::object(Vec::new());
        shape.extra = Extra::Refused;
        for declared in members {
            if declared.member.role == XmlRole::Wildcard {
                shape.extra = Extra::Allowed(ShapeId::ANYTHING);
            } else {
                shape.fields.push(self.field(declared));
            }
        }
        shape
    }

    fn field(&mut self, declared: &DeclaredMember) -> Field {
        let member = &declared.member;
        let mut shape = self.graph.named(TypeView::Declared(member.kind));
        let mut usage = Usage::described(&declared.description);
        if member.repeats {
            shape = self.graph.list_of(shape);
        } else {
            usage.nullable = member.nillable;
            if let Some(default) = self.default(declared) {
                usage.keywords.insert("default".into(), default);
            }
        }
        Field {
            name: member.key().to_owned(),
            shape: self.graph.used(shape, usage),
            required: needs_a_value(member),
        }
    }

    fn default(&self, declared: &DeclaredMember) -> Option<Value> {
        let Content::Text(scalar) = self.types.get(declared.member.kind).xml.content else {
            return None;
        };
        Some(scalar.read(declared.member.implied_text()?))
    }

    fn file(&mut self, description: &str) -> Shape {
        let text = self.graph.add(Shape::of_type(Type::String));
        let by_path = Shape::object(vec![Field::optional("path", text)]);
        let shape = Shape {
            variants: vec![text, self.graph.add(by_path)],
            ..Shape::default()
        };
        let how = "A file: base64, a data: URL, or an object with `path`.";
        shape.described(sentences([description, how]))
    }
}

/// The runtime writes a missing value by itself if it can be nil, or can be only one thing.
fn needs_a_value(member: &Member) -> bool {
    member.required && !member.nillable && member.fixed.is_none()
}

fn json_type(scalar: Scalar) -> Type {
    match scalar {
        Scalar::String | Scalar::Base64 => Type::String,
        Scalar::Boolean => Type::Boolean,
        Scalar::Integer => Type::Integer,
        Scalar::Decimal | Scalar::Float => Type::Number,
    }
}
