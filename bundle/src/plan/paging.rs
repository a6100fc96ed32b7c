//! A tool's `paginate`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Expr, InferredPaging, Target};

/// How a call's list goes on.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pagination {
    /// By the tool's `paginate`, which gathers pages into `{items, total, next_cursor}`.
    Stated(Box<Paging>),
    /// By the tool's own arguments.
    Inferred(InferredPaging),
}

/// How a tool walks through the pages of a list.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Paging {
    /// What names the next page.
    pub style: PageStyle,
    /// Where the page number, offset or cursor goes. Links have none.
    pub param: Option<Target>,
    /// Where the page's size is. A page with fewer items than that is the last.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub size: Option<Target>,
    /// The parameter is a number, though the model's cursor is always text.
    pub numeric: bool,
    /// The first page's number or offset.
    pub start: u64,
    /// The list in a page.
    pub items: Expr,
    /// How many items there are in all.
    pub total: Option<Expr>,
    /// The next cursor or link.
    pub next: Option<Expr>,
    /// How many pages one call gathers.
    pub max_pages: u32,
}

/// What names the next page of a list.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PageStyle {
    /// Its number.
    Page,
    /// The count of the items before it.
    Offset,
    /// A token from the page before.
    Cursor,
    /// A URL from the page before.
    Link,
}
