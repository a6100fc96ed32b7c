//! The plan for one HTTP request.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::{Location, XmlHints, is_default};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct HttpRequest {
    pub method: String,
    /// A template such as `/orders/{id}`. It may end in a literal `?query`.
    pub path: String,
    /// An index into the manifest's `other_servers`.
    #[serde(skip_serializing_if = "is_default")]
    pub server: Option<usize>,
    #[serde(skip_serializing_if = "is_default")]
    pub parameters: Vec<Parameter>,
    #[serde(skip_serializing_if = "is_default")]
    pub body: Option<Body>,
    #[serde(skip_serializing_if = "is_default")]
    pub accept: Option<String>,
    /// The headers that the spec declares for a successful reply, spelled as it spells them.
    #[serde(skip_serializing_if = "is_default")]
    pub reply_headers: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parameter {
    pub location: Location,
    pub name: String,
    pub style: Style,
    #[serde(default, skip_serializing_if = "is_default")]
    pub explode: bool,
    /// A path value may hold slashes; a query value keeps RFC 3986's reserved characters.
    #[serde(default, skip_serializing_if = "is_default")]
    pub allow_reserved: bool,
    /// The OData literal that a query value is written as, with `{}` for it: `guid'{}'`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub literal: Option<String>,
}

impl Parameter {
    /// A parameter with OpenAPI's default style for its location.
    pub fn new(location: Location, name: &str) -> Self {
        let form = matches!(location, Location::Query | Location::Cookie);
        Self {
            location,
            name: name.to_owned(),
            style: if form { Style::Form } else { Style::Simple },
            explode: form,
            allow_reserved: false,
            literal: None,
        }
    }
}

/// OpenAPI's styles, Swagger's tab format, and JSON for a parameter described by `content`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Style {
    Simple,
    Label,
    Matrix,
    Form,
    SpaceDelimited,
    PipeDelimited,
    TabDelimited,
    DeepObject,
    Json,
    /// OpenAPI 3.2's `in: querystring`: the value is the whole query.
    WholeQuery,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Body {
    pub media_type: String,
    pub format: BodyFormat,
    /// Send an empty object when no argument gives a field.
    #[serde(default, skip_serializing_if = "is_default")]
    pub required: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BodyFormat {
    Json,
    JsonLines,
    /// Holds only the fields that depart from the defaults.
    Form(IndexMap<String, FormField>),
    Multipart(IndexMap<String, FormField>),
    Xml(Box<XmlLayout>),
    Text,
    Bytes,
}

/// How one field of a form is written.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FormField {
    /// The style and whether it explodes, where the spec states them.
    #[serde(skip_serializing_if = "is_default")]
    pub style: Option<(Style, bool)>,
    #[serde(skip_serializing_if = "is_default")]
    pub content_type: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub file: bool,
}

/// The spec's `xml` hints for a value and the values inside it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct XmlLayout {
    #[serde(skip_serializing_if = "is_default")]
    pub hints: XmlHints,
    /// In the schema's order, which XML Schema sequences insist on.
    #[serde(skip_serializing_if = "is_default")]
    pub fields: IndexMap<String, XmlLayout>,
    #[serde(skip_serializing_if = "is_default")]
    pub items: Option<Box<XmlLayout>>,
}
