//! Picks the reader for a spec by what it holds; a file's name may be missing or wrong.

pub(crate) mod graphql;
mod grpc;
mod odata;
pub(crate) mod openapi;

use graphql::WrittenDocument;

use crate::{
    config::keys::Config,
    diagnostics::{Code, Diagnostic, Diagnostics, Trail},
    ir::Api,
    source::{Document, Documents, Language},
};

/// `at` is the root of `config`, whose GraphQL documents are read along with their schema.
pub fn read<'d>(
    spec: &'d Document,
    config: &Config,
    at: Trail<'_>,
    documents: &'d Documents<'d>,
    diagnostics: &Diagnostics,
) -> Result<Api, Diagnostic> {
    let written = config.tools.iter().filter_map(|(tool, config)| {
        let place = at.key("tools").key(tool).key("document").into();
        Some(WrittenDocument {
            tool,
            text: config.document.as_deref()?,
            place,
        })
    });
    let written: Vec<_> = written.collect();
    let is_introspection =
        spec.origin.graphql_endpoint().is_some() || graphql::is_introspection_result(&spec.root);
    match spec.language {
        Language::Graphql => graphql::read(spec, &written, diagnostics),
        Language::Proto | Language::Reflection(_) => grpc::read(spec, documents, diagnostics),
        Language::Xml => odata::read(spec, diagnostics),
        Language::Data if is_introspection => graphql::read(spec, &written, diagnostics),
        Language::Data if openapi::recognises(&spec.root) => {
            Ok(openapi::read(spec, documents, diagnostics))
        }
        Language::Data => Err(unrecognised(spec)),
    }
}

fn unrecognised(spec: &Document) -> Diagnostic {
    let has = |key: &str| spec.root.get(key).is_some();
    let hint = if has("swaggerVersion") {
        "this is Swagger 1.x; convert it to Swagger 2.0 or OpenAPI 3 first"
    } else if has("item") {
        "this looks like a Postman collection; export it as OpenAPI first"
    } else if has("$Version") {
        "this is OData's metadata as JSON; ask for it as XML with `$metadata?$format=xml`"
    } else if has("@odata.context") || has("d") {
        "this is an OData service's answer; name its `$metadata` instead"
    } else if has("errors") && spec.origin.url().is_some() {
        "if this is a GraphQL endpoint, start its URL with `graphql+` to introspect it"
    } else {
        "a spec has an `openapi` or `swagger` key at its top, and a connector.yaml has `spec`"
    };
    Code::NotASpec
        .at(spec.start(), "this is not an API description")
        .hint(hint)
}
