//! One operation: its words, its inputs, its request and its reply.

use serde_json::{Value, json};
use tenon_bundle::{
    BodyFormat, HttpRequest, Location, Parameter, Request, Shape, ShapeId, Target, Type,
};

use super::{Reader, body, entries, is_set, items, naming, parameter::Typed, path, prose, text};
use crate::{
    diagnostics::{Code, Diagnostic},
    effect::described_effect,
    ir::{AddShape, Input, Operation},
    prose::{first_sentence, sentences},
};

impl<'d> Reader<'d> {
    /// The operation, and its node once any reference is followed.
    pub(super) fn operation(
        &mut self,
        method: &str,
        path: &str,
        item: &'d Value,
        node: &'d Value,
    ) -> Result<(Operation, &'d Value), Diagnostic> {
        let label = format!("{method} {path}");
        let node = self.references.try_resolve(node)?;
        let invalid = |cause: &str| {
            Code::InvalidOperation
                .at(node, format!("skipped `{label}`: {cause}"))
                .hint("mend it in the spec or with an overlay")
        };
        if !(node.is_object() || node.is_null())
            || !method
                .bytes()
                .all(|byte| byte.is_ascii_uppercase() || byte == b'-')
        {
            return Err(invalid("it is not an operation"));
        }
        let typed = self
            .typed_operation(node, item)
            .map_err(|error| invalid(&error.to_string()))?;
        let id = typed.operation_id.filter(|id| !id.is_empty());
        if id.is_none() {
            let note = Code::MissingOperationId.at(node, "the operation has no operationId");
            self.diagnostics
                .push(note.hint("its tool is named after its method and path"));
        }

        let declared = self.declared_parameters(item, node);
        // springdoc lists an upload as a query parameter.
        let may_upload = method != "GET" && node.get("requestBody").is_none();
        let (in_body, mut others): (Vec<_>, Vec<_>) =
            declared
                .into_iter()
                .partition(|node| match location_of(node).as_str() {
                    "body" | "formdata" => true,
                    "query" => may_upload && body::is_upload(node),
                    _ => false,
                });
        let (body, leftover) = self.body(method, node, in_body);
        others.extend(leftover);
        let (path_text, parameters) = self.parameters_for(path, item, &others);
        let (parameters, mut inputs): (Vec<_>, Vec<_>) = parameters
            .into_iter()
            .map(|typed| (typed.parameter, typed.input))
            .unzip();
        let body = body.map(|(mut body, input)| {
            inputs.push(input);
            if body.format == BodyFormat::Bytes {
                body.media_type = self
                    .listed_value(&others, "content-type", &body.media_type)
                    .unwrap_or(body.media_type);
            }
            body
        });
        let (accept, reply) = self.reply(node);
        let wanted = accept.as_deref().unwrap_or("application/json");
        let accept = self.listed_value(&others, "accept", wanted).or(accept);

        let (summary, description) = (
            typed.summary.unwrap_or_default(),
            typed.description.unwrap_or_default(),
        );
        let repeated = description.starts_with(summary.trim_end_matches('.'));
        let parts = [
            if typed.deprecated { "Deprecated." } else { "" },
            if repeated { "" } else { &summary },
            &description,
        ];
        let server = self.servers.of_operation(node, item);
        let operation = Operation {
            name: naming::tool_name(id.as_deref(), method, &path_text),
            effect: described_effect(id.as_deref(), method, &path_text, &summary),
            request: Request::Http(HttpRequest {
                method: method.to_owned(),
                path: path_text,
                server,
                parameters,
                body,
                accept,
                reply_headers: self.reply_headers(node),
            }),
            description: sentences(parts),
            summary: if summary.is_empty() {
                first_sentence(&description)
            } else {
                summary
            },
            method: method.to_owned(),
            path: path.to_owned(),
            tags: typed.tags,
            place: node.into(),
            response: None,
            paginate: None,
            label,
            id,
            inputs,
            reply,
        };
        Ok((operation, node))
    }

