//! XML elements as JSON, typed by the schema.
//!
//! Servers drift from their WSDLs, so nothing is refused for not fitting: what the schema does not
//! name is kept, in the form that untyped XML has.

use std::collections::HashMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use roxmltree::{Document, Node};
use serde_json::{Map, Value, json};
use tenon_bundle::soap::{
    APACHE, Content, ENCODING, Member, Scalar, Schema, TYPE_KEY, TypeId, XSD, XmlRole, XmlType,
};
use tenon_bundle::text::plain;
use tenon_engine::Failure;

use super::{Types, attachments::Attachments};
use crate::protocol::xml::{
    self, MAX_DEPTH, TEXT_KEY, WCF, XSI, XmlObject, data_attributes, elements, is_nil, text_of,
};

const XOP: &str = "http://www.w3.org/2004/08/xop/include";

/// References may copy this many times the reply's size, and a little more.
const MAX_GROWTH: usize = 16;
const FREE_BYTES: usize = 1 << 20;

/// Reads the elements of one envelope.
pub struct Reader<'a, 'x> {
    types: &'a Types,
    schema: &'a Schema,
    attachments: &'a Attachments,
    /// The elements that SOAP encoding's `href` may point at, by id. Empty for a literal reply.
    targets: HashMap<&'a str, Node<'a, 'x>>,
    /// The elements that WCF's `z:Ref` may point at, by their `z:Id`.
    objects: HashMap<&'a str, Node<'a, 'x>>,
    /// The elements that are being read, outermost first.
    open: Vec<Node<'a, 'x>>,
    /// The bytes that references may still copy.
    allowance: usize,
}

impl<'a, 'x> Reader<'a, 'x> {
    pub fn new(
        types: &'a Types,
        document: &'a Document<'x>,
        attachments: &'a Attachments,
        encoded: bool,
    ) -> Self {
        let mut targets = HashMap::new();
        let mut objects = HashMap::new();
        for node in document.descendants() {
            if encoded {
                targets.extend(node.attribute("id").map(|id| (id, node)));
            }
            objects.extend(node.attribute((WCF, "Id")).map(|id| (id, node)));
        }
        let size = document.input_text().len() + attachments.size();
        Self {
            types,
            schema: &types.schema,
            attachments,
            targets,
            objects,
            open: Vec::new(),
            allowance: size.saturating_mul(MAX_GROWTH).saturating_add(FREE_BYTES),
        }
    }

    pub fn element(&mut self, node: Node<'a, 'x>, declared: TypeId) -> Result<Value, Failure> {
        let mut node = node;
        if let Some((id, target)) = self.referenced(node) {
            // JSON has no way to say that a value holds itself.
            let Some(target) = target.filter(|target| !self.open.contains(target)) else {
                return Ok(json!({"@href": format!("#{id}")}));
            };
            self.charge(target.range().len())?;
            node = target;
        }
        if is_nil(node) {
            return Ok(Value::Null);
        }
        if self.open.len() >= MAX_DEPTH {
            let message = format!("the reply's references nest more than {MAX_DEPTH} deep");
            return Err(Failure::upstream(message));
        }
        self.open.push(node);
        let value = self.content(node, declared);
        self.open.pop();
        value
    }

    /// Whether the element is there only to be referred to.
    pub fn is_shared_value(&self, node: Node<'a, 'x>) -> bool {
        let is_root = node.attribute((ENCODING, "root")) == Some("1");
        !is_root
            && node
                .attribute("id")
                .is_some_and(|id| self.targets.contains_key(id))
    }

    /// The id that the element stands for, and the element that has it. SOAP 1.1 writes
    /// `href="#id"`, SOAP 1.2 `enc:ref="id"`, and WCF `z:Ref="id"`.
    fn referenced(&self, node: Node<'a, 'x>) -> Option<(&'a str, Option<Node<'a, 'x>>)> {
        if let Some(id) = node.attribute((WCF, "Ref")) {
            return Some((id, self.objects.get(id).copied()));
        }
        let link = node.attribute("href").or(node.attribute("ref"))?;
        let (id, target) = self.targets.get_key_value(link.trim_start_matches('#'))?;
        Some((id, Some(*target)))
    }

    /// The member's value in `node`. An empty element has the member's default.
    fn member(&mut self, node: Node<'a, 'x>, member: &Member) -> Result<Value, Failure> {
        let mut value = self.element(node, member.kind)?;
        if let Some(text) = member.implied_text()
            && !node.has_children()
            && !is_nil(node)
            && self.referenced(node).is_none()
        {
            match &self.schema.get(member.kind).content {
                Content::Members(members) => {
                    let own_text = members.iter().find(|each| each.role == XmlRole::Text);
                    if let (Some(own), Value::Object(fields)) = (own_text, &mut value) {
                        fields.insert(own.key().to_owned(), self.scalar(own, text));
                    }
                }
                _ => value = self.scalar(member, text),
            }
        }
        Ok(value)
    }

