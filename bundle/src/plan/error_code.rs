//! The codes of failures, which a connector's rules can name.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Why a call failed, as the model is told.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum ErrorCode {
    /// The arguments are wrong.
    ValidationError,
    /// There is no login, or the API refused it.
    AuthRequired,
    /// The policy or the API forbids the call.
    PermissionDenied,
    /// A person must approve the call first.
    ApprovalRequired,
    /// The record does not exist.
    ResourceNotFound,
    /// The record changed, or exists already.
    Conflict,
    /// Too many calls were made.
    RateLimitExceeded,
    /// The API cannot be reached, or is down.
    ServiceUnavailable,
    /// The deadline passed.
    Timeout,
    /// A write was sent, and may or may not have happened.
    OutcomeUnknown,
    /// The reply is over the size limit.
    ResponseTooLarge,
    /// The API failed in some other way.
    UpstreamError,
    /// The connector's own configuration does not fit the data.
    MappingError,
    /// A fault in Tenon.
    InternalError,
    /// A script threw, or ran past a limit.
    ScriptError,
}

impl std::fmt::Display for ErrorCode {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(out)
    }
}
