//! MCP, in both protocol eras. The only module that knows `rmcp`.

mod client;
mod http;
mod server;
mod sse;
mod stdio;

pub use client::Client;
pub(crate) use http::answer_http;
pub use server::{Server, tool_json};
pub(crate) use sse::{SSE_MESSAGES, SseSessions};
pub use stdio::serve_stdio;
