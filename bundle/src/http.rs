//! The plan for one HTTP request.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::{Location, XmlHints, is_default};

/// Where an operation's values go in an HTTP request, and how each is written.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct HttpRequest {
    /// The method, in upper case.
    pub method: String,
    /// A template such as `/orders/{id}`. It may end in a literal `?query`.
    pub path: String,
    /// An index into the manifest's `other_servers`.
    #[serde(skip_serializing_if = "is_default")]
    pub server: Option<usize>,
    /// The parameters that the spec declares. Any other is written in the default style.
    #[serde(skip_serializing_if = "is_default")]
    pub parameters: Vec<Parameter>,
    /// Absent when the operation takes no body.
    #[serde(skip_serializing_if = "is_default")]
    pub body: Option<Body>,
    /// The `Accept` header, where the spec says what the reply is.
    #[serde(skip_serializing_if = "is_default")]
    pub accept: Option<String>,
    /// The headers that the spec declares for a successful reply, spelled as it spells them.
    #[serde(skip_serializing_if = "is_default")]
    pub reply_headers: Vec<String>,
}

/// A value in the path, the query, a header or a cookie.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parameter {
    /// The part of the request that holds it.
    pub location: Location,
    /// Its name on the wire.
    pub name: String,
    /// How a list or an object is written.
    pub style: Style,
    /// Each item or field is written as a pair of its own.
    #[serde(default, skip_serializing_if = "is_default")]
    pub explode: bool,
    /// A path value may hold slashes; a query value keeps RFC 3986's reserved characters.
    #[serde(default, skip_serializing_if = "is_default")]
    pub allow_reserved: bool,
    /// The OData literal that a query value is written as, with `{}` for it: `guid'{}'`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub literal: Option<String>,
    /// What is sent when neither the model nor the connector gives a value.
    #[serde(default, skip_serializing_if = "is_default")]
    pub default: Option<String>,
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
            default: None,
        }
    }
}

/// OpenAPI's styles, Swagger's tab format, and JSON for a parameter described by `content`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Style {
    /// `a,b`
    Simple,
    /// `.a,b`
    Label,
    /// `;name=a,b`
    Matrix,
    /// `name=a,b`, or exploded `name=a&name=b`.
    Form,
    /// `name=a%20b`
    SpaceDelimited,
    /// `name=a%7Cb`
    PipeDelimited,
    /// `name=a%09b`
    TabDelimited,
    /// `name[key]=a`
    DeepObject,
    /// The value's JSON text.
    Json,
    /// OpenAPI 3.2's `in: querystring`: the value is the whole query.
    WholeQuery,
}

/// The body of a request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Body {
    /// The `Content-Type` header. Text is written in the charset that it names.
    pub media_type: String,
    /// How the value becomes bytes.
    pub format: BodyFormat,
    /// Send an empty object when no argument gives a field.
    #[serde(default, skip_serializing_if = "is_default")]
    pub required: bool,
}

/// How a body's value becomes bytes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BodyFormat {
    /// One JSON value.
    Json,
    /// A list, as one JSON value to a line.
    JsonLines,
    /// URL-encoded pairs. Holds only the fields that depart from the defaults.
    Form(IndexMap<String, FormField>),
    /// One part to a field. Holds only the fields that depart from the defaults.
    Multipart(IndexMap<String, FormField>),
    /// An XML document.
    Xml(Box<XmlLayout>),
    /// Text, as it is given.
    Text,
    /// The content of a file.
    Bytes,
}

/// How one field of a form is written.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FormField {
    /// The style and whether it explodes, where the spec states them.
    #[serde(skip_serializing_if = "is_default")]
    pub style: Option<(Style, bool)>,
    /// The part's media type, where the spec names exactly one.
    #[serde(skip_serializing_if = "is_default")]
    pub content_type: Option<String>,
    /// The value is a file, or a list of them.
    #[serde(skip_serializing_if = "is_default")]
    pub file: bool,
    /// The field takes a file or an ordinary value, such as the file's URL.
    #[serde(skip_serializing_if = "is_default")]
    pub or_plain: bool,
    /// The value keeps RFC 3986's reserved characters.
    #[serde(skip_serializing_if = "is_default")]
    pub allow_reserved: bool,
}

/// The spec's `xml` hints for a value and the values inside it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct XmlLayout {
    /// The hints for the value itself.
    #[serde(skip_serializing_if = "is_default")]
    pub hints: XmlHints,
    /// In the schema's order, which XML Schema sequences insist on.
    #[serde(skip_serializing_if = "is_default")]
    pub fields: IndexMap<String, XmlLayout>,
    /// The layout of each item of a list.
    #[serde(skip_serializing_if = "is_default")]
    pub items: Option<Box<XmlLayout>>,
}
