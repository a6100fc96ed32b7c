//! What a column of a workbook holds, and how wide it is.

use jiff::civil::{Date, DateTime, date};
use unicode_width::UnicodeWidthStr;

use super::{
    amounts::are_amounts,
    table::{TableField, WrittenCell},
};
use crate::read::is_an_offset;

/// A spreadsheet keeps this many digits.
const MAX_DIGITS: usize = 15;
/// Below this, the digits that a spreadsheet does not show are far smaller than a cent.
const SMALL_NUMBER: f64 = 1e9;
/// Excel's day 0, for the days after the 29 February 1900 that it believes in.
const EPOCH: Date = date(1899, 12, 30);
const FIRST_DAY: Date = date(1900, 3, 1);
const MAX_PLACES: usize = 6;
const MAX_WIDTH: usize = 60;
const MIN_WIDTH: usize = 8;

/// What a cell of the workbook gets.
pub(super) enum Stored<'e> {
    Text(&'e str),
    Number(f64),
    /// Days since the epoch, and the zone that the time was given in.
    Moment(f64, &'e str),
    Bool(bool),
}

#[derive(Clone, Copy, PartialEq)]
enum TextsAre {
    Texts,
    Amounts,
    Days,
    Times,
}

/// What is decided once for a whole column.
pub(super) struct Look {
    texts_are: TextsAre,
    /// The most decimal places of its numbers, if it has numbers.
    places: Option<usize>,
}

impl Look {
    pub fn of(field: &TableField<'_>) -> Self {
        let mut texts = field.entries.iter().filter_map(|(_, entry)| match entry {
            WrittenCell::Text(text) => Some(text.as_ref()),
            _ => None,
        });
        let texts_are = if are_amounts(&field.name, texts.clone()) {
            TextsAre::Amounts
        } else if !texts.clone().all(|text| moment_of(text).is_some()) {
            TextsAre::Texts
        } else if texts.any(|text| text.contains(':')) {
            TextsAre::Times
        } else {
            TextsAre::Days
        };
        let places_of = |(_, entry): &(usize, WrittenCell<'_>)| match entry {
            WrittenCell::Number(digits) => Some(places(digits)),
            WrittenCell::Text(digits) if texts_are == TextsAre::Amounts => Some(places(digits)),
            _ => None,
        };
        let places = field.entries.iter().filter_map(places_of).max();
        Self { texts_are, places }
    }

    /// What a spreadsheet cannot hold exactly stays text.
    pub fn stored<'e>(&self, entry: &'e WrittenCell<'_>) -> Stored<'e> {
        let number =
            |digits: &'e str| exact_number(digits).map_or(Stored::Text(digits), Stored::Number);
        match (entry, self.texts_are) {
            (WrittenCell::Bool(truth), _) => Stored::Bool(*truth),
            (WrittenCell::Number(digits), _) | (WrittenCell::Text(digits), TextsAre::Amounts) => {
                number(digits)
            }
            (WrittenCell::Text(text), TextsAre::Texts) => Stored::Text(text),
            (WrittenCell::Text(text), TextsAre::Days | TextsAre::Times) => match moment_of(text) {
                Some((moment, zone)) if moment.date() >= FIRST_DAY => {
                    let since = moment.duration_since(EPOCH.into());
                    Stored::Moment(since.as_secs_f64() / 86_400.0, zone)
                }
                _ => Stored::Text(text),
            },
        }
    }

    /// Whole numbers get no separators, since most are ids or years.
    pub fn number_format(&self) -> Option<String> {
        match self.places? {
            0 => Some("0".to_owned()),
            places if places > MAX_PLACES => None,
            places => Some(format!("#,##0.{}", "0".repeat(places.max(2)))),
        }
    }

    /// A spreadsheet has no zones, so the format shows it.
    pub fn moment_format(&self, zone: &str) -> String {
        match zone {
            _ if self.texts_are == TextsAre::Days => "yyyy-mm-dd".to_owned(),
            "" => "yyyy-mm-dd hh:mm:ss".to_owned(),
            "Z" => "yyyy-mm-dd hh:mm:ss \"UTC\"".to_owned(),
            zone => format!("yyyy-mm-dd hh:mm:ss \"{zone}\""),
        }
    }

    /// In characters. A number or a date that does not fit is shown as `###`.
    pub fn width(&self, stored: &Stored<'_>) -> usize {
        let width = match stored {
            Stored::Text(text) => text.lines().map(UnicodeWidthStr::width).max().unwrap_or(0),
            Stored::Number(number) => {
                let whole = number.abs().max(1.0).log10() as usize + 1;
                let fraction = match self.places {
                    None | Some(0) => 0,
                    Some(places) => whole / 3 + places.clamp(2, MAX_PLACES) + 1,
                };
                whole + fraction + 1
            }
            Stored::Moment(..) if self.texts_are == TextsAre::Days => 10,
            Stored::Moment(_, "") => 19,
            Stored::Moment(..) => 26,
            Stored::Bool(_) => 6,
        };
        (width + 2).clamp(MIN_WIDTH, MAX_WIDTH)
    }
}

/// Such as `-12.50`, with no leading zero that would be lost.
pub(super) fn is_a_decimal(text: &str) -> bool {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, "0"));
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    is_digits(whole) && is_digits(fraction) && (whole == "0" || !whole.starts_with('0'))
}

/// Binary noise, as in `0.30000000000000004`, does not count.
fn places(digits: &str) -> usize {
    if digits.contains(['e', 'E']) {
        return usize::MAX;
    }
    let Some((whole, fraction)) = digits.split_once('.') else {
        return 0;
    };
    match exact_number(digits) {
        _ if digits.len() <= MAX_DIGITS => fraction.len(),
        Some(number) => {
            let shown = format!("{number:.*}", MAX_DIGITS.saturating_sub(whole.len()));
            shown.split_once('.').map_or(0, |(_, fraction)| {
                fraction.trim_end_matches('0').len().max(1)
            })
        }
        None => 0,
    }
}

fn exact_number(digits: &str) -> Option<f64> {
    let number = digits
        .parse::<f64>()
        .ok()
        .filter(|number| number.is_finite())?;
    let mantissa = digits.split(['e', 'E']).next()?;
    let mantissa = if mantissa.contains('.') {
        mantissa.trim_end_matches('0')
    } else {
        mantissa
    };
    let count = mantissa
        .trim_start_matches(['-', '0', '.'])
        .bytes()
        .filter(u8::is_ascii_digit)
        .count();
    let is_a_small_float = || number.abs() < SMALL_NUMBER && number.to_string() == digits;
    (count <= MAX_DIGITS || is_a_small_float()).then_some(number)
}

/// A date or a time in ISO 8601, and its zone.
fn moment_of(text: &str) -> Option<(DateTime, &str)> {
    let (day, rest) = text.split_at_checked(10)?;
    if !matches!(day.as_bytes(), [_, _, _, _, b'-', _, _, b'-', _, _]) {
        return None;
    }
    let day: Date = day.parse().ok()?;
    if rest.is_empty() {
        return Some((day.into(), ""));
    }
    let rest = rest.strip_prefix(['T', ' '])?;
    let (clock, zone) = rest.split_at_checked(rest.find(['Z', '+', '-']).unwrap_or(rest.len()))?;
    let is_a_time = clock.contains(':')
        && !clock.contains('[')
        && (matches!(zone, "" | "Z") || is_an_offset(zone));
    Some((day.to_datetime(clock.parse().ok()?), zone)).filter(|_| is_a_time)
}
