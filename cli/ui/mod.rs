//! Talking to the person: data on standard output, everything else on standard error.
//!
//! Colour and table rules appear on a terminal only. Output that cannot be written fails the
//! command, but a closed pipe does not: its reader has all that it wanted.

mod answer;
mod table;

use std::{
    fmt::{self, Display},
    io::{self, IsTerminal, Read, Write},
    sync::{
        OnceLock,
        atomic::{AtomicBool, Ordering},
    },
};

use anstyle::{AnsiColor, Style};
pub use answer::{answer, indented};
use anyhow::Result;
use serde::Serialize;
pub use table::table;
use tenon_bundle::text::{self, DecodedText};
use tenon_engine::Failure;

pub const BOLD: Style = Style::new().bold();
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const WARNING: Style = AnsiColor::Yellow.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();

const MAX_INPUT_BYTES: u64 = 96 << 20;

/// Why standard output first refused a write.
static OUTPUT_FAULT: OnceLock<io::Error> = OnceLock::new();
/// Standard error is a log of JSON lines, which a warning must not break.
static LOGS_JSON: AtomicBool = AtomicBool::new(false);

/// An error that knows the next step.
#[derive(Debug)]
struct Problem {
    message: String,
    hint: String,
}

impl Display for Problem {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.message)
    }
}

impl std::error::Error for Problem {}

pub fn problem(message: impl Into<String>, hint: impl Into<String>) -> anyhow::Error {
    Problem {
        message: message.into(),
        hint: hint.into(),
    }
    .into()
}

/// A failure that has been shown already; only the exit code is left.
#[derive(Debug)]
struct Reported;

impl Display for Reported {
    fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        Ok(())
    }
}

impl std::error::Error for Reported {}

pub fn reported() -> anyhow::Error {
    Reported.into()
}

/// What went wrong, and the next step if it is known.
pub fn explain(error: &anyhow::Error) -> (String, String) {
    let hint = if let Some(problem) = error.downcast_ref::<Problem>() {
        problem.hint.clone()
    } else if let Some(failure) = error.downcast_ref::<Failure>() {
        failure.recovery_hint()
    } else {
        String::new()
    };
    (format!("{error:#}"), hint)
}

pub fn report(error: &anyhow::Error, as_json: bool) {
    if error.is::<Reported>() {
        return;
    }
    let (message, hint) = explain(error);
    tell(format_args!("{BAD}error:{BAD:#} {message}"));
    if !hint.is_empty() {
        tell(format_args!("{BOLD}hint:{BOLD:#} {hint}"));
    }
    if as_json {
        json(&serde_json::json!({"error": {"message": message, "recovery_hint": hint}}));
    }
}

pub fn say(line: impl Display) {
    note_outcome(writeln!(anstream::stdout(), "{line}"));
}

/// Data, byte for byte.
pub fn print(text: &str) {
    note_outcome(writeln!(io::stdout(), "{text}"));
}

fn note_outcome(written: io::Result<()>) {
    if let Err(fault) = written
        && fault.kind() != io::ErrorKind::BrokenPipe
    {
        OUTPUT_FAULT.get_or_init(|| fault);
    }
}

/// The error to end with, if any of the output could not be written.
pub fn lost_output() -> Option<anyhow::Error> {
    note_outcome(io::stdout().flush());
    let fault = OUTPUT_FAULT.get()?;
    Some(problem(
        format!("cannot write the output: {fault}"),
        "only the output is lost; whatever the command changed stays changed",
    ))
}

pub fn json(value: &impl Serialize) {
    print(&serde_json::to_string_pretty(value).unwrap_or_default());
}

pub fn tell(line: impl Display) {
    writeln!(anstream::stderr(), "{line}").ok();
}

pub fn warn(line: impl Display) {
    if LOGS_JSON.load(Ordering::Relaxed) {
        tracing::warn!("{line}");
        return;
    }
    tell(format_args!("{WARNING}warning:{WARNING:#} {line}"));
}

/// Text from a spec or an API, unable to steer the terminal.
pub fn harmless(text: &str) -> String {
    text.replace(steers_the_terminal, "\u{fffd}")
}

fn steers_the_terminal(c: char) -> bool {
    let turns_text_around = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    turns_text_around || (c.is_control() && c != '\n')
}

/// Words as they can be pasted into this system's shell.
pub fn command_line(words: &[impl AsRef<str>]) -> String {
    if !cfg!(windows) {
        return shell_words::join(words);
    }
    // cmd knows no single quotes. Double ones work there and in PowerShell.
    let mut quoted = Vec::new();
    for word in words {
        let word = word.as_ref();
        let is_bare = |c: char| c.is_alphanumeric() || "-_.:/\\=".contains(c);
        if !word.is_empty() && word.chars().all(is_bare) {
            quoted.push(word.to_owned());
        } else {
            quoted.push(format!("\"{}\"", word.replace('"', "\\\"")));
        }
    }
    quoted.join(" ")
}

/// Whether a person reads standard output, and not a program.
pub fn is_on_screen() -> bool {
    io::stdout().is_terminal()
}

pub fn has_terminal() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

pub fn ask(question: &str) -> io::Result<String> {
    write!(anstream::stderr(), "{question}")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(answer.trim().to_owned())
}

pub fn agrees(question: &str) -> Result<bool> {
    let answer = ask(&format!("{question} [y/N] "))?.to_lowercase();
    Ok(answer == "y" || answer == "yes")
}

/// Goes on if `yes` was passed or the person agrees.
pub fn confirm(yes: bool, what: &str) -> Result<()> {
    if yes || (has_terminal() && agrees(&format!("{what}. Go on?"))?) {
        return Ok(());
    }
    Err(problem(
        format!("nothing was changed: {what}"),
        "to go on, run the command again with --yes",
    ))
}

/// All of standard input, as text.
pub fn read_input() -> Result<String> {
    read_text(io::stdin())
}

/// UTF-8, or what a BOM names: PowerShell 5 writes UTF-16.
pub fn read_text(source: impl Read) -> Result<String> {
    let mut bytes = Vec::new();
    source.take(MAX_INPUT_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_INPUT_BYTES {
        anyhow::bail!("the input is over {} MiB", MAX_INPUT_BYTES >> 20);
    }
    let DecodedText { text, lost_at } = text::decode(&bytes, None);
    if let Some(offset) = lost_at {
        let line = text.get(..offset).unwrap_or_default().split('\n').count();
        anyhow::bail!("line {line} of the input is not UTF-8 text; save it as UTF-8");
    }
    Ok(text.into_owned())
}

/// Sends Tenon's own log lines to standard error. Libraries stay quiet: theirs may hold URLs.
pub fn start_logging(verbose: bool, as_json: bool) {
    use tracing_subscriber::{filter::Targets, prelude::*};
    LOGS_JSON.store(as_json, Ordering::Relaxed);
    let level = if verbose {
        tracing::Level::DEBUG
    } else if as_json {
        tracing::Level::INFO
    } else {
        tracing::Level::WARN
    };
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(io::stderr)
        .with_target(false);
    let lines = if as_json {
        lines.json().flatten_event(true).boxed()
    } else {
        lines.without_time().boxed()
    };
    tracing_subscriber::registry()
        .with(lines)
        .with(Targets::new().with_target("tenon", level))
        .try_init()
        .ok();
}
