//! OData's primitive types: their shape in JSON, and how a URL writes them.

use tenon_bundle::{Shape, Type};

use super::model::Version;

const GUID: &str = "^[0-9A-Fa-f]{8}(-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}$";
/// A literal with no quotes around it must not be able to end the key and go on.
const MOMENT: &str = "^[0-9TZ:.+-]+$";

/// The shape of a value in a body. Nothing for a type that takes any JSON.
pub fn in_json(name: &str, version: Version) -> Option<Shape> {
    let text = |words: &str| Shape::of_type(Type::String).described(words);
    Some(match name.strip_prefix("Edm.")? {
        "Int64" | "Decimal" if version < Version::V4 => text("A number, as text."),
        "Double" | "Single" if version < Version::V4 => Shape {
            types: vec![Type::Number, Type::String],
            ..Shape::default()
        },
        "DateTime" if version < Version::V4 => text("As /Date(MILLISECONDS)/ since 1970."),
        _ => in_url(name)?,
    })
}

/// The shape of a value that becomes a literal.
pub fn in_url(name: &str) -> Option<Shape> {
    let text = |words: &str| Shape::of_type(Type::String).described(words);
    let matching = |words: &str, pattern: &str| Shape {
        keywords: [("pattern".to_owned(), pattern.into())]
            .into_iter()
            .collect(),
        ..text(words)
    };
    Some(match name.strip_prefix("Edm.")? {
        "String" => text(""),
        "Boolean" => Shape::of_type(Type::Boolean),
        "Byte" | "SByte" | "Int16" | "Int32" | "Int64" => Shape::of_type(Type::Integer),
        "Decimal" | "Double" | "Single" => Shape::of_type(Type::Number),
        "Guid" => matching("", GUID),
        "Date" => matching("As 2030-01-31.", MOMENT),
        "DateTime" => matching("As 2030-01-31T12:00:00.", MOMENT),
        "DateTimeOffset" => matching("As 2030-01-31T12:00:00Z.", MOMENT),
        "TimeOfDay" => matching("As 12:00:00.", MOMENT),
        "Time" | "Duration" => text("As PT12H30M."),
        "Binary" => text("Base64 in a body. In a key, hex before OData 4."),
        _ => return None,
    })
}

/// The literal, with `{}` for the value (OData 2, section 6; OData 4 ABNF, `primitiveLiteral`).
pub fn literal(name: &str, version: Version) -> &'static str {
    match (name.trim_start_matches("Edm."), version) {
        ("String", _) => "'{}'",
        ("Binary", _) => "binary'{}'",
        ("Duration", _) => "duration'{}'",
        (_, Version::V4) => "{}",
        ("Guid", _) => "guid'{}'",
        ("DateTime", _) => "datetime'{}'",
        ("DateTimeOffset", _) => "datetimeoffset'{}'",
        ("Time", _) => "time'{}'",
        ("Int64", _) => "{}L",
        ("Decimal", _) => "{}M",
        ("Double", _) => "{}d",
        ("Single", _) => "{}f",
        _ => "{}",
    }
}
