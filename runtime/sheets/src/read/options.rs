//! What a caller says of a file.

use encoding_rs::Encoding;
use indexmap::IndexMap;
use serde::{Deserialize, Deserializer, de::Error};
use serde_json::Value;

/// How to read a file. All of it is optional.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "an object of options")]
pub struct Reading {
    /// The wanted headers. With none, every column is given.
    pub(super) columns: IndexMap<String, ColumnType>,
    /// A name, or a position from 1.
    pub(super) sheet: Option<Value>,
    pub(super) decimal: Option<DecimalMark>,
    pub(super) dates: Option<DateOrder>,
    /// For a file of text that has no byte order mark.
    pub encoding: Option<Charset>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum ColumnType {
    #[serde(alias = "string")]
    Text,
    Number,
    Date,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
pub(super) enum DecimalMark {
    #[serde(rename = ".")]
    Point,
    #[serde(rename = ",")]
    Comma,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum DateOrder {
    Dmy,
    Mdy,
    Ymd,
}

/// An encoding, by any of its usual names.
#[derive(Clone, Copy)]
pub struct Charset(pub(super) &'static Encoding);

impl<'de> Deserialize<'de> for Charset {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let label = String::deserialize(deserializer)?;
        let known = Encoding::for_label_no_replacement(label.as_bytes());
        known.map(Self).ok_or_else(|| {
            D::Error::custom(
                "unknown `encoding`, expected one such as windows-1252, gbk or shift_jis",
            )
        })
    }
}
