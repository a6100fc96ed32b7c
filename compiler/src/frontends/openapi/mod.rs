//! The front end for Swagger 2.0 and OpenAPI 3.0 to 3.2.
//!
//! `openapiv3` refuses most real documents whole, so each operation, parameter, server and scheme
//! is normalised and typed on its own: a defect costs only its part.

mod body;
mod keywords;
mod naming;
mod operation;
mod parameter;
mod path;
mod schema;
mod security;
mod servers;

use std::{borrow::Cow, collections::HashMap};

pub use keywords::as_type;
use serde_json::Value;
use tenon_bundle::{Shape, ShapeId, text::plain};

use crate::{
    diagnostics::{Code, Diagnostic, Diagnostics, Place},
    ir::Api,
    prose::plain_text,
    source::{Document, Documents, References},
};

pub const METHODS: [&str; 9] = [
    "get", "put", "post", "delete", "options", "head", "patch", "trace", "query",
];

pub fn recognises(root: &Value) -> bool {
    ["openapi", "swagger"]
        .iter()
        .any(|key| root.get(key).is_some())
        || root["paths"].is_object()
}

/// What reading one spec keeps between its operations.
struct Reader<'d> {
    root: &'d Value,
    references: &'d References<'d>,
    diagnostics: &'d Diagnostics,
    schemas: schema::Schemas<'d>,
    servers: servers::Servers<'d>,
    /// Shared parameters are typed once.
    parameters: HashMap<Place, Option<parameter::Typed>>,
}

pub fn read<'d>(
    spec: &'d Document,
    documents: &'d Documents<'d>,
    diagnostics: &'d Diagnostics,
) -> Api {
    let references = References {
        documents,
        spec,
        diagnostics,
    };
    let root = &spec.root;
    let mut reader = Reader {
        root,
        references: &references,
        diagnostics,
        schemas: schema::Schemas::new(&references),
        servers: servers::Servers::new(spec, diagnostics),
        parameters: HashMap::new(),
    };
    let mut api = Api {
        title: prose(&root["info"]["title"], 120),
        description: prose(&root["info"]["description"], 400),
        version: prose(&root["info"]["version"], 60),
        ..Api::default()
    };
    let mut security = security::Security::new(&references);
    let paths = ["paths", "x-ms-paths"]
        .into_iter()
        .filter_map(|key| references.resolve(root.get(key)?));
    for (path, item) in paths
        .flat_map(entries)
        .filter(|(path, _)| !path.starts_with("x-"))
    {
        let Some(item) = references.resolve(item) else {
            continue;
        };
        for (method, node) in operations(item) {
            let read = reader
                .operation(&method, path, item, node)
                .inspect(|(_, node)| security.note_use(node));
            api.add(
                format!("{method} {path}"),
                read.map(|(operation, _)| operation),
                diagnostics,
            );
        }
    }
    report_duplicate_ids(&api, diagnostics);
    api.auth = security.methods();
    if api.auth.is_empty() {
        api.auth.extend(security::undeclared_token(&api.operations));
    }
    reader.servers.finish(&mut api);
    api.shapes = reader.schemas.shapes;
    api
}

/// Adds a schema that stands outside any spec. Gives its shape, and what is wrong with it.
pub fn lone_schema(schema: &Value, shapes: &mut Vec<Shape>) -> (ShapeId, Vec<String>) {
    let (options, diagnostics) = (crate::Options::default(), Diagnostics::default());
    let documents = Documents::new(&crate::Offline, &options);
    let references = References {
        documents: &documents,
        spec: documents.adopt(schema.clone()),
        diagnostics: &diagnostics,
    };
    let mut schemas = schema::Schemas::new(&references);
    std::mem::swap(&mut schemas.shapes, shapes);
    let shape = schemas.shape_of(&references.spec.root);
    *shapes = schemas.shapes;
    (
        shape,
        diagnostics
            .finish(&documents, false)
            .into_iter()
            .map(|finding| finding.message)
            .collect(),
    )
}

fn operations(item: &Value) -> impl Iterator<Item = (String, &Value)> {
    let usual = entries(item).filter(|(key, _)| {
        METHODS
            .iter()
            .any(|method| key.eq_ignore_ascii_case(method))
    });
    usual
        .chain(entries(&item["additionalOperations"]))
        .map(|(method, node)| (method.to_ascii_uppercase(), node))
}

fn report_duplicate_ids(api: &Api, diagnostics: &Diagnostics) {
    let mut seen = std::collections::HashSet::new();
    for operation in &api.operations {
        if let Some(id) = operation.id.as_ref().filter(|id| !seen.insert(*id)) {
            let fault: Diagnostic = Code::DuplicateOperationId.at(
                operation.place,
                format!("the operationId `{id}` is used more than once"),
            );
            diagnostics.push(
                fault.hint(
                    "each such tool's name ends in a digest; name them yourself under `tools`",
                ),
            );
        }
    }
}

fn entries(node: &Value) -> impl Iterator<Item = (&String, &Value)> {
    node.as_object().into_iter().flatten()
}

/// The items of a list; a lone value is a list of one.
pub fn items(node: &Value) -> &[Value] {
    match node {
        Value::Array(list) => list,
        Value::Null => &[],
        single => std::slice::from_ref(single),
    }
}

/// A scalar as text, whether or not it was quoted; empty for anything else.
fn text(node: &Value) -> Cow<'_, str> {
    if node.is_object() || node.is_array() {
        "".into()
    } else {
        plain(node)
    }
}

fn prose(node: &Value, limit: usize) -> String {
    plain_text(&text(node), limit)
}

/// A boolean, whether or not it was quoted.
pub fn flag(node: &Value) -> Option<bool> {
    match node {
        Value::Bool(flag) => Some(*flag),
        Value::String(word) => match word.to_ascii_lowercase().as_str() {
            "true" | "yes" => Some(true),
            "false" | "no" => Some(false),
            _ => None,
        },
        _ => None,
    }
}

fn is_set(node: &Value) -> bool {
    flag(node) == Some(true)
}
