//! Small text jobs that the compiler and the runtime must do the same way.

mod charset;
mod depth;
mod legend;
mod secret_names;
mod slips;

use std::borrow::Cow;

pub use charset::{DecodedText, declared_charset, decode};
pub use depth::{Nesting, deeper_than};
pub use legend::explains_codes;
pub use secret_names::{Certainty, SecretKind, SecretName};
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

/// Whether `word` is one of `words`, which white space separates.
pub fn is_among(words: &str, word: &str) -> bool {
    words.split_whitespace().any(|listed| listed == word)
}
