//! The definitions of a CSDL document, by name. Elements are known by their local names, which
//! are the same in every version.

use std::{cell::RefCell, collections::HashMap, rc::Rc};

use indexmap::{IndexMap, IndexSet};

use super::annotations::Annotations;
use crate::{
    diagnostics::{Code, Diagnostics, Place},
    source::Document,
};

pub type XmlNode<'x> = roxmltree::Node<'x, 'x>;

/// Base types beyond this many are not read.
const MAX_LINEAGE: usize = 32;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum OdataVersion {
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
    pub node: XmlNode<'x>,
    pub annotations: Annotations<'x>,
}

impl Property<'_> {
    pub fn is_navigation(&self) -> bool {
        self.node.has_tag_name("NavigationProperty")
    }

    pub fn is_contained(&self) -> bool {
        self.node.attribute("ContainsTarget") == Some("true")
    }

    pub fn is_text(&self) -> bool {
        self.kind.name == "Edm.String" && !self.kind.is_list
    }

    pub fn is_nullable(&self) -> bool {
        self.node.attribute("Nullable") != Some("false")
    }
}

pub struct Model<'x> {
    pub root: XmlNode<'x>,
    pub version: OdataVersion,
    pub is_sap: bool,
    spec: &'x Document,
    diagnostics: &'x Diagnostics,
    namespaces: HashMap<&'x str, &'x str>,
    types: HashMap<String, XmlNode<'x>>,
    /// Unbound actions and functions, each with its overloads.
    unbound: HashMap<String, Vec<XmlNode<'x>>>,
    pub bound: IndexMap<TypeName, Vec<XmlNode<'x>>>,
    /// `Annotations` elements, by their target.
    external: HashMap<String, Vec<XmlNode<'x>>>,
    structures: RefCell<HashMap<String, Rc<Structure<'x>>>>,
}

