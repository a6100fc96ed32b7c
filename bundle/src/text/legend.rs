//! Tells a description that gives the meaning of coded values, which is of no use in part.

use super::is_among;

/// After a number, these show that it is an amount and no code: `from 1 to 100 items`.
const AFTER_AMOUNTS: &str = "and or to of is if in by for means items results characters chars \
    bytes digits seconds minutes hours days";

/// Whether `text` pairs at least two codes with words: `1 open, 2 paid`, `A=active`, `1门店 2电话`.
pub fn explains_codes(text: &str) -> bool {
    let mut codes = Vec::new();
    let mut rest = text;
    while let Some(start) = rest.find(|c: char| c.is_ascii_alphanumeric()) {
        let (before, from_word) = rest.split_at(start);
        let length = from_word.find(|c: char| !c.is_ascii_alphanumeric());
        let (word, after) = from_word.split_at(length.unwrap_or(from_word.len()));
        if is_a_code(before, word, after) && !codes.contains(&word) {
            codes.push(word);
            if codes.len() > 1 {
                return true;
            }
        }
        rest = after;
    }
    false
}

fn is_a_code(before: &str, word: &str, after: &str) -> bool {
    let unquoted = after.trim_start_matches(['`', '"', '\'', '*', ' ']);
    let meaning =
        unquoted.trim_start_matches(['=', ':', '：', '-', '–', '.', ')', '(', '（', '、', ' ']);
    let first_word = meaning.split(|c: char| !c.is_alphabetic()).next();
    let has_meaning = first_word.is_some_and(|it| !it.is_empty() && !is_among(AFTER_AMOUNTS, it));
    if word.bytes().all(|byte| byte.is_ascii_digit()) {
        // Not the end of `1.5`, `12:30` or `2030-01-31`.
        let is_a_tail = matches!(before, "." | ":" | "-" | "/");
        let follows_its_meaning = before.trim_end().ends_with(['=', '(', '（']);
        return word.len() <= 6 && (follows_its_meaning || (has_meaning && !is_a_tail));
    }
    // Any word may be a code where it is said to equal something, or heads an item of a list.
    let is_short = word.len() <= 3 && !word.contains(char::is_lowercase);
    let is_defined = unquoted.starts_with("= ")
        || (before.ends_with('`') && unquoted.starts_with(['-', ':', '=']))
        || (is_short && (unquoted.starts_with(['=', ':', '：']) || unquoted.starts_with("- ")))
        || (word.len() == 1 && is_short && after.starts_with(|c: char| !c.is_ascii()));
    is_defined && has_meaning
}

#[cfg(test)]
mod tests {
    use super::explains_codes;

    #[test]
    fn codes_are_told_from_amounts_and_dates() {
        for legend in [
            "State * `1` - refused * `2` - waiting",
            "状态(0正常 1停用)",
            "1. Collect 2. Drop",
            "Open (10), paid (20)",
            "A=active, B=blocked",
        ] {
            assert!(explains_codes(legend), "{legend}");
        }
        for prose in [
            "From 1 to 100 items",
            "A date after 2030-01-31 such as today",
            "The ID of the API key",
        ] {
            assert!(!explains_codes(prose), "{prose}");
        }
    }
}
