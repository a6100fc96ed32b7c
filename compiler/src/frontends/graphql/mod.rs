//! The front end for GraphQL: a schema in SDL, or the result of introspection.
//!
//! The schema is not validated whole. Real ones use directives and scalars that only their server
//! defines, so a defect costs only the fields that it touches.

mod introspection;
mod operation;
mod selection;
mod types;
mod written;

use apollo_compiler::{Schema, ast, diagnostic::ToCliReport, parser::SourceSpan};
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
struct Reader<'s> {
    types: types::Types<'s>,
    selections: selection::Selections<'s>,
    source: Source<'s>,
}

/// The schema, and the way back from its parts to the file.
#[derive(Clone, Copy)]
struct Source<'s> {
    schema: &'s Schema,
    spec: &'s Document,
    diagnostics: &'s Diagnostics,
}

pub fn read(
    spec: &Document,
    written: &[WrittenDocument<'_>],
    diagnostics: &Diagnostics,
) -> Result<Api, Diagnostic> {
    let definitions = match spec.language {
        Language::Graphql => parse(spec)?,
        _ => introspection::definitions(spec)?,
    };
    let builder = Schema::builder()
        .adopt_orphan_extensions()
        .ignore_builtin_redefinitions();
    let schema = builder
        .add_ast(&definitions)
        .build()
        .unwrap_or_else(|faulty| {
            for fault in faulty.errors.iter() {
                let fault = Code::InvalidSchema
                    .at(place(spec, fault.error.location()), fault.error.to_string());
                diagnostics.push(fault.hint("this part is left out; mend it in the schema"));
            }
            faulty.partial
        });
    let source = Source {
        schema: &schema,
        spec,
        diagnostics,
    };
    let mut reader = Reader {
        types: types::Types::new(source),
        selections: selection::Selections::new(source),
        source,
    };
    let mut api = Api {
        description: types::prose(&schema.schema_definition.description, 400),
        base_url: spec
            .origin
            .graphql_endpoint()
            .as_ref()
            .map(without_credentials),
        ..Api::default()
    };
    for (kind, root) in schema.schema_definition.iter_root_operations() {
        for field in source.fields_of(root) {
            api.add(
                format!("{kind}.{}", field.name),
                reader.operation(kind, field),
                diagnostics,
            );
        }
    }
    for document in written {
        api.written
            .insert(document.tool.to_owned(), reader.written(document));
    }
    api.shapes = reader.types.finish();
    Ok(api)
}

fn parser() -> apollo_compiler::parser::Parser {
    apollo_compiler::parser::Parser::new().recursion_limit(MAX_NESTING)
}

/// Only the first syntax error is reported: the rest are usually its echoes.
fn parse(spec: &Document) -> Result<ast::Document, Diagnostic> {
    parser().parse_ast(&spec.text, "").map_err(|faulty| {
        let first = faulty
            .errors
            .iter()
            .next()
            .map(|fault| (fault.error.location(), fault.error.to_string()));
        let (location, cause) = first.unwrap_or_default();
        let cause = cause.trim_start_matches("syntax error: ");
        let fault = Code::Syntax.at(place(spec, location), format!("not valid GraphQL: {cause}"));
        fault.hint("mend the file here or just before, and try again")
    })
}

fn place(spec: &Document, location: Option<SourceSpan>) -> Place {
    spec.at(location.map_or(0, |span| span.offset()))
}

impl<'s> Source<'s> {
    fn place(self, location: Option<SourceSpan>) -> Place {
        place(self.spec, location)
    }

    /// The fields of an object or an interface; none for any other type.
    fn fields_of(
        self,
        name: &str,
    ) -> impl Iterator<Item = &'s ast::FieldDefinition> + Clone + use<'s> {
        let object = self.schema.get_object(name).map(|object| &object.fields);
        let fields = object.or_else(|| Some(&self.schema.get_interface(name)?.fields));
        fields
            .into_iter()
            .flat_map(|fields| fields.values())
            .map(|field| &***field)
    }

    fn field(self, owner: &str, name: &str) -> Option<&'s ast::FieldDefinition> {
        self.schema
            .type_field(owner, name)
            .ok()
            .map(|field| &***field)
    }

    /// Whether the schema defines the type. If not, that is reported.
    fn defines(self, name: &ast::NamedType) -> bool {
        let defined = self.schema.types.contains_key(name);
        if !defined {
            let fault = Code::UnknownType.at(
                self.place(name.location()),
                format!("`{name}` is not defined"),
            );
            self.diagnostics.push(fault.hint(format!(
                "define it, for example as `scalar {name}`; until then it accepts any value and is not selected"
            )));
        }
        defined
    }
}
