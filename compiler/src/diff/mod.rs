//! What changes for a model when one bundle replaces another.

use std::collections::HashMap;

use serde::Serialize;
use serde_json::{Value, json};
use tenon_bundle::{Bundle, BundleError, Direction, Entry, Plan, Shapes, json_schema};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    /// A call that worked may fail, or a field that was read may be gone.
    Breaking,
    Changed,
    Added,
}

#[derive(Debug, Serialize)]
pub struct Change {
    pub kind: ChangeKind,
    pub tool: String,
    pub message: String,
}

/// The changes from `old` to `new`, breaking ones first.
pub fn diff(old: &Bundle, new: &Bundle) -> Result<Vec<Change>, BundleError> {
    let (before, after) = (tools(old)?, tools(new)?);
    let (old_shapes, new_shapes) = (old.shapes(), new.shapes());
    let mut remaining: HashMap<_, _> = after.iter().map(|tool| (&tool.entry.name, tool)).collect();
    let mut changes = Vec::new();
    for was in &before {
        let mut log = Log {
            tool: &was.entry.name,
            changes: &mut changes,
        };
        match remaining.remove(&was.entry.name) {
            Some(now) => log.tool(was, now, [&old_shapes, &new_shapes]),
            None => log.note(
                ChangeKind::Breaking,
                format!("the tool is gone ({})", was.entry.operation),
            ),
        }
    }
    for tool in after
        .iter()
        .filter(|tool| remaining.contains_key(&tool.entry.name))
    {
        Log {
            tool: &tool.entry.name,
            changes: &mut changes,
        }
        .note(
            ChangeKind::Added,
            format!("new tool ({})", tool.entry.operation),
        );
    }
    changes.sort_by_key(|change| change.kind);
    Ok(changes)
}

struct Tool {
    entry: Entry,
    description: String,
    arguments: Value,
    plan: Plan,
}

fn tools(bundle: &Bundle) -> Result<Vec<Tool>, BundleError> {
    let all = 0..bundle.manifest.tools;
    let parts = bundle
        .entries(all.clone())?
        .into_iter()
        .zip(bundle.definitions(all.clone())?)
        .zip(bundle.plans(all)?);
    let tool = |((entry, definition), plan): ((Entry, tenon_bundle::Definition), Plan)| Tool {
        entry,
        description: definition.description,
        arguments: definition.input_schema.into(),
        plan,
    };
    Ok(parts.map(tool).collect())
}

struct Log<'a> {
    tool: &'a str,
    changes: &'a mut Vec<Change>,
}

