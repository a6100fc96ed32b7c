//! A failed call, in the form that a model can act on.
//!
//! Code decides by a failure's `code` and [`Cause`], never by its message. What to do next is kept
//! as a [`Remedy`], and `hint` alone puts it into words.

mod approval;
mod hint;

use std::fmt;

pub use approval::Approval;
pub(crate) use hint::{Audience, Remedy};
use serde::Serialize;
use serde_json::{Value, json};
use tenon_bundle::{BundleError, ErrorCode};

/// Why a call failed, where its code does not say enough to decide what happens next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// The code says all that is known.
    #[default]
    Unspecified,
    /// The API said that it did not do what was asked.
    ApiRefused,
    /// A status, a header or a connector's rule said that the login was refused.
    LoginRefused,
    /// The reply looks like a login page, or leads to one. This is only a guess.
    LoginSuspected,
    /// The API's reply does not say whether it did the work.
    ReplyUnclear,
    /// The call's time ran out.
    DeadlinePassed,
    /// The key that opens stored logins cannot be read, so logging in again would not help.
    KeyUnavailable,
    /// A login would travel over plain HTTP.
    PlainHttp,
    /// The TLS handshake failed, or the server wants a client certificate.
    Tls,
}

/// How far a call's writes got.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Written {
    /// Nothing was changed, so the call can be made again.
    #[default]
    Nothing,
    /// A write was sent, and nobody knows whether it was carried out.
    Maybe,
    /// The API carried out a write.
    Done,
}

/// All that is known of a [`Failure`]. Its JSON is what the model sees.
#[derive(Clone, Debug, Serialize)]
pub struct Facts {
    /// The kind of failure.
    pub code: ErrorCode,
    /// What happened.
    pub message: String,
    /// What to do next.
    pub recovery_hint: String,
    /// The API's HTTP status.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    /// The seconds to wait before trying again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_after: Option<u64>,
    /// The API's own error, shortened.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub details: Option<Value>,
    /// The steps of a `steps` tool that ran before the failure.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub completed_steps: Option<Vec<String>>,
    /// What to give `tenon approve`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval_id: Option<String>,
    /// Further keys of the error's JSON, such as a script's line.
    #[serde(flatten)]
    pub(crate) more: serde_json::Map<String, Value>,
    /// Why it failed, more exactly than `code`.
    #[serde(skip)]
    pub cause: Cause,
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
    #[serde(skip)]
    remedy: Remedy,
    #[serde(skip)]
    written: Written,
    #[serde(skip)]
    audience: Audience,
}

/// A failed call. Boxed, so that the results that carry it stay small.
#[derive(Clone, Debug)]
pub struct Failure(Box<Facts>);

impl Failure {
    /// A failure with the usual hint for its code.
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        let facts = Facts {
            code,
            message: message.into(),
            recovery_hint: String::new(),
            status: None,
            retry_after: None,
            details: None,
            completed_steps: None,
            approval_id: None,
            more: serde_json::Map::new(),
            cause: Cause::Unspecified,
            approval: None,
            login_for: None,
            is_transient: false,
            is_unknown_tool: false,
            remedy: Remedy::Usual,
            written: Written::Nothing,
            audience: Audience::Local,
        };
        Self(Box::new(facts)).with_current_hint()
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

    /// Says what to do next. It is left unsaid if it could lead to a write being repeated.
    #[must_use]
    pub fn hint(self, hint: impl Into<String>) -> Self {
        self.remedy(Remedy::Advice(hint.into()))
    }

    #[must_use]
    pub(crate) fn remedy(mut self, remedy: Remedy) -> Self {
        self.remedy = remedy;
        self.with_current_hint()
    }

    #[must_use]
    pub(crate) fn because(mut self, cause: Cause) -> Self {
        self.cause = cause;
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
        self.code = code;
        self.is_transient = is_worth_retrying(code);
        self.remedy(Remedy::Usual)
    }

    /// Records how far the call's writes got. Nothing later can lower that.
    #[must_use]
    pub(crate) fn after(mut self, written: Written) -> Self {
        self.written = self.written.max(written);
        self.with_current_hint()
    }

    /// How far the call's writes got before it failed.
    pub(crate) fn written(&self) -> Written {
        self.written
    }

    /// Words the hint for the one who will read it.
    #[must_use]
    pub(crate) fn addressed_to(mut self, audience: Audience) -> Self {
        self.audience = audience;
        self.with_current_hint()
    }

    fn with_current_hint(mut self) -> Self {
        self.recovery_hint = hint::render(&self.0);
        self
    }

    /// The failure as a tool's result gives it.
    pub fn to_json(&self) -> Value {
        json!({"error": self.0})
    }
}

/// Whether an API that answers with this may well succeed in a moment.
pub(crate) fn is_worth_retrying(code: ErrorCode) -> bool {
    matches!(
        code,
        ErrorCode::RateLimitExceeded | ErrorCode::ServiceUnavailable | ErrorCode::Timeout
    )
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
                .because(Cause::KeyUnavailable)
                .hint("Tell the user what the message says, then call again."),
            other => Self::internal(other),
        }
    }
}
