//! Finds every schema node that applies to one value, through `$ref` and `allOf`.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::{entries, identifiers, is_set, items};
use crate::{
    diagnostics::Place,
    source::{References, reference},
};

/// Everything that applies to one value.
#[derive(Default)]
pub struct GatheredSchema<'d> {
    /// Each node comes before the nodes that it refers to.
    pub nodes: Vec<&'d Value>,
    /// The branches of the first `oneOf` or `anyOf`, other than null.
    pub union: Vec<&'d Value>,
    /// The node that lists `union`.
    pub union_owner: Option<&'d Value>,
    pub has_null_variant: bool,
    /// There were more nodes than the limit.
    pub is_partial: bool,
}

impl<'d> GatheredSchema<'d> {
    /// The node that a diagnostic points at.
    pub fn first(&self) -> &'d Value {
        self.nodes.first().copied().unwrap_or(&Value::Null)
    }

    /// The first value that any node gives to `key`.
    pub fn find(&self, key: &str) -> Option<&'d Value> {
        self.nodes.iter().find_map(|node| node.get(key))
    }

    /// Gives the one branch of a union of a schema and null, which is just that schema.
    fn add_union(&mut self, owner: &'d Value, list: &'d Value) -> Option<&'d Value> {
        let mut variants = Vec::new();
        for variant in items(list) {
            if is_null_schema(variant) {
                self.has_null_variant = true;
            } else {
                variants.push(variant);
            }
        }
        if let [only] = variants[..] {
            return Some(only);
        }
        // A second union is left out, which only loosens the schema.
        if self.union.is_empty() {
            self.union = variants;
            self.union_owner = Some(owner);
        }
        None
    }
}

/// Follows a schema's `$ref`, by JSON Schema's identifiers first and then by the spec's rules.
pub struct Links<'d> {
    references: &'d References<'d>,
    identified: HashMap<Place, &'d Value>,
}

impl<'d> Links<'d> {
    pub fn new(references: &'d References<'d>) -> Self {
        Self {
            references,
            identified: identifiers::targets(references.spec),
        }
    }

    /// What the string `link` points at. A broken link is not reported.
    pub fn target(&self, link: &'d Value) -> Option<&'d Value> {
        match self.identified.get(&link.into()) {
            Some(target) => Some(target),
            None => self.references.follow(link).ok(),
        }
    }

    /// The definition, if `node` is a reference to it and says nothing else.
    pub fn skip_bare_reference(&self, node: &'d Value) -> &'d Value {
        let is_bare = entries(node).all(|(key, _)| key == "$ref" || key == "originalRef");
        if is_bare
            && let Some(link) = reference(node)
            && let Some(target) = self.target(link)
            && reference(target).is_none()
        {
            return target;
        }
        // A chain or a broken link is left to `gather`, which reports what is wrong.
        node
    }

    /// Up to `limit` nodes that `roots` lead to, without entering any of `seen`.
    pub fn gather(
        &self,
        roots: &[&'d Value],
        mut seen: HashSet<Place>,
        limit: usize,
    ) -> GatheredSchema<'d> {
        let mut gathered = GatheredSchema::default();
        let mut pending: Vec<&Value> = roots.iter().rev().copied().collect();
        while let Some(node) = pending.pop() {
            if !seen.insert(node.into()) {
                continue;
            }
            if gathered.nodes.len() == limit {
                gathered.is_partial = true;
                break;
            }
            gathered.nodes.push(node);
            let first_part = pending.len();
            for (key, value) in entries(node) {
                match key.as_str() {
                    "$ref" if value.is_string() => pending.extend(self.follow(node, value)),
                    "allOf" => pending.extend(items(value)),
                    "oneOf" | "anyOf" => pending.extend(gathered.add_union(node, value)),
                    _ => {}
                }
            }
            pending[first_part..].reverse();
        }
        gathered
    }

    /// As [`Self::target`], but a link that never reaches a definition is reported.
    fn follow(&self, node: &'d Value, link: &'d Value) -> Option<&'d Value> {
        if !self.identified.contains_key(&link.into()) {
            self.references.resolve(node)?;
        }
        self.target(link)
    }
}

/// `{type: null}`, and the ways in which 3.0 specs say it.
fn is_null_schema(node: &Value) -> bool {
    if let Some(kind) = node.get("type")
        && (kind == "null" || kind.is_null())
    {
        return true;
    }
    if let Value::Array(choices) = &node["enum"]
        && *choices == [Value::Null]
    {
        return true;
    }
    is_set(&node["nullable"])
        && entries(node)
            .all(|(key, value)| key == "nullable" || (key == "type" && value == "object"))
}
