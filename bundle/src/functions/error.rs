//! Why a function gave no value. No message shows a text that may be a secret.

use serde_json::Value;

use crate::Type;

/// A function of templates or expressions was given something that it cannot use.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum FunctionError {
    /// The function, and the types that it was given.
    #[error("`{0}` cannot take ({1})")]
    WrongTypes(String, String),
    /// For `base64_decode`.
    #[error("`base64_decode` was given text that is not base64")]
    NotBase64,
    /// For `number`.
    #[error("`number` was given text that is not a number")]
    NotANumber,
    /// For an HMAC.
    #[error("the key's length does not suit this digest")]
    KeyLength,
    /// The argument is left out: with one too many, it is what was meant to be signed.
    #[error(
        "a digest is written as hex, HEX, base64, base64url or bytes; `concat` joins several texts"
    )]
    UnknownDigestForm,
    /// The function, and the JSON of what it took for a time.
    #[error("{0} cannot read {1}")]
    NotATime(&'static str, String),
    /// The JSON of what was given as a unit.
    #[error("the unit of a time is 's' or 'ms', not {0}")]
    UnknownUnit(String),
    /// A number that is a likely time in neither unit.
    #[error(
        "{0} may count seconds or milliseconds; say which, as in iso_date(time, 'ms') or iso_date(time, 's')"
    )]
    UnitUnclear(f64),
    /// The pattern, and what is wrong with it.
    #[error("`{0}` is not a strftime pattern: {1}")]
    BadPattern(String, String),
    /// The JSON of what was given as a zone.
    #[error("{0} is not a time zone; write it like \"+08:00\" or \"Asia/Shanghai\"")]
    UnknownZone(String),
}

impl FunctionError {
    pub(crate) fn wrong_types(name: &str, types: impl Iterator<Item = Type>) -> Self {
        let types: Vec<_> = types.map(|kind| kind.as_str()).collect();
        Self::WrongTypes(name.to_owned(), types.join(", "))
    }

    pub(crate) fn wrong_arguments(name: &str, arguments: &[&Value]) -> Self {
        Self::wrong_types(name, arguments.iter().map(|argument| Type::of(argument)))
    }
}
