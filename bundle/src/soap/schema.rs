//! XML Schema after compilation: inheritance, groups and references are resolved, and types point
//! at each other by number.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{APACHE, Scalar};
use crate::is_default;

/// The position of a type in [`Schema::types`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TypeId(pub usize);

impl TypeId {
    /// Every schema starts with `xsd:anyType`.
    pub const ANY: Self = Self(0);
}

/// The types of one WSDL. A bundle stores it as JSON, in its descriptors.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Schema {
    /// Each namespace once. The first is empty, for names that have none.
    pub namespaces: Vec<String>,
    /// Named and anonymous types alike.
    pub types: Vec<XmlType>,
    /// The global elements, which type a fault's detail and a header that no binding declares.
    pub elements: Vec<Member>,
}

impl Schema {
    /// The type with this number. An unknown number gives the type that holds anything.
    pub fn get(&self, id: TypeId) -> &XmlType {
        static ANY: std::sync::LazyLock<XmlType> = std::sync::LazyLock::new(XmlType::default);
        self.types.get(id.0).unwrap_or(&ANY)
    }

    /// Whether this is Apache SOAP's `Map` in a WSDL that does not define it, as PHP's do not.
    pub fn is_map(&self, id: TypeId) -> bool {
        let kind = self.get(id);
        let is_map = |name: &Name| name.local == "Map" && self.namespace(name.namespace) == APACHE;
        matches!(kind.content, Content::Any) && kind.name.as_ref().is_some_and(is_map)
    }

    /// The URI of the namespace with this number; empty for none.
    pub fn namespace(&self, index: usize) -> &str {
        self.namespaces.get(index).map_or("", String::as_str)
    }
}

/// The name of an element, an attribute or a type.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Name {
    /// An index into [`Schema::namespaces`].
    #[serde(rename = "ns", default, skip_serializing_if = "is_default")]
    pub namespace: usize,
    /// The name without a prefix.
    pub local: String,
}

/// A simple or a complex type.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct XmlType {
    /// Absent for an anonymous type.
    #[serde(skip_serializing_if = "is_default")]
    pub name: Option<Name>,
    /// What an element of this type holds.
    pub content: Content,
    /// The types that may stand in for this one, by the word that picks each.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub subtypes: IndexMap<String, TypeId>,
    /// Only a subtype may be sent.
    #[serde(skip_serializing_if = "is_default")]
    pub is_abstract: bool,
}

/// What an element holds, and so what its JSON is.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    /// Anything.
    #[default]
    Any,
    /// Text alone: a string, a number or a boolean.
    Text(Scalar),
    /// An object. Its elements are listed in the order in which they are written.
    Members(Vec<Member>),
    /// A list of this type, as SOAP encoding writes one.
    Array(TypeId),
}

/// One key of an object.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Member {
    /// Its name in XML.
    pub name: Name,
    /// Its key in JSON, where another member has taken its name.
    #[serde(skip_serializing_if = "is_default")]
    pub alias: Option<String>,
    /// What it is in XML.
    #[serde(skip_serializing_if = "is_default")]
    pub role: XmlRole,
    /// The type of its value, or of each value if it repeats.
    pub kind: TypeId,
    /// It may occur more than once, so its JSON is a list.
    #[serde(skip_serializing_if = "is_default")]
    pub repeats: bool,
    /// It must be written.
    #[serde(skip_serializing_if = "is_default")]
    pub required: bool,
    /// It may be written as `xsi:nil`, which is null.
    #[serde(skip_serializing_if = "is_default")]
    pub nillable: bool,
    /// The only text that it may have.
    #[serde(skip_serializing_if = "is_default")]
    pub fixed: Option<String>,
    /// Its `default`.
    #[serde(skip_serializing_if = "is_default")]
    pub default: Option<String>,
}

impl Member {
    /// Its key in JSON.
    pub fn key(&self) -> &str {
        self.alias.as_deref().unwrap_or(&self.name.local)
    }

    /// The text of an attribute that is absent, or of an element that is empty (XML Schema Part 0,
    /// section 2.2.1).
    pub fn implied_text(&self) -> Option<&str> {
        self.fixed.as_deref().or(self.default.as_deref())
    }
}

/// What a member is in XML.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum XmlRole {
    /// A child element.
    #[default]
    Element,
    /// An attribute.
    Attribute,
    /// The text of an element that has attributes too.
    Text,
    /// A repeating sequence: its members stand in the parent, with no element around them.
    Group,
    /// `xsd:any`: the place of each key that no member has, and the namespace that it gets.
    Wildcard,
}
