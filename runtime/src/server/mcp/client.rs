//! A small MCP client, for the commands that try a server as a real client would.

use rmcp::{
    RoleClient, ServiceExt, model::CallToolRequestParams, service::RunningService,
    transport::TokioChildProcess,
};
use serde_json::Value;

use crate::Failure;

pub struct Client(RunningService<RoleClient, ()>);

impl Client {
    /// Starts a stdio server, and shakes hands with it.
    pub async fn start(command: std::process::Command) -> Result<Self, Failure> {
        let transport = TokioChildProcess::new(tokio::process::Command::from(command))
            .map_err(Failure::internal)?;
        ().serve(transport)
            .await
            .map(Self)
            .map_err(Failure::internal)
    }

    pub async fn tool_names(&self) -> Result<Vec<String>, Failure> {
        Ok(self
            .0
            .list_all_tools()
            .await
            .map_err(Failure::internal)?
            .into_iter()
            .map(|tool| tool.name.into_owned())
            .collect())
    }

    /// The text of the result's first block. A tool's failure is an error here.
    pub async fn call(&self, tool: &str, arguments: &Value) -> Result<String, Failure> {
        let request = CallToolRequestParams::new(tool.to_owned())
            .with_arguments(arguments.as_object().cloned().unwrap_or_default());
        let result = self.0.call_tool(request).await.map_err(Failure::internal)?;
        let text = result
            .content
            .first()
            .and_then(|block| block.as_text())
            .map(|block| block.text.clone())
            .unwrap_or_default();
        if result.is_error == Some(true) {
            Err(Failure::upstream(text))
        } else {
            Ok(text)
        }
    }

    pub async fn stop(self) {
        // The server is killed when the transport is dropped, if it has not gone by then.
        self.0.cancel().await.ok();
    }
}
