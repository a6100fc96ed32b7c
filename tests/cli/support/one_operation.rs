//! Specs with one operation, and what Tenon shows and sends for them.

use super::*;

pub fn reference(name: &str) -> Value {
    json!({"$ref": format!("#/components/schemas/{name}")})
}

pub fn requiring(mut schema: Value, names: &[&str]) -> Value {
    schema["required"] = names.into();
    schema
}

/// A spec whose one operation takes this JSON body.
pub fn taking(method: &str, schema: Value) -> Value {
    let operation = json!({"requestBody": body("application/json", schema)});
    one(method, "/x", operation)
}

pub fn with_parameters(method: &str, path: &str, parameters: Value) -> Value {
    one(method, path, json!({"parameters": parameters}))
}

/// The input schema that a client is shown for `op`.
pub fn shown(spec: &Value, flags: &[&str]) -> Value {
    let machine = Machine::new();
    let words = [&[machine.connector(spec, "")], flags].concat();
    let mut tools = machine.serve(&words).tools();
    tools.retain(|tool| tool["name"] == "op");
    tools[0]["inputSchema"].take()
}

/// Calls `op`, and gives what the API received.
pub fn sent(spec: &Value, arguments: Value) -> Request {
    let machine = Machine::new();
    let source = machine.connector(spec, "");
    machine.call(source, "op", arguments).ok();
    machine.api.only()
}

/// Calls `op`, and gives the reason why nothing was sent.
pub fn refusal(spec: &Value, arguments: Value) -> String {
    let machine = Machine::new();
    let source = machine.connector(spec, "");
    let error = machine
        .call(source, "op", arguments)
        .error("VALIDATION_ERROR");
    assert!(machine.api.requests().is_empty());
    error["message"].as_str().unwrap().to_owned()
}
