//! How a body is written, decided from its media type and its shape together.

use tenon_bundle::{BodyFormat, Field, Shape, ShapeId, Shapes, Type, XmlLayout};

use super::{
    DescribedBody, OpenapiReader,
    files::is_file,
    media::{self, BYTES, FORM, JSON, MULTIPART, essence},
};
use crate::{diagnostics::Code, ir::AddShape};

/// Elements described in one XML body; past this, keys simply become element names.
const MAX_XML_NODES: usize = 2000;
const MAX_XML_DEPTH: usize = 16;

impl OpenapiReader<'_> {
    /// The body's format. Its media type becomes concrete, and its shape what a model must pass.
    pub(super) fn choose_format(&mut self, body: &mut DescribedBody<'_>) -> BodyFormat {
        if essence(&body.media_type) == MULTIPART && self.holds_files(body.shape) {
            // A part needs a name, and the spec gives none.
            let part = Field {
                required: body.is_required(),
                ..Field::optional("file", body.shape)
            };
            body.shape = self.schemas.shapes.add(Shape::object(vec![part]));
        }
        let shape = self.schemas.shapes.shape(body.shape).into_owned();
        if !media::is_concrete(&body.media_type) {
            self.make_concrete(body, &shape);
        }
        let kind = essence(&body.media_type);
        let is_structured =
            shape.is(Type::Object) || shape.is(Type::Array) || !shape.variants.is_empty();
        if is_file(&shape) && !media::is_json(&kind) {
            body.shape = self.file_shape(&shape.description);
            BodyFormat::Bytes
        } else if ends_with_any(&kind, &["ndjson", "jsonl", "jsonlines"]) {
            BodyFormat::JsonLines
        } else if media::is_json(&kind) {
            BodyFormat::Json
        } else if kind == FORM {
            BodyFormat::Form(std::mem::take(&mut body.fields))
        } else if kind.starts_with("multipart/") && !shape.is(Type::String) {
            self.mark_file_fields(body);
            BodyFormat::Multipart(std::mem::take(&mut body.fields))
        } else if is_structured && kind.ends_with("xml") {
            BodyFormat::Xml(Box::new(xml_layout(&self.schemas.shapes, body)))
        } else if is_structured {
            // JSON is valid YAML, and what vendors' own types nearly always hold.
            BodyFormat::Json
        } else if is_text(&kind, &shape) {
            if shape.types.is_empty() {
                let text = Shape::of_type(Type::String).described(shape.description);
                body.shape = self.schemas.shapes.add(text);
            }
            BodyFormat::Text
        } else {
            body.shape = self.file_shape(&shape.description);
            BodyFormat::Bytes
        }
    }

    fn make_concrete(&self, body: &mut DescribedBody<'_>, shape: &Shape) {
        let concrete = match essence(&body.media_type).split('/').next() {
            Some("text") => "text/plain",
            Some("multipart") => MULTIPART,
            Some("image" | "audio" | "video") => BYTES,
            _ if is_file(shape) => BYTES,
            _ if self.has_files(body.shape) => MULTIPART,
            _ => JSON,
        };
        let written = &body.media_type;
        let message = format!("the body's media type is `{written}`, so it is sent as {concrete}");
        let hint = "to send another, set `header.Content-Type` under the tool's `fixed`";
        self.diagnostics
            .push(Code::WildcardMediaType.at(body.node, message).hint(hint));
        concrete.clone_into(&mut body.media_type);
    }
}

fn ends_with_any(kind: &str, endings: &[&str]) -> bool {
    endings.iter().any(|ending| kind.ends_with(ending))
}

fn is_text(kind: &str, shape: &Shape) -> bool {
    if kind.starts_with("text/") || ends_with_any(kind, &["xml", "yaml", "graphql", "sql", "jwt"]) {
        return true;
    }
    shape.is(Type::String) && kind != BYTES && !kind.starts_with("image/")
}

fn xml_layout(shapes: &[Shape], body: &DescribedBody<'_>) -> XmlLayout {
    let mut walk = XmlWalk {
        shapes,
        enclosing: Vec::new(),
        nodes: 0,
    };
    let mut layout = walk.layout(body.shape);
    if layout.hints.name.is_none() {
        layout.hints.name = Some(body.schema_name.to_owned());
    }
    layout
}

struct XmlWalk<'a> {
    shapes: &'a [Shape],
    enclosing: Vec<ShapeId>,
    nodes: usize,
}

impl XmlWalk<'_> {
    fn layout(&mut self, id: ShapeId) -> XmlLayout {
        let mut layout = XmlLayout::default();
        let Some(shape) = self.shapes.get(id.0) else {
            return layout;
        };
        if let Some(hints) = &shape.xml {
            layout.hints = (**hints).clone();
        }
        self.nodes += 1;
        let is_spent = self.nodes >= MAX_XML_NODES || self.enclosing.len() >= MAX_XML_DEPTH;
        if is_spent || self.enclosing.contains(&id) {
            return layout;
        }
        self.enclosing.push(id);
        for field in &shape.fields {
            let inner = self.layout(field.shape);
            layout.fields.insert(field.name.clone(), inner);
        }
        if let Some(items) = shape.items {
            layout.items = Some(Box::new(self.layout(items)));
        }
        self.enclosing.pop();
        layout
    }
}
