//! XML Schema, compiled into the types that the runtime writes and reads XML by.
//!
//! A type gets its number when it is first named, and its content later, from a queue. So
//! recursive types end by themselves, and only inheritance and groups recurse.

mod members;
mod simple;

use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};
use serde_json::{Map, Value};
use tenon_bundle::soap::{APACHE, Content, ENCODING, Member, Name, Schema, TypeId, XSD, XmlType};

pub use self::members::{DeclaredMember, with_unique_keys};
use super::{
    index::Index,
    xml::{Element, QName},
};
use crate::diagnostics::{Code, Diagnostic, Diagnostics};

/// Types may derive from each other, and groups hold each other, this many levels deep.
const MAX_DERIVATION: usize = 64;
/// Members and values that all types together may hold, once groups and bases are copied in.
const MAX_EXPANSION: usize = 2_000_000;

/// Drafts of XML Schema that old Apache SOAP services still name.
const DRAFTS: [&str; 2] = [
    "http://www.w3.org/1999/XMLSchema",
    "http://www.w3.org/2000/10/XMLSchema",
];

/// A type, with what a model is told of it.
#[derive(Clone, Default)]
pub struct DefinedType {
    /// Its members are in `members` until the schema is finished.
    pub xml: XmlType,
    pub members: Vec<DeclaredMember>,
    pub description: String,
    /// Its enumeration.
    pub choices: Vec<Value>,
    /// Its other facets, as JSON Schema.
    pub keywords: Map<String, Value>,
    /// The complex type that it derives from.
    base: Option<TypeId>,
}

impl DefinedType {
    fn holding(content: Content) -> Self {
        let mut definition = Self::default();
        definition.xml.content = content;
        definition
    }

    fn object(members: Vec<DeclaredMember>) -> Self {
        Self {
            members: with_unique_keys(members),
            ..Self::holding(Content::Members(Vec::new()))
        }
    }

    pub fn is_object(&self) -> bool {
        matches!(self.xml.content, Content::Members(_))
    }
}

/// The types of one WSDL.
pub struct XsdTypes<'x> {
    index: &'x Index<'x>,
    diagnostics: &'x Diagnostics,
    namespaces: IndexSet<&'x str>,
    definitions: Vec<DefinedType>,
    numbers: HashMap<Element<'x>, TypeId>,
    built_in: HashMap<&'x str, TypeId>,
    /// Types that have a number and no content yet.
    undefined: IndexMap<TypeId, Element<'x>>,
    /// The types and groups that are being read, outermost first.
    in_progress: Vec<Element<'x>>,
    /// The elements that may stand in for each global element.
    substitutes: HashMap<Element<'x>, Vec<Element<'x>>>,
    elements: Vec<Member>,
    expansion: usize,
}

impl<'x> XsdTypes<'x> {
    /// Compiles every global type and element.
    pub fn new(index: &'x Index<'x>, diagnostics: &'x Diagnostics) -> Result<Self, Diagnostic> {
        let mut types = Self {
            index,
            diagnostics,
            namespaces: IndexSet::from([""]),
            definitions: Vec::new(),
            numbers: HashMap::new(),
            built_in: HashMap::new(),
            undefined: IndexMap::new(),
            in_progress: Vec::new(),
            substitutes: HashMap::new(),
            elements: Vec::new(),
            expansion: 0,
        };
        types.built_in("anyType");
        for element in index.all("element") {
            if let Some(head) = index.follow(element, "substitutionGroup", "element") {
                types.substitutes.entry(head).or_default().push(element);
            }
            let declared = types.global_element(element);
            types.elements.push(declared.member);
        }
        for named in index.all("type") {
            types.number(named);
        }
        while let Some((&id, &node)) = types.undefined.last() {
            types.define(id);
            if types.is_too_big() {
                let message = format!("the schemas expand to over {MAX_EXPANSION} members");
                let fault = Code::LimitExceeded.at(node.place(), message);
                return Err(fault.hint("export only the part of the service that you need"));
            }
        }
        types.link_subtypes();
        Ok(types)
    }

    pub fn get(&self, id: TypeId) -> &DefinedType {
        &self.definitions[id.0]
    }

    pub fn name(&mut self, name: QName<'x>) -> Name {
        Name {
            namespace: self.namespaces.insert_full(name.namespace).0,
            local: name.local.to_owned(),
        }
    }

    /// Adds the anonymous type of a message whose parts are these.
    pub fn add_object(&mut self, members: Vec<DeclaredMember>) -> TypeId {
        self.add(DefinedType::object(members))
    }

    /// The type that `user` names. One that nothing defines is reported, and holds anything.
    pub fn named(&mut self, name: QName<'x>, user: Element<'x>) -> TypeId {
        let is_standard =
            [XSD, ENCODING].contains(&name.namespace) || DRAFTS.contains(&name.namespace);
        if is_standard && simple::is_built_in(name.local) {
            return self.built_in(name.local);
        }
        if let Some(node) = self.index.find("type", name) {
            return self.number(node);
        }
        let is_map = name.namespace == APACHE && name.local == "Map";
        if is_map || simple::is_built_in(name.local) {
            return self.built_in(name.local);
        }
        self.report_unknown("type", name, user);
        TypeId::ANY
    }

