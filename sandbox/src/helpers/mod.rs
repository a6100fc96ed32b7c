//! The native halves of a script's helpers.

pub mod decimals;
pub mod floats;
pub mod json;

use base64::{
    Engine, alphabet,
    engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig},
    prelude::BASE64_STANDARD,
};
use jiff::{Timestamp, fmt::temporal::DateTimeParser};

const LENIENT_BASE64: GeneralPurpose = GeneralPurpose::new(
    &alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// A helper was given something that it cannot use. The script gets it as a `TypeError`.
#[derive(Debug, thiserror::Error)]
pub enum Misuse {
    #[error("{helper}() cannot read {given:?} as a number")]
    NotANumber { helper: &'static str, given: String },
    #[error("a number may have {} digits", decimals::MAX_DIGITS)]
    TooManyDigits,
    #[error("text() takes base64: {0}")]
    NotBase64(#[from] base64::DecodeError),
    #[error("text() was given bytes that are not UTF-8")]
    NotUtf8,
    #[error("{0:?} is not a time zone; write it like \"Europe/Berlin\" or \"+08:00\"")]
    UnknownZone(String),
    #[error("the time is not a valid date")]
    NotATime,
}

/// The UTF-8 text in `encoded`. APIs wrap base64 in lines, and some use the URL alphabet.
pub fn text(encoded: &str) -> Result<String, Misuse> {
    let mut standard = Vec::with_capacity(encoded.len());
    for byte in encoded.bytes() {
        match byte {
            b'-' => standard.push(b'+'),
            b'_' => standard.push(b'/'),
            _ if byte.is_ascii_whitespace() => {}
            _ => standard.push(byte),
        }
    }
    String::from_utf8(LENIENT_BASE64.decode(standard)?).or(Err(Misuse::NotUtf8))
}

pub fn base64(text: &str) -> String {
    BASE64_STANDARD.encode(text)
}

/// What the clocks of `zone` show at a moment, in ISO 8601 with the zone's offset.
pub fn local_time(milliseconds: f64, zone: &str) -> Result<String, Misuse> {
    let Ok(zone) = DateTimeParser::new().parse_time_zone(zone.as_bytes()) else {
        return Err(Misuse::UnknownZone(start_of(zone)));
    };
    match Timestamp::from_millisecond(milliseconds as i64) {
        Ok(moment) if milliseconds.is_finite() => {
            let offset = zone.to_offset(moment);
            Ok(moment.display_with_offset(offset).to_string())
        }
        _ => Err(Misuse::NotATime),
    }
}

/// Enough of a text to know it by.
fn start_of(text: &str) -> String {
    text.chars().take(40).collect()
}
