//! What went wrong in a database, in the same terms for every driver.

use tenon_bundle::ErrorCode;
use tenon_engine::{Cause, Failure};

/// A kind of fault. Drivers tell it by the database's codes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FaultKind {
    /// The user's name or password was refused.
    Login,
    /// The server has no such database, or the file is none.
    NoDatabase,
    /// There is no connection, or it broke.
    Connection,
    /// A write was under way, and some or all of it may stand.
    Unanswered,
    /// The server has no TLS, or its certificate is not trusted.
    Tls,
    /// The statement may name a table or a column that is not there.
    UnknownName,
    /// The statement or one of its values is wrong.
    Invalid,
    /// The type of a parameter cannot be told.
    Untyped,
    /// The login lacks a right, or a read tried to write.
    Denied,
    /// A constraint stands in the way.
    Constraint,
    /// Another transaction is in the way for now.
    Busy,
    /// The database stopped the statement.
    Stopped,
    /// The rows are past the limits.
    TooLarge,
    /// The database refused for some other reason.
    Other,
}

#[derive(Clone, Debug)]
pub struct Fault {
    pub kind: FaultKind,
    pub message: String,
    /// The database's own advice.
    pub hint: Option<String>,
}

impl FaultKind {
    pub fn saying(self, message: impl ToString) -> Fault {
        Fault {
            kind: self,
            message: message.to_string(),
            hint: None,
        }
    }

    /// By the standard's five characters, which PostgreSQL and MySQL both give.
    pub fn of_sqlstate(state: &str) -> Self {
        match state.get(..2).unwrap_or_default() {
            "08" => Self::Connection,
            "0A" | "21" | "22" | "42" => Self::Invalid,
            "23" => Self::Constraint,
            "25" => Self::Denied,
            "28" => Self::Login,
            "3D" => Self::NoDatabase,
            "40" => Self::Busy,
            _ => Self::Other,
        }
    }
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        let failure = |code| Self::new(code, fault.message.as_str());
        let failure = match fault.kind {
            FaultKind::Login => failure(ErrorCode::AuthRequired).because(Cause::LoginRefused),
            FaultKind::NoDatabase => failure(ErrorCode::MappingError)
                .hint("The connector's URL or path must name a database that the login may use."),
            FaultKind::Connection | FaultKind::Busy => {
                failure(ErrorCode::ServiceUnavailable).transient()
            }
            FaultKind::Unanswered => failure(ErrorCode::OutcomeUnknown),
            FaultKind::Tls => failure(ErrorCode::ServiceUnavailable).because(Cause::Tls),
            FaultKind::UnknownName | FaultKind::Invalid => failure(ErrorCode::ValidationError),
            FaultKind::Untyped => failure(ErrorCode::ValidationError)
                .hint("Give the parameter a type, as in `cast(:day as date)`."),
            FaultKind::Denied => failure(ErrorCode::PermissionDenied),
            FaultKind::Constraint => failure(ErrorCode::Conflict),
            FaultKind::Stopped => failure(ErrorCode::Timeout),
            FaultKind::TooLarge => failure(ErrorCode::ResponseTooLarge)
                .hint("Ask for less: filter, or add the rows up in SQL."),
            FaultKind::Other => failure(ErrorCode::UpstreamError),
        };
        match fault.hint {
            Some(hint) => failure.hint(hint),
            None => failure,
        }
    }
}
