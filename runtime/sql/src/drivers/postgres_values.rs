//! Values on their way to and from PostgreSQL.
//!
//! The driver asks for every result in binary, which only the server can read for every type. So a
//! few plain types are read here, and the server turns all others into JSON: exact numbers, ISO
//! dates, lists for arrays, and its own text for the rest.

use std::error::Error;

use bytes::BytesMut;
use serde_json::Value;
use tenon_bundle::text::plain;
use tokio_postgres::{
    Column, Row,
    types::{Format, FromSql, IsNull, Kind, ToSql, Type, to_sql_checked},
};

use crate::rows::Cell;

type Unfit = Box<dyn Error + Sync + Send>;

const READ_DIRECTLY: [Type; 12] = [
    Type::BOOL,
    Type::INT2,
    Type::INT4,
    Type::INT8,
    Type::TEXT,
    Type::VARCHAR,
    Type::BPCHAR,
    Type::NAME,
    Type::XML,
    Type::BYTEA,
    Type::JSON,
    Type::JSONB,
];

/// A statement that gives the rows of `sql` in types that [`cell`] reads. Nothing, if it does so itself.
pub fn readable(sql: &str, columns: &[Column]) -> Option<String> {
    if columns.iter().all(|it| READ_DIRECTLY.contains(it.type_())) {
        return None;
    }
    let names = Vec::from_iter((0..columns.len()).map(|index| format!("c{index}")));
    let mut selected = Vec::new();
    for (name, column) in names.iter().zip(columns) {
        selected.push(match column.type_() {
            kind if READ_DIRECTLY.contains(kind) => name.clone(),
            &Type::MONEY => format!("pg_catalog.to_json({name}::numeric)"),
            _ => format!("pg_catalog.to_json({name})"),
        });
    }
    let (selected, names) = (selected.join(", "), names.join(", "));
    Some(format!("SELECT {selected} FROM ({sql}) AS result({names})"))
}

pub fn cell(row: &Row, index: usize) -> Result<Cell<'_>, tokio_postgres::Error> {
    row.try_get(index)
}

impl<'a> FromSql<'a> for Cell<'a> {
    fn from_sql(kind: &Type, raw: &'a [u8]) -> Result<Self, Unfit> {
        Ok(match *kind {
            Type::BOOL => Cell::Boolean(bool::from_sql(kind, raw)?),
            Type::INT2 => Cell::Integer(i16::from_sql(kind, raw)?.into()),
            Type::INT4 => Cell::Integer(i32::from_sql(kind, raw)?.into()),
            Type::INT8 => Cell::Integer(i64::from_sql(kind, raw)?.into()),
            Type::BYTEA => Cell::Bytes(raw),
            Type::JSON => Cell::Json(str::from_utf8(raw)?),
            // The first byte is the version of the format.
            Type::JSONB => Cell::Json(str::from_utf8(raw.get(1..).unwrap_or_default())?),
            _ => Cell::text(raw),
        })
    }

    fn from_sql_null(_: &Type) -> Result<Self, Unfit> {
        Ok(Cell::Null)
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

/// A value that is sent as text, for the server to read as whatever type it needs.
#[derive(Debug)]
pub struct Parameter<'a>(pub &'a Value);

impl ToSql for Parameter<'_> {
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
