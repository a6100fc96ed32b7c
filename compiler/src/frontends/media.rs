//! Media types, as specs write them.

pub const JSON: &str = "application/json";
pub const FORM: &str = "application/x-www-form-urlencoded";
pub const MULTIPART: &str = "multipart/form-data";
pub const BYTES: &str = "application/octet-stream";

/// The type and subtype in lower case, without parameters.
pub fn essence(media_type: &str) -> String {
    let before_parameters = media_type.split(';').next().unwrap_or_default();
    before_parameters.trim().to_lowercase()
}

pub fn is_json(media_type: &str) -> bool {
    let kind = essence(media_type);
    kind.ends_with("/json") || kind.ends_with("+json") || kind.contains("-json-")
}

/// Whether this names one type, in characters that a header can hold.
pub fn is_concrete(media_type: &str) -> bool {
    media_type.contains('/')
        && !media_type.contains('*')
        && media_type.bytes().all(|byte| (b' '..=b'~').contains(&byte))
}

/// The first of `offered` with this essence, parameters and all.
pub fn find<'a>(offered: &[&'a str], wanted: &str) -> Option<&'a str> {
    offered.iter().copied().find(|one| essence(one) == wanted)
}

/// Which type to send a body as; lower is better. JSON cannot carry a file, so an upload prefers
/// multipart.
pub fn preference(media_type: &str, uploads: bool) -> u8 {
    match essence(media_type).as_str() {
        MULTIPART if uploads => 0,
        JSON => 1,
        // Listed for every body by some generators, though it wants a list of edits.
        "application/json-patch+json" => 4,
        kind if kind.contains('*') => 8,
        kind if is_json(kind) => 2,
        FORM => 5,
        MULTIPART => 6,
        _ => 7,
    }
}
