//! Runs JavaScript that can do nothing but call tools.
//!
//! Each script gets a thread and a QuickJS runtime of its own, made when it starts and freed when
//! it ends. The engine has no network, files, modules or environment; all that leads out is the
//! [`Tools`] trait, and only JSON text crosses it.

mod error;
mod helpers;
mod interpreter;
mod later;
mod limits;
mod supervisor;
mod tools;

pub use error::{ScriptError, ScriptFault};
pub use interpreter::check_syntax;
pub use later::LaterValue;
pub use limits::ScriptLimits;
pub use supervisor::{Finished, ScriptJob, run};
pub use tools::{CallError, CallForm, FileAction, FileCall, ScriptCall, Tools};
