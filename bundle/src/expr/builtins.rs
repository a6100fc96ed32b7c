//! JMESPath's own functions. Those that carry data through are done here, so that key order and
//! exact numbers survive; the rest go to the library.

use std::{cmp::Ordering, ops::RangeInclusive, sync::Arc};

use jmespath::{Context, DEFAULT_RUNTIME, Variable, ast::Ast};
use serde_json::{Map, Number, Value};

use super::eval::{Evaluator, equal, order};
use crate::{FUNCTIONS, functions, text::plain};

const ANY: usize = usize::MAX;

pub(super) const BUILTINS: [(&str, RangeInclusive<usize>); 26] = [
    ("abs", 1..=1),
    ("avg", 1..=1),
    ("ceil", 1..=1),
    ("contains", 2..=2),
    ("ends_with", 2..=2),
    ("floor", 1..=1),
    ("join", 2..=2),
    ("keys", 1..=1),
    ("length", 1..=1),
    ("map", 2..=2),
    ("max", 1..=1),
    ("max_by", 2..=2),
    ("merge", 1..=ANY),
    ("min", 1..=1),
    ("min_by", 2..=2),
    ("not_null", 1..=ANY),
    ("reverse", 1..=1),
    ("sort", 1..=1),
    ("sort_by", 2..=2),
    ("starts_with", 2..=2),
    ("sum", 1..=1),
    ("to_array", 1..=1),
    ("to_number", 1..=1),
    ("to_string", 1..=1),
    ("type", 1..=1),
    ("values", 1..=1),
];

pub(super) fn call(
    evaluator: &Evaluator<'_>,
    name: &str,
    nodes: &[Ast],
    data: &Value,
) -> Result<Value, String> {
    let mut key = None;
    let mut values = Vec::new();
    for node in nodes {
        match node {
            Ast::Expref { ast, .. } => key = Some(ast),
            other => values.push(evaluator.eval(other, data)?),
        }
    }
    let arguments: Vec<&Value> = values.iter().map(|value| &**value).collect();
    if FUNCTIONS.iter().any(|(shared, _)| *shared == name) {
        return functions::call(name, &arguments, evaluator.reply);
    }
    let wrong = || functions::wrong_arguments(name, &arguments);
    Ok(match (name, arguments.as_slice()) {
        ("map" | "sort_by" | "max_by" | "min_by", [Value::Array(list)]) => {
            let key = key.ok_or_else(wrong)?;
            let keys = list
                .iter()
                .map(|item| evaluator.copy(key, item))
                .collect::<Result<Vec<_>, _>>()?;
            if name == "map" {
                keys.into()
            } else {
                rank(name, &keys, list)?
            }
        }
        ("sort" | "max" | "min", [Value::Array(list)]) => rank(name, list, list)?,
        ("keys", [Value::Object(object)]) => object.keys().cloned().collect(),
        ("values", [Value::Object(object)]) => object.values().cloned().collect(),
        ("merge", objects) => {
            let objects: Option<Vec<_>> = objects
                .iter()
                .map(|value| value.as_object().cloned())
                .collect();
            objects
                .ok_or_else(wrong)?
                .into_iter()
                .flatten()
                .collect::<Map<_, _>>()
                .into()
        }
        ("not_null", all) => all
            .iter()
            .copied()
            .find(|value| !value.is_null())
            .cloned()
            .into(),
        ("reverse", [Value::Array(list)]) => list.iter().rev().cloned().collect(),
        ("length", [Value::Array(list)]) => list.len().into(),
        ("contains", [Value::Array(list), wanted]) => {
            list.iter().any(|item| equal(item, wanted)).into()
        }
        // A null part makes the whole null, so that a `with` built on an absent argument is omitted.
        ("join", [_, Value::Array(parts)]) if parts.contains(&Value::Null) => Value::Null,
        ("join", [Value::String(glue), Value::Array(parts)]) => parts
            .iter()
            .map(plain)
            .collect::<Vec<_>>()
            .join(glue)
            .into(),
        ("to_array", [list @ Value::Array(_)]) => (*list).clone(),
        ("to_array", [single]) => vec![(*single).clone()].into(),
        ("to_string", [Value::String(text)]) => text.as_str().into(),
        ("to_string", [other]) => other.to_string().into(),
        ("to_number", [value]) => plain(value).trim().parse::<Number>().ok().into(),
        ("abs", [Value::Number(number)]) => number
            .as_str()
            .trim_start_matches('-')
            .parse::<Number>()
            .ok()
            .into(),
        ("ceil" | "floor", [whole @ Value::Number(number)]) if number.as_i128().is_some() => {
            (*whole).clone()
        }
        ("sum", [Value::Array(list)]) => match integer_sum(list) {
            Some(total) => total.into(),
            None => from_library(name, &arguments)?,
        },
        _ => from_library(name, &arguments)?,
    })
}

/// Sorts `items` by `keys`, or picks the least or the greatest.
fn rank(name: &str, keys: &[Value], items: &[Value]) -> Result<Value, String> {
    if keys.iter().any(|key| order(key, &keys[0]).is_none()) {
        return Err(format!("`{name}` needs all numbers or all strings"));
    }
    let by_key =
        |a: &(&Value, &Value), b: &(&Value, &Value)| order(a.0, b.0).unwrap_or(Ordering::Equal);
    let mut pairs: Vec<_> = keys.iter().zip(items).collect();
    pairs.sort_by(by_key);
    let mut sorted = pairs.into_iter().map(|(_, item)| item.clone());
    Ok(match name {
        "min" | "min_by" => sorted.next().into(),
        "max" | "max_by" => sorted.next_back().into(),
        _ => sorted.collect(),
    })
}

fn integer_sum(list: &[Value]) -> Option<Number> {
    let add = |total: i128, item: &Value| total.checked_add(item.as_number()?.as_i128()?);
    Number::from_i128(list.iter().try_fold(0, add)?)
}

fn from_library(name: &str, arguments: &[&Value]) -> Result<Value, String> {
    let wrong = || functions::wrong_arguments(name, arguments);
    let variables: Vec<_> = arguments.iter().map(|value| to_variable(value)).collect();
    let function = DEFAULT_RUNTIME.get_function(name).ok_or_else(wrong)?;
    let result = function.evaluate(&variables, &mut Context::new("", &DEFAULT_RUNTIME));
    from_variable(&*result.map_err(|_| wrong())?)
}

/// By hand, since the library's own conversion takes an exact number for an object.
fn to_variable(value: &Value) -> Arc<Variable> {
    Arc::new(match value {
        Value::Null => Variable::Null,
        Value::Bool(flag) => Variable::Bool(*flag),
        Value::Number(number) => Variable::Number(number.clone()),
        Value::String(text) => Variable::String(text.clone()),
        Value::Array(items) => Variable::Array(items.iter().map(to_variable).collect()),
        Value::Object(fields) => Variable::Object(
            fields
                .iter()
                .map(|(key, value)| (key.clone(), to_variable(value)))
                .collect(),
        ),
    })
}

/// Goes through text: the library keeps exact decimals in a form that only serde_json reads back.
pub(super) fn from_variable(variable: &Variable) -> Result<Value, String> {
    match variable {
        Variable::String(text) => Ok(text.as_str().into()),
        Variable::Number(number) => Ok(number.clone().into()),
        other => serde_json::to_string(other)
            .and_then(|text| serde_json::from_str(&text))
            .map_err(|error| error.to_string()),
    }
}
