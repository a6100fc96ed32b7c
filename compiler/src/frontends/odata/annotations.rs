//! What a service says about an element: vocabulary terms, and SAP's attributes from before those.

use super::model::{Node, attribute, children};
use crate::prose::{plain_text, sentences};

/// Something that a client may or may not do with a set, and the names that say so.
#[derive(Clone, Copy)]
pub struct Capability {
    term: &'static str,
    /// The term's property, or nothing if the term is itself a boolean.
    property: &'static str,
    sap_attribute: &'static str,
}

impl Capability {
    pub const READ: Self = Self::new("ReadRestrictions", "Readable", "addressable");
    pub const READ_BY_KEY: Self = Self::new("IndexableByKey", "", "");
    pub const INSERT: Self = Self::new("InsertRestrictions", "Insertable", "creatable");
    pub const UPDATE: Self = Self::new("UpdateRestrictions", "Updatable", "updatable");
    pub const DELETE: Self = Self::new("DeleteRestrictions", "Deletable", "deletable");
    pub const FILTER: Self = Self::new("FilterRestrictions", "Filterable", "");
    pub const SORT: Self = Self::new("SortRestrictions", "Sortable", "");
    pub const EXPAND: Self = Self::new("ExpandRestrictions", "Expandable", "");
    pub const SELECT: Self = Self::new("SelectSupport", "Supported", "");
    pub const SEARCH: Self = Self::new("SearchRestrictions", "Searchable", "searchable");
    pub const COUNT: Self = Self::new("CountRestrictions", "Countable", "countable");
    pub const TOP: Self = Self::new("TopSupported", "", "topable");
    pub const SKIP: Self = Self::new("SkipSupported", "", "pageable");
    pub const FILTER_NEEDED: Self =
        Self::new("FilterRestrictions", "RequiresFilter", "requires-filter");

    const fn new(term: &'static str, property: &'static str, sap_attribute: &'static str) -> Self {
        Self {
            term,
            property,
            sap_attribute,
        }
    }
}

#[derive(Clone)]
pub struct Annotations<'x> {
    element: Node<'x>,
    terms: Vec<Node<'x>>,
}

impl<'x> Annotations<'x> {
    pub fn new(element: Node<'x>, external: &[Node<'x>]) -> Self {
        let all = external
            .iter()
            .chain([&element])
            .flat_map(|holder| children(*holder, "Annotation"));
        Self {
            element,
            terms: all
                .filter(|term| !term.has_attribute("Qualifier"))
                .collect(),
        }
    }

    /// Each service picks its own aliases for the vocabularies, so a term goes by its last part.
    pub fn term(&self, name: &str) -> Option<Node<'x>> {
        let is_it = |term: &&Node<'x>| {
            term.attribute("Term")
                .and_then(|term| term.rsplit('.').next())
                == Some(name)
        };
        self.terms.iter().find(is_it).copied()
    }

    fn record_field(&self, term: &str, property: &str) -> Option<Node<'x>> {
        let record = children(self.term(term)?, "Record").next()?;
        children(record, "PropertyValue")
            .find(|field| field.attribute("Property") == Some(property))
    }

    /// What the service states. A value that depends on the entity states nothing.
    pub fn states(&self, capability: Capability) -> Option<bool> {
        let Capability {
            term,
            property,
            sap_attribute,
        } = capability;
        let node = if property.is_empty() {
            self.term(term)
        } else {
            self.record_field(term, property)
        };
        node.and_then(|node| constant(node, "Bool"))
            .or(attribute(self.element, sap_attribute))?
            .parse()
            .ok()
    }

    pub fn allows(&self, capability: Capability) -> bool {
        self.states(capability) != Some(false)
    }

    /// Whether a term that is only a tag applies.
    pub fn is(&self, tag: &str) -> bool {
        self.term(tag).is_some_and(|term| {
            constant(term, "Bool") != Some("false") && !term.has_attribute("Path")
        })
    }

    /// Whether the term's value is this member of its enumeration, and no other.
    pub fn is_member(&self, term: &str, member: &str) -> bool {
        let value = self
            .term(term)
            .and_then(|term| constant(term, "EnumMember"));
        value.is_some_and(|value| {
            value
                .split_once('/')
                .is_some_and(|(_, name)| name == member)
        })
    }

    pub fn label(&self) -> String {
        plain_text(
            self.text("Label")
                .or(attribute(self.element, "label"))
                .unwrap_or_default(),
            120,
        )
    }

    /// The label, and the shortest words that add to it.
    pub fn description(&self, limit: usize) -> String {
        let documented =
            children(self.element, "Documentation").flat_map(|node| children(node, "Summary"));
        let words = (self.text("Description").or(self.text("QuickInfo")))
            .or(attribute(self.element, "quickinfo"))
            .or(documented.filter_map(|summary| summary.text()).next())
            .or(self.text("LongDescription"));
        let (label, words) = (self.label(), plain_text(words.unwrap_or_default(), limit));
        if words.to_lowercase().contains(&label.to_lowercase()) {
            words
        } else {
            sentences([label.as_str(), &words])
        }
    }

    fn text(&self, term: &str) -> Option<&'x str> {
        constant(self.term(term)?, "String")
    }
}

/// A constant is written as an attribute, or as an element of the same name.
fn constant<'x>(node: Node<'x>, kind: &'static str) -> Option<&'x str> {
    node.attribute(kind)
        .or_else(|| children(node, kind).next()?.text())
        .map(str::trim)
}