    fn charge(&mut self, bytes: usize) -> Result<(), Failure> {
        let Some(rest) = self.allowance.checked_sub(bytes) else {
            let message = format!("the reply's references expand it over {MAX_GROWTH} times");
            return Err(Failure::upstream(message));
        };
        self.allowance = rest;
        Ok(())
    }

    fn content(&mut self, node: Node<'a, 'x>, declared: TypeId) -> Result<Value, Failure> {
        if let Some(file) = self.attached(node)? {
            return Ok(file);
        }
        let stated = stated_type(node);
        let is_map = stated.is_some_and(|name| (name.namespace, name.local) == (APACHE, "Map"));
        let stated_id = stated.and_then(|name| self.types.find(name.namespace, name.local));
        let declared_type = self.schema.get(declared);
        let id = match (&declared_type.content, stated_id) {
            (Content::Any | Content::Members(_), Some(id)) => id,
            _ => declared,
        };
        let has_children = node.first_element_child().is_some();
        match &self.schema.get(id).content {
            Content::Any if (is_map || self.schema.is_map(id)) && holds_only_entries(node) => {
                self.map(node)
            }
            Content::Text(scalar) if !has_children => Ok(scalar.read(&text_of(node))),
            Content::Array(item) => self.array(node, *item),
            Content::Members(members) => {
                let word = type_word(declared_type, self.schema.get(id), id);
                self.object(node, members, word)
            }
            Content::Any | Content::Text(_) => self.undeclared(node, stated),
        }
    }

    /// The file that the element names, as base64: by MTOM's `xop:Include`, by the `href` of SOAP with
    /// Attachments, or by its text, as WS-I's `swaRef` does.
    fn attached(&mut self, node: Node<'a, 'x>) -> Result<Option<Value>, Failure> {
        let is_link = |text: &&str| text.starts_with("cid:");
        let child = node.first_element_child();
        let link = match child.filter(|child| child.has_tag_name((XOP, "Include"))) {
            Some(include) => include.attribute("href").unwrap_or_default(),
            None => {
                let links = [node.attribute("href"), node.text().map(str::trim)];
                let mut links = links.into_iter().flatten().filter(is_link);
                match links.find(|link| self.attachments.get(link).is_some()) {
                    Some(link) => link,
                    None => return Ok(None),
                }
            }
        };
        let Some(bytes) = self.attachments.get(link) else {
            return Err(Failure::upstream(
                "the reply lacks an attachment that it refers to",
            ));
        };
        self.charge(bytes.len())?;
        Ok(Some(BASE64_STANDARD.encode(bytes).into()))
    }

    /// An element of which only its own `xsi:type` says anything.
    fn undeclared(
        &mut self,
        node: Node<'a, 'x>,
        stated: Option<Stated<'a>>,
    ) -> Result<Value, Failure> {
        if node.has_attribute((ENCODING, "arrayType")) {
            return self.array(node, TypeId::ANY);
        }
        if let Some(name) = stated
            && [XSD, ENCODING].contains(&name.namespace)
            && node.first_element_child().is_none()
        {
            return Ok(Scalar::of_built_in(name.local).read(&text_of(node)));
        }
        let mut value = xml::untyped(node, |child| self.element(child, TypeId::ANY))?;
        if let (Value::Object(object), false) = (&mut value, self.targets.is_empty()) {
            object.shift_remove("@id");
        }
        if let (Value::Object(object), true) = (&mut value, node.has_attribute((WCF, "Id"))) {
            object.shift_remove("@Id");
            if object.keys().all(|key| key == TEXT_KEY) {
                return Ok(text_of(node).into());
            }
        }
        Ok(value)
    }

    /// Apache SOAP's `Map`, as an object.
    fn map(&mut self, node: Node<'a, 'x>) -> Result<Value, Failure> {
        let mut object = XmlObject::default();
        for (key, value) in elements(node).filter_map(entry) {
            let key = self.element(key, TypeId::ANY)?;
            object.add(&plain(&key), self.element(value, TypeId::ANY)?);
        }
        Ok(object.finish().into())
    }

    fn array(&mut self, node: Node<'a, 'x>, item: TypeId) -> Result<Value, Failure> {
        elements(node)
            .map(|child| self.element(child, item))
            .collect()
    }

