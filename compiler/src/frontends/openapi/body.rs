//! Request bodies: which media type to send, and how each field is written in it.

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;
use tenon_bundle::{
    Body, BodyFormat, Extra, Field, FormField, Shape, ShapeId, Shapes, Style, Target, Type,
    XmlLayout,
};

use super::{Reader, entries, flag, is_set, items, operation::location_of, parameter, prose, text};
use crate::{
    diagnostics::Code,
    ir::{AddShape, Input},
    prose::sentences,
    source::reference,
};

const JSON: &str = "application/json";
const FORM: &str = "application/x-www-form-urlencoded";
const MULTIPART: &str = "multipart/form-data";
const BYTES: &str = "application/octet-stream";

/// Elements described in one XML body; past this, keys simply become element names.
const MAX_XML_NODES: usize = 2000;

/// A body before its media type decides how it is written.
struct Described<'d> {
    node: &'d Value,
    media_type: String,
    shape: ShapeId,
    required: bool,
    fields: IndexMap<String, FormField>,
    /// The name of its schema, which XML uses for the root element.
    schema_name: &'d str,
}

impl<'d> Reader<'d> {
    /// The body, and those of Swagger's `in_body` parameters that must travel in the query instead.
    pub(super) fn body(
        &mut self,
        method: &str,
        node: &'d Value,
        in_body: Vec<&'d Value>,
    ) -> (Option<(Body, Input)>, Vec<&'d Value>) {
        let reads = matches!(method, "GET" | "HEAD");
        let (whole, form): (Vec<_>, Vec<_>) = in_body
            .iter()
            .copied()
            .partition(|parameter| location_of(parameter) == "body");
        let consumes: Vec<_> = items(node.get("consumes").unwrap_or(&self.root["consumes"]))
            .iter()
            .filter_map(Value::as_str)
            .collect();
        let (described, leftover) = match (node.get("requestBody"), whole.as_slice()) {
            (Some(request_body), _) => (self.request_body(request_body), form),
            // Springfox lists each part of an upload as a body.
            (None, [_, ..])
                if whole.iter().any(|part| is_upload(part))
                    && (in_body.len() > 1
                        || consumes
                            .iter()
                            .any(|media_type| essence(media_type) == MULTIPART)) =>
            {
                (
                    Some(self.swagger_fields(&in_body, &consumes, FORM)),
                    Vec::new(),
                )
            }
            (None, [only]) => (Some(self.swagger_body(only, &consumes)), form),
            // Servers do not read a form from a GET, and Springfox lists query fields this way.
            (None, []) if reads || form.is_empty() => (None, form),
            (None, []) => (
                Some(self.swagger_fields(&form, &consumes, FORM)),
                Vec::new(),
            ),
            (None, several) => (Some(self.swagger_fields(several, &[], JSON)), form),
        };
        let body = described.filter(|body| !self.is_empty(body)).map(|body| {
            if reads {
                let fault =
                    Code::BodyOnRead.at(body.node, format!("a {method} operation has a body"));
                self.diagnostics.push(
                    fault.hint("it is sent as described, but some servers and proxies drop it"),
                );
            }
            self.encoded(body)
        });
        (body, leftover)
    }

    fn is_empty(&self, body: &Described<'_>) -> bool {
        let shape = self.schemas.shapes.shape(body.shape);
        !body.required
            && shape.extra == Extra::Refused
            && shape.fields.is_empty()
            && shape.variants.is_empty()
    }

