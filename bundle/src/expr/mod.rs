//! JMESPath expressions.
//!
//! The `jmespath` crate parses them, and does the arithmetic and string functions. Its tree walk
//! is not used: it copies the whole input, sorts object keys, and compares integers as floats,
//! so two 19-digit ids could be equal.

mod builtins;
mod eval;

use std::{fmt, str::FromStr};

pub use eval::is_truthy;
pub use jmespath::ast::{Ast, KeyValuePair};
use serde_json::Value;

use crate::{FUNCTIONS, ReplyHead, text};

const MAX_LENGTH: usize = 4096;
const MAX_DEPTH: usize = 32;

/// A parsed expression whose functions all exist.
#[derive(Clone, Debug)]
pub struct Expr {
    source: String,
    ast: Ast,
}

impl Expr {
    pub fn ast(&self) -> &Ast {
        &self.ast
    }

    pub fn eval(&self, data: &Value, reply: &dyn ReplyHead) -> Result<Value, String> {
        let evaluator = eval::Evaluator::new(reply);
        evaluator
            .eval(&self.ast, data)
            .map(std::borrow::Cow::into_owned)
    }
}

impl FromStr for Expr {
    type Err = String;

    fn from_str(source: &str) -> Result<Self, String> {
        if source.len() > MAX_LENGTH || text::bracket_depth(source) > MAX_DEPTH {
            return Err(format!(
                "an expression may be {MAX_LENGTH} bytes long and {MAX_DEPTH} brackets deep"
            ));
        }
        let ast = jmespath::parse(source).map_err(|error| {
            let quoting = if source.is_ascii() {
                ""
            } else {
                "; a non-ASCII name needs double quotes"
            };
            let (reason, column) = (error.reason, error.column + 1);
            format!(
                "`{}` is not JMESPath: {reason}, at character {column}{quoting}",
                text::clip(source, 80)
            )
        })?;
        check_functions(&ast)?;
        Ok(Self {
            source: source.to_owned(),
            ast,
        })
    }
}

impl fmt::Display for Expr {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.source)
    }
}

crate::stored_as_text!(Expr);

fn check_functions(root: &Ast) -> Result<(), String> {
    let known = || FUNCTIONS.iter().chain(&builtins::BUILTINS);
    let mut pending = vec![root];
    while let Some(node) = pending.pop() {
        match node {
            Ast::Function { name, args, .. } => {
                let Some((_, arity)) = known().find(|(known, _)| known == name) else {
                    let hint = text::suggest(name, known().map(|(known, _)| *known));
                    return Err(format!("there is no function `{name}`; {hint}"));
                };
                if !arity.contains(&args.len()) {
                    return Err(format!(
                        "`{name}` cannot take {}",
                        text::counted(args.len(), "argument")
                    ));
                }
                pending.extend(args);
            }
            Ast::Comparison { lhs, rhs, .. }
            | Ast::Projection { lhs, rhs, .. }
            | Ast::And { lhs, rhs, .. }
            | Ast::Or { lhs, rhs, .. }
            | Ast::Subexpr { lhs, rhs, .. }
            | Ast::Condition {
                predicate: lhs,
                then: rhs,
                ..
            } => pending.extend([&**lhs, &**rhs]),
            Ast::Expref { ast: node, .. }
            | Ast::Flatten { node, .. }
            | Ast::Not { node, .. }
            | Ast::ObjectValues { node, .. } => pending.push(node),
            Ast::MultiList { elements, .. } => pending.extend(elements),
            Ast::MultiHash { elements, .. } => {
                pending.extend(elements.iter().map(|pair| &pair.value))
            }
            Ast::Identity { .. }
            | Ast::Field { .. }
            | Ast::Index { .. }
            | Ast::Literal { .. }
            | Ast::Slice { .. } => {}
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::NoReply;

    fn eval(source: &str, data: &str) -> Result<String, String> {
        let data = serde_json::from_str(data).unwrap();
        Ok(source.parse::<Expr>()?.eval(&data, &NoReply)?.to_string())
    }

    #[test]
    fn numbers_and_key_order_survive() {
        let rows = r#"[{"id":1234567890123456789,"p":1.10},{"id":1234567890123456788,"p":99999999999999999.99}]"#;
        let picked = eval("[?id == `1234567890123456788`].{z: p, a: id}", rows);
        assert_eq!(
            picked.unwrap(),
            r#"[{"z":99999999999999999.99,"a":1234567890123456788}]"#
        );
        assert_eq!(eval("max([].id)", rows).unwrap(), "1234567890123456789");
        assert_eq!(
            eval("sort_by(@, &id)[0].p", rows).unwrap(),
            "99999999999999999.99"
        );
        assert_eq!(eval("[?p == `1.1`].p | [0]", rows).unwrap(), "1.10");
        assert_eq!(
            eval("to_number('12345678901234567890123')", "1").unwrap(),
            "12345678901234567890123"
        );
        assert_eq!(eval("sum([].id)", rows).unwrap(), "2469135780246913577");
    }

    #[test]
    fn the_language_is_jmespath() {
        let data = r#"{"a": [{"n": 3, "t": ["x"]}, {"n": 1, "t": ["y", "z"]}, {"n": 2}], "o": {"k": 1}, "s": "héllo"}"#;
        for (source, expected) in [
            (
                "[a[].t[], a[?n > `1`].n, o.*]",
                r#"[["x","y","z"],[3,2],[1]]"#,
            ),
            (
                "[a[::-1].n, a[1:].n, a[-9:2].n, a[5:0:-2].n, a[-1], a[9]]",
                r#"[[2,1,3],[1,2],[3,1],[2],{"n":2},null]"#,
            ),
            (
                "[!s, x || s, s && o, s < `1`, x.[a]]",
                r#"[false,"héllo",{"k":1},null,null]"#,
            ),
            (
                "[length(s), join('-', a[].t[]), starts_with(s, 'h'), contains(s, 'll')]",
                r#"[5,"x-y-z",true,true]"#,
            ),
            (
                "[map(&t, a)[2], min_by(a, &n).n, sort(a[].n), reverse(a[].n), contains(a[].n, `2`)]",
                "[null,1,[1,2,3],[2,1,3],true]",
            ),
            (
                "[keys(o), values(o), merge(o, {z: `2`}), not_null(x, o.k)]",
                r#"[["k"],[1],{"k":1,"z":2},1]"#,
            ),
            (
                "[to_string(o), type(a), to_array(o.k)]",
                r#"["{\"k\":1}","array",[1]]"#,
            ),
            (
                "[abs(`-2`), ceil(`1.2`), floor(`1.8`), avg(a[].n), sum(`[0.5, 1]`)] == `[2, 2, 1, 2, 1.5]`",
                "true",
            ),
        ] {
            assert_eq!(eval(source, data).unwrap(), expected, "{source}");
        }
    }

    #[test]
    fn runaway_expressions_are_refused() {
        assert!(
            eval(&("[@,@]|".repeat(60) + "@"), "[1,2,3]")
                .unwrap_err()
                .contains("too much")
        );
        assert!(
            eval(&"(".repeat(500), "1")
                .unwrap_err()
                .contains("brackets deep")
        );
        assert!(eval("a[99999999999999]", "1").is_err());
    }
}
