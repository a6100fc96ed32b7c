//! Splits one command into words, as bash or Windows' cmd would.
//!
//! A library for POSIX words is not enough: browsers write `$'…'` and `^"`, and only the quotes
//! say where a command of several lines ends.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::prose::fixed_regex;

/// `${name}`, `$(command)`, or `$NAME` in capitals: OData's `$filter` is no variable.
static BASH_VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
    fixed_regex(r"\A(?:\{(\w+)[^}\n]*\}|\(\s*(\w+)[^)\n]*\)|([A-Z_][A-Z0-9_]*)\b)")
});
static LOWER_CASE_VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| fixed_regex(r"\A(\w+)(?:[^\w=]|\z)"));
/// `%NAME%`, but not the escapes `%E4%B8`.
static CMD_VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| fixed_regex(r"%([G-Zg-z_]\w*|\w[G-Zg-z_]\w*|[A-Z_]{3,})%"));
static ESCAPE: LazyLock<Regex> =
    LazyLock::new(|| fixed_regex(r"(?s)\\(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))"));

/// A command's words. A shell variable in them is written as `{{NAME}}`.
pub struct ShellCommand {
    pub words: Vec<String>,
    /// How many bytes of the text it took.
    pub length: usize,
}

/// A quote that nothing closes, by its offset in the text.
pub struct Unclosed(pub usize);

/// The command at the start of `text`.
pub fn split(text: &str) -> Result<ShellCommand, Unclosed> {
    let first_line = text.lines().next().unwrap_or_default();
    let has_cmd_quotes = [" ^\"", "^\\^\"", "\"{\"\""]
        .iter()
        .any(|mark| first_line.contains(mark));
    let is_cmd = has_cmd_quotes || first_line.trim_end().ends_with('^');
    let mut command = if is_cmd {
        split_cmd(text)?
    } else {
        split_bash(text)?
    };
    for word in &mut command.words {
        *word = CMD_VARIABLE.replace_all(word, "{{$1}}").into_owned();
    }
    Ok(command)
}

/// The words so far.
#[derive(Default)]
struct ShellWords {
    done: Vec<String>,
    /// Absent between words. An empty word is `''`.
    current: Option<String>,
}

impl ShellWords {
    fn word(&mut self) -> &mut String {
        self.current.get_or_insert_default()
    }

    fn end_word(&mut self) {
        self.done.extend(self.current.take());
    }

    fn into_command(mut self, length: usize) -> ShellCommand {
        self.end_word();
        ShellCommand {
            words: self.done,
            length,
        }
    }
}

fn split_bash(text: &str) -> Result<ShellCommand, Unclosed> {
    let mut words = ShellWords::default();
    let mut characters = text.chars();
    loop {
        let offset = text.len() - characters.as_str().len();
        let Some(character) = characters.next() else {
            return Ok(words.into_command(offset));
        };
        let mut rest = characters.as_str();
        let between_words = words.current.is_none();
        match character {
            // PowerShell continues a line with a backtick.
            '\\' | '`' if after_line_end(rest).is_some() => {
                words.end_word();
                rest = after_line_end(rest).unwrap_or_default();
                rest = next_option(rest).unwrap_or(rest);
            }
            // In bash, backticks are the one way to have a comment inside a command.
            '`' if after_quoted_comment(rest).is_some() => {
                rest = after_quoted_comment(rest).unwrap_or_default();
            }
            '#' | '\\' | '`'
                if between_words && (character == '#' || is_before_a_comment(rest)) =>
            {
                let (_, below) = rest.split_once('\n').unwrap_or_default();
                match next_option(below) {
                    Some(option) => rest = option,
                    None => return Ok(words.into_command(offset)),
                }
            }
            '\\' => {
                words.word().extend(characters.next());
                rest = characters.as_str();
            }
            '\'' => {
                let (quoted, after) = rest.split_once('\'').ok_or(Unclosed(offset))?;
                words.word().push_str(quoted);
                rest = after;
            }
            '"' => rest = double_quoted(rest, words.word()).ok_or(Unclosed(offset))?,
            '$' if rest.starts_with('\'') => {
                rest = c_quoted(&rest[1..], words.word()).ok_or(Unclosed(offset))?;
            }
            '$' => rest = variable(rest, words.word()),
            // People leave out the backslashes, where the next line is plainly an option.
            '\n' if next_option(rest).is_some() => {
                words.end_word();
                rest = next_option(rest).unwrap_or_default();
            }
            '\n' | ';' | '|' => return Ok(words.into_command(offset)),
            '&' | '<' | '>' | ')' if between_words => return Ok(words.into_command(offset)),
            _ if character.is_whitespace() => words.end_word(),
            _ => words.word().push(character),
        }
        characters = rest.chars();
    }
}

