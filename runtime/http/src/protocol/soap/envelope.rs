//! The envelope of one request: its headers and its body.

use std::fmt::Write as _;

use serde_json::{Map, Value};
use tenon_bundle::{
    Location, Target,
    soap::{Addressing, ENCODING, Member, Schema, SoapRequest, Version, XSD},
};
use tenon_engine::{Failure, backend::Inputs, files::Uploads};
use url::Url;

use super::write::{EnvelopeWriter, escaped};
use crate::protocol::xml::XSI;

pub fn write(
    request: &SoapRequest,
    schema: &Schema,
    inputs: &Inputs,
    uploads: &Uploads,
    endpoint: &Url,
) -> Result<String, Failure> {
    let mut writer = EnvelopeWriter::new(schema, uploads, request.encoded);
    let message = &request.input;
    let own_namespace = message.wrapper.as_ref().map_or(0, |name| name.namespace);
    for (name, value) in &header_values(inputs, &message.headers) {
        // Many WSDLs define a header's element, and leave it out of the binding.
        let mut known = message.headers.iter().chain(&schema.elements);
        match known.find(|member| member.key() == name) {
            Some(member) => writer.member(member, value)?,
            None => writer.untyped(own_namespace, name, value)?,
        }
    }
    let mut header = writer.take();
    if let Some(addressing) = &request.addressing {
        header.insert_str(0, &addressing_headers(addressing, endpoint));
    }

    let mut arguments = inputs.body.clone().unwrap_or_else(|| Map::new().into());
    if let (Some(key), Value::Object(fields)) = (&request.unwanted_key, &mut arguments) {
        fields.shift_remove(key);
    }
    match &message.wrapper {
        Some(name) => writer.wrapped(name, message.kind, &arguments)?,
        None => writer.unwrapped(message.kind, &arguments)?,
    }
    let mut body = writer.take();

    let (own, encoding) = match request.version {
        Version::Soap11 => ("http://schemas.xmlsoap.org/soap/envelope/", ENCODING),
        Version::Soap12 => (
            "http://www.w3.org/2003/05/soap-envelope",
            "http://www.w3.org/2003/05/soap-encoding",
        ),
    };
    let mut xml = format!(
        r#"<?xml version="1.0" encoding="utf-8"?><soap:Envelope xmlns:soap="{own}" xmlns:xsi="{XSI}" xmlns:xsd="{XSD}"{}"#,
        writer.declarations()
    );
    if request.encoded {
        write!(xml, r#" xmlns:enc="{ENCODING}""#).ok();
        // SOAP 1.2 allows the style only below the body, so it goes on the body's first element.
        if let Some(end_of_name) = body.find([' ', '>']) {
            body.insert_str(end_of_name, &format!(r#" soap:encodingStyle="{encoding}""#));
        }
    }
    xml.push('>');
    if !header.is_empty() {
        xml.extend(["<soap:Header>", &header, "</soap:Header>"]);
    }
    xml.extend(["<soap:Body>", &body, "</soap:Body></soap:Envelope>"]);
    Ok(xml)
}

/// The value of each header. `soap.Session.id` sets one field, and the last value set wins.
fn header_values(inputs: &Inputs, declared: &[Member]) -> Map<String, Value> {
    let mut headers = Map::new();
    for (target, value) in &inputs.parameters {
        let Target::Parameter(Location::Soap, path) = target else {
            continue;
        };
        // An element's own name may hold dots.
        let names = declared.iter().map(Member::key);
        for name in names.chain(path.split('.').next()) {
            let whole = Target::Parameter(Location::Soap, name.to_owned());
            if let Some(keys) = whole.way_in_header(target) {
                let header = headers.entry(name).or_insert(Value::Null);
                Target::field(keys).set_in_body(header, value.clone());
                break;
            }
        }
    }
    headers
}

fn addressing_headers(addressing: &Addressing, endpoint: &Url) -> String {
    let namespace = escaped(&addressing.namespace);
    let header = |name: &str, content: &str| {
        format!(r#"<wsa:{name} xmlns:wsa="{namespace}">{content}</wsa:{name}>"#)
    };
    let mut xml = header("Action", &escaped(&addressing.action));
    xml += &header("MessageID", &format!("urn:uuid:{}", random_uuid()));
    // The revision of 2004 has no default for where the reply goes.
    if namespace.contains("/2004/") {
        let address = format!("<wsa:Address>{namespace}/role/anonymous</wsa:Address>");
        xml += &header("ReplyTo", &address);
    }
    xml + &header("To", &escaped(endpoint.as_str()))
}

fn random_uuid() -> String {
    format!(
        "{:08x}-{:04x}-4{:03x}-{:04x}-{:012x}",
        fastrand::u32(..),
        fastrand::u16(..),
        fastrand::u16(..0x1000),
        fastrand::u16(0x8000..0xc000),
        fastrand::u64(..1 << 48),
    )
}
