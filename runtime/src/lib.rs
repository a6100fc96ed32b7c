//! Runs bundles: the one HTTP client, the login flows, the call pipeline, and the MCP server.
//!
//! A call enters at [`Engine::call`] and passes the `gate`. Behind it, `exec` gives a whole value
//! and `present` shortens it.

mod arguments;
mod auth;
mod builtin;
mod connector;
mod dispatch;
mod engine;
mod error;
mod exec;
mod gate;
mod mask;
mod net;
mod present;
mod protocol;
mod reply;
mod server;
pub mod store;

pub use auth::{Person, secret_variable};
pub use builtin::Listed;
pub use connector::{Connector, Mount, parse_base_url};
pub use engine::{Caller, Engine, Options, ScriptMode, ToolMode};
pub use error::{Approval, Cause, Failure};
pub use exec::Progress;
pub use gate::{Approver, CallContext};
pub use net::{Download, Exchange, Http, Outgoing, Reply, is_loopback};
pub use present::{Block, Output};
pub use server::{mcp, team};
