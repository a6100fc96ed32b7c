//! One operation: its words, its inputs, its request and its reply.

use indexmap::IndexMap;
use serde_json::Value;
use tenon_bundle::{
    BodyFormat, Effect, GraphqlRequest, HttpRequest, Location, Request, ShapeId, Shapes, Target,
};

use super::{
    OpenapiReader, graphql_document, is_set, items, media, naming, parameter::location_of, prose,
    route::ResolvedPath, text,
};
use crate::{
    diagnostics::{Code, Diagnostic},
    effect::Wording,
    ir::{AddShape, Input, Operation},
    prose::{first_sentence, sentences},
};

/// An operation as the spec lists it.
#[derive(Clone, Copy)]
pub struct ListedOperation<'a, 'd> {
    pub method: &'a str,
    pub path: &'a str,
    /// The Path Item Object.
    pub item: &'d Value,
    /// The Operation Object, once any reference is followed.
    pub node: &'d Value,
}

impl<'d> OpenapiReader<'d> {
    pub(super) fn operation(
        &mut self,
        listed: ListedOperation<'_, 'd>,
    ) -> Result<Operation, Diagnostic> {
        let ListedOperation {
            method, path, node, ..
        } = listed;
        let label = format!("{method} {path}");
        let is_method = method.chars().all(|c| c.is_ascii_uppercase() || c == '-');
        if !is_method || !(node.is_object() || node.is_null()) {
            let message = format!("skipped `{label}`: it is not an operation");
            let fault = Code::InvalidOperation.at(node, message);
            return Err(fault.hint("mend it in the spec or with an overlay"));
        }
        let id = self.operation_id(node);
        let mut declared = self.declared_parameters(listed);
        let body = self.body(method, node, &mut declared);
        let body_shape = body.as_ref().map(|body| body.input.shape);
        let route = self.route(listed, &declared, body_shape);
        let ResolvedPath {
            template,
            naming_path,
            parameters,
        } = route;
        let reply = self.reply(node);

        let mut request = HttpRequest {
            method: method.to_owned(),
            path: template,
            server: self.servers.of_operation(node, listed.item),
            accept: reply.accept,
            reply_headers: reply.headers,
            ..HttpRequest::default()
        };
        let mut inputs = Vec::new();
        for typed in parameters {
            request.parameters.push(typed.parameter);
            inputs.push(typed.input);
        }
        if let Some(body) = body {
            request.body = Some(body.plan);
            inputs.push(body.input);
        }
        self.use_listed_media_types(&mut request, &declared);
        // It comes last, so that it takes no other input's name.
        if let Some(formats) = reply.formats
            && !self.has_field(body_shape, "Accept")
        {
            inputs.push(Input {
                target: Target::Parameter(Location::Header, "Accept".to_owned()),
                shape: self.schemas.shapes.add(formats),
                required: false,
            });
        }

        let summary = self.words(listed, "summary", 200);
        let details = self.words(listed, "description", 1000);
        let tags = items(&node["tags"]).iter().map(|tag| prose(tag, 100));
        let wording = self.wording(
            id.as_deref(),
            (method, &naming_path),
            [&summary, &details],
            &inputs,
        );
        let (effect, request) = match node[graphql_document::EXTENSION].as_str() {
            Some(document) => graphql(document, request.path),
            None => (wording.effect(method), Request::Http(request)),
        };
        Ok(Operation {
            name: naming::tool_name(id.as_deref(), method, &naming_path),
            effect,
            request,
            description: description(&summary, &details, is_set(&node["deprecated"])),
            summary: match summary.is_empty() {
                true => first_sentence(&details),
                false => summary,
            },
            method: method.to_owned(),
            path: path.to_owned(),
            tags: tags.collect(),
            place: node.into(),
            response: None,
            paginate: None,
            reply: reply.shape,
            label,
            id,
            inputs,
        })
    }

    fn wording(
        &self,
        id: Option<&str>,
        (method, path): (&str, &str),
        prose: [&str; 2],
        inputs: &[Input],
    ) -> Wording {
        let mut wording = Wording::of(
            naming::without_route(id.unwrap_or_default(), method, path),
            path,
        );
        for text in prose {
            wording.add_sentence(&first_sentence(text));
        }
        for input in inputs {
            if let Target::Parameter(Location::Query | Location::Path, name) = &input.target {
                let shape = self.schemas.shapes.shape(input.shape);
                wording.add_parameter(name, &shape, input.required);
            }
        }
        wording
    }

