//! Finds a definition by its name, in whichever file it is.

use std::collections::HashMap;

use super::xml::{Element, QName, XmlFile};

/// The top-level definitions of every WSDL and schema.
#[derive(Default)]
pub struct Index<'x> {
    /// By kind and local name.
    by_name: HashMap<(&'x str, &'x str), Vec<Element<'x>>>,
    in_order: Vec<Element<'x>>,
}

impl<'x> Index<'x> {
    pub fn new(files: &'x [XmlFile<'x>]) -> Self {
        let mut index = Self::default();
        for file in files {
            let root = file.root();
            let wsdl = (root.tag() == "definitions").then_some(root);
            for scope in wsdl.into_iter().chain(root.schemas()) {
                for definition in scope.children() {
                    index.add(definition);
                }
            }
        }
        index
    }

    fn add(&mut self, definition: Element<'x>) {
        // Policies have an `Id` in place of a name, and are looked up by it.
        let Some(name) = definition.get("name").or(definition.get("Id")) else {
            return;
        };
        let namesakes = self.by_name.entry((kind(definition), name)).or_default();
        let namespace = definition.target_namespace();
        if namesakes
            .iter()
            .all(|known| known.target_namespace() != namespace)
        {
            namesakes.push(definition);
            self.in_order.push(definition);
        }
    }

    /// Hand-written files often give a reference the wrong prefix, or none. So a name that only
    /// one namespace defines is found from any.
    pub fn find(&self, kind: &'x str, name: QName<'x>) -> Option<Element<'x>> {
        match self.by_name.get(&(kind, name.local))?.as_slice() {
            [only] => Some(*only),
            several => several
                .iter()
                .find(|known| known.target_namespace() == name.namespace)
                .copied(),
        }
    }

    /// The definition that an attribute of `from` names.
    pub fn follow(&self, from: Element<'x>, attribute: &str, kind: &'x str) -> Option<Element<'x>> {
        self.find(kind, from.reference(attribute)?)
    }

    /// Every definition of a kind, as the files have them.
    pub fn all(&self, wanted: &'static str) -> impl Iterator<Item = Element<'x>> {
        let definitions = self.in_order.iter().copied();
        definitions.filter(move |definition| kind(*definition) == wanted)
    }
}

/// Simple and complex types share their names; everything else has its own.
fn kind(definition: Element<'_>) -> &str {
    match definition.tag() {
        "simpleType" | "complexType" => "type",
        other => other,
    }
}
