//! A small MCP client, for the commands that try a server as a real client would.

use rmcp::{
    RoleClient, ServiceExt, model::CallToolRequestParams, service::RunningService,
    transport::TokioChildProcess,
};
use serde_json::Value;
use tenon_engine::Failure;

/// A connection to a server that was started for it.
pub struct Client(RunningService<RoleClient, ()>);

impl Client {
    /// Starts a stdio server, and shakes hands with it.
    pub async fn start(command: std::process::Command) -> Result<Self, Failure> {
        let transport = TokioChildProcess::new(tokio::process::Command::from(command))
            .map_err(Failure::internal)?;
        let service = ().serve(transport).await.map_err(Failure::internal)?;
        Ok(Self(service))
    }

    /// The names on every page of the list.
    pub async fn tool_names(&self) -> Result<Vec<String>, Failure> {
        let mut names = Vec::new();
        for tool in self.0.list_all_tools().await.map_err(Failure::internal)? {
            names.push(tool.name.into_owned());
        }
        Ok(names)
    }

    /// The text of the result's first block. A tool's failure is an error here.
    pub async fn call(&self, tool: &str, arguments: &Value) -> Result<String, Failure> {
        let arguments = arguments.as_object().cloned().unwrap_or_default();
        let request = CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments);
        let result = self.0.call_tool(request).await.map_err(Failure::internal)?;
        let mut text = String::new();
        if let Some(first) = result.content.first()
            && let Some(block) = first.as_text()
        {
            text = block.text.clone();
        }
        if result.is_error == Some(true) {
            return Err(Failure::upstream(text));
        }
        Ok(text)
    }

    /// Ends the connection, and with it the server.
    pub async fn stop(self) {
        // The server is killed when the transport is dropped, if it has not gone by then.
        self.0.cancel().await.ok();
    }
}
