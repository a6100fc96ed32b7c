//! Tells the model when a reply is one page of several: how many rows of how many, and what to
//! pass for the next.

use serde_json::Map;
use tenon_bundle::{Effect, Location, PageStyle, Target};
use url::Url;

use super::{
    link,
    page::{Page, PageText},
    pager::{Pager, Position, value_at},
    signs::whole_number,
    walk::{Turn, Walk},
};
use crate::{
    Answer,
    answer::{Data, Evidence, Extent, NextPage, Shortfall},
    backend::Draft,
    exec::{Arguments, Execution},
};

/// The extent of a step's reply, if that is a list. `inner` is its data, if that is in an envelope.
pub(in crate::exec) fn extent_of(
    execution: &Execution<'_>,
    draft: &Draft<'_>,
    arguments: &Arguments,
    answer: &Answer,
    inner: Option<&Data>,
) -> Option<Extent> {
    if !answer.data.is_json() && link::in_header(&answer.head, "next").is_some() {
        let why = "the reply, which links to a next page, is not JSON";
        return Some(Extent::Short(Shortfall::OutOfReach(why.to_owned())));
    }
    let is_plain_list = matches!(&answer.data, Data::Raw(json) if json.starts_with('['));
    let has_paging = execution.tool.plan.inferred_paging().is_some();
    if !has_paging && matches!(answer.extent, Extent::Whole(Evidence::LastRow)) {
        return None;
    }
    let may_page = has_paging
        || !is_plain_list
        || answer
            .head
            .headers
            .iter()
            .any(|(name, _)| speaks_of_pages(name));
    if draft.step.effect != Effect::Read
        || !answer.data.is_json()
        || !may_page
        || matches!(answer.extent, Extent::Short(_))
    {
        return None;
    }
    let pager = Pager::new(execution, arguments).ok()?;
    let text = PageText::of(&pager, answer, inner).ok()?;
    let page = text.page(&pager, None).ok()?;
    // With no argument to page by, the reply may be one record, whose `total` is a sum of money.
    if !has_paging && (page.list.is_none() || page.may_be_a_record()) {
        return None;
    }
    let mut walk = resumed(&pager);
    let turn = walk.after(&page, page.length(), &answer.head);
    let mut note = NextPage {
        shown: page.length(),
        total: walk.total.map(|total| total.count),
        next: None,
        hint: String::new(),
        is_in_the_data: false,
    };
    note.hint = match turn {
        _ if ignores_the_number(&walk, &page) => {
            "The API gave its first page, and not the one that was asked for.".to_owned()
        }
        Turn::End(evidence) if note.total.is_none_or(|total| total <= note.shown) => {
            return Some(Extent::Whole(evidence));
        }
        Turn::End(_) => "This is the last page; earlier ones have the other items.".to_owned(),
        Turn::Short(Shortfall::OutOfReach(_)) => hint_for_more(&walk, ""),
        Turn::Short(shortfall) => return Some(Extent::Short(shortfall)),
        Turn::Ask(mut position) => {
            let mut how =
                " For the next, call again with `next` added to the arguments.".to_owned();
            if position == Position::Number(1)
                && pager.style() == Some(PageStyle::Page)
                && walk.number(&page).is_none()
            {
                position = Position::Number(2);
                how += " If this API counts pages from 0, the next is 1.";
            }
            note.next = next_arguments(&pager, &position, answer.head.url.as_ref());
            hint_for_more(&walk, if note.next.is_some() { &how } else { "" })
        }
    };
    Some(Extent::Page(note))
}

fn speaks_of_pages(header: &str) -> bool {
    [
        "link",
        "total",
        "range",
        "next",
        "more",
        "cursor",
        "pag",
        "continuation",
    ]
    .iter()
    .any(|part| header.contains(part))
}

/// A walk that stands at the page which the arguments name.
fn resumed<'a>(pager: &'a Pager<'a>) -> Walk<'a> {
    let given = pager
        .inferred()
        .and_then(|inferred| value_at(&pager.arguments, &inferred.argument));
    let (position, seen) = match (
        given,
        given.and_then(whole_number).filter(|_| pager.counts()),
    ) {
        (None, _) => (Position::AsGiven, Some(0)),
        (_, Some(offset)) if pager.style() == Some(PageStyle::Offset) => (
            Position::Number(offset),
            Some(offset.saturating_sub(pager.start().unwrap_or(0))),
        ),
        (_, Some(number)) => (
            Position::Number(number),
            (Some(number) == pager.start()).then_some(0),
        ),
        (Some(token), None) => (Position::Token(token.clone()), None),
    };
    let mut walk = Walk::new(pager, position);
    walk.resume_after(seen);
    walk
}

fn ignores_the_number(walk: &Walk<'_>, page: &Page<'_>) -> bool {
    match (&walk.position, page.signs.number) {
        _ if walk.pager.style() != Some(PageStyle::Page) => false,
        // Spring can count from 1 in requests and from 0 in replies.
        (Position::Number(2..), Some(0)) => true,
        (Position::Number(2..), Some(1)) => {
            walk.pager.start() != Some(0) && page.signs.has_more.is_none()
        }
        _ => false,
    }
}

fn hint_for_more(walk: &Walk<'_>, how: &str) -> String {
    let more = if walk.is_promised {
        "there are more"
    } else {
        "there may be more"
    };
    format!(
        "This is one page, and {more}.{how} Where you have them, call_read's all_pages and a script's .all give every page."
    )
}

/// The arguments that differ for the next page. An object is passed whole, with its other fields.
fn next_arguments(
    pager: &Pager<'_>,
    position: &Position,
    current: Option<&Url>,
) -> Option<Arguments> {
    let mut next = match position {
        Position::Link(link) => arguments_in_link(pager, current?, &link.url)?,
        _ => pager.arguments_at(position),
    };
    next.retain(|name, value| pager.arguments.get(name) != Some(value));
    (!next.is_empty()).then_some(next)
}

/// Nothing, if the link changes something that no argument can.
fn arguments_in_link(pager: &Pager<'_>, current: &Url, next: &Url) -> Option<Arguments> {
    let mut changed = Map::new();
    for (key, text) in next.query_pairs() {
        if current.query_pairs().any(|(k, t)| k == key && t == text) {
            continue;
        }
        let target = Target::Parameter(Location::Query, key.to_string());
        let mut arguments = pager.execution.tool.plan.arguments.iter();
        let argument = arguments.find(|argument| argument.to.as_ref() == Some(&target))?;
        let value = match text.parse::<u32>() {
            Ok(number) if number.to_string() == text => number.into(),
            _ => text.into(),
        };
        changed.insert(argument.name.clone(), value);
    }
    Some(changed)
}
