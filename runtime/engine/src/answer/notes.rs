//! What a reader must know besides an answer's data.

use std::mem::discriminant;

use serde::Serialize;
use serde_json::{Map, Value, json};
use tenon_bundle::text::counted;

const PARTIAL_ERRORS_SHOWN: usize = 5;

/// One remark. Its name is its key in the result's second block.
#[derive(Clone, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Note {
    /// Headers that can be the answer itself, such as the address of a new record.
    Headers(Value),
    /// The answer is a link that was not followed.
    Redirect(&'static str),
    /// Bytes were lost in decoding the reply.
    Undecodable(String),
    /// The reply may not be what was asked for.
    Warning(String),
    /// The reply was not in its protocol's form.
    Reply(&'static str),
    /// A file is not as the API sent it, since a secret in it was overwritten.
    Masked(String),
    /// A mapping found none of its fields.
    Mapping(String),
    /// The record has fields that were not asked for, so their absence says nothing.
    NotFetched {
        /// Their paths.
        fields: String,
        /// How to get them.
        hint: &'static str,
    },
    /// Errors that came beside the data.
    PartialErrors(Vec<Value>),
    /// What was partial or doubtful about a script's calls, by tool.
    Calls(Map<String, Value>),
    /// A script's writes that were sent and never answered.
    UncertainWrites(Vec<Value>),
    /// What a script printed.
    Log(String),
    /// A script returned nothing.
    Script(&'static str),
}

/// At most one note of each kind.
#[derive(Clone, Default)]
pub struct Notes(Vec<Note>);

impl Notes {
    /// Errors add up; of anything else, the later one stands.
    pub fn add(&mut self, note: Note) {
        let mut notes = self.0.iter_mut();
        let earlier = notes.find(|known| discriminant(*known) == discriminant(&note));
        match (earlier, note) {
            (Some(Note::PartialErrors(errors)), Note::PartialErrors(more)) => {
                let room = PARTIAL_ERRORS_SHOWN.saturating_sub(errors.len());
                errors.extend(more.into_iter().take(room));
            }
            (Some(earlier), note) => *earlier = note,
            (None, note) => self.0.push(note),
        }
    }

    /// Says in how many `places` a file was overwritten, if in any.
    pub fn add_masked(&mut self, places: usize) {
        if places > 0 {
            self.add(Note::Masked(format!(
                "This is not the file as the API sent it: in {}, it held the text of a secret of the \
                 login, which was overwritten with asterisks. Tell the user.",
                counted(places, "place")
            )));
        }
    }

    /// Adds each note of a later reply.
    pub fn merge(&mut self, later: Self) {
        for note in later.0 {
            self.add(note);
        }
    }

    /// Whether the record has fields that the data lacks.
    pub(crate) fn tell_of_unfetched_fields(&self) -> bool {
        self.0
            .iter()
            .any(|note| matches!(note, Note::NotFetched { .. }))
    }

    /// Whether the reply may not be what was asked for.
    pub(crate) fn hold_a_warning(&self) -> bool {
        self.0.iter().any(|note| matches!(note, Note::Warning(_)))
    }

    /// For a result that is not one reply, and so has no headers of its own.
    pub(crate) fn forget_headers(&mut self) {
        self.0.retain(|note| !matches!(note, Note::Headers(_)));
    }

    /// For a script that is run for its writes, and need give no result.
    pub(crate) fn forget_lack_of_result(&mut self) {
        self.0.retain(|note| !matches!(note, Note::Script(_)));
    }

    /// Each note under its key.
    pub fn into_json(self) -> Map<String, Value> {
        let mut block = Map::new();
        for note in self.0 {
            if let Value::Object(entry) = json!(note) {
                block.extend(entry);
            }
        }
        block
    }
}
