//! From `:name` parameters to a database's own placeholders. No value is ever written into the SQL.

use serde_json::{Map, Number, Value};
use tenon_bundle::sql::{Dialect, Piece, Placement, SqlStatement};

use crate::fault::{Fault, FaultKind};

/// MySQL's limit.
const MAX_DECIMAL_PLACES: usize = 30;

/// A statement that a driver can run.
#[derive(Clone)]
pub struct Bound {
    pub sql: String,
    /// One for each placeholder, in order.
    pub values: Vec<Value>,
}

/// A parameter that is not `given` is null.
pub fn bind(statement: &SqlStatement, given: &Map<String, Value>) -> Result<Bound, Fault> {
    let dialect = statement.dialect();
    let mut bound = Bound {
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
        let placeholder = match (placement, value) {
            (Placement::InList, Value::Array(items)) if items.is_empty() => {
                let message = format!("`{name}` is an empty list, and `in` needs an item");
                return Err(FaultKind::Invalid.saying(message));
            }
            (Placement::InList, Value::Array(items)) => {
                Vec::from_iter(items.iter().map(|item| bound.add(dialect, item))).join(", ")
            }
            (Placement::NullTest, _) if dialect == Dialect::Postgres => {
                let text = (!value.is_null()).then(|| value.to_string());
                format!("{}::text", bound.add(dialect, &text.into()))
            }
            _ => match numbered.iter().find(|(known, _)| *known == name) {
                Some((_, placeholder)) if dialect == Dialect::Postgres => placeholder.clone(),
                _ => {
                    let placeholder = bound.add(dialect, value);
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

impl Bound {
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