    fn object(
        &mut self,
        node: Node<'a, 'x>,
        members: &'a [Member],
        type_word: Option<&str>,
    ) -> Result<Value, Failure> {
        let mut object = XmlObject::default();
        if let Some(word) = type_word {
            object.add(TYPE_KEY, word.into());
        }
        for attribute in data_attributes(node) {
            let name = attribute.name();
            let mut declared = members
                .iter()
                .filter(|each| each.role == XmlRole::Attribute);
            match declared.find(|member| member.name.local == name) {
                Some(member) => object.add(member.key(), self.scalar(member, attribute.value())),
                None if attribute.namespace() == Some(WCF) => {}
                None if name == "id" && !self.targets.is_empty() => {}
                None => object.add(&format!("@{name}"), attribute.value().into()),
            }
        }
        for member in members
            .iter()
            .filter(|each| each.role == XmlRole::Attribute)
        {
            if let Some(text) = member.implied_text()
                && object.get(member.key()).is_none()
            {
                object.add(member.key(), self.scalar(member, text));
            }
        }
        let text = text_of(node);
        let text_member = members.iter().find(|member| member.role == XmlRole::Text);
        if let Some(member) = text_member
            && let Some(file) = self.attached(node)?
        {
            object.add(member.key(), file);
            return Ok(object.finish().into());
        }
        match text_member {
            Some(member) if member.required || !text.trim().is_empty() => {
                object.add(member.key(), self.scalar(member, &text));
            }
            None if !text.trim().is_empty() => object.add(TEXT_KEY, text.into()),
            _ => {}
        }
        let children: Vec<_> = elements(node).collect();
        Ok(self.gather(object, members, &children)?.into())
    }

    fn scalar(&self, member: &Member, text: &str) -> Value {
        match self.schema.get(member.kind).content {
            Content::Text(scalar) => scalar.read(text),
            _ => text.into(),
        }
    }

    /// Adds `children` to `object`, each as the member that it is.
    pub fn gather(
        &mut self,
        mut object: XmlObject,
        members: &'a [Member],
        children: &[Node<'a, 'x>],
    ) -> Result<Map<String, Value>, Failure> {
        let mut rest = children;
        let mut position = 0;
        while let Some(&child) = rest.first() {
            let Some(found) = self.find(members, position, child) else {
                object.add(child.tag_name().name(), self.element(child, TypeId::ANY)?);
                rest = &rest[1..];
                continue;
            };
            let member = &members[found];
            position = found + usize::from(!member.repeats);
            let value = if member.role == XmlRole::Group {
                let inner = self.group_members(member);
                let (round, after) = rest.split_at(self.round_length(inner, rest));
                rest = after;
                self.gather(XmlObject::default(), inner, round)?.into()
            } else {
                rest = &rest[1..];
                self.member(child, member)?
            };
            if member.repeats {
                object.expect_list(member.key());
            } else if object.get(member.key()) == Some(&value) {
                // Salesforce sends each record's `Id` twice.
                continue;
            }
            object.add(member.key(), value);
        }
        for member in members.iter().filter(|member| member.repeats) {
            object.expect_list(member.key());
        }
        Ok(object.finish())
    }

    /// The index of the member that `child` is. Children come in order, so `from` is tried first.
    fn find(&self, members: &[Member], from: usize, child: Node<'_, '_>) -> Option<usize> {
        let mut order = (from..members.len()).chain(0..from);
        order.find(|index| {
            let member = &members[*index];
            match member.role {
                XmlRole::Element => member.name.local == child.tag_name().name(),
                XmlRole::Group => self.find(self.group_members(member), 0, child).is_some(),
                _ => false,
            }
        })
    }

    fn group_members(&self, group: &Member) -> &'a [Member] {
        match &self.schema.get(group.kind).content {
            Content::Members(members) => members,
            _ => &[],
        }
    }

    /// How many of `children` make one round of a repeating sequence.
    fn round_length(&self, members: &[Member], children: &[Node<'_, '_>]) -> usize {
        let mut position = 0;
        for (count, child) in children.iter().enumerate() {
            match self.find(members, position, *child) {
                Some(found) if found >= position => {
                    position = found + usize::from(!members[found].repeats);
                }
                _ => return count,
            }
        }
        children.len()
    }
}

/// The key and the value of a map's `item`.
fn entry<'a, 'x>(item: Node<'a, 'x>) -> Option<(Node<'a, 'x>, Node<'a, 'x>)> {
    let part = |name| elements(item).find(|child| child.tag_name().name() == name);
    Some((part("key")?, part("value")?))
}

fn holds_only_entries(node: Node<'_, '_>) -> bool {
    elements(node).all(|item| entry(item).is_some())
}

/// What `xsi:type` names.
#[derive(Clone, Copy)]
struct Stated<'a> {
    namespace: &'a str,
    local: &'a str,
}

fn stated_type<'a>(node: Node<'a, '_>) -> Option<Stated<'a>> {
    let text = node.attribute((XSI, "type"))?.trim();
    let (prefix, local) = match text.split_once(':') {
        Some((prefix, local)) => (Some(prefix), local),
        None => (None, text),
    };
    let namespace = node.lookup_namespace_uri(prefix).unwrap_or_default();
    Some(Stated { namespace, local })
}

/// The word by which a request would pick `actual`, where it is not the declared type.
fn type_word<'t>(declared: &'t XmlType, actual: &'t XmlType, id: TypeId) -> Option<&'t str> {
    if declared.name == actual.name {
        return None;
    }
    let listed = declared
        .subtypes
        .iter()
        .find(|(_, subtype)| **subtype == id);
    match listed {
        Some((word, _)) => Some(word),
        None => Some(&actual.name.as_ref()?.local),
    }
}
