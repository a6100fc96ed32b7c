//! The native halves of a script's helpers: exact decimals and base64.

use base64::{
    Engine, alphabet,
    engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig},
    prelude::BASE64_STANDARD,
};
use bigdecimal::BigDecimal;

/// `1e999999999 + 1` is short to write, and has a billion digits.
const MAX_DIGITS: usize = 1000;
/// A float keeps every number that has fewer digits than this.
const FLOAT_DIGITS: usize = 16;

const LENIENT_BASE64: GeneralPurpose = GeneralPurpose::new(
    &alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

fn decimal(text: &str) -> Option<BigDecimal> {
    if text.len() > MAX_DIGITS {
        return None;
    }
    let decimal: BigDecimal = text.trim().parse().ok()?;
    (decimal.fractional_digit_count().unsigned_abs() <= MAX_DIGITS as u64).then_some(decimal)
}

/// The sum of numbers that each end with a NUL, as decimal text.
pub fn sum(numbers: &str) -> Result<String, String> {
    let mut total = BigDecimal::default();
    for number in numbers.split_terminator('\0') {
        let Some(number) = decimal(number) else {
            let shown = &number[..number.floor_char_boundary(40)];
            return Err(format!("sum() cannot read {shown:?} as a number"));
        };
        total += number;
    }
    Ok(total.to_plain_string())
}

/// Whether a float prints as the same value that `number` spells.
pub fn fits_a_float(number: &str) -> bool {
    match number.parse::<f64>() {
        Ok(float) if float.is_finite() => decimal(&format!("{float:e}")) == decimal(number),
        _ => false,
    }
}

/// Whether any number in `json` is long enough to need more than the engine's own parser.
pub fn has_long_number(json: &str) -> bool {
    let mut digits = 0;
    for byte in outside_strings(json) {
        match byte {
            b'0'..=b'9' if digits + 1 == FLOAT_DIGITS => return true,
            b'0'..=b'9' => digits += 1,
            b'.' => {}
            _ => digits = 0,
        }
    }
    false
}

/// How many lists and objects of `json` are inside one another, at the most.
pub fn depth(json: &str) -> usize {
    let mut depth = 0_usize;
    let mut deepest = 0;
    for byte in outside_strings(json) {
        match byte {
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}

/// The bytes of `json`, with each string reduced to one quote.
fn outside_strings(json: &str) -> impl Iterator<Item = u8> {
    let mut bytes = json.bytes();
    std::iter::from_fn(move || {
        let byte = bytes.next()?;
        if byte != b'"' {
            return Some(byte);
        }
        loop {
            match bytes.next()? {
                b'"' => return Some(byte),
                b'\\' => _ = bytes.next(),
                _ => {}
            }
        }
    })
}

/// The UTF-8 text in `encoded`. APIs wrap base64 in lines, and some use the URL alphabet.
pub fn text(encoded: &str) -> Result<String, String> {
    let mut standard = Vec::with_capacity(encoded.len());
    for byte in encoded.bytes() {
        match byte {
            b'-' => standard.push(b'+'),
            b'_' => standard.push(b'/'),
            _ if byte.is_ascii_whitespace() => {}
            _ => standard.push(byte),
        }
    }
    let bytes = LENIENT_BASE64
        .decode(standard)
        .map_err(|error| format!("text() takes base64: {error}"))?;
    String::from_utf8(bytes).map_err(|_| "text() was given bytes that are not UTF-8".to_owned())
}

pub fn base64(text: &str) -> String {
    BASE64_STANDARD.encode(text)
}
