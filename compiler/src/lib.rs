//! Compiles an API description and a `connector.yaml` into a bundle.
//!
//! load → overlay → normalise → operations → tools → mappings → bundle. The compiler opens no
//! connection: it is handed a [`Loader`]. This crate is internal to Tenon.

mod assemble;
mod build_vars;
mod config;
mod diagnostics;
mod diff;
mod effect;
mod frontends;
mod ir;
mod manifest;
mod names;
mod prose;
mod source;
mod tools;
mod type_graph;

use std::path::PathBuf;

pub use config::connector_schema;
pub use diagnostics::{Code, Finding, Severity, render_findings};
pub use diff::{Change, Impact, Installation, Risk, diff, review};
pub use effect::likely_reads;
use indexmap::IndexMap;
use serde::Serialize;
pub use source::{
    DataError, LoadError, Loaded, Loader, MAX_DOCUMENT_BYTES, Offline, Origin, Reflection,
    parse_data,
};
use tenon_bundle::{Packing, sql::UrlLogin};

use crate::{diagnostics::Diagnostics, source::Documents};

/// What the user said besides the source.
#[derive(Default)]
pub struct CompileOptions {
    /// Replaces the connector's `spec`.
    pub spec: Option<Origin>,
    /// Values for a `spec` URL that is a template.
    pub vars: IndexMap<String, String>,
    /// Where the API is. It picks among the hosts of a file of examples.
    pub base_url: Option<String>,
    /// The folder that references must stay in.
    pub ref_root: Option<PathBuf>,
    /// Origins other than the spec's own that references may reach.
    pub allowed_refs: Vec<url::Url>,
    /// Warnings fail the build.
    pub strict: bool,
    /// Report errors alone, which saves finding where each warning is.
    pub errors_only: bool,
    /// Whether the bundle will be saved.
    pub packing: Packing,
}

/// What a compilation found; `build --json` prints it.
#[derive(Default, Serialize)]
pub struct Report {
    /// How many operations the API has, skipped ones included.
    pub operations: usize,
    /// How many tools the bundle holds.
    pub tools: usize,
    /// The operations that could not be read.
    pub skipped: Vec<Skip>,
    /// Every problem, the worst first.
    pub diagnostics: Vec<Finding>,
    /// Roughly what listing every tool costs a model.
    pub list_tokens: usize,
    /// For a source that only shows examples of requests, the OpenAPI document inferred from them.
    #[serde(skip)]
    pub openapi: Option<serde_json::Value>,
    /// The login in the URL that connector.yaml gives its database. The bundle does not hold it.
    #[serde(skip)]
    pub login: Option<UrlLogin>,
}

/// An operation that did not become a tool.
#[derive(Clone, Serialize)]
pub struct Skip {
    /// Its label, such as `GET /orders`.
    pub operation: String,
    /// The kind of its problem.
    pub code: Code,
    /// What is wrong with it.
    pub message: String,
}

/// The outcome of [`compile`].
pub struct Compilation {
    /// Absent when the report holds an error.
    pub bundle: Option<Vec<u8>>,
    /// What was found on the way.
    pub report: Report,
}

/// Compiles `source`: a spec, or a connector.yaml that names one.
pub fn compile(source: &Origin, options: &CompileOptions, loader: &dyn Loader) -> Compilation {
    let documents = Documents::new(loader, options);
    let diagnostics = Diagnostics::default();
    let mut report = Report::default();
    let bundle = assemble::assemble(source, options, &documents, &diagnostics, &mut report);
    let failed = diagnostics.fails(options.strict);
    report.diagnostics = diagnostics.finish(&documents, options.errors_only && !options.strict);
    Compilation {
        bundle: bundle.filter(|_| !failed),
        report,
    }
}
