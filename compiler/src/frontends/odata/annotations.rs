//! What a service says about an element: vocabulary terms, and SAP's attributes from before those.

use super::model::{XmlNode, attribute, children};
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
    element: XmlNode<'x>,
    terms: Vec<XmlNode<'x>>,
}

impl<'x> Annotations<'x> {
    pub fn new(element: XmlNode<'x>, external: &[XmlNode<'x>]) -> Self {
        let mut terms = Vec::new();
        for holder in external.iter().chain([&element]) {
            terms.extend(children(*holder, "Annotation"));
        }
        terms.retain(|term| !term.has_attribute("Qualifier"));
        Self { element, terms }
    }

    /// Each service picks its own aliases for the vocabularies, so a term goes by its last part.
    pub fn term(&self, name: &str) -> Option<XmlNode<'x>> {
        for term in &self.terms {
            let qualified = term.attribute("Term").unwrap_or_default();
            if qualified.rsplit('.').next() == Some(name) {
                return Some(*term);
            }
        }
        None
    }

    fn record_field(&self, term: &str, property: &str) -> Option<XmlNode<'x>> {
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
        if let Some(term) = self.term(term)
            && let Some(value) = constant(term, "EnumMember")
            && let Some((_, name)) = value.split_once('/')
        {
            return name == member;
        }
        false
    }

    pub fn label(&self) -> String {
        let label = self.text("Label").or(attribute(self.element, "label"));
        plain_text(label.unwrap_or_default(), 120)
    }

    /// The label, and the shortest words that add to it.
    pub fn description(&self, limit: usize) -> String {
        let sources = [
            self.text("Description"),
            self.text("QuickInfo"),
            attribute(self.element, "quickinfo"),
            self.summary(),
            self.text("LongDescription"),
        ];
        let words = sources.into_iter().flatten().next().unwrap_or_default();
        let words = plain_text(words, limit);
        let label = self.label();
        if words.to_lowercase().contains(&label.to_lowercase()) {
            words
        } else {
            sentences([label.as_str(), &words])
        }
    }

    /// How versions before 4 document an element.
    fn summary(&self) -> Option<&'x str> {
        let documentation = children(self.element, "Documentation").next()?;
        children(documentation, "Summary").next()?.text()
    }

    fn text(&self, term: &str) -> Option<&'x str> {
        constant(self.term(term)?, "String")
    }
}

/// A constant is written as an attribute, or as an element of the same name.
fn constant<'x>(node: XmlNode<'x>, kind: &'static str) -> Option<&'x str> {
    node.attribute(kind)
        .or_else(|| children(node, kind).next()?.text())
        .map(str::trim)
}
