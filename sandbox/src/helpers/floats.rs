//! Takes the binary noise out of numbers that a script has computed.
//!
//! `0.1 + 0.2` means 0.3, but an API that says 0.30000000000000004 must get just that back. The
//! value cannot tell the two apart, so the long numbers that a script is given are remembered.

use std::{cell::RefCell, collections::HashSet};

use super::decimals::fits_a_float;

/// Noise fills a float to its last digit, and prints shorter than this once in 10,000 times.
const NOISY_DIGITS: usize = 13;
/// From here on a float skips whole numbers.
const FIRST_INEXACT: f64 = 9_007_199_254_740_992.0;
/// Above this, 15 digits would not reach the cents.
const LARGEST_SHORTENED: f64 = 1e13;
const MOST_PLACES: usize = 8;
/// What subtraction leaves of two amounts that are equal.
const NOISE_AT_ZERO: f64 = 1e-9;
const LARGEST_NOISE: f64 = 1e-6;
/// They are outside the script's own memory. Past this many, no number is changed.
const MAX_REMEMBERED: usize = 2_000_000;

/// The long floats that came in a reply, an argument or the script's own text.
#[derive(Default)]
pub struct GivenFloats(RefCell<HashSet<u64>>);

impl GivenFloats {
    /// Remembers the numbers in `text`, also those in its strings.
    pub fn note(&self, text: &str) {
        let is_of_a_number = |byte: &u8| matches!(byte, b'0'..=b'9' | b'.' | b'e' | b'E');
        let bytes = text.as_bytes();
        let mut at = 0;
        while let Some(skipped) = bytes.iter().skip(at).position(u8::is_ascii_digit) {
            let start = at + skipped;
            at = start;
            while let Some(byte) = bytes.get(at) {
                let is_after_e = matches!(bytes.get(at.wrapping_sub(1)), Some(b'e' | b'E'));
                if !(is_of_a_number(byte) || is_after_e && matches!(byte, b'+' | b'-')) {
                    break;
                }
                at += 1;
            }
            self.note_number(text.get(start..at).unwrap_or_default());
        }
    }

    fn note_number(&self, number: &str) {
        let is_long_fraction = number.len() > NOISY_DIGITS && number.contains('.');
        if (is_long_fraction || number.contains(['e', 'E']))
            && let Ok(float) = number.parse::<f64>()
            && (float < FIRST_INEXACT || fits_a_float(number))
            && self.0.borrow().len() < MAX_REMEMBERED
        {
            self.0.borrow_mut().insert(float.to_bits());
        }
    }

    /// Whether the script was given this number, with either sign.
    pub fn has(&self, float: f64) -> bool {
        self.0.borrow().contains(&float.abs().to_bits())
    }

    /// The decimal that a computed number stands for. A given one stays as it is.
    pub fn settled(&self, float: f64) -> f64 {
        let is_full = self.0.borrow().len() >= MAX_REMEMBERED;
        if is_full || self.has(float) || significant_digits(float) < NOISY_DIGITS {
            return float;
        }
        if let Some(amount) = nearby_amount(float) {
            return amount;
        }
        if float.abs() >= LARGEST_SHORTENED {
            return float;
        }
        format!("{float:.14e}").parse().unwrap_or(float)
    }
}

fn significant_digits(float: f64) -> usize {
    let written = format!("{float:e}");
    let mantissa = written.bytes().take_while(|byte| *byte != b'e');
    mantissa.filter(u8::is_ascii_digit).count()
}

/// The short decimal that a run of zeros or nines points to. Subtraction moves noise forward, as
/// in `100.1 - 100`, so cutting a float to 15 digits is not enough.
fn nearby_amount(float: f64) -> Option<f64> {
    if float.abs() < NOISE_AT_ZERO {
        return Some(0.0);
    }
    let mut tolerance = 10.0 * LARGEST_NOISE;
    for places in 0..=MOST_PLACES {
        let amount: f64 = format!("{float:.places$}").parse().ok()?;
        // The noise must be small beside the last place, and beside the amount itself.
        let allowed = tolerance
            .min(LARGEST_NOISE)
            .min(amount.abs() * LARGEST_NOISE);
        if (float - amount).abs() < allowed && significant_digits(amount) < NOISY_DIGITS {
            return Some(amount);
        }
        tolerance /= 10.0;
    }
    None
}