    fn operation_id(&self, node: &Value) -> Option<String> {
        let id = text(&node["operationId"]).trim().to_owned();
        if id.is_empty() {
            let note = Code::MissingOperationId.at(node, "the operation has no operationId");
            self.diagnostics
                .push(note.hint("its tool is named after its method and path"));
            return None;
        }
        Some(id)
    }

    /// The operation's text under `key`, or else its path's.
    fn words(&self, listed: ListedOperation<'_, 'd>, key: &str, limit: usize) -> String {
        let written = listed.node.get(key).unwrap_or(&listed.item[key]);
        match self.references.try_resolve(written) {
            Ok(words) => prose(words, limit),
            Err(_) => String::new(),
        }
    }

    /// Whether the body, if there is one, has a top-level field of this name.
    pub(super) fn has_field(&self, body: Option<ShapeId>, name: &str) -> bool {
        body.is_some_and(|body| self.schemas.shapes.shape(body).field(name).is_some())
    }

    /// The path's parameters and the operation's; the later of two with one name wins.
    fn declared_parameters(&self, listed: ListedOperation<'_, 'd>) -> Vec<&'d Value> {
        let mut declared = IndexMap::new();
        for owner in [listed.item, listed.node] {
            let Some(list) = self.references.resolve(&owner["parameters"]) else {
                continue;
            };
            for parameter in items(list) {
                let Some(parameter) = self.references.resolve(parameter) else {
                    continue;
                };
                let location = location_of(parameter);
                let mut name = text(&parameter["name"]).into_owned();
                if location == "header" {
                    name = name.to_lowercase();
                }
                declared.insert((location, name), parameter);
            }
        }
        declared.into_values().collect()
    }

    /// A server may check `Accept` and `Content-Type` like any parameter that lists its values.
    fn use_listed_media_types(&self, request: &mut HttpRequest, declared: &[&'d Value]) {
        if let Some(body) = &mut request.body
            && body.format == BodyFormat::Bytes
            && let Some(listed) = self.listed_value(declared, "content-type", &body.media_type)
        {
            body.media_type = listed.to_owned();
        }
        let wanted = request.accept.as_deref().unwrap_or(media::JSON);
        if let Some(listed) = self.listed_value(declared, "accept", wanted) {
            request.accept = Some(listed.to_owned());
        }
    }

    /// Of the header's listed values, the one that `wanted` starts with, the default, or the first.
    /// A required header that lists none has its default or its example.
    fn listed_value(&self, declared: &[&'d Value], header: &str, wanted: &str) -> Option<&'d str> {
        let parameter = *declared.iter().find(|node| {
            location_of(node) == "header" && text(&node["name"]).eq_ignore_ascii_case(header)
        })?;
        let schema = parameter.get("schema").unwrap_or(parameter);
        let schema = self.references.resolve(schema)?;
        let mut values = items(&schema["enum"]);
        if values.is_empty() && is_set(&parameter["required"]) {
            let stated = [
                &schema["const"],
                &schema["default"],
                &parameter["example"],
                &schema["example"],
            ];
            values = items(stated.into_iter().find(|value| value.is_string())?);
        }
        let mut chosen = None;
        for value in values.iter().filter_map(Value::as_str) {
            if !value.contains('/') || value.contains(char::is_control) {
                continue;
            }
            if wanted.starts_with(value) {
                return Some(value);
            }
            if chosen.is_none() || schema["default"] == value {
                chosen = Some(value);
            }
        }
        chosen
    }
}

fn graphql(document: &str, path: String) -> (Effect, Request) {
    let request = GraphqlRequest {
        document: document.to_owned(),
        path,
        choice: None,
    };
    (
        graphql_document::effect_of(document),
        Request::Graphql(request),
    )
}

fn description(summary: &str, details: &str, is_deprecated: bool) -> String {
    let mut parts = Vec::new();
    if is_deprecated {
        parts.push("Deprecated.");
    }
    if !details.starts_with(summary.trim_end_matches('.')) {
        parts.push(summary);
    }
    parts.push(details);
    sentences(parts)
}
