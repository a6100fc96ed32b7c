//! The functions that templates and expressions share.

use std::ops::RangeInclusive;

use base64::{Engine, prelude::BASE64_STANDARD};
use hmac::{Hmac, KeyInit, Mac};
use jiff::{Timestamp, civil::DateTime, tz::TimeZone};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::text::plain;

/// Each shared function, and how many arguments it takes.
pub const FUNCTIONS: [(&str, RangeInclusive<usize>); 8] = [
    ("quote", 1..=1),
    ("lookup", 2..=3),
    ("iso_date", 1..=1),
    ("header", 1..=1),
    ("status", 0..=0),
    ("base64", 1..=1),
    ("sha256", 1..=2),
    ("hmac_sha256", 2..=3),
];

/// The parts of a reply that `header()` and `status()` read.
pub trait ReplyHead: Sync {
    fn status(&self) -> Option<u16>;
    fn header(&self, name: &str) -> Option<String>;
}

/// Stands in where no reply has arrived yet.
pub struct NoReply;

impl ReplyHead for NoReply {
    fn status(&self) -> Option<u16> {
        None
    }

    fn header(&self, _: &str) -> Option<String> {
        None
    }
}

pub(crate) fn call(
    name: &str,
    arguments: &[&Value],
    reply: &dyn ReplyHead,
) -> Result<Value, String> {
    Ok(match (name, arguments) {
        ("status", []) => reply.status().into(),
        ("lookup", [key, Value::Object(table), fallback @ ..]) if fallback.len() <= 1 => {
            let found = table.get(plain(key).as_ref());
            found.or(fallback.first().copied()).unwrap_or(key).clone()
        }
        // Handlebars' own order, table first, keeps working.
        ("lookup", [Value::Object(table), key]) => table.get(plain(key).as_ref()).cloned().into(),
        // Null passes through, so that an optional input or a missing field stays absent.
        ("quote" | "iso_date" | "base64" | "sha256", [Value::Null, ..]) => Value::Null,
        ("quote", [Value::String(text)]) => format!("'{}'", text.replace('\'', "''")).into(),
        ("quote", [scalar @ (Value::Number(_) | Value::Bool(_))]) => scalar.to_string().into(),
        ("iso_date", [Value::String(text)])
            if text.is_empty() || text.starts_with("0000-00-00") =>
        {
            Value::Null
        }
        ("iso_date", [Value::String(day)]) if is_plain_date(day) => day.as_str().into(),
        ("iso_date", [time]) => iso_date(time)
            .ok_or_else(|| format!("iso_date cannot read {time}"))?
            .into(),
        ("header", [Value::String(name)]) => reply.header(name).into(),
        ("base64", [text]) => BASE64_STANDARD.encode(plain(text).as_bytes()).into(),
        ("sha256", [text, form @ ..]) => encode(&Sha256::digest(plain(text).as_bytes()), form)?,
        ("hmac_sha256", [key, text, form @ ..]) => {
            let mac =
                Hmac::<Sha256>::new_from_slice(plain(key).as_bytes()).map_err(|e| e.to_string())?;
            encode(
                &mac.chain_update(plain(text).as_bytes())
                    .finalize()
                    .into_bytes(),
                form,
            )?
        }
        _ => return Err(wrong_arguments(name, arguments)),
    })
}

pub(crate) fn wrong_arguments(name: &str, arguments: &[&Value]) -> String {
    let types: Vec<_> = arguments
        .iter()
        .map(|value| crate::Type::of(value).as_str())
        .collect();
    format!("`{name}` cannot take ({})", types.join(", "))
}

fn encode(digest: &[u8], form: &[&Value]) -> Result<Value, String> {
    match form.first().map(|form| plain(form)).as_deref() {
        None | Some("hex") => Ok(hex::encode(digest).into()),
        Some("HEX") => Ok(hex::encode_upper(digest).into()),
        Some("base64") => Ok(BASE64_STANDARD.encode(digest).into()),
        Some(other) => Err(format!(
            "a digest is written as hex, HEX or base64, not `{other}`"
        )),
    }
}

fn is_plain_date(text: &str) -> bool {
    text.len() == 10 && text.contains('-') && text.parse::<jiff::civil::Date>().is_ok()
}

/// A time that names no zone keeps naming none: a guess would move it.
fn iso_date(time: &Value) -> Option<String> {
    // As numbers, 20240530 and 20240530120000 would be moments in 1970 and 2611.
    let text = plain(time);
    let packed = match text.len() {
        8 => jiff::civil::Date::strptime("%Y%m%d", &*text)
            .ok()
            .map(|day| day.to_string()),
        14 => DateTime::strptime("%Y%m%d%H%M%S", &*text)
            .ok()
            .map(|moment| moment.to_string()),
        _ => None,
    };
    let instant = packed.or_else(|| zoned_instant(time).map(|instant| instant.to_string()));
    instant.or_else(|| Some(plain(time).parse::<DateTime>().ok()?.to_string()))
}

/// Reads the ways in which APIs write a moment; one without a zone is taken as local time.
pub fn parse_instant(time: &Value) -> Option<Timestamp> {
    zoned_instant(time).or_else(|| {
        let local = plain(time).parse::<DateTime>().ok()?;
        TimeZone::system().to_timestamp(local).ok()
    })
}

fn zoned_instant(time: &Value) -> Option<Timestamp> {
    // Seconds reach this in the year 5138, and milliseconds did in 1973.
    const MILLISECONDS_FROM: f64 = 1e11;
    let text = plain(time);
    if let Some(odata) = text
        .strip_prefix("/Date(")
        .and_then(|rest| rest.strip_suffix(")/"))
    {
        let zone = odata
            .rfind(['+', '-'])
            .filter(|at| *at > 0)
            .unwrap_or(odata.len());
        return Timestamp::from_millisecond(odata[..zone].parse().ok()?).ok();
    }
    if let Some(number) = text.parse::<f64>().ok().filter(|number| number.is_finite()) {
        let scale = if number.abs() < MILLISECONDS_FROM {
            1000.0
        } else {
            1.0
        };
        return Timestamp::from_millisecond((number * scale).round() as i64).ok();
    }
    text.parse()
        .ok()
        .or_else(|| Some(jiff::fmt::rfc2822::parse(&text).ok()?.timestamp()))
}
