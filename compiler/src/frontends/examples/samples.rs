//! Decides which values of an example may be shown as samples.

use std::sync::LazyLock;

use regex::Regex;
use tenon_bundle::text::is_among;

use super::{
    secrets::{Secrets, is_jumble, is_secret_name},
    variables::as_placeholders,
};
use crate::{names::snake_case, prose::fixed_regex};

const MAX_SAMPLE: usize = 100;

/// Names whose value picks what a request does, as a path does.
const SELECTORS: &str = "action act method op operation cmd command do route r controller module \
    mod service function func";

/// Names whose value is the protocol's, whoever sends it.
static PROTOCOL_NAME: LazyLock<Regex> = LazyLock::new(|| {
    fixed_regex(
        r"(?:^|_)(?:version|format)$|^(?:jsonrpc|model|operation_name|soap_?action|prefer|sap_client|x_requested_with|x_http_method(?:_override)?)$",
    )
});
static WORD: LazyLock<Regex> = LazyLock::new(|| fixed_regex(r"^[A-Za-z_][A-Za-z_./-]*[0-9]?$"));
static MOMENT: LazyLock<Regex> =
    LazyLock::new(|| fixed_regex(r"^[0-9]{4}-[0-9]{2}-[0-9]{2}([T ][0-9:.]+(?:Z|[+-][0-9:]+)?)?$"));

/// Whether the pair picks what a request does: `action=delete`.
pub fn is_selector(name: &str, value: &str) -> bool {
    is_among(SELECTORS, &snake_case(name)) && value.len() <= MAX_SAMPLE && WORD.is_match(value)
}

pub fn is_protocol_name(name: &str) -> bool {
    PROTOCOL_NAME.is_match(&snake_case(name))
}

/// JSON Schema's `format` for a text that is a date, or a date and a time.
pub fn format_of(text: &str) -> Option<&'static str> {
    match MOMENT.captures(text)?.get(1) {
        None => Some("date"),
        Some(time) if time.as_str().starts_with('T') => Some("date-time"),
        Some(_) => None,
    }
}

/// What may be kept of one example.
#[derive(Clone, Copy)]
pub struct Sampler<'a> {
    pub secrets: &'a Secrets,
    /// Only the protocol's own values are kept: the example is recorded, or it logs in.
    pub is_private: bool,
}

impl Sampler<'_> {
    /// The value of `name`, if it may be shown. A variable in it is shown as `{name}`.
    pub fn sample(self, name: &str, value: &str) -> Option<String> {
        if value.is_empty() || value.len() > MAX_SAMPLE || self.secrets.has(value) {
            return None;
        }
        if is_selector(name, value) || is_protocol_name(name) && !is_jumble(value, 16) {
            return Some(value.to_owned()).filter(|value| !value.contains("{{"));
        }
        // A `value` beside a `name` may be any field, a password too.
        if self.is_private || name.is_empty() || name == "value" || is_secret_name(name) {
            return None;
        }
        let is_one_variable = value.starts_with("{{") && value.find("}}") == Some(value.len() - 2);
        if is_one_variable || self.secrets.are_in(value) || self.secrets.scrub(value) != value {
            return None;
        }
        if !MOMENT.is_match(value) && value.split([' ', '\'', '/', ',']).any(may_be_a_password) {
            return None;
        }
        Some(as_placeholders(value))
    }
}

fn may_be_a_password(word: &str) -> bool {
    let has_digit = word.contains(|character: char| character.is_ascii_digit());
    let letters = word.chars().filter(char::is_ascii_alphabetic).count();
    let is_mixed = word.len() >= 7 && has_digit && letters >= 3;
    (is_mixed || word.contains('@')) && !word.contains("{{")
}