impl Log<'_> {
    fn note(&mut self, kind: ChangeKind, message: String) {
        self.changes.push(Change {
            kind,
            tool: self.tool.to_owned(),
            message,
        });
    }

    fn tool(&mut self, was: &Tool, now: &Tool, [old_shapes, new_shapes]: [&dyn Shapes; 2]) {
        if was.entry.effect != now.entry.effect {
            let kind = if now.entry.effect > was.entry.effect {
                ChangeKind::Breaking
            } else {
                ChangeKind::Changed
            };
            self.note(
                kind,
                format!(
                    "its effect was {} and is now {}",
                    was.entry.effect.as_str(),
                    now.entry.effect.as_str()
                ),
            );
        }
        if was.entry.operation != now.entry.operation {
            self.note(
                ChangeKind::Changed,
                format!(
                    "it called {} and now calls {}",
                    was.entry.operation, now.entry.operation
                ),
            );
        }
        if was.description != now.description {
            self.note(ChangeKind::Changed, "its description changed".to_owned());
        }
        self.schema(Direction::Request, "", &was.arguments, &now.arguments);
        for old in &was.plan.arguments {
            if let Some(new) = now.plan.arguments.iter().find(|new| {
                new.name == old.name && (new.to != old.to || new.default != old.default)
            }) {
                self.note(
                    ChangeKind::Changed,
                    format!("argument `{}` has another target or default", new.name),
                );
            }
        }
        let mappings = |plan: &Plan| {
            let steps = plan
                .steps
                .iter()
                .map(|step| json!([step.assignments, step.response]));
            [
                ("fixed values or response rules", steps.collect()),
                ("paging", json!(plan.paging)),
                ("output mapping", json!([plan.mapping, plan.template])),
            ]
        };
        for ((what, old), (_, new)) in mappings(&was.plan).into_iter().zip(mappings(&now.plan)) {
            if old != new {
                self.note(ChangeKind::Changed, format!("its {what} changed"));
            }
        }
        if let (Some(old), Some(new)) = (was.plan.result, now.plan.result) {
            let (old, new) = (
                json_schema(old_shapes, old, Direction::Reply),
                json_schema(new_shapes, new, Direction::Reply),
            );
            self.schema(Direction::Reply, "", &old.into(), &new.into());
        }
    }

    fn schema(&mut self, direction: Direction, path: &str, old: &Value, new: &Value) {
        let what = if direction == Direction::Request {
            "argument"
        } else {
            "result field"
        };
        let subject = if path.is_empty() {
            "the result".to_owned()
        } else {
            format!("{what} `{path}`")
        };
        // A request may accept more than before, and a reply may promise more.
        let (narrow, wide) = if direction == Direction::Request {
            (old, new)
        } else {
            (new, old)
        };
        let (narrow_types, wide_types) = (listed(&narrow["type"]), listed(&wide["type"]));
        let is_kept = |kind: &Value| {
            wide_types.contains(kind)
                || (kind == "integer" && wide_types.contains(&json!("number")))
        };
        if !wide_types.is_empty() && !narrow_types.iter().all(is_kept) {
            return self.note(
                ChangeKind::Breaking,
                format!("{subject} was {} and is now {}", old["type"], new["type"]),
            );
        }
        let lost: Vec<_> = listed(&old["enum"])
            .iter()
            .filter(|choice| !listed(&new["enum"]).contains(choice))
            .map(Value::to_string)
            .collect();
        if direction == Direction::Request
            && new.get("enum").is_some()
            && (old.get("enum").is_none() || !lost.is_empty())
        {
            self.note(
                ChangeKind::Breaking,
                format!("{subject} takes fewer values {}", lost.join(", "))
                    .trim_end()
                    .to_owned(),
            );
        }
        if let (Some(old), Some(new)) = (old.get("items"), new.get("items")) {
            self.schema(direction, &format!("{path}[]"), old, new);
        }
        // What was cut for size is unseen, not gone.
        if [old, new].iter().any(|schema| {
            schema["description"]
                .as_str()
                .is_some_and(|words| words.contains("[cut:"))
        }) {
            return;
        }
        let inner = |name: &str| {
            if path.is_empty() {
                name.to_owned()
            } else {
                format!("{path}.{name}")
            }
        };
        let is_required = |schema: &Value, name: &str| {
            listed(&schema["required"])
                .iter()
                .any(|required| required == name)
        };
        for (name, _) in old["properties"]
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(name, _)| new["properties"].get(name).is_none())
        {
            self.note(
                ChangeKind::Breaking,
                format!("{what} `{}` is gone", inner(name)),
            );
        }
        for (name, now) in new["properties"].as_object().into_iter().flatten() {
            let was = old["properties"].get(name);
            if is_required(new, name) && !is_required(old, name) {
                self.note(
                    ChangeKind::Breaking,
                    format!("{what} `{}` is now required", inner(name)),
                );
            } else if was.is_none() {
                self.note(ChangeKind::Added, format!("new {what} `{}`", inner(name)));
            }
            if let Some(was) = was {
                self.schema(direction, &inner(name), was, now);
            }
        }
    }
}

fn listed(value: &Value) -> &[Value] {
    crate::source::json::items(value)
}
