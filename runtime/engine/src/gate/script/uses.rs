//! The tools that a connector's script can call.

use std::sync::Arc;

use indexmap::IndexMap;
use tenon_bundle::{
    Script, Used,
    text::{clip, suggest},
};

use crate::{Connector, Failure, arguments::ToolChecker, connector::Tool};

pub(super) struct Uses<'a> {
    pub connector: &'a Connector,
    /// By the name that the script calls them.
    tools: IndexMap<&'a str, Arc<Tool>>,
}

impl<'a> Uses<'a> {
    pub fn load(connector: &'a Connector, script: &'a Script) -> Result<Self, Failure> {
        let mut tools = IndexMap::new();
        for (name, used) in &script.uses {
            tools.insert(name.as_str(), load(connector, used)?);
        }
        Ok(Self { connector, tools })
    }

    pub fn find(&self, name: &str) -> Result<Arc<Tool>, Failure> {
        if let Some(tool) = self.tools.get(name) {
            return Ok(tool.clone());
        }
        let hint = suggest(name, self.tools.keys().copied());
        let message = format!("the script's `uses` has no `{}`; {hint}", clip(name, 80));
        Err(Failure::mapping(message))
    }
}

fn load(connector: &Connector, used: &Used) -> Result<Arc<Tool>, Failure> {
    match used {
        Used::Tool(name) => match connector
            .entries()?
            .iter()
            .position(|entry| entry.name == *name)
        {
            Some(index) => connector.tool(index),
            None => Err(Failure::internal(
                "the bundle lacks a tool that a script uses",
            )),
        },
        Used::Operation(operation) => Ok(Arc::new(Tool {
            entry: operation.entry.clone(),
            plan: operation.plan.clone(),
            checker: ToolChecker::new(
                &operation.entry.name,
                &operation.plan,
                operation.input_schema.clone(),
            )?,
            output_schema: None,
        })),
    }
}
