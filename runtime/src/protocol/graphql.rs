//! What GraphQL adds to a POST of JSON: the document, and `errors`,
//! which may come with any HTTP status, and beside data.

use serde::Deserialize;
use serde_json::{Map, Value, json};
use tenon_bundle::{ErrorCode, GraphqlRequest, Location, Target};

use super::{Context, Decoded, Inputs, Protocol, http::post_json};
use crate::{Failure, Outgoing, Reply};

/// GraphQL over HTTP demands the first type, and older servers know only the second.
const ACCEPT: &str = "application/graphql-response+json, application/json;q=0.9";

/// Where servers put an error's kind; the specification names no place.
const KIND_PLACES: [&str; 6] = [
    "/extensions/code",
    "/type",
    "/errorType",
    "/extensions/errorType",
    "/extensions/classification",
    "/extensions/exception/code",
];

/// Parts of those kinds, in lower case and without separators.
const KINDS: [(ErrorCode, &[&str]); 8] = [
    (
        ErrorCode::AuthRequired,
        &[
            "unauthenticated",
            "notauthenticated",
            "authentication",
            "jwt",
            "expiredsignature",
            "invalidtoken",
        ],
    ),
    (
        ErrorCode::PermissionDenied,
        &[
            "forbidden",
            "denied",
            "unauthorized",
            "notauthorized",
            "permission",
            "scopes",
        ],
    ),
    (ErrorCode::ResourceNotFound, &["notfound"]),
    (
        ErrorCode::RateLimitExceeded,
        &["ratelimit", "throttled", "toomanyrequests"],
    ),
    (
        ErrorCode::Conflict,
        &[
            "conflict",
            "alreadyexists",
            "constraintviolation",
            "failedprecondition",
        ],
    ),
    (
        ErrorCode::ValidationError,
        &[
            "validation",
            "baduserinput",
            "badrequest",
            "invalid",
            "unprocessable",
        ],
    ),
    (ErrorCode::ServiceUnavailable, &["unavailable"]),
    (ErrorCode::Timeout, &["timeout"]),
];

impl Protocol for GraphqlRequest {
    /// The document is fixed at compile time. Arguments only ever become variables.
    fn encode(&self, context: &Context<'_>, inputs: &Inputs) -> Result<Outgoing, Failure> {
        let mut inputs = inputs.clone();
        let variables = inputs.body.take().unwrap_or_else(|| Map::new().into());
        inputs.body = Some(json!({"query": self.document, "variables": variables}));
        let accept = Target::Parameter(Location::Header, "accept".to_owned());
        if inputs.get(&accept).is_none() {
            inputs.set(&accept, ACCEPT.into());
        }
        post_json(String::new(), context, &inputs)
    }

    fn decode(&self, _: &Context<'_>, reply: Reply) -> Result<Decoded, Failure> {
        let errors = errors_in(&reply);
        Ok(Decoded {
            reply,
            refusal: None,
            error_code: errors.iter().find_map(code_of),
            partial_errors: errors,
            notes: Default::default(),
        })
    }

    fn unexpected_body(&self) -> Option<Failure> {
        let hint = "Ask the user to check that the base URL is the whole endpoint, such as https://HOST/graphql.";
        Some(Failure::upstream("the API did not answer in GraphQL").hint(hint))
    }
}

fn errors_in(reply: &Reply) -> Vec<Value> {
    #[derive(Deserialize)]
    struct Envelope {
        errors: Vec<Value>,
    }
    // Most replies have none, and are not parsed here.
    if memchr::memmem::find(&reply.body, b"\"errors\"").is_none() {
        return Vec::new();
    }
    match serde_json::from_str::<Envelope>(&reply.text()) {
        Ok(envelope) => envelope.errors,
        Err(_) => Vec::new(),
    }
}

fn code_of(error: &Value) -> Option<ErrorCode> {
    for place in KIND_PLACES {
        let Some(Value::String(kind)) = error.pointer(place) else {
            continue;
        };
        let kind = kind.to_ascii_lowercase().replace(['_', '-', ' '], "");
        for (code, parts) in KINDS {
            if parts.iter().any(|part| kind.contains(part)) {
                return Some(code);
            }
        }
    }
    None
}
