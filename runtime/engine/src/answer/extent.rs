//! How much of the truth an answer is. Nothing can be called whole without saying why.

use std::fmt;

use serde::Serialize;
use serde_json::{Map, Value};

/// Whether an answer is all that was asked for.
#[derive(Debug)]
pub enum Extent {
    /// It is.
    Whole(Evidence),
    /// It is one page of a list, and the others can be asked for.
    Page(NextPage),
    /// Some of it is missing, or may be.
    Short(Shortfall),
}

/// Why an answer is taken to be whole.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Evidence {
    /// It came in one piece, and nothing in it speaks of more.
    OnePiece,
    /// The protocol marks the last row of a result, as a database's does, and that row came.
    LastRow,
    /// The API said that this was the last page, or gave no link or cursor to another.
    ConventionEnded,
    /// The distinct rows are as many as the API counted.
    TotalMet,
    /// A further page was asked for, and there was none.
    NothingFurther,
    /// Fewer rows came than were asked for.
    BelowLimit,
}

/// Where a page stands in its list.
#[derive(Debug, Serialize)]
pub struct NextPage {
    /// The rows of this page.
    pub shown: u64,
    /// The rows of all pages, if the API says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total: Option<u64>,
    /// The arguments that differ for the next page.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<Map<String, Value>>,
    /// The same in words.
    pub hint: String,
    /// The data itself says all this, so the reader needs no note.
    #[serde(skip)]
    pub is_in_the_data: bool,
}

/// Why an answer is not whole.
#[derive(Debug)]
pub enum Shortfall {
    /// A stream had not ended when Tenon left it.
    StreamLeftOpen,
    /// The pages do not add up to the API's own count.
    Miscounted {
        /// The API's count.
        total: u64,
        /// The distinct rows that came.
        rows: u64,
    },
    /// Rows were added or removed between two pages.
    Changed,
    /// The API says so itself, in this field.
    Admitted(String),
    /// There is more, and this is why it cannot be reached.
    OutOfReach(String),
}

impl fmt::Display for Shortfall {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::StreamLeftOpen => out.write_str(
                "The stream had not ended when Tenon stopped listening, so this is only its start. \
                 Call again, from the last event if the tool can.",
            ),
            Self::Miscounted { total, rows } => {
                let only = if rows < total { "only " } else { "" };
                write!(
                    out,
                    "The API counts {total} items, but its pages held {only}{rows}."
                )
            }
            Self::Changed => out.write_str(
                "The list kept changing while its pages were read, so items may be missing. \
                 Call again later, or with a filter that leaves out the newest items.",
            ),
            Self::Admitted(field) => write!(
                out,
                "The API says, in `{field}`, that its results are not complete."
            ),
            Self::OutOfReach(why) => write!(out, "There may be more items, but {why}."),
        }
    }
}
