//! XML as JSON, where no schema says what it holds.
//!
//! An element with only text is a string. Any other is an object: attributes are `@name`, children
//! go by their names without prefixes, a repeated child is a list, and text is `#text`.

use std::borrow::Cow;

use roxmltree::{Document, Node};
use serde_json::{Map, Value, map::Entry};
use tenon_bundle::{
    Effect,
    soap::{XmlError, parse_xml},
};
use tenon_engine::{
    Failure,
    answer::{Data, outcome},
};

use super::control_characters;
use crate::reply::Decoded;

/// Each level can become a list and an object, and JSON is read to a depth of 128.
pub(super) const MAX_DEPTH: usize = 60;

pub(super) const XSI: &str = "http://www.w3.org/2001/XMLSchema-instance";
/// The namespace of WCF's `z:Id` and `z:Ref`.
pub(super) const WCF: &str = "http://schemas.microsoft.com/2003/10/Serialization/";
pub(super) const TEXT_KEY: &str = "#text";
/// A longer document holds data, and is not parsed to find that out.
const MAX_COMPLAINT_BYTES: usize = 16 << 10;

/// `response: {xml: true}`: makes an XML reply JSON. Any other reply stays as it is.
pub(crate) fn decode(decoded: &mut Decoded) -> Result<(), Failure> {
    match &decoded.data {
        Data::Text(text) if is_xml(text) => match to_json(text) {
            Ok(value) => decoded.data = Data::Json(value),
            // The status still says what went wrong.
            Err(_) if !decoded.status.is_success() => {}
            Err(failure) => return Err(failure),
        },
        _ => {}
    }
    Ok(())
}

/// Without that rule XML stays text, unless it reports a failure, which is then judged as JSON is.
pub(crate) fn decode_a_complaint(decoded: &mut Decoded, effect: Effect) {
    if let Data::Text(text) = &decoded.data
        && text.len() <= MAX_COMPLAINT_BYTES
        && decoded.status.is_success()
        && is_xml(text)
        && let Ok(value) = to_json(text)
    {
        // The root may be the error itself, or have any name.
        let content = value.as_object().and_then(|it| it.values().next());
        let mut readings = [Some(&value), content].into_iter().flatten();
        if let Some(complaint) = readings.find(|it| outcome::complaint_in(it, effect).is_some()) {
            decoded.data = Data::Json(complaint.clone());
        }
    }
}

/// Whether a text is meant as XML. Its label cannot say: old servers call everything a page.
pub(super) fn is_xml(text: &str) -> bool {
    let text = text.trim_start();
    let start = text[..text.floor_char_boundary(16)].to_ascii_lowercase();
    start.starts_with('<') && !start.starts_with("<html") && !start.starts_with("<!doctype html")
}

/// The document as an object whose one key is its root's name.
fn to_json(text: &str) -> Result<Value, Failure> {
    let text = control_characters::hide(text);
    let document = parse(&text)?;
    let root = document.root_element();
    let mut object = Map::new();
    object.insert(root.tag_name().name().to_owned(), element(root)?);
    let mut value = object.into();
    if let Cow::Owned(_) = text {
        control_characters::restore(&mut value);
    }
    Ok(value)
}

/// As [`to_json`], but of a SOAP envelope only what is in its body.
pub(crate) fn content_as_json(text: &str) -> Result<Value, Failure> {
    let mut document = to_json(text)?;
    match document.pointer_mut("/Envelope/Body") {
        Some(body) => Ok(body.take()),
        None => Ok(document),
    }
}

pub(super) fn parse(text: &str) -> Result<Document<'_>, Failure> {
    parse_xml(text, MAX_DEPTH).map_err(|fault| match fault {
        XmlError::Excess(excess, _) => Failure::upstream(format!("the reply's XML {excess}")),
        XmlError::Syntax(_) => Failure::upstream(format!("the reply is {fault}")),
    })
}

fn element(node: Node<'_, '_>) -> Result<Value, Failure> {
    // WCF marks a reference as nil too.
    if is_nil(node) && !node.has_attribute((WCF, "Ref")) {
        return Ok(Value::Null);
    }
    untyped(node, element)
}

/// The element as JSON. `read_child` gives the value of each child.
pub(super) fn untyped<'a, 'x>(
    node: Node<'a, 'x>,
    mut read_child: impl FnMut(Node<'a, 'x>) -> Result<Value, Failure>,
) -> Result<Value, Failure> {
    let mut object = XmlObject::default();
    for attribute in data_attributes(node) {
        object.add(&format!("@{}", attribute.name()), attribute.value().into());
    }
    for child in elements(node) {
        object.add(child.tag_name().name(), read_child(child)?);
    }
    let text = text_of(node);
    if object.is_empty() {
        return Ok(text.into());
    }
    if !text.trim().is_empty() {
        object.add(TEXT_KEY, text.into());
    }
    Ok(object.finish().into())
}

/// The values of an object, in which a key that comes again becomes a list.
#[derive(Default)]
pub(super) struct XmlObject {
    object: Map<String, Value>,
    /// The keys whose value is the list of their occurrences, and not one that is itself a list.
    repeated: std::collections::HashSet<String>,
}

impl XmlObject {
    pub fn is_empty(&self) -> bool {
        self.object.is_empty()
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.object.get(key)
    }

    pub fn add(&mut self, key: &str, value: Value) {
        match self.object.entry(key) {
            Entry::Vacant(slot) => {
                slot.insert(value);
            }
            Entry::Occupied(slot) => match slot.into_mut() {
                Value::Array(list) if self.repeated.contains(key) => list.push(value),
                first => {
                    *first = Value::Array(vec![first.take(), value]);
                    self.repeated.insert(key.to_owned());
                }
            },
        }
    }

    /// Makes `key` a list, however many values it gets.
    pub fn expect_list(&mut self, key: &str) {
        if !self.object.contains_key(key) {
            self.object.insert(key.to_owned(), Value::Array(Vec::new()));
            self.repeated.insert(key.to_owned());
        }
    }

    pub fn finish(self) -> Map<String, Value> {
        self.object
    }
}

pub(super) fn elements<'a, 'x>(node: Node<'a, 'x>) -> impl Iterator<Item = Node<'a, 'x>> {
    node.children().filter(Node::is_element)
}

/// The element's own text, which comments and children may have split.
pub(super) fn text_of(node: Node<'_, '_>) -> String {
    let pieces = node.children().filter(Node::is_text);
    pieces.filter_map(|piece| piece.text()).collect()
}

pub(super) fn is_nil(node: Node<'_, '_>) -> bool {
    matches!(node.attribute((XSI, "nil")), Some("true" | "1"))
}

/// The attributes that are data, and not instructions of XML Schema or of SOAP.
pub(super) fn data_attributes<'a, 'x>(
    node: Node<'a, 'x>,
) -> impl Iterator<Item = roxmltree::Attribute<'a, 'x>> {
    const PLUMBING: [&str; 3] = [
        XSI,
        "http://schemas.xmlsoap.org/soap/",
        "http://www.w3.org/2003/05/soap-",
    ];
    node.attributes().filter(|attribute| {
        let namespace = attribute.namespace().unwrap_or_default();
        !PLUMBING.iter().any(|start| namespace.starts_with(start))
    })
}
