//! Entity sets, singletons and the collections inside them: list, get, create, update and delete.

use std::rc::Rc;

use super::{
    OdataReader,
    annotations::{Annotations, Capability},
    model::{OdataVersion, Structure, TypeName, XmlNode, name_of},
    request::{Naming, RequestDraft, is_identifier},
    shapes::PropertyView,
};
use crate::prose::sentences;

/// Bytes of property names in one description; clients cut descriptions at 2 KB.
const MAX_NAMES_BYTES: usize = 1400;

/// Entities that have an address.
pub struct Resource<'x> {
    /// `Orders`, or `Orders Lines` for a collection inside each order.
    pub name: String,
    /// The entity set that it is, or is in.
    pub tag: &'x str,
    pub address: RequestDraft,
    /// The address of one entity: for a collection, `address` with a key.
    entity: RequestDraft,
    pub kind: TypeName,
    pub structure: Rc<Structure<'x>>,
    pub annotations: Annotations<'x>,
    node: XmlNode<'x>,
}

impl<'x> Resource<'x> {
    pub fn has_etag(&self) -> bool {
        let properties = &self.structure.properties;
        self.annotations.term("OptimisticConcurrency").is_some()
            || properties
                .iter()
                .any(|property| property.node.attribute("ConcurrencyMode") == Some("Fixed"))
    }

    /// The type of one entity.
    fn one(&self) -> TypeName {
        TypeName {
            is_list: false,
            ..self.kind.clone()
        }
    }

    fn naming(&self, verb: &str, summary: &str, details: &str) -> Naming<'x> {
        let mut label = self.annotations.label();
        if label.is_empty() {
            label = self.structure.annotations.label();
        }
        let subject = match label.is_empty() {
            true => self.name.clone(),
            false => format!("{label} ({})", self.name),
        };
        let mut words = self.annotations.description(400);
        if words.is_empty() || words == label {
            words = self.structure.annotations.description(400);
        }
        if words == label {
            words.clear();
        }
        Naming {
            name: format!("{verb} {}", self.name),
            summary: format!("{summary} {subject}"),
            details: sentences([words.as_str(), details]),
            id: None,
            tag: self.tag,
            node: self.node,
        }
    }

    /// The names of the navigation properties, or of the others, as many as fit.
    pub fn property_names(&self, navigation: bool) -> String {
        let mut names = Vec::new();
        let mut bytes = 0;
        for property in &self.structure.properties {
            if property.is_navigation() != navigation {
                continue;
            }
            bytes += property.name.len() + 2;
            if bytes > MAX_NAMES_BYTES {
                names.push("…");
                break;
            }
            names.push(property.name);
        }
        names.join(", ")
    }

    /// `Get an entity in` for a collection, and `Get` for a singleton.
    fn on_one(&self, verb: &str) -> String {
        match self.kind.is_list {
            true => format!("{verb} an entity in"),
            false => verb.to_owned(),
        }
    }
}

impl<'x> OdataReader<'x> {
    pub(super) fn entity_set(&mut self, node: XmlNode<'x>) {
        let name = name_of(node);
        let kind = self.model.entities_in(node);
        let Some(set) = self.resource(node, name.to_owned(), name, &RequestDraft::default(), kind)
        else {
            return;
        };
        for property in &set.structure.properties {
            if property.is_contained() {
                let inner = format!("{name} {}", property.name);
                self.resource(
                    property.node,
                    inner,
                    name,
                    &set.entity,
                    property.kind.clone(),
                );
            }
        }
    }

