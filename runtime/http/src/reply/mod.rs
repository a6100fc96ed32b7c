//! What a reply says: its data, or why the call failed.
//!
//! Secrets go no further than this module.

mod data;
mod download;
mod events;
mod html;
mod label;
pub(crate) mod login_page;
mod refusal;
pub(crate) mod tracebacks;
mod verdict;

pub(crate) use data::{body_as_json, decode_text};
pub(crate) use download::{EMPTY_FILE, is_a_file, save, stated_name};
use encoding_rs::Encoding;
use http::StatusCode;
use serde_json::Value;
use tenon_bundle::{Effect, ErrorCode, ResponseRules};
use tenon_engine::{
    Failure,
    answer::{Data, Notes},
    mask::Masker,
};
pub(crate) use verdict::interpret;
use wildmatch::WildMatch;

use crate::Reply;

/// A reply without its protocol's envelope. Nothing in it is masked yet.
pub(crate) struct Decoded {
    pub data: Data,
    /// The HTTP status, or the one that says the same as the protocol's own fault.
    pub status: StatusCode,
    /// The reply is a failure, whatever its status.
    pub refusal: Option<BodyRefusal>,
    /// What the protocol's own error means, should the reply be a failure whose status says little.
    pub error_code: Option<ErrorCode>,
    /// Errors that came beside data.
    pub partial_errors: Vec<Value>,
    /// What was lost or doubtful in reading it.
    pub notes: Notes,
}

impl Decoded {
    pub fn new(reply: &Reply, data: Data) -> Self {
        Self {
            data,
            status: reply.status,
            refusal: None,
            error_code: None,
            partial_errors: Vec::new(),
            notes: Notes::default(),
        }
    }

    /// For a reply with no envelope. `usual` is the encoding of one that names none.
    pub fn body_of(reply: &Reply, usual: &'static Encoding) -> Result<Self, Failure> {
        let mut decoded = Self::new(reply, Data::Empty(reply.status.as_u16()));
        match data::read(reply, usual, &mut decoded.notes) {
            Ok(data) => decoded.data = data,
            Err(failure) if reply.status.is_success() => return Err(failure),
            // The status still says what went wrong.
            Err(_) => {}
        }
        Ok(decoded)
    }
}

/// A failure that a reply reports in its body.
#[derive(Default)]
pub(crate) struct BodyRefusal {
    pub reason: Option<String>,
    /// It does not prove that nothing was written.
    pub is_unclear: bool,
}

/// How one reply is to be judged.
#[derive(Clone, Copy)]
pub(crate) struct Criteria<'a> {
    pub rules: Option<&'a ResponseRules>,
    /// The request's effect, if a failure that no rule names is to be looked for.
    pub guess_for: Option<Effect>,
    pub masker: &'a Masker,
    /// The fields that the caller's role must not see.
    pub redactions: &'a [WildMatch],
}
