//! Finds the environment that goes with a collection.

use std::path::Path;

use serde_json::Value;

use crate::{
    diagnostics::{Code, Diagnostic, Place},
    frontends::SpecInput,
    source::Origin,
};

/// The variable that names an environment's file.
pub const ENVIRONMENT: &str = "environment";

/// The environment that the user named, or else the one beside the collection.
pub fn find<'d>(reading: &SpecInput<'d>) -> Result<Option<&'d Value>, Diagnostic> {
    let spec = reading.spec;
    let Origin::File(collection) = &spec.origin else {
        return Ok(None);
    };
    let origin = match reading.vars.get(ENVIRONMENT) {
        Some(name) => spec.origin.join(name),
        None => beside(collection, reading).and_then(|name| spec.origin.join(&name)),
    };
    let Some(origin) = origin else {
        return Ok(None);
    };
    let loaded = reading.documents.read(&origin, Place::Nowhere)?;
    let document = reading.documents.keep_source(&origin, &loaded, |_| ())?;
    document.keep_private();
    if !document.parsed()?.root["values"].is_array() {
        let fault = Code::InvalidValue.at(document.start(), "this is not a Postman environment");
        return Err(fault.hint("in Postman, export the environment from its `…` menu"));
    }
    Ok(Some(&document.root))
}

/// The name of the environment in the collection's folder: the one that is named after it, or
/// else the only one that Postman named.
fn beside(collection: &Path, reading: &SpecInput<'_>) -> Option<String> {
    let folder = collection.canonicalize().ok()?.parent()?.to_owned();
    let own_name = collection.file_name()?.to_str()?;
    let stem = format!("{}.", own_name.split('.').next()?);
    let mut names = Vec::new();
    for entry in folder.read_dir().ok()?.flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        let lower_case = name.to_lowercase();
        let is_namesake = name.starts_with(&stem) && lower_case.ends_with("environment.json");
        if name != own_name && (is_namesake || lower_case.ends_with(".postman_environment.json")) {
            names.push(name);
        }
    }
    names.sort();
    if names.iter().any(|name| name.starts_with(&stem)) {
        names.retain(|name| name.starts_with(&stem));
    }
    let message = match names.as_slice() {
        [] => return None,
        [only] => format!("variables are read from {only}"),
        several => format!("none of these environments is read: {}", several.join(", ")),
    };
    let note = Code::Environment.at(reading.spec.start(), message);
    let hint = format!("to choose one, pass --set {ENVIRONMENT}=FILE");
    reading.diagnostics.push(note.hint(hint));
    names.pop().filter(|_| names.is_empty())
}