    /// What the runtime needs of all this.
    pub fn into_schema(self) -> Schema {
        let mut types = Vec::with_capacity(self.definitions.len());
        for mut definition in self.definitions {
            if let Content::Members(members) = &mut definition.xml.content {
                members.extend(definition.members.into_iter().map(|each| each.member));
            }
            types.push(definition.xml);
        }
        Schema {
            namespaces: self.namespaces.into_iter().map(str::to_owned).collect(),
            types,
            elements: self.elements,
        }
    }

    fn report_unknown(&self, kind: &str, name: QName<'x>, user: Element<'x>) {
        let message = format!("the {kind} `{}` is not defined", name.local);
        let hint = format!(
            "import the schema of `{}`; until then any value is accepted there",
            name.namespace
        );
        let fault = Code::UnknownType.at(user.place(), message);
        self.diagnostics.push(fault.hint(hint));
    }

    fn add(&mut self, definition: DefinedType) -> TypeId {
        self.definitions.push(definition);
        TypeId(self.definitions.len() - 1)
    }

    fn built_in(&mut self, local: &'x str) -> TypeId {
        if let Some(id) = self.built_in.get(local) {
            return *id;
        }
        let namespace = match local {
            "Array" | "Struct" | "base64" => ENCODING,
            "Map" => APACHE,
            _ => XSD,
        };
        let mut definition = simple::built_in(local);
        definition.xml.name = Some(self.name(QName { namespace, local }));
        let id = self.add(definition);
        self.built_in.insert(local, id);
        id
    }

    /// The number of a `simpleType` or `complexType`, which may have no content yet.
    fn number(&mut self, node: Element<'x>) -> TypeId {
        if let Some(id) = self.numbers.get(&node) {
            return *id;
        }
        let id = self.add(DefinedType::default());
        self.numbers.insert(node, id);
        self.undefined.insert(id, node);
        id
    }

    fn define(&mut self, id: TypeId) {
        let Some(node) = self.undefined.swap_remove(&id) else {
            return;
        };
        if !self.enter(node) {
            return;
        }
        let mut definition = match node.tag() {
            "simpleType" => self.simple_type(node),
            _ => self.complex_type(node),
        };
        self.in_progress.pop();
        if !node.name().is_empty() {
            definition.xml.name = Some(self.name(node.defined_name()));
        }
        definition.xml.is_abstract = node.is_set("abstract");
        let documentation = node.documentation();
        if !documentation.is_empty() {
            definition.description = documentation;
        }
        self.expansion += definition.members.len() + definition.choices.len();
        self.definitions[id.0] = definition;
    }

    /// Starts to read a type or a group, unless it is part of itself. The caller pops it.
    fn enter(&mut self, node: Element<'x>) -> bool {
        self.expansion += 1;
        if self.in_progress.contains(&node) || self.in_progress.len() >= MAX_DERIVATION {
            let message = format!(
                "`{}` is part of itself, or over {MAX_DERIVATION} definitions deep",
                node.name()
            );
            let fault = Code::RefCycle.at(node.place(), message);
            self.diagnostics
                .push(fault.hint("mend the schema; until then what it holds there is left out"));
            return false;
        }
        if self.is_too_big() {
            return false;
        }
        self.in_progress.push(node);
        true
    }

    fn is_too_big(&self) -> bool {
        self.expansion > MAX_EXPANSION
    }

    /// A copy of the type that an `extension` or a `restriction` starts from.
    fn inherited(&mut self, derivation: Element<'x>) -> DefinedType {
        let id = match (derivation.reference("base"), derivation.child("simpleType")) {
            (Some(name), _) => self.named(name, derivation),
            (None, Some(inline)) => self.number(inline),
            (None, None) => TypeId::ANY,
        };
        self.define(id);
        let mut copy = self.get(id).clone();
        copy.base = copy.is_object().then_some(id);
        // An anonymous restriction of `xsd:string` is still written as one, where types are stated.
        if copy.is_object() {
            copy.xml.name = None;
        }
        copy
    }

    /// Lists each named type under all the types above it.
    fn link_subtypes(&mut self) {
        for node in self.index.all("type") {
            let id = self.number(node);
            if self.get(id).xml.is_abstract {
                continue;
            }
            let mut above = self.get(id).base;
            for _ in 0..MAX_DERIVATION {
                let Some(base) = above else {
                    break;
                };
                let subtypes = &mut self.definitions[base.0].xml.subtypes;
                let mut word = node.name().to_owned();
                if subtypes.contains_key(&word) {
                    word = format!("{word}_{}", subtypes.len());
                }
                subtypes.insert(word, id);
                above = self.get(base).base;
            }
        }
    }
}
