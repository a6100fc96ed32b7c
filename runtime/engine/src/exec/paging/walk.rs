//! Decides, after each page, whether the list is over and on what evidence. It sends nothing.

use serde_json::Value;
use tenon_bundle::{ErrorCode, PageStyle, text::folded};

use super::{
    link::Link,
    page::Page,
    pager::{Pager, Position, value_at},
    signs::{Lead, Signs, Total},
};
use crate::{
    Cause, Failure,
    answer::{Evidence, Head, Shortfall, json::field_of},
};

/// Filtered lists can have empty pages on the way, but not without end.
const MAX_IDLE_PAGES: u32 = 100;
const HIGHEST_LIMIT: u64 = 1_000_000;
/// The ends of the names of arguments that take the last row's id.
const AFTER_A_ROW: [&str; 5] = ["startingafter", "sinceid", "afterid", "lastid", "fromid"];

/// How a list leads from one page to the next. The first page settles it.
#[derive(Clone, Copy, PartialEq)]
enum Way {
    Link,
    Token,
    Number,
    Offset,
    /// Stripe's: after the last row's id.
    AfterRow,
    /// There is at most a limit to raise.
    None,
}

/// What comes after a page.
pub(super) enum Turn {
    Ask(Position),
    End(Evidence),
    Short(Shortfall),
}

pub(super) struct Walk<'a> {
    pub pager: &'a Pager<'a>,
    /// Of the page that is being asked for.
    pub position: Position,
    /// The API has said that this page exists.
    pub is_promised: bool,
    /// The distinct rows so far. Unless they `are_counted` from the list's start, there may have been more.
    pub seen: u64,
    pub are_counted: bool,
    pub total: Option<Total>,
    way: Option<Way>,
    /// The first page gave its own length as the total.
    has_lone_total: bool,
    /// The last page was shorter than one before it, or had the last page's number.
    seems_over: bool,
    /// Page 1 has turned out to be the first.
    counts_from_one: bool,
    /// The list has been read before, and had changed on the way.
    pub is_second_reading: bool,
    longest: u64,
    pages_with_rows: u64,
    idle_pages: u32,
    admission: Option<String>,
    /// The first page's unexplained numbers. One that shrinks is a count under an unknown name.
    strangers: Vec<(String, Value)>,
}

impl<'a> Walk<'a> {
    pub fn new(pager: &'a Pager<'a>, position: Position) -> Self {
        Self {
            pager,
            position,
            is_promised: false,
            seen: 0,
            are_counted: true,
            total: None,
            way: None,
            has_lone_total: false,
            seems_over: false,
            counts_from_one: false,
            is_second_reading: false,
            longest: 0,
            pages_with_rows: 0,
            idle_pages: 0,
            admission: None,
            strangers: Vec::new(),
        }
    }

    /// For a walk that may start inside the list, after so many rows if that is known.
    pub fn resume_after(&mut self, seen: Option<u64>) {
        self.seen = seen.unwrap_or(0);
        self.are_counted = seen.is_some();
    }

    /// Whether this is page 0 of an API that may count from 1.
    pub fn is_trying_page_zero(&self) -> bool {
        self.way.is_none() && self.position == Position::Number(0) && self.pager.start().is_none()
    }

    /// Whether this is page 1 of an API that may count from 0, and so the second page or the first again.
    pub fn may_be_the_first_again(&self) -> bool {
        self.way == Some(Way::Number)
            && self.position == Position::Number(1)
            && self.pager.start().is_none()
    }

    /// For a page that starts the list anew.
    pub fn forget_rows(&mut self) {
        self.counts_from_one = true;
        (self.seen, self.longest, self.pages_with_rows) = (0, 0, 0);
    }

