//! A result's data, decoded no further than the call needs.

use std::borrow::Cow;

use serde_json::Value;
use tenon_bundle::{Expr, ExprError, ReplyHead};

use super::{Notes, json};
use crate::{Failure, files::SavedFile, mask::Masker};

/// What was asked for.
pub enum Data {
    /// The status of a reply without a body.
    Empty(u16),
    /// Valid, compact JSON that nothing has had to parse.
    Raw(String),
    /// JSON that has been parsed.
    Json(Value),
    /// Text that is not JSON.
    Text(String),
    /// A file in memory.
    Bytes {
        /// Its format.
        media_type: String,
        /// Its contents.
        bytes: Vec<u8>,
    },
    /// A file that went to disk.
    Saved(SavedFile),
}

impl Data {
    /// From text that is known to be valid JSON.
    pub fn from_valid_json(json: &str) -> Self {
        Self::Raw(json::minified(json))
    }

    /// The same without the secrets. A file that this changes gets a note.
    #[must_use]
    pub fn masked(mut self, masker: &Masker, notes: &mut Notes) -> Self {
        match &mut self {
            Self::Raw(text) if masker.finds(text.as_bytes()) => match json::parse(text) {
                Ok(value) => return Self::Json(value).masked(masker, notes),
                Err(_) => *text = masker.text(text).into_owned(),
            },
            Self::Json(value) => masker.value(value),
            Self::Text(text) => *text = masker.text(text).into_owned(),
            Self::Bytes { bytes, .. } => notes.add_masked(masker.bytes(bytes)),
            Self::Raw(_) | Self::Empty(_) | Self::Saved(_) => {}
        }
        self
    }

    /// Whether it is JSON, parsed or not.
    pub fn is_json(&self) -> bool {
        matches!(self, Self::Raw(_) | Self::Json(_))
    }

    /// Text is a string; an empty body and a file in memory are null.
    pub fn into_value(self) -> Result<Value, Failure> {
        match self {
            Self::Raw(text) => json::parse(&text),
            Self::Json(value) => Ok(value),
            Self::Text(text) => Ok(text.into()),
            Self::Saved(file) => Ok(file.to_json()),
            Self::Empty(_) | Self::Bytes { .. } => Ok(Value::Null),
        }
    }

    /// Nothing, unless the data is JSON.
    pub fn json_text(&self) -> Option<Cow<'_, str>> {
        match self {
            Self::Raw(text) => Some(text.into()),
            Self::Json(value) => Some(value.to_string().into()),
            _ => None,
        }
    }

    /// The same value as JSON text.
    pub fn into_json_text(self) -> Result<String, Failure> {
        match self {
            Self::Raw(text) => Ok(text),
            other => Ok(other.into_value()?.to_string()),
        }
    }

    /// Evaluates an expression, parsing only what it reads.
    pub fn eval(&self, expr: &Expr, head: &dyn ReplyHead) -> Result<Value, ExprError> {
        match self {
            Self::Raw(text) => expr.eval_json(text, head),
            Self::Json(value) => expr.eval(value, head),
            Self::Text(text) => expr.eval(&text.as_str().into(), head),
            Self::Empty(_) | Self::Bytes { .. } | Self::Saved(_) => expr.eval(&Value::Null, head),
        }
    }

    /// What an expression gives, left unparsed if it only names a part.
    pub fn pick(&self, expr: &Expr, head: &dyn ReplyHead) -> Result<Self, ExprError> {
        if let Self::Raw(text) = self
            && let Some(part) = expr.find_in_json(text)
        {
            return Ok(Self::Raw(part.to_owned()));
        }
        self.eval(expr, head).map(Self::Json)
    }
}
