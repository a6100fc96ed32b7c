//! The paging of a tool that has no `paginate`, and the names by which APIs speak of their pages.
//!
//! The compiler reads the arguments by these names, and the runtime reads each real reply by them,
//! since a spec's account of its replies is often missing or wrong.

use std::{collections::HashMap, fmt, sync::LazyLock};

use serde::{Deserialize, Serialize};

use crate::{PageStyle, is_default};

/// Which of a tool's own arguments asks for a page.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InferredPaging {
    /// What that argument holds. Links need no argument, so this is never [`PageStyle::Link`].
    pub style: PageStyle,
    /// The argument's name, then the keys that lead into it if it is an object.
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
    /// The keys that lead to the reply's list, where the spec describes one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub items: Option<Vec<String>>,
}

impl fmt::Display for InferredPaging {
    /// A few words for a person, such as ``by page number in `page`, from 0``.
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let by = match self.style {
            PageStyle::Page => "page number",
            PageStyle::Offset => "offset",
            PageStyle::Cursor | PageStyle::Link => "cursor",
        };
        write!(out, "by {by} in `{}`", self.argument.join("."))?;
        match self.start {
            Some(start) => write!(out, ", from {start}"),
            None => Ok(()),
        }
    }
}

/// What a field of a reply says about its page.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PageField {
    /// The rows.
    Items,
    /// How many rows all the pages have.
    Total,
    /// How many rows there are: in all the pages, or only in this one.
    Count,
    /// How many pages there are.
    Pages,
    /// This page's number.
    Number,
    /// Whether there is a further page.
    HasMore,
    /// Whether this is the last page.
    IsLast,
    /// The next page's link, cursor or number.
    Next,
    /// A cursor that may be the next page's, or an echo of this one's.
    Cursor,
}

impl PageField {
    /// What a field of this name usually is, in any spelling.
    pub fn named(name: &str) -> Option<Self> {
        FIELDS_BY_NAME.get(plain_name(name).as_str()).copied()
    }
}

/// A big spec has millions of fields to look up.
static FIELDS_BY_NAME: LazyLock<HashMap<&str, PageField>> = LazyLock::new(|| {
    let mut fields = HashMap::new();
    for (field, names) in FIELD_NAMES {
        for name in names.split(' ') {
            fields.insert(name, field);
        }
    }
    fields
});

const FIELD_NAMES: [(PageField, &str); 9] = [
    (
        PageField::Items,
        "items results records rows list content data value values edges nodes entries elements \
         hits objects resources result datalist embedded",
    ),
    (
        PageField::Total,
        "total totalcount totalelements totalitems totalrecords totalresults totalrows totalrow \
         totalsize totalentries totalhits totalnum totalrecordcount recordsfiltered numfound \
         odatacount",
    ),
    (PageField::Count, "count itemcount recordcount rowcount"),
    (
        PageField::Pages,
        "pages totalpages totalpage pagecount lastpage numpages",
    ),
    (
        PageField::Number,
        "page pageno pagenum pagenumber pageindex current currentpage currpage number",
    ),
    (
        PageField::HasMore,
        "hasmore hasnext hasnextpage hasmorepages more moreresults morerecords istruncated",
    ),
    (PageField::IsLast, "last islast islastpage"),
    (
        PageField::Next,
        "next nextlink nexturl nextpage nextpageurl nextpageuri nextpagelink nextrecordsurl \
         odatanextlink nextcursor nextpagecursor nextpagetoken nexttoken nextmarker nextkey \
         nextoffset nextpageoffset endcursor continue continuation continuationtoken",
    ),
    (
        PageField::Cursor,
        "cursor pagetoken after marker bookmark scrollid lastid offset",
    ),
];

/// A name in lower case with no separators, so that `page_no`, `pageNo` and `page-no` are one.
pub fn plain_name(name: &str) -> String {
    let mut plain = name.to_ascii_lowercase();
    plain.retain(char::is_alphanumeric);
    plain
}
