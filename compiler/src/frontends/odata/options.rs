//! The query options that a read takes: `$filter`, `$top`, `$expand` and the rest.

use tenon_bundle::{Location, Parameter, Shape, Type};

use super::{
    OdataReader, annotations::Capability, model::OdataVersion, primitives::text,
    request::RequestDraft, resources::Resource,
};

const FILTER_V4: &str =
    "An OData 4 filter, such as: Price gt 10 and contains(Name,'O''Neil') and Day ge 2030-01-31";
const FILTER_V2: &str = "An OData 2 filter, such as: Price gt 10 and substringof('O''Neil',Name) \
    and Day ge datetime'2030-01-31T00:00:00'";

impl OdataReader<'_> {
    /// The options that choose among a collection's entities.
    pub(super) fn offer_list_options(&mut self, draft: &mut RequestDraft, resource: &Resource<'_>) {
        let said = &resource.annotations;
        let is_v4 = self.model.version == OdataVersion::V4;
        if said.allows(Capability::FILTER) {
            let filter = Parameter::new(Location::Query, "$filter");
            let words = if is_v4 { FILTER_V4 } else { FILTER_V2 };
            let required = said.states(Capability::FILTER_NEEDED) == Some(true);
            self.offer(draft, filter, text(words), required);
        }
        if said.allows(Capability::SORT) {
            self.offer_option(draft, "$orderby", text("Such as: Name asc,Price desc"));
        }
        if said.allows(Capability::TOP) {
            let words = "The most entities to return. Without it a server may send all.";
            self.offer_option(draft, "$top", integer(words));
        }
        if said.allows(Capability::SKIP) {
            self.offer_option(draft, "$skip", integer("How many entities to pass over."));
        }
        if said.allows(Capability::COUNT) {
            self.offer_count(draft);
        }
        if said.states(Capability::SEARCH).unwrap_or(is_v4) {
            let name = if is_v4 { "$search" } else { "search" };
            self.offer_option(draft, name, text("Words to search for."));
        }
    }

    fn offer_count(&mut self, draft: &mut RequestDraft) {
        let words = "Asks for `total`.";
        if self.model.version == OdataVersion::V4 {
            let flag = Shape::of_type(Type::Boolean).described(words);
            return self.offer_option(draft, "$count", flag);
        }
        let mut choice = text(words);
        choice.choices = vec!["allpages".into(), "none".into()];
        self.offer_option(draft, "$inlinecount", choice);
    }

    /// The options that choose what is returned of each entity.
    pub(super) fn offer_entity_options(
        &mut self,
        draft: &mut RequestDraft,
        resource: &Resource<'_>,
    ) {
        if resource.annotations.allows(Capability::SELECT) {
            let words = "The properties to return, joined by commas.";
            self.offer_option(draft, "$select", text(words));
        }
        let related = resource.property_names(true);
        if !related.is_empty() && resource.annotations.allows(Capability::EXPAND) {
            let words = format!("Related entities to include, joined by commas: {related}");
            self.offer_option(draft, "$expand", text(&words));
        }
    }

    fn offer_option(&mut self, draft: &mut RequestDraft, name: &str, shape: Shape) {
        self.offer(draft, Parameter::new(Location::Query, name), shape, false);
    }
}

fn integer(words: &str) -> Shape {
    Shape::of_type(Type::Integer).described(words)
}
