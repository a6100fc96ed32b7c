//! One call of a tool with `paginate`, and its `cursor`, which is the same for all four styles.
//!
//! A cursor is `AT`, or `AT~SEEN.SKIP`: where the page is, how many rows came before it, and how
//! many of its own were already shown. A page too big for the budget is fetched again for the
//! rest, so that no row is ever passed over.

use serde_json::{Map, Value, json};
use tenon_bundle::{PageArgument, PageStyle, Paging, text::plain};

use super::{
    gather::{Bookmark, Bounds, Stop, gather},
    link::Link,
    pager::{Pager, Position},
    walk::Walk,
};
use crate::{
    Answer, Failure,
    answer::{Extent, NextPage},
    backend::Draft,
    exec::{Arguments, Execution, Pages, mapping::rendered},
    store::Keep,
};

/// Room for the keys around the items, and the cursor.
const FRAME_BYTES: usize = 160;

/// The request for the page that the arguments' cursor names.
pub(in crate::exec) async fn first_draft<'a>(
    execution: &'a Execution<'a>,
    stated: &Paging,
    arguments: &Arguments,
) -> Result<Draft<'a>, Failure> {
    let bookmark = open(execution, stated, arguments).await?;
    Pager::new(execution, arguments)?.draft(&bookmark.position)
}

/// The pages from the arguments' cursor on, as `{items, total, next_cursor}`.
pub(in crate::exec) async fn some_pages(
    execution: &Execution<'_>,
    stated: &Paging,
    arguments: &Arguments,
    pages: Pages,
) -> Result<Answer, Failure> {
    let has_template = execution.tool.plan.template.is_some();
    let Bookmark {
        position,
        seen,
        skip,
    } = open(execution, stated, arguments).await?;
    let bytes = match pages {
        Pages::Fitting(bytes) if !has_template => bytes.saturating_sub(FRAME_BYTES),
        _ => usize::MAX,
    };
    let pager = Pager::new(execution, arguments)?;
    let mut walk = Walk::new(&pager, position);
    walk.resume_after(seen);
    let gathered = gather(
        walk,
        Bounds {
            pages: stated.max_pages,
            bytes,
            skip,
        },
    )
    .await?;

    let (shown, total) = (gathered.rows.count(), gathered.total);
    let mut cursor = Value::Null;
    let extent = match gathered.stop {
        Stop::End(evidence) => {
            under_top(&pager, shown, seen, total).map_or(Extent::Whole(evidence), Extent::Page)
        }
        Stop::Short(shortfall) => Extent::Short(shortfall),
        Stop::Paused(bookmark) => {
            cursor = write(execution, stated, bookmark, total.is_some())
                .await?
                .into();
            Extent::Page(NextPage {
                shown,
                total,
                next: Some(Map::from_iter([("cursor".to_owned(), cursor.clone())])),
                hint: "This covers only some pages. For the next, call again with `next` added to the arguments.".to_owned(),
// A template or a `select` may leave `next_cursor` out.
is_in_the_data: !has_template && pages != Pages::Gathered,
            })
        }
    };
    let mut data = gathered
        .rows
        .into_data(&[("total", json!(total)), ("next_cursor", cursor)]);
    if has_template {
        data = rendered(execution, data.into_value()?, &gathered.head).await?;
    }
    Ok(Answer {
        data,
        extent,
        notes: gathered.notes,
        head: gathered.head,
    })
}

/// OData gives no next link once `$top` is met, so then its last page need not be the list's.
fn under_top(
    pager: &Pager<'_>,
    shown: u64,
    before: Option<u64>,
    total: Option<u64>,
) -> Option<NextPage> {
    let given = |name: &str| pager.given(&[name.to_owned()]);
    let top = given(pager.argument_for(PageArgument::Top)?)?;
    let skip = pager.argument_for(PageArgument::Offset);
    let end = skip.and_then(given).unwrap_or(0).saturating_add(top);
    if before.is_some_and(|before| before + shown < top) || total.is_some_and(|total| total <= end)
    {
        return None;
    }
    Some(NextPage {
        shown,
        total,
        next: skip.map(|skip| Map::from_iter([(skip.to_owned(), end.into())])),
        hint: "This is only as many items as were asked for, and there may be more.".to_owned(),
        is_in_the_data: false,
    })
}

