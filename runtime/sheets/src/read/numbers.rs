//! Numbers as people write them.

use super::{
    cell::{Meaning, narrowed},
    options::DecimalMark,
};

/// Only these may stand beside a number. Other letters could make it a code, or change its value.
const UNITS: &str = "% $ € £ ¥ ￥ ₹ ₽ ₩ ₺ ₪ ₫ ₴ ₱ ฿ 元 円 원 R$ US$ HK$ NT$ A$ C$ S$ NZ$ CN¥ Fr. kr kr. zł Kč Ft lei Rp \
    AED ARS AUD BGN BRL CAD CHF CLP CNY COP CZK DKK EGP EUR GBP HKD HUF IDR ILS INR JPY KRW MXN MYR NGN NOK NZD \
    PHP PLN RMB RON RUB SAR SEK SGD THB TRY TWD UAH USD VND ZAR";
const MAX_EXPONENT: u16 = 290;

/// A number taken apart, but for its points and commas.
pub(super) struct Amount {
    is_negative: bool,
    /// From its first digit or mark to its last digit.
    digits: String,
    exponent: i16,
    /// A currency or a percent sign.
    pub unit: Option<&'static str>,
}

impl Amount {
    pub fn parse(text: &str) -> Option<Self> {
        let text = narrowed(text);
        let before = text.split(|c: char| c.is_ascii_digit()).next()?;
        // In `.5` the mark is part of the number, and in `Fr.5` it is not.
        let before = match before.strip_suffix(['.', ',']) {
            Some(rest) if !rest.ends_with(char::is_alphabetic) => rest,
            _ => before,
        };
        let rest = text.strip_prefix(before)?;
        let (digits, after) =
            rest.split_at_checked(rest.rfind(|c: char| c.is_ascii_digit())? + 1)?;
        let (digits, exponent) = match digits.split_once(['e', 'E']) {
            Some((digits, exponent)) => (digits, exponent.parse::<i16>().ok()?),
            None => (digits, 0),
        };
        // `12,-` and `12.--` are round prices.
        let cents = after
            .strip_prefix([',', '.'])
            .filter(|it| it.starts_with('-'));
        let after = cents.map_or(after, |cents| cents.trim_start_matches('-'));
        let (is_negative, unit) = sign_and_unit(before, after)?;
        (exponent.unsigned_abs() <= MAX_EXPONENT).then(|| Self {
            is_negative,
            digits: digits.to_owned(),
            exponent: exponent - if unit == Some("%") { 2 } else { 0 },
            unit,
        })
    }

    pub fn meaning(&self) -> Meaning<DecimalMark> {
        let read = |mark| Some((mark, self.as_json(mark)?));
        if !self.digits.contains(['.', ','])
            && let Some(json) = self.as_json(DecimalMark::Point)
        {
            return Meaning::Certain(json);
        }
        let marks = [DecimalMark::Point, DecimalMark::Comma];
        Meaning::ByWay(marks.into_iter().filter_map(read).collect())
    }

    /// Nothing, if it is not a number where `mark` is for decimals.
    pub fn as_json(&self, mark: DecimalMark) -> Option<String> {
        let (decimal, thousands) = match mark {
            DecimalMark::Point => ('.', ','),
            DecimalMark::Comma => (',', '.'),
        };
        let (whole, fraction) = self
            .digits
            .split_once(decimal)
            .unwrap_or((&self.digits, ""));
        let separators = [thousands, ' ', '\''];
        if whole.contains(separators) && (self.exponent > 0 || !is_grouped(whole.split(separators)))
        {
            return None;
        }
        let whole = whole.replace(separators, "");
        if !is_digits(&whole) || !is_digits(fraction) {
            return None;
        }
        let mut json = String::from(if self.is_negative { "-" } else { "" });
        json += match whole.trim_start_matches('0') {
            "" => "0",
            whole => whole,
        };
        let fraction = fraction.trim_end_matches('0');
        if !fraction.is_empty() {
            json.extend([".", fraction]);
        }
        if self.exponent != 0 {
            json += &format!("e{}", self.exponent);
        }
        Some(json)
    }
}

/// Whether what stands around a number makes it negative, and its unit. Accountants put the minus
/// last, or write brackets.
fn sign_and_unit(before: &str, after: &str) -> Option<(bool, Option<&'static str>)> {
    let around = format!("{before}{after}");
    let is_sign = |c: char| matches!(c, '-' | '+' | '(' | ')');
    let is_negative = match around.replace(|c| !is_sign(c), "").as_str() {
        "" => false,
        "+" if before.contains('+') => false,
        "-" => true,
        "()" if before.contains('(') && after.contains(')') => true,
        _ => return None,
    };
    let unit = match around.replace(|c| is_sign(c) || c == ' ', "").as_str() {
        "" => None,
        unit => Some(
            UNITS
                .split(' ')
                .find(|known| known.eq_ignore_ascii_case(unit))?,
        ),
    };
    Some((is_negative, unit))
}

/// Thousands, or India's lakhs, whose inner groups have two digits.
fn is_grouped<'t>(mut groups: impl DoubleEndedIterator<Item = &'t str>) -> bool {
    let is_a_start = |first: &str| (1..=3).contains(&first.len()) && !first.starts_with('0');
    groups.next().is_some_and(is_a_start)
        && groups.next_back().is_some_and(|last| last.len() == 3)
        && groups.all(|inner| matches!(inner.len(), 2 | 3))
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether a text is how a spreadsheet shortens a long code, such as `4.00638E+12`.
pub(super) fn is_shortened_code(text: &str) -> bool {
    let Some((digits, exponent)) = text.split_once("E+") else {
        return false;
    };
    let (whole, fraction) = digits.split_once(['.', ',']).unwrap_or((digits, ""));
    whole.len() == 1
        && is_digits(whole)
        && is_digits(fraction)
        && exponent.parse::<u8>().is_ok_and(|it| it >= 11)
}
