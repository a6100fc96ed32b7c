//! A GraphQL document that comes with no schema, as an OpenAPI operation may carry one.

use apollo_compiler::{
    Name,
    ast::{self, OperationDefinition},
};
use tenon_bundle::Effect;

use crate::effect::effect;

/// The key of an OpenAPI operation that sends this document. Its body's fields are the variables.
pub const EXTENSION: &str = "x-graphql-document";

/// The fields that an operation selects at its top.
pub fn root_fields(operation: &OperationDefinition) -> impl Iterator<Item = &Name> {
    let fields = operation
        .selection_set
        .iter()
        .filter_map(|it| it.as_field());
    fields.map(|field| &field.name)
}

/// The strongest effect of what the document does. One that cannot be read may do anything.
pub fn effect_of(document: &str) -> Effect {
    let Ok(document) = ast::Document::parse(document, "") else {
        return Effect::Destructive;
    };
    let mut strongest = Effect::Read;
    for operation in document
        .definitions
        .iter()
        .filter_map(|it| it.as_operation_definition())
    {
        let method = if operation.operation_type.is_query() {
            "GET"
        } else {
            "POST"
        };
        let effects = root_fields(operation).map(|root| effect(Some(root), method, ""));
        strongest = effects.fold(strongest.max(effect(None, method, "")), Effect::max);
    }
    strongest
}
