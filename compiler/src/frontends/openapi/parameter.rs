//! One parameter, from either dialect, as its wire style and its shape.
//!
//! `openapiv3` decides which styles a location may have, and which is its default.

use openapiv3::{PathStyle, QueryStyle};
use serde::Deserialize;
use serde_json::{Value, json};
use tenon_bundle::{Location, Parameter, ShapeId, Shapes, Style, Target, Type};

use super::{OpenapiReader, entries, is_set, media, prose, schema::keywords, text};
use crate::{
    diagnostics::Code,
    ir::{AddShape, Input},
    prose::both_descriptions,
    source::json::{as_type, flag},
};

/// A parameter, as the request plans it and as the model gives it.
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

/// The standard's way to let a value hold slashes, and then GitHub's and Azure's.
const RESERVED_KEYS: [&str; 3] = ["allowReserved", "x-multi-segment", "x-ms-skip-url-encoding"];

const LEFT_OUT: &str = "it is left out; mend it in the spec or with an overlay";

impl<'d> OpenapiReader<'d> {
    pub(super) fn parameter(&mut self, node: &'d Value) -> Option<Typed> {
        if let Some(known) = self.parameters.get(&node.into()) {
            return known.clone();
        }
        let typed = self.new_parameter(node);
        self.parameters.insert(node.into(), typed.clone());
        typed
    }

    fn new_parameter(&mut self, node: &'d Value) -> Option<Typed> {
        let mut parameter = self.styled_parameter(node)?;
        let target = Target::Parameter(parameter.location, parameter.name.clone());
        if parameter.location == Location::Header {
            let name = &parameter.name;
            if IGNORED_HEADERS.contains(&name.to_lowercase().as_str()) || target.is_framing_header()
            {
                return None;
            }
            if !name.chars().all(is_token_character) {
                let message = format!("`{name}` cannot be the name of a header");
                self.report_parameter(node, message, LEFT_OUT);
                return None;
            }
        }

        let content = entries(&node["content"]).next();
        let schema = match content {
            Some((_, media)) => node.get("schema").or(media.get("schema")),
            None => node.get("schema"),
        };
        let shape = self.parameter_shape(node, schema);
        if location_of(node) == "querystring" {
            parameter.style = Style::WholeQuery;
        } else if content.is_some_and(|(media_type, _)| media::is_json(media_type)) {
            parameter.style = Style::Json;
        } else if self.schemas.shapes.shape(shape).is(Type::Array)
            && let Some((style, explode)) = collection_format(node, self.root)
        {
            // A path or a header cannot repeat, so there `csv` and `multi` both mean commas.
            let keeps_commas = style == Style::Form && parameter.style == Style::Simple;
            if !keeps_commas {
                parameter.style = style;
            }
            parameter.explode = explode && !keeps_commas;
        }
        parameter.allow_reserved = RESERVED_KEYS.iter().any(|key| is_set(&node[key]));
        let required = is_set(&node["required"]) || parameter.location == Location::Path;
        Some(Typed {
            parameter,
            input: Input {
                target,
                shape,
                required,
            },
        })
    }

    /// The parameter's location, name and style. A style that its location cannot have is dropped.
    fn styled_parameter(&self, node: &Value) -> Option<Parameter> {
        let name = text(&node["name"]).trim().to_owned();
        let mut normal = normalised(node, &name);
        let mut typed = openapiv3::Parameter::deserialize(&normal);
        if let Err(cause) = &typed
            && let Some(fields) = normal.as_object_mut()
            && fields.shift_remove("style").is_some()
        {
            let message = format!("the parameter `{name}` has an unusable style: {cause}");
            typed = openapiv3::Parameter::deserialize(&normal);
            if typed.is_ok() {
                self.report_parameter(node, message, "the default style is used");
            }
        }
        match typed {
            Ok(typed) if !name.is_empty() => Some(lowered(typed)),
            _ => {
                let message = format!("the parameter `{name}` has no usable `name` and `in`");
                self.report_parameter(node, message, LEFT_OUT);
                None
            }
        }
    }

