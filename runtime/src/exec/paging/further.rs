//! Works out, for a tool with no `paginate`, whether a page has one after it and how to ask.

use serde_json::{Map, Value};
use tenon_bundle::{InferredPaging, PageStyle};

use super::signs::{Signs, whole_number};
use crate::exec::Arguments;

/// A page that has been read, and where it stands among the others.
pub(super) struct Page<'a> {
    pub paging: Option<&'a InferredPaging>,
    /// What asked for it.
    pub arguments: &'a Arguments,
    pub signs: &'a Signs<'a>,
    pub rows: &'a [&'a str],
    /// How many rows came before it, if they were counted.
    pub rows_before: Option<u64>,
}

impl Page<'_> {
    pub fn total(&self) -> Option<u64> {
        // A total that the rows have passed is a total of something else.
        let rows_so_far = self.rows_before.unwrap_or(0) + self.rows.len() as u64;
        let total = self.signs.total_for(self.rows.len())?;
        (total >= rows_so_far).then_some(total)
    }

    /// Whether there is a further page. Nothing, if only asking for it would tell.
    pub fn has_more(&self) -> Option<bool> {
        let signs = self.signs;
        if signs.has_more.is_some() {
            return signs.has_more;
        }
        // Some APIs offer a next page for ever.
        let counted = self.has_more_by_count();
        let is_offered = signs.next_link.is_some() || signs.next.is_some();
        if is_offered && !(self.rows.is_empty() && counted == Some(false)) {
            return Some(true);
        }
        if signs.next_is_empty || self.rows.is_empty() {
            return Some(false);
        }
        if counted.is_some() && !self.may_count_only_itself() {
            return counted;
        }
        match self.paging {
            // A cursor is left out on the last page. A full first page without one is in doubt.
            Some(paging) if paging.style == PageStyle::Cursor => {
                let is_full = self.given(&paging.size) == Some(self.rows.len() as u64);
                let is_first = value_at(self.arguments, &paging.argument).is_none();
                (self.next_cursor(paging).is_none() && !(is_full && is_first)).then_some(false)
            }
            Some(_) => None,
            None => Some(false),
        }
    }

    /// Some of Gitea's `X-Total-Count`s are the page's own length, so on a full page they prove nothing.
    fn may_count_only_itself(&self) -> bool {
        let Some(paging) = self.paging else {
            return false;
        };
        let rows = self.rows.len() as u64;
        let is_full = match self.given(&paging.size) {
            Some(size) if size == rows => true,
            _ => rows >= 30 && rows.is_multiple_of(10),
        };
        is_full && self.signs.total_is_a_header && self.signs.total == Some(rows)
    }

    fn has_more_by_count(&self) -> Option<bool> {
        if self.rows_before.is_none()
            && let Some(pages) = self.signs.pages.filter(|pages| *pages > 0)
            && let Some(number) = self.number()
            && number >= pages
        {
            return Some(false);
        }
        let before = self.rows_before.or_else(|| self.estimated_rows_before())?;
        Some(before.saturating_add(self.rows.len() as u64) < self.total()?)
    }

    /// Never too many, so that a page is not wrongly taken for the last.
    fn estimated_rows_before(&self) -> Option<u64> {
        let Some(paging) = self.paging else {
            return Some(0);
        };
        if value_at(self.arguments, &paging.argument).is_none() {
            return Some(0);
        }
        let given = self.given(&paging.argument)?;
        let from_the_start = given.saturating_sub(paging.start.unwrap_or(1));
        match paging.style {
            PageStyle::Page => Some(from_the_start.saturating_mul(self.rows.len() as u64)),
            PageStyle::Offset => Some(from_the_start),
            PageStyle::Cursor | PageStyle::Link => None,
        }
    }

    /// This page's number. Nothing, for a first page of an API that may count from 0 or from 1.
    pub fn number(&self) -> Option<u64> {
        let paging = self
            .paging
            .filter(|paging| paging.style == PageStyle::Page)?;
        // Spring can count from 1 in requests and from 0 in replies.
        self.given(&paging.argument)
            .or(self.signs.number.max(paging.start))
    }

    /// What the paging argument must be for the next page. `first_page` stands in for a number
    /// that is not known.
    pub fn next_value(&self, first_page: u64) -> Option<Value> {
        let paging = self.paging?;
        match paging.style {
            PageStyle::Page => Some(self.number().unwrap_or(first_page).saturating_add(1).into()),
            PageStyle::Offset => {
                let offset = self.given(&paging.argument).or(paging.start).unwrap_or(0);
                Some(offset.saturating_add(self.rows.len() as u64).into())
            }
            PageStyle::Cursor | PageStyle::Link => self.next_cursor(paging),
        }
    }

    fn next_cursor(&self, paging: &InferredPaging) -> Option<Value> {
        let sent = value_at(self.arguments, &paging.argument);
        let stated = self.signs.next.as_ref().or(self.signs.cursor.as_ref());
        if stated.is_some() {
            return stated.filter(|stated| Some(*stated) != sent).cloned();
        }
        // Stripe's way: there is more, after the last row's id.
        let goes_after_a_row = paging
            .argument
            .last()?
            .to_ascii_lowercase()
            .ends_with("after");
        if !goes_after_a_row || self.signs.has_more != Some(true) {
            return None;
        }
        id_of(self.rows.last()?)
    }

    fn given(&self, path: &[String]) -> Option<u64> {
        whole_number(value_at(self.arguments, path)?)
    }
}

pub(super) fn id_of(row: &str) -> Option<Value> {
    let mut row: Map<String, Value> = serde_json::from_str(row).ok()?;
    row.remove("id")
}

pub(super) fn value_at<'a>(arguments: &'a Arguments, path: &[String]) -> Option<&'a Value> {
    let (name, keys) = path.split_first()?;
    let mut value = arguments.get(name)?;
    for key in keys {
        value = value.get(key)?;
    }
    Some(value)
}

/// Sets an argument, or a field inside one. With no value, it is removed.
pub(super) fn set_at(arguments: &mut Arguments, path: &[String], value: Option<Value>) {
    match (path, value) {
        ([], _) => {}
        ([name], Some(value)) => {
            arguments.insert(name.clone(), value);
        }
        ([name], None) => {
            arguments.shift_remove(name);
        }
        ([name, ..], None) if !arguments.contains_key(name) => {}
        ([name, keys @ ..], value) => {
            if let Value::Object(inner) = arguments.entry(name).or_insert(Map::new().into()) {
                set_at(inner, keys, value);
            }
        }
    }
}
