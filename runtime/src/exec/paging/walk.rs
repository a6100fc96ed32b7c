//! The way through the pages of a tool that has no `paginate`: which rows a reply holds, what to
//! ask for next, and whether the end is the real one.

use std::{borrow::Cow, collections::HashMap};

use serde_json::{Value, value::RawValue};
use tenon_bundle::{ErrorCode, InferredPaging, PageStyle, text::clip};
use url::Url;

use super::{
    further::{Page, set_at, value_at},
    link,
    one_page::discount_for_a_record,
    rows::{Rows, identity, items_of, repeats_a_page},
    signs::{Signs, whole_number},
};
use crate::{
    Failure, Reply,
    connector::Tool,
    exec::{Arguments, Execution, answer::Answer, mapping::mapped},
    reply::Data,
};

/// Filtered lists can have empty pages on the way, but not without end.
const MAX_EMPTY_PAGES: usize = 100;
const MAX_QUOTED_CHARACTERS: usize = 300;

pub(super) struct Walk<'a> {
    execution: &'a Execution<'a>,
    paging: Option<&'a InferredPaging>,
    /// For the next request.
    pub arguments: Arguments,
    pub link: Option<Url>,
    list_path: Option<Vec<String>>,
    pub rows: Rows,
    /// How many rows each page so far had.
    page_sizes: Vec<usize>,
    /// Their sum. A mapping may have kept fewer.
    pub rows_read: usize,
    /// The first row's identity, while the next request may be for the first page again.
    first_row: Option<String>,
    pub total: Option<u64>,
    /// No reply has said that the page now being asked for exists.
    is_guessing: bool,
    /// Page 0 is being asked of an API that may count from 1.
    is_trying_page_zero: bool,
    /// How the first page said that all was well, such as `code: 200`.
    first_status: Vec<Value>,
    /// Why the end that was reached may not be the real one.
    pub doubt: Option<&'static str>,
}

impl<'a> Walk<'a> {
    /// Starts at the first page, whichever one `given` names, with pages as large as may be.
    pub fn from_the_start(
        execution: &'a Execution<'a>,
        paging: Option<&'a InferredPaging>,
        given: &Arguments,
    ) -> Self {
        let mut walk = Self {
            execution,
            paging,
            arguments: given.clone(),
            link: None,
            list_path: paging.and_then(|paging| paging.items.clone()),
            rows: Rows::default(),
            page_sizes: Vec::new(),
            rows_read: 0,
            first_row: None,
            total: None,
            is_guessing: false,
            is_trying_page_zero: false,
            first_status: Vec::new(),
            doubt: None,
        };
        let Some(paging) = paging else {
            return walk;
        };
        let knows_the_first_page = paging.style == PageStyle::Page && paging.start.is_some();
        if knows_the_first_page || value_at(given, &paging.argument).is_some() {
            walk.rewind(paging);
        }
        if let Some(largest) = paging.largest_size
            && value_at(given, &paging.size).is_none()
        {
            set_at(&mut walk.arguments, &paging.size, Some(largest.into()));
        }
        walk
    }

    fn rewind(&mut self, paging: &InferredPaging) {
        let execution = self.execution;
        let mut without = self.arguments.clone();
        set_at(&mut without, &paging.argument, None);
        let Tool { plan, checker, .. } = execution.tool;
        let shapes = execution.connector.bundle.shapes();
        let is_required = checker
            .accept(plan, &shapes, execution.uploads, without)
            .is_err();
        let mut first = paging.start;
        if is_required && paging.style == PageStyle::Cursor {
            return;
        }
        if is_required && first.is_none() {
            first = Some(0);
            self.is_trying_page_zero = true;
        }
        set_at(
            &mut self.arguments,
            &paging.argument,
            first.map(Value::from),
        );
    }

    /// Moves on to page 1, if it was page 0 that gave nothing.
    pub fn gives_up_on_page_zero(&mut self) -> bool {
        let Some(paging) = self.paging else {
            return false;
        };
        if !std::mem::take(&mut self.is_trying_page_zero) {
            return false;
        }
        set_at(&mut self.arguments, &paging.argument, Some(1.into()));
        true
    }

