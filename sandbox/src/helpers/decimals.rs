//! Arithmetic on decimal texts, which is exact where a float's is not.

use bigdecimal::{BigDecimal, RoundingMode};

use super::{Misuse, start_of};

/// `1e999999999 + 1` is short to write, and has a billion digits.
pub const MAX_DIGITS: u64 = 1000;

/// The sum of numbers that each end with a NUL.
pub fn sum(numbers: &str) -> Result<String, Misuse> {
    let mut total = BigDecimal::default();
    for number in numbers.split_terminator('\0') {
        total += operand("sum", number)?;
    }
    Ok(total.to_plain_string())
}

/// The product of numbers that each end with a NUL.
pub fn product(numbers: &str) -> Result<String, Misuse> {
    let mut product = BigDecimal::from(1);
    for number in numbers.split_terminator('\0') {
        product = (product * operand("product", number)?).normalized();
        if !is_within_limits(&product) {
            return Err(Misuse::TooManyDigits);
        }
    }
    Ok(product.to_plain_string())
}

/// A half rounds away from zero, as it does on an invoice.
pub fn round(number: &str, places: i32) -> Result<String, Misuse> {
    if u64::from(places.unsigned_abs()) > MAX_DIGITS {
        return Err(Misuse::TooManyDigits);
    }
    let rounded = operand("round", number)?.with_scale_round(places.into(), RoundingMode::HalfUp);
    Ok(rounded.to_plain_string())
}

/// Whether a float prints as the same value that `number` spells.
pub fn fits_a_float(number: &str) -> bool {
    match number.parse::<f64>() {
        Ok(float) if float.is_finite() => decimal(&format!("{float:e}")) == decimal(number),
        _ => false,
    }
}

fn operand(helper: &'static str, text: &str) -> Result<BigDecimal, Misuse> {
    decimal(text).ok_or_else(|| Misuse::NotANumber {
        helper,
        given: start_of(text),
    })
}

fn decimal(text: &str) -> Option<BigDecimal> {
    if text.len() as u64 > MAX_DIGITS {
        return None;
    }
    let decimal: BigDecimal = text.trim().parse().ok()?;
    (decimal.fractional_digit_count().unsigned_abs() <= MAX_DIGITS).then_some(decimal)
}

fn is_within_limits(number: &BigDecimal) -> bool {
    let places = number.fractional_digit_count().unsigned_abs();
    number.digits().max(places) <= MAX_DIGITS
}
