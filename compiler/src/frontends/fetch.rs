//! Sources that are no document to download: a server that must be asked to describe itself.

use serde_json::json;

use super::graphql::INTROSPECTION_QUERY;
use crate::source::{LoadError, Loader, Origin, Reflection};

/// What a server said of itself.
pub enum Description {
    Bytes(Vec<u8>),
    Reflection(Reflection),
}

/// Why a server did not describe itself.
pub struct NoDescription {
    /// The protocol's word for the question.
    pub question: &'static str,
    /// What holds the same description.
    pub file: &'static str,
    pub cause: LoadError,
}

/// Nothing if the origin does not name a server of that protocol.
pub type SelfDescription = Option<Result<Description, NoDescription>>;

pub fn introspect(origin: &Origin, loader: &dyn Loader) -> SelfDescription {
    let endpoint = origin.graphql_endpoint()?;
    let query = json!({"query": INTROSPECTION_QUERY});
    Some(match loader.post(&endpoint, &query) {
        Ok(bytes) => Ok(Description::Bytes(bytes)),
        Err(cause) => Err(NoDescription {
            question: "introspection",
            file: "schema file",
            cause,
        }),
    })
}

pub fn reflect(origin: &Origin, loader: &dyn Loader) -> SelfDescription {
    let server = origin.grpc_server()?;
    Some(match loader.reflect(&server) {
        Ok(reflection) => Ok(Description::Reflection(reflection)),
        Err(cause) => Err(NoDescription {
            question: "reflection",
            file: ".proto file",
            cause,
        }),
    })
}
