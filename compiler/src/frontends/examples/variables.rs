//! The `{{variables}}` of a collection or a script.

use std::{collections::HashMap, sync::LazyLock};

use regex::{Captures, Regex};

use super::secrets::{Secrets, is_secret_name};
use crate::prose::fixed_regex;

/// Variables may refer to each other this many levels deep.
const MAX_ROUNDS: usize = 6;
/// Variables may add this many bytes to one text.
const MAX_GROWTH: usize = 64 << 10;

static VARIABLE: LazyLock<Regex> = LazyLock::new(|| fixed_regex(r"\{\{([^{}]+)\}\}"));

/// The variables whose values are known, and are not secret.
#[derive(Default)]
pub struct Variables(HashMap<String, String>);

impl Variables {
    /// Sets a variable. The value of one with a secret name goes to `secrets` instead.
    pub fn define(&mut self, name: &str, value: &str, secrets: &mut Secrets) {
        let is_an_address = value.starts_with("http") && value.contains("://");
        if is_secret_name(name) && !is_an_address {
            secrets.add(value);
            self.forget(name);
        } else if !value.is_empty() {
            self.0.insert(name.to_owned(), value.to_owned());
        }
    }

    pub fn forget(&mut self, name: &str) {
        self.0.remove(name);
    }

    /// `text` with the value of each known variable.
    pub fn expand(&self, text: &str) -> String {
        self.expand_if(text, |_, _| true)
    }

    /// As [`Self::expand`], for the variables whose name and value are `wanted`.
    pub fn expand_if(&self, text: &str, wanted: impl Fn(&str, &str) -> bool) -> String {
        let mut text = text.to_owned();
        let mut room = MAX_GROWTH;
        for _ in 0..MAX_ROUNDS {
            let expanded =
                VARIABLE.replace_all(&text, |found: &Captures<'_>| match self.0.get(&found[1]) {
                    Some(value) if value.len() <= room && wanted(&found[1], value) => {
                        room -= value.len();
                        value.clone()
                    }
                    _ => found[0].to_owned(),
                });
            if expanded == text {
                break;
            }
            text = expanded.into_owned();
        }
        text
    }
}

/// The names of the variables in `text`.
pub fn names_in(text: &str) -> impl Iterator<Item = &str> {
    VARIABLE
        .captures_iter(text)
        .filter_map(|found| Some(found.get(1)?.as_str()))
}

/// `text` with `{name}` for each variable. Other braces, such as JSON's, stay.
pub fn as_placeholders(text: &str) -> String {
    VARIABLE.replace_all(text, "{${1}}").into_owned()
}