    /// Takes in a page, of whose rows `fresh` were new.
    pub fn after(&mut self, page: &Page<'_>, fresh: u64, head: &Head) -> Turn {
        let is_first = self.way.is_none();
        let way = self.way.unwrap_or_else(|| self.way_of(&page.signs));
        self.way = Some(way);
        if is_first {
            self.strangers.clone_from(&page.signs.strangers);
            self.counts_from_one =
                self.position == Position::AsGiven && page.signs.number == Some(1);
            if !self.are_counted
                && let Some(number) = self.number(page)
            {
                // Never too many, so that a page is not wrongly taken for the last.
                self.seen = number
                    .saturating_sub(self.pager.start().unwrap_or(1))
                    .saturating_mul(page.length());
            }
        }
        if self.has_changed(page) {
            return Turn::Short(Shortfall::Changed);
        }
        self.count(page, fresh, is_first);
        if self.admission.is_none() {
            self.admission.clone_from(&page.signs.admission);
        }
        if self.idle_pages > MAX_IDLE_PAGES {
            return out_of_reach("it gives pages with nothing new, without end");
        }
        self.is_promised = page.signs.has_more == Some(true) || self.has_pages_left(page);
        match way {
            _ if page.signs.has_more == Some(false) => self.end(Evidence::ConventionEnded),
            Way::Link | Way::Token => self.follow(page, head, is_first),
            Way::Number | Way::Offset | Way::AfterRow => self.count_on(page, way),
            Way::None => self.raise_the_limit(page),
        }
    }

    fn way_of(&self, signs: &Signs) -> Way {
        let parameter = folded(self.pager.parameter());
        let takes_a_row = AFTER_A_ROW.iter().any(|ending| parameter.ends_with(ending))
            || (parameter.ends_with("after") && signs.has_more == Some(true));
        match (&signs.lead, self.pager.style()) {
            (Lead::Link(_), _) | (_, Some(PageStyle::Link)) => Way::Link,
            (Lead::Unsaid, Some(PageStyle::Cursor))
                if takes_a_row && self.pager.stated().is_none() =>
            {
                Way::AfterRow
            }
            (_, Some(PageStyle::Cursor)) => Way::Token,
            // Airtable's `offset` is a token.
            (Lead::Token(Value::String(token)) | Lead::Cursor(Value::String(token)), Some(_))
                if token.parse::<u64>().is_err()
                    && folded(&signs.lead_field).ends_with(&parameter) =>
            {
                Way::Token
            }
            (_, Some(PageStyle::Page)) => Way::Number,
            (_, Some(PageStyle::Offset)) => Way::Offset,
            (Lead::Token(_) | Lead::Cursor(_), None)
                if !parameter.is_empty() && folded(&signs.lead_field).ends_with(&parameter) =>
            {
                Way::Token
            }
            (Lead::Token(_), None)
                if !parameter.is_empty() && !self.pager.is_given_a_position() =>
            {
                Way::Token
            }
            (_, None) => Way::None,
        }
    }

    /// Servers that skip the count give 0, and so do many for a page past the end.
    fn total_on(&self, page: &Page<'_>) -> Option<Total> {
        let total = page.signs.total?;
        (total.count >= page.length() && (page.length() > 0 || self.seen == 0)).then_some(total)
    }

    fn has_changed(&self, page: &Page<'_>) -> bool {
        if let (Some(known), Some(now)) = (self.total, self.total_on(page)) {
            // Some count what is left.
            return now.count != known.count && now.count.saturating_add(self.seen) != known.count;
        }
        page.signs.strangers.iter().any(|(path, now)| {
            let before = self.strangers.iter().find(|(known, _)| known == path);
            let before = before.and_then(|(_, before)| before.as_u64());
            before.zip(now.as_u64()).is_some_and(|(before, now)| {
                before > self.longest
                    && now < before
                    && before - now < self.longest
                    && now != page.length()
            })
        })
    }

