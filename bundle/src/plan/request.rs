//! A step's request in each protocol, before any value is in it.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::{
    Body, BodyFormat, HttpRequest, graphql::FieldChoice, is_default, soap::SoapRequest,
    sql::SqlRequest,
};

/// A step's request, by protocol.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(
    clippy::large_enum_variant,
    reason = "a plan holds few steps, and nearly all are HTTP"
)]
pub enum Request {
    /// Plain HTTP, which OData is too.
    Http(HttpRequest),
    /// GraphQL over HTTP.
    Graphql(GraphqlRequest),
    /// gRPC.
    Grpc(GrpcRequest),
    /// JSON-RPC over HTTP.
    JsonRpc(JsonRpcRequest),
    /// SOAP over HTTP.
    Soap(Box<SoapRequest>),
    /// A question to a database.
    Sql(SqlRequest),
}

impl Request {
    /// Whether the caller, and not the connector, decides what is read and what it is called.
    pub fn is_free_form(&self) -> bool {
        matches!(self, Self::Sql(request) if request.is_free_form())
    }

    /// The request as HTTP. The other protocols all start as a POST, and all but SOAP of JSON.
    pub fn as_http(&self) -> Cow<'_, HttpRequest> {
        let path = match self {
            Self::Http(request) => return Cow::Borrowed(request),
            Self::Soap(request) => return Cow::Owned(request.as_http()),
            Self::Graphql(request) => request.path.clone(),
            Self::JsonRpc(_) | Self::Sql(_) => String::new(),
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

/// A POST of one document. The `body.*` targets are the document's variables.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GraphqlRequest {
    /// The query or the mutation.
    pub document: String,
    /// Where it goes under the base URL. With a schema, the base URL is the endpoint itself.
    #[serde(default, skip_serializing_if = "is_default")]
    pub path: String,
    /// Present if a call may ask for other fields than the document's.
    #[serde(default, skip_serializing_if = "is_default")]
    pub choice: Option<FieldChoice>,
}

/// A call of a method in the bundle's descriptors. The `body.*` targets are its message's fields.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GrpcRequest {
    /// `package.Service/Method`.
    pub method: String,
}

/// A POST to the base URL itself. The `body` target is the call's `params`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JsonRpcRequest {
    /// Such as `model.{model}.read`. Each `{variable}` takes the value of its `path.` target.
    pub method: String,
    /// Version 1 has no `jsonrpc` member.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_version_1: bool,
}
