//! The ways in which APIs write a moment.

use jiff::{
    Timestamp,
    civil::{Date, DateTime},
    fmt::{rfc2822, strtime, temporal::DateTimeParser},
    tz::TimeZone,
};
use serde_json::Value;

use super::FunctionError;
use crate::text::plain;

/// Seconds reach this in the year 5138, and milliseconds did in 1973.
const MILLISECONDS_FROM: f64 = 1e11;
/// Seconds reach this in 2128, and milliseconds did in February 1970.
const SECONDS_UNTIL: f64 = 5e9;
/// Midnight in any zone is a whole number of these after midnight in UTC.
const QUARTER_HOUR_MILLISECONDS: f64 = 900_000.0;

/// What a number counts since 1970.
#[derive(Clone, Copy)]
pub(super) enum Unit {
    Seconds,
    Milliseconds,
}

impl Unit {
    pub fn named(name: &Value) -> Result<Self, FunctionError> {
        match name.as_str() {
            Some("s") => Ok(Self::Seconds),
            Some("ms") => Ok(Self::Milliseconds),
            _ => Err(FunctionError::UnknownUnit(name.to_string())),
        }
    }

    /// For a time near today's, such as the end of a token.
    fn by_size(count: f64) -> Self {
        if count.abs() < MILLISECONDS_FROM {
            Self::Seconds
        } else {
            Self::Milliseconds
        }
    }

    /// For any time. A birthday of 1971 in milliseconds is also a day of the year 3382 in seconds.
    fn evident(count: f64) -> Result<Self, FunctionError> {
        if !(SECONDS_UNTIL..MILLISECONDS_FROM).contains(&count.abs()) {
            return Ok(Self::by_size(count));
        }
        if count % QUARTER_HOUR_MILLISECONDS == 0.0 {
            return Ok(Self::Milliseconds);
        }
        Err(FunctionError::UnitUnclear(count))
    }

    fn instant(self, count: f64) -> Option<Timestamp> {
        let milliseconds = match self {
            Self::Seconds => count * 1000.0,
            Self::Milliseconds => count,
        };
        Timestamp::from_millisecond(milliseconds.round() as i64).ok()
    }
}

/// Reads the ways in which APIs write a moment; one without a zone is taken as local time.
pub fn parse_instant(time: &Value) -> Option<Timestamp> {
    let text = plain(time);
    if let Some(count) = count_in(&text) {
        return Unit::by_size(count).instant(count);
    }
    if let Some(instant) = zoned_instant(&text) {
        return Some(instant);
    }
    let local = text.parse::<DateTime>().ok()?;
    TimeZone::system().to_timestamp(local).ok()
}

pub(super) fn iso_date(time: &Value, unit: Option<&Value>) -> Result<Value, FunctionError> {
    let text = plain(time);
    // MySQL's and SAP's ways to say that there is no date.
    if text.is_empty() || text.starts_with("0000-00-00") || text == "00000000" {
        return Ok(Value::Null);
    }
    let counted = |unit: Unit, count| unit.instant(count).map(|instant| instant.to_string());
    let iso = match (count_in(&text), unit, as_iso(&text)) {
        (Some(count), Some(unit), _) => counted(Unit::named(unit)?, count),
        (Some(count), None, None) => counted(Unit::evident(count)?, count),
        (_, _, written) => written,
    };
    match iso {
        Some(iso) => Ok(iso.into()),
        None => Err(FunctionError::NotATime("iso_date", time.to_string())),
    }
}

/// A time that names no zone keeps naming none: a guess would move it.
fn as_iso(text: &str) -> Option<String> {
    if text.len() == 10 && text.contains('-') && text.parse::<Date>().is_ok() {
        return Some(text.to_owned());
    }
    // As numbers, 20240530 and 20240530120000 would be moments in 1970 and 2611.
    if text.len() == 8
        && let Ok(day) = Date::strptime("%Y%m%d", text)
    {
        return Some(day.to_string());
    }
    if text.len() == 14
        && let Ok(moment) = DateTime::strptime("%Y%m%d%H%M%S", text)
    {
        return Some(moment.to_string());
    }
    // Twelve digits are also milliseconds in the 1970s, but a birthday is on a quarter hour.
    if text.len() == 12
        && (text.starts_with("19") || text.starts_with("20"))
        && count_in(text).is_some_and(|count| count % QUARTER_HOUR_MILLISECONDS != 0.0)
        && let Ok(moment) = DateTime::strptime("%Y%m%d%H%M", text)
    {
        return Some(moment.to_string());
    }
    if count_in(text).is_some() {
        return None;
    }
    if let Some(instant) = zoned_instant(text) {
        return Some(instant.to_string());
    }
    Some(text.parse::<DateTime>().ok()?.to_string())
}

/// `time` by a strftime `pattern`, in UTC unless a zone is named.
pub(super) fn format(
    time: &Value,
    pattern: &str,
    named: Option<&Value>,
) -> Result<Value, FunctionError> {
    if !pattern.contains('%') {
        let advice = "write it like \"%Y-%m-%d %H:%M:%S\"".to_owned();
        return Err(FunctionError::BadPattern(pattern.to_owned(), advice));
    }
    let zone = match named {
        Some(name) => zone(name)?,
        None => TimeZone::UTC,
    };
    let text = plain(time);
    let instant = match count_in(&text) {
        Some(count) => Unit::evident(count)?.instant(count),
        None => zoned_instant(&text),
    };
    let zoned = match instant {
        Some(instant) => Ok(instant.to_zoned_datetime(zone)),
        None => text.parse().and_then(|local| zone.to_zoned_datetime(local)),
    };
    let Ok(zoned) = zoned else {
        return Err(FunctionError::NotATime("format_time", time.to_string()));
    };
    match strtime::format(pattern, &zoned) {
        Ok(written) => Ok(written.into()),
        Err(error) => Err(FunctionError::BadPattern(
            pattern.to_owned(),
            error.to_string(),
        )),
    }
}

pub(super) fn zone(name: &Value) -> Result<TimeZone, FunctionError> {
    match DateTimeParser::new().parse_time_zone(plain(name).as_bytes()) {
        Ok(zone) => Ok(zone),
        Err(_) => Err(FunctionError::UnknownZone(name.to_string())),
    }
}

fn count_in(text: &str) -> Option<f64> {
    text.parse().ok().filter(|count: &f64| count.is_finite())
}

fn zoned_instant(text: &str) -> Option<Timestamp> {
    if let Some(rest) = text.strip_prefix("/Date(") {
        return odata_instant(rest.strip_suffix(")/")?);
    }
    if let Ok(instant) = text.parse() {
        return Some(instant);
    }
    Some(rfc2822::parse(text).ok()?.timestamp())
}

/// Milliseconds, and perhaps an offset that does not change them: `1717084800000+0800`.
fn odata_instant(text: &str) -> Option<Timestamp> {
    let milliseconds = match text.rfind(['+', '-']) {
        Some(offset) if offset > 0 => &text[..offset],
        _ => text,
    };
    Timestamp::from_millisecond(milliseconds.parse().ok()?).ok()
}
