//! Compares the parts of two plans that no schema shows: what is sent, and what a script can call.

use std::collections::HashMap;

use serde_json::{Value, json};
use tenon_bundle::{Plan, Request, Script, Step, Used, UsedOperation};

use super::{BundledTool, ChangeLog, Impact};

impl ChangeLog<'_> {
    pub(super) fn plan(&mut self, was: &BundledTool<'_>, now: &BundledTool<'_>) {
        let (old, new) = (&was.plan, &now.plan);
        let arguments: HashMap<_, _> = new.arguments.iter().map(|it| (&it.name, it)).collect();
        for old in &old.arguments {
            if let Some(new) = arguments.get(&old.name)
                && (new.to != old.to || new.default != old.default)
            {
                self.changed(format!(
                    "argument `{}` has another target or default",
                    new.name
                ));
            }
        }
        // Another operation has been reported as that.
        if was.entry.operation == now.entry.operation
            && old
                .steps()
                .zip(new.steps())
                .any(|(old, new)| !sends_the_same(old, new))
        {
            self.changed("the request that it sends changed".to_owned());
        }
        for ((what, old), (_, new)) in parts(old).into_iter().zip(parts(new)) {
            if old != new {
                self.changed(format!("its {what} changed"));
            }
        }
        if let (Some(old), Some(new)) = (old.script(), new.script()) {
            self.uses((was, old), (now, new));
        }
    }

    /// A tool of connector.yaml is compared under its own name, but an operation has no other place.
    fn uses(
        &mut self,
        (was, old): (&BundledTool<'_>, &Script),
        (now, new): (&BundledTool<'_>, &Script),
    ) {
        for (name, old) in &old.uses {
            match (old, new.uses.get(name)) {
                (Used::Tool(old), Some(Used::Tool(new))) if old == new => {}
                (Used::Operation(old), Some(Used::Operation(new))) => {
                    self.used_operation(name, &was.using(old), &now.using(new));
                }
                _ => self.changed(format!("`api.{name}` is no longer what it was")),
            }
        }
    }

    fn used_operation(&mut self, name: &str, was: &BundledTool<'_>, now: &BundledTool<'_>) {
        let mut changes = Vec::new();
        ChangeLog::new(self.tool, &mut changes).tool(was, now);
        changes.retain(|change| change.kind != Impact::Added);
        for mut change in changes {
            change.message = format!("in `api.{name}`, {}", change.message);
            // Most of a result's fields are never read by the script.
            if change.is_in_the_result {
                change.kind = Impact::Changed;
            }
            self.changes.push(change);
        }
    }
}

impl BundledTool<'_> {
    /// An operation that this tool's script calls.
    fn using(&self, used: &UsedOperation) -> Self {
        Self {
            entry: used.entry.clone(),
            description: String::new(),
            arguments: used.input_schema.clone().into(),
            plan: used.plan.clone(),
            shapes: self.shapes,
        }
    }
}

/// Whether the same values give the same request. A parameter that comes or goes is an argument's
/// change, and is reported there.
fn sends_the_same(old: &Step, new: &Step) -> bool {
    let (was, now) = (old.request.as_http(), new.request.as_http());
    let is_restyled = was.parameters.iter().any(|old| {
        let mut namesakes = now.parameters.iter().filter(|new| new.name == old.name);
        namesakes.any(|new| new.location == old.location && new != old)
    });
    let has_its_envelope = match (&old.request, &new.request) {
        (Request::Graphql(old), Request::Graphql(new)) => old.document == new.document,
        (Request::JsonRpc(_) | Request::Sql(_), _) => old.request == new.request,
        _ => was
            .body
            .as_ref()
            .zip(now.body.as_ref())
            .is_none_or(|(old, new)| old.media_type == new.media_type),
    };
    (&was.method, &was.path) == (&now.method, &now.path) && has_its_envelope && !is_restyled
}

/// The other parts of a plan, by what a message calls them.
fn parts(plan: &Plan) -> [(&'static str, Value); 7] {
    let steps = plan
        .steps()
        .map(|step| json!([step.assignments, step.response]));
    [
        ("fixed values or response rules", steps.collect()),
        ("script", json!(plan.script().map(|script| &script.code))),
        ("`must_find`", json!(plan.must_find)),
        ("paging", json!(plan.paging())),
        ("output mapping", json!([plan.mapping, plan.template])),
        ("timeout", json!(plan.timeout)),
        ("validation", json!(plan.loose_validation)),
    ]
}
