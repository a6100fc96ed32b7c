//! What a login's templates can read: `vars`, `secret`, `session` and the `request`'s stamp.

use jiff::Timestamp;
use serde_json::{Value, json};
use tenon_bundle::{AuthMethod, ErrorCode, NoReply, Template, TemplateError};
use tenon_engine::{Connector, Failure};
use tenon_profiles::Login;

use tenon_engine::secret_variable;

/// One login's values.
pub(super) struct Scope {
    /// As templates see them.
    pub data: Value,
    /// The answers that the login needs, and that neither it nor the environment has.
    unanswered: Vec<Unanswered>,
}

struct Unanswered {
    name: String,
    variable: String,
}

impl Scope {
    /// The environment's answers fill what the stored login lacks.
    pub fn new(connector: &Connector, method: &AuthMethod, login: &Login) -> Self {
        let mut data = connector.scope.clone();
        data["secret"] = json!(connector.mount.secrets);
        for (name, answer) in &login.secrets {
            data["secret"][name] = answer.as_str().into();
        }
        data["session"] = login.session.clone().into();

        let mut unanswered = Vec::new();
        for name in &method.ask {
            if data["secret"].get(name).is_some() {
                continue;
            }
            if method.optional.contains(name) && !login.from_environment.contains(name) {
                data["secret"][name] = "".into();
            } else {
                unanswered.push(Unanswered {
                    name: name.clone(),
                    variable: secret_variable(connector.name(), name),
                });
            }
        }
        Self { data, unanswered }
    }

    /// The answer to one of the method's questions; empty if it may be left out, and was.
    pub fn secret(&self, name: &str) -> Result<&str, Failure> {
        match self.missing(name) {
            Some(failure) => Err(failure),
            None => Ok(self.data["secret"][name].as_str().unwrap_or_default()),
        }
    }

    /// MCP clients strip the environment, so what a shell had at login is often gone.
    fn missing(&self, name: &str) -> Option<Failure> {
        let variable = &self.unanswered.iter().find(|it| it.name == name)?.variable;
        let message =
            format!("the login needs `{name}`, which is not stored, and {variable} is not set");
        let hint = format!("Set {variable} where Tenon runs, or log in again without it.");
        Some(Failure::new(ErrorCode::AuthRequired, message).hint(hint))
    }

    /// The values, with `stamp` as the start of `request`.
    pub fn with_stamp(&self, stamp: &Stamp) -> Value {
        let mut data = self.data.clone();
        data["request"] = json!({
            "time": stamp.time.as_second(),
            "time_ms": stamp.time.as_millisecond(),
            "nonce": stamp.nonce,
        });
        data
    }

    pub fn render(&self, connector: &Connector, template: &Template) -> Result<String, Failure> {
        template
            .evaluate(&self.data, &NoReply)
            .map_err(|error| self.failure(connector, &error))
    }

    /// Why one of the login's templates failed.
    pub fn failure(&self, connector: &Connector, error: &TemplateError) -> Failure {
        if let TemplateError::Missing { path } = error
            && let Some(name) = path.strip_prefix("secret.")
            && let Some(failure) = self.missing(name.trim_matches(['[', ']']))
        {
            return failure;
        }
        connector.template_failure(error)
    }
}

/// The time and the nonce of one request. Every part of its signature must see the same ones.
#[derive(Clone)]
pub(super) struct Stamp {
    pub time: Timestamp,
    pub nonce: String,
}

impl Stamp {
    pub fn now() -> Result<Self, Failure> {
        Ok(Self {
            time: Timestamp::now(),
            nonce: tenon_profiles::random_id()?,
        })
    }
}

#[cfg(test)]
impl Scope {
    pub fn of_secrets(secrets: Value) -> Self {
        Self {
            data: json!({"secret": secrets}),
            unanswered: Vec::new(),
        }
    }
}
