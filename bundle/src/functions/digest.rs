//! Hashes and HMACs, and the ways in which they are written.

use base64::{
    Engine,
    prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD},
};
use hmac::{EagerHash, Hmac, KeyInit, Mac};
use serde_json::Value;
use sha2::Digest;

use super::{
    FunctionError,
    bytes::{self, bytes_as_value},
};
use crate::text::plain;

pub(super) fn hash<D: Digest>(text: &Value, form: &[&Value]) -> Result<Value, FunctionError> {
    written(&D::digest(bytes::of(text)), form)
}

pub(super) fn hmac<D: EagerHash>(
    key: &Value,
    text: &Value,
    form: &[&Value],
) -> Result<Value, FunctionError> {
    let mut mac = Hmac::<D>::new_from_slice(&bytes::of(key)).or(Err(FunctionError::KeyLength))?;
    mac.update(&bytes::of(text));
    written(&mac.finalize().into_bytes(), form)
}

/// `digest` in the form that the optional last argument names.
pub(super) fn written(digest: &[u8], form: &[&Value]) -> Result<Value, FunctionError> {
    let Some(form) = form.first() else {
        return Ok(hex::encode(digest).into());
    };
    match plain(form).as_ref() {
        "hex" => Ok(hex::encode(digest).into()),
        "HEX" => Ok(hex::encode_upper(digest).into()),
        "base64" => Ok(BASE64_STANDARD.encode(digest).into()),
        "base64url" => Ok(BASE64_URL_SAFE_NO_PAD.encode(digest).into()),
        "bytes" => Ok(bytes_as_value(digest)),
        _ => Err(FunctionError::UnknownDigestForm),
    }
}
