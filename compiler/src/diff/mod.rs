//! What changes for a model when one bundle replaces another.

mod plan;
mod review;
mod schema;

use indexmap::IndexMap;
pub use review::{Installation, Risk, review};
use serde::Serialize;
use serde_json::Value;
use tenon_bundle::{Bundle, BundleError, Direction, Entry, Plan, Shapes, json_schema};

/// How a change affects a caller, the worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Impact {
    /// A call that worked may fail, or a field that was read may be gone.
    Breaking,
    /// Calls still work, and may do or give something else.
    Changed,
    /// There is something new to use.
    Added,
}

/// One difference between two bundles.
#[derive(Debug, Serialize)]
pub struct Change {
    /// How it affects a caller.
    pub kind: Impact,
    /// The name of the tool.
    pub tool: String,
    /// What is different.
    pub message: String,
    /// Calls still go through, and only whoever reads that part of the result is affected.
    #[serde(skip)]
    is_in_the_result: bool,
}

/// The changes from `old` to `new`, breaking ones first, and of those first the ones that make a
/// call fail.
pub fn diff(old: &Bundle, new: &Bundle) -> Result<Vec<Change>, BundleError> {
    let old_shapes = old.shapes();
    let new_shapes = new.shapes();
    let before = tools(old, &old_shapes)?;
    let after = tools(new, &new_shapes)?;
    let mut changes = Vec::new();
    for (name, was) in &before {
        let mut log = ChangeLog::new(name, &mut changes);
        match after.get(name) {
            Some(now) => log.tool(was, now),
            None => log.breaking(format!("the tool is gone ({})", was.entry.operation)),
        }
    }
    for (name, now) in &after {
        if !before.contains_key(name) {
            ChangeLog::new(name, &mut changes).added(format!("new tool ({})", now.entry.operation));
        }
    }
    changes.sort_by_key(|change| (change.kind, change.is_in_the_result));
    Ok(changes)
}

/// All that a bundle says of one tool.
struct BundledTool<'b> {
    entry: Entry,
    description: String,
    arguments: Value,
    plan: Plan,
    shapes: &'b dyn Shapes,
}

impl BundledTool<'_> {
    fn result(&self) -> Option<Value> {
        Some(json_schema(self.shapes, self.plan.result?, Direction::Reply).into())
    }
}

fn tools<'b>(
    bundle: &Bundle,
    shapes: &'b dyn Shapes,
) -> Result<IndexMap<String, BundledTool<'b>>, BundleError> {
    let all = 0..bundle.manifest.tools;
    let entries = bundle.entries(all.clone())?;
    let definitions = bundle.definitions(all.clone())?;
    let plans = bundle.plans(all)?;
    let mut tools = IndexMap::new();
    for ((entry, definition), plan) in entries.into_iter().zip(definitions).zip(plans) {
        let name = entry.name.clone();
        let tool = BundledTool {
            entry,
            description: definition.description,
            arguments: definition.input_schema.into(),
            plan,
            shapes,
        };
        tools.insert(name, tool);
    }
    Ok(tools)
}

/// Notes the changes to one tool.
struct ChangeLog<'a> {
    tool: &'a str,
    changes: &'a mut Vec<Change>,
}

impl<'a> ChangeLog<'a> {
    fn new(tool: &'a str, changes: &'a mut Vec<Change>) -> Self {
        Self { tool, changes }
    }

    fn breaking(&mut self, message: String) {
        self.note(Impact::Breaking, message);
    }

    fn breaking_the_result(&mut self, message: String) {
        self.changes.push(Change {
            kind: Impact::Breaking,
            tool: self.tool.to_owned(),
            message,
            is_in_the_result: true,
        });
    }

    fn changed(&mut self, message: String) {
        self.note(Impact::Changed, message);
    }

    fn added(&mut self, message: String) {
        self.note(Impact::Added, message);
    }

    fn note(&mut self, kind: Impact, message: String) {
        self.changes.push(Change {
            kind,
            tool: self.tool.to_owned(),
            message,
            is_in_the_result: false,
        });
    }

    fn tool(&mut self, was: &BundledTool<'_>, now: &BundledTool<'_>) {
        self.entry(&was.entry, &now.entry);
        if was.description != now.description {
            self.changed("its description changed".to_owned());
        }
        self.schema(Direction::Request, "", &was.arguments, &now.arguments);
        self.plan(was, now);
        if let (Some(old), Some(new)) = (was.result(), now.result()) {
            self.schema(Direction::Reply, "", &old, &new);
        }
    }

    fn entry(&mut self, was: &Entry, now: &Entry) {
        let old_effect = was.effect.as_str();
        let message = format!(
            "its effect was {old_effect} and is now {}",
            now.effect.as_str()
        );
        if now.effect > was.effect {
            self.breaking(message);
        } else if now.effect < was.effect {
            self.changed(message);
        }
        if was.operation != now.operation {
            self.changed(format!(
                "it called {} and now calls {}",
                was.operation, now.operation
            ));
        }
    }
}
