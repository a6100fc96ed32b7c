//! A document that connector.yaml gives a tool, checked against the schema.

use apollo_compiler::{
    ExecutableDocument, Node, ast,
    executable::{self, SelectionSet},
    validation::{DiagnosticList, Valid, WithErrors},
};
use indexmap::IndexMap;
use tenon_bundle::{Shape, ShapeId};

use super::{Reader, operation::Call, types};
use crate::{
    diagnostics::{Code, Place},
    ir::Operation,
    prose::sentences,
};

/// Fragments can multiply. Past these, the reply's shape is simply unknown.
const MAX_DESCRIBED_FIELDS: usize = 5000;
const MAX_DESCRIBED_DEPTH: usize = 24;

pub struct WrittenDocument<'a> {
    pub tool: &'a str,
    pub text: &'a str,
    pub place: Place,
}

impl Reader<'_> {
    /// Nothing if the document is invalid, which is reported.
    pub(super) fn written(&mut self, written: &WrittenDocument<'_>) -> Option<Operation> {
        let schema = Valid::assume_valid_ref(self.source.schema);
        let parsed = super::parser().parse_executable(schema, written.text, "");
        let report = |faulty: WithErrors<_>| self.report(&faulty.errors, written.place);
        let document = parsed
            .map_err(report)
            .ok()?
            .validate(schema)
            .map_err(report)
            .ok()?;
        let operation = document
            .operations
            .get(None)
            .ok()
            .filter(|operation| !operation.is_subscription());
        let operation = self.source.diagnostics.ok(operation.ok_or_else(|| {
            Code::InvalidDocument
                .at(
                    written.place,
                    "a document must hold exactly one query or mutation",
                )
                .hint("give each operation a tool of its own; a subscription cannot be a tool")
        }))?;
        let roots: Vec<_> = operation.root_fields(&document).collect();
        let words: Vec<_> = roots
            .iter()
            .map(|root| types::prose(&root.definition.description, 1000))
            .collect();
        let call = Call {
            kind: operation.operation_type,
            document: document.serialize().no_indent().to_string(),
            variables: (operation.variables.iter())
                .map(|variable| {
                    self.types
                        .argument(&as_argument(variable, operation, &document))
                })
                .collect(),
            data: self.shape_of(&[&operation.selection_set], &document, 0, &mut {
                MAX_DESCRIBED_FIELDS
            }),
            roots: roots.iter().map(|root| root.name.to_string()).collect(),
        };
        Some(self.lower(
            call,
            "data",
            sentences(words.iter().map(String::as_str)),
            written.place,
        ))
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
        let mut by_key: IndexMap<_, (&Node<executable::Field>, Vec<_>)> = IndexMap::new();
        for field in sets.iter().flat_map(|set| set.root_fields(document)) {
            by_key
                .entry(field.response_key())
                .or_insert((field, Vec::new()))
                .1
                .push(&field.selection_set);
            *budget = budget.saturating_sub(1);
        }
        let fields = by_key.into_iter().map(|(key, (field, sets))| {
            let inner = match field.selection_set.is_empty() {
                true => self
                    .types
                    .graph
                    .named(field.ty().inner_named_type().clone()),
                false => self.shape_of(&sets, document, depth + 1, budget),
            };
            self.types.selected(key, &field.definition, inner)
        });
        let object = Shape::object(fields.collect());
        self.types.graph.add(object)
    }
}

/// A variable has no words of its own, so it borrows those of an argument that it is passed to.
fn as_argument(
    variable: &ast::VariableDefinition,
    operation: &executable::Operation,
    document: &ExecutableDocument,
) -> ast::InputValueDefinition {
    let description = operation.all_fields(document).find_map(|field| {
        let given = field
            .arguments
            .iter()
            .find(|given| given.value.as_variable() == Some(&variable.name))?;
        field
            .definition
            .argument_by_name(&given.name)?
            .description
            .clone()
    });
    ast::InputValueDefinition {
        description,
        name: variable.name.clone(),
        ty: variable.ty.clone(),
        default_value: variable.default_value.clone(),
        directives: ast::DirectiveList::new(),
    }
}
