//! Values on their way to and from MySQL.

use mysql_async::{Column, Value as Sent, consts::ColumnType};
use serde_json::{Number, Value};
use tenon_bundle::text::plain;

use crate::{bind::is_decimal, rows::SqlValue};

/// The character set of a column that holds bytes and not text.
const BINARY: u16 = 63;

pub fn parameter(value: &Value) -> Sent {
    let number = value.as_number().filter(|number| !is_decimal(number));
    let as_a_number = number.and_then(|number| {
        let signed = number.as_i64().map(Sent::Int);
        signed
            .or(number.as_u64().map(Sent::UInt))
            .or(number.as_f64().map(Sent::Double))
    });
    match (value, as_a_number) {
        (_, Some(number)) => number,
        (Value::Null, _) => Sent::NULL,
        (Value::Bool(value), _) => Sent::Int((*value).into()),
        (other, _) => Sent::Bytes(plain(other).into_owned().into_bytes()),
    }
}

/// Puts text in the place of each date and time. No calendar is asked, so a zero date stays one.
pub fn spell_out_times(values: &mut [Option<Sent>], columns: &[Column]) {
    for (value, column) in values.iter_mut().zip(columns) {
        let is_a_day = column.column_type() == ColumnType::MYSQL_TYPE_DATE;
        let text = match *value {
            Some(Sent::Date(year, month, day, ..)) if is_a_day => {
                format!("{year:04}-{month:02}-{day:02}")
            }
            Some(Sent::Date(year, month, day, hours, minutes, seconds, micros)) => {
                let time = clock(hours.into(), minutes, seconds, micros);
                format!("{year:04}-{month:02}-{day:02}T{time}")
            }
            Some(Sent::Time(is_negative, days, hours, minutes, seconds, micros)) => {
                let hours = u64::from(days) * 24 + u64::from(hours);
                let sign = if is_negative { "-" } else { "" };
                format!("{sign}{}", clock(hours, minutes, seconds, micros))
            }
            _ => continue,
        };
        *value = Some(Sent::Bytes(text.into_bytes()));
    }
}

fn clock(hours: u64, minutes: u8, seconds: u8, micros: u32) -> String {
    let fraction = format!(".{micros:06}");
    let fraction = fraction.trim_end_matches('0').trim_end_matches('.');
    format!("{hours:02}:{minutes:02}:{seconds:02}{fraction}")
}

/// A cell of a row whose times have been spelt out.
pub fn cell<'a>(values: &'a [Option<Sent>], columns: &[Column], index: usize) -> SqlValue<'a> {
    match (
        values.get(index).and_then(Option::as_ref),
        columns.get(index),
    ) {
        (Some(Sent::Int(value)), _) => SqlValue::Integer((*value).into()),
        (Some(Sent::UInt(value)), _) => SqlValue::Integer((*value).into()),
        (Some(Sent::Float(value)), _) => SqlValue::Single(*value),
        (Some(Sent::Double(value)), _) => SqlValue::Double(*value),
        (Some(Sent::Bytes(bytes)), Some(column)) => of_bytes(bytes, column),
        _ => SqlValue::Null,
    }
}

fn of_bytes<'a>(bytes: &'a [u8], column: &Column) -> SqlValue<'a> {
    use ColumnType::{
        MYSQL_TYPE_BIT, MYSQL_TYPE_DATE, MYSQL_TYPE_DATETIME, MYSQL_TYPE_DECIMAL, MYSQL_TYPE_JSON,
        MYSQL_TYPE_NEWDECIMAL, MYSQL_TYPE_TIME, MYSQL_TYPE_TIMESTAMP,
    };
    match column.column_type() {
        // Of `if(a, flag, 0)`, the server sends the bits under the type of a decimal.
        MYSQL_TYPE_DECIMAL | MYSQL_TYPE_NEWDECIMAL => decimal(bytes).unwrap_or_else(|| bits(bytes)),
        // And of `max(flag)` it may send the digit, whose last bit is the same.
        MYSQL_TYPE_BIT if column.column_length() == 1 => {
            SqlValue::Boolean(bytes.last().is_some_and(|byte| byte & 1 == 1))
        }
        MYSQL_TYPE_BIT => bits(bytes),
        MYSQL_TYPE_JSON => SqlValue::json(bytes),
        MYSQL_TYPE_DATE | MYSQL_TYPE_DATETIME | MYSQL_TYPE_TIMESTAMP | MYSQL_TYPE_TIME => {
            SqlValue::text(bytes)
        }
        _ if column.character_set() == BINARY => SqlValue::Bytes(bytes),
        _ => SqlValue::text(bytes),
    }
}

fn bits(bytes: &[u8]) -> SqlValue<'_> {
    let number = bytes.iter().fold(0, |all, it| all << 8 | u64::from(*it));
    SqlValue::Integer(number.into())
}

fn decimal(bytes: &[u8]) -> Option<SqlValue<'_>> {
    let mut digits = bytes;
    // A ZEROFILL column is padded, and JSON takes no leading zero.
    while let [b'0', rest @ ..] = digits
        && rest.first().is_some_and(u8::is_ascii_digit)
    {
        digits = rest;
    }
    let digits = str::from_utf8(digits).ok()?;
    let is_a_number = digits.parse::<Number>().is_ok();
    is_a_number.then(|| SqlValue::Decimal(digits.into()))
}
