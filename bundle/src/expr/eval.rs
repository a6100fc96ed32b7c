//! The tree walk. It borrows from the input wherever it can, and is charged for every copy.

use std::{borrow::Cow, cell::Cell, cmp::Ordering};

use jmespath::ast::{Ast, Comparator};
use serde_json::{Map, Value};

use crate::ReplyHead;

/// Bytes that one evaluation may copy. `[@,@]|[@,@]|…` would otherwise double without end.
const BUDGET: usize = 256 << 20;

static NULL: Value = Value::Null;

pub(super) type Outcome<'a> = Result<Cow<'a, Value>, String>;

pub(super) struct Evaluator<'r> {
    pub reply: &'r dyn ReplyHead,
    budget: Cell<usize>,
}

impl<'r> Evaluator<'r> {
    pub fn new(reply: &'r dyn ReplyHead) -> Self {
        Self {
            reply,
            budget: Cell::new(BUDGET),
        }
    }

    pub fn eval<'a>(&self, node: &Ast, data: &'a Value) -> Outcome<'a> {
        let owned = |value: Value| Ok(Cow::Owned(value));
        let found = |value: Option<&'a Value>| Ok(Cow::Borrowed(value.unwrap_or(&NULL)));
        match node {
            Ast::Identity { .. } => found(Some(data)),
            Ast::Field { name, .. } => found(data.get(name)),
            Ast::Index { idx, .. } => found(data.as_array().and_then(|list| {
                let from_start = i64::from(*idx) + if *idx < 0 { list.len() as i64 } else { 0 };
                list.get(usize::try_from(from_start).ok()?)
            })),
            Ast::Literal { value, .. } => owned(super::builtins::from_variable(value)?),
            Ast::Subexpr { lhs, rhs, .. } => match self.eval(lhs, data)? {
                Cow::Borrowed(left) => self.eval(rhs, left),
                Cow::Owned(left) => owned(self.copy(rhs, &left)?),
            },
            Ast::Or { lhs, rhs, .. } | Ast::And { lhs, rhs, .. } => {
                let left = self.eval(lhs, data)?;
                let settled = is_truthy(&left) == matches!(node, Ast::Or { .. });
                if settled {
                    Ok(left)
                } else {
                    self.eval(rhs, data)
                }
            }
            Ast::Not { node, .. } => owned((!is_truthy(&*self.eval(node, data)?)).into()),
            Ast::Condition {
                predicate, then, ..
            } => {
                if is_truthy(&*self.eval(predicate, data)?) {
                    self.eval(then, data)
                } else {
                    found(None)
                }
            }
            Ast::Comparison {
                comparator,
                lhs,
                rhs,
                ..
            } => {
                owned(compare(comparator, &*self.eval(lhs, data)?, &*self.eval(rhs, data)?).into())
            }
            Ast::Projection { lhs, rhs, .. } => self.project(lhs, rhs, data).map(Cow::Owned),
            Ast::ObjectValues { .. } | Ast::Flatten { .. } | Ast::Slice { .. } => self
                .project(node, &Ast::Identity { offset: 0 }, data)
                .map(Cow::Owned),
            Ast::MultiList { .. } | Ast::MultiHash { .. } if data.is_null() => found(None),
            Ast::MultiList { elements, .. } => elements
                .iter()
                .map(|element| self.copy(element, data))
                .collect::<Result<_, _>>()
                .map(Cow::Owned),
            Ast::MultiHash { elements, .. } => {
                let pairs = elements
                    .iter()
                    .map(|pair| Ok((pair.key.clone(), self.copy(&pair.value, data)?)));
                owned(pairs.collect::<Result<Map<_, _>, String>>()?.into())
            }
            Ast::Function { name, args, .. } => {
                let value = super::builtins::call(self, name, args, data)?;
                self.charge(&value)?;
                owned(value)
            }
            Ast::Expref { .. } => Err("`&` belongs in sort_by, max_by, min_by or map".to_owned()),
        }
    }

    /// Evaluates `node` to a value of its own.
    pub fn copy(&self, node: &Ast, data: &Value) -> Result<Value, String> {
        let value = self.eval(node, data)?;
        if let Cow::Borrowed(borrowed) = &value {
            self.charge(borrowed)?;
        }
        Ok(value.into_owned())
    }

    fn charge(&self, value: &Value) -> Result<(), String> {
        let left = self.budget.get().checked_sub(weight(value));
        self.budget
            .set(left.ok_or("the expression builds too much data")?);
        Ok(())
    }

    /// Applies `each` to the elements that `list` gives, without building that list first.
    fn project(&self, list: &Ast, each: &Ast, data: &Value) -> Result<Value, String> {
        let subject = match list {
            Ast::Flatten { node, .. } | Ast::ObjectValues { node, .. } => self.eval(node, data)?,
            Ast::Slice { .. } => Cow::Borrowed(data),
            other => self.eval(other, data)?,
        };
        let elements: Vec<&Value> = match (list, &*subject) {
            (Ast::ObjectValues { .. }, Value::Object(object)) => object.values().collect(),
            (Ast::ObjectValues { .. }, _) => return Ok(Value::Null),
            (Ast::Flatten { .. }, Value::Array(outer)) => (outer.iter())
                .flat_map(|inner| {
                    inner
                        .as_array()
                        .map_or(std::slice::from_ref(inner), Vec::as_slice)
                })
                .collect(),
            (
                Ast::Slice {
                    start, stop, step, ..
                },
                Value::Array(all),
            ) => slice(all, *start, *stop, *step)?,
            (_, Value::Array(all)) => all.iter().collect(),
            _ => return Ok(Value::Null),
        };
        let results = elements.into_iter().map(|element| self.copy(each, element));
        results
            .filter(|result| !matches!(result, Ok(Value::Null)))
            .collect()
    }
}

