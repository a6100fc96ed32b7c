//! A tool that connector.yaml writes in JavaScript.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Entry, Plan};

/// The code of a `script:` tool, and all that it can call.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Script {
    /// The body of an async function.
    pub code: String,
    /// By the name that the code calls it: `api.NAME`.
    pub uses: IndexMap<String, Used>,
}

/// Something that a script can call.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Used {
    /// Another tool of connector.yaml, by its name.
    Tool(String),
    /// An operation as it is. It travels with the script, since the connector need not serve it.
    Operation(Box<UsedOperation>),
}

/// An operation as a tool that only a script can call.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct UsedOperation {
    /// Its name and effect, for the audit log.
    pub entry: Entry,
    /// What its arguments are held to.
    pub input_schema: Map<String, Value>,
    /// How it runs.
    pub plan: Plan,
}
