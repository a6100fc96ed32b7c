//! SOAP 1.1 and 1.2. The `body` targets are the message's members, and `soap` targets its headers.

mod attachments;
mod envelope;
mod fault;
mod read;
pub(crate) mod security;
mod write;

use std::{borrow::Cow, collections::HashMap, sync::OnceLock};

use http::header;
use roxmltree::Node;
use serde_json::{Map, Value};
use tenon_bundle::soap::{
    Content, HEADERS_KEY, Member, Message, Schema, SoapRequest, TypeId, Version,
};
use tenon_engine::{Failure, answer::Data};

use self::{attachments::Attachments, fault::SoapFault, read::Reader};
use super::{
    Inputs, Protocol, ProtocolContext, control_characters,
    xml::{self, XmlObject, elements},
};
use crate::{
    Outgoing, Reply,
    reply::{BodyRefusal, Decoded, decode_text},
};

const SOAP_12: &str = "application/soap+xml; charset=utf-8";

/// A bundle's XML types.
pub(super) struct Types {
    schema: Schema,
    /// The named types by their local names, for a reply's `xsi:type`.
    by_name: OnceLock<HashMap<String, Vec<TypeId>>>,
}

impl Types {
    fn of<'a>(context: &ProtocolContext<'a>) -> Result<&'a Self, Failure> {
        let loaded = context.loaded.xml_types.get_or_init(|| {
            let stored = context.bundle.descriptors()?;
            Ok(Self {
                schema: serde_json::from_slice(&stored).map_err(Failure::internal)?,
                by_name: OnceLock::new(),
            })
        });
        loaded.as_ref().map_err(Failure::clone)
    }

    fn find(&self, namespace: &str, local: &str) -> Option<TypeId> {
        let by_name = self.by_name.get_or_init(|| {
            let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
            for (index, kind) in self.schema.types.iter().enumerate() {
                if let Some(name) = &kind.name {
                    by_name
                        .entry(name.local.clone())
                        .or_default()
                        .push(TypeId(index));
                }
            }
            by_name
        });
        by_name.get(local)?.iter().copied().find(|id| {
            let name = self.schema.get(*id).name.as_ref();
            name.is_some_and(|name| self.schema.namespace(name.namespace) == namespace)
        })
    }
}

impl Protocol for SoapRequest {
    fn encode(&self, context: &ProtocolContext<'_>, inputs: &Inputs) -> Result<Outgoing, Failure> {
        let parameters = Inputs {
            parameters: inputs.parameters.clone(),
            body: None,
        };
        let mut plan = self.as_http();
        plan.accept = Some("text/xml, application/soap+xml, */*;q=0.1".to_owned());
        let mut request = plan.encode(context, &parameters)?;

        // A header that the connector has set stays: it may be mending the WSDL.
        let mut set_usual = |name: &str, value: &str| match request.headers.contains_key(name) {
            true => Ok(()),
            false => request.set_header(name, value),
        };
        let action = format!("\"{}\"", self.action);
        match self.version {
            Version::Soap11 => {
                set_usual("content-type", "text/xml; charset=utf-8")?;
                set_usual("soapaction", &action)?;
            }
            Version::Soap12 if self.action.is_empty() => set_usual("content-type", SOAP_12)?,
            Version::Soap12 => set_usual("content-type", &format!("{SOAP_12}; action={action}"))?,
        }
        let schema = &Types::of(context)?.schema;
        let envelope = envelope::write(self, schema, inputs, context.uploads, &request.url)?;
        request.body = Some(envelope.into());
        Ok(request)
    }

    /// The time is the moment of sending, and no part of what is approved or recorded.
    fn frame(&self, _: &ProtocolContext<'_>, request: &mut Outgoing) -> Result<(), Failure> {
        if self.timestamp {
            security::add_timestamp(request)?;
        }
        Ok(())
    }

    fn decode(&self, context: &ProtocolContext<'_>, reply: &Reply) -> Result<Decoded, Failure> {
        if self.output.is_none() && reply.body.trim_ascii().is_empty() {
            return Decoded::body_of(reply, context.encoding);
        }
        match open(self, context, reply) {
            // A proxy's error page, or a refused login: the status says what went wrong.
            Err(_) if !reply.status.is_success() => Decoded::body_of(reply, context.encoding),
            opened => opened,
        }
    }
}

/// What the envelope holds.
fn open(
    request: &SoapRequest,
    context: &ProtocolContext<'_>,
    reply: &Reply,
) -> Result<Decoded, Failure> {
    let mut decoded = Decoded::new(reply, Data::Json(Value::Null));
    let attachments = Attachments::of(reply);
    let mut root_part = reply.clone();
    if let Some(bytes) = attachments.envelope() {
        root_part.body = bytes;
        root_part.headers.remove(header::CONTENT_TYPE);
    }
    let text = decode_text(&root_part, context.encoding, &mut decoded.notes);
    if !xml::is_xml(&text) {
        return Err(not_an_envelope());
    }
    let text = control_characters::hide(&text);
    read_envelope(request, context, &text, &attachments, &mut decoded)?;
    if let Data::Json(value) = &mut decoded.data {
        if let Cow::Owned(_) = text {
            control_characters::restore(value);
        }
        attachments.add_unclaimed_to(value);
    }
    Ok(decoded)
}