    /// Gathers a page's rows, and gets ready for the next. Says whether there is one.
    pub fn take(&mut self, answer: &Answer) -> Result<bool, Failure> {
        let json = match &answer.data {
            Data::Empty(_) => Cow::Borrowed("[]"),
            data => data.json_text().ok_or_else(|| self.not_a_page(answer))?,
        };
        let mut signs = Signs::read(&json, &answer.head, self.list_path.as_deref());
        if self.paging.is_none() {
            discount_for_a_record(&mut signs);
            if self.page_sizes.is_empty() && signs.are_of_one_record() {
                return Err(not_a_list());
            }
        }
        let rows = self.rows_in(&signs, &json, answer);
        let has_none = !rows.as_ref().is_ok_and(|rows| !rows.is_empty());
        if has_none && self.gives_up_on_page_zero() {
            return Ok(true);
        }
        self.is_trying_page_zero = false;
        let rows = rows?;
        // Asked for no page, an API gives its first, or all its rows, or as many as it dares.
        if self
            .first_row
            .take()
            .is_some_and(|first| rows.first().is_some_and(|row| identity(row) == first))
        {
            self.forget_the_rows();
        }
        if self.rows.has_seen(&rows) {
            return self.after_a_repeat();
        }
        self.gather(&rows, answer)?;
        self.page_sizes.push(rows.len());
        self.rows_read += rows.len();
        let arguments = self.arguments.clone();
        let page = Page {
            paging: self.paging,
            arguments: &arguments,
            signs: &signs,
            rows: &rows,
            rows_before: Some(self.rows_read.saturating_sub(rows.len()) as u64),
        };
        self.total = page.total().or(self.total);
        let has_more = page.has_more();
        self.is_guessing = has_more.is_none();
        if has_more == Some(false) {
            return Ok(false);
        }
        self.advance(&page, answer)?;
        Ok(true)
    }

    fn forget_the_rows(&mut self) {
        self.rows = Rows::default();
        self.page_sizes.clear();
        self.rows_read = 0;
    }

