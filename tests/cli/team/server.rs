//! A running `tenon serve --http`, and a bare HTTP client for it.

use std::{
    collections::HashMap,
    io::{BufReader, Read, Write},
    net::TcpStream,
    process::Child,
    sync::{Mutex, mpsc},
};

use crate::support::*;

pub struct Served {
    pub child: Child,
    pub url: String,
    log: Mutex<mpsc::Receiver<String>>,
}

impl Served {
    pub fn start(machine: &Machine, words: &[&str]) -> Self {
        let mut child = machine
            .command(&[&["serve", "--http", "127.0.0.1:0"], words].concat())
            .spawn()
            .unwrap();
        let log = lines_of(child.stderr.take().unwrap());
        let mut served = Self {
            child,
            url: String::new(),
            log: Mutex::new(log),
        };
        served.url = format!(
            "http://{}",
            served.logged("listening")["address"].as_str().unwrap()
        );
        served
    }

    /// Waits for the log line with this message. Every line before it must be JSON too.
    #[track_caller]
    pub fn logged(&self, message: &str) -> Value {
        loop {
            let line = self
                .log
                .lock()
                .unwrap()
                .recv_timeout(PATIENCE)
                .expect("the log ended");
            let entry: Value =
                serde_json::from_str(&line).unwrap_or_else(|_| panic!("not JSON: {line}"));
            if entry["message"] == message {
                return entry;
            }
        }
    }

    pub fn get(&self, path: &str) -> Answer {
        send("GET", &format!("{}{path}", self.url), &[], "")
    }

    pub fn post(&self, token: &str, headers: &[(&str, &str)], body: &str) -> Answer {
        self.post_to("/mcp", token, headers, body)
    }

    pub fn post_to(&self, path: &str, token: &str, headers: &[(&str, &str)], body: &str) -> Answer {
        let bearer = format!("Bearer {token}");
        let mut all = vec![
            ("Content-Type", "application/json"),
            ("Accept", "application/json, text/event-stream"),
        ];
        all.extend(
            headers
                .iter()
                .copied()
                .chain((!token.is_empty()).then_some(("Authorization", &*bearer))),
        );
        send("POST", &format!("{}{path}", self.url), &all, body)
    }

    pub fn ping(&self, token: &str) -> Answer {
        self.post(token, &[], &request("ping", json!({})))
    }

    #[track_caller]
    pub fn call(&self, token: &str, tool: &str, arguments: Value) -> Value {
        let call = request("tools/call", json!({"name": tool, "arguments": arguments}));
        self.post(token, &[], &call).json()["result"].take()
    }

    /// The first block of a call's result, as JSON.
    #[track_caller]
    pub fn ask(&self, token: &str, tool: &str, arguments: Value) -> Value {
        block(&self.call(token, tool, arguments), 0)
    }

    /// The result of a call in protocol 2026-07-28, from a client that can ask its user in both ways.
    #[track_caller]
    pub fn call_without_handshake(&self, token: &str, mut params: Value) -> Value {
        params["_meta"] = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientInfo": {"name": "test", "version": "1"},
            "io.modelcontextprotocol/clientCapabilities": {"elicitation": {"form": {}, "url": {}}},
        });
        let name = params["name"].as_str().unwrap();
        let headers = [
            ("MCP-Protocol-Version", "2026-07-28"),
            ("Mcp-Method", "tools/call"),
            ("Mcp-Name", name),
        ];
        self.post(token, &headers, &request("tools/call", params.clone()))
            .json()["result"]
            .take()
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

pub fn request(method: &str, params: Value) -> String {
    json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string()
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    /// By lower-case name.
    pub headers: HashMap<String, String>,
    pub body: String,
}

impl Answer {
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_else(|_| panic!("not JSON: {self:?}"))
    }
}

/// Sends HTTP/1.0, whose replies are never chunked. `headers` replace the usual ones.
pub fn begin(
    method: &str,
    url: &str,
    headers: &[(&str, &str)],
    body: &str,
) -> BufReader<TcpStream> {
    let (host, path) = url
        .strip_prefix("http://")
        .and_then(|rest| rest.split_once('/'))
        .unwrap();
    let length = body.len().to_string();
    let all: HashMap<_, _> = [("Host", host), ("Content-Length", &length)]
        .iter()
        .chain(headers)
        .copied()
        .collect();
    let lines: String = all
        .into_iter()
        .flat_map(|(name, value)| [name, ": ", value, "\r\n"])
        .collect();
    let mut stream = TcpStream::connect(host).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream
        .write_all(format!("{method} /{path} HTTP/1.0\r\n{lines}\r\n{body}").as_bytes())
        .unwrap();
    BufReader::new(stream)
}

pub fn send(method: &str, url: &str, headers: &[(&str, &str)], body: &str) -> Answer {
    let mut whole = String::new();
    begin(method, url, headers, body)
        .read_to_string(&mut whole)
        .unwrap();
    let (head, body) = whole.split_once("\r\n\r\n").unwrap();
    let headers = head.lines().filter_map(|line| line.split_once(": "));
    Answer {
        status: head.split(' ').nth(1).unwrap().parse().unwrap(),
        headers: headers
            .map(|(name, value)| (name.to_lowercase(), value.to_owned()))
            .collect(),
        body: body.to_owned(),
    }
}
