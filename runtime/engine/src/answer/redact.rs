//! Blanks the fields that a role must not see.

use serde_json::Value;
use tenon_bundle::graphql::Aliases;
use wildmatch::WildMatch;

/// What a role sees in a redacted field's place.
pub const REDACTED: &str = "[redacted]";

/// Each alias on the way to a field doubles the ways to spell its path.
const MAX_SPELLINGS: usize = 64;

/// Blanks every field, at any depth, whose name or whose last few keys (`a.b`) fit one of `globs`.
pub fn redact(value: &mut Value, globs: &[WildMatch]) {
    redact_with_aliases(value, globs, &Aliases::default());
}

/// The same for a GraphQL reply, where a field goes by its own name as well as by its alias.
pub(crate) fn redact_with_aliases(value: &mut Value, globs: &[WildMatch], aliases: &Aliases) {
    if !globs.is_empty() {
        redact_under(value, &[String::new()], globs, aliases);
    }
}

/// `above` has each spelling of the path to `value`.
fn redact_under(value: &mut Value, above: &[String], globs: &[WildMatch], aliases: &Aliases) {
    match value {
        Value::Array(items) => {
            for item in items {
                redact_under(item, above, globs, aliases);
            }
        }
        Value::Object(fields) => {
            for (key, field) in fields {
                let names = aliases.fields_of(key).chain(annotated_field(key));
                let mut paths = Vec::new();
                for name in names.chain([key.as_str()]) {
                    paths.extend(above.iter().map(|path| format!("{path}.{name}")));
                }
                if paths.iter().any(|path| ends_in_a_match(path, globs)) {
                    *field = REDACTED.into();
                } else {
                    paths.truncate(MAX_SPELLINGS);
                    redact_under(field, &paths, globs, aliases);
                }
            }
        }
        _ => {}
    }
}

/// The field that a key says more of: Tryton's related record `party.` and its label
/// `state:string`, or OData's `salary@OData.Community.Display.V1.FormattedValue`.
fn annotated_field(key: &str) -> Option<&str> {
    let of_tryton = key.strip_suffix('.').or(key.strip_suffix(":string"));
    let of_odata = key.split_once('@').map(|(field, _)| field);
    of_tryton.or(of_odata).filter(|field| !field.is_empty())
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
