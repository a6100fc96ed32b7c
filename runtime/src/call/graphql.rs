//! What GraphQL adds to a POST of JSON: the document, and `errors`,
//! which may come with any HTTP status, and beside data.

use bytes::Bytes;
use serde_json::{Map, Value, json};
use tenon_bundle::{ErrorCode, GraphqlRequest, text::clip};

use super::{Call, Data, data::redact};
use crate::{Failure, Reply, request::Inputs};

const ERRORS_SHOWN: usize = 5;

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

/// The document is fixed at compile time. Arguments only ever become variables.
pub fn body(request: &GraphqlRequest, inputs: &Inputs) -> Bytes {
    let variables = inputs.body.clone().unwrap_or_else(|| Map::new().into());
    json!({"query": request.document, "variables": variables})
        .to_string()
        .into()
}

impl Call<'_> {
    /// Gives a failure the code that its errors name, and notes the errors that came with data.
    pub(super) fn weigh_errors(
        &mut self,
        reply: &Reply,
        judged: Result<Data, Failure>,
    ) -> Result<Data, Failure> {
        let errors = self.errors_in(reply);
        match judged {
            Ok(data) if data.is_json() => {
                let shown = errors.iter().map(|error| {
                    let message = clip(error["message"].as_str().unwrap_or_default(), 300);
                    json!({"message": message, "path": error["path"].as_array().map(|path| &path[..path.len().min(16)])})
                });
                self.partial_errors
                    .extend(shown.take(ERRORS_SHOWN - self.partial_errors.len()));
                Ok(data)
            }
            Ok(_) => {
                let mut failure = Failure::upstream("the API did not answer in GraphQL");
                failure.status = Some(reply.status.as_u16());
                Err(failure.hint("Ask the user to check that the base URL is the whole endpoint, such as https://HOST/graphql."))
            }
            Err(failure)
                if matches!(
                    failure.code,
                    ErrorCode::UpstreamError | ErrorCode::ValidationError
                ) =>
            {
                Err(match errors.iter().find_map(code_of) {
                    Some(code) => failure.recoded(code),
                    None => failure,
                })
            }
            Err(failure) => Err(failure),
        }
    }

    /// What the model must know of a result that is only partial.
    pub(super) fn partial_note(&self) -> Map<String, Value> {
        let errors = (!self.partial_errors.is_empty()).then(|| self.partial_errors.clone().into());
        errors
            .map(|errors| ("partial_errors".to_owned(), errors))
            .into_iter()
            .collect()
    }

    fn errors_in(&self, reply: &Reply) -> Vec<Value> {
        // Most replies have none, and are not parsed again.
        let may_have_some = memchr::memmem::find(&reply.body, b"\"errors\"").is_some();
        let body = may_have_some
            .then(|| {
                Data::read(reply, &self.masker)
                    .and_then(Data::into_value)
                    .ok()
            })
            .flatten();
        let mut errors = body
            .and_then(|mut body| Some(body.get_mut("errors")?.take()))
            .unwrap_or_default();
        redact(&mut errors, &self.redactions);
        if let Value::Array(errors) = errors {
            errors
        } else {
            Vec::new()
        }
    }
}

fn code_of(error: &Value) -> Option<ErrorCode> {
    KIND_PLACES
        .iter()
        .filter_map(|place| error.pointer(place)?.as_str())
        .find_map(|kind| {
            let kind = kind.to_ascii_lowercase().replace(['_', '-', ' '], "");
            KINDS
                .iter()
                .find(|(_, parts)| parts.iter().any(|part| kind.contains(part)))
                .map(|(code, _)| *code)
        })
}
