//! How a script fails.

use crate::CallError;

/// A script that did not give a result.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct ScriptError {
    /// The kind of failure.
    pub fault: ScriptFault,
    /// What went wrong.
    pub message: String,
    /// The script's line, counted from 1, where one is to blame.
    pub line: Option<usize>,
    /// The failed call that the script did not catch.
    pub cause: Option<Box<CallError>>,
}

/// The kinds of [`ScriptError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScriptFault {
    /// The code is not JavaScript. None of it ran.
    Syntax,
    /// It threw, or let a failed call through.
    Thrown,
    /// It ran out of computing time, memory, calls or time.
    Limit,
    /// It waits for a promise that nothing can settle.
    Stuck,
    /// Its result is too big, or cannot be written as JSON.
    Result,
    /// Its caller stopped it.
    Cancelled,
    /// The sandbox itself failed.
    Internal,
}

impl ScriptError {
    /// A failure with no line and no cause.
    pub fn new(fault: ScriptFault, message: impl Into<String>) -> Self {
        Self {
            fault,
            message: message.into(),
            line: None,
            cause: None,
        }
    }

    pub(crate) fn internal(cause: impl std::fmt::Display) -> Self {
        Self::new(
            ScriptFault::Internal,
            format!("the sandbox failed: {cause}"),
        )
    }
}