    /// Adds the operations of what `node` names under `parent`. Gives it, if its entities have addresses.
    fn resource(
        &mut self,
        node: XmlNode<'x>,
        name: String,
        tag: &'x str,
        parent: &RequestDraft,
        kind: TypeName,
    ) -> Option<Resource<'x>> {
        let address = RequestDraft {
            path: format!("{}/{}", parent.path, name_of(node)),
            ..parent.clone()
        };
        let structure = self.model.structure(&kind.name);
        let Some(structure) = structure.filter(|_| is_identifier(name_of(node))) else {
            let cause = format!(
                "its name is not valid, or its type `{}` is not defined",
                kind.name
            );
            self.skip(format!("GET {}", address.path), node, &cause);
            return None;
        };
        let mut resource = Resource {
            entity: address.clone(),
            annotations: self.model.annotations(node),
            name,
            tag,
            address,
            kind,
            structure,
            node,
        };
        if resource.kind.is_list {
            self.collection_operations(&resource);
            self.bound_calls(&resource, &resource.address, true);
            let Some(entity) = self.keyed_address(&resource) else {
                let label = format!("GET {}(KEY)", resource.address.path);
                self.skip(label, node, "its type has no key that a URL can hold");
                return None;
            };
            resource.entity = entity;
        }
        self.add_get(&resource);
        self.add_update(&resource);
        self.add_delete(&resource);
        self.bound_calls(&resource, &resource.entity, false);
        Some(resource)
    }

    /// `Orders(1)`, or `Lines(Order=1,Line=2)`.
    fn keyed_address(&mut self, resource: &Resource<'_>) -> Option<RequestDraft> {
        let Structure {
            keys, properties, ..
        } = &*resource.structure;
        if keys.is_empty() || !keys.iter().copied().all(is_identifier) {
            return None;
        }
        let mut address = resource.address.clone();
        let mut parts = Vec::new();
        for key in keys {
            let property = properties.iter().find(|property| property.name == *key)?;
            let literal = self.shapes.literal(property)?;
            let literal = address.take_in_path(key, name_of(resource.node), literal);
            parts.push(match keys.len() {
                1 => literal,
                _ => format!("{key}={literal}"),
            });
        }
        address.path += &format!("({})", parts.join(","));
        Some(address)
    }

    fn collection_operations(&mut self, resource: &Resource<'_>) {
        if resource.annotations.allows(Capability::READ) {
            let mut draft = RequestDraft {
                gives: Some(resource.kind.clone()),
                ..resource.address.clone()
            };
            self.offer_list_options(&mut draft, resource);
            self.offer_entity_options(&mut draft, resource);
            let details = format!("Properties: {}", resource.property_names(false));
            self.add("GET", draft, resource.naming("list", "List", &details));
        }
        if resource.annotations.allows(Capability::INSERT) {
            let draft = RequestDraft {
                body: Some(self.shapes.of(&resource.one(), PropertyView::Create)),
                gives: Some(resource.one()),
                ..resource.address.clone()
            };
            let naming = resource.naming("create", "Create an entity in", "");
            self.add("POST", draft, naming);
        }
    }

    fn add_get(&mut self, resource: &Resource<'_>) {
        let said = &resource.annotations;
        // SAP's `addressable` is about the list alone.
        let is_readable = self.model.version < OdataVersion::V4 || said.allows(Capability::READ);
        if !is_readable || !said.allows(Capability::READ_BY_KEY) {
            return;
        }
        let mut draft = resource.entity.clone();
        draft.gives = Some(resource.one());
        self.offer_entity_options(&mut draft, resource);
        let naming = resource.naming("get", &resource.on_one("Get"), "");
        self.add("GET", draft, naming);
    }

    fn add_update(&mut self, resource: &Resource<'_>) {
        let structure = &resource.structure;
        let changes =
            |property| structure.shows(property, PropertyView::Update) && !property.is_navigation();
        if !resource.annotations.allows(Capability::UPDATE)
            || !structure.properties.iter().any(changes)
        {
            return;
        }
        // Version 2 has MERGE for this, but SAP takes PATCH too, and so do more proxies.
        let merges = self.model.version == OdataVersion::V2 && !self.model.is_sap;
        // In version 4, an update with no `If-Match` may create the entity (Protocol, 11.4.4).
        let may_insert =
            self.model.version == OdataVersion::V4 && resource.kind.is_list && !resource.has_etag();
        let mut draft = resource.entity.clone();
        self.offer_etag(&mut draft, resource.has_etag(), may_insert.then_some("*"));
        draft.body = Some(self.shapes.of(&resource.one(), PropertyView::Update));
        let details = "Only the properties given change.";
        let naming = resource.naming("update", &resource.on_one("Update"), details);
        self.add(if merges { "MERGE" } else { "PATCH" }, draft, naming);
    }

    fn add_delete(&mut self, resource: &Resource<'_>) {
        if !resource.kind.is_list || !resource.annotations.allows(Capability::DELETE) {
            return;
        }
        let mut draft = resource.entity.clone();
        self.offer_etag(&mut draft, resource.has_etag(), None);
        let naming = resource.naming("delete", "Delete an entity in", "");
        self.add("DELETE", draft, naming);
    }
}