    fn rows_in<'j>(
        &mut self,
        signs: &Signs<'j>,
        json: &str,
        answer: &Answer,
    ) -> Result<Vec<&'j str>, Failure> {
        let is_first = self.page_sizes.is_empty();
        if is_first {
            self.first_status = status_in(json);
        }
        if let Some(list) = &signs.list
            && (is_first || Some(&list.path) == self.list_path.as_ref())
            && !matches!(answer.data, Data::Empty(_))
        {
            self.list_path = Some(list.path.clone());
            return items_of(list.json).ok_or_else(not_a_list);
        }
        // Many APIs leave the list out when it is empty, but so does an error inside HTTP 200.
        let is_an_error = match answer.data {
            Data::Empty(_) => false,
            _ if is_first => self.list_path.is_none() && signs.total != Some(0),
            _ => status_in(json) != self.first_status,
        };
        if is_an_error {
            return Err(self.not_a_page(answer));
        }
        if !is_first && !self.is_guessing {
            self.doubt = Some("The API promised a further page, and then gave one with no list.");
        }
        Ok(Vec::new())
    }

    fn not_a_page(&self, answer: &Answer) -> Failure {
        if self.page_sizes.is_empty() {
            return not_a_list();
        }
        let reply = match &answer.data {
            Data::Text(text) => Cow::Borrowed(text.as_str()),
            data => data.json_text().unwrap_or_default(),
        };
        let count = self.rows.count();
        let reply = clip(&reply, MAX_QUOTED_CHARACTERS);
        Failure::upstream(format!(
            "after {count} items, the API gave this in place of a page: {reply}"
        ))
    }

    /// A tool's mapping is for a whole page, so the rows are those of the list that it gives.
    fn gather(&mut self, rows: &[&str], answer: &Answer) -> Result<(), Failure> {
        let mapped_page;
        let mut rows = rows.to_vec();
        if self.execution.tool.plan.mapping.is_some() && !rows.is_empty() {
            let page = Data::Raw(answer.data.json_text().unwrap_or_default().into_owned());
            mapped_page = mapped(self.execution, page.into_value()?, &answer.head)?.to_string();
            let list = Signs::read(&mapped_page, &Reply::default(), None).list;
            rows = list
                .and_then(|list| items_of(list.json))
                .ok_or_else(not_a_list)?;
        }
        for row in rows {
            self.rows.push(row)?;
        }
        Ok(())
    }

    fn advance(&mut self, page: &Page<'_>, answer: &Answer) -> Result<(), Failure> {
        let empty_pages = self.page_sizes.iter().rev().take_while(|rows| **rows == 0);
        if empty_pages.count() > MAX_EMPTY_PAGES {
            return Err(self.out_of_reach("it gives empty pages without end"));
        }
        if let Some(stated) = &page.signs.next_link {
            self.link = link::resolve(self.execution, answer, stated)?;
            return match self.link {
                Some(_) => Ok(()),
                None => Err(self.out_of_reach("its link to the next page leads to the same page")),
            };
        }
        // Where the first page's number is not known, 1 is tried: it is the next or the same.
        let (Some(paging), Some(next)) = (self.paging, page.next_value(0)) else {
            return Err(self.out_of_reach("Tenon cannot tell how to ask for the next page"));
        };
        if paging.style == PageStyle::Page && next == 1 {
            self.first_row = page.rows.first().copied().map(identity);
        }
        set_at(&mut self.arguments, &paging.argument, Some(next));
        Ok(())
    }

    /// Some servers answer a page past the end with their last page, or with an error.
    fn has_had_a_short_page(&self) -> bool {
        let asked = self
            .paging
            .and_then(|paging| value_at(&self.arguments, &paging.size));
        match self.page_sizes.as_slice() {
            [] => false,
            // A server may cap the size without saying so, but not at so few rows.
            [only] => {
                asked
                    .and_then(whole_number)
                    .is_some_and(|asked| asked > *only as u64)
                    && *only < 10
            }
            [first, .., last] => last < first,
        }
    }

    fn after_a_repeat(&mut self) -> Result<bool, Failure> {
        if self.is_guessing && self.total == Some(self.rows_read as u64) {
            return Ok(false);
        }
        if self.is_guessing && self.has_had_a_short_page() {
            if self.page_sizes.len() == 1 {
                self.doubt = Some(
                    "The API gave its one short page again, so it may ignore the request for the next.",
                );
            }
            return Ok(false);
        }
        Err(Failure::upstream(repeats_a_page(self.rows.count()))
            .hint("Call without all_pages, and tell the user that the list may be longer."))
    }

    pub fn is_past_the_end(&self, failure: &Failure) -> bool {
        let says_so = match failure.code {
            ErrorCode::ResourceNotFound => true,
            ErrorCode::ValidationError => {
                failure.status == Some(416) || self.has_had_a_short_page()
            }
            _ => false,
        };
        self.is_guessing && says_so
    }

    fn out_of_reach(&self, reason: &str) -> Failure {
        let count = self.rows.count();
        Failure::upstream(format!(
            "the API may have more than {count} items, but {reason}"
        ))
        .hint(
            "Call without all_pages and page by hand, or ask the user to give the tool `paginate`.",
        )
    }
}

/// The values by which an envelope says whether the call went well.
fn status_in(json: &str) -> Vec<Value> {
    let fields: HashMap<String, &RawValue> = serde_json::from_str(json).unwrap_or_default();
    let mut status = Vec::new();
    for name in [
        "ok", "success", "code", "status", "errcode", "error", "errors",
    ] {
        let value = fields
            .get(name)
            .and_then(|raw| serde_json::from_str(raw.get()).ok());
        status.push(value.unwrap_or_default());
    }
    status
}

fn not_a_list() -> Failure {
    Failure::invalid("this tool's result holds no list, so it has no pages")
        .hint("Call it again without all_pages, or without .all in a script.")
}