    fn count(&mut self, page: &Page<'_>, fresh: u64, is_first: bool) {
        let length = page.length();
        if let (None, Some(total)) = (self.total, self.total_on(page)) {
            let is_worth_a_request = self.looks_full(length)
                || (self.pager.is_thorough && self.pager.stated().is_none());
            // A total that is its page's length may count that page alone.
            if total.count != length || (self.seen == 0 && self.are_counted && !is_worth_a_request)
            {
                self.total = Some(total);
            }
            self.has_lone_total = total.count == length && (is_first || self.seen == 0);
        }
        let is_the_last_number =
            page.signs
                .pages
                .zip(self.number(page))
                .is_some_and(|(pages, number)| {
                    number.saturating_add(1 - self.pager.start().unwrap_or(1).min(1)) >= pages
                });
        self.seems_over = length < self.longest || is_the_last_number;
        self.longest = self.longest.max(length);
        self.seen = self.seen.saturating_add(fresh);
        self.pages_with_rows += u64::from(length > 0);
        self.idle_pages = if fresh == 0 { self.idle_pages + 1 } else { 0 };
    }

    /// This page's number. Nothing, for the first page of an API that may count from 0 or from 1.
    pub fn number(&self, page: &Page<'_>) -> Option<u64> {
        match self.position {
            _ if self.way != Some(Way::Number) => None,
            Position::Number(number) => Some(number),
            // Spring can count from 1 in requests and from 0 in replies, so only a 1 proves anything.
            _ => self.pager.start().or(page
                .signs
                .number
                .filter(|number| *number == 1 || !self.pager.is_thorough)),
        }
    }

    fn has_pages_left(&self, page: &Page<'_>) -> bool {
        let read = match self.number(page) {
            Some(number) => number.saturating_add(
                1 - self
                    .pager
                    .start()
                    .unwrap_or(self.counts_from_one.into())
                    .min(1),
            ),
            None if self.are_counted => self.pages_with_rows.max(1),
            None => return false,
        };
        // A server that filters after paging leaves pages empty on the way.
        let may_go_on = page.length() > 0
            || (self.number(page).is_some() && self.seen > 0 && !self.total_is_met());
        may_go_on && page.signs.pages.is_some_and(|pages| read < pages)
    }

    /// Servers cap their pages without saying so, at round numbers.
    fn looks_full(&self, length: u64) -> bool {
        let is_round = matches!(length, 5 | 10 | 15 | 20 | 25 | 30 | 40)
            || (length > 0 && length.is_multiple_of(50));
        is_round || self.pager.size == Some(length)
    }

    fn total_is_met(&self) -> bool {
        self.total.is_some_and(|total| self.seen >= total.count)
    }

    fn total_says_more(&self) -> bool {
        self.total.is_some_and(|total| self.seen < total.count)
    }

    /// For a list whose pages name the next.
    fn follow(&mut self, page: &Page<'_>, head: &Head, is_first: bool) -> Turn {
        let masker = self.pager.execution.scope.journal.masker();
        let next = match (&page.signs.lead, &head.url, self.way) {
            (Lead::Link(stated), Some(url), Some(Way::Link)) => {
                match Link::resolve(
                    url,
                    stated,
                    self.pager.style().map_or("", |_| self.pager.parameter()),
                    &masker,
                ) {
                    Some(link) if link.leads_to(url) => self.position.clone(),
                    Some(link) => Position::Link(Box::new(link)),
                    None => return out_of_reach("its link to the next page is not a URL"),
                }
            }
            (Lead::Token(token) | Lead::Cursor(token), _, Some(Way::Token)) => {
                Position::Token(token.clone())
            }
            (Lead::Link(_) | Lead::Token(_), ..) => {
                return out_of_reach("it changed its way of naming the next page");
            }
            _ if self.is_promised || (is_first && self.are_counted && self.total_says_more()) => {
                return out_of_reach("it says so, and gives no cursor or link that Tenon knows");
            }
            (Lead::Unsaid, ..) if is_first && self.may_hide_a_sign(page) => {
                return out_of_reach(
                    "its page is full, and has no cursor under a name that Tenon knows",
                );
            }
            _ => return self.end(Evidence::ConventionEnded),
        };
        // Some APIs offer a next page for ever.
        let is_for_ever = matches!(page.signs.lead, Lead::Cursor(_))
            || self.total_is_met()
            || self.seems_at_rest();
        if page.length() == 0 && (is_for_ever || next == self.position) && !self.is_promised {
            return self.end(Evidence::NothingFurther);
        }
        if next != self.position {
            self.is_promised |= !self.total_is_met() && !matches!(page.signs.lead, Lead::Cursor(_));
            Turn::Ask(next)
        } else if !self.is_promised && (self.pager.stated().is_some() || self.total_is_met()) {
            self.end(Evidence::ConventionEnded)
        } else {
            out_of_reach("what it gives for the next page leads to the same page")
        }
    }

