//! Bytes as the values that functions pass to each other.
//!
//! Handlebars and JMESPath know only JSON, yet a signature must cover a body that is not UTF-8, or
//! use a digest as its key. Such bytes travel as an object with one key that no API has.

use std::{borrow::Cow, fmt::Write};

use base64::{
    Engine,
    prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD},
};
use serde_json::{Value, json};

use super::FunctionError;
use crate::text::plain;

const KEY: &str = "\0bytes";

/// `bytes` as templates see them: text if they are UTF-8.
pub fn bytes_as_value(bytes: &[u8]) -> Value {
    match std::str::from_utf8(bytes) {
        Ok(text) => text.into(),
        Err(_) => json!({KEY: BASE64_STANDARD.encode(bytes)}),
    }
}

pub(crate) fn is_binary(value: &Value) -> bool {
    value.get(KEY).is_some()
}

/// The bytes that `value` stands for, or else those of its text.
pub(crate) fn of(value: &Value) -> Cow<'_, [u8]> {
    if let Some(encoded) = value[KEY].as_str()
        && let Ok(bytes) = BASE64_STANDARD.decode(encoded)
    {
        return bytes.into();
    }
    match plain(value) {
        Cow::Borrowed(text) => text.as_bytes().into(),
        Cow::Owned(text) => text.into_bytes().into(),
    }
}

pub(super) fn concat(parts: &[&Value]) -> Value {
    let mut joined = Vec::new();
    for part in parts {
        joined.extend_from_slice(&of(part));
    }
    bytes_as_value(&joined)
}

/// Takes either alphabet, with or without padding.
pub(super) fn from_base64(text: &str) -> Result<Value, FunctionError> {
    let standard = text.trim().replace('-', "+").replace('_', "/");
    match BASE64_STANDARD_NO_PAD.decode(standard.trim_end_matches('=')) {
        Ok(bytes) => Ok(bytes_as_value(&bytes)),
        Err(_) => Err(FunctionError::NotBase64),
    }
}

/// Escapes all but RFC 3986's unreserved characters, as signatures over URLs do.
pub fn url_encode(bytes: &[u8]) -> String {
    let mut encoded = String::new();
    for byte in bytes {
        if byte.is_ascii_alphanumeric() || b"-._~".contains(byte) {
            encoded.push(char::from(*byte));
        } else {
            write!(encoded, "%{byte:02X}").ok();
        }
    }
    encoded
}
