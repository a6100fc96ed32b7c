//! Request bodies: what each dialect says of one, and which of its media types to send.

mod files;
mod format;

use std::collections::HashSet;

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;
use tenon_bundle::{
    Body, BodyFormat, Extra, Field, FormField, Shape, ShapeId, Shapes, Style, Target, Type,
};

use super::{
    OpenapiReader, entries, is_set,
    media::{self, FORM, JSON, MULTIPART, essence},
    parameter::{self, location_of},
    prose, text,
};
use crate::{
    diagnostics::Code,
    ir::{AddShape, Input},
    names::{is_safe_key, safe_key},
    prose::both_descriptions,
    source::{json::flag, reference},
};

/// A body, as the request plans it and as the model gives it.
pub struct ReadBody {
    pub plan: Body,
    pub input: Input,
}

/// A body before its media type decides how it is written.
struct DescribedBody<'d> {
    node: &'d Value,
    media_type: String,
    shape: ShapeId,
    /// What the spec says, if anything.
    required: Option<bool>,
    fields: IndexMap<String, FormField>,
    /// The name of its schema, which XML uses for the root element.
    schema_name: &'d str,
}

impl<'d> DescribedBody<'d> {
    fn new(node: &'d Value, media_type: &str, shape: ShapeId) -> Self {
        Self {
            node,
            media_type: media_type.to_owned(),
            shape,
            required: None,
            fields: IndexMap::new(),
            schema_name: "",
        }
    }

    fn is_required(&self) -> bool {
        self.required == Some(true)
    }
}

impl<'d> OpenapiReader<'d> {
    /// The operation's body. Those of its `parameters` that travel in the body are taken out.
    pub(super) fn body(
        &mut self,
        method: &str,
        node: &'d Value,
        parameters: &mut Vec<&'d Value>,
    ) -> Option<ReadBody> {
        let mut body = self.described_body(method, node, parameters)?;
        let shape = self.schemas.shapes.shape(body.shape);
        let takes_nothing =
            shape.extra == Extra::Refused && shape.fields.is_empty() && shape.variants.is_empty();
        if takes_nothing && !body.is_required() {
            return None;
        }
        if is_read(method) {
            let fault = Code::BodyOnRead.at(body.node, format!("a {method} operation has a body"));
            self.diagnostics
                .push(fault.hint("it is sent as described, but some servers and proxies drop it"));
        }
        let renamed = renamed_arguments(&shape, parameters);
        body.shape = self.schemas.with_subtypes_flattened(body.shape, &renamed);
        let format = self.choose_format(&mut body);
        let mut read = ReadBody {
            input: Input {
                target: Target::Body(Vec::new()),
                shape: body.shape,
                required: body.is_required(),
            },
            plan: Body {
                required: body.is_required(),
                media_type: body.media_type,
                format,
            },
        };
        if !read.input.required {
            self.settle_optional_body(&mut read, method, body.required == Some(false));
        }
        Some(read)
    }

    /// Many generators never write `required`, though their servers answer 415 to no body.
    fn settle_optional_body(&mut self, body: &mut ReadBody, method: &str, is_stated: bool) {
        let shapes = &mut self.schemas.shapes;
        let shape = shapes.shape(body.input.shape);
        if !shape.is(Type::Object) || !shape.variants.is_empty() {
            return;
        }
        let expects_body = matches!(method, "POST" | "PUT" | "PATCH" | "QUERY");
        let is_needed = |field: &Field| field.required && !shapes.shape(field.shape).read_only;
        if !shape.fields.iter().any(is_needed) {
            body.plan.required = expects_body && body.plan.format == BodyFormat::Json;
        } else if (is_stated || !expects_body) && !shape.is(Type::Null) {
            // This body really may be left out, so its required fields are not required arguments.
            body.input.shape = shapes.derive(body.input.shape, |own| own.types.push(Type::Null));
        }
    }

