//! One bound operation: its messages, its headers and its request.

use tenon_bundle::{
    Location, Request, ShapeId, Target,
    soap::{Addressing, Member, Message, SoapRequest, TypeId},
    text::is_among,
};

use super::{
    index::Index,
    ports::{BoundOperation, PortServers},
    shapes::{TypeView, XsdGraph},
    xml::{Element, QName},
    xsd::{DeclaredMember, XsdTypes},
};
use crate::{
    diagnostics::{Code, Diagnostic},
    effect::effect,
    ir::{Input, Operation},
    names::snake_case,
    prose::first_sentence,
};

/// What reading one WSDL keeps between its operations.
pub struct WsdlReader<'x> {
    pub index: &'x Index<'x>,
    pub types: XsdTypes<'x>,
    pub graph: XsdGraph,
    pub servers: PortServers<'x>,
}

/// Something that a message names and no file defines.
struct Undefined<'x> {
    user: Element<'x>,
    attribute: &'static str,
}

impl<'x> WsdlReader<'x> {
    pub fn operation(
        &mut self,
        bound: &BoundOperation<'x>,
        label: &str,
    ) -> Result<Operation, Diagnostic> {
        let place = bound.declaration.place();
        if let Some(feature) = unsupported(bound) {
            let message = format!("skipped `{label}`: it needs {feature}");
            let fault = Code::UnsupportedOperation.at(bound.operation.place(), message);
            return Err(fault.hint("ask for a binding of plain SOAP over HTTPS"));
        }
        let request = self.request(bound).map_err(|undefined| {
            let Undefined { user, attribute } = undefined;
            let name = user.get(attribute).unwrap_or_default();
            let message = format!("skipped `{label}`: the {attribute} `{name}` is not defined");
            let fault = Code::InvalidOperation.at(user.place(), message);
            fault.hint("check that each file that the WSDL imports was read")
        })?;
        let effect = effect(Some(bound.declaration.name()), "POST", "");
        let mut description = bound.declaration.documentation();
        if description.is_empty() {
            description = bound.operation.documentation();
        }
        Ok(Operation {
            id: Some(label.to_owned()),
            name: snake_case(label),
            method: "POST".to_owned(),
            summary: first_sentence(&description),
            description,
            tags: vec![bound.port_type.name().to_owned()],
            inputs: self.inputs(&request.input),
            reply: request.output.as_ref().map(|output| self.reply(output)),
            place,
            ..Operation::new(label.to_owned(), effect, Request::Soap(Box::new(request)))
        })
    }

    fn request(&mut self, bound: &BoundOperation<'x>) -> Result<SoapRequest, Undefined<'x>> {
        let details = bound.operation.child("operation");
        let action = details.and_then(|details| details.get("soapAction"));
        let action = action.unwrap_or_default().to_owned();
        let addressing = bound.demands.addressing.map(|namespace| Addressing {
            namespace: namespace.to_owned(),
            action: addressing_action(bound, &action),
        });
        let route = self.servers.route(bound.address);
        Ok(SoapRequest {
            version: bound.version,
            path: route.path,
            server: route.server,
            action,
            addressing,
            timestamp: bound.demands.timestamp,
            unwanted_key: None,
            encoded: body_setting(bound, "input", "use") == Some("encoded"),
            input: self.message(bound, "input")?.unwrap_or_default(),
            output: self.message(bound, "output")?,
        })
    }

    /// The operation's `input` or `output`, if it has one.
    fn message(
        &mut self,
        bound: &BoundOperation<'x>,
        direction: &'static str,
    ) -> Result<Option<Message>, Undefined<'x>> {
        let Some(declared) = bound.declaration.child(direction) else {
            return Ok(None);
        };
        let mut parts: Vec<_> = self.follow(declared, "message")?.all("part").collect();
        if let Some(listed) = body_setting(bound, direction, "parts") {
            parts.retain(|part| is_among(listed, part.name()));
        }
        let mut headers = Vec::new();
        let binding = bound.operation.child(direction);
        for header in binding.into_iter().flat_map(|own| own.all("header")) {
            let mut offered = self.follow(header, "message")?.all("part");
            let Some(part) = offered.find(|part| Some(part.name()) == header.get("part")) else {
                return Err(Undefined {
                    user: header,
                    attribute: "part",
                });
            };
            // A part of the operation's own message that is a header is not in the body too.
            parts.retain(|other| *other != part);
            let namespace = header.get("namespace").unwrap_or_default();
            headers.push(Member {
                required: false,
                ..self.part(part, namespace)?.member
            });
        }

        let is_encoded = body_setting(bound, direction, "use") == Some("encoded");
        let mut members = Vec::new();
        for part in parts {
            let mut declared = self.part(part, "")?;
            // SOAP encoding lets any value be nil, and its WSDLs cannot mark a part as optional.
            declared.member.nillable |= is_encoded;
            members.push(declared);
        }
        let mut message = self.body(bound, direction, members);
        message.headers = headers;
        Ok(Some(message))
    }