/// `lines` from the first one that is neither blank nor a comment, if that starts with an option.
///
/// A shell would end the command at a comment. But notes are not run, and a command that lost its
/// `-d` or its `-X DELETE` there would pass for a read.
fn next_option(mut lines: &str) -> Option<&str> {
    const COMMENT_MARKS: [&str; 5] = ["#", "//", "::", "REM ", "rem "];
    loop {
        let (line, below) = lines.split_once('\n').unwrap_or((lines, ""));
        let line = line.trim();
        if !line.is_empty() && !COMMENT_MARKS.iter().any(|mark| line.starts_with(mark)) {
            return is_option(line).then_some(lines);
        }
        lines = Some(below).filter(|below| !below.is_empty())?;
    }
}

fn is_before_a_comment(text: &str) -> bool {
    text.starts_with([' ', '\t']) && text.trim_start_matches([' ', '\t']).starts_with('#')
}

/// What follows the backtick that closes a comment on this line.
fn after_quoted_comment(text: &str) -> Option<&str> {
    let (comment, after) = text.strip_prefix('#')?.split_once('`')?;
    (!comment.contains('\n')).then_some(after)
}

fn is_option(line: &str) -> bool {
    let name = line.trim_start_matches('-');
    name.len() < line.len() && name.starts_with(|first: char| first.is_ascii_alphabetic())
}

/// The next line, if only blanks are left on this one.
fn after_line_end(text: &str) -> Option<&str> {
    text.trim_start_matches([' ', '\t', '\r'])
        .strip_prefix('\n')
}

/// Reads up to the closing `"`, and gives what follows it.
fn double_quoted<'t>(text: &'t str, word: &mut String) -> Option<&'t str> {
    let mut characters = text.chars();
    loop {
        match characters.next()? {
            '"' => return Some(characters.as_str()),
            '$' => characters = variable(characters.as_str(), word).chars(),
            '\\' => match characters.next()? {
                '\n' => {}
                escaped @ ('"' | '\\' | '$' | '`') => word.push(escaped),
                other => word.extend(['\\', other]),
            },
            other => word.push(other),
        }
    }
}

/// Reads the inside of `$'…'`, and gives what follows it.
fn c_quoted<'t>(text: &'t str, word: &mut String) -> Option<&'t str> {
    let mut is_escaped = false;
    let end = text.find(|character| {
        let closes = character == '\'' && !is_escaped;
        is_escaped = character == '\\' && !is_escaped;
        closes
    })?;
    let unescaped = ESCAPE.replace_all(&text[..end], |escape: &Captures<'_>| {
        let Some(digits) = escape.get(1).or(escape.get(2)) else {
            return match &escape[3] {
                "n" => "\n".to_owned(),
                "r" => "\r".to_owned(),
                "t" => "\t".to_owned(),
                other => other.to_owned(),
            };
        };
        let code = u32::from_str_radix(digits.as_str(), 16).ok();
        code.and_then(char::from_u32).unwrap_or('?').to_string()
    });
    word.push_str(&unescaped);
    Some(&text[end + 1..])
}

/// Reads what follows a `$`, and gives the rest.
fn variable<'t>(text: &'t str, word: &mut String) -> &'t str {
    let (name, length) = if let Some(found) = BASH_VARIABLE.captures(text) {
        (found.iter().skip(1).flatten().next(), found[0].len())
    } else if let Some(found) = LOWER_CASE_VARIABLE.captures(text)
        && !["metadata", "count", "batch", "value", "ref"].contains(&&found[1])
    {
        (found.get(1), found[1].len())
    } else {
        word.push('$');
        return text;
    };
    word.extend(["{{", name.map_or("", |name| name.as_str()), "}}"]);
    &text[length..]
}

