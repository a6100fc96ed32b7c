//! Runs bundles, whatever system is behind them.
//!
//! A call enters at [`Engine::call`] and passes the `gate`. Behind it, `exec` has a [`Backend`] send
//! each step and gives a whole [`Answer`], which `present` shortens for the model.

pub mod answer;
mod arguments;
pub mod backend;
mod builtin;
pub mod changes;
mod connector;
mod dispatch;
mod engine;
mod error;
mod exec;
pub mod files;
mod gate;
pub mod mask;
mod present;
pub mod store;

pub use answer::Answer;
pub use backend::{Backend, Person, Progress};
pub use builtin::Listed;
pub use connector::{Connector, Mount, secret_variable};
pub use engine::{Caller, Engine, Options, ScriptMode, ToolMode};
pub use error::{Approval, Cause, Failure, Remedy, Written};
pub use gate::{Approver, CallContext};
pub use present::{Block, Output};
