//! The files of one WSDL, and the elements in them.

use std::collections::{HashSet, VecDeque};

use roxmltree::Node;
use tenon_bundle::soap::{ENCODING, XML, XSD};

use crate::{
    diagnostics::{Diagnostic, Place},
    prose::plain_text,
    source::{Document, References},
};

pub const WSDL: &str = "http://schemas.xmlsoap.org/wsdl/";

const MAX_DOCUMENTATION: usize = 1000;

/// Schemas that are never loaded, wherever an import says that they are.
const BUILT_IN: [&str; 4] = [ENCODING, XML, XSD, WSDL];

/// A parsed WSDL or XSD file.
pub struct XmlFile<'d> {
    document: &'d Document,
    tree: roxmltree::Document<'d>,
    /// The namespace of the schema that included it, which counts if it names none of its own.
    adopted_namespace: String,
}

impl<'d> XmlFile<'d> {
    pub fn parse(document: &'d Document) -> Result<Self, Diagnostic> {
        Ok(Self {
            document,
            tree: document.xml()?,
            adopted_namespace: String::new(),
        })
    }

    pub fn root(&self) -> Element<'_> {
        Element {
            node: self.tree.root_element(),
            file: self,
        }
    }
}

/// `main`, then every file that it imports or includes, directly or not.
///
/// A file that cannot be had is reported, and costs only what needs it. A broken one is an error.
pub fn with_imports<'d>(
    main: XmlFile<'d>,
    references: &References<'d>,
) -> Result<Vec<XmlFile<'d>>, Diagnostic> {
    let mut seen = HashSet::from([(main.document.index, String::new())]);
    let mut pending = VecDeque::from([main]);
    let mut files = Vec::new();
    while let Some(file) = pending.pop_front() {
        for import in imports(file.root()) {
            let Some(location) = import.get("schemaLocation").or(import.get("location")) else {
                continue;
            };
            let loaded = references.import(file.document, location, import.place());
            let Some(document) = references.diagnostics.ok(loaded) else {
                continue;
            };
            let adopted_namespace = match import.tag() {
                "import" => "",
                _ => import.target_namespace(),
            };
            if seen.insert((document.index, adopted_namespace.to_owned())) {
                pending.push_back(XmlFile {
                    adopted_namespace: adopted_namespace.to_owned(),
                    ..XmlFile::parse(document)?
                });
            }
        }
        files.push(file);
    }
    Ok(files)
}

fn imports(root: Element<'_>) -> Vec<Element<'_>> {
    let mut found: Vec<_> = root
        .all("import")
        .filter(|_| root.tag() != "schema")
        .collect();
    for schema in root.schemas() {
        for child in schema.children() {
            let is_built_in = BUILT_IN.contains(&child.get("namespace").unwrap_or_default());
            if matches!(child.tag(), "import" | "include" | "redefine") && !is_built_in {
                found.push(child);
            }
        }
    }
    found
}

/// A name with its namespace, which is empty if it has none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct QName<'x> {
    pub namespace: &'x str,
    pub local: &'x str,
}

/// An element of one of the files.
#[derive(Clone, Copy)]
pub struct Element<'x> {
    node: Node<'x, 'x>,
    file: &'x XmlFile<'x>,
}

impl<'x> Element<'x> {
    /// Its name without a prefix.
    pub fn tag(self) -> &'x str {
        self.node.tag_name().name()
    }

    pub fn namespace(self) -> &'x str {
        self.node.tag_name().namespace().unwrap_or_default()
    }

    pub fn place(self) -> Place {
        self.file.document.at_node(self.node)
    }

    /// The attribute with this local name, in any namespace.
    pub fn get(self, attribute: &str) -> Option<&'x str> {
        self.node.attribute(attribute).map(str::trim)
    }

    /// An attribute's value with its spaces kept.
    pub fn verbatim(self, attribute: &str) -> Option<&'x str> {
        self.node.attribute(attribute)
    }

    pub fn name(self) -> &'x str {
        self.get("name").unwrap_or_default()
    }

    pub fn is_set(self, attribute: &str) -> bool {
        matches!(self.get(attribute), Some("true" | "1"))
    }

    /// What an attribute such as `type="tns:Order"` names.
    pub fn reference(self, attribute: &str) -> Option<QName<'x>> {
        Some(self.resolve(self.get(attribute)?))
    }

    /// What a prefixed name means here.
    pub fn resolve(self, text: &'x str) -> QName<'x> {
        let (prefix, local) = match text.split_once(':') {
            Some((prefix, local)) => (Some(prefix), local),
            None => (None, text),
        };
        let namespace = match prefix {
            Some("xml") => Some(XML),
            _ => self.node.lookup_namespace_uri(prefix),
        };
        QName {
            namespace: namespace.unwrap_or(&self.file.adopted_namespace),
            local,
        }
    }

    /// The name that this definition gives.
    pub fn defined_name(self) -> QName<'x> {
        QName {
            namespace: self.target_namespace(),
            local: self.name(),
        }
    }

    /// The `schema` or `definitions` that it is in.
    pub fn scope(self) -> Self {
        let mut above = self.node.ancestors().map(|node| Self { node, ..self });
        let scope = above.find(|element| matches!(element.tag(), "schema" | "definitions"));
        scope.unwrap_or(self)
    }

    pub fn target_namespace(self) -> &'x str {
        let own = self.scope().get("targetNamespace");
        own.unwrap_or(&self.file.adopted_namespace)
    }

    pub fn children(self) -> impl Iterator<Item = Self> {
        let elements = self.node.children().filter(Node::is_element);
        elements.map(move |node| Self { node, ..self })
    }

    pub fn descendants(self) -> impl Iterator<Item = Self> {
        let elements = self.node.descendants().filter(Node::is_element);
        elements.map(move |node| Self { node, ..self })
    }

    /// The children with this tag.
    pub fn all(self, tag: &'static str) -> impl Iterator<Item = Self> {
        self.children().filter(move |child| child.tag() == tag)
    }

    /// The first child with this tag.
    pub fn child(self, tag: &'static str) -> Option<Self> {
        self.all(tag).next()
    }

    /// The schemas of the file whose root this is.
    pub fn schemas(self) -> Vec<Self> {
        if self.tag() == "schema" {
            return vec![self];
        }
        let sections = self.all("types");
        sections.flat_map(|types| types.all("schema")).collect()
    }

    /// What WSDL's or XML Schema's `documentation` says of it, as plain text.
    pub fn documentation(self) -> String {
        let holder = self.child("annotation").unwrap_or(self);
        let mut words = String::new();
        for documentation in holder.all("documentation") {
            for text in documentation.node.descendants().filter(Node::is_text) {
                words.push_str(text.text().unwrap_or_default());
                words.push(' ');
            }
        }
        plain_text(&words, MAX_DOCUMENTATION)
    }
}

impl PartialEq for Element<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.node == other.node
    }
}

impl Eq for Element<'_> {}

impl std::hash::Hash for Element<'_> {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.node.hash(state);
    }
}
