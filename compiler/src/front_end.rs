//! Picks the reader for a spec by what it holds; a file's name may be missing or wrong.

use crate::{
    api::Api,
    diagnostics::{Code, Diagnostic, Diagnostics},
    documents::{Document, Documents},
    openapi,
};

pub fn read<'d>(
    spec: &'d Document,
    documents: &'d Documents<'d>,
    diagnostics: &Diagnostics,
) -> Result<Api, Diagnostic> {
    if openapi::recognises(&spec.root) {
        return Ok(openapi::read(spec, documents, diagnostics));
    }
    let hint = if spec.root.get("swaggerVersion").is_some() {
        "this is Swagger 1.x; convert it to Swagger 2.0 or OpenAPI 3 first"
    } else if spec.root.get("item").is_some() {
        "this looks like a Postman collection; export it as OpenAPI first"
    } else {
        "a spec has an `openapi` or `swagger` key at its top, and a connector.yaml has `spec`"
    };
    Err(Code::NotASpec.at(spec.start(), "this is not an API description").hint(hint))
}
