//! JMESPath expressions.
//!
//! The `jmespath` crate parses them. Its evaluator is not used: it copies the whole input, sorts
//! object keys, computes in floats, and has no limit on what a short expression may build.

mod budget;
mod builtins;
mod error;
mod eval;
mod numbers;
mod order;
mod partial;
#[cfg(test)]
mod tests;
mod view;

use std::{borrow::Cow, collections::HashMap, fmt, str::FromStr};

pub use error::{ExprError, ExprSyntaxError};
pub use jmespath::ast::{Ast, KeyValuePair};
use serde_json::Value;
pub use view::is_truthy;

use crate::{FUNCTIONS, ReplyHead, text};
use budget::Budget;
use eval::Evaluator;
use view::View;

const MAX_LENGTH: usize = 4096;
const MAX_BRACKETS: usize = 32;
/// The parser and the evaluator both recurse, once for each operator in a chain.
const MAX_DEPTH: usize = 200;

/// A parsed expression whose functions all exist.
#[derive(Clone, Debug)]
pub struct Expr {
    source: String,
    ast: Ast,
    /// Each literal by its offset in `source`, so that evaluation can borrow it.
    literals: HashMap<usize, Value>,
}

impl Expr {
    /// The parsed form.
    pub fn ast(&self) -> &Ast {
        &self.ast
    }

    /// Evaluates the expression. It fails if it needs far more work or memory than `data` explains.
    pub fn eval(&self, data: &Value, reply: &dyn ReplyHead) -> Result<Value, ExprError> {
        Ok(self.eval_borrowed(data, reply)?.into_owned())
    }

    /// Like [`Self::eval`], but a result that is a part of `data` is not copied.
    pub fn eval_borrowed<'a>(
        &'a self,
        data: &'a Value,
        reply: &dyn ReplyHead,
    ) -> Result<Cow<'a, Value>, ExprError> {
        let evaluator = Evaluator {
            literals: &self.literals,
            budget: Budget::new(data),
            reply,
        };
        match evaluator.eval(&self.ast, &View::Borrowed(data))? {
            View::Borrowed(part) => Ok(Cow::Borrowed(part)),
            built => Ok(Cow::Owned(built.to_value(&evaluator.budget)?)),
        }
    }

    /// Like [`Self::eval`], but a plain path such as `result.rows` moves its part out of `data`.
    pub fn eval_owned(&self, mut data: Value, reply: &dyn ReplyHead) -> Result<Value, ExprError> {
        let Some(path) = partial::plain_path(&self.ast) else {
            return self.eval(&data, reply);
        };
        for key in path {
            data = data.get_mut(key).map(Value::take).unwrap_or_default();
        }
        Ok(data)
    }

    /// Evaluates the expression on JSON text, parsing only the fields that it reads.
    pub fn eval_json(&self, json: &str, reply: &dyn ReplyHead) -> Result<Value, ExprError> {
        let data = partial::parse_for(&self.ast, json)
            .map_err(|error| ExprError::NotJson(error.to_string()))?;
        self.eval_owned(data, reply)
    }

    /// The text of the part that a plain path names, or that several joined by `||` do. Any other expression gives `None`,
    /// as does text that is not JSON.
    pub fn find_in_json<'j>(&self, json: &'j str) -> Option<&'j str> {
        partial::locate(&self.ast, json)
    }

    /// The names of the fields that it reads from its data.
    pub fn field_names(&self) -> Vec<&str> {
        let mut read = Vec::new();
        let mut made = Vec::new();
        let mut pending = vec![&self.ast];
        while let Some(node) = pending.pop() {
            match node {
                Ast::Field { name, .. } => read.push(name.as_str()),
                Ast::MultiHash { elements, .. } => {
                    made.extend(elements.iter().map(|pair| pair.key.as_str()));
                }
                _ => {}
            }
            pending.extend(children(node));
        }
        // `{total: x} | total` reads a name of its own making, but `{id: id}` does not.
        let is_piped = self.to_string().replace("||", "").contains('|');
        read.retain(|name| !(is_piped && made.contains(name)));
        read
    }

    /// Whether it looks inside what a `!` gives, as `!a.b` does: that is `(!a).b`, and so null.
    pub fn reads_into_a_negation(&self) -> bool {
        let mut pending = vec![&self.ast];
        while let Some(node) = pending.pop() {
            let outer = match node {
                // `!a | to_string(@)` is parsed as this too.
                Ast::Subexpr { rhs, .. } if matches!(**rhs, Ast::Function { .. }) => None,
                Ast::Subexpr { lhs, .. } | Ast::Projection { lhs, .. } => Some(&**lhs),
                Ast::Flatten { node, .. } | Ast::ObjectValues { node, .. } => Some(&**node),
                _ => None,
            };
            if matches!(outer, Some(Ast::Not { .. })) {
                return true;
            }
            pending.extend(children(node));
        }
        false
    }

    /// Checks depths and functions, and reads the literals.
    fn new(source: &str, ast: Ast) -> Result<Self, ExprSyntaxError> {
        let mut literals = HashMap::new();
        let mut level = vec![&ast];
        for _ in 0..MAX_DEPTH {
            for node in &level {
                match node {
                    Ast::Function { name, args, .. } => check_call(name, args.len())?,
                    Ast::Literal { offset, value } => {
                        literals.insert(*offset, read_literal(value)?);
                    }
                    _ => {}
                }
            }
            level = level.into_iter().flat_map(children).collect();
        }
        if !level.is_empty() {
            return Err(ExprSyntaxError::TooBig);
        }
        Ok(Self {
            source: source.to_owned(),
            ast,
            literals,
        })
    }
}

