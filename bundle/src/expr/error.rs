//! Why an expression could not be read, or gave no value.

use super::{MAX_BRACKETS, MAX_DEPTH, MAX_LENGTH, numbers::MAX_DIGITS};
use crate::FunctionError;

/// A text is not an expression that Tenon runs.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ExprSyntaxError {
    /// Parsing or evaluating it could overflow the stack.
    #[error(
        "an expression may be {MAX_LENGTH} bytes long, {MAX_BRACKETS} brackets deep and {MAX_DEPTH} operators deep"
    )]
    TooBig,
    /// The parser refused it.
    #[error("`{start}` is not JMESPath: {reason}, at character {column}{}", if *is_ascii { "" } else { "; a non-ASCII name needs double quotes" })]
    NotJmespath {
        /// As much of it as is worth showing.
        start: String,
        /// The parser's words.
        reason: String,
        /// Counted from 1.
        column: usize,
        /// If not, a name that lacks its quotes is the likely cause.
        is_ascii: bool,
    },
    /// A literal in backticks is not JSON that can be kept.
    #[error("a literal cannot be read")]
    BadLiteral,
    /// The function, and how many arguments it is given, in words.
    #[error("`{0}` cannot take {1}")]
    WrongCount(String, String),
    /// The name, and a hint.
    #[error("there is no function `{0}`; {1}")]
    UnknownFunction(String, String),
}

/// An expression does not fit its data.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ExprError {
    /// A function refused its arguments.
    #[error(transparent)]
    Function(#[from] FunctionError),
    /// It has used up its steps.
    #[error(
        "the expression does too much work for the size of its data; filter first, or repeat less"
    )]
    TooMuchWork,
    /// It needs more than so many MiB.
    #[error("the expression builds too much data (over {0} MiB); keep fewer items or fields")]
    TooMuchData(usize),
    /// A number is too long for arithmetic.
    #[error("arithmetic takes numbers of up to {MAX_DIGITS} digits")]
    TooManyDigits,
    /// This function was to order values that have no order in common.
    #[error("`{0}` needs all numbers or all strings")]
    Unordered(String),
    /// The function, and what it found in a number's place.
    #[error("`{0}` needs numbers, and the list holds {1}")]
    NotANumber(String, String),
    /// The start of a text that has digits, and is no number.
    #[error("the text {0:?} cannot be compared with a number")]
    Incomparable(String),
    /// `&` is outside a function that takes a key.
    #[error("`&` belongs in sort_by, max_by, min_by or map")]
    StrayKey,
    /// As in `[::0]`.
    #[error("a slice's step cannot be 0")]
    ZeroStep,
    /// The data is not JSON, in the parser's words.
    #[error("{0}")]
    NotJson(String),
}