    fn request_body(&mut self, node: &'d Value) -> Option<Described<'d>> {
        let Some(node) = self.references.resolve(node) else {
            // The reference is broken, but the operation still takes some body.
            let shape = self.schemas.shapes.add(Shape::default());
            return Some(Described {
                node,
                media_type: JSON.to_owned(),
                shape,
                required: false,
                fields: IndexMap::new(),
                schema_name: "",
            });
        };
        let offers = entries(&node["content"]).filter_map(|(media_type, media)| {
            Some((media_type.as_str(), self.references.resolve(media)?))
        });
        let offers: Vec<_> = offers.collect();
        let uploads = offers
            .iter()
            .filter(|(media_type, _)| essence(media_type) == MULTIPART)
            .any(|(_, media)| {
                let shape = self.schemas.shape_of(&media["schema"]);
                self.has_files(shape)
            });
        let (media_type, media) = offers
            .into_iter()
            .min_by_key(|(media_type, _)| preference(media_type, uploads))?;
        let shape = match media
            .get("itemSchema")
            .filter(|_| media.get("schema").is_none())
        {
            Some(item) => {
                let item = self.schemas.shape_of(item);
                self.schemas.shapes.add(Shape::array(Some(item)))
            }
            None => self.schemas.shape_of(&media["schema"]),
        };
        let encodings = entries(&media["encoding"]).map(|(name, encoding)| {
            let style = openapiv3::QueryStyle::deserialize(&encoding["style"])
                .ok()
                .map(|style| parameter::query_style(&style));
            let explode = flag(&encoding["explode"]);
            let style = style
                .or(explode.map(|_| Style::Form))
                .map(|style| (style, explode.unwrap_or(style == Style::Form)));
            let listed = text(&encoding["contentType"]);
            let content_type = Some(listed.trim().to_owned())
                .filter(|one| one.contains('/') && !one.contains(['*', ',']));
            (
                name.clone(),
                FormField {
                    style,
                    content_type,
                    file: false,
                },
            )
        });
        let shape = self.with_description(shape, node);
        let (required, schema_name) = (is_set(&node["required"]), schema_name(&media["schema"]));
        Some(Described {
            node: media,
            media_type: media_type.to_owned(),
            shape,
            required,
            fields: encodings.collect(),
            schema_name,
        })
    }

    fn swagger_body(&mut self, node: &'d Value, consumes: &[&str]) -> Described<'d> {
        let schema = node.get("schema").unwrap_or(node);
        let shape = self.schemas.shape_of(schema);
        let media_type = consumes
            .iter()
            .min_by_key(|media_type| preference(media_type, false))
            .unwrap_or(&JSON);
        let shape = self.with_description(shape, node);
        let (required, schema_name) = (is_set(&node["required"]), schema_name(schema));
        Described {
            node,
            media_type: (*media_type).to_owned(),
            shape,
            required,
            fields: IndexMap::new(),
            schema_name,
        }
    }

    /// One object made of several parameters.
    fn swagger_fields(
        &mut self,
        parameters: &[&'d Value],
        consumes: &[&str],
        usual: &str,
    ) -> Described<'d> {
        let (mut fields, mut encodings) = (Vec::new(), IndexMap::new());
        for node in parameters {
            let (name, shape) = (
                text(&node["name"]).into_owned(),
                self.parameter_shape(node, node.get("schema")),
            );
            if self.schemas.shapes.shape(shape).is(Type::Array) {
                encodings.insert(
                    name.clone(),
                    FormField {
                        style: parameter::collection_format(node, self.root),
                        ..FormField::default()
                    },
                );
            }
            fields.push(Field {
                name,
                shape,
                required: is_set(&node["required"]),
            });
        }
        let required = fields.iter().any(|field| field.required);
        let shape = self.schemas.shapes.add(Shape::object(fields));
        let offers = |wanted: &str| {
            consumes
                .iter()
                .any(|media_type| essence(media_type) == wanted)
        };
        let multipart =
            usual == FORM && (self.has_files(shape) || (offers(MULTIPART) && !offers(FORM)));
        let media_type = if multipart { MULTIPART } else { usual }.to_owned();
        let node = parameters.first().copied().unwrap_or(self.root);
        Described {
            node,
            media_type,
            shape,
            required,
            fields: encodings,
            schema_name: "",
        }
    }

    /// A body that becomes one argument needs the words that the spec put beside its schema.
    fn with_description(&mut self, shape: ShapeId, owner: &Value) -> ShapeId {
        let description = prose(&owner["description"], 600);
        if description.is_empty() || !self.schemas.shapes.shape(shape).fields.is_empty() {
            return shape;
        }
        self.schemas
            .shapes
            .derive(shape, |shape| shape.description = description)
    }

    fn encoded(&mut self, body: Described<'d>) -> (Body, Input) {
        let Described {
            node,
            mut media_type,
            mut shape,
            required,
            mut fields,
            schema_name,
        } = body;
        if essence(&media_type) == MULTIPART && self.holds_files(shape) {
            // A part needs a name, and the spec gives none.
            shape = self.schemas.shapes.add(Shape::object(vec![Field {
                name: "file".to_owned(),
                shape,
                required,
            }]));
        }
        let known = self.schemas.shapes.shape(shape).into_owned();
        let structured =
            known.is(Type::Object) || known.is(Type::Array) || !known.variants.is_empty();
        if media_type.contains('*')
            || !media_type.contains('/')
            || !media_type.bytes().all(|byte| (b' '..=b'~').contains(&byte))
        {
            let concrete = match essence(&media_type).split('/').next() {
                Some("text") => "text/plain",
                Some("multipart") => MULTIPART,
                Some("image" | "audio" | "video") => BYTES,
                _ if is_file(&known) => BYTES,
                _ if self.has_files(shape) => MULTIPART,
                _ => JSON,
            };
            let note = Code::WildcardMediaType.at(
                node,
                format!("the body's media type is `{media_type}`, so it is sent as {concrete}"),
            );
            self.diagnostics.push(
                note.hint("to send another, set `header.Content-Type` under the tool's `fixed`"),
            );
            concrete.clone_into(&mut media_type);
        }
        let kind = essence(&media_type);
        let format = if is_file(&known) && !is_json(&kind) {
            BodyFormat::Bytes
        } else if kind.ends_with("ndjson") || kind.ends_with("jsonl") || kind.ends_with("jsonlines")
        {
            BodyFormat::JsonLines
        } else if is_json(&kind) {
            BodyFormat::Json
        } else if kind == FORM {
            BodyFormat::Form(fields)
        } else if kind.starts_with("multipart/") && !known.is(Type::String) {
            shape = self.with_file_fields(shape, &mut fields);
            BodyFormat::Multipart(fields)
        } else if kind.ends_with("xml") && structured {
            let mut layout = self.xml_layout(shape, &mut Vec::new(), &mut { MAX_XML_NODES });
            layout
                .hints
                .name
                .get_or_insert_with(|| schema_name.to_owned());
            BodyFormat::Xml(Box::new(layout))
        } else if structured {
            // JSON is valid YAML, and what vendors' own types nearly always hold.
            BodyFormat::Json
        } else if kind.starts_with("text/")
            || ["xml", "yaml", "graphql", "sql", "jwt"]
                .iter()
                .any(|end| kind.ends_with(end))
            || (known.is(Type::String) && kind != BYTES && !kind.starts_with("image/"))
        {
            BodyFormat::Text
        } else {
            BodyFormat::Bytes
        };
        match format {
            BodyFormat::Bytes => shape = self.file_shape(&known.description),
            BodyFormat::Text if known.types.is_empty() => {
                shape = self
                    .schemas
                    .shapes
                    .add(Shape::of_type(Type::String).described(known.description))
            }
            _ => {}
        }
        (
            Body {
                media_type,
                format,
                required,
            },
            Input {
                target: Target::Body(Vec::new()),
                shape,
                required,
            },
        )
    }

    fn has_files(&self, object: ShapeId) -> bool {
        let object = self.schemas.shapes.shape(object);
        object.fields.iter().any(|field| {
            self.holds_files(field.shape) && !self.schemas.shapes.shape(field.shape).read_only
        })
    }

    fn holds_files(&self, id: ShapeId) -> bool {
        let shape = self.schemas.shapes.shape(id);
        is_file(&shape)
            || shape
                .items
                .iter()
                .chain(&shape.variants)
                .any(|part| is_file(&self.schemas.shapes.shape(*part)))
    }

    /// Gives each file field the shape in which a model passes files, and marks it in `encodings`.
    fn with_file_fields(
        &mut self,
        object: ShapeId,
        encodings: &mut IndexMap<String, FormField>,
    ) -> ShapeId {
        let mut fields = self.schemas.shapes.shape(object).fields.clone();
        for field in &mut fields {
            let known = self.schemas.shapes.shape(field.shape).into_owned();
            if self.holds_files(field.shape) && !known.read_only {
                field.shape = self.file_shape(&known.description);
                if known.is(Type::Array) {
                    field.shape = self.schemas.shapes.add(Shape::array(Some(field.shape)));
                }
                encodings.entry(field.name.clone()).or_default().file = true;
            }
        }
        self.schemas
            .shapes
            .derive(object, |object| object.fields = fields)
    }

    fn file_shape(&mut self, description: &str) -> ShapeId {
        let shapes = &mut self.schemas.shapes;
        let text = shapes.add(Shape::of_type(Type::String));
        let keys = ["path", "base64", "name"].map(|name| Field {
            name: name.to_owned(),
            shape: text,
            required: false,
        });
        let object = shapes.add(Shape::object(keys.into()));
        let how = "A file: base64, a data: URL, or an object with `path` or `base64`, and `name`.";
        shapes.add(
            Shape {
                variants: vec![text, object],
                ..Shape::default()
            }
            .described(sentences([description, how])),
        )
    }

    fn xml_layout(&self, id: ShapeId, above: &mut Vec<ShapeId>, budget: &mut usize) -> XmlLayout {
        let shape = self.schemas.shapes.shape(id);
        let mut layout = XmlLayout {
            hints: shape.xml.as_deref().cloned().unwrap_or_default(),
            ..XmlLayout::default()
        };
        *budget = budget.saturating_sub(1);
        if *budget > 0 && above.len() < 16 && !above.contains(&id) {
            above.push(id);
            layout.fields = shape
                .fields
                .iter()
                .map(|field| {
                    (
                        field.name.clone(),
                        self.xml_layout(field.shape, above, budget),
                    )
                })
                .collect();
            layout.items = shape
                .items
                .map(|items| Box::new(self.xml_layout(items, above, budget)));
            above.pop();
        }
        layout
    }
}

/// Whether a parameter is a file, or a list of them.
pub(super) fn is_upload(parameter: &Value) -> bool {
    let schema = parameter.get("schema").unwrap_or(parameter);
    [schema, &schema["items"]]
        .iter()
        .any(|schema| schema["type"] == "file" || schema["format"] == "binary")
}

fn is_file(shape: &Shape) -> bool {
    shape
        .keywords
        .get("format")
        .is_some_and(|format| format == "binary")
}

fn schema_name(schema: &Value) -> &str {
    reference(schema)
        .and_then(Value::as_str)
        .and_then(|link| link.rsplit('/').next())
        .unwrap_or("request")
}

fn essence(media_type: &str) -> String {
    media_type
        .split(';')
        .next()
        .unwrap_or_default()
        .trim()
        .to_lowercase()
}

pub(super) fn is_json(media_type: &str) -> bool {
    let kind = essence(media_type);
    kind.ends_with("/json") || kind.ends_with("+json") || kind.contains("-json-")
}

/// Lower is better. JSON cannot carry a file, so an upload prefers multipart.
fn preference(media_type: &str, uploads: bool) -> u8 {
    match essence(media_type).as_str() {
        MULTIPART if uploads => 0,
        JSON => 1,
        // Listed for every body by some generators, though it wants a list of edits.
        "application/json-patch+json" => 4,
        kind if kind.contains('*') => 8,
        kind if is_json(kind) => 2,
        FORM => 5,
        MULTIPART => 6,
        _ => 7,
    }
}
