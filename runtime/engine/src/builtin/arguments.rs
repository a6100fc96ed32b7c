//! The arguments of a built-in tool, held to its schema.

use std::sync::OnceLock;

use serde_json::{Map, Value};
use tenon_bundle::Expr;

use super::Builtin;
use crate::{Failure, arguments::Checker};

static CHECKERS: [OnceLock<Result<Checker, Failure>>; Builtin::ALL.len()] =
    [const { OnceLock::new() }; Builtin::ALL.len()];

/// Arguments that fit their tool's schema. One that was left out reads as empty.
pub(super) struct Given {
    values: Map<String, Value>,
    pub select: Option<Expr>,
}

impl Given {
    pub fn check(builtin: Builtin, mut arguments: Map<String, Value>) -> Result<Self, Failure> {
        arguments.retain(|_, value| !value.is_null());
        let checker =
            CHECKERS[builtin as usize].get_or_init(|| Checker::new(builtin.schema().into()));
        let mut given = Self {
            values: checker.as_ref().map_err(Clone::clone)?.check(arguments)?,
            select: None,
        };
        let select = given.text("select");
        if !select.trim().is_empty() {
            match select.parse() {
                Ok(expr) => given.select = Some(expr),
                Err(cause) => return Err(Failure::invalid(format!("`select`: {cause}"))),
            }
        }
        Ok(given)
    }

    pub fn text(&self, key: &str) -> &str {
        self.values
            .get(key)
            .and_then(Value::as_str)
            .unwrap_or_default()
    }

    /// The texts of a list, and then that of its singular twin, such as `queries` and `query`.
    pub fn texts(&self, list: &str, single: &str) -> Vec<&str> {
        let mut texts = Vec::new();
        if let Some(Value::Array(items)) = self.values.get(list) {
            texts.extend(items.iter().filter_map(Value::as_str));
        }
        texts.extend(self.values.get(single).and_then(Value::as_str));
        texts
    }

    pub fn number(&self, key: &str) -> Option<usize> {
        self.values.get(key)?.as_u64()?.try_into().ok()
    }

    pub fn has(&self, key: &str) -> bool {
        self.values.contains_key(key)
    }

    pub fn is_set(&self, key: &str) -> bool {
        self.values.get(key) == Some(&Value::Bool(true))
    }

    pub fn take_object(&mut self, key: &str) -> Map<String, Value> {
        match self.values.remove(key) {
            Some(Value::Object(object)) => object,
            _ => Map::new(),
        }
    }
}
