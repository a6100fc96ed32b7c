//! Why a text is not a template.

use super::{MAX_BLOCKS, MAX_DEPTH, MAX_LENGTH, inspect::MAX_BLOCK_DEPTH, render::SKIP_EMPTY};
use crate::FunctionError;

/// What is wrong with a template, whatever data it is given.
#[derive(Clone, Debug, thiserror::Error)]
pub enum TemplateSyntaxError {
    /// Parsing it could take too long.
    #[error(
        "a template may be {MAX_LENGTH} bytes long and {MAX_DEPTH} brackets deep, with {MAX_BLOCKS} blocks"
    )]
    TooBig,
    /// The parser refused it, for this reason.
    #[error("not a Handlebars template: {0}")]
    Malformed(String),
    /// A partial can call itself without end.
    #[error("partials and decorators are not supported")]
    Partial,
    /// Each block inside another multiplies the work.
    #[error("blocks may nest {MAX_BLOCK_DEPTH} deep")]
    TooDeep,
    /// It calls a function that does not exist.
    #[error("there is no function `{name}`; {hint}")]
    UnknownFunction {
        /// The name as it is written.
        name: String,
        /// The nearest one, or else the choices.
        hint: String,
    },
    /// This function is called with a `#`.
    #[error("`{0}` takes no block; remove the `#`")]
    TakesNoBlock(String),
    /// A function is given too many arguments, or too few.
    #[error("`{name}` takes {wanted}, and is given {given}")]
    ArgumentCount {
        /// The function.
        name: String,
        /// How many it takes, in words.
        wanted: String,
        /// How many it is given.
        given: usize,
    },
    /// The last argument of this function is not its one option.
    #[error("the third argument of `{0}` is \"{SKIP_EMPTY}\"")]
    UnknownOption(String),
    /// A literal argument can never work.
    #[error(transparent)]
    Literal(#[from] FunctionError),
}

impl From<handlebars::TemplateError> for TemplateSyntaxError {
    fn from(error: handlebars::TemplateError) -> Self {
        Self::Malformed(error.reason().to_string())
    }
}
