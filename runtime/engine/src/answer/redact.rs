//! Blanks the fields that a role must not see.

use serde_json::Value;
use wildmatch::WildMatch;

/// What a role sees in a redacted field's place.
pub const REDACTED: &str = "[redacted]";

/// Blanks every field, at any depth, whose name or whose last few keys (`a.b`) fit one of `globs`.
pub fn redact(value: &mut Value, globs: &[WildMatch]) {
    if !globs.is_empty() {
        redact_under(value, "", globs);
    }
}

fn redact_under(value: &mut Value, above: &str, globs: &[WildMatch]) {
    match value {
        Value::Array(items) => {
            for item in items {
                redact_under(item, above, globs);
            }
        }
        Value::Object(fields) => {
            for (name, field) in fields {
                let path = format!("{above}.{name}");
                if ends_in_a_match(&path, globs) {
                    *field = REDACTED.into();
                } else {
                    redact_under(field, &path, globs);
                }
            }
        }
        _ => {}
    }
}

fn ends_in_a_match(path: &str, globs: &[WildMatch]) -> bool {
    for (dot, _) in path.match_indices('.') {
        let tail = &path[dot + 1..];
        let fits = |keys: &str| globs.iter().any(|glob| glob.matches(keys));
        if fits(tail) || (tail.contains(['@', ':']) && fits(&without_xml_marks(tail))) {
            return true;
        }
    }
    false
}

/// XML's attribute `@cost` and its element `cbc:cost` are both the field `cost`.
fn without_xml_marks(keys: &str) -> String {
    let bare = keys
        .split('.')
        .filter_map(|key| key.rsplit(['@', ':']).next());
    bare.collect::<Vec<_>>().join(".")
}
