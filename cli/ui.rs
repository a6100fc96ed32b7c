//! Talking to the person: data on standard output, everything else on standard error.
//!
//! Colour and table rules appear on a terminal only. A closed pipe is not a failure.

use std::{
    fmt::{self, Display},
    io::{IsTerminal, Read, Write},
};

use anstyle::{AnsiColor, Style};
use anyhow::Result;
use serde::Serialize;
use tenon_runtime::Failure;

pub const BOLD: Style = Style::new().bold();
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const WARNING: Style = AnsiColor::Yellow.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();

const MAX_INPUT_BYTES: u64 = 96 << 20;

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
pub fn reported() -> anyhow::Error {
    problem("", "")
}

/// What went wrong, and the next step if it is known.
pub fn explain(error: &anyhow::Error) -> (String, &str) {
    let hint = error
        .downcast_ref::<Problem>()
        .map(|problem| &problem.hint)
        .or_else(|| Some(&error.downcast_ref::<Failure>()?.recovery_hint));
    (format!("{error:#}"), hint.map_or("", String::as_str))
}

pub fn report(error: &anyhow::Error, as_json: bool) {
    let (message, hint) = explain(error);
    if message.is_empty() {
        return;
    }
    tell(format_args!("{BAD}error:{BAD:#} {message}"));
    if !hint.is_empty() {
        tell(format_args!("{BOLD}hint:{BOLD:#} {hint}"));
    }
    if as_json {
        json(&serde_json::json!({"error": {"message": message, "recovery_hint": hint}}));
    }
}

pub fn say(line: impl Display) {
    writeln!(anstream::stdout(), "{line}").ok();
}

/// Data, byte for byte.
pub fn print(text: &str) {
    writeln!(std::io::stdout(), "{text}").ok();
}

pub fn json(value: &impl Serialize) {
    print(&serde_json::to_string_pretty(value).unwrap_or_default());
}

pub fn tell(line: impl Display) {
    writeln!(anstream::stderr(), "{line}").ok();
}

pub fn warn(line: impl Display) {
    tell(format_args!("{WARNING}warning:{WARNING:#} {line}"));
}

/// Text from a spec or an API, unable to steer the terminal.
pub fn harmless(text: &str) -> String {
    text.replace(
        |c: char| {
            (c.is_control() && c != '\n')
                || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
        },
        "\u{fffd}",
    )
}

/// A table on a terminal; tab-separated lines without a header in a pipe.
pub fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) {
    let rows = rows
        .into_iter()
        .map(|row| row.map(|cell| harmless(&cell.replace('\n', " "))));
    if !std::io::stdout().is_terminal() {
        return rows.for_each(|row| say(row.join("\t")));
    }
    let mut table = comfy_table::Table::new();
    table
        .load_style(comfy_table::presets::NOTHING)
        .set_content_arrangement(comfy_table::ContentArrangement::Dynamic);
    say(table
        .set_header(
            header.map(|title| {
                comfy_table::Cell::new(title).add_attribute(comfy_table::Attribute::Bold)
            }),
        )
        .add_rows(rows)
        .trim_fmt());
}

pub fn has_terminal() -> bool {
    std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
}

pub fn ask(question: &str) -> std::io::Result<String> {
    write!(anstream::stderr(), "{question}")?;
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer)?;
    Ok(answer.trim().to_owned())
}

pub fn agrees(question: &str) -> Result<bool> {
    Ok(matches!(
        ask(&format!("{question} [y/N] "))?.to_lowercase().as_str(),
        "y" | "yes"
    ))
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
    let mut bytes = Vec::new();
    std::io::stdin()
        .take(MAX_INPUT_BYTES)
        .read_to_end(&mut bytes)?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

/// Sends Tenon's own log lines to standard error. Libraries stay quiet: theirs may hold URLs.
pub fn start_logging(verbose: bool, as_json: bool) {
    use tracing_subscriber::{filter::Targets, prelude::*};
    let level = match (verbose, as_json) {
        (true, _) => tracing::Level::DEBUG,
        (false, true) => tracing::Level::INFO,
        (false, false) => tracing::Level::WARN,
    };
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(std::io::stderr)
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
