//! How a tool runs. Every choice in a plan was made and checked at compile time.

use std::borrow::Cow;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    Body, BodyFormat, Effect, Expr, HttpRequest, JsonTemplate, ShapeId, Target, Template,
    is_default,
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    pub arguments: Vec<Argument>,
    /// The body takes any field, so arguments beyond `arguments` go there.
    #[serde(default, skip_serializing_if = "is_default")]
    pub open_body: bool,
    /// Arguments that an optional body requires, once any part of it is given.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub needed_with_body: Vec<String>,
    /// Fixed, hidden and credential targets, which no argument may reach.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reserved: Vec<Target>,
    /// One step without an id, or the named steps of a `steps` tool.
    pub steps: Vec<Step>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub paging: Option<Paging>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mapping: Option<Mapping>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub template: Option<Template>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub guidance: String,
    /// The arguments as one object, uncut.
    pub input: ShapeId,
    /// The result, where the spec describes it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub result: Option<ShapeId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Argument {
    pub name: String,
    /// Absent for an argument that only expressions read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub to: Option<Target>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub default: Option<Value>,
}

/// One call to the API.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Step {
    #[serde(default, skip_serializing_if = "is_default")]
    pub id: Option<String>,
    pub effect: Effect,
    pub request: Request,
    /// Applied in order after the arguments, so that the last one wins.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub assignments: Vec<Assignment>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub response: Option<ResponseRules>,
}

/// A step's request, by protocol.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    Http(HttpRequest),
    Graphql(GraphqlRequest),
    Grpc(GrpcRequest),
}

impl Request {
    /// The request as HTTP. GraphQL and gRPC both start as a POST of JSON.
    pub fn as_http(&self) -> Cow<'_, HttpRequest> {
        let path = match self {
            Self::Http(request) => return Cow::Borrowed(request),
            Self::Graphql(_) => String::new(),
            Self::Grpc(request) => format!("/{}", request.method),
        };
        let body = Body {
            media_type: "application/json".to_owned(),
            format: BodyFormat::Json,
            required: true,
        };
        Cow::Owned(HttpRequest {
            method: "POST".to_owned(),
            path,
            body: Some(body),
            ..HttpRequest::default()
        })
    }
}

/// A POST to the base URL itself. The `body.*` targets are the document's variables.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GraphqlRequest {
    pub document: String,
}

/// A call of a method in the bundle's descriptors. The `body.*` targets are its message's fields.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GrpcRequest {
    /// `package.Service/Method`.
    pub method: String,
}

/// A value that the connector, not the model, puts into a request.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Assignment {
    pub to: Target,
    pub value: Supply,
    #[serde(default, skip_serializing_if = "is_default")]
    pub required: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Supply {
    Fixed(JsonTemplate),
    /// A fixed text that the spec wants as a number or a boolean.
    Scalar(Template),
    With(Expr),
}

/// How to read an API that reports failure inside HTTP 200.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ResponseRules {
    pub ok: Option<Expr>,
    pub errors: IndexMap<ErrorCode, Expr>,
    pub message: Option<Expr>,
    pub data: Option<Expr>,
}

/// Why a call failed, as the model is told.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum ErrorCode {
    ValidationError,
    AuthRequired,
    PermissionDenied,
    ApprovalRequired,
    ResourceNotFound,
    Conflict,
    RateLimitExceeded,
    ServiceUnavailable,
    Timeout,
    OutcomeUnknown,
    ResponseTooLarge,
    UpstreamError,
    MappingError,
    InternalError,
}

impl std::fmt::Display for ErrorCode {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(out)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Paging {
    pub style: PageStyle,
    /// Where the page number, offset or cursor goes. Links have none.
    pub param: Option<Target>,
    /// The parameter is a number, though the model's cursor is always text.
    pub numeric: bool,
    pub start: u64,
    pub items: Expr,
    pub total: Option<Expr>,
    pub next: Option<Expr>,
    pub max_pages: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PageStyle {
    Page,
    Offset,
    Cursor,
    Link,
}

/// What the model sees of a reply.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Mapping {
    Whole(Expr),
    Fields(IndexMap<String, Mapping>),
}
