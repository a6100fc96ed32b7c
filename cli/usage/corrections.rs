//! The command that someone probably meant. A guess is offered only if it parses, and is never run.

use std::path::Path;

use clap::{
    Command, CommandFactory,
    error::{ContextKind, ContextValue, ErrorKind},
};
use tenon_bundle::sql::without_password;

use super::command_named_by;
use crate::{app::source::is_source, catalogue, commands::Cli, ui};

/// How many words of one command line may be out of place.
const MAX_REPAIRS: usize = 12;

/// Command lines that can be pasted, for `words` that failed with `error`.
pub fn of(words: &[String], error: &clap::Error) -> Vec<String> {
    let corrected = corrected(words, error, MAX_REPAIRS);
    corrected.iter().map(|words| shown(words)).collect()
}

fn corrected(words: &[String], error: &clap::Error, repairs_left: usize) -> Vec<Vec<String>> {
    let mut found = Vec::new();
    let Some(repairs_left) = repairs_left.checked_sub(1) else {
        return found;
    };
    for guess in repairs(words, error).unwrap_or_default() {
        match error_of(&guess) {
            Some(error) if stray_word(&error).is_some() => {
                found.extend(corrected(&guess, &error, repairs_left));
            }
            // Any other error says for itself what is still wrong.
            _ => found.push(guess),
        }
    }
    found
}

fn error_of(words: &[String]) -> Option<clap::Error> {
    Cli::command().try_get_matches_from(words).err()
}

/// The word that has no place on the command line.
fn stray_word(error: &clap::Error) -> Option<&str> {
    let kind = match error.kind() {
        ErrorKind::InvalidSubcommand => ContextKind::InvalidSubcommand,
        ErrorKind::UnknownArgument => ContextKind::InvalidArg,
        _ => return None,
    };
    match error.get(kind)? {
        ContextValue::String(word) => Some(word),
        _ => None,
    }
}

/// The ways to give the stray word a place.
fn repairs(words: &[String], error: &clap::Error) -> Option<Vec<Vec<String>>> {
    let stray = stray_word(error)?;
    // The same word may stand earlier, where it belongs.
    let at = words.iter().enumerate().position(|(at, word)| {
        let so_far = words.get(..=at).unwrap_or_default();
        word.starts_with(stray) && error_of(so_far).is_some_and(|it| stray_word(&it).is_some())
    })?;
    let (before, [word, after @ ..]) = words.split_at_checked(at)? else {
        return None;
    };
    let command = command_named_by(before);
    let with = |middle: &[&str], after: &[String]| {
        let middle = middle.iter().map(|word| (*word).to_owned());
        let all = before.iter().cloned().chain(middle);
        all.chain(after.iter().cloned()).collect::<Vec<_>>()
    };

    if error.kind() == ErrorKind::InvalidSubcommand {
        let parents = command
            .get_subcommands()
            .filter(|parent| parent.find_subcommand(word).is_some());
        let under = |parent: &Command| with(&[parent.get_name(), word], after);
        return Some(parents.map(under).collect());
    }
    let guess = if let Some(name) = word.strip_prefix("--") {
        if !has_flag(&command, "arg") || error.get(ContextKind::SuggestedArg).is_some() {
            return None;
        }
        if name.contains('=') {
            with(&["--arg", name], after)
        } else {
            let (value, after) = after.split_first()?;
            with(&["--arg", &format!("{name}={value}")], after)
        }
    } else if word.split('=').next().is_some_and(|it| it.contains("://"))
        && names_a_built_in(&command, before)
    {
        // It asks for its server under a name of its own, and says so when it is added.
        with(&[], after)
    } else {
        let (flag, value) = flag_for(&command, word)?;
        with(&[&format!("--{flag}"), value], after)
    };
    Some(vec![guess])
}

fn names_a_built_in(command: &Command, words: &[String]) -> bool {
    let name = words.last().map_or("", String::as_str);
    command.get_name() == "add" && catalogue::origin(name).is_some()
}

fn has_flag(command: &Command, name: &str) -> bool {
    let mut flags = command.get_arguments();
    flags.any(|flag| flag.get_long() == Some(name))
}

/// The flag of `command` that takes words of this shape, and the value to give it.
fn flag_for<'w>(command: &Command, word: &'w str) -> Option<(&'w str, &'w str)> {
    let is_a_name = |text: &str| !text.is_empty() && !text.contains([':', '/', '\\']);
    let choices = if word.starts_with(['{', '@']) {
        vec![("args", word)]
    } else if let Some((name, value)) = word.split_once('=')
        && is_a_name(name)
    {
        vec![("arg", word), (name, value), ("set", word)]
    } else if has_flag(command, "arg") || word.starts_with('-') {
        Vec::new()
    } else if is_a_connector(word) {
        vec![("from", word)]
    } else if is_source(word) {
        vec![("spec", word), ("base-url", word)]
    } else {
        Vec::new()
    };
    choices
        .into_iter()
        .find(|(flag, _)| has_flag(command, flag))
}

fn is_a_connector(word: &str) -> bool {
    let endings = ["connector.yaml", "connector.yml", ".tenon"];
    endings.iter().any(|ending| word.ends_with(ending))
        || Path::new(word).is_dir()
        || catalogue::origin(word).is_some()
}

/// Without the secrets that a command line can hold, since it may end up in a log.
fn shown(words: &[String]) -> String {
    let mut shown = vec!["tenon".to_owned()];
    for (previous, word) in words.iter().zip(words.iter().skip(1)) {
        shown.push(if previous == "--spec-header" {
            "NAME: VALUE".to_owned()
        } else if word.starts_with("--spec-header=") {
            "--spec-header=NAME: VALUE".to_owned()
        } else {
            without_password(word)
        });
    }
    ui::harmless(&ui::command_line(&shown))
}
