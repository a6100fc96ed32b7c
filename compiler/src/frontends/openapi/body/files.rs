//! Files in a body: how specs mark them, and the shape in which a model passes them.

use serde_json::Value;
use tenon_bundle::{Field, Shape, ShapeId, Shapes, Type};

use super::{DescribedBody, OpenapiReader, media, text};
use crate::{ir::AddShape, prose::sentences};

/// Unions within unions are searched for files this far.
const MAX_UNION_DEPTH: usize = 3;

const HOW_TO_PASS: &str =
    "A file: an object with `text` or `base64`, and `name`; or bare base64, or a data: URL.";

/// What a part of a multipart body may be.
#[derive(Default)]
struct PartKinds {
    one_file: bool,
    many_files: bool,
    plain: bool,
}

impl OpenapiReader<'_> {
    /// Whether the object has a field that a request fills with files.
    pub(super) fn has_files(&self, object: ShapeId) -> bool {
        let shapes = &self.schemas.shapes;
        let is_upload =
            |field: &Field| self.holds_files(field.shape) && !shapes.shape(field.shape).read_only;
        shapes.shape(object).fields.iter().any(is_upload)
    }

    /// Whether the value is a file, a list of files or a union with a file in it.
    pub(super) fn holds_files(&self, id: ShapeId) -> bool {
        let shapes = &self.schemas.shapes;
        let shape = shapes.shape(id);
        let mut parts = shape.items.iter().chain(&shape.variants);
        is_file(&shape) || parts.any(|part| is_file(&shapes.shape(*part)))
    }

    /// Gives each file field the shape in which a model passes files, and marks it in the plan.
    pub(super) fn mark_file_fields(&mut self, body: &mut DescribedBody<'_>) {
        body.shape = self.with_file_fields(body.shape, body, MAX_UNION_DEPTH);
    }

    fn with_file_fields(
        &mut self,
        id: ShapeId,
        body: &mut DescribedBody<'_>,
        depth: usize,
    ) -> ShapeId {
        let mut object = self.schemas.shapes.shape(id).into_owned();
        for field in &mut object.fields {
            let known = self.schemas.shapes.shape(field.shape).into_owned();
            if known.read_only {
                continue;
            }
            let content_type = text(&body.node["encoding"][&field.name]["contentType"]);
            let mut kinds = PartKinds::default();
            self.add_kinds(&mut kinds, &known, &content_type, MAX_UNION_DEPTH);
            let is_a_file = kinds.one_file || kinds.many_files;
            // Another variant of the body may use this name for the other sort of value.
            if is_a_file || depth < MAX_UNION_DEPTH {
                let plan = body.fields.entry(field.name.clone()).or_default();
                plan.file |= is_a_file;
                plan.or_plain |= kinds.plain;
            }
            if is_a_file {
                field.shape = self.part_shape(&known.description, &kinds);
            }
        }
        if depth > 0 {
            for variant in &mut object.variants {
                *variant = self.with_file_fields(*variant, body, depth - 1);
            }
        }
        self.schemas.shapes.add(object)
    }

    fn add_kinds(&self, kinds: &mut PartKinds, shape: &Shape, content_type: &str, depth: usize) {
        let shapes = &self.schemas.shapes;
        if self.is_file_part(shape, content_type) {
            kinds.one_file = true;
            // Generators also write an empty schema for a field that takes any value.
            kinds.plain |= !is_file(shape) && content_type.is_empty();
        } else if shape.is(Type::Array) {
            let item = shapes.shape(shape.items.unwrap_or(ShapeId::ANYTHING));
            let mut of_items = PartKinds::default();
            if depth > 0 {
                self.add_kinds(&mut of_items, &item, content_type, depth - 1);
            }
            kinds.many_files |= of_items.one_file;
            kinds.plain |= of_items.plain;
        } else if depth > 0 && !shape.variants.is_empty() {
            for variant in &shape.variants {
                self.add_kinds(kinds, &shapes.shape(*variant), content_type, depth - 1);
            }
        } else if shape.types != [Type::Null] {
            kinds.plain = true;
        }
    }

    /// Since 3.1 a file's schema is empty, and its media type is under `encoding` or is left to
    /// default to `application/octet-stream`.
    fn is_file_part(&self, shape: &Shape, content_type: &str) -> bool {
        if is_file(shape) {
            return true;
        }
        if !shape.variants.is_empty() || !shape.choices.is_empty() || shape.is_base64() {
            return false;
        }
        if content_type.is_empty() {
            let version = text(&self.root["openapi"]);
            let is_since_3_1 = version.starts_with("3.") && !version.starts_with("3.0");
            return is_since_3_1 && shape.types.is_empty();
        }
        let kind = media::essence(content_type);
        if media::is_json(&kind) || kind == "text/plain" {
            return false;
        }
        let is_textual = kind.starts_with("text/") || kind.ends_with("xml");
        shape.types.is_empty() || (shape.is(Type::String) && !is_textual)
    }

    fn part_shape(&mut self, description: &str, kinds: &PartKinds) -> ShapeId {
        let file = self.file_shape(description);
        if !kinds.many_files && !kinds.plain {
            return file;
        }
        let shapes = &mut self.schemas.shapes;
        let mut variants = Vec::new();
        if kinds.one_file {
            variants.push(file);
        }
        if kinds.many_files {
            variants.push(shapes.add(Shape::array(Some(file))));
        }
        if kinds.plain {
            let plain = Shape::default().described("Or a value that is no file.");
            variants.push(shapes.add(plain));
        }
        match variants[..] {
            [only] => only,
            _ => shapes.add(Shape {
                variants,
                ..Shape::default()
            }),
        }
    }

    /// `path` is not among its keys: the runtime offers that only when it has a folder to read.
    pub(super) fn file_shape(&mut self, description: &str) -> ShapeId {
        let shapes = &mut self.schemas.shapes;
        let text = shapes.add(Shape::of_type(Type::String));
        let keys = ["text", "base64", "name"].map(|name| Field::optional(name, text));
        let object = shapes.add(Shape::object(keys.into()));
        let mut file = Shape::default().described(sentences([description, HOW_TO_PASS]));
        file.variants = vec![text, object];
        file.keywords.insert("format".to_owned(), "binary".into());
        shapes.add(file)
    }
}

/// Whether a parameter is a file, or a list of them.
pub(super) fn is_upload(parameter: &Value) -> bool {
    let schema = parameter.get("schema").unwrap_or(parameter);
    let is_file = |schema: &Value| schema["type"] == "file" || schema["format"] == "binary";
    is_file(schema) || is_file(&schema["items"])
}

pub(super) fn is_file(shape: &Shape) -> bool {
    shape.format() == "binary"
}