/// The place that the arguments' cursor names. An empty cursor is the first page.
async fn open(
    execution: &Execution<'_>,
    stated: &Paging,
    arguments: &Arguments,
) -> Result<Bookmark, Failure> {
    let cursor = arguments.get("cursor").map(plain).unwrap_or_default();
    let (at, seen, skip) = with_counts(&cursor).unwrap_or((&cursor, 0, 0));
    let number = || match at {
        "" => Ok(stated.start),
        at => at.parse::<u32>().map(u64::from).map_err(|_| stale_cursor()),
    };
    let is_first = at.is_empty();
    let (position, seen) = match stated.style {
        PageStyle::Offset => (
            Position::Number(number()?),
            Some(number()?.saturating_sub(stated.start)),
        ),
        PageStyle::Page => (
            Position::Number(number()?),
            (seen > 0 || number()? == stated.start).then_some(seen),
        ),
        _ if is_first => (Position::AsGiven, Some(0)),
        PageStyle::Cursor => (Position::Token(at.into()), None),
        PageStyle::Link => (
            Position::Link(Box::new(kept_link(execution, at).await?)),
            None,
        ),
    };
    Ok(Bookmark {
        position,
        seen,
        skip,
    })
}

fn with_counts(cursor: &str) -> Option<(&str, u64, usize)> {
    let (at, counts) = cursor.rsplit_once('~')?;
    let (seen, skip) = counts.split_once('.')?;
    Some((at, seen.parse::<u32>().ok()?.into(), skip.parse().ok()?))
}

async fn write(
    execution: &Execution<'_>,
    stated: &Paging,
    bookmark: Bookmark,
    has_total: bool,
) -> Result<String, Failure> {
    let at = match &bookmark.position {
        Position::Number(number) => number.to_string(),
        Position::Token(token) => plain(token).into_owned(),
        Position::Link(link) => keep_link(execution, link).await?,
        Position::AsGiven | Position::Limit(_) => String::new(),
    };
    // Only a page's number does not tell how far the total is.
    let seen = bookmark
        .seen
        .filter(|_| stated.style == PageStyle::Page && has_total)
        .unwrap_or(0);
    if seen == 0 && bookmark.skip == 0 && with_counts(&at).is_none() {
        return Ok(at);
    }
    Ok(format!("{at}~{seen}.{}", bookmark.skip))
}

/// The link stays here: a model that could write one could reach any endpoint with the login.
async fn keep_link(execution: &Execution<'_>, link: &Link) -> Result<String, Failure> {
    let id = tenon_profiles::random_id()?;
    let lines = Vec::from_iter(
        std::iter::once(&link.url)
            .chain(&link.as_given)
            .map(url::Url::as_str),
    );
    let item = Keep::Link.item(&link_owner(execution), lines.join("\n"));
    execution.store.keep(Keep::Link, &id, item).await?;
    Ok(id)
}

async fn kept_link(execution: &Execution<'_>, id: &str) -> Result<Link, Failure> {
    let kept = execution.store.kept(Keep::Link, id).await?;
    let kept = kept
        .filter(|kept| kept.owner == link_owner(execution))
        .ok_or_else(stale_cursor)?;
    let mut urls = kept.text.lines().filter_map(|line| line.parse().ok());
    Ok(Link {
        url: urls.next().ok_or_else(stale_cursor)?,
        as_given: urls.next(),
    })
}

fn link_owner(execution: &Execution<'_>) -> String {
    let tool = &execution.tool.entry.name;
    json!([execution.subject, execution.connector().name(), tool]).to_string()
}

fn stale_cursor() -> Failure {
    Failure::invalid("`cursor` is not one that this tool gave, or it has expired")
        .hint("Pass the last result's next_cursor, or leave it out to start again.")
}