    /// A total that was only the first page's length is borne out by the empty page after it.
    fn seems_at_rest(&self) -> bool {
        self.has_lone_total && self.pages_with_rows <= 1
    }

    fn may_hide_a_sign(&self, page: &Page<'_>) -> bool {
        let mut strangers = page.signs.strangers.iter();
        self.looks_full(page.length())
            && strangers.any(|(_, value)| value != false && value != 0 && value != "")
    }

    /// For a list whose next page is worked out.
    fn count_on(&mut self, page: &Page<'_>, way: Way) -> Turn {
        let length = page.length();
        if !self.is_promised {
            // A bare `total` that a full page meets may be a count of pages.
            let is_proof = |total: Total| {
                total.is_exact
                    || self.seems_over
                    || !self.pager.is_thorough
                    || !(2..=total.count).contains(&self.pages_with_rows)
            };
            let is_short =
                self.pager.stated().is_some() && self.pager.size.is_some_and(|size| length < size);
            if length == 0 {
                return self.end(Evidence::NothingFurther);
            } else if self
                .total
                .is_some_and(|total| self.seen >= total.count && is_proof(total))
            {
                return self.end(Evidence::TotalMet);
            } else if self.total_says_more() {
                self.is_promised = true;
            } else if page.signs.lead == Lead::Blank
                || (!self.pager.is_thorough && page.signs.pages.is_some() && self.seems_over)
            {
                return self.end(Evidence::ConventionEnded);
            } else if is_short {
                return self.end(Evidence::BelowLimit);
            }
        }
        let next = match (way, &self.position) {
            // Where the first page's number is not known, 1 is the next or the same.
            (Way::Number, _) => Some(Position::Number(
                self.number(page).map_or(1, |it| it.saturating_add(1)),
            )),
            _ if length == 0 => None,
            (Way::Offset, Position::Number(offset)) => {
                Some(Position::Number(offset.saturating_add(length)))
            }
            (Way::Offset, _) => Some(Position::Number(self.pager.start().unwrap_or(0) + length)),
            _ => page
                .rows()
                .last()
                .and_then(|row| id_of(row))
                .map(Position::Token),
        };
        next.map_or_else(
            || out_of_reach("Tenon cannot tell how to ask for the next page"),
            Turn::Ask,
        )
    }

