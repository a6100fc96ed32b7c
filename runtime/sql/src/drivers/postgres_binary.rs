//! PostgreSQL's binary forms of numbers, dates and UUIDs, spelt as its own `to_json` spells them.
//!
//! The server could do this too, and takes more than twice as long over a large result.

use std::fmt::Write;

use jiff::{SignedDuration, Timestamp, civil::date, tz::TimeZone};

use crate::rows::SqlValue;

const MICROS_A_SECOND: i64 = 1_000_000;
const SECONDS_A_DAY: i64 = 86_400;
/// PostgreSQL counts from the start of 2000.
const EPOCH_SECONDS: i64 = 946_684_800;
/// The calendar repeats after these, which keeps any year within jiff's range.
const DAYS_IN_400_YEARS: i64 = 146_097;

/// After a header of four words, each word is four decimal digits.
pub fn numeric(raw: &[u8]) -> Option<SqlValue<'static>> {
    let ([_, weight, sign, scale], groups) = raw.as_chunks::<2>().0.split_first_chunk()?;
    let weight = i32::from(i16::from_be_bytes(*weight));
    let mut digits = String::from(match u16::from_be_bytes(*sign) {
        0x0000 => "",
        0x4000 => "-",
        0xD000 => return Some(SqlValue::Double(f64::INFINITY)),
        0xF000 => return Some(SqlValue::Double(f64::NEG_INFINITY)),
        _ => return Some(SqlValue::Double(f64::NAN)),
    });
    // Groups of zeros at either end are not sent.
    let group = |index: i32| {
        let sent = usize::try_from(index).ok().and_then(|at| groups.get(at));
        sent.map_or(0, |word| u16::from_be_bytes(*word))
    };
    write!(digits, "{}", if weight < 0 { 0 } else { group(0) }).ok()?;
    for index in 1..=weight {
        write!(digits, "{:04}", group(index)).ok()?;
    }
    let scale = u16::from_be_bytes(*scale);
    if scale > 0 {
        digits.push('.');
        let length = digits.len() + usize::from(scale);
        for index in 1..=i32::from(scale.div_ceil(4)) {
            write!(digits, "{:04}", group(weight + index)).ok()?;
        }
        digits.truncate(length);
    }
    Some(SqlValue::Decimal(digits.into()))
}

pub fn day(raw: &[u8]) -> Option<SqlValue<'static>> {
    Some(match i32::from_be_bytes(raw.try_into().ok()?) {
        i32::MAX => SqlValue::Text("infinity"),
        i32::MIN => SqlValue::Text("-infinity"),
        days => {
            let (text, era) = calendar(days.into())?;
            SqlValue::Spelt(text + era)
        }
    })
}

/// With a `zone` it is an instant, which is shown there with its offset.
pub fn moment(raw: &[u8], zone: Option<&TimeZone>) -> Option<SqlValue<'static>> {
    let micros = match i64::from_be_bytes(raw.try_into().ok()?) {
        i64::MAX => return Some(SqlValue::Text("infinity")),
        i64::MIN => return Some(SqlValue::Text("-infinity")),
        micros => micros,
    };
    let seconds = micros.div_euclid(MICROS_A_SECOND);
    let instant = Timestamp::from_second(seconds + EPOCH_SECONDS).unwrap_or(Timestamp::MAX);
    let offset = zone.map(|zone| zone.to_offset(instant).seconds());
    let local = seconds + i64::from(offset.unwrap_or(0));
    let (mut text, era) = calendar(local.div_euclid(SECONDS_A_DAY))?;
    let time = local.rem_euclid(SECONDS_A_DAY);
    write!(
        text,
        "T{:02}:{:02}:{:02}",
        time / 3600,
        time / 60 % 60,
        time % 60
    )
    .ok()?;
    if let fraction @ 1.. = micros.rem_euclid(MICROS_A_SECOND) {
        write!(text, ".{fraction:06}").ok()?;
        text.truncate(text.trim_end_matches('0').len());
    }
    if let Some(offset) = offset {
        let (sign, offset) = (if offset < 0 { '-' } else { '+' }, offset.abs());
        write!(text, "{sign}{:02}:{:02}", offset / 3600, offset / 60 % 60).ok()?;
        if offset % 60 != 0 {
            write!(text, ":{:02}", offset % 60).ok()?;
        }
    }
    Some(SqlValue::Spelt(text + era))
}

/// The date, and what follows a whole value in its era.
fn calendar(days: i64) -> Option<(String, &'static str)> {
    let into_cycle = SignedDuration::from_hours(24 * days.rem_euclid(DAYS_IN_400_YEARS));
    let civil = date(2000, 1, 1).checked_add(into_cycle).ok()?;
    let (year, era) = match i64::from(civil.year()) + 400 * days.div_euclid(DAYS_IN_400_YEARS) {
        year @ 1.. => (year, ""),
        year => (1 - year, " BC"),
    };
    Some((
        format!("{year:04}-{:02}-{:02}", civil.month(), civil.day()),
        era,
    ))
}

pub fn uuid(raw: &[u8]) -> Option<SqlValue<'static>> {
    let mut text = format!("{:032x}", u128::from_be_bytes(raw.try_into().ok()?));
    for at in [20, 16, 12, 8] {
        text.insert(at, '-');
    }
    Some(SqlValue::Spelt(text))
}
