//! How a gRPC call ended.

use base64::{Engine, prelude::BASE64_STANDARD_NO_PAD};
use http::{HeaderMap, HeaderValue, StatusCode};
use percent_encoding::percent_decode;
use prost::Message;
use prost_reflect::{DescriptorPool, prost_types::Any};
use serde_json::{Value, json};

use super::json::{unpack, write};

/// By number: each code's name, and the HTTP status that leads to the right error code of ours.
const CODES: [(&str, u16); 17] = [
    ("OK", 200),
    ("CANCELLED", 500),
    ("UNKNOWN", 500),
    ("INVALID_ARGUMENT", 400),
    ("DEADLINE_EXCEEDED", 504),
    ("NOT_FOUND", 404),
    ("ALREADY_EXISTS", 409),
    ("PERMISSION_DENIED", 403),
    ("RESOURCE_EXHAUSTED", 429),
    ("FAILED_PRECONDITION", 412),
    ("ABORTED", 409),
    ("OUT_OF_RANGE", 400),
    ("UNIMPLEMENTED", 501),
    ("INTERNAL", 500),
    ("UNAVAILABLE", 503),
    ("DATA_LOSS", 500),
    ("UNAUTHENTICATED", 401),
];

pub struct Status {
    pub name: &'static str,
    pub message: String,
    http: u16,
    details: Vec<Any>,
}

/// The part of `google.rpc.Status` that the other headers do not repeat.
#[derive(Message)]
struct RichStatus {
    #[prost(message, repeated, tag = "3")]
    details: Vec<Any>,
}

impl Status {
    /// Takes the status out of the headers or trailers, if it is among them.
    pub fn take(headers: &mut HeaderMap) -> Option<Self> {
        let number = headers.remove("grpc-status")?;
        let (name, http) = code_of(&number).unwrap_or(("UNKNOWN", 500));
        let mut status = Self {
            name,
            http,
            message: String::new(),
            details: Vec::new(),
        };
        if let Some(text) = headers.remove("grpc-message") {
            status.message = percent_decode(text.as_bytes()).decode_utf8_lossy().into();
        }
        if let Some(encoded) = headers.remove("grpc-status-details-bin") {
            status.details = details_in(&encoded).unwrap_or_default();
        }
        Some(status)
    }

    pub fn is_ok(&self) -> bool {
        self.name == "OK"
    }

    pub fn as_http(&self) -> StatusCode {
        StatusCode::from_u16(self.http).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
    }

    /// A detail whose type the pool lacks is only named.
    pub fn to_json(&self, pool: &DescriptorPool) -> Value {
        let detail = |any: &Any| {
            let value = unpack(any, pool).and_then(|message| write(message).ok());
            json!({"@type": any.type_url, "value": value})
        };
        let mut body = json!({"code": self.name, "message": self.message});
        if !self.details.is_empty() {
            body["details"] = self.details.iter().map(detail).collect();
        }
        body
    }
}

fn code_of(header: &HeaderValue) -> Option<(&'static str, u16)> {
    let number: usize = header.to_str().ok()?.parse().ok()?;
    CODES.get(number).copied()
}

fn details_in(header: &HeaderValue) -> Option<Vec<Any>> {
    let encoded = header.to_str().ok()?.trim_end_matches('=');
    let bytes = BASE64_STANDARD_NO_PAD.decode(encoded).ok()?;
    Some(RichStatus::decode(bytes.as_slice()).ok()?.details)
}