fn slice(
    all: &[Value],
    start: Option<i32>,
    stop: Option<i32>,
    step: i32,
) -> Result<Vec<&Value>, String> {
    if step == 0 {
        return Err("a slice's step cannot be 0".to_owned());
    }
    let (length, backwards) = (all.len() as i64, i64::from(step < 0));
    let bound = |index: Option<i32>, default: i64| {
        let index = index.map(|index| i64::from(index) + if index < 0 { length } else { 0 });
        index.map_or(default, |index| (index + backwards).clamp(0, length)) as usize
    };
    let stride = step.unsigned_abs() as usize;
    Ok(if step > 0 {
        all.get(bound(start, 0)..bound(stop, length))
            .unwrap_or_default()
            .iter()
            .step_by(stride)
            .collect()
    } else {
        all.get(bound(stop, 0)..bound(start, length))
            .unwrap_or_default()
            .iter()
            .rev()
            .step_by(stride)
            .collect()
    })
}

fn weight(value: &Value) -> usize {
    size_of::<Value>()
        + match value {
            Value::String(text) => text.len(),
            Value::Array(list) => list.iter().map(weight).sum(),
            Value::Object(object) => object
                .iter()
                .map(|(key, value)| key.len() + weight(value))
                .sum(),
            _ => 0,
        }
}

/// JMESPath's truth: everything but null, false and the empty string, list and object.
pub fn is_truthy(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(truth) => *truth,
        Value::Number(_) => true,
        Value::String(text) => !text.is_empty(),
        Value::Array(list) => !list.is_empty(),
        Value::Object(object) => !object.is_empty(),
    }
}

fn compare(comparator: &Comparator, left: &Value, right: &Value) -> Option<bool> {
    Some(match comparator {
        Comparator::Equal => equal(left, right),
        Comparator::NotEqual => !equal(left, right),
        Comparator::LessThan => order(left, right)?.is_lt(),
        Comparator::LessThanEqual => order(left, right)?.is_le(),
        Comparator::GreaterThan => order(left, right)?.is_gt(),
        Comparator::GreaterThanEqual => order(left, right)?.is_ge(),
    })
}

pub(super) fn equal(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Number(_), Value::Number(_)) => order(left, right) == Some(Ordering::Equal),
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| equal(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len()
                && a.iter()
                    .all(|(key, a)| b.get(key).is_some_and(|b| equal(a, b)))
        }
        _ => left == right,
    }
}

/// Integers compare exactly. Strings compare too, so that ISO dates can be filtered.
pub(super) fn order(left: &Value, right: &Value) -> Option<Ordering> {
    match (left, right) {
        (Value::Number(a), Value::Number(b)) => {
            let by_float = a.as_f64()?.partial_cmp(&b.as_f64()?)?;
            Some(by_float.then_with(|| match (a.as_i128(), b.as_i128()) {
                (Some(a), Some(b)) => a.cmp(&b),
                _ => Ordering::Equal,
            }))
        }
        (Value::String(a), Value::String(b)) => Some(a.cmp(b)),
        _ => None,
    }
}
