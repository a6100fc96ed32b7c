//! JMESPath's own functions, and the way to those that templates share.

use std::ops::RangeInclusive;

use bigdecimal::{BigDecimal, RoundingMode};
use jmespath::ast::Ast;
use serde_json::{Number, Value};

use super::{
    ExprError,
    budget::memory_of,
    eval::{Evaluated, Evaluator, or_null},
    numbers,
    order::Scale,
    view::View,
};
use crate::{FunctionError, Type, functions, json_len, text::clip};

const ANY: usize = usize::MAX;

/// Each function, and how many arguments it takes.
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

/// Evaluates the arguments, then the function.
pub(super) fn call<'a>(
    evaluator: &Evaluator<'a, '_>,
    name: &str,
    nodes: &'a [Ast],
    data: &View<'a>,
) -> Evaluated<'a> {
    let mut call = FunctionCall {
        evaluator,
        name,
        arguments: Vec::new(),
        key: None,
    };
    for node in nodes {
        match node {
            Ast::Expref { ast, .. } => call.key = Some(ast),
            _ => call.arguments.push(evaluator.eval(node, data)?),
        }
    }
    call.run()
}

/// A function with its arguments.
struct FunctionCall<'a, 'e> {
    evaluator: &'e Evaluator<'a, 'e>,
    name: &'e str,
    arguments: Vec<View<'a>>,
    /// The argument that is written with `&`.
    key: Option<&'a Ast>,
}

