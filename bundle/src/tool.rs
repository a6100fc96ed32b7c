//! A tool as the model and the policy see it. How it runs is in [`crate::Plan`].

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::is_default;

/// What a call does to the system behind the API, from mildest to strongest.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    Read,
    Write,
    Destructive,
}

impl Effect {
    pub const ALL: [Self; 3] = [Self::Read, Self::Write, Self::Destructive];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Destructive => "destructive",
        }
    }
}

/// A tool's line in the index: enough to find it and to judge it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub name: String,
    /// `GET /orders/{id}`; for several steps, each in turn.
    pub operation: String,
    pub summary: String,
    pub effect: Effect,
    #[serde(default, skip_serializing_if = "is_default")]
    pub idempotent: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub tag: String,
    /// The steps of a `steps` tool, which policy judges one by one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub steps: Vec<StepUse>,
}

/// One step, under every name by which its operation is, or would be, a tool.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StepUse {
    pub names: Vec<String>,
    pub effect: Effect,
}

/// What `tools/list` says of a tool, besides its entry.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Definition {
    pub description: String,
    pub input_schema: Map<String, Value>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub output_schema: Option<Map<String, Value>>,
}
