//! The walk over a parsed expression.

use std::collections::HashMap;

use jmespath::ast::{Ast, Comparator, KeyValuePair};
use serde_json::Value;

use super::{ExprError, budget::Budget, builtins, order, view::View};
use crate::ReplyHead;

pub(super) type Evaluated<'a> = Result<View<'a>, ExprError>;

/// One evaluation of one expression.
pub(super) struct Evaluator<'a, 'r> {
    pub literals: &'a HashMap<usize, Value>,
    pub budget: Budget<'a>,
    pub reply: &'r dyn ReplyHead,
}

impl<'a> Evaluator<'a, '_> {
    pub fn eval(&self, node: &'a Ast, data: &View<'a>) -> Evaluated<'a> {
        self.budget.work(1)?;
        match node {
            Ast::Identity { .. } => Ok(data.clone()),
            Ast::Field { name, .. } => Ok(or_null(data.field(name))),
            Ast::Index { idx, .. } => Ok(or_null(index(data, *idx))),
            Ast::Literal { offset, .. } => {
                Ok(or_null(self.literals.get(offset).map(View::Borrowed)))
            }
            Ast::Subexpr { lhs, rhs, .. } => self.eval(rhs, &self.eval(lhs, data)?),
            Ast::Or { lhs, rhs, .. } => match self.eval(lhs, data)? {
                left if left.is_truthy() => Ok(left),
                _ => self.eval(rhs, data),
            },
            Ast::And { lhs, rhs, .. } => match self.eval(lhs, data)? {
                left if left.is_truthy() => self.eval(rhs, data),
                left => Ok(left),
            },
            Ast::Not { node, .. } => Ok(View::boolean(!self.eval(node, data)?.is_truthy())),
            Ast::Condition {
                predicate, then, ..
            } => {
                if self.eval(predicate, data)?.is_truthy() {
                    self.eval(then, data)
                } else {
                    Ok(View::null())
                }
            }
            Ast::Comparison {
                comparator,
                lhs,
                rhs,
                ..
            } => self.compare(comparator, &self.eval(lhs, data)?, &self.eval(rhs, data)?),
            Ast::Projection { lhs, rhs, .. } => self.project(&self.eval(lhs, data)?, rhs),
            Ast::ObjectValues { node, .. } => self.values(&self.eval(node, data)?),
            Ast::Flatten { node, .. } => self.flatten(&self.eval(node, data)?),
            Ast::Slice {
                start, stop, step, ..
            } => self.slice(data, *start, *stop, *step),
            Ast::MultiList { .. } | Ast::MultiHash { .. } if data.is_null() => Ok(View::null()),
            Ast::MultiList { elements, .. } => self.list_of(elements, data),
            Ast::MultiHash { elements, .. } => self.object_of(elements, data),
            Ast::Function { name, args, .. } => builtins::call(self, name, args, data),
            Ast::Expref { .. } => Err(ExprError::StrayKey),
        }
    }

    fn compare(&self, comparator: &Comparator, left: &View<'a>, right: &View<'a>) -> Evaluated<'a> {
        let (left, right) = (&left.untagged(), &right.untagged());
        let holds = match comparator {
            Comparator::Equal => return Ok(View::boolean(left.equals(right, &self.budget)?)),
            Comparator::NotEqual => return Ok(View::boolean(!left.equals(right, &self.budget)?)),
            Comparator::LessThan => std::cmp::Ordering::is_lt,
            Comparator::LessThanEqual => std::cmp::Ordering::is_le,
            Comparator::GreaterThan => std::cmp::Ordering::is_gt,
            Comparator::GreaterThanEqual => std::cmp::Ordering::is_ge,
        };
        self.budget.scan(left.text_bytes() + right.text_bytes())?;
        let order = order::compare(left, right)?;
        Ok(or_null(order.map(holds).map(View::boolean)))
    }

    /// Applies `each` to the items of a list, and leaves out the nulls.
    fn project(&self, list: &View<'a>, each: &'a Ast) -> Evaluated<'a> {
        let Some(count) = list.item_count() else {
            return Ok(View::null());
        };
        let mut results = View::new_items(count, &self.budget)?;
        for item in list.items() {
            let result = self.eval(each, &item)?;
            if !result.is_null() {
                results.push(result);
            }
        }
        Ok(View::list(results))
    }

    /// The values of an object, as a list.
    pub fn values(&self, object: &View<'a>) -> Evaluated<'a> {
        let Some(count) = object.field_count() else {
            return Ok(View::null());
        };
        let mut values = View::new_items(count, &self.budget)?;
        for (_, value) in object.fields() {
            values.push(value);
        }
        Ok(View::list(values))
    }

    fn flatten(&self, list: &View<'a>) -> Evaluated<'a> {
        let Some(outer_count) = list.item_count() else {
            return Ok(View::null());
        };
        self.budget.work(outer_count)?;
        let count = list
            .items()
            .map(|item| item.item_count().unwrap_or(1))
            .sum();
        let mut flat = View::new_items(count, &self.budget)?;
        for item in list.items() {
            match item.item_count() {
                Some(_) => flat.extend(item.items()),
                None => flat.push(item),
            }
        }
        Ok(View::list(flat))
    }

    fn slice(
        &self,
        list: &View<'a>,
        start: Option<i32>,
        stop: Option<i32>,
        step: i32,
    ) -> Evaluated<'a> {
        let Some(length) = list.item_count() else {
            return Ok(View::null());
        };
        if step == 0 {
            return Err(ExprError::ZeroStep);
        }
        // Going backwards, `start` is the upper end and is included, while `stop` is left out.
        let range = if step > 0 {
            bound(start, 0, length).unwrap_or(0)..bound(stop, 0, length).unwrap_or(length)
        } else {
            bound(stop, 1, length).unwrap_or(0)..bound(start, 1, length).unwrap_or(length)
        };
        let stride = step.unsigned_abs() as usize;
        let mut items = View::new_items(range.len().div_ceil(stride), &self.budget)?;
        for distance in (0..range.len()).step_by(stride) {
            let position = if step > 0 {
                range.start + distance
            } else {
                range.end - 1 - distance
            };
            items.extend(list.item(position));
        }
        Ok(View::list(items))
    }

    fn list_of(&self, elements: &'a [Ast], data: &View<'a>) -> Evaluated<'a> {
        let mut items = View::new_items(elements.len(), &self.budget)?;
        for element in elements {
            items.push(self.eval(element, data)?);
        }
        Ok(View::list(items))
    }

    fn object_of(&self, pairs: &'a [KeyValuePair], data: &View<'a>) -> Evaluated<'a> {
        let mut fields = View::new_fields(pairs.len(), &self.budget)?;
        for pair in pairs {
            fields.insert(pair.key.as_str().into(), self.eval(&pair.value, data)?);
        }
        Ok(View::object(fields))
    }
}

pub(super) fn or_null(found: Option<View<'_>>) -> View<'_> {
    found.unwrap_or(View::null())
}

/// A negative position counts from the end.
fn from_start(position: i32, length: usize) -> i64 {
    if position < 0 {
        i64::from(position) + length as i64
    } else {
        i64::from(position)
    }
}

fn index<'a>(list: &View<'a>, position: i32) -> Option<View<'a>> {
    let position = from_start(position, list.item_count()?);
    list.item(usize::try_from(position).ok()?)
}

/// One end of a slice, moved by `shift` and kept within the list.
fn bound(position: Option<i32>, shift: i64, length: usize) -> Option<usize> {
    let position = from_start(position?, length) + shift;
    Some(position.clamp(0, length as i64) as usize)
}
