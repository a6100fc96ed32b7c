//! Reads only as much of a JSON text as an expression needs. A tree takes about twenty times the
//! memory of its text, and an envelope's rules look at a field or two beside megabytes of data.

use std::collections::HashMap;

use indexmap::IndexMap;
use jmespath::ast::Ast;
use serde_json::{Map, Value, value::RawValue};

/// The keys of an expression that is nothing but keys, such as `result.rows` or `@`.
pub(super) fn plain_path(node: &Ast) -> Option<Vec<&str>> {
    match node {
        Ast::Identity { .. } => Some(Vec::new()),
        Ast::Field { name, .. } => Some(vec![name]),
        Ast::Subexpr { lhs, rhs, .. } => {
            let mut path = plain_path(lhs)?;
            path.extend(plain_path(rhs)?);
            Some(path)
        }
        _ => None,
    }
}

/// The text that `node` gives, if it only names parts of compact `json`.
pub(super) fn locate<'j>(node: &Ast, json: &'j str) -> Option<&'j str> {
    let Ast::Or { lhs, rhs, .. } = node else {
        return find(&plain_path(node)?, json).ok();
    };
    match locate(lhs, json)? {
        "null" | "false" | "\"\"" | "[]" | "{}" => locate(rhs, json),
        truthy => Some(truthy),
    }
}

/// The text at `path`, or `null`.
fn find<'j>(path: &[&str], mut json: &'j str) -> serde_json::Result<&'j str> {
    for key in path {
        let Some(fields) = split_object(json)? else {
            return Ok("null");
        };
        json = fields.get(*key).map_or("null", |field| field.get());
    }
    Ok(json)
}

/// Parses `json`, leaving out the fields that `root` never reads.
pub(super) fn parse_for(root: &Ast, json: &str) -> serde_json::Result<Value> {
    let mut wanted = Wanted::default();
    wanted.add(root);
    wanted.parse(json)
}

/// The parts of a value that are read.
#[derive(Default)]
struct Wanted<'e> {
    whole: bool,
    fields: HashMap<&'e str, Wanted<'e>>,
}

impl<'e> Wanted<'e> {
    /// Notes what `node` reads when it is evaluated on this value. It may note too much.
    fn add(&mut self, node: &'e Ast) {
        if let Some(path) = plain_path(node) {
            self.at(path).whole = true;
            return;
        }
        match node {
            Ast::Literal { .. } | Ast::Expref { .. } => {}
            Ast::Subexpr { lhs, rhs, .. } => match plain_path(lhs) {
                Some(path) => self.at(path).add(rhs),
                None => self.add(lhs),
            },
            // The right side sees only the items that the left side gives.
            Ast::Projection { lhs, .. } => self.add(lhs),
            Ast::Index { .. } | Ast::Slice { .. } => self.whole = true,
            _ => {
                for child in super::children(node) {
                    self.add(child);
                }
            }
        }
    }

    fn at(&mut self, path: Vec<&'e str>) -> &mut Self {
        let mut part = self;
        for key in path {
            part = part.fields.entry(key).or_default();
        }
        part
    }

    fn parse(&self, json: &str) -> serde_json::Result<Value> {
        if self.whole {
            return serde_json::from_str(json);
        }
        let Some(fields) = split_object(json)? else {
            // Nothing in a list is read by key, so an empty one answers the same.
            if json.trim_start().starts_with('[') {
                return Ok(Value::Array(Vec::new()));
            }
            return serde_json::from_str(json);
        };
        let mut object = Map::new();
        for (key, field) in fields {
            if let Some(wanted) = self.fields.get(key.as_str()) {
                object.insert(key, wanted.parse(field.get())?);
            }
        }
        Ok(Value::Object(object))
    }
}

/// The text of each field, if `json` is an object.
fn split_object(json: &str) -> serde_json::Result<Option<IndexMap<String, &RawValue>>> {
    if json.trim_start().starts_with('{') {
        return serde_json::from_str(json).map(Some);
    }
    serde_json::from_str::<&RawValue>(json)?;
    Ok(None)
}
