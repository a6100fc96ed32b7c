//! The definitions of a CSDL document, by name. Elements are known by their local names, which
//! are the same in every version.

use std::{cell::RefCell, collections::HashMap, rc::Rc};

use indexmap::IndexMap;

use super::annotations::Annotations;
use crate::{
    diagnostics::{Code, Diagnostics, Place},
    source::Document,
};

pub type Node<'x> = roxmltree::Node<'x, 'x>;

/// Ends a cycle of base types.
const MAX_LINEAGE: usize = 32;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Version {
    V2,
    V3,
    V4,
}

/// The type of a property, a parameter or a result, with any alias resolved.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct TypeName {
    pub name: String,
    pub is_list: bool,
}

/// An entity type or a complex type, with what it inherits.
pub struct Structure<'x> {
    /// Its own name, then those of its base types.
    pub lineage: Vec<String>,
    pub annotations: Annotations<'x>,
    pub properties: Vec<Property<'x>>,
    pub keys: Vec<&'x str>,
    pub is_open: bool,
}

/// A property or a parameter.
pub struct Property<'x> {
    pub name: &'x str,
    pub kind: TypeName,
    pub node: Node<'x>,
    pub annotations: Annotations<'x>,
}

impl Property<'_> {
    pub fn is_navigation(&self) -> bool {
        self.node.has_tag_name("NavigationProperty")
    }

    pub fn is_contained(&self) -> bool {
        self.node.attribute("ContainsTarget") == Some("true")
    }

    pub fn is_nullable(&self) -> bool {
        self.node.attribute("Nullable") != Some("false")
    }
}

pub struct Model<'x> {
    pub root: Node<'x>,
    pub version: Version,
    pub is_sap: bool,
    spec: &'x Document,
    diagnostics: &'x Diagnostics,
    namespaces: HashMap<&'x str, &'x str>,
    types: HashMap<String, Node<'x>>,
    /// Unbound actions and functions, each with its overloads.
    unbound: HashMap<String, Vec<Node<'x>>>,
    pub bound: IndexMap<TypeName, Vec<Node<'x>>>,
    /// `Annotations` elements, by their target.
    external: HashMap<String, Vec<Node<'x>>>,
    structures: RefCell<HashMap<String, Rc<Structure<'x>>>>,
}

impl<'x> Model<'x> {
    pub fn new(root: Node<'x>, spec: &'x Document, diagnostics: &'x Diagnostics) -> Self {
        let protocol =
            children(root, "DataServices").find_map(|node| attribute(node, "DataServiceVersion"));
        let version = match (root.attribute("Version"), protocol) {
            (Some(edmx), _) if edmx.starts_with('4') => Version::V4,
            (_, Some("3.0")) => Version::V3,
            _ => Version::V2,
        };
        let includes =
            || children(root, "Reference").flat_map(|reference| children(reference, "Include"));
        let alias = |node: Node<'x>| node.attribute("Alias").zip(node.attribute("Namespace"));
        let mut model = Self {
            namespaces: schemas(root).chain(includes()).filter_map(alias).collect(),
            is_sap: root
                .namespaces()
                .any(|namespace| namespace.uri().contains("sap.com/Protocols"))
                || schemas(root).any(|schema| namespace_of(schema).starts_with("com.sap.gateway")),
            types: HashMap::new(),
            unbound: HashMap::new(),
            bound: IndexMap::new(),
            external: HashMap::new(),
            structures: RefCell::default(),
            root,
            version,
            spec,
            diagnostics,
        };
        schemas(root)
            .flat_map(|schema| schema.children())
            .for_each(|node| model.index(node));
        model
    }

    fn index(&mut self, node: Node<'x>) {
        match node.tag_name().name() {
            "EntityType" | "ComplexType" | "EnumType" | "TypeDefinition" | "Association" => {
                self.types.insert(full_name(node), node);
            }
            "Action" | "Function" if node.attribute("IsBound") == Some("true") => {
                let binding = children(node, "Parameter")
                    .next()
                    .and_then(|first| first.attribute("Type"));
                self.bound
                    .entry(self.type_name(binding.unwrap_or_default()))
                    .or_default()
                    .push(node);
            }
            "Action" | "Function" => self.unbound.entry(full_name(node)).or_default().push(node),
            "Annotations" if !node.has_attribute("Qualifier") => {
                let target = node.attribute("Target").unwrap_or_default();
                let (owner, member) = target.split_at(target.find('/').unwrap_or(target.len()));
                // Overloads of a function share their annotations.
                let owner = self.qualified(owner.split('(').next().unwrap_or(owner));
                self.external.entry(owner + member).or_default().push(node);
            }
            _ => {}
        }
    }

    pub fn place(&self, node: Node<'_>) -> Place {
        super::place(self.spec, node)
    }

    pub fn containers(&self) -> impl Iterator<Item = Node<'x>> + use<'x> {
        schemas(self.root).flat_map(|schema| children(schema, "EntityContainer"))
    }

    fn qualified(&self, written: &str) -> String {
        let aliased = written
            .rsplit_once('.')
            .and_then(|(alias, name)| Some((self.namespaces.get(alias)?, name)));
        aliased.map_or_else(
            || written.to_owned(),
            |(namespace, name)| format!("{namespace}.{name}"),
        )
    }

