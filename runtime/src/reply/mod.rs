//! What a reply says: its data, or why the call failed.
//!
//! Secrets and redacted fields go no further than this module.

mod data;
mod download;
mod events;
mod html;
mod json;
pub(crate) mod login_page;
mod redact;
mod refusal;
mod shorten;
mod verdict;

pub(crate) use data::{Data, body_as_json, decode_text};
pub(crate) use download::{Destination, SavedFile, is_a_file, save, stated_name};
use encoding_rs::Encoding;
pub(crate) use json::holds_nothing;
pub(crate) use redact::redact;
use serde_json::{Map, Value};
pub(crate) use shorten::{Cut, path_to, shorten};
use tenon_bundle::{ErrorCode, ResponseRules};
pub(crate) use verdict::interpret;
use wildmatch::WildMatch;

use crate::mask::Masker;

/// What the model must know besides a result. It becomes the result's second block.
pub(crate) type Notes = Map<String, Value>;

/// A failure that a protocol reports in its own envelope.
pub(crate) struct Refusal {
    pub reason: Option<String>,
}

/// How one reply is to be read.
#[derive(Clone, Copy)]
pub(crate) struct Reading<'a> {
    pub rules: Option<&'a ResponseRules>,
    pub masker: &'a Masker,
    /// The fields that the caller's role must not see.
    pub redactions: &'a [WildMatch],
    /// The protocol has already found that the reply is a failure, whatever its status.
    pub refusal: Option<&'a Refusal>,
    /// What the protocol's own error means, should the reply be a failure whose status says little.
    pub error_code: Option<ErrorCode>,
    /// For a reply that names no charset.
    pub encoding: &'static Encoding,
}

impl<'a> Reading<'a> {
    /// With no rules and no redactions.
    pub fn masked(masker: &'a Masker) -> Self {
        Self {
            rules: None,
            masker,
            redactions: &[],
            refusal: None,
            error_code: None,
            encoding: encoding_rs::UTF_8,
        }
    }
}

/// A reply's data, and what was lost or doubtful in reading it.
pub(crate) struct Content {
    pub data: Data,
    pub notes: Notes,
}

impl From<Data> for Content {
    fn from(data: Data) -> Self {
        Self {
            data,
            notes: Notes::new(),
        }
    }
}