impl<'x> Model<'x> {
    pub fn new(root: XmlNode<'x>, spec: &'x Document, diagnostics: &'x Diagnostics) -> Self {
        let protocol =
            children(root, "DataServices").find_map(|node| attribute(node, "DataServiceVersion"));
        let version = match (root.attribute("Version"), protocol) {
            (Some(edmx), _) if edmx.starts_with('4') => OdataVersion::V4,
            (_, Some("3.0")) => OdataVersion::V3,
            _ => OdataVersion::V2,
        };
        let mut model = Self {
            namespaces: aliases(root),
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
        for schema in schemas(root) {
            for node in schema.children() {
                model.index(node);
            }
        }
        model
    }

    fn index(&mut self, node: XmlNode<'x>) {
        match node.tag_name().name() {
            "EntityType" | "ComplexType" | "EnumType" | "TypeDefinition" | "Association" => {
                self.types.insert(full_name(node), node);
            }
            "Action" | "Function" if node.attribute("IsBound") == Some("true") => {
                let first = children(node, "Parameter").next();
                let binding = first.and_then(|first| first.attribute("Type"));
                let binding = self.type_name(binding.unwrap_or_default());
                self.bound.entry(binding).or_default().push(node);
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

    pub fn place(&self, node: XmlNode<'_>) -> Place {
        self.spec.at_node(node)
    }

    pub fn containers(&self) -> impl Iterator<Item = XmlNode<'x>> + use<'x> {
        schemas(self.root).flat_map(|schema| children(schema, "EntityContainer"))
    }

    fn qualified(&self, written: &str) -> String {
        if let Some((alias, name)) = written.rsplit_once('.')
            && let Some(namespace) = self.namespaces.get(alias)
        {
            return format!("{namespace}.{name}");
        }
        written.to_owned()
    }

    pub fn type_name(&self, written: &str) -> TypeName {
        let item = written
            .strip_prefix("Collection(")
            .and_then(|rest| rest.strip_suffix(')'));
        let mut name = self.qualified(item.unwrap_or(written));
        if let Some(definition) = self.types.get(&name)
            && let Some(underlying) = definition.attribute("UnderlyingType")
        {
            name = underlying.to_owned();
        }
        TypeName {
            name,
            is_list: item.is_some(),
        }
    }

    pub fn definition(&self, name: &str) -> Option<XmlNode<'x>> {
        self.types.get(name).copied()
    }

    /// The type of an entity set or a singleton.
    pub fn entities_in(&self, member: XmlNode<'_>) -> TypeName {
        let written = member.attribute("EntityType").or(member.attribute("Type"));
        TypeName {
            is_list: member.has_tag_name("EntitySet"),
            ..self.type_name(written.unwrap_or_default())
        }
    }

    /// The overloads of the action or function that an import names.
    pub fn imported_by(&self, import: XmlNode<'_>) -> &[XmlNode<'x>] {
        let Some(written) = import.attribute("Function").or(import.attribute("Action")) else {
            return &[];
        };
        let overloads = self.unbound.get(&self.qualified(written));
        overloads.map_or(&[], Vec::as_slice)
    }

    /// The actions and functions of a type and its base types, on one entity or on a list of them.
    pub fn bound_to(&self, structure: &Structure<'_>, is_list: bool) -> Vec<XmlNode<'x>> {
        let mut definitions = Vec::new();
        for name in structure.lineage.iter().cloned() {
            if let Some(bound) = self.bound.get(&TypeName { name, is_list }) {
                definitions.extend(bound);
            }
        }
        definitions
    }

    pub fn annotations(&self, node: XmlNode<'x>) -> Annotations<'x> {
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
        let own = self.definition(name)?;
        if !matches!(own.tag_name().name(), "EntityType" | "ComplexType") {
            return None;
        }
        let lineage = self.lineage(own);
        let mut properties = Vec::new();
        let mut keys = Vec::new();
        for member in lineage.iter().rev().flat_map(XmlNode::children) {
            match member.tag_name().name() {
                "Property" | "NavigationProperty" => properties.push(member),
                // Dataverse states a base type's key again in its subtypes.
                "Key" => keys = children(member, "PropertyRef").map(name_of).collect(),
                _ => {}
            }
        }
        let structure = Rc::new(Structure {
            annotations: self.annotations(own),
            properties: self.properties(properties.into_iter()),
            keys,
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

    /// A type, then its base types.
    fn lineage(&self, own: XmlNode<'x>) -> IndexSet<XmlNode<'x>> {
        let mut lineage = IndexSet::from([own]);
        let mut last = own;
        while lineage.len() < MAX_LINEAGE
            && let Some(written) = last.attribute("BaseType")
            && let Some(base) = self.definition(&self.qualified(written))
            && lineage.insert(base)
        {
            last = base;
        }
        lineage
    }

    /// Properties or parameters; of two with one name, the later wins.
    pub fn properties(&self, nodes: impl Iterator<Item = XmlNode<'x>>) -> Vec<Property<'x>> {
        let by_name: IndexMap<_, _> = nodes.map(|node| (name_of(node), node)).collect();
        by_name
            .into_values()
            .map(|node| self.property(node))
            .collect()
    }

    fn property(&self, node: XmlNode<'x>) -> Property<'x> {
        let kind = match self.far_end(node) {
            Some(kind) => kind,
            None => self.type_name(node.attribute("Type").unwrap_or_default()),
        };
        if !kind.name.starts_with("Edm.") && !self.types.contains_key(&kind.name) {
            let message = format!("the type `{}` is not defined", kind.name);
            let hint = "it accepts any value; documents that this one references are not read";
            let fault = Code::UnknownType.at(self.place(node), message);
            self.diagnostics.push(fault.hint(hint));
        }
        Property {
            name: name_of(node),
            kind,
            node,
            annotations: self.annotations(node),
        }
    }

    /// Before version 4, a navigation property names one end of an association.
    fn far_end(&self, navigation: XmlNode<'x>) -> Option<TypeName> {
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

/// The namespace of each alias, whether of the document's own schemas or of those it includes.
fn aliases<'x>(root: XmlNode<'x>) -> HashMap<&'x str, &'x str> {
    let mut declarations: Vec<_> = schemas(root).collect();
    for reference in children(root, "Reference") {
        declarations.extend(children(reference, "Include"));
    }
    let mut aliases = HashMap::new();
    for node in declarations {
        aliases.extend(node.attribute("Alias").zip(node.attribute("Namespace")));
    }
    aliases
}

pub fn schemas<'x>(root: XmlNode<'x>) -> impl Iterator<Item = XmlNode<'x>> {
    children(root, "DataServices").flat_map(|services| children(services, "Schema"))
}

pub fn children<'x>(
    node: XmlNode<'x>,
    tag: &'static str,
) -> impl Iterator<Item = XmlNode<'x>> + Clone {
    node.children().filter(move |child| child.has_tag_name(tag))
}

/// An attribute in any namespace: `sap:label`, `m:HttpMethod`.
pub fn attribute<'x>(node: XmlNode<'x>, name: &str) -> Option<&'x str> {
    node.attributes()
        .find(|attribute| attribute.name() == name)
        .map(|attribute| attribute.value())
}

pub fn name_of(node: XmlNode<'_>) -> &str {
    node.attribute("Name").unwrap_or_default()
}

pub fn namespace_of(schema: XmlNode<'_>) -> &str {
    schema.attribute("Namespace").unwrap_or_default()
}

/// The qualified name of a schema's child.
pub fn full_name(node: XmlNode<'_>) -> String {
    format!(
        "{}.{}",
        node.parent_element().map_or("", namespace_of),
        name_of(node)
    )
}
