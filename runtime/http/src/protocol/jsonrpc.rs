//! JSON-RPC, posted to the base URL. The `body` targets are the params.

use std::collections::HashMap;

use serde_json::{Value, json, value::RawValue};
use tenon_bundle::{ErrorCode, JsonRpcRequest, Location, Target, is_truthy, route, text::plain};
use tenon_engine::{
    Failure,
    answer::{Data, Note},
};

use super::{Inputs, Protocol, ProtocolContext, http::post_json};
use crate::{
    Outgoing, Reply,
    reply::{BodyRefusal, Decoded, decode_text, tracebacks::without_traceback},
};

/// Each call has a connection's exchange to itself, so one id serves them all.
const ID: u8 = 1;

/// What a body says, as a JSON-RPC response.
enum RpcResponse<'a> {
    Result(&'a str),
    Error(Value),
    /// JSON with no envelope, which is how Tryton answers version 2.
    Bare,
    NotJson,
}

impl<'a> RpcResponse<'a> {
    fn read(text: &'a str) -> Self {
        let Ok(members) = serde_json::from_str::<HashMap<String, &RawValue>>(text) else {
            return match serde_json::from_str::<&RawValue>(text) {
                Ok(_) => Self::Bare,
                Err(_) => Self::NotJson,
            };
        };
        if let Some(error) = members.get("error")
            && let Ok(error) = serde_json::from_str::<Value>(error.get())
            // Some servers always send `error`, and leave it empty when there is none.
&& is_truthy(&error) && error != 0
        {
            return Self::Error(error);
        }
        if let Some(result) = members.get("result") {
            return Self::Result(result.get());
        }
        // Servers often leave out a result that is null.
        let is_of_the_envelope =
            |name: &String| matches!(name.as_str(), "jsonrpc" | "id" | "error");
        if !members.is_empty() && members.keys().all(is_of_the_envelope) {
            return Self::Result("null");
        }
        Self::Bare
    }
}

impl Protocol for JsonRpcRequest {
    fn encode(&self, context: &ProtocolContext<'_>, inputs: &Inputs) -> Result<Outgoing, Failure> {
        let method = route::fill(&self.method, |name| {
            let target = Target::Parameter(Location::Path, name.to_owned());
            Some(plain(inputs.get(&target)?).into_owned())
        });
        let method = method
            .map_err(|name| Failure::invalid(format!("the method needs a value for `{name}`")))?;
        let mut inputs = inputs.clone();
        let params = inputs.body.take().unwrap_or_else(|| json!([]));
        let mut call = json!({"id": ID, "method": method, "params": params});
        if !self.is_version_1 {
            call["jsonrpc"] = "2.0".into();
        }
        inputs.body = Some(call);
        post_json(String::new(), context, &inputs)
    }

    /// A result becomes the data. An error stays as `{"error": …}`, for a connector's rules to read.
    fn decode(&self, context: &ProtocolContext<'_>, reply: &Reply) -> Result<Decoded, Failure> {
        let mut decoded = Decoded::new(reply, Data::Json(Value::Null));
        let text = decode_text(reply, context.encoding, &mut decoded.notes);
        match RpcResponse::read(&text) {
            RpcResponse::Error(error) => {
                let reason = reason_in(&error).map(without_traceback);
                decoded.error_code = code_of(&error);
                decoded.refusal = Some(BodyRefusal {
                    reason,
                    is_unclear: false,
                });
                decoded.data = Data::Json(json!({"error": error}));
            }
            _ if !reply.status.is_success() => return Decoded::body_of(reply, context.encoding),
            RpcResponse::Result(result) => decoded.data = Data::from_valid_json(result),
            RpcResponse::Bare => {
                let note = "The reply had no JSON-RPC envelope, so this is its whole body.";
                decoded.notes.add(Note::Reply(note));
                decoded.data = Data::from_valid_json(&text);
            }
            RpcResponse::NotJson => {
                return Err(Failure::upstream("the API did not answer in JSON-RPC")
                    .hint("Ask the user to check that the base URL is the whole endpoint."));
            }
        }
        Ok(decoded)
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
