//! The names by which APIs speak of their pages.
//!
//! The compiler reads the arguments by these names, and the runtime reads each real reply by them,
//! since a spec's account of its replies is often missing or wrong.

use std::{collections::HashMap, sync::LazyLock};

use crate::{
    PageStyle,
    text::{folded, is_among, mentions},
};

/// What an argument has to do with pages.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PageArgument {
    /// A page's number.
    Page,
    /// How many rows to skip.
    Offset,
    /// A token from the page before.
    Cursor,
    /// How many rows a page has.
    Size,
    /// OData's `$top`, which limits the rows of all pages together.
    Top,
    /// It may ask for a page, but by itself is more often a time or a flag.
    Doubtful(PageStyle),
}

const ARGUMENT_NAMES: [(PageArgument, &str); 8] = [
    (PageArgument::Page, "page paged pg pn pagina seite"),
    (
        PageArgument::Offset,
        "offset skip limitstart pageoffset pagestart skipcount rowoffset resultoffset",
    ),
    (
        PageArgument::Cursor,
        "cursor pageafter pagekey pageinfo paginationkey continue continuation startingafter sinceid \
         afterid lastid marker bookmark scrollid",
    ),
    (
        PageArgument::Size,
        "size perpage limit limitpagelength itemsperpage resultsperpage hitsperpage rowsperpage \
         recordsperpage take first rows count length max num",
    ),
    (PageArgument::Top, "top"),
    (PageArgument::Doubtful(PageStyle::Page), "current p"),
    (PageArgument::Doubtful(PageStyle::Offset), "start from"),
    (
        PageArgument::Doubtful(PageStyle::Cursor),
        "after next token position fromid",
    ),
];

const ARGUMENT_WORDS: [(PageArgument, &str, &str); 6] = [
    (
        PageArgument::Page,
        "page pg",
        "no num number nr index idx current",
    ),
    (PageArgument::Page, "current cur curr", "page pageno"),
    (
        PageArgument::Offset,
        "start starting first from begin",
        "at index row record item result position pos offset",
    ),
    (
        PageArgument::Cursor,
        "page paging pagination next nextpage start starting after continuation resumption skip",
        "cursor token marker",
    ),
    (
        PageArgument::Size,
        "page fetch",
        "size limit len length rows",
    ),
    (
        PageArgument::Size,
        "max num",
        "results items records rows count resultcount",
    ),
];

static ARGUMENTS: LazyLock<HashMap<&str, PageArgument>> = LazyLock::new(|| by_name(ARGUMENT_NAMES));

impl PageArgument {
    /// What an argument of this name usually is: in any letter case, and also as the last part of
    /// `page[number]`, `pageable.page` or `sysparm_offset`.
    pub fn named(name: &str) -> Option<Self> {
        let known = |name: &str| {
            let name = folded(name);
            ARGUMENTS
                .get(name.as_str())
                .copied()
                .or_else(|| Self::made_of(&name))
        };
        known(name).or_else(|| {
            let (outer, inner) = name.rsplit_once(['.', '[']).or(name.split_once('_'))?;
            let outer = folded(outer);
            let holds_options = ["pag", "param", "parm", "quer", "option", "request"];
            match known(inner) {
                kind if holds_options.iter().any(|stem| outer.contains(stem)) => kind,
                // A filter may be on a row's `size`, but not on its `pageSize`.
                kind if name.contains(['.', '[']) => kind.filter(|_| {
                    let inner = folded(inner);
                    inner.len() > 4 && inner.contains("page")
                        || ["limit", "offset", "skip"].contains(&inner.as_str())
                }),
                _ => None,
            }
        })
    }

    /// For a name of two usual words, such as `firstRecord`.
    fn made_of(name: &str) -> Option<Self> {
        let is_one = |(_, firsts, seconds): &&(Self, &str, &str)| {
            let mut rests = firsts
                .split_whitespace()
                .filter_map(|first| name.strip_prefix(first));
            rests.any(|rest| is_among(seconds, rest))
        };
        ARGUMENT_WORDS.iter().find(is_one).map(|(kind, ..)| *kind)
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
        let name = folded(name);
        FIELDS
            .get(name.as_str())
            .copied()
            .or_else(|| Self::made_of(&name))
    }

