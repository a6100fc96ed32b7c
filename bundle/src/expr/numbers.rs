//! Exact arithmetic on JSON numbers. Amounts of money and 19-digit ids do not survive floats.

use std::cmp::Ordering;

use bigdecimal::{BigDecimal, RoundingMode};
use serde_json::{Number, Value};

/// `1e999999999 + 1` is short to write, and has a billion digits.
const MAX_DIGITS: usize = 1000;
/// An average that never ends keeps at least the digits of a float.
const AVERAGE_DIGITS: u64 = 17;

pub(super) fn decimal(number: &Number) -> Result<BigDecimal, String> {
    let text = number.as_str();
    if text.len() <= MAX_DIGITS
        && let Ok(decimal) = text.parse::<BigDecimal>()
        && decimal.fractional_digit_count().unsigned_abs() <= MAX_DIGITS as u64
    {
        return Ok(decimal);
    }
    Err(format!(
        "arithmetic takes numbers of up to {MAX_DIGITS} digits"
    ))
}

pub(super) fn to_value(decimal: &BigDecimal) -> Value {
    decimal.to_plain_string().parse::<Number>().ok().into()
}

pub(super) fn average(total: &BigDecimal, count: usize) -> Value {
    if count == 0 {
        return Value::Null;
    }
    let exact = total / BigDecimal::from(count as u64);
    let digits = AVERAGE_DIGITS.max(total.digits() + 2);
    to_value(&exact.with_prec(digits).normalized())
}

pub(super) fn round(number: &Number, mode: RoundingMode) -> Result<Value, String> {
    Ok(to_value(&decimal(number)?.with_scale_round(0, mode)))
}

/// Floats settle nearly every comparison; only a tie needs all the digits.
pub(super) fn order(left: &Number, right: &Number) -> Ordering {
    if left.as_str() == right.as_str() {
        return Ordering::Equal;
    }
    let by_float = approximately(left).partial_cmp(&approximately(right));
    if let Some(order @ (Ordering::Less | Ordering::Greater)) = by_float {
        return order;
    }
    match (decimal(left).ok(), decimal(right).ok()) {
        (None, None) => left.as_str().cmp(right.as_str()),
        (left, right) => left.cmp(&right),
    }
}

fn approximately(number: &Number) -> f64 {
    number.as_str().parse().unwrap_or(0.0)
}
