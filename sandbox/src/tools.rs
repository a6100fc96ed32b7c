//! The one way out of the sandbox.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Makes the calls that a script asks for.
pub trait Tools: Sync {
    /// Makes one call, and gives its result as JSON text. The future is always run to its end.
    fn call(&self, call: ScriptCall) -> impl Future<Output = Result<String, CallError>> + Send;

    /// Reads or saves a file for the script, and gives the outcome as JSON text.
    fn use_files(&self, call: FileCall) -> impl Future<Output = Result<String, CallError>> + Send;

    /// The script has ended, so the calls still in flight may be cut short where that is safe.
    fn script_ended(&self) {}
}

/// What a script can ask of its host.
pub(crate) enum HostCall {
    Tool(ScriptCall),
    Files(FileCall),
}

/// `files.ACTION(name, …)`.
#[derive(Debug)]
pub struct FileCall {
    /// Which function of `files` it is.
    pub action: FileAction,
    /// The file or the folder, as the script named it.
    pub name: String,
    /// What is to be saved, or else the options. It stays text, since rows can be very many.
    pub json: String,
}

/// A function of `files`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FileAction {
    /// What a folder holds.
    List,
    /// A file's text.
    Text,
    /// A spreadsheet's rows.
    Rows,
    /// Makes a new file.
    Save,
}

/// `api.TOOL(arguments)`, in one of its forms.
#[derive(Clone, Debug, PartialEq)]
pub struct ScriptCall {
    /// The name that the script used.
    pub tool: String,
    /// What it wants back.
    pub form: CallForm,
    /// A JSON object.
    pub arguments: serde_json::Map<String, Value>,
    /// Each key whose value was `undefined`, which JSON leaves out, after the argument that it is in.
    pub undefined: Vec<(String, String)>,
}

/// What a script wants back from a call.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CallForm {
    /// `api.TOOL(…)`: the tool's whole result.
    Result,
    /// `api.TOOL.all(…)`: an array of every page's items.
    All,
    /// `api.TOOL.raw(…)`: `{status, headers, body}`.
    Raw,
}

/// Why a call failed. The script catches it as an `Error` with these properties.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CallError {
    /// Such as `RESOURCE_NOT_FOUND`.
    pub code: String,
    /// What went wrong.
    pub message: String,
    /// What to do about it.
    pub hint: String,
    /// The API's HTTP status, if it answered.
    pub status: Option<u16>,
    /// The API's own account of the failure.
    pub details: Option<Value>,
}
