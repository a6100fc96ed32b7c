//! Values on their way to and from PostgreSQL.
//!
//! The driver asks for every result in binary, which only the server can read for every type. So the
//! commonest types are read here, and the server turns all others into JSON: exact numbers, ISO
//! dates, lists for arrays, and its own text for the rest.

use std::error::Error;

use bytes::BytesMut;
use jiff::tz::TimeZone;
use serde_json::Value;
use tenon_bundle::text::plain;
use tokio_postgres::{
    Column, Row,
    types::{Format, FromSql, IsNull, Kind, ToSql, Type, to_sql_checked},
};

use super::postgres_binary::{day, moment, numeric, uuid};
use crate::{
    bind::{BoundStatement, decoded},
    fault::{Fault, FaultKind},
    rows::SqlValue,
};

type Unfit = Box<dyn Error + Sync + Send>;

const READ_DIRECTLY: [Type; 19] = [
    Type::VOID,
    Type::BOOL,
    Type::INT2,
    Type::INT4,
    Type::INT8,
    Type::FLOAT4,
    Type::FLOAT8,
    Type::NUMERIC,
    Type::DATE,
    Type::TIMESTAMP,
    Type::UUID,
    Type::TEXT,
    Type::VARCHAR,
    Type::BPCHAR,
    Type::NAME,
    Type::XML,
    Type::BYTEA,
    Type::JSON,
    Type::JSONB,
];

/// Reads the rows of one session.
pub struct Decoder {
    /// The session's time zone, if this machine knows it.
    pub zone: Option<TimeZone>,
}

impl Decoder {
    pub fn reads(&self, column: &Column) -> bool {
        let kind = column.type_();
        READ_DIRECTLY.contains(kind) || (*kind == Type::TIMESTAMPTZ && self.zone.is_some())
    }

    /// A statement that gives the rows of `sql` in types that it reads.
    pub fn converting(&self, sql: &str, columns: &[Column]) -> String {
        let names = Vec::from_iter((0..columns.len()).map(|index| format!("c{index}")));
        let mut selected = Vec::new();
        for (name, column) in names.iter().zip(columns) {
            selected.push(match *column.type_() {
                _ if self.reads(column) => name.clone(),
                Type::MONEY => format!("{name}::numeric"),
                _ => format!("pg_catalog.to_json({name})"),
            });
        }
        let (selected, names) = (selected.join(", "), names.join(", "));
        format!("SELECT {selected} FROM ({sql}) AS result({names})")
    }

    pub fn cell<'r>(&self, row: &'r Row, index: usize) -> Result<SqlValue<'r>, Fault> {
        let cell = match (row.try_get(index), row.columns().get(index)) {
            (Ok(None), _) => Some(SqlValue::Null),
            (Ok(Some(Binary(raw))), Some(column)) => self.decode(column.type_(), raw),
            _ => None,
        };
        cell.ok_or_else(|| FaultKind::Other.saying("the database sent a malformed value"))
    }

    fn decode<'r>(&self, kind: &Type, raw: &'r [u8]) -> Option<SqlValue<'r>> {
        Some(match *kind {
            Type::BOOL => SqlValue::Boolean(bool::from_sql(kind, raw).ok()?),
            Type::INT2 => SqlValue::Integer(i16::from_sql(kind, raw).ok()?.into()),
            Type::INT4 => SqlValue::Integer(i32::from_sql(kind, raw).ok()?.into()),
            Type::INT8 => SqlValue::Integer(i64::from_sql(kind, raw).ok()?.into()),
            Type::FLOAT4 => SqlValue::Single(f32::from_sql(kind, raw).ok()?),
            Type::FLOAT8 => SqlValue::Double(f64::from_sql(kind, raw).ok()?),
            Type::NUMERIC => numeric(raw)?,
            Type::DATE => day(raw)?,
            Type::TIMESTAMP => moment(raw, None)?,
            Type::TIMESTAMPTZ => moment(raw, self.zone.as_ref())?,
            Type::UUID => uuid(raw)?,
            Type::BYTEA => SqlValue::Bytes(raw),
            Type::JSON => SqlValue::Json(str::from_utf8(raw).ok()?),
            // The first byte is the version of the format.
            Type::JSONB => SqlValue::Json(str::from_utf8(raw.get(1..)?).ok()?),
            _ => SqlValue::text(raw),
        })
    }
}

/// A value of any type, as it was sent.
#[derive(Debug)]
pub struct Binary<'r>(&'r [u8]);

impl ToSql for Binary<'_> {
    fn to_sql(&self, _: &Type, out: &mut BytesMut) -> Result<IsNull, Unfit> {
        out.extend_from_slice(self.0);
        Ok(IsNull::No)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

impl<'r> FromSql<'r> for Binary<'r> {
    fn from_sql(_: &Type, raw: &'r [u8]) -> Result<Self, Unfit> {
        Ok(Self(raw))
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}

/// The type that the value would have as a literal.
pub fn type_of(value: &Value) -> Type {
    match value {
        Value::Bool(_) => Type::BOOL,
        Value::Number(number) => match number.as_i64().map(i32::try_from) {
            Some(Ok(_)) => Type::INT4,
            Some(Err(_)) => Type::INT8,
            None => Type::NUMERIC,
        },
        _ => Type::UNKNOWN,
    }
}

pub fn holds_bytes(kind: &Type) -> bool {
    match kind.kind() {
        Kind::Domain(inner) | Kind::Array(inner) => holds_bytes(inner),
        _ => *kind == Type::BYTEA,
    }
}

/// With PostgreSQL's own spelling in the place of base64, in each parameter that stands for bytes.
pub fn with_bytes_spelt(bound: &BoundStatement, types: &[Type]) -> Result<BoundStatement, Fault> {
    let mut bound = bound.clone();
    for (value, kind) in bound.values.iter_mut().zip(types) {
        if holds_bytes(kind) {
            spell_bytes(value)?;
        }
    }
    Ok(bound)
}

fn spell_bytes(value: &mut Value) -> Result<(), Fault> {
    match value {
        Value::Array(items) => items.iter_mut().try_for_each(spell_bytes)?,
        Value::String(text) if !text.starts_with("\\x") => {
            *text = format!("\\x{}", hex::encode(decoded(text)?))
        }
        _ => {}
    }
    Ok(())
}

/// A value that is sent as text, for the server to read as whatever type it needs.
#[derive(Debug)]
pub struct TextParameter<'a>(pub &'a Value);

impl ToSql for TextParameter<'_> {
    fn to_sql(&self, kind: &Type, out: &mut BytesMut) -> Result<IsNull, Unfit> {
        let text = match (self.0, kind.kind()) {
            (Value::Null, _) => return Ok(IsNull::Yes),
            (list @ Value::Array(_), Kind::Array(_)) => array_item(list).into(),
            (value, _) => plain(value),
        };
        out.extend_from_slice(text.as_bytes());
        Ok(IsNull::No)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    fn encode_format(&self, _: &Type) -> Format {
        Format::Text
    }

    to_sql_checked!();
}

fn array_item(value: &Value) -> String {
    match value {
        Value::Null => "NULL".to_owned(),
        Value::Array(items) => {
            let items = Vec::from_iter(items.iter().map(array_item));
            format!("{{{}}}", items.join(","))
        }
        other => {
            let escaped = plain(other).replace('\\', "\\\\").replace('"', "\\\"");
            format!("\"{escaped}\"")
        }
    }
}
