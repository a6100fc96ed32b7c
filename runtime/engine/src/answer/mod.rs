//! What a step, a tool or a script gives: its data, how much of the truth that is, and notes.

mod data;
mod extent;
pub(crate) mod json;
mod notes;
pub mod outcome;
mod redact;
mod shorten;

pub use data::Data;
pub use extent::{Evidence, Extent, NextPage, Shortfall};
pub use json::holds_nothing;
pub use notes::{Note, Notes};
pub(crate) use redact::redact_with_aliases;
pub use redact::{REDACTED, redact};
pub use shorten::abridged;
pub(crate) use shorten::{Cut, path_to, shorten};
use tenon_bundle::ReplyHead;
use url::Url;

/// A result, with secrets masked and nothing shortened.
pub struct Answer {
    /// What was asked for.
    pub data: Data,
    /// Whether that is all of it.
    pub extent: Extent,
    /// What the reader must know besides.
    pub notes: Notes,
    /// What came with the last reply's body.
    pub head: Head,
}

impl From<Data> for Answer {
    /// For data that came in one piece.
    fn from(data: Data) -> Self {
        Self {
            data,
            extent: Extent::Whole(Evidence::OnePiece),
            notes: Notes::default(),
            head: Head::default(),
        }
    }
}

/// What a reply says outside its body. A backend leaves out the parts that it does not have.
#[derive(Clone, Default)]
pub struct Head {
    /// What `status()` gives in an expression.
    pub status: Option<u16>,
    /// By their names in lower case, and not masked.
    pub headers: Vec<(String, String)>,
    /// Where the reply came from. A relative link starts there.
    pub url: Option<Url>,
}

impl ReplyHead for Head {
    fn status(&self) -> Option<u16> {
        self.status
    }

    fn header(&self, name: &str) -> Option<String> {
        let mut headers = self.headers.iter();
        let (_, value) = headers.find(|(known, _)| known.eq_ignore_ascii_case(name))?;
        Some(value.clone())
    }
}
