//! Which values are secrets. Masking what is not one spoils data, so each rule needs a reason.

use tenon_bundle::text::{SecretKind, SecretName, SecretPlace, folded, mentions};

use super::search::DISTINCTIVE;

/// Whether a part of a login lets someone in, rather than saying who or where. Under a name that
/// says neither, a short one that a login's reply gave is taken for an id.
pub fn is_secret(name: &str, value: &str, was_asked: bool) -> bool {
    const PUBLIC: &str = "user login mail client tenant company account site cloud org region url \
        host scope expire database";
    if SecretPlace::Login.hints_at_a_secret(name) {
        return true;
    }
    !mentions(&name.to_lowercase(), PUBLIC) && (was_asked || value.len() >= DISTINCTIVE)
}

/// A login also sets cookies such as the user's name and language, which data rightly holds.
pub fn is_secret_cookie(name: &str, value: &str, is_http_only: bool) -> bool {
    let name = name.to_lowercase();
    let is_named_so =
        (SecretPlace::Cookie.hints_at_a_secret(&name) && name != "author") || name.ends_with("sid");
    value.len() >= DISTINCTIVE && (is_http_only || is_named_so || looks_random(value))
}

/// For a value that is no part of a login, such as an argument or a `fixed` header.
pub(super) fn is_undeclared_secret(name: &str, value: &str) -> bool {
    let is_a_bare_key = matches!(folded(name).as_str(), "key" | "xkey");
    !value.is_empty()
        && (SecretName::certain(name).is_some() || (is_a_bare_key && looks_random(value)))
}

pub(super) fn names_a_password(name: &str) -> bool {
    SecretName::certain(name) == Some(SecretKind::Password) && !folded(name).contains("secret")
}

/// Random text keeps changing between digits, small letters and capitals, or else runs on for
/// longer than any word. Names, dates and addresses do neither.
fn looks_random(value: &str) -> bool {
    let unescaped = percent_encoding::percent_decode_str(value).decode_utf8_lossy();
    let mut characters = 0;
    let mut changes = 0;
    for run in unescaped.split(|character: char| !character.is_ascii_alphanumeric()) {
        if run.len() >= 24 {
            return true;
        }
        characters += run.len();
        for pair in run.as_bytes().windows(2) {
            let digit_meets_letter = pair[0].is_ascii_digit() != pair[1].is_ascii_digit();
            let capital_follows = pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase();
            changes += usize::from(digit_meets_letter || capital_follows);
        }
    }
    characters >= 12 && changes * 5 >= characters
}

#[cfg(test)]
mod tests {
    use super::is_secret_cookie;

    #[test]
    fn a_cookie_is_a_secret_by_its_flag_its_name_or_its_look() {
        for (name, value) in [
            ("JSESSIONID", "abcdefgh"),
            ("connect.sid", "abcdefgh"),
            ("a", "9f8e7d6c5b4a39281706"),
            ("b", "3f2504e0-4f89-41d3-9a0c-0305e82c3301"),
            ("c", "qwhdkslapeorutjgnvmcxzbsjd"),
        ] {
            assert!(is_secret_cookie(name, value, false), "{name}");
        }
        for value in [
            "Administrator",
            "ShanghaiWarehouse1",
            "ann.lee2%40example.com",
            "2024-05-30T12:00:00Z",
            "%E4%B8%8A%E6%B5%B7%E4%BB%93%E5%BA%93",
        ] {
            assert!(!is_secret_cookie("user_id", value, false), "{value}");
            assert!(is_secret_cookie("user_id", value, true));
        }
    }
}
