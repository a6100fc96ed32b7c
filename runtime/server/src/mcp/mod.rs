//! MCP, in both protocol eras. The only module that knows `rmcp`.

mod client;
mod connection;
mod content;
mod http;
mod instructions;
mod questions;
mod review;
mod server;
mod shared;
mod signal;
mod sse;
mod stdio;

pub use client::Client;
pub use content::{block_text, tool_json};
pub(crate) use http::{answer_http, batch_size};
pub use review::review_page;
pub use server::Server;
pub(crate) use shared::{LoginLink, SharedServer};
pub use signal::stop_signal;
pub(crate) use sse::{SSE_MESSAGES, SseSessions};
pub use stdio::serve;
