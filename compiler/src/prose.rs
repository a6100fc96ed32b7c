//! Descriptions as plain text: markup and link targets cost a model tokens and tell it nothing.

use std::{borrow::Cow, sync::LazyLock};

use regex::Regex;
use tenon_bundle::text::clip;

/// A pattern written in this crate. Tests exercise each, so a broken one cannot ship.
#[expect(clippy::expect_used, reason = "the pattern is a constant, not input")]
pub fn fixed_regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid pattern")
}

// Only real tag names: `List<Order>` and `<your token>` are text.
static BLOCK_TAG: LazyLock<Regex> = LazyLock::new(|| {
    fixed_regex(
        r"(?is-u:</?(?:p|br|hr|div|li|ul|ol|dl|dt|dd|h[1-6]|tr|td|th|table|thead|tbody|pre|blockquote|note|important|details|summary))(?:\s[^<>]*)?/?>|(?s:<!--.*?-->|<script.*?</script>|<style.*?</style>)",
    )
});
static INLINE_TAG: LazyLock<Regex> = LazyLock::new(|| {
    fixed_regex(
        r"(?i-u:</?(?:a|b|i|u|em|strong|code|span|font|img|sup|sub|small|tt|kbd))(?:\s[^<>]*)?/?>",
    )
});

/// `text` on one line, without markup or control characters, at most `limit` characters long.
pub fn plain_text(text: &str, limit: usize) -> String {
    // Markup can be most of a text, so more is read than is kept.
    let mut text = Cow::Borrowed(&text[..text.floor_char_boundary(limit * 8)]);
    if text.contains('<') {
        let without_blocks = BLOCK_TAG.replace_all(&text, " ");
        text = Cow::Owned(INLINE_TAG.replace_all(&without_blocks, "").into_owned());
    }
    if text.contains('&') {
        text = htmlize::unescape_attribute(text);
    }
    if text.contains("](") {
        text = without_link_targets(&text).into();
    }
    let mut line = String::with_capacity(text.len());
    for word in text
        .split(|c: char| c.is_whitespace() || c.is_control())
        .filter(|word| !word.is_empty())
    {
        if !line.is_empty() {
            line.push(' ');
        }
        line.push_str(word);
    }
    if line.len() > limit {
        clip(&line, limit).into_owned()
    } else {
        line
    }
}

/// `[words](target)` becomes `words`.
fn without_link_targets(mut text: &str) -> String {
    let mut kept = String::with_capacity(text.len());
    while let Some((before, after)) = text.split_once("](") {
        let is_link = after.starts_with("http") || after.starts_with(['/', '#', '.']);
        match (before.rsplit_once('['), after.split_once(')')) {
            (Some((lead, words)), Some((_, rest))) if is_link => {
                kept.extend([lead, words]);
                text = rest;
            }
            _ => {
                kept.extend([before, "]("]);
                text = after;
            }
        }
    }
    kept + text
}

/// The text up to its first full stop, clipped to the length of a summary.
pub fn first_sentence(text: &str) -> String {
    let mut sentence = text;
    for stop in [". ", "。"] {
        if let Some((before, _)) = sentence.split_once(stop) {
            sentence = before;
        }
    }
    clip(sentence, 120).into_owned()
}

/// Joins the parts that say something, ending each as a sentence if another follows.
pub fn sentences<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    let mut text = String::new();
    for part in parts {
        if part.is_empty() {
            continue;
        }
        if text.ends_with(['.', '。', '!', '?', ':', '…']) {
            text.push(' ');
        } else if !text.is_empty() {
            text.push_str(". ");
        }
        text.push_str(part);
    }
    text
}

/// Both texts, unless one holds the other.
pub fn both_descriptions(first: &str, second: &str) -> String {
    if second.contains(first.trim_end_matches('.')) {
        second.to_owned()
    } else if first.contains(second.trim_end_matches('.')) {
        first.to_owned()
    } else {
        sentences([first, second])
    }
}

#[cfg(test)]
mod tests {
    use super::plain_text;

    #[test]
    fn markup_goes_and_angle_brackets_stay() {
        let html = "<p>Gives a <B>List<Order></B> if a &lt; b.</p><ul><li>See [the guide](https://x.test/a)\u{1b}</li></ul>";
        assert_eq!(
            plain_text(html, 200),
            "Gives a List<Order> if a < b. See the guide"
        );
        assert_eq!(plain_text("?a=1&copy=2", 200), "?a=1&copy=2");
    }
}