/// First cmd takes its carets away, and then the program splits what is left.
fn split_cmd(text: &str) -> Result<ShellCommand, Unclosed> {
    let mut line = String::new();
    let mut is_quoted = false;
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        match character {
            '\n' => break,
            '&' | '|' if !is_quoted && line.ends_with(' ') => break,
            // Older browsers put carets inside plain quotes too, before the characters that cmd reads.
            '^' if !is_quoted || characters.as_str().starts_with(is_cmd_syntax) => {
                // After a line's end, the caret keeps the next line's first character as it is.
                if let Some(next_line) = after_line_end(characters.as_str()) {
                    let next_line = next_option(next_line).unwrap_or(next_line);
                    characters = next_line.trim_start_matches('\r').chars();
                    if characters.as_str().starts_with(['"', '^']) {
                        continue;
                    }
                }
                let kept = characters.next();
                line.extend(kept);
                // The quote of `^\^"` is the program's, and never cmd's.
                if kept == Some('\\')
                    && let Some(rest) = characters.as_str().strip_prefix("^\"")
                {
                    line.push('"');
                    characters = rest.chars();
                }
            }
            _ => {
                is_quoted ^= character == '"';
                line.push(character);
            }
        }
    }
    let length = text.len() - characters.as_str().len();
    let words = program_words(&line).ok_or(Unclosed(0))?;
    Ok(words.into_command(length))
}

fn is_cmd_syntax(character: char) -> bool {
    character.is_ascii_punctuation() && character != '"'
}

/// As Microsoft's C runtime splits a command line.
fn program_words(line: &str) -> Option<ShellWords> {
    let mut words = ShellWords::default();
    let mut is_quoted = false;
    let mut characters = line.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '\\' => {
                let escaped = characters.next_if(|next| matches!(next, '"' | '\\'));
                words.word().push(escaped.unwrap_or('\\'));
            }
            '"' if is_quoted && characters.next_if_eq(&'"').is_some() => words.word().push('"'),
            '"' => {
                words.word();
                is_quoted = !is_quoted;
            }
            _ if character.is_whitespace() && !is_quoted => words.end_word(),
            _ => words.word().push(character),
        }
    }
    (!is_quoted).then_some(words)
}

#[cfg(test)]
mod tests {
    fn words(text: &str) -> Vec<String> {
        super::split(text).ok().unwrap().words
    }

    #[test]
    fn bash_is_split_as_browsers_and_people_write_it() {
        let text =
            "curl \"$BASE/a?$top=1&b=${no}\" \\ \r\n -d $'{\\'\\u7532\\n' -H 'A: $b'\n -k | jq";
        let expected = [
            "curl",
            "{{BASE}}/a?$top=1&b={{no}}",
            "-d",
            "{'甲\n",
            "-H",
            "A: $b",
            "-k",
        ];
        assert_eq!(words(text), expected);
    }

    #[test]
    fn cmd_is_split_as_browsers_and_people_write_it() {
        let chrome =
            "curl ^\"http://h/a?b=1^&c=^%^E4^%^B8^\" ^\r\n  -d ^\"^{^\\^\"a^\\^\":1^}^\" &\ncurl x";
        assert_eq!(
            words(chrome),
            ["curl", "http://h/a?b=1&c=%E4%B8", "-d", r#"{"a":1}"#]
        );
        let older_chrome = "curl \"http://h/a\" ^\n  -d \"^{^\\^\"a^\\^\":^[1^]^}\"";
        assert_eq!(
            words(older_chrome),
            ["curl", "http://h/a", "-d", r#"{"a":[1]}"#]
        );
        let firefox = r#"curl "%BASE%/a" -d "{""a"":1}""#;
        assert_eq!(words(firefox), ["curl", "{{BASE}}/a", "-d", r#"{"a":1}"#]);
        let by_hand = "curl ^\n\"%HOST%/a?b&c\" -d \"{\"\"a\"\":1}\"";
        assert_eq!(
            words(by_hand),
            ["curl", "{{HOST}}/a?b&c", "-d", r#"{"a":1}"#]
        );
    }
}
