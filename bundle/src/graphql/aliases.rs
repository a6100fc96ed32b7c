//! The fields that a document asks for under other names.
//!
//! Outside arguments, texts and comments, a colon only ever follows an alias. So this needs no parser.

use indexmap::{IndexMap, IndexSet};

/// The fields that each alias stands for, anywhere in one document.
#[derive(Default)]
pub struct Aliases(IndexMap<String, IndexSet<String>>);

impl Aliases {
    /// Those of `document`, which need not be valid.
    pub fn of(document: &str) -> Self {
        let mut aliases = Self::default();
        for window in tokens(document).windows(3) {
            if let [alias, ":", field] = window {
                let fields = aliases.0.entry((*alias).to_owned()).or_default();
                fields.insert((*field).to_owned());
            }
        }
        aliases
    }

    /// The fields that a reply's `key` may hold, besides the one of that name.
    pub fn fields_of(&self, key: &str) -> impl Iterator<Item = &str> {
        self.0.get(key).into_iter().flatten().map(String::as_str)
    }
}

/// The names and colons that stand outside parentheses.
fn tokens(document: &str) -> Vec<&str> {
    let is_in_a_name = |character: char| character.is_ascii_alphanumeric() || character == '_';
    let mut tokens = Vec::new();
    let mut depth = 0_usize;
    let mut rest = document;
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '#' => rest.find(['\n', '\r']),
            '"' => text_length(rest),
            _ if is_in_a_name(first) => rest.find(|character| !is_in_a_name(character)),
            _ => Some(first.len_utf8()),
        };
        let split = length.and_then(|length| rest.split_at_checked(length));
        let (token, after) = split.unwrap_or((rest, ""));
        match first {
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            _ if depth == 0 && (first == ':' || is_in_a_name(first)) => tokens.push(token),
            _ => {}
        }
        rest = after;
    }
    tokens
}

/// The length of the quoted text that `source` starts with, if it ends.
fn text_length(source: &str) -> Option<usize> {
    let (quote, escapes): (&str, &[&str]) = match source.starts_with(r#"""""#) {
        true => (r#"""""#, &[r#"\""""#]),
        false => ("\"", &["\\\"", "\\\\"]),
    };
    let mut rest = source.strip_prefix(quote)?;
    while !rest.starts_with(quote) {
        let escaped = escapes.iter().find_map(|escape| rest.strip_prefix(escape));
        rest = escaped.or(rest.strip_prefix(|_: char| true))?;
    }
    Some(source.len() - rest.len() + quote.len())
}
