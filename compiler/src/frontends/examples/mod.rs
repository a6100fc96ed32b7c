//! The front end for examples: a Postman collection, a HAR file or a file of curl commands.
//!
//! Each becomes a list of examples, and those become an OpenAPI document. So the operations are
//! read as any spec's are, and a person can take the document and edit it.

mod body;
mod curl;
mod document;
mod example;
mod foreign;
mod graphql;
mod har;
mod hosts;
mod logins;
mod names;
mod outline;
mod path;
mod postman;
mod route;
mod samples;
mod secrets;
mod variables;

use std::sync::LazyLock;

use regex::Regex;
use tenon_bundle::text::SecretKind;

use self::{example::Collection, foreign::Foreign};
use super::{SpecInput, openapi};
use crate::{
    diagnostics::{Code, Diagnostic},
    ir::Api,
    prose::fixed_regex,
    source::Document,
};

/// What the OpenAPI front end would say of the inferred document, which its reader never wrote.
const NOT_THE_AUTHORS: [Code; 4] = [
    Code::MissingOperationId,
    Code::BodyOnRead,
    Code::IrregularPath,
    Code::WildcardMediaType,
];

/// The start of a HAR file or a Postman collection, for one that is too broken to parse.
static JSON_START: LazyLock<Regex> = LazyLock::new(|| {
    fixed_regex(
        r#"\A(?:[^\n]*\n){0,30}\{\s*"log"\s*:|\A(?:/[/*][^\n]*\n)*\s*\{\s*(?:"log"\s*:|(?s:.*?)(?:"_postman_id"|getpostman\.com/json))"#,
    )
});

/// Whether the document is a file of examples, even if it is broken or another client's.
pub fn recognises(spec: &Document) -> bool {
    postman::recognises(&spec.root)
        || har::recognises(&spec.root)
        || curl::recognises(spec)
        || Foreign::of(spec).is_some()
        || is_broken(spec)
}

fn is_broken(spec: &Document) -> bool {
    spec.syntax_fault.is_some() && JSON_START.is_match(&spec.text)
}

pub fn read(reading: &SpecInput<'_>) -> Result<Api, Diagnostic> {
    let SpecInput {
        spec,
        documents,
        diagnostics,
        ..
    } = *reading;
    spec.keep_private();
    let mut used_vars = vec![hosts::HOST.to_owned()];
    let mut collection = collection(reading, &mut used_vars)?;
    if collection.examples.is_empty() {
        let fault = Code::NotASpec.at(spec.start(), "there are no API requests in this file");
        return Err(fault.hint(
            "a recording needs a JSON or XML reply, or a request that is not a GET; \
             record while you use the application",
        ));
    }
    hosts::keep_one(&mut collection.examples, reading)?;
    report_csrf(&collection, reading);
    if collection.title.is_empty() {
        let file = spec.origin.file_name();
        collection.title = file.split('.').next().unwrap_or_default().to_owned();
    }

    let inferred = documents.adopt(document::describe(collection));
    let read = || openapi::read(inferred, documents, diagnostics);
    let mut api = diagnostics.allowing(&NOT_THE_AUTHORS, read);
    api.as_openapi = Some(inferred.root.clone());
    used_vars.retain(|name| reading.vars.contains_key(name));
    api.vars = used_vars;
    Ok(api)
}

fn collection<'d>(
    reading: &SpecInput<'d>,
    used_vars: &mut Vec<String>,
) -> Result<Collection<'d>, Diagnostic> {
    let spec = reading.spec;
    if postman::recognises(&spec.root) {
        return postman::read(reading, used_vars);
    }
    if har::recognises(&spec.root) {
        return har::read(&spec.root);
    }
    if let Some(foreign) = Foreign::of(spec) {
        return Err(foreign.refusal(spec));
    }
    if is_broken(spec) {
        spec.parsed()?;
    }
    curl::read(spec)
}

fn report_csrf(collection: &Collection<'_>, reading: &SpecInput<'_>) {
    for example in &collection.examples {
        let mut names = example.headers.iter().map(|header| &header.name);
        if let Some(name) = names.find(|name| secrets::names_a(SecretKind::Csrf, name)) {
            let message =
                format!("requests send `{name}`, whose value comes from an earlier reply");
            let note = Code::UnsupportedSecurityScheme.at(example.place, message);
            let hint = "capture and send it with a `custom` login under `auth` in connector.yaml";
            return reading.diagnostics.push(note.hint(hint));
        }
    }
}
