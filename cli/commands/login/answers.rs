//! Gathers the answers to what a login method asks: from standard input, the environment or the
//! terminal.

use anyhow::Result;
use indexmap::IndexMap;
use tenon_bundle::{AuthKind, AuthMethod};
use tenon_engine::{Connector, secret_variable};

use super::dotenv;
use crate::{terminal::prompt, ui};

type LoginAnswers = IndexMap<String, String>;

/// What was piped to the command.
pub enum Piped {
    Nothing,
    /// One token, or `user:password`.
    Token(String),
    /// NAME=VALUE lines.
    Secrets(String),
}

/// The answers to store. Those in the environment stay there.
pub fn gather(connector: &Connector, method: &AuthMethod, piped: &Piped) -> Result<LoginAnswers> {
    let mut answers = match piped {
        Piped::Nothing => LoginAnswers::new(),
        Piped::Token(input) => from_token(connector, method, input)?,
        Piped::Secrets(input) => from_lines(method, input)?,
    };
    for name in &method.ask {
        if !answers.contains_key(name)
            && let Some(answer) = ask(connector, method, name)?
        {
            answers.insert(name.clone(), answer);
        }
    }
    Ok(answers)
}

/// Whether the method asks for a user's name and password, which a token gives as `user:password`.
pub fn takes_a_password(method: &AuthMethod) -> bool {
    matches!(
        method.kind,
        AuthKind::Basic | AuthKind::Digest | AuthKind::Ntlm | AuthKind::Wsse { .. }
    )
}

fn from_token(connector: &Connector, method: &AuthMethod, input: &str) -> Result<LoginAnswers> {
    let token = input.trim();
    if token.is_empty() || token.contains(char::is_control) {
        return Err(ui::problem(
            "standard input does not hold one token",
            "pipe in the token alone, on one line",
        ));
    }
    let mut answers = LoginAnswers::new();
    if takes_a_password(method)
        && let Some((user, password)) = token.split_once(':')
    {
        answers.insert("username".to_owned(), user.to_owned());
        answers.insert("password".to_owned(), password.to_owned());
        return Ok(answers);
    }
    let in_environment = &connector.mount.secrets;
    let mut names = method.ask.iter();
    let unanswered = names.find(|name| *name == "token" || !in_environment.contains_key(*name));
    if let Some(name) = unanswered.or(method.ask.first()) {
        answers.insert(name.clone(), token.to_owned());
    }
    Ok(answers)
}

fn from_lines(method: &AuthMethod, input: &str) -> Result<LoginAnswers> {
    let mut answers = LoginAnswers::new();
    for (line, name, value) in dotenv::assignments(input) {
        let mut asked = method.ask.iter();
        let Some(name) = asked.find(|asked| asked.eq_ignore_ascii_case(&name)) else {
            // The line is not shown, since it may be a secret.
            return Err(ui::problem(
                format!("line {line} of standard input is not an answer"),
                format!("write NAME=VALUE for {}", method.ask.join(", ")),
            ));
        };
        answers.insert(name.clone(), value);
    }
    Ok(answers)
}

/// Nothing, if there is no answer to store.
fn ask(connector: &Connector, method: &AuthMethod, name: &String) -> Result<Option<String>> {
    let variable = secret_variable(connector.name(), name);
    if let Some(value) = connector.mount.secrets.get(name) {
        // It is public, and every refresh needs it.
        if name == "client_id" {
            return Ok(Some(value.clone()));
        }
        ui::tell(format_args!(
            "{variable} is used and not stored; set it wherever the login is renewed."
        ));
        return Ok(None);
    }
    let is_optional = method.optional.contains(name);
    if ui::has_terminal() {
        let answer = prompt(name, is_optional)?;
        if !answer.is_empty() {
            return Ok(Some(answer));
        }
    }
    if is_optional {
        return Ok(None);
    }
    let flag = match name.as_str() {
        "token" => "--with-token".to_owned(),
        _ => format!("--with-secrets (a line `{name}=…`)"),
    };
    Err(ui::problem(
        format!("the login needs `{name}`"),
        format!("run it at a terminal, pipe it to {flag}, or set {variable}"),
    ))
}
