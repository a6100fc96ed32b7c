//! The one place that words a failure's `recovery_hint`.
//!
//! A hint depends on three things that become known at different times: the remedy, whether the
//! call wrote anything, and who reads it. Keeping them apart until here is what stops a late
//! "then call again" from undoing "do not repeat the write".

use tenon_bundle::ErrorCode;

use super::{Approval, Facts, Written};

const WRITE_IS_DONE: &str = "Do not repeat the write.";
const WRITE_IS_IN_DOUBT: &str =
    "The write may have happened. Check with a read before you try again.";

/// What would mend a failure.
#[derive(Clone, Debug)]
pub enum Remedy {
    /// What usually helps with the failure's code.
    Usual,
    /// Whole sentences, which assume that the call can be made again.
    Advice(String),
    /// Log in.
    LogIn {
        /// The connector's name.
        connector: String,
        /// The `tenon login` command.
        command: String,
    },
    /// The login came from the environment.
    CheckSecrets {
        /// The connector's name.
        connector: String,
        /// The command that would store another login.
        command: String,
    },
    /// The connector is not in this profile, so it can have no stored login.
    InstallAndLogIn {
        /// The profile to add it to.
        profile: String,
        /// Whether `TENON_TOKEN` would do instead.
        takes_a_token: bool,
    },
    /// Open a team server's login link.
    OpenLoginLink(String),
    /// A person must answer this.
    Approve(Box<Approval>),
}

/// Who reads the hint.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Audience {
    /// A caller whose user can run commands beside Tenon.
    Local,
    /// A caller of a team server, where only the operator can.
    Remote,
}

pub(super) fn render(failure: &Facts) -> String {
    let request = request_to_a_person(&failure.remedy, failure.audience);
    let warning = match failure.written {
        Written::Done => WRITE_IS_DONE,
        Written::Maybe => WRITE_IS_IN_DOUBT,
        Written::Nothing => {
            return match (request, &failure.remedy) {
                (Some(request), Remedy::Approve(_)) => {
                    format!("{request}, then make the same call again.")
                }
                (Some(request), _) => format!("{request}, then call again."),
                (None, Remedy::Advice(advice)) => advice.clone(),
                (None, _) => usual_advice(failure.code).to_owned(),
            };
        }
    };
    match request {
        Some(request) => format!("{warning} {request}."),
        None if failure.written == Written::Maybe => warning.to_owned(),
        None => format!("{warning} Read what it changed, and tell the user what is left undone."),
    }
}

/// What a person must do, with no word of what comes after.
fn request_to_a_person(remedy: &Remedy, audience: Audience) -> Option<String> {
    use Audience::{Local, Remote};
    Some(match (remedy, audience) {
        (Remedy::Usual | Remedy::Advice(_), _) => return None,
        (Remedy::OpenLoginLink(url), _) => format!("Ask the user to open {url} and log in"),
        (Remedy::LogIn { command, .. }, Local) => format!("Ask the user to run `{command}`"),
        (Remedy::CheckSecrets { command, .. }, Local) => format!(
            "Ask the user to check Tenon's TENON_TOKEN and TENON_SECRET_ variables, or to run `{command}`"
        ),
        (Remedy::LogIn { command, .. } | Remedy::CheckSecrets { command, .. }, Remote) => {
            format!("Ask the server's operator to run `{command}`")
        }
        (
            Remedy::InstallAndLogIn {
                profile,
                takes_a_token,
            },
            Local,
        ) => format!(
            "Ask the user {}to run `tenon connector add NAME --from SOURCE \
             --profile {profile}` and `tenon login NAME --profile {profile}`",
            if *takes_a_token {
                "to set TENON_TOKEN, or "
            } else {
                ""
            }
        ),
        (Remedy::InstallAndLogIn { .. }, Remote) => {
            "Ask the server's operator to check its login to the API".to_owned()
        }
        (Remedy::Approve(approval), _) if let Some(link) = &approval.link => {
            format!("Ask the user to open {link} and approve")
        }
        (Remedy::Approve(approval), Local) if let Some(plan) = approval.plan() => format!(
            "Ask the user to approve the plan on the review page, which `tenon review {plan} --profile {}` opens",
            approval.record.profile
        ),
        (Remedy::Approve(approval), Local) => {
            let command = approval.command();
            format!("Ask the user to run `{command}` at a terminal")
        }
        (Remedy::Approve(approval), Remote) => {
            let command = approval.command();
            format!("Ask the server's operator to run `{command}`")
        }
    })
}

fn usual_advice(code: ErrorCode) -> &'static str {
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
        ErrorCode::OutcomeUnknown => WRITE_IS_IN_DOUBT,
        ErrorCode::ResponseTooLarge => "Ask for less: a filter, fewer fields or a smaller page.",
        ErrorCode::UpstreamError => {
            "Read the API's reason. The same call will probably fail again."
        }
        ErrorCode::ScriptError => "Mend the script, and do not repeat its `completed_writes`.",
        ErrorCode::MappingError => "Tell the user: the connector's configuration needs mending.",
        ErrorCode::InternalError => "Tell the user. `tenon doctor` may show the cause.",
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Failure;

    fn log_in() -> Remedy {
        Remedy::LogIn {
            connector: "erp".to_owned(),
            command: "tenon login erp".to_owned(),
        }
    }

    #[test]
    fn no_later_hint_undoes_the_warning_about_a_write() {
        let written = Failure::new(ErrorCode::AuthRequired, "refused").after(Written::Done);
        let later = [
            written.clone().hint("Mend it and call again."),
            written.clone().remedy(log_in()),
            written.clone().recoded(ErrorCode::Timeout),
            written.after(Written::Nothing),
        ];
        for failure in later {
            let hint = failure.recovery_hint();
            assert!(hint.starts_with(WRITE_IS_DONE), "{hint}");
            assert!(!hint.to_lowercase().contains("again"), "{hint}");
        }
    }

    #[test]
    fn a_remote_caller_is_sent_to_the_operator() {
        let failure = Failure::new(ErrorCode::AuthRequired, "refused")
            .remedy(log_in())
            .addressed_to(Audience::Remote);
        assert_eq!(
            failure.recovery_hint(),
            "Ask the server's operator to run `tenon login erp`, then call again."
        );
    }
}
