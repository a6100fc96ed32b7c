//! MCP, in both protocol eras. The only module that knows `rmcp`.

mod client;
mod server;
mod stdio;

pub use client::Client;
pub use server::{Server, tool_json};
pub use stdio::serve_stdio;
