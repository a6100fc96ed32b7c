//! Functions that other databases have, and that this build of SQLite lacks.

use rusqlite::{
    Connection, Error,
    functions::{Context, FunctionFlags},
    types::{Value, ValueRef},
};

use crate::bind::decoded;

type Unary = fn(f64) -> f64;
type Binary = fn(f64, f64) -> f64;

/// These leave an integer as it is, where a float would round a long one.
const ROUNDING: [(&str, Unary); 4] = [
    ("floor", f64::floor),
    ("ceil", f64::ceil),
    ("ceiling", f64::ceil),
    ("trunc", f64::trunc),
];
const UNARY: [(&str, Unary); 6] = [
    ("sqrt", f64::sqrt),
    ("exp", f64::exp),
    ("ln", f64::ln),
    ("log", f64::log10),
    ("log10", f64::log10),
    ("log2", f64::log2),
];
const BINARY: [(&str, Binary); 3] = [
    ("pow", f64::powf),
    ("power", f64::powf),
    ("log", |base, number| number.log(base)),
];

pub fn add_to(connection: &Connection) -> Result<(), Error> {
    let pure = FunctionFlags::SQLITE_UTF8
        | FunctionFlags::SQLITE_DETERMINISTIC
        | FunctionFlags::SQLITE_INNOCUOUS;
    for (name, round) in ROUNDING {
        connection.create_scalar_function(name, 1, pure, move |call| {
            Ok(integer(call, 0).map_or_else(|| finite(real(call, 0).map(round)), Value::Integer))
        })?;
    }
    for (name, apply) in UNARY {
        connection.create_scalar_function(name, 1, pure, move |call| {
            Ok(finite(real(call, 0).map(apply)))
        })?;
    }
    for (name, apply) in BINARY {
        connection.create_scalar_function(name, 2, pure, move |call| Ok(of_two(call, apply)))?;
    }
    connection.create_scalar_function("mod", 2, pure, |call| {
        let whole = integer(call, 0).zip(integer(call, 1));
        let exact = whole.and_then(|(number, divisor)| number.checked_rem(divisor));
        Ok(exact.map_or_else(|| of_two(call, std::ops::Rem::rem), Value::Integer))
    })?;
    connection.create_scalar_function("from_base64", 1, pure, |call| {
        let bytes = call.get::<Option<String>>(0)?.as_deref().map(decoded);
        let bytes = bytes.transpose();
        bytes.map_err(|fault| Error::UserFunctionError(fault.message.into()))
    })
}

fn integer(call: &Context<'_>, index: usize) -> Option<i64> {
    match call.get_raw(index) {
        ValueRef::Integer(whole) => Some(whole),
        other => other.as_str().ok()?.trim().parse().ok(),
    }
}

fn real(call: &Context<'_>, index: usize) -> Option<f64> {
    match call.get_raw(index) {
        ValueRef::Integer(whole) => Some(whole as f64),
        ValueRef::Real(real) => Some(real),
        other => other.as_str().ok()?.trim().parse().ok(),
    }
}

fn of_two(call: &Context<'_>, apply: Binary) -> Value {
    let both = real(call, 0).zip(real(call, 1));
    finite(both.map(|(first, second)| apply(first, second)))
}

/// Null for what has no answer, such as `ln(0)`.
fn finite(result: Option<f64>) -> Value {
    result.filter(|it| it.is_finite()).into()
}
