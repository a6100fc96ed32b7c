//! Settings without their secrets. None should hold one, but a URL often does.

use super::{SecretName, SecretPlace};

/// What stands in a secret's place.
pub const MASK: &str = "***";
const MIN_RANDOM_LENGTH: usize = 20;

/// The URL with its login and the secrets in its query masked. Any other text is left as it is.
pub fn masked_url(text: &str) -> String {
    let Some((scheme, rest)) = text.split_once("://") else {
        return text.to_owned();
    };
    let (address, tail) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
    let mut masked = match address.rsplit_once('@') {
        Some((_, host)) => format!("{scheme}://{MASK}@{host}"),
        None => format!("{scheme}://{address}"),
    };
    match tail.split_once('?') {
        Some((path, query)) => {
            let pairs: Vec<_> = query.split('&').map(masked_pair).collect();
            masked.extend([path, "?", &pairs.join("&")]);
        }
        None => masked.push_str(tail),
    }
    masked
}

/// A setting's value, masked whole if its name ends as a secret's does, such as `api_key`.
pub fn masked_setting(name: &str, value: &str) -> String {
    match SecretName::certain(name) {
        Some(_) if !value.is_empty() => MASK.to_owned(),
        _ => masked_url(value),
    }
}

fn masked_pair(pair: &str) -> String {
    match pair.split_once('=') {
        Some((name, value))
            if SecretPlace::Query.hints_at_a_secret(name) || looks_random(value) =>
        {
            format!("{name}={MASK}")
        }
        None if looks_random(pair) => MASK.to_owned(),
        _ => pair.to_owned(),
    }
}

fn looks_random(value: &str) -> bool {
    value.len() >= MIN_RANDOM_LENGTH
        && value.contains(|c: char| c.is_ascii_digit())
        && value.contains(|c: char| c.is_ascii_alphabetic())
}