impl FromStr for Expr {
    type Err = ExprSyntaxError;

    fn from_str(source: &str) -> Result<Self, ExprSyntaxError> {
        let nesting_operators = source.matches(['!', '&', '*', '[']).count();
        if source.len() > MAX_LENGTH
            || text::deeper_than(source, MAX_BRACKETS, text::Nesting::Code).is_some()
            || nesting_operators > MAX_DEPTH
        {
            return Err(ExprSyntaxError::TooBig);
        }
        match jmespath::parse(source) {
            Ok(ast) => Self::new(source, ast),
            Err(error) => Err(ExprSyntaxError::NotJmespath {
                start: text::clip(source, 80).into_owned(),
                reason: error.reason.to_string(),
                column: error.column + 1,
                is_ascii: source.is_ascii(),
            }),
        }
    }
}

impl fmt::Display for Expr {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.source)
    }
}

crate::stored_as_text!(Expr);

/// Goes through text: the library keeps exact decimals in a form that only serde_json reads back.
fn read_literal(literal: &jmespath::Variable) -> Result<Value, ExprSyntaxError> {
    serde_json::to_string(literal)
        .and_then(|text| serde_json::from_str(&text))
        .or(Err(ExprSyntaxError::BadLiteral))
}

fn check_call(name: &str, arguments: usize) -> Result<(), ExprSyntaxError> {
    let mut known = Vec::new();
    for (function, arity) in FUNCTIONS.iter().chain(&builtins::BUILTINS) {
        if *function != name {
            known.push(*function);
        } else if arity.contains(&arguments) {
            return Ok(());
        } else {
            let given = text::counted(arguments, "argument");
            return Err(ExprSyntaxError::WrongCount(name.to_owned(), given));
        }
    }
    let hint = text::suggest(name, known);
    Err(ExprSyntaxError::UnknownFunction(name.to_owned(), hint))
}

fn children(node: &Ast) -> Vec<&Ast> {
    match node {
        Ast::Comparison { lhs, rhs, .. }
        | Ast::Projection { lhs, rhs, .. }
        | Ast::And { lhs, rhs, .. }
        | Ast::Or { lhs, rhs, .. }
        | Ast::Subexpr { lhs, rhs, .. } => vec![lhs, rhs],
        Ast::Condition {
            predicate, then, ..
        } => vec![predicate, then],
        Ast::Expref { ast: node, .. }
        | Ast::Flatten { node, .. }
        | Ast::Not { node, .. }
        | Ast::ObjectValues { node, .. } => vec![node],
        Ast::Function { args: elements, .. } | Ast::MultiList { elements, .. } => {
            elements.iter().collect()
        }
        Ast::MultiHash { elements, .. } => elements.iter().map(|pair| &pair.value).collect(),
        Ast::Identity { .. }
        | Ast::Field { .. }
        | Ast::Index { .. }
        | Ast::Literal { .. }
        | Ast::Slice { .. } => Vec::new(),
    }
}
