//! The result of a call that has only been planned, which a script can pass on and cannot look at.

use serde::Deserialize;
use serde_json::Value;

/// A part of such a result, as it stands among the arguments of a later call.
#[derive(Deserialize)]
pub struct LaterValue {
    /// The number that the planned call was given.
    pub call: usize,
    /// The keys that lead to the part.
    pub path: Vec<String>,
}

impl LaterValue {
    /// The answer to a planned call. It is not JSON, so no API's answer can be taken for one.
    pub fn answer(token: &str, call: usize) -> String {
        format!("@{token} {call}")
    }

    /// What `value` stands for, if it is a part of an answer with this `token`.
    pub fn of(value: &Value, token: &str) -> Option<Self> {
        if value.get("later")? != token {
            return None;
        }
        Self::deserialize(value).ok()
    }
}
