//! What a script's calls did, kept outside the script so that no script can lose or hide it.

use serde_json::{Map, Value, json};
use tenon_bundle::{json_len, text::sha256_hex};
use tenon_sandbox::ScriptCall;

use crate::{
    Approval, Failure, Written,
    answer::{Note, Notes, abridged},
};

/// A write's arguments are kept whole up to this size, since any part may be what tells it apart.
const ARGUMENTS_BYTES: usize = 2000;
const TOOLS_NOTED: usize = 5;

/// What came of one call.
pub(super) struct Called {
    pub result: Result<Returned, Failure>,
    pub written: Written,
}

/// A call's whole result, in the form that the script asked for.
pub(super) struct Returned {
    pub json: String,
    /// Whatever is partial or doubtful about it, as the model would be told.
    pub notes: Map<String, Value>,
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
        self.result.as_ref().err()?.approval()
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
    pub fn record(&mut self, call: &ScriptCall, called: &Called) {
        match called.written {
            Written::Nothing => {}
            Written::Maybe => self.uncertain.push(write(call, called)),
            Written::Done => self.completed.push(write(call, called)),
        }
        if let Ok(answer) = &called.result {
            self.note(&call.tool, answer);
        }
    }

    pub fn note(&mut self, tool: &str, answer: &Returned) {
        if !answer.notes.is_empty()
            && (self.notes.len() < TOOLS_NOTED || self.notes.contains_key(tool))
        {
            self.notes
                .insert(tool.to_owned(), answer.notes.clone().into());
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
        let mut notes = Notes::default();
        if !self.notes.is_empty() {
            notes.add(Note::Calls(self.notes));
        }
        if !self.uncertain.is_empty() {
            notes.add(Note::UncertainWrites(self.uncertain));
        }
        notes
    }
}

fn write(call: &ScriptCall, called: &Called) -> Value {
    let mut write = json!({"tool": call.tool, "arguments": call.arguments});
    if json_len(&call.arguments) > ARGUMENTS_BYTES {
        let digest = sha256_hex(write["arguments"].to_string());
        write["arguments"] = abridged(&write["arguments"], ARGUMENTS_BYTES);
        write["shortened_from"] = format!("sha256:{digest:.12}").into();
    }
    // A tool of several steps can fail after it has written.
    if let Err(failure) = &called.result {
        write["then_failed"] = json!(failure.code);
    }
    write
}
