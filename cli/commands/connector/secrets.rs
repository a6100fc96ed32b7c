//! Settings as they may be shown. None should hold a secret, but a URL often does.

use indexmap::IndexMap;
use tenon_bundle::text::SecretName;

const MASK: &str = "***";
/// Parts of the names that secrets go by.
const SECRET_WORDS: [&str; 11] = [
    "auth",
    "code",
    "credential",
    "jwt",
    "key",
    "pass",
    "pwd",
    "secret",
    "session",
    "sig",
    "token",
];
const MIN_RANDOM_LENGTH: usize = 20;

/// The URL without its user and password, and with the secrets in its query masked. A path, which
/// has neither, is left as it is.
pub fn public_url(text: &str) -> String {
    let Some((scheme, rest)) = text.split_once("://") else {
        return text.to_owned();
    };
    let (address, query) = rest.split_once('?').unwrap_or((rest, ""));
    let host_end = address.find('/').unwrap_or(address.len());
    let host_start = address[..host_end].rfind('@').map_or(0, |at| at + 1);
    let mut public = format!("{scheme}://{}", &address[host_start..]);
    if query.is_empty() {
        return public;
    }
    let mut pairs = Vec::new();
    for pair in query.split('&') {
        pairs.push(match pair.split_once('=') {
            Some((name, value)) if is_secret_name(name) || looks_random(value) => {
                format!("{name}={MASK}")
            }
            None if looks_random(pair) => MASK.to_owned(),
            _ => pair.to_owned(),
        });
    }
    public.push('?');
    public + &pairs.join("&")
}

/// A proxy's address, which needs no scheme, without its user and password.
pub fn public_proxy(proxy: &str) -> String {
    proxy.rsplit('@').next().unwrap_or_default().to_owned()
}

/// The variables, with those masked whose names end as a secret's does, such as `api_key`.
pub fn public_vars(vars: &IndexMap<String, String>) -> IndexMap<&str, String> {
    let mut public = IndexMap::new();
    for (name, value) in vars {
        if SecretName::certain(name).is_some() {
            public.insert(name.as_str(), MASK.to_owned());
        } else {
            public.insert(name.as_str(), public_url(value));
        }
    }
    public
}

fn is_secret_name(name: &str) -> bool {
    let lower = name.to_lowercase();
    SECRET_WORDS.iter().any(|word| lower.contains(word))
}

fn looks_random(value: &str) -> bool {
    value.len() >= MIN_RANDOM_LENGTH
        && value.contains(|c: char| c.is_ascii_digit())
        && value.contains(|c: char| c.is_ascii_alphabetic())
}
