//! XML Schema's simple values as JSON, and back. No number passes through a float.

use std::borrow::Cow;

use bigdecimal::BigDecimal;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::text::plain;

/// An exponent is written out as at most this many zeros.
const MAX_EXPONENT: u64 = 400;

/// The kinds of simple type that JSON tells apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scalar {
    /// Strings, dates and everything else that JSON holds as text.
    String,
    /// `xsd:boolean`.
    Boolean,
    /// `xsd:integer` and its restrictions.
    Integer,
    /// `xsd:decimal`, which has no exponent.
    Decimal,
    /// `xsd:float` and `xsd:double`.
    Float,
    /// `xsd:base64Binary`, which is passed as a file.
    Base64,
}

impl Scalar {
    /// The kind of the built-in type with this name.
    pub fn of_built_in(name: &str) -> Self {
        match name {
            "boolean" => Self::Boolean,
            "integer" | "long" | "int" | "short" | "byte" | "unsignedLong" | "unsignedInt"
            | "unsignedShort" | "unsignedByte" | "positiveInteger" | "negativeInteger"
            | "nonNegativeInteger" | "nonPositiveInteger" => Self::Integer,
            "decimal" => Self::Decimal,
            "float" | "double" => Self::Float,
            "base64Binary" | "base64" => Self::Base64,
            _ => Self::String,
        }
    }

    /// The JSON for an element's text. Text that is not of this kind, such as `INF`, stays text.
    pub fn read(self, text: &str) -> Value {
        let trimmed = text.trim_ascii();
        match self {
            Self::String => text.into(),
            Self::Base64 => text.split_ascii_whitespace().collect::<String>().into(),
            _ if trimmed.is_empty() => Value::Null,
            Self::Boolean => match trimmed {
                "true" | "1" => true.into(),
                "false" | "0" => false.into(),
                _ => text.into(),
            },
            Self::Integer | Self::Decimal | Self::Float => {
                number(trimmed).unwrap_or_else(|| text.into())
            }
        }
    }

    /// The text for a JSON string, number or boolean.
    pub fn write(self, value: &Value) -> Cow<'_, str> {
        let text = plain(value);
        let needs_plain_digits = match self {
            Self::Integer => text.contains(['e', 'E', '.']),
            Self::Decimal => text.contains(['e', 'E']),
            _ => false,
        };
        if !needs_plain_digits || !value.is_number() {
            return text;
        }
        match text.parse::<BigDecimal>() {
            Ok(exact) if exact.fractional_digit_count().unsigned_abs() <= MAX_EXPONENT => {
                exact.normalized().to_plain_string().into()
            }
            _ => text,
        }
    }
}

/// XML Schema allows `+5`, `007`, `1.` and `.5`, none of which JSON does.
fn number(text: &str) -> Option<Value> {
    let sign = if text.starts_with('-') { "-" } else { "" };
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let end = unsigned.find(['e', 'E']).unwrap_or(unsigned.len());
    let (mantissa, exponent) = unsigned.split_at(end);
    if !mantissa.bytes().any(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let digits = mantissa.strip_suffix('.').unwrap_or(mantissa);
    let digits = digits.trim_start_matches('0');
    let lead = if digits.is_empty() || digits.starts_with('.') {
        "0"
    } else {
        ""
    };
    let spelled = format!("{sign}{lead}{digits}{exponent}");
    spelled.parse().ok().map(Value::Number)
}

#[cfg(test)]
mod tests {
    use super::Scalar;

    #[test]
    fn numbers_keep_their_value_in_both_directions() {
        for (text, json) in [
            (" +007 ", "7"),
            ("-.50", "-0.50"),
            ("12.", "12"),
            ("000", "0"),
            ("12345678901234567890.10", "12345678901234567890.10"),
            ("INF", "\"INF\""),
            ("1,5", "\"1,5\""),
            ("", "null"),
        ] {
            assert_eq!(Scalar::Decimal.read(text).to_string(), json);
        }
        for (kind, json, text) in [
            (Scalar::Decimal, "1e-7", "0.0000001"),
            (Scalar::Decimal, "1.10", "1.10"),
            (Scalar::Integer, "1.2e3", "1200"),
        ] {
            assert_eq!(kind.write(&serde_json::from_str(json).unwrap()), text);
        }
    }
}
