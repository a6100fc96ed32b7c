//! Entity sets, singletons and the collections inside them: list, get, create, update and delete.

use std::rc::Rc;

use tenon_bundle::{Location, Parameter, Shape, Type};

use super::{
    Reader,
    annotations::{Annotations, Capability},
    model::{Node, Structure, TypeName, Version, name_of},
    request::{Draft, Naming, is_identifier},
    shapes::View,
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
    pub address: Draft,
    pub kind: TypeName,
    pub structure: Rc<Structure<'x>>,
    annotations: Annotations<'x>,
    node: Node<'x>,
}

impl<'x> Resource<'x> {
    pub fn has_etag(&self) -> bool {
        let properties = &self.structure.properties;
        self.annotations.term("OptimisticConcurrency").is_some()
            || properties
                .iter()
                .any(|property| property.node.attribute("ConcurrencyMode") == Some("Fixed"))
    }

    fn one(&self) -> Option<TypeName> {
        Some(TypeName {
            is_list: false,
            ..self.kind.clone()
        })
    }

    fn naming(&self, verb: &str, summary: &str, details: &str) -> Naming<'x> {
        let (own, of_type) = (&self.annotations, &self.structure.annotations);
        let label = [own.label(), of_type.label()]
            .into_iter()
            .find(|label| !label.is_empty());
        let subject = label.as_ref().map_or(self.name.clone(), |label| {
            format!("{label} ({})", self.name)
        });
        let words = [own.description(400), of_type.description(400)];
        let words = words
            .iter()
            .find(|words| !words.is_empty() && Some(*words) != label.as_ref());
        Naming {
            name: format!("{verb} {}", self.name),
            summary: format!("{summary} {subject}"),
            details: sentences([words.map_or("", String::as_str), details]),
            id: None,
            tag: self.tag,
            node: self.node,
        }
    }

    fn property_names(&self, navigation: bool) -> String {
        let mut room = MAX_NAMES_BYTES;
        let properties = self
            .structure
            .properties
            .iter()
            .filter(|one| one.is_navigation() == navigation);
        let mut names: Vec<_> = properties.map(|property| property.name).collect();
        let fitting = names.iter().take_while(|name| {
            room.checked_sub(name.len() + 2)
                .map(|left| room = left)
                .is_some()
        });
        let fitting = fitting.count();
        if fitting < names.len() {
            names.splice(fitting.., ["…"]);
        }
        names.join(", ")
    }
}

impl<'x> Reader<'x> {
    pub(super) fn entity_set(&mut self, node: Node<'x>) {
        let (name, kind) = (name_of(node), self.model.entities_in(node));
        let Some((set, entity)) =
            self.resource(node, name.to_owned(), name, &Draft::default(), kind)
        else {
            return;
        };
        let inside = set
            .structure
            .properties
            .iter()
            .filter(|property| property.is_contained());
        for property in inside {
            self.resource(
                property.node,
                format!("{name} {}", property.name),
                name,
                &entity,
                property.kind.clone(),
            );
        }
    }

