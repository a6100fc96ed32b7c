//! The schema as the runtime needs it, to check and write the `fields` that a call asks for.

use apollo_compiler::ast::FieldDefinition;
use tenon_bundle::graphql::{FieldAccess, ResultField, ResultType, ResultTypes};

use super::{
    GraphqlReader,
    selection::{is_safe_unbidden, needs_nothing, reports_errors, type_of},
};

/// Servers refuse a connection that is given no size. Its `pageInfo` says if there is more.
const NESTED_PAGE: &str = "(first: 50)";

/// What a page that is no Relay connection calls its rows.
const ROWS: [&str; 8] = [
    "items", "nodes", "data", "results", "records", "rows", "content", "list",
];
/// What a page calls the object that says where it stands.
const POSITIONS: [&str; 4] = ["pageInfo", "paginatorInfo", "pagination", "meta"];
/// What a payload calls its verdict, besides its errors.
const VERDICTS: [&str; 3] = ["success", "ok", "error"];
/// What an error among a union's members says of itself.
const REASONS: [&str; 2] = ["errorCode", "message"];

impl GraphqlReader<'_> {
    pub(super) fn result_types(&self) -> ResultTypes {
        let mut types = ResultTypes::new();
        for (name, kind) in &self.source.schema.types {
            if !kind.is_leaf() && !kind.is_input_object() && !kind.is_built_in() {
                types.insert(name.to_string(), self.result_type(name));
            }
        }
        types
    }

    fn result_type(&self, name: &str) -> ResultType {
        let mut kind = ResultType::default();
        let mut fields = self.source.fields_of(name);
        fields.retain(|field| self.source.schema.is_output_type(&field.ty));
        for field in &fields {
            kind.fields
                .insert(field.name.to_string(), self.result_field(field));
        }
        for member in self.selections.possible_types(name) {
            kind.members.push(member.to_string());
            for reason in REASONS {
                if !self.selections.has_id(member) && self.source.field(member, reason).is_some() {
                    kind.always.push(format!("{member}.{reason}"));
                }
            }
        }
        if let Some(connection) = self.selections.connection(name) {
            let rows = connection.items().split("[].");
            kind.rows = rows.map(str::to_owned).collect();
            kind.always = vec!["pageInfo.hasNextPage".into(), "pageInfo.endCursor".into()];
            kind.always
                .extend(connection.has_total.then(|| "totalCount".to_owned()));
        } else if !self.selections.has_id(name) {
            fields.retain(|field| is_safe_unbidden(field));
            self.describe_wrapper(&fields, &mut kind);
        }
        kind
    }

    /// A type with no id may be a page of a list, or a mutation's payload.
    fn describe_wrapper(&self, fields: &[&FieldDefinition], kind: &mut ResultType) {
        let is_leaf = |field| self.selections.is_leaf(field);
        let rows = fields.iter().find(|field| {
            field.ty.is_list() && !is_leaf(field) && ROWS.contains(&field.name.as_str())
        });
        kind.rows.extend(rows.map(|rows| rows.name.to_string()));
        for field in fields {
            let name = field.name.as_str();
            let places_the_page = rows.is_some() && (is_leaf(field) || POSITIONS.contains(&name));
            if places_the_page || reports_errors(field) || VERDICTS.contains(&name) {
                kind.always.push(name.to_owned());
            }
        }
    }

    fn result_field(&self, field: &FieldDefinition) -> ResultField {
        let access = if self.source.is_root(type_of(field)) {
            FieldAccess::Root
        } else if !needs_nothing(field) {
            FieldAccess::NeedsArguments
        } else if is_safe_unbidden(field) {
            FieldAccess::Open
        } else {
            FieldAccess::ByName
        };
        let needs_a_size = self.selections.connection(type_of(field)).is_some()
            && field
                .argument_by_name("first")
                .is_some_and(|first| first.default_value.is_none());
        ResultField {
            kind: field.ty.to_string(),
            arguments: if needs_a_size { NESTED_PAGE } else { "" }.to_owned(),
            access,
        }
    }
}
