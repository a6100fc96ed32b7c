//! What GraphQL adds to a POST of JSON: the document, and `errors`,
//! which may come with any HTTP status, and beside data.

use serde::Deserialize;
use serde_json::{Map, Value, json};
use tenon_bundle::{
    Effect, ErrorCode, GraphqlRequest, Location, Target,
    graphql::{ResultTypes, fields_target},
};
use tenon_engine::{
    Failure,
    answer::{Note, outcome},
};

use super::{Inputs, Protocol, ProtocolContext, http::post_json};
use crate::{
    Outgoing, Reply,
    reply::{BodyRefusal, Decoded},
};

/// GraphQL over HTTP demands the first type, and older servers know only the second.
const ACCEPT: &str = "application/graphql-response+json, application/json;q=0.9";

/// How the names of types end that are errors.
const ERROR_TYPES: [&str; 5] = ["Error", "Errors", "ErrorResult", "Exception", "Failure"];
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
    /// Every word of the document is the schema's. Arguments only ever become variables.
    fn encode(&self, context: &ProtocolContext<'_>, inputs: &Inputs) -> Result<Outgoing, Failure> {
        let document = match (&self.choice, wanted_paths(inputs).as_slice()) {
            (Some(choice), paths @ [_, ..]) => choice
                .document(result_types(context)?, paths)
                .map_err(|fault| Failure::invalid(format!("`fields`: {fault}")))?,
            _ => self.document.clone(),
        };
        let mut inputs = inputs.clone();
        let mut variables = inputs.body.take().unwrap_or_else(|| Map::new().into());
        if let Value::Object(variables) = &mut variables {
            variables.shift_remove(fields_target().leaf());
        }
        inputs.body = Some(json!({"query": document, "variables": variables}));
        let accept = Target::Parameter(Location::Header, "accept".to_owned());
        if inputs.get(&accept).is_none() {
            inputs.set(&accept, ACCEPT.into());
        }
        post_json(self.path.clone(), context, &inputs)
    }

    fn decode(&self, context: &ProtocolContext<'_>, reply: &Reply) -> Result<Decoded, Failure> {
        let mut decoded = Decoded::body_of(reply, context.encoding)?;
        let is_mutation = self.document.starts_with("mutation");
        // Most replies have no errors, and are not parsed here.
        let text = decoded
            .data
            .json_text()
            .filter(|text| is_mutation || text.contains("\"errors\""));
        let Some(Ok(GraphqlResponse { data, errors })) =
            text.map(|text| serde_json::from_str(&text))
        else {
            return Ok(decoded);
        };
        let errors = errors.unwrap_or_default();
        let mut results = data.iter().flat_map(Map::values);
        if !errors.is_empty() && results.clone().all(Value::is_null) {
            decoded.refusal = Some(BodyRefusal::default());
        } else if is_mutation {
            decoded.refusal = results.find_map(refusal_in);
        }
        decoded.error_code = errors.iter().find_map(code_of);
        decoded.partial_errors = errors;
        Ok(decoded)
    }

    fn note_on(&self, inputs: &Inputs) -> Option<Note> {
        let choice = self.choice.as_ref()?;
        (wanted_paths(inputs).is_empty() && !choice.left_out.is_empty()).then(|| Note::NotFetched {
            fields: choice.left_out_in_words(),
            hint: "These were not fetched, and may well have values. Name what you need in `fields`.",
        })
    }

    fn unexpected_body(&self) -> Option<Failure> {
        let hint = "Ask the user to check that the base URL is the whole endpoint, such as https://HOST/graphql.";
        Some(Failure::upstream("the API did not answer in GraphQL").hint(hint))
    }
}

/// The paths under `fields`. Models also put several in one text.
fn wanted_paths(inputs: &Inputs) -> Vec<&str> {
    let given = inputs.get(&fields_target()).and_then(Value::as_array);
    let texts = given.into_iter().flatten().filter_map(Value::as_str);
    let paths = texts.flat_map(|text| text.split(',')).map(str::trim);
    paths.filter(|path| !path.is_empty()).collect()
}

fn result_types<'a>(context: &ProtocolContext<'a>) -> Result<&'a ResultTypes, Failure> {
    let loaded = context.loaded.graphql_types.get_or_init(|| {
        serde_json::from_slice(&context.bundle.descriptors()?).map_err(Failure::internal)
    });
    loaded.as_ref().map_err(Failure::clone)
}

#[derive(Deserialize)]
struct GraphqlResponse {
    data: Option<Map<String, Value>>,
    errors: Option<Vec<Value>>,
}

/// Many schemas report a mutation's failure in its result: as the error member of a union, or as a
/// payload with errors and no record.
fn refusal_in(result: &Value) -> Option<BodyRefusal> {
    if let Value::Array(results) = result {
        let refusals: Option<Vec<_>> = results.iter().map(refusal_in).collect();
        return refusals?.into_iter().next();
    }
    let kind = result["__typename"].as_str().unwrap_or_default();
    if ERROR_TYPES.iter().any(|ending| kind.ends_with(ending)) {
        return Some(BodyRefusal {
            reason: Some(result["message"].as_str().unwrap_or(kind).to_owned()),
            // Vendure adds as many items as are in stock, and gives the order inside the error.
            is_unclear: result.as_object()?.values().any(Value::is_object),
        });
    }
    let complaint = outcome::complaint_in(result, Effect::Write)?;
    Some(BodyRefusal {
        reason: complaint.reason,
        is_unclear: complaint.has_data,
    })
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
