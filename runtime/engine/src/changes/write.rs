//! One write of a plan as it is stored: what is sent, what a person is shown, and what came of it.

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value, json};
use tenon_bundle::ErrorCode;
use wildmatch::WildMatch;

use super::{new_records::Fingerprint, references::Reference, values};
use crate::{
    answer::{REDACTED, redact},
    exec::Arguments,
    gate::FileDigests,
};

/// What a write does to its record.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    /// It changes the fields that it gives.
    Update,
    /// It gives the whole record, as a PUT does.
    Replace,
    /// It makes one.
    Create,
    /// It removes one.
    Delete,
    /// Only the API knows.
    #[default]
    Action,
}

/// One write.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct PlannedWrite {
    /// Its connector's name.
    pub connector: String,
    /// Its tool's name within that connector.
    pub tool: String,
    /// What it does.
    pub kind: ChangeKind,
    pub(super) arguments: Arguments,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) references: Vec<Reference>,
    #[serde(skip_serializing_if = "FileDigests::is_empty")]
    pub(super) files: FileDigests,
    /// What picks its record, such as an id, and any argument that its fields do not show.
    pub key: String,
    /// The field that people know the record by, and its value.
    pub(super) name: Option<(String, String)>,
    pub(super) seen: Seen,
    pub(super) fields: Vec<FieldChange>,
    /// Its request. Where the old values say all, only the first line.
    pub request: Vec<String>,
    /// Why it cannot be undone, or not wholly.
    pub cannot_undo: Option<String>,
    /// What a person should know before they agree.
    pub warning: Option<String>,
    /// What has become of it, from the plan's log.
    #[serde(skip)]
    pub state: WriteState,
}

/// What the reader found when the write was planned.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Seen {
    /// There is no reader, or it could not be used.
    #[default]
    Nothing,
    NoRecord,
    Record,
}

/// One field that a write changes.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct FieldChange {
    /// The keys that lead to it in the record.
    pub(super) at: Vec<String>,
    /// Nothing, if it is not known.
    #[serde(deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub old: Option<Value>,
    /// Nothing, if the write leaves it out or removes its record.
    #[serde(deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub new: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) loss: Option<Loss>,
}

/// Why a field's old value cannot be put back.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Loss {
    Unread,
    Hidden,
    ChildRows,
    OtherForm,
    SetByTheTool,
    NewKey,
}

/// What has become of a write.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WriteState {
    /// It has not been sent.
    #[default]
    Waiting,
    /// It is on its way.
    Sending,
    /// The API carried it out.
    Done(Box<Receipt>),
    /// It changed nothing, for this reason.
    Failed(ErrorCode, String),
    /// It may have been carried out, or a part of it.
    Unknown(String),
}

/// What is kept of a write's result.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Receipt {
    /// The start of it, for any write but an update or a deletion.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub(super) result: Value,
    /// The parts that later writes take, by their JSON pointers.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub(super) taken: Map<String, Value>,
    /// The tool and the arguments that reverse it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) undo: Option<(String, Arguments)>,
    /// Why nothing reverses it, if that showed only when it was sent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) stays: Option<String>,
    /// The fields of an update that the record held otherwise than they were sent.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub(super) held: Map<String, Value>,
    /// Which of them the API ignored, in words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) not_taken: Option<String>,
    /// A new record, as the plan left it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) made: Option<Fingerprint>,
}

/// Null is a value here, unlike a key that is absent.
fn present<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(input).map(Some)
}

impl Loss {
    pub fn words(self) -> &'static str {
        match self {
            Self::Unread => "is not in the record as it is read",
            Self::Hidden => "has a hidden old value",
            Self::ChildRows => "is a list of child rows",
            Self::OtherForm => "is read in another form than it is written",
            Self::SetByTheTool => "is set by the tool itself",
            Self::NewKey => "is of a record that gets another key",
        }
    }
}

impl WriteState {
    /// The state for a person.
    pub fn words(&self) -> &'static str {
        match self {
            Self::Waiting => "not sent",
            Self::Sending => "sending",
            Self::Done(receipt) if receipt.not_taken.is_some() => "not taken",
            Self::Done(_) => "made",
            Self::Failed(..) => "failed",
            Self::Unknown(_) => "unknown",
        }
    }

    /// Why it failed, what of it did not take, or why nobody knows.
    pub fn reason(&self) -> Option<&str> {
        match self {
            Self::Failed(_, reason) | Self::Unknown(reason) => Some(reason),
            Self::Done(receipt) => receipt.not_taken.as_deref(),
            _ => None,
        }
    }
}

impl FieldChange {
    /// Its name, with dots for one inside another.
    pub fn label(&self) -> String {
        self.at.join(".")
    }

    /// The old value for a person, if it is known.
    pub fn old_text(&self) -> Option<String> {
        self.old.as_ref().map(values::readable)
    }

    /// The new value for a person, if there is one.
    pub fn new_text(&self) -> Option<String> {
        self.new.as_ref().map(values::readable)
    }
}

impl PlannedWrite {
    /// What people know its record by.
    pub fn name(&self) -> Option<&str> {
        self.name.as_ref().map(|(_, name)| name.as_str())
    }

    /// Its record's name and key, as far as it has them.
    pub fn record(&self) -> String {
        match self.name() {
            Some(name) if self.key.is_empty() || name == self.key => name.to_owned(),
            Some(name) => format!("{name} ({})", self.key),
            None => self.key.clone(),
        }
    }

    /// Whether its record was read.
    pub fn has_old_values(&self) -> bool {
        self.seen == Seen::Record
    }

    /// The fields to show. Those that an update leaves out of an inner object are kept only in case
    /// the API clears them.
    pub fn fields(&self) -> impl Iterator<Item = &FieldChange> {
        let is_partial = self.kind == ChangeKind::Update;
        let all = self.fields.iter();
        all.filter(move |field| field.new.is_some() || !is_partial)
    }

    pub(super) fn redact(&mut self, globs: &[WildMatch]) {
        for field in &mut self.fields {
            if let Some(old) = &mut field.old {
                redact_at(&field.at, old, globs);
            }
        }
        if let Some((field, name)) = &self.name {
            let mut shown = json!(name);
            redact_at(std::slice::from_ref(field), &mut shown, globs);
            self.name.take_if(|_| shown == REDACTED);
        }
        if let WriteState::Done(receipt) = &mut self.state {
            redact(&mut receipt.result, globs);
        }
    }
}

/// Redacts a value as if it still stood in its record.
fn redact_at(at: &[String], value: &mut Value, globs: &[WildMatch]) {
    let mut record = Map::new();
    values::set(&mut record, at, value.take());
    let mut record = Value::Object(record);
    redact(&mut record, globs);
    let kept = at.iter().try_fold(&record, |inner, key| inner.get(key));
    *value = kept.cloned().unwrap_or_else(|| REDACTED.into());
}
