//! The functions that templates and expressions share.

pub(crate) mod bytes;
mod digest;
mod error;
mod form;
mod tagged;
mod time;

use std::{borrow::Cow, ops::RangeInclusive};

use base64::{Engine, prelude::BASE64_STANDARD};
pub use bytes::{bytes_as_value, url_encode};
pub use error::FunctionError;
pub use form::form_field;
use md5::Md5;
use serde_json::{Number, Value};
use sha1::Sha1;
use sha2::Sha256;
pub use tagged::untagged;
pub use time::parse_instant;

use crate::text::plain;

/// Each shared function, and how many arguments it takes.
pub const FUNCTIONS: [(&str, RangeInclusive<usize>); 23] = [
    ("quote", 1..=1),
    ("lookup", 2..=3),
    ("iso_date", 1..=2),
    ("header", 1..=1),
    ("status", 0..=0),
    ("base64", 1..=1),
    ("sha256", 1..=2),
    ("hmac_sha256", 2..=3),
    ("cookie", 1..=1),
    ("form_field", 1..=1),
    ("concat", 1..=64),
    ("upper", 1..=1),
    ("lower", 1..=1),
    ("number", 1..=1),
    ("url_encode", 1..=1),
    ("base64_decode", 1..=1),
    ("md5", 1..=2),
    ("sha1", 1..=2),
    ("hmac_md5", 2..=3),
    ("hmac_sha1", 2..=3),
    ("format_time", 2..=3),
    ("append", 2..=2),
    ("tag_decimals", 1..=2),
];

/// The parts of a reply that functions read.
pub trait ReplyHead: Sync {
    /// The HTTP status.
    fn status(&self) -> Option<u16>;

    /// A header's values, joined by commas.
    fn header(&self, name: &str) -> Option<String>;

    /// A cookie of the login. Only a login's own templates and captures are shown any.
    fn cookie(&self, _name: &str) -> Option<String> {
        None
    }

    /// The body as text, for `form_field`. Only a login's captures are shown it.
    fn page(&self) -> Option<Cow<'_, str>> {
        None
    }
}

/// Stands in where no reply has arrived yet.
pub struct NoReply;

impl ReplyHead for NoReply {
    fn status(&self) -> Option<u16> {
        None
    }

    fn header(&self, _: &str) -> Option<String> {
        None
    }
}

pub(crate) fn call(
    name: &str,
    arguments: &[&Value],
    reply: &dyn ReplyHead,
) -> Result<Value, FunctionError> {
    let value = match (name, arguments) {
        ("status", []) => reply.status().into(),
        ("header", [Value::String(name)]) => reply.header(name).into(),
        ("cookie", [Value::String(name)]) => reply.cookie(name).into(),
        ("form_field", [Value::String(name)]) => match reply.page() {
            Some(page) => form_field(&page, name).into(),
            None => Value::Null,
        },

        ("lookup", [key, Value::Object(table), fallback @ ..]) if fallback.len() <= 1 => {
            let found = table.get(plain(key).as_ref());
            found.or(fallback.first().copied()).unwrap_or(key).clone()
        }
        // Handlebars' own order, table first, keeps working.
        ("lookup", [Value::Object(table), key]) => table.get(plain(key).as_ref()).cloned().into(),

        ("hmac_md5", [key, text, form @ ..]) => digest::hmac::<Md5>(key, text, form)?,
        ("hmac_sha1", [key, text, form @ ..]) => digest::hmac::<Sha1>(key, text, form)?,
        ("hmac_sha256", [key, text, form @ ..]) => digest::hmac::<Sha256>(key, text, form)?,

        // Null passes through the rest, so that an optional input or a missing field stays absent.
        ("concat", parts) if parts.contains(&&Value::Null) => Value::Null,
        ("lookup" | "header" | "cookie" | "form_field", _) => {
            return Err(FunctionError::wrong_arguments(name, arguments));
        }
        (_, [Value::Null, ..]) => Value::Null,

        ("md5", [text, form @ ..]) => digest::hash::<Md5>(text, form)?,
        ("sha1", [text, form @ ..]) => digest::hash::<Sha1>(text, form)?,
        ("sha256", [text, form @ ..]) => digest::hash::<Sha256>(text, form)?,

        ("quote", [Value::String(text)]) => format!("'{}'", text.replace('\'', "''")).into(),
        ("quote", [scalar @ (Value::Number(_) | Value::Bool(_))]) => scalar.to_string().into(),
        ("concat", parts) => bytes::concat(parts),
        // JMESPath's own way to join lists drops their nulls.
        ("append", [Value::Array(items), last]) => items.iter().chain([*last]).cloned().collect(),
        ("upper", [Value::String(text)]) => text.to_uppercase().into(),
        ("lower", [Value::String(text)]) => text.to_lowercase().into(),
        ("number", [text]) => number(text)?,
        ("tag_decimals", [value]) => tagged::with_decimals(value, None),
        ("tag_decimals", [value, Value::String(but)]) => tagged::with_decimals(value, Some(but)),
        ("url_encode", [text]) => url_encode(&bytes::of(text)).into(),
        ("base64", [text]) => BASE64_STANDARD.encode(bytes::of(text)).into(),
        ("base64_decode", [Value::String(text)]) => bytes::from_base64(text)?,

        ("iso_date", [moment, unit @ ..]) => time::iso_date(moment, unit.first().copied())?,
        ("format_time", [moment, Value::String(pattern), zone @ ..]) => {
            time::format(moment, pattern, zone.first().copied())?
        }
        _ => return Err(FunctionError::wrong_arguments(name, arguments)),
    };
    Ok(value)
}