impl<'a> FunctionCall<'a, '_> {
    fn run(&self) -> Evaluated<'a> {
        if !BUILTINS.iter().any(|(name, _)| *name == self.name) {
            return self.shared();
        }
        match (self.name, self.arguments.as_slice()) {
            ("not_null", all) => Ok(or_null(all.iter().find(|value| !value.is_null()).cloned())),
            ("merge", objects) => self.merge(objects),
            ("to_array", [list]) if list.item_count().is_some() => Ok(list.clone()),
            ("to_array", [single]) => {
                let mut items = View::new_items(1, &self.evaluator.budget)?;
                items.push(single.clone());
                Ok(View::list(items))
            }
            ("to_string", [value]) => self.to_text(value),
            ("to_number", [value]) => self.to_number(value),
            ("type", [value]) => match value.kind() {
                Type::Integer => self.text("number"),
                kind => self.text(kind.as_str()),
            },
            ("contains", [list, wanted]) if list.item_count().is_some() => {
                for item in list.items() {
                    if item.equals(wanted, &self.evaluator.budget)? {
                        return Ok(View::boolean(true));
                    }
                }
                Ok(View::boolean(false))
            }
            ("contains" | "starts_with" | "ends_with", [text, part]) => self.find(text, part),
            ("join", [glue, parts]) if parts.item_count().is_some() => self.join(glue, parts),
            (_, [only]) => match only.as_value() {
                Some(Value::Number(number)) => self.on_number(number),
                Some(Value::String(text)) => self.on_text(text),
                _ if only.item_count().is_some() => self.on_list(only),
                _ => self.on_object(only),
            },
            _ => Err(self.wrong_arguments()),
        }
    }

    fn on_number(&self, number: &Number) -> Evaluated<'a> {
        match self.name {
            "abs" => self.number(number.as_str().trim_start_matches('-')),
            "ceil" => self.keep(numbers::round(number, RoundingMode::Ceiling)?),
            "floor" => self.keep(numbers::round(number, RoundingMode::Floor)?),
            _ => Err(self.wrong_arguments()),
        }
    }

    fn on_text(&self, text: &str) -> Evaluated<'a> {
        let budget = &self.evaluator.budget;
        budget.scan(text.len())?;
        match self.name {
            "length" => self.keep(text.chars().count().into()),
            "reverse" => {
                budget.require_room(text.len())?;
                self.keep(text.chars().rev().collect::<String>().into())
            }
            _ => Err(self.wrong_arguments()),
        }
    }

    fn on_list(&self, list: &View<'a>) -> Evaluated<'a> {
        let count = list.item_count().unwrap_or(0);
        match self.name {
            "length" => self.keep(count.into()),
            "reverse" => {
                let mut items = View::new_items(count, &self.evaluator.budget)?;
                items.extend(list.items().rev());
                Ok(View::list(items))
            }
            "sum" => self.keep(numbers::to_value(&self.total(list)?)),
            "avg" => self.keep(numbers::average(&self.total(list)?, count)),
            "map" => self.map(list),
            "sort" | "max" | "min" => self.rank(list, list),
            "sort_by" | "max_by" | "min_by" => self.rank(list, &self.map(list)?),
            _ => Err(self.wrong_arguments()),
        }
    }

    fn on_object(&self, object: &View<'a>) -> Evaluated<'a> {
        match (self.name, object.field_count()) {
            ("length", Some(count)) => self.keep(count.into()),
            ("values", Some(_)) => self.evaluator.values(object),
            ("keys", Some(count)) => {
                let mut keys = View::new_items(count, &self.evaluator.budget)?;
                for (key, _) in object.fields() {
                    keys.push(self.text(&key)?);
                }
                Ok(View::list(keys))
            }
            _ => Err(self.wrong_arguments()),
        }
    }

    fn map(&self, list: &View<'a>) -> Evaluated<'a> {
        let Some(key) = self.key else {
            return Err(self.wrong_arguments());
        };
        let count = list.item_count().unwrap_or(0);
        let mut results = View::new_items(count, &self.evaluator.budget)?;
        for item in list.items() {
            results.push(self.evaluator.eval(key, &item)?);
        }
        Ok(View::list(results))
    }

    /// Sorts `list` by `keys`, or picks the least or the greatest.
    fn rank(&self, list: &View<'a>, keys: &View<'a>) -> Evaluated<'a> {
        let budget = &self.evaluator.budget;
        let count = list.item_count().unwrap_or(0);
        let sorts = self.name.starts_with("sort");
        let comparisons_each = if sorts { count.max(2).ilog2() } else { 1 };
        let mut listed = View::new_items(count, budget)?;
        for key in keys.items() {
            budget.scan(key.text_bytes() * (1 + comparisons_each as usize))?;
            listed.push(key);
        }
        let Some(scale) = Scale::of(&listed) else {
            return Err(ExprError::Unordered(self.name.to_owned()));
        };
        let by_key = |left: &usize, right: &usize| {
            scale.order(&or_null(keys.item(*left)), &or_null(keys.item(*right)))
        };
        if !sorts {
            let best = if self.name.starts_with("min") {
                (0..count).min_by(by_key)
            } else {
                (0..count).max_by(by_key)
            };
            return Ok(or_null(best.and_then(|position| list.item(position))));
        }
        let mut sorted = View::new_items(count, budget)?;
        let mut positions: Vec<usize> = (0..count).collect();
        positions.sort_by(by_key);
        for position in positions {
            sorted.extend(list.item(position));
        }
        Ok(View::list(sorted))
    }

    fn total(&self, list: &View<'a>) -> Result<BigDecimal, ExprError> {
        let mut total = BigDecimal::default();
        for item in list.items() {
            self.evaluator.budget.scan(item.text_bytes())?;
            let Some(amount) = item.amount() else {
                let found = match item.as_str() {
                    Some(text) => format!("the text {:?}", clip(text, 40)),
                    None => format!("a value of type {}", item.kind().as_str()),
                };
                return Err(ExprError::NotANumber(self.name.to_owned(), found));
            };
            total += numbers::decimal(amount)?;
            self.evaluator.budget.scan(total.digits() as usize)?;
        }
        Ok(total)
    }

    fn merge(&self, objects: &[View<'a>]) -> Evaluated<'a> {
        let mut count = 0;
        for object in objects {
            count += object.field_count().ok_or_else(|| self.wrong_arguments())?;
        }
        let mut merged = View::new_fields(count, &self.evaluator.budget)?;
        for object in objects {
            for (key, value) in object.fields() {
                self.evaluator.budget.scan(key.len())?;
                merged.insert(key, value);
            }
        }
        Ok(View::object(merged))
    }

    fn find(&self, text: &View<'a>, part: &View<'a>) -> Evaluated<'a> {
        let found = match (self.name, text.as_str(), part.as_str()) {
            ("contains", Some(text), Some(part)) => {
                self.evaluator.budget.scan(text.len() + part.len())?;
                text.contains(part)
            }
            ("contains", Some(_), None) => false,
            ("starts_with", Some(text), Some(part)) => {
                self.evaluator.budget.scan(part.len())?;
                text.starts_with(part)
            }
            ("ends_with", Some(text), Some(part)) => {
                self.evaluator.budget.scan(part.len())?;
                text.ends_with(part)
            }
            _ => return Err(self.wrong_arguments()),
        };
        Ok(View::boolean(found))
    }

    fn join(&self, glue: &View<'a>, parts: &View<'a>) -> Evaluated<'a> {
        let budget = &self.evaluator.budget;
        budget.work(parts.item_count().unwrap_or(0))?;
        // A null part makes the whole null, so that a `with` built on an absent argument is omitted.
        if parts.items().any(|part| part.is_null()) {
            return Ok(View::null());
        }
        let Some(glue) = glue.as_str() else {
            return Err(self.wrong_arguments());
        };
        let mut joined = String::new();
        for (position, part) in parts.items().enumerate() {
            let glue = if position == 0 { "" } else { glue };
            let part = self.to_text(&part)?;
            let part = part.as_str().unwrap_or_default();
            budget.allocate(glue.len() + part.len())?;
            joined.extend([glue, part]);
        }
        Ok(View::computed(joined.into()))
    }

    fn to_text(&self, value: &View<'a>) -> Evaluated<'a> {
        if value.as_str().is_some() {
            return Ok(value.clone());
        }
        let budget = &self.evaluator.budget;
        let tree = value.to_cow(budget)?;
        budget.require_room(json_len(&tree))?;
        self.keep(tree.to_string().into())
    }

    fn to_number(&self, value: &View<'a>) -> Evaluated<'a> {
        match value.as_value() {
            Some(Value::Number(_)) => Ok(value.clone()),
            Some(Value::String(text)) => self.number(text.trim()),
            _ => self.number(value.amount().unwrap_or_default()),
        }
    }

    /// One of the functions that templates have too. None gives more than twice what it takes.
    fn shared(&self) -> Evaluated<'a> {
        let budget = &self.evaluator.budget;
        let mut trees = Vec::new();
        let mut bytes = 0;
        for argument in &self.arguments {
            let tree = argument.to_cow(budget)?;
            bytes += memory_of(&tree);
            budget.require_room(2 * bytes)?;
            trees.push(tree);
        }
        let arguments: Vec<&Value> = trees.iter().map(AsRef::as_ref).collect();
        // A lookup does not read its whole table, and a table may be long.
        budget.scan(if self.name == "lookup" {
            bytes / 16
        } else {
            bytes
        })?;
        self.keep(functions::call(
            self.name,
            &arguments,
            self.evaluator.reply,
        )?)
    }

    fn text(&self, text: &str) -> Evaluated<'a> {
        self.evaluator.budget.require_room(text.len())?;
        self.keep(text.into())
    }

    /// The number that `text` spells, or null.
    fn number(&self, text: &str) -> Evaluated<'a> {
        self.evaluator.budget.scan(text.len())?;
        self.evaluator.budget.require_room(text.len())?;
        self.keep(text.parse::<Number>().ok().into())
    }

    /// Charges for a result that is small, or that there was room for.
    fn keep(&self, value: Value) -> Evaluated<'a> {
        self.evaluator.budget.allocate(memory_of(&value))?;
        Ok(View::computed(value))
    }

    fn wrong_arguments(&self) -> ExprError {
        FunctionError::wrong_types(self.name, self.arguments.iter().map(View::kind)).into()
    }
}
