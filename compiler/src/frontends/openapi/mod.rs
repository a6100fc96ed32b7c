//! The front end for Swagger 2.0 and OpenAPI 3.0 to 3.2.
//!
//! The document is read as JSON, one operation at a time, so that a defect costs only its part.
//! `openapiv3` refuses most real documents whole and every schema of Swagger 2 or 3.1, so it types
//! only parameters, form encodings and security schemes, each on its own.

mod body;
pub mod graphql_document;
mod naming;
mod operation;
mod parameter;
mod path;
mod reply;
mod route;
mod schema;
mod security;
mod servers;

use std::collections::{HashMap, HashSet};

use serde_json::Value;
use tenon_bundle::{Passage, Shape, ShapeId};

use self::operation::ListedOperation;
pub use self::security::undeclared_token;
use super::media;
use crate::{
    diagnostics::{Code, Diagnostics, Place},
    ir::Api,
    prose::plain_text,
    source::{
        Document, Documents, References,
        json::{entries, flag, items, text},
    },
};

/// The methods that are keys of a Path Item Object.
pub const METHODS: [&str; 9] = [
    "get", "put", "post", "delete", "options", "head", "patch", "trace", "query",
];

/// Whether a document is a spec, even one that forgot to say which version.
pub fn recognises(root: &Value) -> bool {
    root.get("openapi").is_some() || root.get("swagger").is_some() || root["paths"].is_object()
}

/// What reading one spec keeps between its operations.
struct OpenapiReader<'d> {
    root: &'d Value,
    references: &'d References<'d>,
    diagnostics: &'d Diagnostics,
    schemas: schema::Schemas<'d>,
    servers: servers::SpecServers<'d>,
    security: security::Security<'d>,
    /// Shared parameters are typed once.
    parameters: HashMap<Place, Option<parameter::Typed>>,
}

/// The API that a spec describes. What is wrong with it goes to `diagnostics`.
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
    let mut reader = OpenapiReader {
        root,
        references: &references,
        diagnostics,
        schemas: schema::Schemas::new(&references),
        servers: servers::SpecServers::new(spec, diagnostics),
        security: security::Security::new(&references),
        parameters: HashMap::new(),
    };
    let mut api = Api {
        title: prose(&root["info"]["title"], 120),
        description: prose(&root["info"]["description"], 400),
        guide: guide(root),
        version: prose(&root["info"]["version"], 60),
        ..Api::default()
    };
    for key in ["paths", "x-ms-paths"] {
        let paths = references.resolve(&root[key]).unwrap_or(&Value::Null);
        for (path, item) in entries(paths) {
            if !path.starts_with("x-")
                && let Some(item) = references.resolve(item)
            {
                reader.add_operations(&mut api, path, item);
            }
        }
    }
    report_duplicate_ids(&api, diagnostics);
    api.auth = reader.security.methods();
    if api.auth.is_empty() {
        let shapes = &mut reader.schemas.shapes;
        let token = undeclared_token(&mut api.operations, shapes);
        api.auth.extend(token);
    }
    reader.servers.finish(&mut api);
    api.shapes = reader.schemas.shapes;
    api
}

impl<'d> OpenapiReader<'d> {
    fn add_operations(&mut self, api: &mut Api, path: &str, item: &'d Value) {
        let usual = entries(item).filter(|(key, _)| METHODS.contains(&&*key.to_lowercase()));
        for (method, node) in usual.chain(entries(&item["additionalOperations"])) {
            let method = method.to_ascii_uppercase();
            let label = format!("{method} {path}");
            let node = match self.references.try_resolve(node) {
                Ok(node) => node,
                Err(fault) => {
                    api.add(label, Err(fault), self.diagnostics);
                    continue;
                }
            };
            let read = self.operation(ListedOperation {
                method: &method,
                path,
                item,
                node,
            });
            if read.is_ok() {
                self.security.note_use(node);
            }
            api.add(label, read, self.diagnostics);
        }
    }

    /// Swagger's `consumes` or `produces`: the operation's own, or else the document's.
    fn swagger_media_types(&self, operation: &'d Value, key: &str) -> Vec<&'d str> {
        let listed = operation.get(key).unwrap_or(&self.root[key]);
        items(listed).iter().filter_map(Value::as_str).collect()
    }
}

/// Adds a schema that stands outside any spec. Gives its shape, and what is wrong with it.
pub fn lone_schema(schema: &Value, shapes: &mut Vec<Shape>) -> (ShapeId, Vec<String>) {
    let options = crate::CompileOptions::default();
    let diagnostics = Diagnostics::default();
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
    let findings = diagnostics.finish(&documents, false).into_iter();
    (shape, findings.map(|finding| finding.message).collect())
}

fn report_duplicate_ids(api: &Api, diagnostics: &Diagnostics) {
    let mut seen = HashSet::new();
    for operation in &api.operations {
        if let Some(id) = &operation.id
            && !seen.insert(id)
        {
            let message = format!("the operationId `{id}` is used more than once");
            let hint = "each such tool's name ends in a digest; name them yourself under `tools`";
            let fault = Code::DuplicateOperationId.at(operation.place, message);
            diagnostics.push(fault.hint(hint));
        }
    }
}

fn prose(node: &Value, limit: usize) -> String {
    plain_text(&text(node), limit)
}

fn is_set(node: &Value) -> bool {
    flag(node) == Some(true)
}

/// The descriptions of the API and of its tags.
fn guide(root: &Value) -> Vec<Passage> {
    let mut described = vec![(&root["info"], "title")];
    for tag in root["tags"].as_array().into_iter().flatten() {
        described.push((tag, "name"));
    }
    let mut guide = Vec::new();
    for (node, title_key) in described {
        let title = node[title_key].as_str().unwrap_or_default();
        // Generators fill a tag's description with its name, or with its controller's.
        if let Some(text) = node["description"].as_str()
            && text != title
            && !text.ends_with("Controller")
        {
            guide.push(Passage {
                title: title.to_owned(),
                text: text.to_owned(),
            });
        }
    }
    guide
}
