//! Tells the model when a reply is one page of several: how many rows of how many, and what to
//! pass for the next.

use serde_json::{Map, Value, json};
use tenon_bundle::{Effect, InferredPaging, Location, PageStyle, Step, Target};
use url::Url;

use super::{
    further::{Page, set_at, value_at},
    link,
    rows::items_of,
    signs::{Signs, may_announce_more, whole_number},
};
use crate::exec::{Arguments, Execution, answer::Answer};

/// Adds a `page` note to the answer of a tool's only step, or of one of its named steps.
pub(in crate::exec) fn note_further_pages(
    execution: &Execution<'_>,
    step: &Step,
    arguments: &Arguments,
    answer: &mut Answer,
) {
    if step.effect == Effect::Read
        && let Some(note) = page_note(execution, step, arguments, answer)
    {
        answer.notes.insert("page".into(), note);
    }
}

fn page_note(
    execution: &Execution<'_>,
    step: &Step,
    arguments: &Arguments,
    answer: &Answer,
) -> Option<Value> {
    let paging = execution.tool.plan.inferred_paging.as_ref();
    let json = answer.data.json_text()?;
    if paging.is_none() && !may_announce_more(&json, &answer.head) {
        return None;
    }
    let expected = paging.and_then(|paging| paging.items.as_deref());
    let mut signs = Signs::read(&json, &answer.head, expected);
    if paging.is_none() {
        discount_for_a_record(&mut signs);
    }
    let rows = items_of(signs.list.as_ref()?.json)?;
    let page = Page {
        paging,
        arguments,
        signs: &signs,
        rows: &rows,
        rows_before: None,
    };
    let has_more = page.has_more();
    let mut note = json!({"shown": rows.len()});
    if let Some(total) = page.total() {
        note["total"] = total.into();
    }
    let hint = if ignores_the_number(&page) {
        "The API gave its first page, and not the one that was asked for.".to_owned()
    } else if has_more == Some(false) {
        page.total().filter(|total| *total > rows.len() as u64)?;
        "This is the last page; earlier ones have the other items.".to_owned()
    } else if let Some(id) = &step.id {
        format!("The step `{id}` read only one page of its list.")
    } else {
        let next = next_arguments(execution, &page, answer);
        let hint = hint_for_more(&page, has_more, next.is_some());
        if let Some(next) = next {
            note["next"] = next.into();
        }
        hint
    };
    note["hint"] = hint.into();
    Some(note)
}

/// With no argument to page by, the reply may be one record, whose `total` is a sum of money.
pub(super) fn discount_for_a_record(signs: &mut Signs<'_>) {
    let says_that_it_pages = signs.next_link.is_some() || signs.has_more.is_some();
    if says_that_it_pages || !signs.has_other_fields {
        return;
    }
    if !signs.total_is_a_count {
        signs.total = None;
    }
    signs.count = None;
    signs.next = None;
}

fn ignores_the_number(page: &Page<'_>) -> bool {
    let Some(paging) = page.paging.filter(|paging| paging.style == PageStyle::Page) else {
        return false;
    };
    let asked = value_at(page.arguments, &paging.argument).and_then(whole_number);
    match (asked, page.signs.number) {
        // Spring can count from 1 in requests and from 0 in replies.
        (Some(asked), Some(0)) => asked > 1,
        (Some(asked), Some(1)) => {
            asked > 1 && paging.start != Some(0) && page.signs.has_more.is_none()
        }
        _ => false,
    }
}

fn hint_for_more(page: &Page<'_>, has_more: Option<bool>, can_ask: bool) -> String {
    let mut hint = match has_more {
        Some(_) => "This is one page, and there are more.",
        None => "This is one page, and there may be more.",
    }
    .to_owned();
    if can_ask {
        hint += " For the next, call again with `next` added to the arguments.";
    }
    let counts_pages = page
        .paging
        .is_some_and(|paging| paging.style == PageStyle::Page);
    if counts_pages && page.number().is_none() && page.signs.next_link.is_none() {
        hint += " If this API counts pages from 0, the next is 1.";
    }
    hint + " Where you have them, call_read's all_pages and a script's .all give every page."
}

/// The arguments that differ for the next page.
fn next_arguments(
    execution: &Execution<'_>,
    page: &Page<'_>,
    answer: &Answer,
) -> Option<Arguments> {
    if let Some(link) = &page.signs.next_link
        && let Ok(Some(url)) = link::resolve(execution, answer, link)
        && let Some(arguments) = arguments_in_link(execution, &answer.url, &url)
    {
        return Some(arguments);
    }
    let paging: &InferredPaging = page.paging?;
    let name = paging.argument.first()?;
    let mut next = Map::new();
    // An object is passed whole, so its other fields come along.
    if let Some(given) = page.arguments.get(name) {
        next.insert(name.clone(), given.clone());
    }
    set_at(&mut next, &paging.argument, Some(page.next_value(1)?));
    Some(next)
}

/// Nothing, if the link changes something that no argument can.
fn arguments_in_link(execution: &Execution<'_>, current: &Url, next: &Url) -> Option<Arguments> {
    let mut changed = Map::new();
    for (key, text) in next.query_pairs() {
        let is_repeated = current.query_pairs().any(|(k, t)| k == key && t == text);
        if is_repeated {
            continue;
        }
        let target = Target::Parameter(Location::Query, key.to_string());
        let mut arguments = execution.tool.plan.arguments.iter();
        let argument = arguments.find(|argument| argument.to.as_ref() == Some(&target))?;
        let value = match text.parse::<u32>() {
            Ok(number) if number.to_string() == text => number.into(),
            _ => text.into(),
        };
        changed.insert(argument.name.clone(), value);
    }
    (!changed.is_empty()).then_some(changed)
}
