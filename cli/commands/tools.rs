//! `tenon tools`.

use anyhow::Result;
use serde_json::{Map, Value, json};
use tenon_bundle::{
    Entry,
    text::{clip, plain},
};
use tenon_engine::{Caller, Engine};
use tenon_server::mcp::tool_json;

use crate::{
    app::run_flags::{Mode, RunFlags},
    context::Context,
    ui,
};

const HITS: usize = 10;

/// Show the tools that a model gets, and for a role, why
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  tenon tools erp --search \"cancel an order\"\n  tenon tools erp --role support"
)]
pub struct ToolsCommand {
    /// A connector's name, or a source [default: the whole profile]
    #[arg(value_name = "TARGET")]
    targets: Vec<String>,
    /// Show what search_tools finds for these words
    #[arg(long, value_name = "WORDS")]
    search: Option<String>,
    #[command(flatten)]
    flags: RunFlags,
}

impl ToolsCommand {
    pub fn run(mut self, context: &Context) -> Result<()> {
        // A person wants the tools themselves; `--tools search` shows the way in instead.
        if self.flags.tools == Mode::Auto {
            self.flags.tools = Mode::Direct;
        }
        let (engine, caller) = self.flags.engine(context, &self.targets)?;
        for connector in &engine.connectors {
            connector.entries()?;
        }
        if let Some(words) = &self.search {
            show_hits(context, &engine, &caller, words);
            return Ok(());
        }
        let mut rows = judged(&engine, &caller)?;
        if context.json {
            let mut facts = json!({"tools": listing(&engine, &caller)?, "paging": paging(&rows)});
            if caller.role.is_some() {
                facts["policy"] = rows.into();
            }
            ui::json(&facts);
        } else if caller.role.is_some() {
            show_table(&rows, ["name", "effect", "decision", "rule"]);
        } else if self.flags.tools == Mode::Search {
            show_table(&listing(&engine, &caller)?, ["name", "description"]);
        } else {
            rows.retain(|row| row["decision"] != "deny");
            for row in &mut rows {
                if let Some(pages) = row["pages"].as_str() {
                    let summary = plain(&row["summary"]);
                    row["summary"] = format!("{} (pages {pages})", clip(&summary, 70))
                        .trim_start()
                        .into();
                }
            }
            show_table(&rows, ["name", "effect", "operation", "summary"]);
        }
        Ok(())
    }
}

fn show_hits(context: &Context, engine: &Engine, caller: &Caller, words: &str) {
    let mut rows = Vec::new();
    for (name, tool) in engine.search(caller, words, HITS) {
        rows.push(row(&name, tool));
    }
    if context.json {
        ui::json(&json!({"tools": rows}));
    } else {
        show_table(&rows, ["name", "effect", "operation", "summary"]);
    }
}

fn row(name: &str, tool: &Entry) -> Value {
    json!({"name": name, "operation": tool.operation, "summary": tool.summary, "effect": tool.effect})
}

/// Every tool, with the policy's verdict and how it pages.
fn judged(engine: &Engine, caller: &Caller) -> Result<Vec<Value>> {
    let mut rows = Vec::new();
    for connector in &engine.connectors {
        let plans = connector.bundle.plans(0..connector.bundle.manifest.tools)?;
        for (tool, plan) in connector.entries()?.iter().zip(plans) {
            let verdict = engine.judge(caller, connector, tool);
            let mut row = row(&engine.public_name(connector, &tool.name), tool);
            row["decision"] = json!(verdict.decision);
            row["rule"] = json!(verdict.rule);
            if plan.paging().is_some() {
                row["pages"] = "by `cursor`".into();
            } else if let Some(inferred) = plan.inferred_paging().filter(|_| plan.has_pages()) {
                row["pages"] = inferred.to_string().into();
            }
            rows.push(row);
        }
    }
    Ok(rows)
}

/// How each offered tool pages, by its name.
fn paging(rows: &[Value]) -> Map<String, Value> {
    let mut paging = Map::new();
    for row in rows {
        if let Some(pages) = row.get("pages")
            && row["decision"] != "deny"
        {
            paging.insert(plain(&row["name"]).into_owned(), pages.clone());
        }
    }
    paging
}

fn show_table<const N: usize>(rows: &[Value], keys: [&str; N]) {
    let titles = keys.map(str::to_uppercase);
    let cells = |row: &Value| keys.map(|key| clip(&plain(&row[key]), 120).into_owned());
    ui::table(
        titles.each_ref().map(String::as_str),
        rows.iter().map(cells),
    );
}

/// Every page of `tools/list`. Tenon's own tools are left out of a direct list.
fn listing(engine: &Engine, caller: &Caller) -> Result<Vec<Value>> {
    let shows_builtins = engine.uses_search(caller);
    let mut tools = Vec::new();
    let mut cursor = None;
    loop {
        let (page, next) = engine.list(caller, cursor.as_deref())?;
        for tool in page {
            if shows_builtins || !engine.is_builtin(&tool.name) {
                tools.push(tool_json(tool));
            }
        }
        if next.is_none() {
            return Ok(tools);
        }
        cursor = next;
    }
}
