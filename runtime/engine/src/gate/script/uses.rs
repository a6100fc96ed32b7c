//! The tools that a connector's script can call.

use std::sync::Arc;

use indexmap::IndexMap;
use tenon_bundle::{
    Entry, ErrorCode, Script,
    text::{clip, suggest},
};

use crate::{
    Connector, Failure,
    connector::Tool,
    gate::{Gate, ToolCall},
};

pub(super) struct Uses<'a> {
    pub connector: &'a Connector,
    /// A person has approved the script.
    pub is_approved: bool,
    /// The script's own tool.
    owner: &'a Entry,
    /// By the name that the script calls them.
    tools: IndexMap<&'a str, Arc<Tool>>,
}

impl<'a> Uses<'a> {
    pub fn load(call: &ToolCall<'a>, script: &'a Script) -> Result<Self, Failure> {
        let connector = call.connector;
        let mut tools = IndexMap::new();
        for (name, used) in &script.uses {
            tools.insert(name.as_str(), connector.used_tool(used)?);
        }
        Ok(Self {
            connector,
            is_approved: call.is_approved(),
            owner: &call.tool.entry,
            tools,
        })
    }

    /// Fails if the policy is stricter with the script `now` than when it was `admitted`.
    pub fn judge_again(&self, admitted: Gate<'_>, now: Gate<'_>) -> Result<(), Failure> {
        let judge = |gate: Gate<'_>| gate.engine.judge(gate.caller, self.connector, self.owner);
        let verdict = judge(now);
        if verdict.decision <= judge(admitted).decision {
            return Ok(());
        }
        let (name, rule) = (&self.owner.name, verdict.rule.unwrap_or_default());
        let message = format!("the policy has changed, and now holds `{name}` back ({rule})");
        Err(Failure::new(ErrorCode::PermissionDenied, message))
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
