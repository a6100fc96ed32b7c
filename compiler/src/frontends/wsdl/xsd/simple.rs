//! Simple types: the built-in ones, and what restrictions say of them.

use serde_json::Value;
use tenon_bundle::{
    soap::{Content, Scalar, TypeId},
    text::is_among,
};

use super::{DefinedType, XsdTypes};
use crate::{frontends::wsdl::xml::Element, prose::sentences};

/// Built-in types that are plain text to JSON.
const TEXTS: &str = "string normalizedString token language Name NCName NMTOKEN NMTOKENS ID IDREF \
    IDREFS ENTITY ENTITIES QName NOTATION anyURI hexBinary date dateTime dateTimeStamp time \
    duration dayTimeDuration yearMonthDuration gYear gYearMonth gMonth gMonthDay gDay \
    anySimpleType timeInstant";

/// JavaScript clients round a bound past this.
const MAX_BOUND: f64 = 9e15;

pub fn is_built_in(name: &str) -> bool {
    matches!(name, "anyType" | "ur-type" | "Array" | "Struct")
        || Scalar::of_built_in(name) != Scalar::String
        || is_among(TEXTS, name)
}

pub fn built_in(name: &str) -> DefinedType {
    let mut definition = DefinedType::holding(match name {
        "anyType" | "ur-type" | "Struct" | "Map" => Content::Any,
        "Array" => Content::Array(TypeId::ANY),
        _ => Content::Text(Scalar::of_built_in(name)),
    });
    if name == "Map" {
        definition.description = "An object with any keys.".to_owned();
    }
    let format = match name {
        "date" | "time" | "duration" => name,
        "dateTime" | "dateTimeStamp" => "date-time",
        _ => return definition,
    };
    definition.keywords.insert("format".into(), format.into());
    definition
}

impl<'x> XsdTypes<'x> {
    pub(super) fn simple_type(&mut self, node: Element<'x>) -> DefinedType {
        if let Some(restriction) = node.child("restriction") {
            let mut definition = self.inherited(restriction);
            restrict(&mut definition, restriction);
            return definition;
        }
        // A union or a list: either is text that only the server can judge.
        let mut definition = DefinedType::holding(Content::Text(Scalar::String));
        if let Some(list) = node.child("list") {
            let words: Vec<_> = list.descendants().filter_map(enumerated).collect();
            definition.description = match words.as_slice() {
                [] => "Values with spaces between them.".to_owned(),
                _ => format!("Any of these, with spaces between: {}.", words.join(" ")),
            };
        }
        definition
    }
}

fn enumerated(facet: Element<'_>) -> Option<&str> {
    facet
        .verbatim("value")
        .filter(|_| facet.tag() == "enumeration")
}

/// Applies the facets of `restriction`.
fn restrict(definition: &mut DefinedType, restriction: Element<'_>) {
    let Content::Text(scalar) = definition.xml.content else {
        return;
    };
    let words = restriction.children().filter_map(enumerated);
    let words: indexmap::IndexSet<&str> = words.collect();
    if !words.is_empty() {
        definition.choices = words.iter().map(|word| scalar.read(word)).collect();
    }
    let is_text = scalar == Scalar::String;
    for facet in restriction.children() {
        let value = facet.get("value").unwrap_or_default();
        let keyword = match facet.tag() {
            // Servers take shorter values than `length` says, as Salesforce does for its ids.
            "maxLength" | "length" if is_text && value.parse::<u32>().is_ok() => "maxLength",
            "minInclusive" if !is_text => "minimum",
            "maxInclusive" if !is_text => "maximum",
            "minExclusive" if !is_text => "exclusiveMinimum",
            "maxExclusive" if !is_text => "exclusiveMaximum",
            // XML Schema's patterns are a dialect of their own, so they only advise.
            "pattern" => {
                let advice = format!("Pattern: {value}");
                definition.description = sentences([definition.description.as_str(), &advice]);
                continue;
            }
            _ => continue,
        };
        let bound: Value = Scalar::Decimal.read(value);
        if bound.as_f64().is_some_and(|size| size.abs() < MAX_BOUND) {
            definition.keywords.insert(keyword.into(), bound);
        }
    }
}
