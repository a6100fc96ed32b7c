//! One parameter, from either dialect, as its wire style and its shape.

use openapiv3::{PathStyle, QueryStyle};
use serde_json::{Value, json};
use tenon_bundle::{Location, Parameter, Shape, ShapeId, Shapes, Style, Target, Type};

use super::{
    Reader, body::is_json, entries, flag, is_set, keywords, operation::location_of, prose, text,
};
use crate::{
    diagnostics::Code,
    ir::{AddShape, Input},
};

#[derive(Clone)]
pub struct Typed {
    pub parameter: Parameter,
    pub input: Input,
}

/// OpenAPI says to ignore the first three; the rest carry logins or belong to the HTTP client.
const IGNORED_HEADERS: [&str; 5] = [
    "accept",
    "content-type",
    "authorization",
    "cookie",
    "accept-encoding",
];

impl<'d> Reader<'d> {
    pub(super) fn parameter(&mut self, node: &'d Value) -> Option<Typed> {
        if let Some(known) = self.parameters.get(&node.into()) {
            return known.clone();
        }
        let typed = self.new_parameter(node);
        self.parameters.insert(node.into(), typed.clone());
        typed
    }

    fn new_parameter(&mut self, node: &'d Value) -> Option<Typed> {
        let report = |message: String, hint: &str| {
            self.diagnostics
                .push(Code::InvalidParameter.at(node, message).hint(hint))
        };
        let mut normal = normalised(node);
        let name = text(&normal["name"]).into_owned();
        let typed = serde_json::from_value(normal.clone()).or_else(|error| {
            normal
                .as_object_mut()
                .and_then(|fields| fields.shift_remove("style"));
            serde_json::from_value(normal).inspect(|_| {
                report(
                    format!("the parameter `{name}` has an unusable style: {error}"),
                    "the default style is used",
                )
            })
        });
        let Some(typed) = typed.ok().filter(|_| !name.is_empty()) else {
            report(
                format!("the parameter `{name}` has no usable `name` and `in`"),
                "it is left out; mend it in the spec or with an overlay",
            );
            return None;
        };
        let (mut parameter, required) = lowered(typed);
        let target = Target::Parameter(parameter.location, name.clone());
        if parameter.location == Location::Header {
            if IGNORED_HEADERS.contains(&name.to_lowercase().as_str()) || target.is_framing_header()
            {
                return None;
            }
            if !name
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&byte))
            {
                report(
                    format!("`{name}` cannot be the name of a header"),
                    "it is left out; mend it in the spec or with an overlay",
                );
                return None;
            }
        }

        let content = entries(&node["content"]).next();
        let schema = node.get("schema").or_else(|| content?.1.get("schema"));
        let shape = self.parameter_shape(node, schema);
        if location_of(node) == "querystring" {
            parameter.style = Style::WholeQuery;
        } else if content.is_some_and(|(media_type, _)| is_json(media_type)) {
            parameter.style = Style::Json;
        } else if let Some(style) = collection_format(node, self.root)
            .filter(|_| self.schemas.shapes.shape(shape).is(Type::Array))
        {
            let joined_by_comma = style.0 == Style::Form && parameter.style == Style::Simple;
            (parameter.style, parameter.explode) = if joined_by_comma {
                (Style::Simple, false)
            } else {
                style
            };
        }
        parameter.allow_reserved |= ["x-multi-segment", "x-ms-skip-url-encoding"]
            .iter()
            .any(|key| is_set(&node[key]));
        Some(Typed {
            parameter,
            input: Input {
                target,
                shape,
                required,
            },
        })
    }

    /// The schema's shape, with the parameter's own words and example. Swagger has no `schema`
    /// here: the parameter is its own.
    pub(super) fn parameter_shape(
        &mut self,
        node: &'d Value,
        schema: Option<&'d Value>,
    ) -> ShapeId {
        let shape = self.schemas.shape_of(schema.unwrap_or(node));
        let description = prose(&node["description"], keywords::MAX_DESCRIPTION);
        let listed = entries(&node["examples"])
            .next()
            .and_then(|(_, example)| self.references.try_resolve(example).ok()?.get("value"));
        let example = node
            .get("example")
            .or(listed)
            .filter(|example| keywords::is_worth_showing(example));
        if schema.is_none()
            || (description.is_empty()
                && example.is_none()
                && !self.schemas.shapes.shape(shape).read_only)
        {
            return shape;
        }
        self.schemas.shapes.derive(shape, |shape: &mut Shape| {
            shape.read_only = false;
            if !description.is_empty() {
                shape.description = description;
            }
            if let Some(example) =
                example.and_then(|example| keywords::as_type(example, &shape.types))
            {
                shape
                    .keywords
                    .insert("examples".to_owned(), json!([example]));
            }
        })
    }
}

/// The parameter as OpenAPI 3.0 writes it, without its schema.
fn normalised(node: &Value) -> Value {
    let location = match location_of(node) {
        other if matches!(other.as_str(), "querystring" | "formdata" | "body") => {
            "query".to_owned()
        }
        location => location,
    };
    let mut normal = json!({
        "name": text(&node["name"]).trim(),
        "in": location,
        "required": is_set(&node["required"]),
        "explode": flag(&node["explode"]),
        "allowReserved": is_set(&node["allowReserved"]),
        "content": {},
    });
    // 3.2's `cookie` style differs from `form` only in what a caller may leave unescaped.
    if let Some(style) = node["style"].as_str().filter(|style| *style != "cookie") {
        normal["style"] = style.into();
    }
    normal
}

fn lowered(typed: openapiv3::Parameter) -> (Parameter, bool) {
    let (location, style, allow_reserved) = match &typed {
        openapiv3::Parameter::Query {
            style,
            allow_reserved,
            ..
        } => (Location::Query, query_style(style), *allow_reserved),
        openapiv3::Parameter::Header { .. } => (Location::Header, Style::Simple, false),
        openapiv3::Parameter::Cookie { .. } => (Location::Cookie, Style::Form, false),
        openapiv3::Parameter::Path { style, .. } => match style {
            PathStyle::Simple => (Location::Path, Style::Simple, false),
            PathStyle::Label => (Location::Path, Style::Label, false),
            PathStyle::Matrix => (Location::Path, Style::Matrix, false),
        },
    };
    let data = typed.parameter_data();
    let explode = data.explode.unwrap_or(style == Style::Form);
    (
        Parameter {
            location,
            name: data.name,
            style,
            explode,
            allow_reserved,
            literal: None,
        },
        data.required || location == Location::Path,
    )
}

pub(super) fn query_style(style: &QueryStyle) -> Style {
    match style {
        QueryStyle::Form => Style::Form,
        QueryStyle::SpaceDelimited => Style::SpaceDelimited,
        QueryStyle::PipeDelimited => Style::PipeDelimited,
        QueryStyle::DeepObject => Style::DeepObject,
    }
}

/// Swagger's way to write a list, as a style and whether it explodes. Its default is `csv`.
pub(super) fn collection_format(node: &Value, root: &Value) -> Option<(Style, bool)> {
    match text(&node["collectionFormat"]).to_lowercase().as_str() {
        "multi" => Some((Style::Form, true)),
        "ssv" => Some((Style::SpaceDelimited, false)),
        "tsv" => Some((Style::TabDelimited, false)),
        "pipes" => Some((Style::PipeDelimited, false)),
        "csv" => Some((Style::Form, false)),
        _ => (root.get("swagger").is_some() && node.get("style").is_none())
            .then_some((Style::Form, false)),
    }
}
