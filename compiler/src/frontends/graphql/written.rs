//! A document that connector.yaml gives a tool, checked against the schema.

use apollo_compiler::{
    ExecutableDocument, ast,
    executable::{self, SelectionSet},
    validation::{DiagnosticList, Valid},
};
use indexmap::IndexMap;
use tenon_bundle::{GraphqlRequest, Shape, ShapeId};

use super::{GraphqlReader, operation::GraphqlCall, types};
use crate::{
    diagnostics::{Code, Place},
    ir::Operation,
    prose::sentences,
};

/// Fragments can multiply. Past these, the reply's shape is simply unknown.
const MAX_DESCRIBED_FIELDS: usize = 5000;
const MAX_DESCRIBED_DEPTH: usize = 24;

/// A tool's own `document`.
pub struct WrittenDocument<'a> {
    /// The tool's name.
    pub tool: &'a str,
    /// The GraphQL.
    pub text: &'a str,
    /// Where connector.yaml holds it.
    pub place: Place,
}

impl GraphqlReader<'_> {
    /// Nothing if the document is invalid, which is reported.
    pub(super) fn written(&mut self, written: &WrittenDocument<'_>) -> Option<Operation> {
        let document = match self.validated(written.text) {
            Ok(document) => document,
            Err(faults) => {
                self.report(&faults, written.place);
                return None;
            }
        };
        let operation = match document.operations.get(None) {
            Ok(operation) if !operation.is_subscription() => operation,
            _ => {
                let message = "a document must hold exactly one query or mutation";
                let hint = "give each operation a tool of its own; a subscription cannot be a tool";
                let fault = Code::InvalidDocument.at(written.place, message);
                self.source.diagnostics.push(fault.hint(hint));
                return None;
            }
        };
        let mut roots = Vec::new();
        let mut description = String::new();
        for root in operation.root_fields(&document) {
            roots.push(root.name.to_string());
            let words = types::prose(&root.definition.description, 1000);
            description = sentences([description.as_str(), &words]);
        }
        let mut variables = Vec::new();
        for variable in &operation.variables {
            let argument = as_argument(variable, operation, &document);
            variables.push(self.types.argument(&argument));
        }
        let mut budget = MAX_DESCRIBED_FIELDS;
        let call = GraphqlCall {
            kind: operation.operation_type,
            request: GraphqlRequest {
                path: String::new(),
                document: document.serialize().no_indent().to_string(),
                choice: None,
            },
            data: self.shape_of(&[&operation.selection_set], &document, 0, &mut budget),
            variables,
            roots,
        };
        Some(self.lower(call, "data", description, written.place))
    }

    fn validated(&self, text: &str) -> Result<Valid<ExecutableDocument>, DiagnosticList> {
        let schema = Valid::assume_valid_ref(self.source.schema);
        match super::parser().parse_executable(schema, text, "") {
            Ok(document) => document.validate(schema).map_err(|faulty| faulty.errors),
            Err(faulty) => Err(faulty.errors),
        }
    }

    fn report(&self, faults: &DiagnosticList, place: Place) {
        for fault in faults.iter() {
            let line = fault
                .line_column_range()
                .map_or(1, |range| range.start.line);
            let fault = Code::InvalidDocument.at(
                place,
                format!("line {line} of the document: {}", fault.error),
            );
            self.source
                .diagnostics
                .push(fault.hint("mend the document so that it fits the schema"));
        }
    }

    /// The object that `sets` select together.
    fn shape_of(
        &mut self,
        sets: &[&SelectionSet],
        document: &ExecutableDocument,
        depth: usize,
        budget: &mut usize,
    ) -> ShapeId {
        if *budget == 0 || depth > MAX_DESCRIBED_DEPTH {
            return ShapeId::ANYTHING;
        }
        // Selections that share a key are one field, with all their subfields.
        let mut by_key: IndexMap<_, Vec<&executable::Field>> = IndexMap::new();
        for set in sets {
            for field in set.root_fields(document) {
                by_key.entry(field.response_key()).or_default().push(field);
                *budget = budget.saturating_sub(1);
            }
        }
        let mut fields = Vec::new();
        for (key, merged) in by_key {
            let field = merged[0];
            let inner = if field.selection_set.is_empty() {
                let name = field.ty().inner_named_type();
                self.types.graph.named(name.clone())
            } else {
                let sets: Vec<_> = merged.iter().map(|one| &one.selection_set).collect();
                self.shape_of(&sets, document, depth + 1, budget)
            };
            fields.push(self.types.selected(key, &field.definition, inner));
        }
        self.types.graph.add(Shape::object(fields))
    }
}

/// A variable has no words of its own, so it borrows those of an argument that it is passed to.
fn as_argument(
    variable: &ast::VariableDefinition,
    operation: &executable::Operation,
    document: &ExecutableDocument,
) -> ast::InputValueDefinition {
    let mut description = None;
    for field in operation.all_fields(document) {
        for given in &field.arguments {
            if description.is_none()
                && given.value.as_variable() == Some(&variable.name)
                && let Some(argument) = field.definition.argument_by_name(&given.name)
            {
                description.clone_from(&argument.description);
            }
        }
    }
    ast::InputValueDefinition {
        description,
        name: variable.name.clone(),
        ty: variable.ty.clone(),
        default_value: variable.default_value.clone(),
        directives: ast::DirectiveList::new(),
    }
}
