//! What a change set needs to know of a write: how to read its record, and how to reverse it.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::{Expr, Used, UsedOperation};

/// The reader of the record that a tool changes. A served GET on the tool's own path needs none.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Before {
    /// The GET on the tool's own path, which the connector does not serve.
    SamePath(Box<UsedOperation>),
    /// The tool's `before`.
    Stated(Box<StatedReader>),
}

/// A tool's `before`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StatedReader {
    /// The tool that reads.
    pub tool: Used,
    /// Its arguments, over the write's `args`.
    pub with: IndexMap<String, Expr>,
    /// Picks the record from its result.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub record: Option<Expr>,
    /// The write's argument that holds the new values. Without one, each argument is a field.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub values: Option<String>,
}

/// A tool's `undo`: the call that reverses it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Undo {
    /// The name of a tool that the connector serves.
    pub tool: String,
    /// Its arguments, over the `args` and the `result` of the write.
    pub with: IndexMap<String, Expr>,
}
