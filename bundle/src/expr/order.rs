//! What `<`, sorting, `min` and `max` go by.
//!
//! Many APIs write amounts as text, where the alphabet would put "950.00" after "12000.00". So
//! texts that are all numbers are ordered as numbers, and others by their characters, which suits
//! ISO dates.

use std::cmp::Ordering;

use super::{ExprError, numbers, view::View};
use crate::text::clip;

/// How one set of values is ordered. It is chosen for the whole set, so that the order is total.
#[derive(Clone, Copy)]
pub(super) enum Scale {
    /// A blank text is less than any of them.
    Amounts,
    /// Times that name their zones.
    Instants,
    Texts,
}

impl Scale {
    /// Nothing, if the values have no order in common.
    pub fn of(values: &[View<'_>]) -> Option<Self> {
        let is_an_amount =
            |value: &View<'_>| value.amount().is_some() || value.as_str() == Some("");
        if values.iter().all(is_an_amount) {
            return Some(Self::Amounts);
        }
        if values.iter().all(|value| instant(value).is_some()) {
            return Some(Self::Instants);
        }
        let is_like_an_amount = |value: &View<'_>| {
            is_an_amount(value) || value.as_str().is_some_and(is_a_grouped_amount)
        };
        let are_texts = values.iter().all(|value| value.as_str().is_some())
            && !values.iter().all(is_like_an_amount);
        are_texts.then_some(Self::Texts)
    }

    pub fn order(self, left: &View<'_>, right: &View<'_>) -> Ordering {
        match self {
            Self::Instants => instant(left).cmp(&instant(right)),
            Self::Texts => left.as_str().cmp(&right.as_str()),
            Self::Amounts => match (left.amount(), right.amount()) {
                (Some(left), Some(right)) => numbers::order(left, right),
                (left, right) => left.is_some().cmp(&right.is_some()),
            },
        }
    }
}

fn instant(value: &View<'_>) -> Option<jiff::Timestamp> {
    value.as_str()?.parse().ok()
}

/// As text, noon on the last day of a month would come after that day, and be left out of its total.
fn is_on_day(time: &str, day: &str) -> bool {
    let has_a_clock = time
        .strip_prefix(day)
        .is_some_and(|clock| clock.starts_with(['T', ' ']));
    has_a_clock && day.len() == 10 && day.parse::<jiff::civil::Date>().is_ok()
}

/// Such as "1,200.00" or "12,50", whose value depends on the country.
fn is_a_grouped_amount(text: &str) -> bool {
    text.contains(',')
        && text
            .chars()
            .all(|it| it.is_ascii_digit() || "-,. ".contains(it))
}

/// For `<` and its kin. Values with no order give nothing, which is false. That would drop a row
/// whose amount is "1,200.00" in silence, so such a text is an error.
pub(super) fn compare(left: &View<'_>, right: &View<'_>) -> Result<Option<Ordering>, ExprError> {
    if let (Some(left), Some(right)) = (left.amount(), right.amount()) {
        return Ok(Some(numbers::order(left, right)));
    }
    if let (Some(left), Some(right)) = (instant(left), instant(right)) {
        return Ok(Some(left.cmp(&right)));
    }
    let (text, other) = match (left.as_str(), right.as_str()) {
        (Some(left), Some(right)) if is_on_day(left, right) || is_on_day(right, left) => {
            return Ok(Some(Ordering::Equal));
        }
        (Some(left), Some(right)) => return Ok(Some(left.cmp(right))),
        (Some(text), None) => (text, right),
        (None, Some(text)) => (text, left),
        (None, None) => return Ok(None),
    };
    if other.amount().is_some() && text.contains(|it: char| it.is_ascii_digit()) {
        return Err(ExprError::Incomparable(clip(text, 40).into_owned()));
    }
    Ok(None)
}
