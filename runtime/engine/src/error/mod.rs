//! A failed call, in the form that a model can act on.
//!
//! Code decides by a failure's `code` and [`Cause`], never by its message. What to do next is kept
//! as a [`Remedy`], and `hint` alone puts it into words.

mod approval;
mod hint;

use std::fmt;

pub use approval::Approval;
pub(crate) use hint::Audience;
pub use hint::Remedy;
use serde_json::{Map, Value, json};
use tenon_bundle::{BundleError, ErrorCode};

/// Why a call failed, where its code does not say enough to decide what happens next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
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
    /// The request would have gone outside the connector's endpoints.
    OutsideEndpoints,
    /// There is no such tool. MCP reports that as an error of the protocol.
    UnknownTool,
    /// A stored plan does not open.
    PlanDamaged,
}

/// How far a call's writes got.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Written {
    /// Nothing was changed, so the call can be made again.
    #[default]
    Nothing,
    /// A write was sent, and nobody knows whether it was carried out.
    Maybe,
    /// The API carried out a write.
    Done,
}

/// All that is known of a [`Failure`].
#[derive(Clone, Debug)]
pub struct Facts {
    /// The kind of failure.
    pub code: ErrorCode,
    /// Why it failed, more exactly than `code`.
    pub cause: Cause,
    /// What happened.
    pub message: String,
    /// The API's HTTP status.
    pub status: Option<u16>,
    /// The seconds to wait before trying again.
    pub retry_after: Option<u64>,
    /// The API's own error, shortened.
    pub details: Option<Value>,
    /// Further keys of the error's JSON, such as a script's line.
    pub more: Map<String, Value>,
    /// The same request may well succeed in a moment.
    pub is_transient: bool,
    remedy: Remedy,
    written: Written,
    audience: Audience,
}

/// A failed call. Boxed, so that the results that carry it stay small.
#[derive(Clone, Debug)]
pub struct Failure(Box<Facts>);

impl Failure {
    /// A failure with the usual hint for its code.
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self(Box::new(Facts {
            code,
            cause: Cause::Unspecified,
            message: message.into(),
            status: None,
            retry_after: None,
            details: None,
            more: Map::new(),
            is_transient: false,
            remedy: Remedy::Usual,
            written: Written::Nothing,
            audience: Audience::Local,
        }))
    }

    /// The caller's arguments are at fault.
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::ValidationError, message)
    }

    /// The connector's configuration is at fault.
    pub fn mapping(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::MappingError, message)
    }

    /// The API is at fault.
    pub fn upstream(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::UpstreamError, message)
    }

    /// Tenon is at fault.
    pub fn internal(cause: impl fmt::Display) -> Self {
        Self::new(ErrorCode::InternalError, cause.to_string())
    }

    /// Says what to do next. It is left unsaid if it could lead to a write being repeated.
    #[must_use]
    pub fn hint(self, hint: impl Into<String>) -> Self {
        self.remedy(Remedy::Advice(hint.into()))
    }

    /// Says what would mend it.
    #[must_use]
    pub fn remedy(mut self, remedy: Remedy) -> Self {
        self.remedy = remedy;
        self
    }

    /// Says why, for the code that decides what happens next.
    #[must_use]
    pub fn because(mut self, cause: Cause) -> Self {
        self.cause = cause;
        self
    }

    /// Lets a read be tried again in a moment.
    #[must_use]
    pub fn transient(mut self) -> Self {
        self.is_transient = true;
        self
    }

    /// The same failure under a code that says more.
    #[must_use]
    pub fn recoded(mut self, code: ErrorCode) -> Self {
        self.code = code;
        self.is_transient = matches!(
            code,
            ErrorCode::RateLimitExceeded | ErrorCode::ServiceUnavailable | ErrorCode::Timeout
        );
        self.remedy(Remedy::Usual)
    }

    /// Records how far the call's writes got. Nothing later can lower that.
    #[must_use]
    pub(crate) fn after(mut self, written: Written) -> Self {
        self.written = self.written.max(written);
        self
    }

    /// Words the hint for the one who will read it.
    #[must_use]
    pub(crate) fn addressed_to(mut self, audience: Audience) -> Self {
        self.audience = audience;
        self
    }

    /// How far the call's writes got before it failed.
    pub fn written(&self) -> Written {
        self.written
    }

    /// The question that a person must answer before the call can be made.
    pub fn approval(&self) -> Option<&Approval> {
        match &self.remedy {
            Remedy::Approve(approval) => Some(approval),
            _ => None,
        }
    }

    /// Sends the person who must approve to a team server's review page at `link`.
    #[must_use]
    pub fn reviewed_at(mut self, link: String) -> Self {
        if let Remedy::Approve(approval) = &mut self.remedy {
            approval.link = Some(link);
        }
        self
    }

    /// The installed connector that wants a login.
    pub fn login_for(&self) -> Option<&str> {
        match &self.remedy {
            Remedy::LogIn { connector, .. } | Remedy::CheckSecrets { connector, .. } => {
                Some(connector)
            }
            _ => None,
        }
    }

    /// What to do next, in words.
    pub fn recovery_hint(&self) -> String {
        hint::render(self)
    }

    /// The failure as a tool's result gives it.
    pub fn to_json(&self) -> Value {
        let mut error = Map::new();
        for (key, value) in [
            ("code", json!(self.code)),
            ("message", json!(self.message)),
            ("recovery_hint", json!(self.recovery_hint())),
            ("status", json!(self.status)),
            ("retry_after", json!(self.retry_after)),
            ("details", json!(self.details)),
            ("approval_id", json!(self.approval().map(|it| &it.id))),
        ] {
            if !value.is_null() {
                error.insert(key.to_owned(), value);
            }
        }
        error.extend(self.more.clone());
        json!({"error": error})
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
            tenon_profiles::Error::Key(cause) => {
                Self::new(ErrorCode::AuthRequired, cause.to_string())
                    .because(Cause::KeyUnavailable)
                    .hint("Tell the user what the message says, then call again.")
            }
            other => Self::internal(other),
        }
    }
}
