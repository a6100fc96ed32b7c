//! Exact arithmetic on JSON numbers. Amounts of money and 19-digit ids do not survive floats.

use std::cmp::Ordering;

use bigdecimal::{BigDecimal, RoundingMode};
use serde_json::{Number, Value};

use super::ExprError;

/// `1e999999999 + 1` is short to write, and has a billion digits.
pub(super) const MAX_DIGITS: usize = 1000;
/// An average that never ends keeps at least the digits of a float.
const AVERAGE_DIGITS: u64 = 17;

/// The digits of a number, in any of the ways that APIs write an amount: as a number, as text, or
/// as Tryton's `{"__class__": "Decimal", "decimal": "12.90"}`.
pub(super) fn amount(value: &Value) -> Option<&str> {
    let text = match value {
        Value::Number(number) => return Some(number.as_str()),
        Value::String(text) => text.trim(),
        Value::Object(_) if value["__class__"] == "Decimal" => value["decimal"].as_str()?,
        _ => return None,
    };
    // Rust also reads `inf` and `NaN`, and an exponent with no sign is more often a part number.
    let has_plain_digits = text.ends_with(|last: char| last.is_ascii_digit());
    let mut exponents = text.split(['e', 'E']).skip(1);
    let is_a_number = has_plain_digits
        && exponents.all(|exponent| exponent.starts_with(['+', '-']))
        && text.parse::<f64>().is_ok();
    is_a_number.then_some(text)
}

pub(super) fn decimal(text: &str) -> Result<BigDecimal, ExprError> {
    if text.len() <= MAX_DIGITS
        && let Ok(decimal) = text.parse::<BigDecimal>()
        && decimal.fractional_digit_count().unsigned_abs() <= MAX_DIGITS as u64
    {
        return Ok(decimal);
    }
    Err(ExprError::TooManyDigits)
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

pub(super) fn round(number: &Number, mode: RoundingMode) -> Result<Value, ExprError> {
    Ok(to_value(
        &decimal(number.as_str())?.with_scale_round(0, mode),
    ))
}

/// Floats settle nearly every comparison; only a tie needs all the digits.
pub(super) fn order(left: &str, right: &str) -> Ordering {
    if left == right {
        return Ordering::Equal;
    }
    let by_float = approximately(left).partial_cmp(&approximately(right));
    if let Some(order @ (Ordering::Less | Ordering::Greater)) = by_float {
        return order;
    }
    match (decimal(left).ok(), decimal(right).ok()) {
        (None, None) => left.cmp(right),
        (left, right) => left.cmp(&right),
    }
}

fn approximately(number: &str) -> f64 {
    number.parse().unwrap_or(0.0)
}
