//! A tool that is a script. `uses` names all that it can call, so policy judges it before it runs,
//! as it does a tool with `steps`.

use indexmap::{IndexMap, IndexSet};
use tenon_bundle::{
    Effect, Entry, OperationLabel, Plan, Script, StepUse, Used, UsedOperation, Work,
};

use super::{BuiltTool, ToolBuilder, arguments::Offers, infer::ShapeScope, tool::ToolDraft};
use crate::{
    config::keys::ToolConfig,
    diagnostics::{Code, Place, Trail},
};

/// How many scripts may be running one inside the other.
const MAX_NESTING: usize = 3;

/// One line of `uses`.
struct ScriptUse<'a> {
    tool: BuiltTool<'a>,
    /// The connector serves it. Any other travels with the script.
    is_served: bool,
    /// What policy judges in its place.
    judged: Vec<StepUse>,
}

impl<'a> ToolBuilder<'a> {
    pub(super) fn scripted(
        &mut self,
        name: &str,
        config: &ToolConfig,
        at: Trail<'_>,
    ) -> Option<BuiltTool<'a>> {
        let Some(code) = &config.script else {
            self.report(
                Code::InvalidValue,
                at.key("uses"),
                "`uses` needs a `script`",
                "add `script:`, or use `operation` or `steps`",
            );
            return None;
        };
        self.report_keys_that_a_script_replaces(at);
        self.report_syntax(code, at.key("script"));
        let uses = self.uses(config, at)?;

        let operation = uses.values().last()?.tool.operation;
        let mut entry = entry(name, &uses, config.effect);
        entry.tag = operation.tags.first().cloned().unwrap_or_default();
        self.report_ignored_effect(config, entry.effect, at);
        let mut offers = Offers::default();
        self.offer_extras(&mut offers, config, at);
        let plan = Plan::new(Work::Script(script(code, uses)));
        let draft = ToolDraft {
            operation,
            description: entry.summary.clone(),
            entry,
            offers,
            plan,
            data: ShapeScope::from(None),
        };
        Some(self.finish(draft, config, at))
    }

    fn report_keys_that_a_script_replaces(&self, at: Trail<'_>) {
        const KEYS: [&str; 14] = [
            "operation",
            "document",
            "steps",
            "identity",
            "input_mapping",
            "only_mapped",
            "fixed",
            "with",
            "hide",
            "must_find",
            "paginate",
            "response",
            "output_mapping",
            "output_template",
        ];
        for key in KEYS {
            if let Some(at) = at.child(key) {
                let message = format!("a tool with a `script` cannot have `{key}`");
                let hint = "do it in the script, or in a tool of its own that `uses` names";
                self.report(Code::InvalidValue, at, message, hint);
            }
        }
    }

    fn report_syntax(&self, code: &str, at: Trail<'_>) {
        if let Err(error) = tenon_sandbox::check_syntax(code) {
            let place = Place::line_of(at.0, error.line.unwrap_or(1));
            let hint =
                "write the body of an async function, with no TypeScript types and no imports";
            self.syntax
                .diagnostics
                .push(Code::InvalidScript.at(place, error.message).hint(hint));
        }
    }

    /// Nothing, if any of them is at fault.
    fn uses(
        &mut self,
        config: &ToolConfig,
        at: Trail<'_>,
    ) -> Option<IndexMap<String, ScriptUse<'a>>> {
        if config.uses.is_empty() {
            let hint = "add `uses: {NAME: GET /path}`, and call it as `api.NAME(arguments)`";
            self.report(
                Code::InvalidValue,
                at.key("script"),
                "a script needs `uses`",
                hint,
            );
            return None;
        }
        if self.nests_deeper_than(config, MAX_NESTING) {
            let message =
                format!("scripts use one another in a circle, or more than {MAX_NESTING} deep");
            self.report(
                Code::InvalidValue,
                at.key("uses"),
                message,
                "use their operations directly",
            );
            return None;
        }
        let mut uses = IndexMap::new();
        for (alias, wanted) in &config.uses {
            if let Some(used) = self.used(wanted.trim(), at.key("uses").key(alias)) {
                uses.insert(alias.clone(), used);
            }
        }
        (uses.len() == config.uses.len()).then_some(uses)
    }

    fn nests_deeper_than(&self, config: &ToolConfig, levels: usize) -> bool {
        if config.script.is_none() {
            return false;
        }
        if levels == 0 {
            return true;
        }
        for wanted in config.uses.values() {
            if let Some(inner) = self.config.tools.get(wanted.trim())
                && self.nests_deeper_than(inner, levels - 1)
            {
                return true;
            }
        }
        false
    }

    /// `wanted` is a tool of connector.yaml, or else an operation.
    fn used(&mut self, wanted: &str, at: Trail<'_>) -> Option<ScriptUse<'a>> {
        let Some(config) = self.config.tools.get(wanted) else {
            let index = self.find(wanted, at)?;
            let tool = self.single(
                &self.names[index],
                &self.operations[index],
                &ToolConfig::default(),
                at,
            );
            let judged = vec![StepUse::of(&tool.entry, self.names_of(index))];
            return Some(ScriptUse {
                tool,
                is_served: false,
                judged,
            });
        };
        // Its own faults are reported when it is built for itself.
        let diagnostics = self.syntax.diagnostics;
        let tool = diagnostics.allowing(Code::ALL, || self.named_tool(wanted, config, at))?;
        let mut judged = tool.entry.steps.clone();
        if !config.private {
            judged.push(StepUse::of(&tool.entry, vec![wanted.to_owned()]));
        }
        Some(ScriptUse {
            tool,
            is_served: !config.private,
            judged,
        })
    }
}

/// A stated effect can raise the tool's above those of what it uses, and cannot lower it.
fn entry(name: &str, uses: &IndexMap<String, ScriptUse<'_>>, stated: Option<Effect>) -> Entry {
    let mut effect = stated.unwrap_or(Effect::Read);
    let mut labels = IndexSet::new();
    let mut judged = Vec::new();
    for used in uses.values() {
        effect = effect.max(used.tool.entry.effect);
        labels.insert(used.tool.entry.operation.as_str());
        judged.extend_from_slice(&used.judged);
    }
    let mut entry = Entry::new(name, OperationLabel::in_turn(labels), effect);
    entry.summary = format!("A script that uses {}", entry.operation);
    entry.steps = judged;
    entry
}

fn script(code: &str, uses: IndexMap<String, ScriptUse<'_>>) -> Script {
    let mut script = Script {
        code: code.to_owned(),
        uses: IndexMap::new(),
    };
    for (
        alias,
        ScriptUse {
            tool, is_served, ..
        },
    ) in uses
    {
        let used = if is_served {
            Used::Tool(tool.entry.name)
        } else {
            Used::Operation(Box::new(UsedOperation {
                entry: tool.entry,
                input_schema: tool.definition.input_schema,
                plan: tool.plan,
            }))
        };
        script.uses.insert(alias, used);
    }
    script
}