    fn described_body(
        &mut self,
        method: &str,
        node: &'d Value,
        parameters: &mut Vec<&'d Value>,
    ) -> Option<DescribedBody<'d>> {
        let request_body = node.get("requestBody");
        // springdoc lists an upload as a query parameter.
        let may_upload = method != "GET" && request_body.is_none();
        let in_body: Vec<&Value> = parameters
            .extract_if(.., |parameter| match location_of(parameter).as_str() {
                "body" | "formdata" => true,
                "query" => may_upload && files::is_upload(parameter),
                _ => false,
            })
            .collect();
        let (whole, form): (Vec<&Value>, Vec<&Value>) = in_body
            .iter()
            .partition(|parameter| location_of(parameter) == "body");
        if let Some(request_body) = request_body {
            parameters.extend(form);
            return self.request_body(request_body);
        }
        let consumes = self.swagger_media_types(node, "consumes");
        // Springfox lists each part of an upload as a body.
        let is_split_upload = whole.iter().any(|part| files::is_upload(part))
            && (in_body.len() > 1 || media::find(&consumes, MULTIPART).is_some());
        // Servers do not read a form from a GET, and Springfox lists query fields this way.
        let is_form = whole.is_empty() && !form.is_empty() && !is_read(method);
        if is_split_upload || is_form {
            return Some(self.swagger_form(&in_body, &consumes));
        }
        parameters.extend(form);
        match whole[..] {
            [] => None,
            [only] => Some(self.swagger_body(only, &consumes)),
            _ => Some(self.swagger_fields(&whole)),
        }
    }

    fn request_body(&mut self, node: &'d Value) -> Option<DescribedBody<'d>> {
        let Some(node) = self.references.resolve(node) else {
            // The reference is broken, but the operation still takes some body.
            return Some(DescribedBody::new(node, JSON, ShapeId::ANYTHING));
        };
        let mut offers = Vec::new();
        let mut uploads = false;
        for (media_type, media) in entries(&node["content"]) {
            let Some(media) = self.references.resolve(media) else {
                continue;
            };
            if essence(media_type) == MULTIPART {
                let shape = self.schemas.shape_of(&media["schema"]);
                uploads |= self.has_files(shape);
            }
            offers.push((media_type, media));
        }
        let (media_type, media) = offers
            .into_iter()
            .min_by_key(|(media_type, _)| media::preference(media_type, uploads))?;
        let shape = match (media.get("schema"), media.get("itemSchema")) {
            (None, Some(item)) => {
                let item = self.schemas.shape_of(item);
                self.schemas.shapes.add(Shape::array(Some(item)))
            }
            _ => self.schemas.shape_of(&media["schema"]),
        };
        let mut body = DescribedBody::new(media, media_type, self.with_description(shape, node));
        body.required = flag(&node["required"]);
        body.schema_name = schema_name(&media["schema"]);
        for (name, encoding) in entries(&media["encoding"]) {
            body.fields.insert(name.clone(), form_field(encoding));
        }
        Some(body)
    }

    fn swagger_body(&mut self, node: &'d Value, consumes: &[&str]) -> DescribedBody<'d> {
        let schema = node.get("schema").unwrap_or(node);
        let shape = self.schemas.shape_of(schema);
        let preferred = consumes
            .iter()
            .min_by_key(|media_type| media::preference(media_type, false));
        let media_type = preferred.unwrap_or(&JSON);
        let mut body = DescribedBody::new(node, media_type, self.with_description(shape, node));
        body.required = flag(&node["required"]);
        body.schema_name = schema_name(schema);
        body
    }

    fn swagger_form(&mut self, parameters: &[&'d Value], consumes: &[&str]) -> DescribedBody<'d> {
        let mut body = self.swagger_fields(parameters);
        let form = media::find(consumes, FORM);
        let multipart = media::find(consumes, MULTIPART);
        let media_type = if self.has_files(body.shape) {
            multipart.unwrap_or(MULTIPART)
        } else {
            form.or(multipart).unwrap_or(FORM)
        };
        media_type.clone_into(&mut body.media_type);
        body
    }

    /// One JSON object made of several parameters.
    fn swagger_fields(&mut self, parameters: &[&'d Value]) -> DescribedBody<'d> {
        let node = parameters.first().copied().unwrap_or(self.root);
        let mut body = DescribedBody::new(node, JSON, ShapeId::ANYTHING);
        let mut fields = Vec::new();
        for node in parameters {
            let field = Field {
                name: text(&node["name"]).into_owned(),
                shape: self.parameter_shape(node, node.get("schema")),
                required: is_set(&node["required"]),
            };
            if self.schemas.shapes.shape(field.shape).is(Type::Array) {
                let encoding = FormField {
                    style: parameter::collection_format(node, self.root),
                    ..FormField::default()
                };
                body.fields.insert(field.name.clone(), encoding);
            }
            fields.push(field);
        }
        body.required = Some(fields.iter().any(|field| field.required));
        body.shape = self.schemas.shapes.add(Shape::object(fields));
        body
    }

    /// A body that becomes one argument needs the words that the spec put beside its schema.
    fn with_description(&mut self, shape: ShapeId, owner: &Value) -> ShapeId {
        let description = prose(&owner["description"], 600);
        if description.is_empty() || !self.schemas.shapes.shape(shape).fields.is_empty() {
            return shape;
        }
        self.schemas.shapes.derive(shape, |shape| {
            shape.description = both_descriptions(&description, &shape.description);
        })
    }
}

fn is_read(method: &str) -> bool {
    matches!(method, "GET" | "HEAD")
}

/// The arguments that stand for a name that clients refuse: `type` for `@type`. A subtype's field
/// of that very name would take it from them.
fn renamed_arguments(body: &Shape, parameters: &[&Value]) -> HashSet<String> {
    let fields = body.fields.iter().map(|field| field.name.as_str());
    let parameters = parameters.iter().filter_map(|node| node["name"].as_str());
    let mut renamed = HashSet::new();
    for name in fields.chain(parameters) {
        if !is_safe_key(name) {
            renamed.insert(safe_key(name));
        }
    }
    renamed
}

/// What an Encoding Object says of its field.
fn form_field(encoding: &Value) -> FormField {
    let mut field = FormField {
        allow_reserved: is_set(&encoding["allowReserved"]),
        ..FormField::default()
    };
    let explode = flag(&encoding["explode"]);
    if let Ok(style) = openapiv3::QueryStyle::deserialize(&encoding["style"]) {
        let style = parameter::query_style(&style);
        field.style = Some((style, explode.unwrap_or(style == Style::Form)));
    } else if let Some(explode) = explode {
        field.style = Some((Style::Form, explode));
    }
    let listed = text(&encoding["contentType"]);
    if media::is_concrete(&listed) && !listed.contains(',') {
        field.content_type = Some(listed.trim().to_owned());
    }
    field
}

fn schema_name(schema: &Value) -> &str {
    let link = reference(schema).and_then(Value::as_str);
    let name = link.and_then(|link| link.rsplit('/').next());
    name.unwrap_or("request")
}
