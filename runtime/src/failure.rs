//! A failed call, in the form that a model can act on.

use std::fmt;

use serde::Serialize;
use serde_json::{Value, json};
use tenon_bundle::{BundleError, ErrorCode};

use crate::Approval;

#[derive(Clone, Debug, Serialize)]
pub struct Facts {
    pub code: ErrorCode,
    pub message: String,
    pub recovery_hint: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_after: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub details: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub completed_steps: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval_id: Option<String>,
    /// What to ask the person, where the client can.
    #[serde(skip)]
    pub approval: Option<Approval>,
    /// The connector that wants a login.
    #[serde(skip)]
    pub login_for: Option<String>,
    /// The same request may well succeed in a moment.
    #[serde(skip)]
    pub is_transient: bool,
    /// MCP reports an unknown tool as a protocol error.
    #[serde(skip)]
    pub is_unknown_tool: bool,
}

/// Boxed, so that the results that carry it stay small.
#[derive(Clone, Debug)]
pub struct Failure(Box<Facts>);

impl Failure {
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self(Box::new(Facts {
            code,
            message: message.into(),
            recovery_hint: usual_hint(code).to_owned(),
            status: None,
            retry_after: None,
            details: None,
            completed_steps: None,
            approval_id: None,
            approval: None,
            login_for: None,
            is_transient: false,
            is_unknown_tool: false,
        }))
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::ValidationError, message)
    }

    pub(crate) fn mapping(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::MappingError, message)
    }

    pub(crate) fn upstream(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::UpstreamError, message)
    }

    pub(crate) fn internal(cause: impl fmt::Display) -> Self {
        Self::new(ErrorCode::InternalError, cause.to_string())
    }

    #[must_use]
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.recovery_hint = hint.into();
        self
    }

    #[must_use]
    pub(crate) fn transient(mut self) -> Self {
        self.is_transient = true;
        self
    }

    /// The same failure under a code that says more.
    #[must_use]
    pub(crate) fn recoded(mut self, code: ErrorCode) -> Self {
        (self.code, self.is_transient) = (code, may_pass(code));
        self.hint(usual_hint(code))
    }

    pub fn to_json(&self) -> Value {
        json!({"error": self.0})
    }
}

/// Whether an API that answers with this may well succeed in a moment.
pub(crate) fn may_pass(code: ErrorCode) -> bool {
    matches!(
        code,
        ErrorCode::RateLimitExceeded | ErrorCode::ServiceUnavailable | ErrorCode::Timeout
    )
}

fn usual_hint(code: ErrorCode) -> &'static str {
    match code {
        ErrorCode::ValidationError => "Correct the arguments and call again.",
        ErrorCode::AuthRequired => "Ask the user to log in, then call again.",
        ErrorCode::PermissionDenied => "Do not retry. Tell the user which permission is missing.",
        ErrorCode::ApprovalRequired => "Ask the user to approve the call, then make it again.",
        ErrorCode::ResourceNotFound => {
            "Check the identifier, or find it with a list or search tool."
        }
        ErrorCode::Conflict => "Read the current state, then decide whether to call again.",
        ErrorCode::RateLimitExceeded => "Wait, for retry_after seconds if given, then call again.",
        ErrorCode::ServiceUnavailable => "Try again later. If it persists, tell the user.",
        ErrorCode::Timeout => "Call again, asking for less if you can.",
        ErrorCode::OutcomeUnknown => {
            "The write may have happened. Check with a read before you try again."
        }
        ErrorCode::ResponseTooLarge => "Ask for less: a filter, fewer fields or a smaller page.",
        ErrorCode::UpstreamError => {
            "Read the API's reason. The same call will probably fail again."
        }
        ErrorCode::ScriptError => "Mend the script, and do not repeat its `completed_writes`.",
        ErrorCode::MappingError => "Tell the user: the connector's configuration needs mending.",
        ErrorCode::InternalError => "Tell the user. `tenon doctor` may show the cause.",
    }
}

impl std::ops::Deref for Failure {
    type Target = Facts;

    fn deref(&self) -> &Facts {
        &self.0
    }
}

impl std::ops::DerefMut for Failure {
    fn deref_mut(&mut self) -> &mut Facts {
        &mut self.0
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}

impl From<BundleError> for Failure {
    fn from(error: BundleError) -> Self {
        Self::internal(error)
    }
}

impl From<tenon_profiles::Error> for Failure {
    fn from(error: tenon_profiles::Error) -> Self {
        match error {
            tenon_profiles::Error::Key(cause) => Self::new(ErrorCode::AuthRequired, cause)
                .hint("Tell the user what the message says, then call again."),
            other => Self::internal(other),
        }
    }
}
