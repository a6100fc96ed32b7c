//! A bare MCP client: JSON lines over a child's pipes.

use std::{
    io::Write,
    process::{Child, Command, Stdio},
    sync::mpsc,
};

use serde_json::{Value, json};

use super::{PATIENCE, lines_of};

pub struct Mcp {
    pub child: Child,
    lines: mpsc::Receiver<String>,
    last_id: u64,
}

impl Mcp {
    pub fn start(mut command: Command) -> Self {
        let mut child = command.stderr(Stdio::null()).spawn().unwrap();
        let lines = lines_of(child.stdout.take().unwrap());
        Self {
            child,
            lines,
            last_id: 0,
        }
    }

    pub fn initialized(mut self, capabilities: Value) -> Self {
        assert_eq!(
            self.request("initialize", hello("2025-11-25", capabilities))["result"]["serverInfo"]["name"],
            "tenon"
        );
        self.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        self
    }

    pub fn send(&mut self, line: impl std::fmt::Display) {
        self.child
            .stdin
            .as_mut()
            .unwrap()
            .write_all(format!("{line}\n").as_bytes())
            .unwrap();
    }

    #[track_caller]
    pub fn receive(&mut self) -> Value {
        self.receive_unless_gone().expect("the server has left")
    }

    /// Nothing, if the server leaves first.
    #[track_caller]
    pub fn receive_unless_gone(&mut self) -> Option<Value> {
        match self.lines.recv_timeout(PATIENCE) {
            Ok(line) => Some(serde_json::from_str(&line).expect("stdout holds only the protocol")),
            Err(mpsc::RecvTimeoutError::Timeout) => panic!("the server said nothing"),
            Err(mpsc::RecvTimeoutError::Disconnected) => None,
        }
    }

    /// Sends a request, and gives its id.
    pub fn begin(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.send(
            json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}),
        );
        self.last_id
    }

    /// The next message, which is usually the answer.
    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.begin(method, params);
        self.receive()
    }

    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.request("tools/call", json!({"name": tool, "arguments": arguments}))["result"].take()
    }

    /// The first block of a call's result, as JSON.
    #[track_caller]
    pub fn ask(&mut self, tool: &str, arguments: Value) -> Value {
        block(&self.call(tool, arguments), 0)
    }

    /// Ends the input, and gives what the server says before it leaves.
    #[track_caller]
    pub fn finish(&mut self) -> Vec<Value> {
        drop(self.child.stdin.take());
        let mut said = Vec::new();
        loop {
            match self.lines.recv_timeout(PATIENCE) {
                Ok(line) => said.push(serde_json::from_str(&line).unwrap()),
                Err(mpsc::RecvTimeoutError::Timeout) => panic!("the server did not leave"),
                Err(mpsc::RecvTimeoutError::Disconnected) => break,
            }
        }
        assert!(self.child.wait().unwrap().success());
        said
    }

    pub fn tools(&mut self) -> Vec<Value> {
        let mut tools = Vec::new();
        let mut params = json!({});
        loop {
            let page = self.request("tools/list", params)["result"].take();
            tools.extend(page["tools"].as_array().unwrap().clone());
            let Some(cursor) = page.get("nextCursor") else {
                return tools;
            };
            params = json!({"cursor": cursor});
        }
    }

    pub fn tool_names(&mut self) -> Vec<String> {
        self.tools()
            .iter()
            .map(|tool| tool["name"].as_str().unwrap().to_owned())
            .collect()
    }
}

impl Drop for Mcp {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

/// The parameters of `initialize`.
pub fn hello(version: &str, capabilities: Value) -> Value {
    json!({"protocolVersion": version, "capabilities": capabilities, "clientInfo": {"name": "test", "version": "1"}})
}

#[track_caller]
pub fn block(result: &Value, index: usize) -> Value {
    let text = result["content"][index]["text"]
        .as_str()
        .unwrap_or_else(|| panic!("no block {index} in {result}"));
    serde_json::from_str(text).unwrap_or_else(|_| text.into())
}

/// The `_meta` of a request in protocol 2026-07-28, which has no handshake.
pub fn newest_meta(capabilities: Value) -> Value {
    json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": capabilities,
    })
}
