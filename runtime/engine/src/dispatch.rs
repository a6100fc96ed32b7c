//! The way in for every call: a name leads to a built-in tool or to a connector's.

use serde_json::{Map, Value};

use crate::{
    CallContext, Caller, Engine, Failure, Output,
    builtin::Builtin,
    gate::{Gate, ToolRequest},
};

impl Engine {
    /// Calls a tool by its public name.
    pub async fn call(
        &self,
        caller: &Caller,
        name: &str,
        arguments: Map<String, Value>,
        context: &CallContext,
    ) -> Result<Output, Failure> {
        let (engine, caller) = self.current(caller)?;
        let gate = Gate {
            engine,
            caller: &caller,
            context,
            parent: None,
            script_depth: 0,
        };
        if let Some(builtin) = Builtin::called(gate, name, &arguments) {
            return builtin.call(gate, arguments).await;
        }
        let request = ToolRequest {
            arguments,
            ..ToolRequest::default()
        };
        gate.call_tool(name, request).await
    }
}
