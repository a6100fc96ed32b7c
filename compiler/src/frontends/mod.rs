//! The table of front ends. Each turns one kind of API description into an [`Api`].
//!
//! A spec is told by what it holds, since a file's name may be missing or wrong.

mod database;
mod examples;
mod fetch;
mod graphql;
mod grpc;
mod media;
mod odata;
pub mod openapi;
mod wsdl;

pub use database::WrittenStatement;
pub use graphql::WrittenDocument;
use indexmap::IndexMap;
use serde_json::Value;

use self::fetch::{Description, SelfDescription};
use crate::{
    diagnostics::{Code, Diagnostic, Diagnostics, Place},
    ir::Api,
    source::{
        Document, Documents, Language, Loader, Origin,
        web_page::{self, Shown},
    },
};

/// One kind of API description.
struct FrontEnd {
    /// Whether a document is of this kind.
    detect: fn(&Document) -> bool,
    /// Asks a server for its description, if the protocol has a way.
    fetch: Option<fn(&Origin, &dyn Loader) -> SelfDescription>,
    /// Reads a document that `detect` took.
    read: fn(&SpecInput<'_>) -> Result<Api, Diagnostic>,
}

/// The first row that detects a document reads it.
const FRONT_ENDS: &[FrontEnd] = &[
    FrontEnd {
        detect: |spec| matches!(spec.language, Language::Database(_)),
        fetch: None,
        read: database::read,
    },
    FrontEnd {
        detect: examples::recognises,
        fetch: None,
        read: examples::read,
    },
    FrontEnd {
        detect: is_graphql,
        fetch: Some(fetch::introspect),
        read: |it| graphql::read(it.spec, it.written, it.diagnostics),
    },
    FrontEnd {
        detect: |spec| openapi::recognises(&spec.root),
        fetch: None,
        read: |it| Ok(openapi::read(it.spec, it.documents, it.diagnostics)),
    },
    FrontEnd {
        detect: |spec| matches!(spec.language, Language::Proto | Language::Reflection(_)),
        fetch: Some(fetch::reflect),
        read: |it| grpc::read(it.spec, it.documents, it.diagnostics),
    },
    FrontEnd {
        detect: wsdl::recognises,
        fetch: None,
        read: wsdl::read,
    },
    FrontEnd {
        detect: |spec| matches!(spec.language, Language::Xml),
        fetch: None,
        read: |it| odata::read(it.spec, it.diagnostics),
    },
];

/// What a front end is given.
pub struct SpecInput<'d> {
    /// The description to read.
    pub spec: &'d Document,
    /// Loads the files that it refers to.
    pub documents: &'d Documents<'d>,
    /// Takes each problem that costs less than the whole spec.
    pub diagnostics: &'d Diagnostics,
    /// The GraphQL documents in connector.yaml, which are read along with their schema.
    pub written: &'d [WrittenDocument<'d>],
    /// The SQL statements in connector.yaml, which are read in their database's dialect.
    pub statements: &'d [WrittenStatement<'d>],
    /// The values that the user gave to variables, over connector.yaml's defaults.
    pub vars: &'d IndexMap<String, String>,
    /// Where the user said that the API is.
    pub base_url: Option<&'d str>,
}

/// Brings in the description at `origin`, which was named at `named_at`. `change` may edit it.
pub fn load<'d>(
    origin: &Origin,
    named_at: Place,
    documents: &'d Documents<'d>,
    change: impl FnOnce(&mut Value),
) -> Result<&'d Document, Diagnostic> {
    if let Some(address) = database::locate(origin, named_at) {
        return Ok(documents.keep_database(origin, address?));
    }
    for fetch in FRONT_ENDS.iter().filter_map(|front_end| front_end.fetch) {
        match fetch(origin, documents.loader) {
            None => {}
            Some(Ok(Description::Bytes(bytes))) => {
                return documents
                    .keep_source(origin, &bytes.into(), change)?
                    .parsed();
            }
            Some(Ok(Description::Reflection(reflection))) => {
                return Ok(documents.keep_reflection(origin, reflection));
            }
            Some(Err(refusal)) => return Err(unanswered(origin, named_at, &refusal)),
        }
    }
    let loaded = documents.read(origin, named_at)?;
    let shown = match origin.url() {
        Some(url) => web_page::follow(url, &loaded, documents.loader),
        None => None,
    };
    match shown {
        None => documents.keep_source(origin, &loaded, change),
        Some(Shown::Spec { url, loaded }) => {
            documents.keep_source(&Origin::Url(url), &loaded, change)
        }
        Some(Shown::Several(urls)) => {
            let urls: Vec<_> = urls.into_iter().map(String::from).collect();
            let fault = Code::NotASpec.at(named_at, format!("{origin} shows several specs"));
            Err(fault.hint(format!("name one of them: {}", urls.join(", "))))
        }
    }
}

/// The API that a document describes.
pub fn read(reading: &SpecInput<'_>) -> Result<Api, Diagnostic> {
    for front_end in FRONT_ENDS {
        if (front_end.detect)(reading.spec) {
            return (front_end.read)(reading);
        }
    }
    Err(unrecognised(reading.spec.parsed()?))
}

fn is_graphql(spec: &Document) -> bool {
    match spec.language {
        Language::Graphql => true,
        Language::Data => {
            spec.origin.graphql_endpoint().is_some() || graphql::is_introspection_result(&spec.root)
        }
        _ => false,
    }
}

fn unanswered(origin: &Origin, named_at: Place, refusal: &fetch::NoDescription) -> Diagnostic {
    let fetch::NoDescription {
        question,
        file,
        cause,
    } = refusal;
    let fault = Code::Unreadable.at(named_at, format!("{question} of {origin} failed: {cause}"));
    fault.hint(format!(
        "a server behind a login needs --spec-header; if it has {question} off, name its {file}"
    ))
}

fn unrecognised(spec: &Document) -> Diagnostic {
    let has = |key: &str| spec.root.get(key).is_some();
    let hint = if has("swaggerVersion") {
        "this is Swagger 1.x; convert it to Swagger 2.0 or OpenAPI 3 first"
    } else if has("$Version") {
        "this is OData's metadata as JSON; ask for it as XML with `$metadata?$format=xml`"
    } else if has("@odata.context") || has("d") {
        "this is an OData service's answer; name its `$metadata` instead"
    } else if has("errors") && spec.origin.url().is_some() {
        "if this is a GraphQL endpoint, start its URL with `graphql+` to introspect it"
    } else {
        "a spec has an `openapi` or `swagger` key at its top, and a connector.yaml has `spec` or `tools`"
    };
    Code::NotASpec
        .at(spec.start(), "this is not an API description")
        .hint(hint)
}
