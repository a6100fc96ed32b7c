//! Reads connector.yaml.

mod auth;
mod conform;
pub mod keys;
mod syntax;

pub use auth::{ask_for_what_the_kind_needs, methods};
use keys::Config;
use serde_json::Value;
pub use syntax::Syntax;

use crate::{
    diagnostics::{Code, Diagnostics, Trail},
    source::Document,
};

const FORMAT_VERSION: u32 = 1;

/// The JSON Schema of connector.yaml, for editors.
pub fn connector_schema() -> Value {
    let settings = schemars::generate::SchemaSettings::draft07()
        .with(|settings| settings.inline_subschemas = true);
    settings
        .into_generator()
        .into_root_schema_for::<Config>()
        .to_value()
}

/// Whether the document is a connector.yaml rather than a spec.
pub fn recognises(document: &Document) -> bool {
    let has = |key| !std::ptr::eq(Trail(&document.root).key(key).0, &document.root);
    let is_named_so = document
        .origin
        .file_name()
        .to_lowercase()
        .starts_with("connector.");
    !(has("openapi") || has("swagger"))
        && (has("spec") || (is_named_so && document.root.is_object()))
}

/// The parts of the file that are well formed; the rest is reported.
pub fn read(document: &Document, diagnostics: &Diagnostics) -> Option<Config> {
    let version = Trail(&document.root).key("version");
    if let Some(newer) = version
        .0
        .as_u64()
        .filter(|version| *version > FORMAT_VERSION.into())
    {
        let message =
            format!("this file has format {newer}, and this Tenon reads up to {FORMAT_VERSION}");
        diagnostics.push(
            Code::NewerFormat
                .at(version, message)
                .hint("upgrade Tenon; `version` is the file's format, not the API's"),
        );
        return None;
    }
    document.report_duplicate_keys(Code::InvalidValue, diagnostics);
    let auth = Trail(&document.root).key("auth");
    if auth.0["type"].is_string() && !std::ptr::eq(auth.0, &document.root) {
        let fault = Code::InvalidValue.at(
            auth,
            "`auth` holds login methods by name, and this one has none",
        );
        diagnostics.push(fault.hint("write `auth: {main: {type: …}}`"));
        return None;
    }
    let clean = conform::conform(&document.root, &connector_schema(), diagnostics)?;
    let config = serde_path_to_error::deserialize(clean);
    diagnostics
        .ok(config.map_err(|error| Code::InvalidValue.at(document.start(), error.to_string())))
}
