//! From `:name` parameters to a database's own placeholders. No value is ever written into the SQL.

use base64::{Engine as _, prelude::BASE64_STANDARD};
use serde_json::{Map, Number, Value};
use tenon_bundle::sql::{Dialect, Piece, Placement, SqlStatement};

use crate::fault::{Fault, FaultKind};

/// MySQL's limit.
const MAX_DECIMAL_PLACES: usize = 30;

/// A statement that a driver can run.
#[derive(Clone)]
pub struct BoundStatement {
    pub sql: String,
    /// One for each placeholder, in order.
    pub values: Vec<Value>,
}

/// What the place of a parameter asks of a text.
#[derive(Clone, Copy, Default)]
pub enum Wanted {
    #[default]
    AsGiven,
    /// The bytes that it spells in base64, as they do in a result.
    Bytes,
    /// The number that it spells, if any. To SQLite every text is greater than every number.
    Number,
    /// A time as MySQL reads it. It heeds an offset, and drops a `Z` with no warning.
    Time,
    /// Its column may be one of bytes, or another of the same name.
    Unclear,
}

/// A parameter that is not `given` is null.
pub fn bind(statement: &SqlStatement, given: &Map<String, Value>) -> Result<BoundStatement, Fault> {
    bind_as(statement, given, Vec::new())
}

/// Like [`bind`], with what is `wanted` at each use of a parameter.
pub fn bind_as(
    statement: &SqlStatement,
    given: &Map<String, Value>,
    wanted: Vec<Wanted>,
) -> Result<BoundStatement, Fault> {
    let mut wanted = wanted.into_iter();
    let dialect = statement.dialect();
    let mut bound = BoundStatement {
        sql: String::new(),
        values: Vec::new(),
    };
    // PostgreSQL takes `group by f($1)` for the `f($1)` that is selected only by its number.
    let mut numbered: Vec<(&String, String)> = Vec::new();
    for piece in statement.pieces() {
        let (name, placement) = match piece {
            Piece::Text(text) => {
                bound.sql += text;
                continue;
            }
            Piece::Parameter(name, placement) => (name, placement),
        };
        let value = given.get(name).unwrap_or(&Value::Null);
        let wanted = wanted.next().unwrap_or_default();
        let mut add = |value: &Value| {
            let placeholder = bound.add(dialect, wanted.respelt(value).as_ref().unwrap_or(value));
            wanted.convert(name, value, placeholder)
        };
        let placeholder = match (placement, value) {
            (Placement::InList, Value::Array(items)) if items.is_empty() => {
                let message = format!("`{name}` is an empty list, and `in` needs an item");
                return Err(FaultKind::Invalid.saying(message));
            }
            (Placement::InList, Value::Array(items)) => items
                .iter()
                .map(add)
                .collect::<Result<Vec<_>, _>>()?
                .join(", "),
            (Placement::NullTest, _) if dialect == Dialect::Postgres => {
                let text = (!value.is_null()).then(|| value.to_string());
                format!("{}::text", add(&Value::from(text))?)
            }
            _ => match numbered.iter().find(|(known, _)| *known == name) {
                Some((_, placeholder)) if dialect == Dialect::Postgres => placeholder.clone(),
                _ => {
                    let placeholder = add(value)?;
                    numbered.push((name, placeholder.clone()));
                    placeholder
                }
            },
        };
        // `limit:n` needs a space that `limit$1` would lack.
        if bound
            .sql
            .ends_with(|it: char| it.is_alphanumeric() || it == '_')
        {
            bound.sql.push(' ');
        }
        bound.sql += &placeholder;
    }
    Ok(bound)
}

impl Wanted {
    /// What is sent in the value's place, if anything.
    fn respelt(self, value: &Value) -> Option<Value> {
        let in_utc = value.as_str()?.strip_suffix(['Z', 'z'])?;
        matches!(self, Self::Time).then(|| format!("{in_utc}+00:00").into())
    }

    /// The SQL that makes the value in `placeholder` fit.
    fn convert(self, name: &str, value: &Value, placeholder: String) -> Result<String, Fault> {
        Ok(match (self, value) {
            (Self::Bytes, Value::String(text)) => {
                decoded(text)?;
                format!("from_base64({placeholder})")
            }
            // After a cast, SQLite also takes digits on the other side for a number.
            (Self::Number, Value::String(text)) if spells_a_number(text) => {
                format!("cast({placeholder} as numeric)")
            }
            (Self::Unclear, Value::String(_)) => {
                return Err(FaultKind::Invalid.saying(format!(
                    "the column beside `:{name}` holds bytes in one table and not in another; \
                     write it as TABLE.COLUMN"
                )));
            }
            _ => placeholder,
        })
    }
}

/// `007` is a code, and so are more digits than an integer holds.
fn spells_a_number(text: &str) -> bool {
    let number = text.parse::<Number>();
    number.is_ok_and(|it| it.is_i64() || text.contains('.'))
}

/// The bytes that a parameter's text stands for.
pub fn decoded(text: &str) -> Result<Vec<u8>, Fault> {
    BASE64_STANDARD.decode(text).map_err(|_| Fault {
        hint: Some("Give bytes as a result shows them, such as `AP8=`.".to_owned()),
        ..FaultKind::Invalid.saying("a parameter stands for bytes, and its value is not base64")
    })
}

impl BoundStatement {
    /// Takes a value, and gives its placeholder.
    fn add(&mut self, dialect: Dialect, value: &Value) -> String {
        self.values.push(value.clone());
        match (dialect, value) {
            (Dialect::Postgres, _) => format!("${}", self.values.len()),
            // It travels as text, which MySQL would compare as a float.
            (Dialect::Mysql, Value::Number(number)) if is_decimal(number) => {
                let (_, places) = number.as_str().split_once('.').unwrap_or_default();
                let places = places.len().min(MAX_DECIMAL_PLACES);
                format!("cast(? as decimal(65, {places}))")
            }
            _ => "?".to_owned(),
        }
    }
}

/// Whether only a decimal type holds the number as it is written.
pub fn is_decimal(number: &Number) -> bool {
    !number.is_i64() && !number.is_u64() && !number.as_str().contains(['e', 'E'])
}
