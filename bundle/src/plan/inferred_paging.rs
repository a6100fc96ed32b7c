//! The paging of a tool that has no `paginate`.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{PageStyle, is_default};

/// Which of a tool's own arguments asks for a page.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InferredPaging {
    /// What that argument holds. Nothing, if there is none, or if only a reply can tell that it is a cursor.
    #[serde(default, skip_serializing_if = "is_default")]
    pub style: Option<PageStyle>,
    /// The argument's name, then the keys that lead into it if it is an object.
    #[serde(default, skip_serializing_if = "is_default")]
    pub argument: Vec<String>,
    /// The first page's number or the first row's offset, where the spec tells.
    #[serde(default, skip_serializing_if = "is_default")]
    pub start: Option<u64>,
    /// Likewise, the argument that sets how many rows a page has. Empty if there is none.
    #[serde(default, skip_serializing_if = "is_default")]
    pub size: Vec<String>,
    /// The most rows that the spec lets a page have.
    #[serde(default, skip_serializing_if = "is_default")]
    pub largest_size: Option<u64>,
    /// How many rows the spec says that a page has by default.
    #[serde(default, skip_serializing_if = "is_default")]
    pub usual_size: Option<u64>,
    /// Optional numbers with no known purpose. One of them may ask for a page.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unexplained: Vec<String>,
    /// The keys that lead to the reply's list, where the spec describes one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub items: Option<Vec<String>>,
}

impl fmt::Display for InferredPaging {
    /// A few words for a person, such as ``by page number in `page`, from 0``.
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let by = match self.style {
            Some(PageStyle::Page) => "page number",
            Some(PageStyle::Offset) => "offset",
            Some(PageStyle::Cursor | PageStyle::Link) => "cursor",
            None => return out.write_str("by no argument that Tenon knows"),
        };
        write!(out, "by {by} in `{}`", self.argument.join("."))?;
        match self.start {
            Some(start) => write!(out, ", from {start}"),
            None => Ok(()),
        }
    }
}