/// What is wrong with an argument that is written out, and so known before any call.
pub(crate) fn check_literal(
    name: &str,
    position: usize,
    literal: &Value,
) -> Result<(), FunctionError> {
    match (name, position) {
        ("md5" | "sha1" | "sha256", 1) | ("hmac_md5" | "hmac_sha1" | "hmac_sha256", 2) => {
            digest::written(&[], &[literal]).map(drop)
        }
        ("iso_date", 1) => time::Unit::named(literal).map(drop),
        ("format_time", 1) => time::format(&0.into(), &plain(literal), None).map(drop),
        ("format_time", 2) => time::zone(literal).map(drop),
        _ => Ok(()),
    }
}

fn number(text: &Value) -> Result<Value, FunctionError> {
    match plain(text).trim().parse::<Number>() {
        Ok(number) => Ok(number.into()),
        Err(_) => Err(FunctionError::NotANumber),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[track_caller]
    fn result(name: &str, arguments: Value) -> Value {
        let arguments: Vec<_> = arguments.as_array().unwrap().iter().collect();
        call(name, &arguments, &NoReply).unwrap()
    }

    /// The keyed ones are test case 2 of RFC 2202 and RFC 4231.
    #[test]
    fn digests_match_their_published_vectors() {
        let keyed = json!(["Jefe", "what do ya want for nothing?"]);
        assert_eq!(
            result("md5", json!(["abc", "HEX"])),
            "900150983CD24FB0D6963F7D28E17F72"
        );
        assert_eq!(
            result("sha1", json!(["abc", "base64"])),
            "qZk+NkcGgWq6PiVxeFDCbJzQ2J0="
        );
        assert_eq!(
            result("hmac_md5", keyed.clone()),
            "750c783e6ab0b503eaa86e310a5db738"
        );
        assert_eq!(
            result("hmac_sha1", keyed.clone()),
            "effcdf6ae5eb2fa2d27416d5f184df9c259a7c79"
        );
        assert_eq!(
            result("hmac_sha256", keyed),
            "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843"
        );
    }

    #[test]
    fn bytes_that_are_not_text_pass_between_functions_unchanged() {
        let binary = bytes_as_value(&[0xff, 0x00, 0xfe]);
        let joined = result("concat", json!(["a", binary, 7]));
        assert_eq!(result("base64", json!([joined])), "Yf8A/jc=");
        assert_eq!(result("url_encode", json!([joined])), "a%FF%00%FE7");
        assert_eq!(result("base64_decode", json!(["Yf8A_jc"])), joined);
        let raw = result("md5", json!(["abc", "bytes"]));
        assert_eq!(
            result("base64", json!([raw])),
            result("md5", json!(["abc", "base64"]))
        );
    }

    #[test]
    fn a_time_is_written_in_the_zone_that_is_asked_for() {
        let pattern = "%Y-%m-%d %H:%M:%S";
        assert_eq!(
            result("format_time", json!([1717084800, pattern])),
            "2024-05-30 16:00:00"
        );
        assert_eq!(
            result("format_time", json!([1717084800000_u64, pattern, "+08:00"])),
            "2024-05-31 00:00:00"
        );
    }

    #[test]
    fn a_missing_part_leaves_the_whole_missing() {
        assert_eq!(result("concat", json!(["a", null])), Value::Null);
        assert_eq!(result("md5", json!([null])), Value::Null);
    }
}
