//! OData's primitive types: their shape in JSON, and how a URL writes them.

use tenon_bundle::{SentAs, Shape, Type};

use super::model::{Model, OdataVersion};

const GUID: &str = "^[0-9A-Fa-f]{8}(-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}$";
/// A literal with no quotes around it must not be able to end the key and go on.
const MOMENT: &str = "^[0-9TZ:.+-]+$";

/// The shape of a value in a body. Nothing for a type that takes any JSON.
pub fn in_json(name: &str, model: &Model<'_>) -> Option<Shape> {
    if model.version == OdataVersion::V4 {
        return in_url(name);
    }
    let shape = match name.strip_prefix("Edm.")? {
        // The format lets a number be given, and sent as text.
        "Int64" | "Decimal" => with_keyword(text("A number, as text."), "format", "decimal"),
        "Double" | "Single" => Shape {
            types: vec![Type::Number, Type::String],
            ..Shape::default()
        },
        "DateTime" => Shape {
            sent_as: Some(SentAs::OdataDate),
            ..text("As 2030-01-31, 2030-01-31T12:00:00 or /Date(MILLISECONDS)/.")
        },
        // SAP writes this as it does a `DateTime`. Other servers write ISO 8601, and take both.
        "DateTimeOffset" => Shape {
            sent_as: model.is_sap.then_some(SentAs::OdataDateOffset),
            ..text("As 2030-01-31T12:00:00Z or /Date(MILLISECONDS+0000)/.")
        },
        _ => in_url(name)?,
    };
    Some(shape)
}

/// The shape of a value that becomes a literal.
pub fn in_url(name: &str) -> Option<Shape> {
    let shape = match name.strip_prefix("Edm.")? {
        "String" => text(""),
        "Boolean" => Shape::of_type(Type::Boolean),
        "Byte" | "SByte" | "Int16" | "Int32" => Shape::of_type(Type::Integer),
        "Int64" => with_keyword(Shape::of_type(Type::Integer), "format", "int64"),
        "Decimal" | "Double" | "Single" => Shape::of_type(Type::Number),
        "Guid" => with_keyword(text(""), "pattern", GUID),
        "Date" => moment("As 2030-01-31."),
        "DateTime" => Shape {
            sent_as: Some(SentAs::OdataLiteral),
            ..moment("As 2030-01-31T12:00:00.")
        },
        "DateTimeOffset" => moment("As 2030-01-31T12:00:00Z."),
        "TimeOfDay" => moment("As 12:00:00."),
        "Time" | "Duration" => text("As PT12H30M."),
        "Binary" => text("Base64 in a body. In a key, hex before OData 4."),
        _ => return None,
    };
    Some(shape)
}

pub fn text(words: &str) -> Shape {
    Shape::of_type(Type::String).described(words)
}

fn moment(words: &str) -> Shape {
    with_keyword(text(words), "pattern", MOMENT)
}

fn with_keyword(mut shape: Shape, key: &str, value: &str) -> Shape {
    shape.keywords.insert(key.to_owned(), value.into());
    shape
}

/// The literal, with `{}` for the value (OData 2, section 6; OData 4 ABNF, `primitiveLiteral`).
pub fn literal(name: &str, version: OdataVersion) -> &'static str {
    match (name.trim_start_matches("Edm."), version) {
        ("String", _) => "'{}'",
        ("Binary", _) => "binary'{}'",
        ("Duration", _) => "duration'{}'",
        (_, OdataVersion::V4) => "{}",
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