fn read_envelope(
    request: &SoapRequest,
    context: &ProtocolContext<'_>,
    text: &str,
    attachments: &Attachments,
    decoded: &mut Decoded,
) -> Result<(), Failure> {
    let document = xml::parse(text)?;
    let envelope = document.root_element();
    let part = |name: &str| elements(envelope).find(|child| child.tag_name().name() == name);
    let Some(body) = part("Body").filter(|_| envelope.tag_name().name() == "Envelope") else {
        return Err(not_an_envelope());
    };

    let types = Types::of(context)?;
    let mut reader = Reader::new(types, &document, attachments, request.encoded);
    if let Some(node) = elements(body).find(|child| is_fault(*child, envelope)) {
        let fault = SoapFault::read(node);
        let mut detail = None;
        if let Some(node) = fault.detail {
            detail = Some(fault_detail(&mut reader, &types.schema, node)?);
        }
        decoded.data = Data::Json(fault.to_json(detail));
        decoded.status = fault.status(decoded.status);
        return Ok(());
    }
    let one_way = Message::default();
    let output = request.output.as_ref().unwrap_or(&one_way);
    if holds_something_else(&types.schema, output, body) {
        let name = elements(body).next().map_or("", |it| it.tag_name().name());
        let reason = format!("it answered with `{name}`, and not with the operation's response");
        decoded.refusal = Some(BodyRefusal {
            reason: Some(reason),
            is_unclear: true,
        });
        decoded.data = Data::Json(xml::content_as_json(text)?);
        return Ok(());
    }
    let mut result = content(&mut reader, &types.schema, output, body)?;
    if let (Some(header), Value::Object(fields)) = (part("Header"), &mut result) {
        let headers = declared(&mut reader, &output.headers, header)?;
        if !headers.is_empty() {
            fields.entry(HEADERS_KEY).or_insert(headers.into());
        }
    }
    decoded.data = Data::Json(result);
    Ok(())
}

/// Whether the body is not the operation's response at all. Read as one, it would be an empty result.
fn holds_something_else(schema: &Schema, output: &Message, body: Node<'_, '_>) -> bool {
    let Content::Members(members) = &schema.get(output.kind).content else {
        return false;
    };
    let is_expected = |node: Node<'_, '_>| {
        let name = node.tag_name().name();
        let mut names = output
            .wrapper
            .iter()
            .chain(members.iter().map(|member| &member.name));
        // SOAP 1.1, section 7.1: in RPC style, the wrapper's name is only a convention.
        names.any(|known| known.local.eq_ignore_ascii_case(name)) || name.ends_with("Response")
    };
    let mut found = elements(body)
        .flat_map(|child| std::iter::once(child).chain(elements(child)))
        .peekable();
    !members.is_empty() && found.peek().is_some() && !found.any(is_expected)
}

fn not_an_envelope() -> Failure {
    Failure::upstream("the reply is not a SOAP envelope")
        .hint("Ask the user to check that the base URL is the service's whole endpoint.")
}

/// The words of the fault that `document` holds, for a request that no WSDL describes.
pub(crate) fn fault_message(document: &str) -> Option<String> {
    let document = xml::parse(document).ok()?;
    let envelope = document.root_element();
    let body = elements(envelope).find(|child| child.tag_name().name() == "Body")?;
    let node = elements(body).find(|child| is_fault(*child, envelope))?;
    Some(SoapFault::read(node).message.trim().to_owned())
}

/// A service may have an element of its own that is called `Fault`. Some servers give the real
/// one no namespace.
fn is_fault(node: Node<'_, '_>, envelope: Node<'_, '_>) -> bool {
    let name = node.tag_name();
    let has_a_code = || elements(node).any(|child| child.tag_name().name() == "faultcode");
    name.name() == "Fault" && (name.namespace() == envelope.tag_name().namespace() || has_a_code())
}

/// What the body holds.
fn content<'a, 'x>(
    reader: &mut Reader<'a, 'x>,
    schema: &'a Schema,
    output: &Message,
    body: Node<'a, 'x>,
) -> Result<Value, Failure> {
    let members = match &schema.get(output.kind).content {
        Content::Members(members) => members.as_slice(),
        _ => &[],
    };
    // SOAP encoding's shared values stand beside the wrapper, and some servers put them first.
    let mut children = elements(body).filter(|child| !reader.is_shared_value(*child));
    match (
        &output.wrapper,
        children.next().or(body.first_element_child()),
    ) {
        (Some(_), Some(wrapper)) => reader.element(wrapper, output.kind),
        (_, None) if !members.is_empty() => {
            Err(Failure::upstream("the reply's SOAP body is empty"))
        }
        _ => {
            let children: Vec<_> = elements(body).collect();
            Ok(reader
                .gather(XmlObject::default(), members, &children)?
                .into())
        }
    }
}

/// The children of `parent` that are among `members`.
fn declared<'a, 'x>(
    reader: &mut Reader<'a, 'x>,
    members: &[Member],
    parent: Node<'a, 'x>,
) -> Result<Map<String, Value>, Failure> {
    let mut found = XmlObject::default();
    for child in elements(parent) {
        let name = child.tag_name().name();
        if let Some(member) = members.iter().find(|member| member.name.local == name) {
            found.add(name, reader.element(child, member.kind)?);
        }
    }
    Ok(found.finish())
}

/// A fault's detail. Its children are global elements, where the schema has them.
fn fault_detail<'a, 'x>(
    reader: &mut Reader<'a, 'x>,
    schema: &Schema,
    detail: Node<'a, 'x>,
) -> Result<Value, Failure> {
    xml::untyped(detail, |child| {
        let name = child.tag_name().name();
        let global = schema.elements.iter().find(|each| each.name.local == name);
        reader.element(child, global.map_or(TypeId::ANY, |global| global.kind))
    })
}