    /// Adds the operations of what `node` names under `parent`. Gives it, and one entity's address.
    fn resource(
        &mut self,
        node: Node<'x>,
        name: String,
        tag: &'x str,
        parent: &Draft,
        kind: TypeName,
    ) -> Option<(Resource<'x>, Draft)> {
        let address = Draft {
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
        let resource = Resource {
            annotations: self.model.annotations(node),
            name,
            tag,
            address,
            kind,
            structure,
            node,
        };
        let mut entity = resource.address.clone();
        if resource.kind.is_list {
            self.collection_operations(&resource);
            self.bound_calls(&resource, &resource.address, true);
            if self.add_key(&mut entity, &resource).is_none() {
                self.skip(
                    format!("GET {}(KEY)", entity.path),
                    node,
                    "its type has no key that a URL can hold",
                );
                return None;
            }
        }
        self.entity_operations(&resource, &entity);
        self.bound_calls(&resource, &entity, false);
        Some((resource, entity))
    }

    fn add_key(&mut self, address: &mut Draft, resource: &Resource<'_>) -> Option<()> {
        let Structure {
            keys, properties, ..
        } = &*resource.structure;
        let parts = keys.iter().map(|key| {
            let property = properties
                .iter()
                .find(|property| property.name == *key && is_identifier(key))?;
            let literal =
                address.take_in_path(key, name_of(resource.node), self.shapes.literal(property)?);
            Some(if keys.len() == 1 {
                literal
            } else {
                format!("{key}={literal}")
            })
        });
        let parts = parts
            .collect::<Option<Vec<_>>>()
            .filter(|parts| !parts.is_empty())?;
        address.path += &format!("({})", parts.join(","));
        Some(())
    }

    fn collection_operations(&mut self, resource: &Resource<'_>) {
        if resource.annotations.allows(Capability::READ) {
            let mut draft = Draft {
                gives: Some(resource.kind.clone()),
                ..resource.address.clone()
            };
            self.offer_list_options(&mut draft, resource);
            self.offer_entity_options(&mut draft, resource);
            let details = format!("Properties: {}", resource.property_names(false));
            self.add("GET", draft, resource.naming("list", "List", &details));
        }
        if resource.annotations.allows(Capability::INSERT) {
            let body = resource
                .one()
                .map(|kind| self.shapes.of(&kind, View::Create));
            let draft = Draft {
                body,
                gives: resource.one(),
                ..resource.address.clone()
            };
            self.add(
                "POST",
                draft,
                resource.naming("create", "Create an entity in", ""),
            );
        }
    }

    fn entity_operations(&mut self, resource: &Resource<'_>, entity: &Draft) {
        let (said, structure) = (&resource.annotations, &resource.structure);
        let one_of = |verb: &str| {
            if resource.kind.is_list {
                format!("{verb} an entity in")
            } else {
                verb.to_owned()
            }
        };
        // SAP's `addressable` is about the list alone.
        if said.allows(Capability::READ_BY_KEY)
            && (self.model.version < Version::V4 || said.allows(Capability::READ))
        {
            let mut draft = Draft {
                gives: resource.one(),
                ..entity.clone()
            };
            self.offer_entity_options(&mut draft, resource);
            self.add("GET", draft, resource.naming("get", &one_of("Get"), ""));
        }
        let mut guarded = entity.clone();
        self.offer_etag(&mut guarded, resource.has_etag());
        let changes =
            |property| structure.shows(property, View::Update) && !property.is_navigation();
        if said.allows(Capability::UPDATE) && structure.properties.iter().any(changes) {
            // Version 2 has MERGE for this, but SAP takes PATCH too, and so do more proxies.
            let method = if self.model.version == Version::V2 && !self.model.is_sap {
                "MERGE"
            } else {
                "PATCH"
            };
            let draft = Draft {
                body: resource
                    .one()
                    .map(|kind| self.shapes.of(&kind, View::Update)),
                ..guarded.clone()
            };
            self.add(
                method,
                draft,
                resource.naming(
                    "update",
                    &one_of("Update"),
                    "Only the properties given change.",
                ),
            );
        }
        if resource.kind.is_list && said.allows(Capability::DELETE) {
            self.add(
                "DELETE",
                guarded,
                resource.naming("delete", "Delete an entity in", ""),
            );
        }
    }

    fn offer_list_options(&mut self, draft: &mut Draft, resource: &Resource<'_>) {
        let (said, is_v4) = (&resource.annotations, self.model.version == Version::V4);
        let text = |words: &str| Shape::of_type(Type::String).described(words);
        let count = |words: &str| Shape::of_type(Type::Integer).described(words);
        let (filter, total) = if is_v4 {
            let filter = "An OData 4 filter, such as: Price gt 10 and contains(Name,'O''Neil') and Day ge 2030-01-31";
            (filter, ("$count", Shape::of_type(Type::Boolean)))
        } else {
            let filter = "An OData 2 filter, such as: Price gt 10 and substringof('O''Neil',Name) and Day ge datetime'2030-01-31T00:00:00'";
            (
                filter,
                (
                    "$inlinecount",
                    Shape {
                        choices: vec!["allpages".into(), "none".into()],
                        ..text("")
                    },
                ),
            )
        };
        let options = [
            (Capability::FILTER, "$filter", text(filter)),
            (
                Capability::SORT,
                "$orderby",
                text("Such as: Name asc,Price desc"),
            ),
            (
                Capability::TOP,
                "$top",
                count("The most entities to return. Without it a server may send all."),
            ),
            (
                Capability::SKIP,
                "$skip",
                count("How many entities to pass over."),
            ),
            (
                Capability::COUNT,
                total.0,
                total.1.described("Asks for `total`."),
            ),
        ];
        for (_, name, shape) in options
            .into_iter()
            .filter(|(capability, ..)| said.allows(*capability))
        {
            let required =
                name == "$filter" && said.states(Capability::FILTER_NEEDED) == Some(true);
            self.offer(
                draft,
                Parameter::new(Location::Query, name),
                shape,
                required,
            );
        }
        if said.states(Capability::SEARCH).unwrap_or(is_v4) {
            let search = Parameter::new(Location::Query, if is_v4 { "$search" } else { "search" });
            self.offer(draft, search, text("Words to search for."), false);
        }
    }

    fn offer_entity_options(&mut self, draft: &mut Draft, resource: &Resource<'_>) {
        let related = resource.property_names(true);
        let expand = format!("Related entities to include, joined by commas: {related}");
        let options = [
            (
                Capability::SELECT,
                "$select",
                Some("The properties to return, joined by commas."),
            ),
            (
                Capability::EXPAND,
                "$expand",
                (!related.is_empty()).then_some(expand.as_str()),
            ),
        ];
        for (capability, name, words) in options {
            if let Some(words) = words.filter(|_| resource.annotations.allows(capability)) {
                let shape = Shape::of_type(Type::String).described(words);
                self.offer(draft, Parameter::new(Location::Query, name), shape, false);
            }
        }
    }
}
