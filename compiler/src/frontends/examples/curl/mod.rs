//! A file of curl commands: a script, a page of notes, or what a browser copied.
//!
//! Only the commands, the comments above them and the variables that they use are read.

mod options;
mod shell;

use std::{borrow::Cow, sync::LazyLock};

use regex::{Captures, Regex};

use self::{options::CurlOptions, shell::Unclosed};
use super::{example::Collection, variables::Variables};
use crate::{
    diagnostics::{Code, Diagnostic},
    prose::fixed_regex,
    source::Document,
};

/// What may stand before `curl` on its line: a prompt, `NAME=$(`, or what is piped to it.
const COMMAND: &str = r"[ \t]*(?:[$%] |(?:PS )?[A-Z]:\\[^>\n]*> ?|\w+=\x22?\$\( *|(?:echo|cat|printf|jq) [^\n]*\| *)?(curl(?:\.exe)?)\s";

static ANY_COMMAND: LazyLock<Regex> = LazyLock::new(|| fixed_regex(&format!("(?m)^{COMMAND}")));
static NEXT_COMMAND: LazyLock<Regex> = LazyLock::new(|| fixed_regex(&format!(r"\A{COMMAND}")));
/// What bash, zsh, PowerShell and cmd show before a command's later lines, and a mail before each.
static LATER_PROMPT: LazyLock<Regex> =
    LazyLock::new(|| fixed_regex(r"(?m)^[ \t]*(?:(?:>>?|d?quote>|More\?) )+"));
static ASSIGNMENT: LazyLock<Regex> =
    LazyLock::new(|| fixed_regex(r#"(?i)^(?:export |set "?)?(\w+)=["']?(.*?)["']?;?$"#));
static COMMENT: LazyLock<Regex> =
    LazyLock::new(|| fixed_regex(r"^(?:#+|//|::|(?i:rem ))\s*([^!].*)"));
/// A line that only a spec or a connector has. Their descriptions often show curl commands.
static SPEC_LINE: LazyLock<Regex> = LazyLock::new(|| {
    fixed_regex(
        r#"\A\s*[{<]|(?m)^(?:["']?(?:openapi|swagger|paths|spec|tools)["']?\s*:|syntax\s*=|(?:service|message|type) \w+ *\{)"#,
    )
});

pub fn recognises(spec: &Document) -> bool {
    !spec.is_json && !SPEC_LINE.is_match(&spec.text) && ANY_COMMAND.is_match(&as_typed(&spec.text))
}

/// The text without what a terminal, a mail or an old editor added. Every offset stays the same.
fn as_typed(text: &str) -> String {
    let lines = match text.contains('\n') {
        true => Cow::Borrowed(text),
        false => Cow::Owned(text.replace('\r', "\n")),
    };
    let blanks = |prompt: &Captures<'_>| " ".repeat(prompt[0].len());
    LATER_PROMPT.replace_all(&lines, blanks).into_owned()
}

pub fn read(spec: &Document) -> Result<Collection<'static>, Diagnostic> {
    let text = &as_typed(&spec.text);
    let mut collection = Collection::default();
    let mut variables = Variables::default();
    let mut comment = "";
    let mut offset = 0;
    while let Some(line) = text[offset..].split_inclusive('\n').next() {
        let command = NEXT_COMMAND.captures(line).and_then(|found| found.get(1));
        let Some(start) = command.map(|name| offset + name.start()) else {
            if let Some(found) = COMMENT.captures(line.trim()) {
                comment = found.get(1).map_or("", |words| words.as_str());
            } else if let Some(found) = ASSIGNMENT.captures(line.trim()) {
                let value = shell::split(&format!("\"{}\"", &found[2])).ok();
                let value = value.map(|value| value.words.concat()).unwrap_or_default();
                variables.define(&found[1], &value, &mut collection.secrets);
            }
            offset += line.len();
            continue;
        };
        let command = shell::split(&text[start..]).map_err(|Unclosed(quote)| {
            let fault = Code::Syntax.at(spec.at(start + quote), "this quote is never closed");
            fault.hint("close it, or copy the whole command again")
        })?;
        if command
            .words
            .iter()
            .any(|word| word.starts_with(['“', '‘', '–', '—']))
        {
            let message = "a word processor has changed this command's quotes or dashes";
            return Err(Code::Syntax
                .at(spec.at(start), message)
                .hint("retype them as \", ' and -"));
        }
        let words = command
            .words
            .iter()
            .skip(1)
            .map(|word| variables.expand(word));
        let options = CurlOptions::read(words.collect(), &mut collection.secrets);
        let Some(mut example) = options.into_example(spec.at(start)) else {
            let fault = Code::Syntax.at(spec.at(start), "this curl command has no URL");
            return Err(fault.hint("if it goes on below, end the line with `\\`"));
        };
        // A comment says where a command came from as often as what it does, so it is no name.
        std::mem::take(&mut comment).clone_into(&mut example.description);
        collection.examples.push(example);
        offset = start + command.length;
        offset += text[offset..].len() - text[offset..].trim_start_matches([';', '&']).len();
    }
    Ok(collection)
}