    fn typed_operation(
        &self,
        node: &'d Value,
        item: &'d Value,
    ) -> serde_json::Result<openapiv3::Operation> {
        let words = |key: &str, limit| {
            let written = node
                .get(key)
                .or_else(|| item.get(key))
                .and_then(|words| self.references.try_resolve(words).ok());
            written.map(|words| prose(words, limit))
        };
        serde_json::from_value(json!({
            "operationId": text(&node["operationId"]).trim(),
            "summary": words("summary", 200),
            "description": words("description", 1000),
            "tags": items(&node["tags"]).iter().map(|tag| prose(tag, 100)).collect::<Vec<_>>(),
            "deprecated": is_set(&node["deprecated"]),
            "responses": {},
        }))
    }

    /// The path's parameters and the operation's; the later of two with one name wins.
    fn declared_parameters(&self, item: &'d Value, node: &'d Value) -> Vec<&'d Value> {
        let lists = [item, node]
            .into_iter()
            .filter_map(|owner| self.references.resolve(&owner["parameters"]));
        let resolved = lists
            .flat_map(items)
            .filter_map(|parameter| self.references.resolve(parameter));
        let identity = |node: &'d Value| match (location_of(node), text(&node["name"])) {
            (location, name) if location == "header" => (location, name.to_lowercase().into()),
            other => other,
        };
        resolved
            .map(|node| (identity(node), node))
            .collect::<indexmap::IndexMap<_, _>>()
            .into_values()
            .collect()
    }

    /// A server may check `Accept` and `Content-Type` like any parameter that lists its values. This
    /// is the listed value that `wanted` starts with, or else the default or the first.
    fn listed_value(&self, parameters: &[&'d Value], header: &str, wanted: &str) -> Option<String> {
        let parameter = *parameters.iter().find(|node| {
            location_of(node) == "header" && text(&node["name"]).eq_ignore_ascii_case(header)
        })?;
        let schema = self
            .references
            .resolve(parameter.get("schema").unwrap_or(parameter))?;
        let listed = || {
            let values = items(&schema["enum"]).iter().filter_map(Value::as_str);
            values.filter(|value| value.contains('/') && !value.contains(char::is_control))
        };
        let default = || listed().find(|value| schema["default"] == *value);
        let chosen = listed()
            .find(|value| wanted.starts_with(value))
            .or_else(default);
        chosen.or_else(|| listed().next()).map(str::to_owned)
    }

    /// The cleaned path, and parameters that agree with it.
    fn parameters_for(
        &mut self,
        path: &str,
        item: &'d Value,
        declared: &[&'d Value],
    ) -> (String, Vec<Typed>) {
        let mut typed: Vec<_> = declared
            .iter()
            .filter_map(|node| Some((self.parameter(node)?, *node)))
            .collect();
        let is = |typed: &Typed, location: &str, name: &str| {
            typed.parameter.location.as_str() == location && typed.parameter.name == name
        };
        let template = path::parse(path, |location, name| {
            typed.iter().any(|(typed, _)| is(typed, location, name))
        });
        if path.contains(['?', '#']) {
            let fault = Code::IrregularPath.at(item, "the path holds `?` or `#`");
            self.diagnostics.push(
                fault.hint(
                    "what follows `?` is sent as the query, and what follows `#` is not sent",
                ),
            );
        }

        let mut parameters = Vec::new();
        for (name, spans) in &template.variables {
            let loosely = |other: &Typed| {
                other.parameter.location == Location::Path
                    && other
                        .parameter
                        .name
                        .trim_matches(['+', '*'])
                        .eq_ignore_ascii_case(name)
            };
            let index = (typed.iter().position(|(other, _)| is(other, "path", name)))
                .or_else(|| typed.iter().position(|(other, _)| loosely(other)));
            let mut found = index.map(|index| typed.remove(index).0).unwrap_or_else(|| {
                let fault = Code::UndeclaredPathVariable
                    .at(item, format!("the path variable `{name}` is not declared"));
                self.diagnostics
                    .push(fault.hint("it is offered as a required string"));
                self.text_parameter(Location::Path, name)
            });
            found.parameter.name.clone_from(name);
            found.parameter.allow_reserved |= spans;
            found.input.target = Target::Parameter(Location::Path, name.clone());
            parameters.push(found);
        }
        for name in template
            .query_variables
            .iter()
            .filter(|name| !typed.iter().any(|(other, _)| is(other, "query", name)))
        {
            parameters.push(self.text_parameter(Location::Query, name));
        }
        for (other, node) in typed {
            if other.parameter.location == Location::Path {
                let fault = Code::InvalidParameter.at(
                    node,
                    format!(
                        "the path parameter `{}` is not in the path",
                        other.parameter.name
                    ),
                );
                self.diagnostics
                    .push(fault.hint(
                        "it is left out; if it belongs in the query, say so with an overlay",
                    ));
            } else {
                parameters.push(other);
            }
        }
        (template.text, parameters)
    }

    fn text_parameter(&mut self, location: Location, name: &str) -> Typed {
        let shape = self.schemas.shapes.add(Shape::of_type(Type::String));
        let input = Input {
            target: Target::Parameter(location, name.to_owned()),
            shape,
            required: location == Location::Path,
        };
        Typed {
            parameter: Parameter::new(location, name),
            input,
        }
    }

    /// The headers that the successful replies declare, each named once.
    fn reply_headers(&self, node: &'d Value) -> Vec<String> {
        let mut names: Vec<String> = Vec::new();
        let Some(responses) = self.references.resolve(&node["responses"]) else {
            return names;
        };
        for (status, response) in entries(responses) {
            if !status.starts_with('2') {
                continue;
            }
            let Some(response) = self.references.resolve(response) else {
                continue;
            };
            for (name, _) in entries(&response["headers"]) {
                if !names.iter().any(|known| known.eq_ignore_ascii_case(name)) {
                    names.push(name.clone());
                }
            }
        }
        names
    }

    /// The `Accept` header, and the shape of a successful JSON reply.
    fn reply(&mut self, node: &'d Value) -> (Option<String>, Option<ShapeId>) {
        let responses = self
            .references
            .resolve(&node["responses"])
            .unwrap_or(&Value::Null);
        let successes = entries(responses)
            .filter(|(status, _)| status.starts_with('2'))
            .map(|(_, response)| response);
        let mut described = successes
            .chain(responses.get("default"))
            .filter_map(|response| self.references.resolve(response));
        let Some(response) = described.find(|response| {
            response.get("schema").is_some() || entries(&response["content"]).next().is_some()
        }) else {
            return (None, None);
        };
        let produces = items(node.get("produces").unwrap_or(&self.root["produces"]))
            .iter()
            .filter_map(Value::as_str);
        let offers: Vec<(&str, &Value)> = match response.get("content") {
            Some(content) => entries(content)
                .map(|(media_type, media)| (media_type.as_str(), media))
                .collect(),
            None => produces
                .chain(["*/*"])
                .map(|media_type| (media_type, response))
                .collect(),
        };
        let json = offers
            .iter()
            .filter(|(media_type, _)| body::is_json(media_type))
            .min_by_key(|(media_type, _)| !media_type.starts_with("application/json"));
        let chosen = json.or_else(|| offers.iter().find(|(media_type, _)| *media_type == "*/*"));
        let reply = chosen
            .and_then(|(_, media)| media.get("schema"))
            .map(|schema| self.schemas.shape_of(schema));
        // Anything else stays acceptable: a spec that is wrong about this must not cause a 406.
        let preferred = json
            .or(offers.first())
            .map(|(media_type, _)| *media_type)
            .filter(|name| name.contains('/') && !name.contains('*') && name.is_ascii());
        (
            preferred
                .map(|name| format!("{}, */*;q=0.1", name.trim().replace(char::is_control, ""))),
            reply,
        )
    }
}

pub(super) fn location_of(parameter: &Value) -> String {
    text(&parameter["in"]).trim().to_lowercase()
}
