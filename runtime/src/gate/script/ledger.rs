//! What a script's calls did, kept outside the script so that no script can lose or hide it.

use serde_json::{Map, Value, json};
use tenon_bundle::{json_len, text::clip};
use tenon_sandbox::ToolCall;

use crate::{Approval, Failure, error::Written, reply::Notes};

/// Enough of a write's arguments to tell it from the others.
const ARGUMENTS_BYTES: usize = 240;
const ARGUMENT_CHARACTERS: usize = 60;
const TOOLS_NOTED: usize = 5;

/// What came of one call.
pub(super) struct Called {
    pub result: Result<Answer, Failure>,
    pub written: Written,
}

/// A call's whole result, in the form that the script asked for.
pub(super) struct Answer {
    pub json: String,
    /// Whatever is partial or doubtful about it.
    pub notes: Notes,
}

impl Called {
    /// A call that sent nothing.
    pub fn refused(failure: Failure) -> Self {
        Self {
            result: Err(failure),
            written: Written::Nothing,
        }
    }

    /// The question that a person must answer before the call can be made.
    pub fn approval(&self) -> Option<&Approval> {
        self.result.as_ref().err()?.approval.as_ref()
    }
}

#[derive(Default)]
pub(super) struct Ledger {
    /// The writes that the API carried out, in the order of their answers.
    pub completed: Vec<Value>,
    /// The writes that were sent and never answered.
    pub uncertain: Vec<Value>,
    /// For each tool, what was partial or doubtful about its latest such answer.
    notes: Map<String, Value>,
}

impl Ledger {
    pub fn record(&mut self, call: &ToolCall, called: &Called) {
        match called.written {
            Written::Nothing => {}
            Written::Maybe => self.uncertain.push(write(call, called)),
            Written::Done => self.completed.push(write(call, called)),
        }
        if let Ok(answer) = &called.result
            && !answer.notes.is_empty()
            && (self.notes.len() < TOOLS_NOTED || self.notes.contains_key(&call.tool))
        {
            self.notes
                .insert(call.tool.clone(), answer.notes.clone().into());
        }
    }

    /// How far the writes got, at the furthest.
    pub fn written(&self) -> Written {
        if !self.completed.is_empty() {
            Written::Done
        } else if !self.uncertain.is_empty() {
            Written::Maybe
        } else {
            Written::Nothing
        }
    }

    /// What must be said beside a result that the script was content with.
    pub fn into_notes(self) -> Notes {
        let mut notes = Notes::new();
        if !self.notes.is_empty() {
            notes.insert("calls".into(), self.notes.into());
        }
        if !self.uncertain.is_empty() {
            notes.insert("uncertain_writes".into(), self.uncertain.into());
        }
        notes
    }
}

fn write(call: &ToolCall, called: &Called) -> Value {
    let mut write = json!({"tool": call.tool, "arguments": brief(&call.arguments)});
    // A tool of several steps can fail after it has written.
    if let Err(failure) = &called.result {
        write["then_failed"] = json!(failure.code);
    }
    write
}

/// The arguments, with long ones cut, for as far as they fit.
fn brief(arguments: &Map<String, Value>) -> Map<String, Value> {
    let mut brief = Map::new();
    for (name, value) in arguments {
        if json_len(&brief) + name.len() > ARGUMENTS_BYTES {
            break;
        }
        let shown = match value {
            Value::String(text) => clip(text, ARGUMENT_CHARACTERS).into(),
            _ if json_len(value) > ARGUMENT_CHARACTERS => {
                clip(&value.to_string(), ARGUMENT_CHARACTERS).into()
            }
            _ => value.clone(),
        };
        brief.insert(name.clone(), shown);
    }
    brief
}