    pub fn type_name(&self, written: &str) -> TypeName {
        let item = written
            .strip_prefix("Collection(")
            .and_then(|rest| rest.strip_suffix(')'));
        let name = self.qualified(item.unwrap_or(written));
        let definition = self
            .types
            .get(&name)
            .and_then(|node| node.attribute("UnderlyingType"));
        TypeName {
            name: definition.map_or(name, str::to_owned),
            is_list: item.is_some(),
        }
    }

    pub fn definition(&self, name: &str) -> Option<Node<'x>> {
        self.types.get(name).copied()
    }

    /// The type of an entity set or a singleton.
    pub fn entities_in(&self, member: Node<'_>) -> TypeName {
        let written = member.attribute("EntityType").or(member.attribute("Type"));
        TypeName {
            is_list: member.has_tag_name("EntitySet"),
            ..self.type_name(written.unwrap_or_default())
        }
    }

    /// The overloads of the action or function that an import names.
    pub fn imported_by(&self, import: Node<'_>) -> &[Node<'x>] {
        let written = import.attribute("Function").or(import.attribute("Action"));
        written
            .and_then(|written| self.unbound.get(&self.qualified(written)))
            .map_or(&[], Vec::as_slice)
    }

    pub fn annotations(&self, node: Node<'x>) -> Annotations<'x> {
        let target = match node.parent_element() {
            Some(owner) if !owner.has_tag_name("Schema") => {
                format!("{}/{}", full_name(owner), name_of(node))
            }
            _ => full_name(node),
        };
        Annotations::new(node, self.external.get(&target).map_or(&[], Vec::as_slice))
    }

    pub fn structure(&self, name: &str) -> Option<Rc<Structure<'x>>> {
        if let Some(known) = self.structures.borrow().get(name) {
            return Some(known.clone());
        }
        let is_structured =
            |node: &Node<'x>| matches!(node.tag_name().name(), "EntityType" | "ComplexType");
        let own = self.definition(name).filter(is_structured)?;
        let base = |node: &Node<'x>| self.definition(&self.qualified(node.attribute("BaseType")?));
        let lineage: indexmap::IndexSet<_> = std::iter::successors(Some(own), base)
            .take(MAX_LINEAGE)
            .collect();
        let members = lineage.iter().rev().flat_map(|node| node.children());
        let properties = members.clone().filter(|node| {
            node.has_tag_name("Property") || node.has_tag_name("NavigationProperty")
        });
        let keys = members
            .filter(|node| node.has_tag_name("Key"))
            .flat_map(|key| children(key, "PropertyRef"));
        let structure = Rc::new(Structure {
            annotations: self.annotations(own),
            properties: self.properties(properties),
            keys: keys.map(name_of).collect(),
            is_open: lineage
                .iter()
                .any(|node| node.attribute("OpenType") == Some("true")),
            lineage: lineage.iter().copied().map(full_name).collect(),
        });
        self.structures
            .borrow_mut()
            .insert(name.to_owned(), structure.clone());
        Some(structure)
    }

    /// Properties or parameters; of two with one name, the later wins.
    pub fn properties(&self, nodes: impl Iterator<Item = Node<'x>>) -> Vec<Property<'x>> {
        let by_name: IndexMap<_, _> = nodes.map(|node| (name_of(node), node)).collect();
        let property =
            |(name, node): (&'x str, Node<'x>)| {
                let kind = self
                    .far_end(node)
                    .unwrap_or_else(|| self.type_name(node.attribute("Type").unwrap_or_default()));
                if !kind.name.starts_with("Edm.") && !self.types.contains_key(&kind.name) {
                    let fault = Code::UnknownType.at(
                        self.place(node),
                        format!("the type `{}` is not defined", kind.name),
                    );
                    self.diagnostics.push(fault.hint(
                        "it accepts any value; documents that this one references are not read",
                    ));
                }
                Property {
                    name,
                    kind,
                    node,
                    annotations: self.annotations(node),
                }
            };
        by_name.into_iter().map(property).collect()
    }

    /// Before version 4, a navigation property names one end of an association.
    fn far_end(&self, navigation: Node<'x>) -> Option<TypeName> {
        let association =
            self.definition(&self.qualified(navigation.attribute("Relationship")?))?;
        let end = children(association, "End")
            .find(|end| end.attribute("Role") == navigation.attribute("ToRole"))?;
        Some(TypeName {
            name: self.qualified(end.attribute("Type")?),
            is_list: end.attribute("Multiplicity") == Some("*"),
        })
    }
}

pub fn schemas<'x>(root: Node<'x>) -> impl Iterator<Item = Node<'x>> {
    children(root, "DataServices").flat_map(|services| children(services, "Schema"))
}

pub fn children<'x>(node: Node<'x>, tag: &'static str) -> impl Iterator<Item = Node<'x>> + Clone {
    node.children().filter(move |child| child.has_tag_name(tag))
}

/// An attribute in any namespace: `sap:label`, `m:HttpMethod`.
pub fn attribute<'x>(node: Node<'x>, name: &str) -> Option<&'x str> {
    node.attributes()
        .find(|attribute| attribute.name() == name)
        .map(|attribute| attribute.value())
}

pub fn name_of(node: Node<'_>) -> &str {
    node.attribute("Name").unwrap_or_default()
}

pub fn namespace_of(schema: Node<'_>) -> &str {
    schema.attribute("Namespace").unwrap_or_default()
}

/// The qualified name of a schema's child.
pub fn full_name(node: Node<'_>) -> String {
    format!(
        "{}.{}",
        node.parent_element().map_or("", namespace_of),
        name_of(node)
    )
}
