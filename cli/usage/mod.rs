//! Reading the command line, and helping someone who typed it wrongly.

mod corrections;
mod groups;

use clap::{
    Command, CommandFactory, Parser,
    error::{ContextKind, ContextValue, ErrorKind},
};
use tenon_bundle::sql::without_password;

use crate::commands::Cli;

/// Help and tips are made only once the words have failed to parse, so a server's start pays nothing for them.
pub fn parse() -> Cli {
    let plain_error = match Cli::try_parse() {
        Ok(cli) => return cli,
        Err(error) => error,
    };
    let grouped = groups::with_grouped_help(Cli::command());
    let mut error = grouped.try_get_matches().err().unwrap_or(plain_error);
    let words: Vec<_> = std::env::args_os()
        .map(|word| word.to_string_lossy().into_owned())
        .collect();
    add_tips(&mut error, &words);
    hide_passwords(&mut error);
    error.exit()
}

/// An error repeats the word that it is about, which may be a database's URL.
fn hide_passwords(error: &mut clap::Error) {
    use ContextKind::{InvalidArg, InvalidSubcommand, InvalidValue};
    for kind in [InvalidArg, InvalidSubcommand, InvalidValue] {
        if let Some(ContextValue::String(word)) = error.get(kind) {
            let shown = without_password(word);
            error.insert(kind, ContextValue::String(shown));
        }
    }
}

/// The command that was probably meant, or else an example of the one that was named.
fn add_tips(error: &mut clap::Error, words: &[String]) {
    let mut tips = Vec::new();
    for line in corrections::of(words, error) {
        tips.push(format!("try `{line}`").into());
    }
    if !tips.is_empty() {
        // A name that merely looks alike is a worse guess than a command that parses.
        error.remove(ContextKind::SuggestedSubcommand);
    } else if lacks_a_pointer(error)
        && let Some(example) = first_example(&command_named_by(words))
    {
        tips.push(format!("for example, `{example}`").into());
    } else {
        return;
    }
    error.insert(ContextKind::Suggested, ContextValue::StyledStrs(tips));
}

fn lacks_a_pointer(error: &clap::Error) -> bool {
    let is_of_form = matches!(
        error.kind(),
        ErrorKind::MissingRequiredArgument
            | ErrorKind::UnknownArgument
            | ErrorKind::InvalidSubcommand
    );
    is_of_form
        && error.get(ContextKind::SuggestedArg).is_none()
        && error.get(ContextKind::SuggestedSubcommand).is_none()
}

fn first_example(command: &Command) -> Option<String> {
    let examples = command.get_after_help()?.to_string();
    let mut lines = examples.lines().map(str::trim);
    lines
        .find(|line| line.starts_with("tenon "))
        .map(str::to_owned)
}

/// The innermost command that `words` name.
fn command_named_by(words: &[String]) -> Command {
    let mut command = Cli::command();
    for word in words {
        if let Some(inner) = command.find_subcommand(word) {
            command = inner.clone();
        }
    }
    command
}
