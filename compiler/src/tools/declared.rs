//! Operations that no spec describes: `GET /orders/{no}` or `RPC order.read` says all there is.

use std::collections::HashSet;

use tenon_bundle::{
    Body, BodyFormat, HttpRequest, JsonRpcRequest, Location, Parameter, RPC, Request, Shape,
    ShapeId, Target, Type, route,
};

use super::find::normal_label;
use crate::{
    config::keys::Config,
    diagnostics::{Code, Diagnostic, Diagnostics, Trail},
    effect::{effect, rpc_effect},
    ir::{AddShape, Api, Input, Operation},
    names::snake_case,
};

const METHODS: [&str; 8] = [
    "GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS", "QUERY",
];

const FORM_HINT: &str = "write it as `GET /orders/{id}` or `RPC order.read`";

/// A place where connector.yaml names an operation.
struct Mention<'c> {
    text: &'c str,
    declared: bool,
    at: Trail<'c>,
}

/// Adds each operation that declares itself, unless the spec has it.
pub fn add_operations(config: &Config, at: Trail<'_>, api: &mut Api, diagnostics: &Diagnostics) {
    let mentions = mentions(config, at);
    if mentions.is_empty() {
        return;
    }
    let has_spec = !api.operations.is_empty();
    let mut known = HashSet::new();
    for operation in &api.operations {
        known.insert(operation.label.clone());
    }
    for mention in mentions {
        let label = normal_label(mention.text);
        // What has no space is an id, or the name of a tool.
        let Some((method, route)) = label.split_once(' ') else {
            continue;
        };
        // No kind of spec describes JSON-RPC, so it never needs `declared`.
        let declares_itself = !has_spec || mention.declared || method == RPC;
        if declares_itself && known.insert(label.clone()) {
            let declared = declare(config, method, route, mention.at, &mut api.shapes);
            api.operations.extend(diagnostics.ok(declared));
        }
    }
}

fn mentions<'c>(config: &'c Config, at: Trail<'c>) -> Vec<Mention<'c>> {
    let mut mentions = Vec::new();
    for (name, tool) in &config.tools {
        let at = at.key("tools").key(name);
        if let Some(text) = &tool.operation {
            mentions.push(Mention {
                text,
                declared: tool.declared,
                at: at.key("operation"),
            });
        }
        if let Some(step) = &tool.must_find {
            mentions.push(Mention {
                text: &step.operation,
                declared: tool.declared || step.declared,
                at: at.key("must_find").key("operation"),
            });
        }
        for (alias, text) in &tool.uses {
            mentions.push(Mention {
                text,
                declared: tool.declared,
                at: at.key("uses").key(alias),
            });
        }
        for (position, step) in tool.steps.iter().enumerate() {
            mentions.push(Mention {
                text: &step.operation,
                declared: tool.declared || step.declared,
                at: at.key("steps").index(position).key("operation"),
            });
        }
    }
    mentions
}

fn declare(
    config: &Config,
    method: &str,
    route: &str,
    at: Trail<'_>,
    shapes: &mut Vec<Shape>,
) -> Result<Operation, Diagnostic> {
    check_variables(route, at)?;
    let label = format!("{method} {route}");
    let mut operation = if method == RPC {
        let request = JsonRpcRequest {
            method: route.to_owned(),
            is_version_1: config.json_rpc_version == Some(1),
        };
        let mut operation = Operation::new(label, rpc_effect(route), Request::JsonRpc(request));
        operation.name = snake_case(route);
        operation
    } else {
        let request = Request::Http(http_request(method, route, at)?);
        let name = snake_case(&label);
        let mut operation = Operation::new(label, effect(None, method, route), request);
        operation.name = name;
        operation
    };
    operation.method = method.to_owned();
    operation.path = route.to_owned();
    operation.place = at.into();

    let variable = shapes.add(Shape {
        types: vec![Type::String, Type::Integer],
        ..Shape::default()
    });
    let mut seen = HashSet::new();
    for name in route::variables(route) {
        if seen.insert(name) {
            operation.inputs.push(Input {
                target: Target::Parameter(Location::Path, name.to_owned()),
                shape: variable,
                required: true,
            });
        }
    }
    if operation.request.as_http().body.is_some() {
        let shape = shapes.add(free_body(method));
        operation.inputs.push(Input {
            required: false,
            ..Input::body(shape)
        });
    }
    Ok(operation)
}

fn http_request(method: &str, path: &str, at: Trail<'_>) -> Result<HttpRequest, Diagnostic> {
    let invalid = |message: String, hint: &str| Err(Code::InvalidValue.at(at, message).hint(hint));
    if !METHODS.contains(&method) {
        return invalid(format!("`{method}` is not an HTTP method"), FORM_HINT);
    }
    if !path.starts_with('/') || path.starts_with("//") {
        let hint = "start it with one `/`; the server goes in `base_url`";
        return invalid(format!("`{path}` is not a path"), hint);
    }
    let (route, query) = path.split_once('?').unwrap_or((path, ""));
    if query.contains('{') {
        let hint = "take it out, and add `input_mapping: {NAME: query.NAME}`";
        return invalid("a variable cannot stand in the query".to_owned(), hint);
    }
    let mut request = HttpRequest {
        method: method.to_owned(),
        path: path.to_owned(),
        ..HttpRequest::default()
    };
    for name in route::variables(route) {
        request
            .parameters
            .push(Parameter::new(Location::Path, name));
    }
    if matches!(method, "POST" | "PUT" | "PATCH" | "QUERY") {
        request.body = Some(json_body());
    }
    Ok(request)
}

/// Refuses braces that do not pair up around a name.
pub fn check_variables(template: &str, at: Trail<'_>) -> Result<(), Diagnostic> {
    let braces: String = template.matches(['{', '}']).collect();
    let are_paired = braces == "{}".repeat(braces.len() / 2);
    if are_paired && !route::variables(template).any(str::is_empty) {
        return Ok(());
    }
    let fault = Code::InvalidValue.at(at, format!("`{template}` has a broken variable"));
    Err(fault.hint("write each as `{name}`, in single braces; give it a value under `fixed` if it is one of `vars`"))
}

/// What a request sends when nothing says otherwise.
pub fn json_body() -> Body {
    Body {
        media_type: "application/json".to_owned(),
        format: BodyFormat::Json,
        required: false,
    }
}

fn free_body(method: &str) -> Shape {
    let description = if method == RPC {
        "The call's `params`."
    } else {
        "The request's body."
    };
    Shape::default().described(description)
}

/// The shape of a target that nothing describes.
pub fn free_shape(target: &Target, shapes: &mut Vec<Shape>) -> ShapeId {
    if target.is_in_body() {
        return ShapeId::ANYTHING;
    }
    shapes.add(Shape {
        types: vec![Type::String, Type::Number, Type::Boolean],
        ..Shape::default()
    })
}
