//! Tells what must not be kept of an example.
//!
//! A secret is known by where it stands, by its name, or by its looks. All three err towards
//! dropping a value, since a lost sample costs little.

use std::{collections::BTreeSet, sync::LazyLock};

use regex::{Captures, Regex};
use tenon_bundle::text::{SecretKind, SecretName};

use super::example::is_known;
use crate::{names::snake_case, prose::fixed_regex};

const REMOVED: &str = "[removed]";

/// A shorter secret is too likely to be an ordinary word as well.
const MIN_SECRET: usize = 4;
/// From this length, a text that holds a secret anywhere is withheld.
const MIN_DISTINCT: usize = 8;
/// Prose and samples are searched for this many secrets at most. With more, none is kept.
const MAX_SEARCHED: usize = 2000;

/// A run of the characters that tokens are made of.
static RUN: LazyLock<Regex> = LazyLock::new(|| fixed_regex(r"[A-Za-z0-9_+=-]{20,}"));

/// A credential as prose shows one: `password: hunter2`, `Bearer abc`, `-u ann:pw`, `//ann:pw@`.
static STATED: LazyLock<Regex> = LazyLock::new(|| {
    fixed_regex(
        r#"(?i)((?:password|passwd|pwd|secret|token|api[_ -]?key|cookie|密码)["'`*]*(?:\s*[:=：]|\sis:?\s)\s*["'`]?(?:bearer |basic )?|authorization["']?:\s*["']?\w+ |\s(?:-u|--user) ["']?[^\s:]+:|://[^\s/:@]+:)[^\s"'`@]+"#,
    )
});

/// What a name in any script says of the value under it.
pub fn secret_name(name: &str) -> Option<SecretName> {
    SecretName::of(&snake_case(name))
}

/// Whether a field, a header or a variable of this name may hold a credential.
pub fn is_secret_name(name: &str) -> bool {
    secret_name(name).is_some()
}

/// Whether the name is that of a secret of this kind.
pub fn names_a(kind: SecretKind, name: &str) -> bool {
    secret_name(name).is_some_and(|secret| secret.kind == kind)
}

/// Whether a word is at least `length` long, and mixes letters and digits as generated ones do.
pub fn is_jumble(word: &str, length: usize) -> bool {
    let turns = word.as_bytes().windows(2).filter(|pair| {
        let both_count = pair.iter().all(u8::is_ascii_alphanumeric);
        both_count && pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
    });
    word.len() >= length && turns.count() >= 3
}

/// The values that stand where credentials do.
#[derive(Default)]
pub struct Secrets(BTreeSet<String>);

impl Secrets {
    /// Notes a credential, and the part of it that follows a scheme such as `Bearer`.
    pub fn add(&mut self, value: &str) {
        let value = value.trim();
        let last_word = value.rsplit(' ').next().unwrap_or_default();
        for secret in [value, last_word] {
            if secret.len() >= MIN_SECRET && is_known(secret) {
                self.0.insert(secret.to_owned());
            }
        }
    }

    /// Whether `text` is a secret that is unlikely to be a word of a route too.
    pub fn has(&self, text: &str) -> bool {
        text.len() >= MIN_DISTINCT && self.0.contains(text)
    }

    /// Whether `text` is a secret, or holds one.
    pub fn are_in(&self, text: &str) -> bool {
        if self.0.len() > MAX_SEARCHED || self.0.contains(text) {
            return true;
        }
        let mut distinct = self.0.iter().filter(|secret| secret.len() >= MIN_DISTINCT);
        distinct.any(|secret| text.contains(secret))
    }

    /// An author's prose, without the credentials in it.
    pub fn scrub(&self, prose: &str) -> String {
        if prose.is_empty() || self.0.len() > MAX_SEARCHED {
            return String::new();
        }
        let mut text = prose.to_owned();
        // In reverse, so that a secret goes before one that it starts with.
        for secret in self.0.iter().rev() {
            if text.contains(secret) {
                text = text.replace(secret, REMOVED);
            }
        }
        let text = STATED.replace_all(&text, format!("${{1}}{REMOVED}"));
        let without_tokens = RUN.replace_all(&text, |run: &Captures<'_>| {
            let has_digits = run[0].matches(|c: char| c.is_ascii_digit()).count() >= 3;
            let kept = if has_digits { REMOVED } else { &run[0] };
            kept.to_owned()
        });
        without_tokens.into_owned()
    }
}