    fn body(
        &mut self,
        bound: &BoundOperation<'x>,
        direction: &'static str,
        parts: Vec<DeclaredMember>,
    ) -> Message {
        let mut message = Message::default();
        if is_rpc(bound) {
            let namespace = body_setting(bound, direction, "namespace");
            message.wrapper = Some(self.types.name(QName {
                namespace: namespace.unwrap_or(bound.port_type.target_namespace()),
                local: bound.declaration.name(),
            }));
        } else if let [only] = parts.as_slice()
            && self.types.get(only.member.kind).is_object()
        {
            message.wrapper = Some(only.member.name.clone());
            message.kind = only.member.kind;
            return message;
        }
        message.kind = self.types.add_object(parts);
        message
    }

    /// A part that names a type, and not an element, is an element of its own name in `namespace`.
    fn part(
        &mut self,
        part: Element<'x>,
        namespace: &'x str,
    ) -> Result<DeclaredMember, Undefined<'x>> {
        let mut declared = if part.get("element").is_some() {
            let element = self.follow(part, "element")?;
            self.types.global_element(element)
        } else {
            let local = part.name();
            let kind = part
                .reference("type")
                .map(|name| self.types.named(name, part));
            DeclaredMember {
                description: part.documentation(),
                ..DeclaredMember::from(Member {
                    name: self.types.name(QName { namespace, local }),
                    kind: kind.unwrap_or(TypeId::ANY),
                    ..Member::default()
                })
            }
        };
        declared.member.required = true;
        Ok(declared)
    }

    /// The message or the element that the attribute of the same name refers to.
    fn follow(
        &self,
        user: Element<'x>,
        attribute: &'static str,
    ) -> Result<Element<'x>, Undefined<'x>> {
        let found = self.index.follow(user, attribute, attribute);
        found.ok_or(Undefined { user, attribute })
    }

    fn inputs(&mut self, message: &Message) -> Vec<Input> {
        let mut inputs = Vec::new();
        let body = self.types.get(message.kind);
        if !body.members.is_empty() || !body.xml.subtypes.is_empty() {
            inputs.push(Input::body(
                self.graph.named(TypeView::Declared(message.kind)),
            ));
        }
        for header in &message.headers {
            inputs.push(Input {
                target: Target::Parameter(Location::Soap, header.key().to_owned()),
                shape: self.graph.named(TypeView::Declared(header.kind)),
                required: false,
            });
        }
        inputs
    }

    fn reply(&mut self, message: &Message) -> ShapeId {
        if message.headers.is_empty() {
            return self.graph.named(TypeView::Declared(message.kind));
        }
        let headers = message.headers.iter().cloned().map(DeclaredMember::from);
        let headers = self.types.add_object(headers.collect());
        self.graph
            .named(TypeView::WithHeaders(message.kind, headers))
    }
}

/// Something that the operation needs and Tenon cannot do.
fn unsupported(bound: &BoundOperation<'_>) -> Option<&'static str> {
    let mut messages = bound.declaration.children().map(Element::tag);
    if messages.find(|tag| matches!(*tag, "input" | "output")) != Some("input") {
        return Some("the server to speak first");
    }
    let input = bound.operation.child("input");
    if input.is_some_and(|input| input.child("multipartRelated").is_some()) {
        return Some("MIME attachments");
    }
    bound.demands.unsupported
}

fn is_rpc(bound: &BoundOperation<'_>) -> bool {
    let details = bound.operation.child("operation");
    let own = details.and_then(|details| details.get("style"));
    own.or(bound.protocol.get("style")) == Some("rpc")
}

/// An attribute of the `soap:body` of the binding's `input` or `output`.
fn body_setting<'x>(
    bound: &BoundOperation<'x>,
    direction: &'static str,
    name: &str,
) -> Option<&'x str> {
    let mut inside = bound.operation.child(direction)?.descendants();
    inside.find(|element| element.tag() == "body")?.get(name)
}

/// The action that the port type states, else `soapAction`, else the default of WS-Addressing
/// Metadata, section 4.4.4.
fn addressing_action(bound: &BoundOperation<'_>, soap_action: &str) -> String {
    let input = bound.declaration.child("input");
    if let Some(stated) = input.and_then(|input| input.get("Action")) {
        return stated.to_owned();
    }
    if !soap_action.is_empty() {
        return soap_action.to_owned();
    }
    let operation = bound.declaration.name();
    let input_name = match input.and_then(|input| input.get("name")) {
        Some(name) => name.to_owned(),
        None if bound.declaration.child("output").is_some() => format!("{operation}Request"),
        None => operation.to_owned(),
    };
    let namespace = bound.port_type.target_namespace().trim_end_matches('/');
    let delimiter = if namespace.starts_with("urn:") {
        ":"
    } else {
        "/"
    };
    [namespace, bound.port_type.name(), &input_name].join(delimiter)
}