    /// For a name that is put together from the usual words.
    fn made_of(name: &str) -> Option<Self> {
        let has = |words: &str| mentions(name, words);
        let rows = "item row record result element entr hit object";
        if has("prev before first start sync delta") {
            None
        } else if has("next continuation resum") {
            if name.starts_with("has") || name.starts_with("is") || has("exist available") {
                return Some(Self::HasMore);
            }
            has("page cursor token link url uri href marker offset position batch")
                .then_some(Self::Next)
        } else if has("cursor bookmark pagetoken pagingtoken paginationtoken") {
            Some(Self::Cursor)
        } else if name.starts_with("hasmore")
            || (has("more remaining") && (has(rows) || has("data page available count")))
        {
            Some(Self::HasMore)
        } else if name.ends_with("pages") && has("total num nb count") {
            Some(Self::Pages)
        } else {
            // `total_amount` is money, and `page_total_items` counts one page.
            (has("total numberof")
                && has(rows)
                && name != "numberofelements"
                && !has("page amount value price"))
            .then_some(Self::Total)
        }
    }
}

/// A big spec has millions of fields to look up.
static FIELDS: LazyLock<HashMap<&str, PageField>> = LazyLock::new(|| by_name(FIELD_NAMES));

fn by_name<Kind: Copy>(
    table: impl IntoIterator<Item = (Kind, &'static str)>,
) -> HashMap<&'static str, Kind> {
    let mut kinds = HashMap::new();
    for (kind, names) in table {
        kinds.extend(names.split(' ').map(|name| (name, kind)));
    }
    kinds
}

const FIELD_NAMES: [(PageField, &str); 9] = [
    (
        PageField::Items,
        "items results records rows list content data value values edges nodes entries elements \
         hits objects resources result datalist embedded docs",
    ),
    (
        PageField::Total,
        "total totalcount totalsize totalnum totalnumber totaldocs recordsfiltered numfound \
         odatacount nbhits numresults resultcount allcount fullcount fullresultsize",
    ),
    (PageField::Count, "count itemcount recordcount rowcount"),
    (
        PageField::Pages,
        "pages totalpage pagecount pagetotal lastpage maxpage",
    ),
    (
        PageField::Number,
        "page pageno pagenum pagenumber pageindex current currentpage currpage number",
    ),
    (
        PageField::HasMore,
        "more istruncated truncated remaining numremaining exceededtransferlimit",
    ),
    (
        PageField::IsLast,
        "last islast islastpage isend endofstream endoflist endofresults endofdata",
    ),
    (
        PageField::Next,
        "next nextkey nextstart endcursor continue continuation lastevaluatedkey",
    ),
    (PageField::Cursor, "after marker scrollid lastid offset"),
];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_argument_is_known_in_brackets_after_a_dot_and_in_any_case() {
        for name in [
            "page[number]",
            "pagination[page]",
            "pageable.page",
            "PAGE_NO",
            "filter.pageIndex",
        ] {
            assert_eq!(
                PageArgument::named(name),
                Some(PageArgument::Page),
                "{name}"
            );
        }
        assert_eq!(
            PageArgument::named("sysparm_offset"),
            Some(PageArgument::Offset)
        );
        assert_eq!(PageArgument::named("filter[size]"), None);
        assert_eq!(PageArgument::named("credit_limit"), None);
    }

    #[test]
    fn a_field_is_known_by_its_words() {
        assert_eq!(PageField::named("@odata.nextLink"), Some(PageField::Next));
        assert_eq!(PageField::named("hasNextPage"), Some(PageField::HasMore));
        assert_eq!(PageField::named("total_entries"), Some(PageField::Total));
        assert_eq!(PageField::named("total_amount"), None);
        assert_eq!(PageField::named("next_due_date"), None);
    }
}