    /// For a list that has no way to ask for a next page.
    fn raise_the_limit(&mut self, page: &Page<'_>) -> Turn {
        let (length, inferred) = (page.length(), self.pager.inferred());
        let has_limit = inferred.is_some_and(|it| !it.size.is_empty());
        let largest = inferred.and_then(|it| it.largest_size);
        let limit = match self.position {
            Position::Limit(limit) => Some(limit),
            _ => self.pager.size,
        };
        self.is_promised |= self.total_says_more() || matches!(page.signs.lead, Lead::Token(_));
        if !self.is_promised && (page.signs.lead == Lead::Blank || self.total_is_met()) {
            return self.end(Evidence::ConventionEnded);
        }
        let fills_the_limit = limit.map_or(
            has_limit && (self.looks_full(length) || self.is_promised),
            |limit| length == limit,
        );
        let higher = length
            .saturating_mul(10)
            .max(1000)
            .min(largest.unwrap_or(HIGHEST_LIMIT));
        if fills_the_limit && length > 0 {
            return match higher > length {
                true => Turn::Ask(Position::Limit(higher)),
                false => out_of_reach(
                    "its limit cannot be raised, and the tool has no argument for a next page",
                ),
            };
        }
        let may_be_capped = has_limit && largest.is_none() && length > 15;
        let is_unset =
            |name: &String| value_at(&self.pager.arguments, std::slice::from_ref(name)).is_none();
        let may_take_a_page = inferred.is_some_and(|it| it.unexplained.iter().any(is_unset));
        let has_cursor = matches!(page.signs.lead, Lead::Cursor(Value::String(_)));
        let is_in_doubt = self.looks_full(length)
            && (may_be_capped
                || may_take_a_page
                || has_cursor
                || (!has_limit && page.signs.size == Some(length))
                || (inferred.is_some() && self.may_hide_a_sign(page)));
        if self.is_promised {
            out_of_reach("Tenon cannot tell how to ask for the next page")
        } else if is_in_doubt {
            out_of_reach(
                "that is a usual size of a page, and Tenon cannot tell how to ask for the next",
            )
        } else if limit.is_some() {
            self.end(Evidence::BelowLimit)
        } else {
            self.end(Evidence::OnePiece)
        }
    }

    /// For a page that has come before. Some servers answer a page past the end with their last.
    pub fn after_a_repeat(&self, page: &Page<'_>) -> Turn {
        if self.has_changed(page) {
            Turn::Short(Shortfall::Changed)
        } else if !self.is_promised
            && (self.seems_over || self.total_is_met() || self.seems_at_rest())
        {
            self.end(Evidence::NothingFurther)
        } else {
            out_of_reach("it gave the same page again, so it ignores what asks for the next")
        }
    }

    /// Nothing, unless the API's refusal says that the page that was asked for is past the end.
    pub fn after_a_refusal(&self, failure: &Failure) -> Option<Turn> {
        let is_about_the_page = matches!(
            failure.code,
            ErrorCode::ResourceNotFound | ErrorCode::ValidationError
        );
        let says_so = match failure.status {
            Some(404 | 416) => true,
            Some(400..) => {
                is_about_the_page
                    && (self.seems_over || self.total_is_met() || self.seems_at_rest())
            }
            _ => is_about_the_page && (self.seems_over || self.total_is_met()),
        };
        let is_a_further_page = self.way.is_some_and(|way| way != Way::None);
        // A page that the total promised is gone when rows have been removed.
        let may_be_gone = !self.is_promised || (self.are_counted && self.total_says_more());
        (failure.cause == Cause::ApiRefused && is_a_further_page && says_so && may_be_gone)
            .then(|| self.end(Evidence::NothingFurther))
    }

    /// The end, if the rows add up to the total.
    fn end(&self, evidence: Evidence) -> Turn {
        if let Some(field) = &self.admission {
            return Turn::Short(Shortfall::Admitted(field.clone()));
        }
        match self.total {
            Some(total)
                if self.are_counted
                    && total.count != self.seen
                    && (total.is_exact || total.count != self.pages_with_rows) =>
            {
                Turn::Short(Shortfall::Miscounted {
                    total: total.count,
                    rows: self.seen,
                })
            }
            _ => Turn::End(evidence),
        }
    }
}

fn out_of_reach(why: &str) -> Turn {
    Turn::Short(Shortfall::OutOfReach(why.to_owned()))
}

fn id_of(row: &str) -> Option<Value> {
    let id = field_of(row, "id")?;
    serde_json::from_str(id).ok()
}
