//! JSON-RPC, posted to the base URL. The `body` targets are the params.

use std::collections::HashMap;

use http::{HeaderValue, header};
use serde_json::{Value, json, value::RawValue};
use tenon_bundle::{ErrorCode, JsonRpcRequest, Location, Target, route, text::plain};

use super::{Context, Decoded, Inputs, Protocol, http::post_json};
use crate::{
    Failure, Outgoing, Reply,
    reply::{
        Notes, Refusal,
        login_page::{Resemblance, resemblance},
    },
};

/// Each call has a connection's exchange to itself, so one id serves them all.
const ID: u8 = 1;

/// What a body says, as a JSON-RPC response.
enum Response<'a> {
    Result(&'a str),
    Error(Value),
    /// JSON with no envelope, which is how Tryton answers version 2.
    Bare,
    NotJson,
}

impl<'a> Response<'a> {
    fn read(text: &'a str) -> Self {
        let Ok(members) = serde_json::from_str::<HashMap<String, &RawValue>>(text) else {
            return match serde_json::from_str::<&RawValue>(text) {
                Ok(_) => Self::Bare,
                Err(_) => Self::NotJson,
            };
        };
        if let Some(error) = members.get("error")
            && let Ok(error) = serde_json::from_str::<Value>(error.get())
            && !matches!(error, Value::Null | Value::Bool(false))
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
    fn encode(&self, context: &Context<'_>, inputs: &Inputs) -> Result<Outgoing, Failure> {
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

    /// A result becomes the body. An error stays as `{"error": …}`, for a connector's rules to read.
    fn decode(&self, _: &Context<'_>, mut reply: Reply) -> Result<Decoded, Failure> {
        let text = reply.text().into_owned();
        let mut refusal = None;
        let mut error_code = None;
        let mut notes = Notes::new();
        let body = match Response::read(&text) {
            Response::Error(mut error) => {
                let reason = reason_in(&error).map(without_traceback);
                drop_tracebacks(&mut error);
                error_code = code_of(&error);
                refusal = Some(Refusal { reason });
                json!({"error": error}).to_string()
            }
            _ if !reply.status.is_success() => return Ok(reply.into()),
            Response::Result(result) => result.to_owned(),
            Response::Bare => {
                let note = "The reply had no JSON-RPC envelope, so this is its whole body.";
                notes.insert("reply".into(), note.into());
                text
            }
            // That leads to a login, as it does for any other protocol.
            Response::NotJson if resemblance(&reply) == Resemblance::PasswordField => {
                return Ok(reply.into());
            }
            Response::NotJson => {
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
            notes,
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
    let is_a_traceback = |value: &Value| value.as_str().is_some_and(holds_a_traceback);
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

fn holds_a_traceback(text: &str) -> bool {
    text.contains("Traceback (most recent call last)") || text.contains("  File \"")
}

/// A traceback ends with its exception.
fn without_traceback(reason: String) -> String {
    match reason.trim_end().lines().next_back() {
        Some(last_line) if holds_a_traceback(&reason) => last_line.to_owned(),
        _ => reason,
    }
}
