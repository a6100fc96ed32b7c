//! The compiled connector: what the compiler writes and the runtime executes.
//!
//! This crate is internal to Tenon. Its file format is stable; its Rust API is not.

mod auth;
mod expr;
mod file;
mod functions;
pub mod graphql;
mod http;
mod label;
mod manifest;
mod plan;
pub mod route;
mod schema;
mod search;
mod shape;
pub mod soap;
pub mod sql;
mod target;
mod template;
pub mod text;
mod tool;

pub use auth::{
    AuthKind, AuthMethod, Capture, ClientAuth, Flow, Jwt, JwtAlgorithm, LoginRequest, OAuth,
    Oauth1Algorithm, Payload, follows_encoding,
};
pub use expr::{Ast, Expr, ExprError, ExprSyntaxError, KeyValuePair, is_truthy};
pub use file::{Bundle, BundleError, BundleWriter, Packing};
pub use functions::{
    FUNCTIONS, FunctionError, NoReply, ReplyHead, bytes_as_value, form_field, parse_instant,
    untagged, url_encode,
};
pub use http::{Body, BodyFormat, FormField, HttpRequest, Parameter, Style, XmlLayout};
pub use label::{OperationLabel, RPC};
pub use manifest::{Endpoint, FORMAT_VERSION, Limits, Manifest, NotAnEndpoint, SourceDigest, Var};
pub use plan::{
    Argument, Assignment, Before, ErrorCode, GraphqlRequest, GrpcRequest, InferredPaging,
    JsonRpcRequest, Lookup, Mapping, PageArgument, PageField, PageStyle, Pagination, Paging, Plan,
    Request, ResponseRules, Script, StatedReader, Step, Supply, Undo, Used, UsedOperation, Work,
};
pub use schema::{
    CUT_MARK, Direction, MAX_SCHEMA_BYTES, append_description, json_len, json_schema,
};
pub use search::{IndexBuilder, Passage, SearchIndex, SearchText};
pub use shape::{
    Extra, Field, SentAs, Shape, ShapeId, Shapes, Type, XmlHints, is_long_format, names_base64,
};
pub use target::{Location, Segment, Target, TargetError};
pub use template::{JsonTemplate, Template, TemplateError, TemplateSyntaxError};
pub use tool::{Definition, Effect, Entry, StepUse};

/// Lets serde leave out a field that holds its default.
pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Stores a parsed type as the text that it was parsed from.
macro_rules! stored_as_text {
    ($type:ty) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
                out.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                <String as serde::Deserialize>::deserialize(input)?
                    .parse()
                    .map_err(serde::de::Error::custom)
            }
        }
    };
}
pub(crate) use stored_as_text;
