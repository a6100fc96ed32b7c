//! Runs bundles: the one HTTP client, the login flows, the call pipeline, and the MCP server.
//!
//! This crate is internal to Tenon.

mod auth;
mod call;
mod connector;
mod engine;
mod failure;
mod grpc;
mod http;
pub mod mcp;
mod request;
mod servers;
pub mod store;
pub mod team;
mod throttle;
mod tls;

pub use auth::{Person, secret_variable};
pub use call::{Approval, Block, Output};
pub use connector::{Connector, Mount};
pub use engine::{Caller, Engine, Listed, Options, ToolMode};
pub use failure::Failure;
pub use http::{Download, Exchange, Http, Outgoing, Reply, is_loopback};
pub use servers::parse_base_url;