    fn report_parameter(&self, node: &Value, message: String, hint: &str) {
        let fault = Code::InvalidParameter.at(node, message);
        self.diagnostics.push(fault.hint(hint));
    }

    /// The schema's shape, with the parameter's own words and example. Swagger has no `schema`
    /// here: the parameter is its own.
    pub(super) fn parameter_shape(
        &mut self,
        node: &'d Value,
        schema: Option<&'d Value>,
    ) -> ShapeId {
        let Some(schema) = schema else {
            return self.schemas.shape_of(node);
        };
        let shape = self.schemas.shape_of(schema);
        let description = prose(&node["description"], keywords::MAX_DESCRIPTION);
        let example = self.example_of(node);
        let is_read_only = self.schemas.shapes.shape(shape).read_only;
        if description.is_empty() && example.is_none() && !is_read_only {
            return shape;
        }
        self.schemas.shapes.derive(shape, |shape| {
            // The schema may be that of a record's id, which a parameter passes all the same.
            shape.read_only = false;
            shape.description = both_descriptions(&description, &shape.description);
            if let Some(example) = example
                && let Some(typed) = as_type(example, &shape.types)
            {
                shape.keywords.insert("examples".to_owned(), json!([typed]));
            }
        })
    }

    fn example_of(&self, parameter: &'d Value) -> Option<&'d Value> {
        let example = match parameter.get("example") {
            Some(example) => example,
            None => {
                let (_, first) = entries(&parameter["examples"]).next()?;
                &self.references.try_resolve(first).ok()?["value"]
            }
        };
        keywords::is_worth_showing(example).then_some(example)
    }
}

pub(super) fn location_of(parameter: &Value) -> String {
    text(&parameter["in"]).trim().to_lowercase()
}

/// RFC 9110, section 5.6.2.
fn is_token_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(character)
}

/// The parameter as OpenAPI 3.0 writes it, without its schema.
fn normalised(node: &Value, name: &str) -> Value {
    let mut location = location_of(node);
    if matches!(location.as_str(), "querystring" | "formdata" | "body") {
        location = "query".to_owned();
    }
    let mut normal = json!({
        "name": name,
        "in": location,
        "explode": flag(&node["explode"]),
        "content": {},
    });
    // 3.2's `cookie` style differs from `form` only in what a caller may leave unescaped.
    if let Some(style) = node["style"].as_str()
        && style != "cookie"
    {
        normal["style"] = style.into();
    }
    normal
}

fn lowered(typed: openapiv3::Parameter) -> Parameter {
    let (location, style) = match &typed {
        openapiv3::Parameter::Query { style, .. } => (Location::Query, query_style(style)),
        openapiv3::Parameter::Header { .. } => (Location::Header, Style::Simple),
        openapiv3::Parameter::Cookie { .. } => (Location::Cookie, Style::Form),
        openapiv3::Parameter::Path { style, .. } => (Location::Path, path_style(style)),
    };
    let data = typed.parameter_data();
    Parameter {
        style,
        explode: data.explode.unwrap_or(style == Style::Form),
        ..Parameter::new(location, &data.name)
    }
}

fn path_style(style: &PathStyle) -> Style {
    match style {
        PathStyle::Simple => Style::Simple,
        PathStyle::Label => Style::Label,
        PathStyle::Matrix => Style::Matrix,
    }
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
    let is_swagger = root.get("swagger").is_some() && node.get("style").is_none();
    match text(&node["collectionFormat"]).to_lowercase().as_str() {
        "multi" => Some((Style::Form, true)),
        "ssv" => Some((Style::SpaceDelimited, false)),
        "tsv" => Some((Style::TabDelimited, false)),
        "pipes" => Some((Style::PipeDelimited, false)),
        "csv" => Some((Style::Form, false)),
        _ if is_swagger => Some((Style::Form, false)),
        _ => None,
    }
}
