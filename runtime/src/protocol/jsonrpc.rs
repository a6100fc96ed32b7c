//! JSON-RPC 2.0, posted to the base URL. The `body` targets are the params.

use http::{HeaderValue, header};
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};
use tenon_bundle::{ErrorCode, JsonRpcRequest, Location, Target, route, text::plain};

use super::{Context, Decoded, Inputs, Protocol, http::post_json};
use crate::{Failure, Outgoing, Reply, reply::Refusal};

/// Each call has a connection's exchange to itself, so one id serves them all.
const ID: u8 = 1;

#[derive(Deserialize)]
struct Response<'a> {
    #[serde(borrow)]
    result: Option<&'a RawValue>,
    error: Option<Value>,
    /// Null results are often left out, and then only this tells a response from other JSON.
    id: Option<Value>,
}

impl Protocol for JsonRpcRequest {
    fn encode(&self, context: &Context<'_>, inputs: &Inputs) -> Result<Outgoing, Failure> {
        let method = route::fill(&self.method, |name| {
            let target = Target::Parameter(Location::Path, name.to_owned());
            Some(plain(inputs.get(&target)?).into_owned())
        });
        let method = method
            .map_err(|name| Failure::invalid(format!("the method needs a value for `{name}`")))?;
        let mut inputs = inputs.clone();
        let params = inputs.body.take().unwrap_or_else(|| json!([]));
        inputs.body = Some(json!({"jsonrpc": "2.0", "id": ID, "method": method, "params": params}));
        post_json(String::new(), context, &inputs)
    }

    /// A result becomes the body. An error stays as `{"error": …}`, for a connector's rules to read.
    fn decode(&self, _: &Context<'_>, mut reply: Reply) -> Result<Decoded, Failure> {
        let text = reply.text().into_owned();
        let response = serde_json::from_str::<Response<'_>>(&text);
        let mut refusal = None;
        let mut error_code = None;
        let body = match response {
            Ok(Response {
                error: Some(mut error),
                ..
            }) if error != false => {
                drop_tracebacks(&mut error);
                error_code = code_of(&error);
                refusal = Some(Refusal {
                    reason: reason_in(&error),
                });
                json!({"error": error}).to_string()
            }
            _ if !reply.status.is_success() => return Ok(reply.into()),
            Ok(Response {
                result: Some(result),
                ..
            }) => result.get().to_owned(),
            Ok(Response { id: Some(_), .. }) => "null".to_owned(),
            _ => {
                return Err(Failure::upstream("the API did not answer in JSON-RPC")
                    .hint("Ask the user to check that the base URL is the whole endpoint."));
            }
        };
        reply.body = body.into();
        let json = HeaderValue::from_static("application/json; charset=utf-8");
        reply.headers.insert(header::CONTENT_TYPE, json);
        Ok(Decoded {
            refusal,
            error_code,
            ..reply.into()
        })
    }
}

/// The codes that the specification reserves. The rest are each server's own.
fn code_of(error: &Value) -> Option<ErrorCode> {
    match error["code"].as_i64()? {
        -32602 => Some(ErrorCode::ValidationError),
        -32601 => Some(ErrorCode::ResourceNotFound),
        _ => None,
    }
}

/// Odoo's reason is in `data`. Tryton's error is a list: `[kind, [reason, …]]` or `[reason]`.
fn reason_in(error: &Value) -> Option<String> {
    for place in ["/data/message", "/message", "/1/0", "/0", ""] {
        if let Some(Value::String(reason)) = error.pointer(place) {
            return Some(reason.clone());
        }
    }
    None
}

/// Python servers send their traceback, which is long and of no use to a model.
fn drop_tracebacks(error: &mut Value) {
    let is_a_traceback = |value: &Value| {
        let text = value.as_str().unwrap_or_default();
        text.contains("Traceback (most recent call last)") || text.contains("  File \"")
    };
    match error {
        Value::Array(items) => {
            items.retain(|item| !is_a_traceback(item));
            items.iter_mut().for_each(drop_tracebacks);
        }
        Value::Object(fields) => {
            fields.retain(|_, field| !is_a_traceback(field));
            fields.values_mut().for_each(drop_tracebacks);
        }
        _ => {}
    }
}
