//! A tool as the model and the policy see it. How it runs is in [`crate::Plan`].

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{OperationLabel, is_default};

/// What a call does to the system behind the API, from mildest to strongest.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    /// It changes nothing.
    Read,
    /// It adds or changes data.
    Write,
    /// It may lose data.
    Destructive,
}

impl Effect {
    /// Every effect, the mildest first.
    pub const ALL: [Self; 3] = [Self::Read, Self::Write, Self::Destructive];

    /// The word for it in connector.yaml and in a policy.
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
    /// Unique within the bundle.
    pub name: String,
    /// What it calls.
    pub operation: OperationLabel,
    /// The spec's own id for that operation, by which a policy may name it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub operation_id: Option<String>,
    /// For a tool that connector.yaml maps, the name that its operation has as a raw tool. A rule
    /// that holds that one back holds this one too.
    #[serde(default, skip_serializing_if = "is_default")]
    pub raw_name: Option<String>,
    /// One line on what the tool does.
    pub summary: String,
    /// For several steps, the strongest.
    pub effect: Effect,
    /// Calling it twice does no more than calling it once.
    #[serde(default, skip_serializing_if = "is_default")]
    pub idempotent: bool,
    /// Its caller chooses what is read and under which names, so no redaction can hold.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_free_form: bool,
    /// The operation's first tag.
    #[serde(default, skip_serializing_if = "is_default")]
    pub tag: String,
    /// The steps of a `steps` tool, which policy judges one by one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub steps: Vec<StepUse>,
    /// For an operation that is served as it is, the tools that connector.yaml maps from the same
    /// operation. This one can do whatever they do, so a rule that holds them back holds it too.
    /// It is worked out as a bundle is read, so that older bundles have it as well.
    #[serde(skip)]
    pub mapped_as: Vec<String>,
}

impl Entry {
    /// An entry with no summary, tag or steps.
    pub fn new(name: &str, operation: OperationLabel, effect: Effect) -> Self {
        Self {
            name: name.to_owned(),
            operation,
            operation_id: None,
            raw_name: None,
            summary: String::new(),
            effect,
            idempotent: effect == Effect::Read,
            is_free_form: false,
            tag: String::new(),
            steps: Vec::new(),
            mapped_as: Vec::new(),
        }
    }
}

/// One step, under every name by which its operation is, or would be, a tool.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StepUse {
    /// The operation's own tool name, then those of the tools that map it.
    pub names: Vec<String>,
    /// The step's own effect.
    pub effect: Effect,
    /// As [`Entry::operation`].
    #[serde(default, skip_serializing_if = "is_default")]
    pub operation: Option<OperationLabel>,
    /// As [`Entry::operation_id`].
    #[serde(default, skip_serializing_if = "is_default")]
    pub operation_id: Option<String>,
    /// As [`Entry::raw_name`], for a mapped tool that a script uses.
    #[serde(default, skip_serializing_if = "is_default")]
    pub raw_name: Option<String>,
}

impl StepUse {
    /// A call of the tool with this `entry`, which is known by `names`.
    pub fn of(entry: &Entry, names: Vec<String>) -> Self {
        Self {
            names,
            effect: entry.effect,
            operation: Some(entry.operation.clone()),
            operation_id: entry.operation_id.clone(),
            raw_name: entry.raw_name.clone(),
        }
    }
}

/// What `tools/list` says of a tool, besides its entry.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Definition {
    /// What the tool is for.
    pub description: String,
    /// The JSON Schema of its arguments, cut to size.
    pub input_schema: Map<String, Value>,
    /// The JSON Schema of its result, if the connector declares one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub output_schema: Option<Map<String, Value>>,
}
