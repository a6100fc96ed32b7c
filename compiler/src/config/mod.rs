//! Reads connector.yaml.

mod auth;
mod conform;
pub mod keys;
mod syntax;

pub use auth::methods;
pub use conform::COMMA_HINT;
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
    let root = Trail(&document.root);
    let has = |key| root.child(key).is_some();
    if has("openapi") || has("swagger") {
        return false;
    }
    let file_name = document.origin.file_name().to_lowercase();
    let is_named_so = file_name.starts_with("connector.") && document.root.is_object();
    is_named_so || has("spec") || (has("tools") && !has("paths"))
}

/// The parts of the file that are well formed; the rest is reported.
pub fn read(document: &Document, diagnostics: &Diagnostics) -> Option<Config> {
    let version = Trail(&document.root).key("version");
    if let Some(newer) = version.0.as_u64()
        && newer > FORMAT_VERSION.into()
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
    if let Some(auth) = Trail(&document.root).child("auth")
        && auth.0["type"].is_string()
    {
        let fault = Code::InvalidValue.at(
            auth,
            "`auth` holds login methods by name, and this one has none",
        );
        diagnostics.push(fault.hint("write `auth: {main: {type: …}}`"));
        return None;
    }
    let clean = conform::conform(&document.root, &connector_schema(), diagnostics)?;
    match serde_path_to_error::deserialize(clean) {
        Ok(config) => Some(config),
        Err(error) => {
            diagnostics.push(Code::InvalidValue.at(document.start(), error.to_string()));
            None
        }
    }
}
