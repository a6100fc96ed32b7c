//! The `cursor` of a tool with `paginate`, which is the same for all four styles.
//!
//! A cursor is `AT`, or `AT~SEEN.SKIP`: where the page is, how many rows came before it, and how
//! many of its own were already shown. A page too big for the budget is fetched again for the
//! rest, so that no row is ever passed over.

use serde_json::{Number, Value};
use tenon_bundle::{PageStyle, Paging, is_truthy, text::plain};

use crate::{Failure, protocol::Inputs};

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Position {
    /// A page number, an offset, the API's cursor, or the id of a kept link. Empty at the start.
    pub at: String,
    pub seen: u64,
    pub skip: usize,
}

/// What one page said about those after it.
pub(super) struct PageFacts {
    pub rows: u64,
    pub total: Option<u64>,
    /// The value of `paginate.next`, if the tool has one.
    pub next: Option<Value>,
}

impl Position {
    pub fn at(at: impl ToString) -> Self {
        Self {
            at: at.to_string(),
            ..Self::default()
        }
    }

    /// An empty cursor is the first page.
    pub fn parse(paging: &Paging, cursor: &str) -> Result<Self, Failure> {
        let mut position = Self::with_counts(cursor).unwrap_or_else(|| Self::at(cursor));
        if matches!(paging.style, PageStyle::Page | PageStyle::Offset) {
            position.at = match position.at.parse::<u32>() {
                Ok(number) => number.to_string(),
                Err(_) if position.at.is_empty() => paging.start.to_string(),
                Err(_) => return Err(stale_cursor()),
            };
        }
        Ok(position)
    }

    fn with_counts(cursor: &str) -> Option<Self> {
        let (at, counts) = cursor.rsplit_once('~')?;
        let (seen, skip) = counts.split_once('.')?;
        Some(Self {
            at: at.to_owned(),
            seen: seen.parse::<u32>().ok()?.into(),
            skip: skip.parse().ok()?,
        })
    }

    pub fn cursor(&self) -> String {
        let looks_counted = Self::with_counts(&self.at).is_some();
        if self.seen == 0 && self.skip == 0 && !looks_counted {
            self.at.clone()
        } else {
            format!("{}~{}.{}", self.at, self.seen, self.skip)
        }
    }

    /// Puts the page number, offset or cursor into the request.
    pub fn apply(&self, paging: &Paging, inputs: &mut Inputs) {
        let Some(target) = &paging.param else { return };
        if self.at.is_empty() || paging.style == PageStyle::Link {
            return;
        }
        match self.at.parse::<Number>() {
            Ok(number) if paging.numeric => inputs.set(target, number.into()),
            _ => inputs.set(target, self.at.as_str().into()),
        }
    }

    /// Where the page after this one is. Links are not worked out, but followed.
    pub fn after(&self, paging: &Paging, page: &PageFacts) -> Option<Self> {
        if page.next.as_ref().is_some_and(|next| !is_truthy(next)) {
            return None;
        }
        let number = self.at.parse::<u64>().unwrap_or_default();
        let from_the_start = number.saturating_sub(paging.start);
        // Servers that skip the count give a total of 0.
        let total = page.total.filter(|total| *total >= page.rows);
        let goes_on = |seen: u64| page.rows > 0 && total.is_none_or(|total| seen < total);
        match paging.style {
            PageStyle::Offset if goes_on(from_the_start + page.rows) => {
                Some(Self::at(number + page.rows))
            }
            PageStyle::Page => {
                // A bare page number comes with no count, so the pages before are taken to be as long.
                let before = match self.seen {
                    0 => from_the_start * page.rows,
                    counted => counted,
                };
                let mut next = Self::at(number + 1);
                if total.is_some() {
                    next.seen = before + page.rows;
                }
                goes_on(before + page.rows).then_some(next)
            }
            PageStyle::Cursor => {
                let next = Self::at(plain(page.next.as_ref()?));
                let is_further = ![self.at.as_str(), "0", "-1"].contains(&next.at.as_str());
                is_further.then_some(next)
            }
            PageStyle::Offset | PageStyle::Link => None,
        }
    }
}

pub(super) fn stale_cursor() -> Failure {
    Failure::invalid("`cursor` is not one that this tool gave, or it has expired")
        .hint("Pass the last result's next_cursor, or leave it out to start again.")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn paging(style: PageStyle, start: u64) -> Paging {
        Paging {
            style,
            param: None,
            size: None,
            numeric: true,
            start,
            items: "items".parse().unwrap(),
            total: None,
            next: None,
            max_pages: 1,
        }
    }

    fn cursors(paging: &Paging, page_sizes: &[u64], total: Option<u64>) -> Vec<String> {
        let mut position = Position::parse(paging, "").unwrap();
        let mut cursors = Vec::new();
        for rows in page_sizes {
            let page = PageFacts {
                rows: *rows,
                total,
                next: None,
            };
            let Some(next) = position.after(paging, &page) else {
                break;
            };
            cursors.push(next.cursor());
            position = Position::parse(paging, &next.cursor()).unwrap();
        }
        cursors
    }

    #[test]
    fn pages_end_at_the_total_or_at_an_empty_one() {
        let pages = paging(PageStyle::Page, 1);
        assert_eq!(cursors(&pages, &[2, 2, 1], Some(5)), ["2~2.0", "3~4.0"]);
        assert_eq!(cursors(&pages, &[2, 1, 0], None), ["2", "3"]);
        assert_eq!(cursors(&pages, &[2, 0], Some(0)), ["2"]);
    }

    #[test]
    fn an_offset_moves_by_the_rows_that_came_and_not_by_those_asked_for() {
        let offsets = paging(PageStyle::Offset, 0);
        assert_eq!(cursors(&offsets, &[50, 30, 20], Some(100)), ["50", "80"]);
    }

    #[test]
    fn an_api_cursor_that_looks_like_ours_survives() {
        let tokens = paging(PageStyle::Cursor, 0);
        let position = Position::at("abc~1.2");
        assert_eq!(
            Position::parse(&tokens, &position.cursor()).unwrap(),
            position
        );
    }
}
