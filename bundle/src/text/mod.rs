//! Small text jobs that the compiler and the runtime must do the same way.

mod charset;
mod depth;
mod legend;
mod secret_names;
mod secret_urls;
mod slips;

use std::borrow::Cow;

pub use charset::{DecodedText, declared_charset, decode};
pub use depth::{Nesting, deeper_than};
use heck::ToSnakeCase;
pub use legend::explains_codes;
pub use secret_names::{Certainty, SecretKind, SecretName, SecretPlace};
pub use secret_urls::{MASK, masked_setting, masked_url};
use serde_json::Value;
use sha2::{Digest, Sha256};
pub use slips::{Slip, is_invisible, likely_slip};

/// The SHA-256 of `bytes`, in lower-case hex.
pub fn sha256_hex(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// `name`, cut if need be, ending in a short digest of `identity`; at most `limit` characters.
pub fn with_digest(name: &str, identity: &str, limit: usize) -> String {
    let digest: String = sha256_hex(identity).chars().take(6).collect();
    let head: String = name.chars().take(limit.saturating_sub(7)).collect();
    format!("{}_{digest}", head.trim_end_matches('_'))
}

/// The first `limit` characters of `text`, ending in an ellipsis if anything was lost.
pub fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", text[..end].trim_end()).into(),
        None => text.into(),
    }
}

/// A value as it is written outside JSON: strings bare, null empty, the rest as JSON.
pub fn plain(value: &Value) -> Cow<'_, str> {
    match value {
        Value::String(text) => text.into(),
        Value::Null => "".into(),
        other => other.to_string().into(),
    }
}

/// The candidate that `wrong` is most likely a misspelling of.
pub fn nearest<'a>(wrong: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let fold = |text: &str| folded(&clip(text, 120));
    let wrong = fold(wrong);
    let likeness = |candidate: &str| {
        let candidate = fold(candidate);
        let edits = strsim::normalized_damerau_levenshtein(&wrong, &candidate);
        let overlaps = wrong.len().min(candidate.len()) >= 3
            && (candidate.contains(&wrong) || wrong.contains(&candidate));
        if overlaps { 0.6 + 0.4 * edits } else { edits }
    };
    candidates
        .into_iter()
        .map(|candidate| (likeness(candidate), candidate))
        .filter(|(likeness, _)| *likeness >= 0.6)
        .reduce(|best, next| if next.0 > best.0 { next } else { best })
        .map(|(_, candidate)| candidate)
}

/// A hint for a name that is not among `candidates`: the nearest one, or else the choices.
pub fn suggest<'a>(wrong: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    const SHOWN: usize = 12;
    let candidates: Vec<&str> = candidates.into_iter().collect();
    if let Some(near) = nearest(wrong, candidates.iter().copied()) {
        return format!("did you mean `{near}`?");
    }
    let shown: Vec<_> = candidates
        .iter()
        .take(SHOWN)
        .map(|c| format!("`{c}`"))
        .collect();
    match candidates.len() {
        0 => "there are none to choose from".to_owned(),
        count if count <= SHOWN => format!("choose from {}", shown.join(", ")),
        count => format!(
            "choose from {} and {} more",
            shown.join(", "),
            count - SHOWN
        ),
    }
}

/// `1 tool`, `2 tools`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Whether `text` fits a glob of `*` and `?`, in any letter case.
pub fn glob_matches(glob: &str, text: &str) -> bool {
    wildmatch::WildMatch::new_case_insensitive(glob).matches(text)
}

/// A name in lower case with no separators, so that `page_no`, `pageNo` and `Page-No` are one.
pub fn folded(name: &str) -> String {
    let letters = name.chars().filter(|c| c.is_alphanumeric());
    letters.flat_map(char::to_lowercase).collect()
}

/// The words of a name or a path, in lower case.
pub fn words_of(name: &str) -> Vec<String> {
    let snake = name.to_snake_case();
    let words = snake.split('_').filter(|word| !word.is_empty());
    words.map(str::to_owned).collect()
}

/// Whether a header says which record a request is for, as `X-Invoice-Id` does, or is good for one
/// request alone. Others say who calls and where, as `X-Tenant-Id` does.
pub fn picks_a_record(header: &str) -> bool {
    const PICKING: &str = "id ids uuid guid no nr num number ref reference key amount";
    const OF_THE_CALLER: &str = "client app application api subscription request correlation trace \
        device tenant org organization organisation company site shop store workspace realm \
        partner channel language locale version";
    let words = words_of(header);
    words.last().is_some_and(|last| is_among(PICKING, last))
        && !words.iter().any(|word| is_among(OF_THE_CALLER, word))
}

/// Whether `word` is one of `words`, which white space separates.
pub fn is_among(words: &str, word: &str) -> bool {
    words.split_whitespace().any(|listed| listed == word)
}

/// Whether any of `words`, which white space separates, occurs anywhere in `text`.
pub fn mentions(text: &str, words: &str) -> bool {
    words.split_whitespace().any(|word| text.contains(word))
}
