//! An API as every front end describes it. What follows knows nothing of OpenAPI.

use std::collections::HashMap;

use tenon_bundle::{
    AuthMethod, Effect, Location, Passage, Request, ResponseRules, Shape, ShapeId, Target,
    sql::Dialect,
    text::{SecretKind, SecretName, folded},
};

use crate::{
    Skip,
    config::keys::Paginate,
    diagnostics::{Diagnostic, Diagnostics, Place},
};

/// Everything that a front end read.
#[derive(Default)]
pub struct Api {
    pub title: String,
    pub description: String,
    /// What the spec says of the API as a whole and of its areas, uncut and with its markup.
    pub guide: Vec<Passage>,
    pub version: String,
    pub base_url: Option<String>,
    /// The kind of database that `base_url` names, if it is one.
    pub database: Option<Dialect>,
    /// The path of a server that names no host.
    pub base_path: String,
    pub other_servers: Vec<String>,
    /// Login methods that the spec describes, the likeliest first.
    pub auth: Vec<AuthMethod>,
    pub operations: Vec<Operation>,
    pub skipped: Vec<Skip>,
    pub shapes: Vec<Shape>,
    /// The operation of each tool that brings its own GraphQL document or SQL; none if that is invalid.
    pub written: HashMap<String, Option<Operation>>,
    /// For gRPC, an encoded `FileDescriptorSet`.
    pub descriptors: Vec<u8>,
    /// For a source of examples, the OpenAPI document inferred from them, for a person to edit.
    pub as_openapi: Option<serde_json::Value>,
    /// The user's variables that chose what was read. The connector has them, declared or not.
    pub vars: Vec<String>,
}

impl Api {
    /// The API of a connector that has no spec.
    pub fn empty() -> Self {
        Self {
            shapes: vec![Shape::default()],
            ..Self::default()
        }
    }

    /// Adds the operation, or reports why it is skipped.
    pub fn add(
        &mut self,
        label: String,
        read: Result<Operation, Diagnostic>,
        diagnostics: &Diagnostics,
    ) {
        match read {
            Ok(operation) => self.operations.push(operation),
            Err(fault) => {
                self.skipped.push(Skip {
                    operation: label,
                    code: fault.code,
                    message: fault.message.clone(),
                });
                diagnostics.push(fault);
            }
        }
    }
}

/// One thing that the API can be asked to do.
pub struct Operation {
    /// `GET /orders/{id}`. Unique within the API.
    pub label: String,
    pub id: Option<String>,
    /// The tool name before it is shortened or made unique.
    pub name: String,
    /// The HTTP method, or the one that says the same for another protocol.
    pub method: String,
    pub path: String,
    pub summary: String,
    pub description: String,
    pub tags: Vec<String>,
    pub effect: Effect,
    pub request: Request,
    /// The parameters, and the whole body as `Target::Body([])`.
    pub inputs: Vec<Input>,
    pub reply: Option<ShapeId>,
    /// The protocol's own envelope, unless connector.yaml gives one.
    pub response: Option<ResponseRules>,
    /// The protocol's own paging, unless connector.yaml takes charge of it.
    pub paginate: Option<Paginate>,
    pub place: Place,
}

impl Operation {
    /// An operation with no inputs and no prose. Its name, method and path are left empty too.
    pub fn new(label: String, effect: Effect, request: Request) -> Self {
        Self {
            label,
            id: None,
            name: String::new(),
            method: String::new(),
            path: String::new(),
            summary: String::new(),
            description: String::new(),
            tags: Vec::new(),
            effect,
            request,
            inputs: Vec::new(),
            reply: None,
            response: None,
            paginate: None,
            place: Place::Nowhere,
        }
    }

    /// Whether a second call does no more than the first.
    pub fn is_idempotent(&self) -> bool {
        self.effect == Effect::Read || matches!(self.method.as_str(), "PUT" | "DELETE")
    }
}

/// One parameter of an operation, or its body, or a field of that.
#[derive(Clone)]
pub struct Input {
    pub target: Target,
    pub shape: ShapeId,
    pub required: bool,
}

impl Input {
    /// Whether this is a session's cookie or a CSRF token, which only an earlier reply can supply.
    pub fn is_of_a_session(&self) -> bool {
        let Target::Parameter(location, name) = &self.target else {
            return false;
        };
        match (location, SecretName::of(name).map(|secret| secret.kind)) {
            (Location::Header | Location::Cookie | Location::Query, Some(SecretKind::Csrf)) => true,
            // `cookie_consent` has the word, and is a setting.
            (Location::Cookie, Some(SecretKind::Session)) => !folded(name).starts_with("cookie"),
            _ => false,
        }
    }

    /// A whole body that must be sent.
    pub fn body(shape: ShapeId) -> Self {
        Self {
            target: Target::Body(Vec::new()),
            shape,
            required: true,
        }
    }
}

/// Adding to a list of shapes.
pub trait AddShape {
    /// Adds a shape, and gives its id.
    fn add(&mut self, shape: Shape) -> ShapeId;

    /// Adds a changed copy; the original may be shared.
    fn derive(&mut self, from: ShapeId, change: impl FnOnce(&mut Shape)) -> ShapeId;
}

impl AddShape for Vec<Shape> {
    fn add(&mut self, shape: Shape) -> ShapeId {
        self.push(shape);
        ShapeId(self.len() - 1)
    }

    fn derive(&mut self, from: ShapeId, change: impl FnOnce(&mut Shape)) -> ShapeId {
        let mut shape = self.get(from.0).cloned().unwrap_or_default();
        change(&mut shape);
        self.add(shape)
    }
}
