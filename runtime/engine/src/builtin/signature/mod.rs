//! Tools as TypeScript signatures: what a model needs to call them, in a fraction of the size of
//! their JSON Schemas.
//!
//! A signature's arguments are printed from the very schema that a listing shows, so the two cannot
//! disagree. Its result is printed from an outline, since results would be most of the bytes.

mod notes;
mod print;
mod result;

pub(crate) use print::typescript;
pub(crate) use result::result_outline;
use serde_json::Value;

/// In an outline, how many more fields an object has than are shown.
const MORE_FIELDS: &str = "x-more-fields";

/// One tool, to be written as a function.
pub(crate) struct Signature {
    /// The name that the model knows.
    pub name: String,
    /// What to say above it.
    pub comment: String,
    /// The JSON Schema of its arguments, as the model is shown it.
    pub arguments: Value,
    /// What [`result_outline`] gives.
    pub result: Value,
}

/// The items of a list; a lone value is a list of one.
fn one_or_many(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        one => std::slice::from_ref(one),
    }
}

/// The schemas that are inside this one, other than its fields'.
fn inner_schemas(schema: &Value) -> impl Iterator<Item = &Value> {
    let parts = [&schema["items"], &schema["additionalProperties"]];
    let variants = one_or_many(&schema["anyOf"]);
    parts
        .into_iter()
        .chain(variants)
        .filter(|part| part.is_object())
}
