//! The front end for GraphQL: a schema in SDL, or the result of introspection.
//!
//! The schema is not validated whole. Real ones use directives and scalars that only their server
//! defines, so a defect costs only the fields that it touches.

mod draft;
mod introspection;
mod operation;
mod result_types;
mod selection;
mod types;
mod written;

use apollo_compiler::{
    Schema, ast, diagnostic::ToCliReport, parser::SourceSpan, schema::ExtendedType,
};
pub use introspection::{QUERY as INTROSPECTION_QUERY, is_result as is_introspection_result};
pub use written::WrittenDocument;

use crate::{
    diagnostics::{Code, Diagnostic, Diagnostics, Place},
    ir::Api,
    source::{Document, Language, without_credentials},
};

/// The parser recurses, and no real schema or document nests near this.
const MAX_NESTING: usize = 64;

/// What reading one schema keeps between its operations.
struct GraphqlReader<'s> {
    types: types::GraphqlTypes<'s>,
    selections: selection::Selections<'s>,
    source: SchemaSource<'s>,
}

/// The schema, and the way back from its parts to the file.
#[derive(Clone, Copy)]
struct SchemaSource<'s> {
    schema: &'s Schema,
    spec: &'s Document,
    diagnostics: &'s Diagnostics,
}

/// The API that a schema describes, and the operations of the documents in `written`.
pub fn read(
    spec: &Document,
    written: &[WrittenDocument<'_>],
    diagnostics: &Diagnostics,
) -> Result<Api, Diagnostic> {
    let definitions = match spec.language {
        Language::Graphql => parse(spec)?,
        _ => introspection::definitions(spec)?,
    };
    let schema = build_schema(&definitions, spec, diagnostics);
    let source = SchemaSource {
        schema: &schema,
        spec,
        diagnostics,
    };
    let mut reader = GraphqlReader {
        types: types::GraphqlTypes::new(source),
        selections: selection::Selections::new(source),
        source,
    };
    let endpoint = spec.origin.graphql_endpoint();
    let mut api = Api {
        description: types::prose(&schema.schema_definition.description, 400),
        base_url: endpoint.as_ref().map(without_credentials),
        ..Api::default()
    };
    for (kind, root) in schema.schema_definition.iter_root_operations() {
        for field in source.fields_of(root) {
            let label = format!("{kind}.{}", field.name);
            api.add(label, reader.operation(kind, field), diagnostics);
        }
    }
    for document in written {
        api.written
            .insert(document.tool.to_owned(), reader.written(document));
    }
    api.descriptors = serde_json::to_vec(&reader.result_types())
        .map_err(|cause| Code::InvalidSchema.at(spec.start(), cause.to_string()))?;
    api.shapes = reader.types.finish();
    Ok(api)
}

/// The schema without its faulty parts, which are reported.
fn build_schema(definitions: &ast::Document, spec: &Document, diagnostics: &Diagnostics) -> Schema {
    let builder = Schema::builder()
        .adopt_orphan_extensions()
        .ignore_builtin_redefinitions();
    let faulty = match builder.add_ast(definitions).build() {
        Ok(schema) => return schema,
        Err(faulty) => faulty,
    };
    for fault in faulty.errors.iter() {
        let at = place(spec, fault.error.location());
        let fault = Code::InvalidSchema.at(at, fault.error.to_string());
        diagnostics.push(fault.hint("this part is left out; mend it in the schema"));
    }
    faulty.partial
}

fn parser() -> apollo_compiler::parser::Parser {
    apollo_compiler::parser::Parser::new().recursion_limit(MAX_NESTING)
}

/// Only the first syntax error is reported: the rest are usually its echoes.
fn parse(spec: &Document) -> Result<ast::Document, Diagnostic> {
    let faulty = match parser().parse_ast(&spec.text, "") {
        Ok(document) => return Ok(document),
        Err(faulty) => faulty,
    };
    let mut at = spec.start();
    let mut message = "not valid GraphQL".to_owned();
    if let Some(first) = faulty.errors.iter().next() {
        at = place(spec, first.error.location());
        let cause = first.error.to_string();
        message = format!("{message}: {}", cause.trim_start_matches("syntax error: "));
    }
    let fault = Code::Syntax.at(at, message);
    Err(fault.hint("mend the file here or just before, and try again"))
}

fn place(spec: &Document, location: Option<SourceSpan>) -> Place {
    spec.at(location.map_or(0, |span| span.offset()))
}

impl<'s> SchemaSource<'s> {
    fn place(self, location: Option<SourceSpan>) -> Place {
        place(self.spec, location)
    }

    /// The fields of an object or an interface; none for any other type.
    fn fields_of(self, name: &str) -> Vec<&'s ast::FieldDefinition> {
        let fields = match self.schema.types.get(name) {
            Some(ExtendedType::Object(object)) => &object.fields,
            Some(ExtendedType::Interface(interface)) => &interface.fields,
            _ => return Vec::new(),
        };
        fields.values().map(|field| &***field).collect()
    }

    fn field(self, owner: &str, name: &str) -> Option<&'s ast::FieldDefinition> {
        let field = self.schema.type_field(owner, name).ok()?;
        Some(field)
    }

    /// Whether the type's fields are operations.
    fn is_root(self, name: &str) -> bool {
        let mut roots = self.schema.schema_definition.iter_root_operations();
        roots.any(|(_, root)| root.name == name)
    }

    /// Whether the schema defines the type. If not, that is reported.
    fn defines(self, name: &ast::NamedType) -> bool {
        if self.schema.types.contains_key(name) {
            return true;
        }
        let message = format!("`{name}` is not defined");
        let hint = format!(
            "define it, for example as `scalar {name}`; until then it accepts any value and is not selected"
        );
        let fault = Code::UnknownType.at(self.place(name.location()), message);
        self.diagnostics.push(fault.hint(hint));
        false
    }
}
