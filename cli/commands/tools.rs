//! `tenon tools`.

use std::sync::Arc;

use anyhow::Result;
use serde_json::{Value, json};
use tenon_bundle::{
    Entry,
    text::{clip, plain},
};
use tenon_runtime::{Caller, Connector, Engine, mcp::tool_json};

use crate::{
    context::Context,
    targets::{Mode, RunFlags},
    ui,
};

const HITS: usize = 10;

/// Show the tools that a model gets, and for a role, why
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  tenon tools erp --search \"cancel an order\"\n  tenon tools erp --role support"
)]
pub struct Tools {
    /// A connector's name, or a source [default: the whole profile]
    #[arg(value_name = "TARGET")]
    targets: Vec<String>,
    /// Show what search_tools finds for these words
    #[arg(long, value_name = "WORDS")]
    search: Option<String>,
    #[command(flatten)]
    flags: RunFlags,
}

impl Tools {
    pub fn run(mut self, context: &Context) -> Result<()> {
        // A person wants the tools themselves; `--tools search` shows the way in instead.
        if self.flags.tools == Mode::Auto {
            self.flags.tools = Mode::Direct;
        }
        let (engine, caller) = self.flags.engine(context, &self.targets)?;
        engine
            .connectors
            .iter()
            .try_for_each(|connector| connector.entries().map(drop))?;
        let described = |name: String, tool: &Entry| json!({"name": name, "operation": tool.operation, "summary": tool.summary, "effect": tool.effect});
        let judged = |(connector, tool): (&Arc<Connector>, &Entry)| {
            let (mut row, verdict) = (
                described(engine.public_name(connector, &tool.name), tool),
                engine.judge(&caller, connector, tool),
            );
            (row["decision"], row["rule"]) = (json!(verdict.decision), json!(verdict.rule));
            row
        };
        let rows: Vec<_> = match &self.search {
            Some(words) => engine
                .search(&caller, words, HITS)
                .into_iter()
                .map(|(name, tool)| described(name, tool))
                .collect(),
            None => engine.tools().map(judged).collect(),
        };
        let has_role = caller.role.is_some() && self.search.is_none();
        match (context.json, &self.search) {
            (true, Some(_)) => ui::json(&json!({"tools": rows})),
            (true, None) if has_role => {
                ui::json(&json!({"tools": listing(&engine, &caller)?, "policy": rows}))
            }
            (true, None) => ui::json(&json!({"tools": listing(&engine, &caller)?})),
            _ if has_role => ui::table(
                ["NAME", "EFFECT", "DECISION", "RULE"],
                cells(&rows, ["name", "effect", "decision", "rule"]),
            ),
            (_, None) if self.flags.tools == Mode::Search => ui::table(
                ["NAME", "DESCRIPTION"],
                cells(&listing(&engine, &caller)?, ["name", "description"]),
            ),
            _ => {
                let offered: Vec<_> = rows
                    .into_iter()
                    .filter(|row| row["decision"] != "deny")
                    .collect();
                ui::table(
                    ["NAME", "EFFECT", "OPERATION", "SUMMARY"],
                    cells(&offered, ["name", "effect", "operation", "summary"]),
                );
            }
        }
        Ok(())
    }
}

fn cells<const N: usize>(rows: &[Value], keys: [&str; N]) -> impl Iterator<Item = [String; N]> {
    rows.iter()
        .map(move |row| keys.map(|key| clip(&plain(&row[key]), 120).into_owned()))
}

/// Every page of `tools/list`. `read_result` is no tool of the API's, and is left out of a direct list.
fn listing(engine: &Engine, caller: &Caller) -> Result<Vec<Value>> {
    let (mut tools, mut cursor) = (Vec::new(), None);
    loop {
        let (page, next) = engine.list(caller, cursor.as_deref())?;
        tools.extend(
            page.into_iter()
                .filter(|tool| !engine.is_builtin(&tool.name) || engine.uses_search(caller))
                .map(tool_json),
        );
        cursor = next;
        if cursor.is_none() {
            return Ok(tools);
        }
    }
}
