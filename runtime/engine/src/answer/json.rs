//! JSON replies as text. A parsed tree costs about twenty times as much, so one is built only
//! when something must compute on it.

use std::borrow::Cow;

use serde_json::Value;
use tenon_bundle::ErrorCode;

use crate::Failure;

/// A parsed value costs about a hundred bytes a node.
const MAX_PARSED_NODES: usize = 4_000_000;

pub(super) fn parse(text: &str) -> Result<Value, Failure> {
    if text.len() > MAX_PARSED_NODES {
        let nodes = memchr::memchr3_iter(b',', b'[', b'{', text.as_bytes()).count();
        if nodes > MAX_PARSED_NODES {
            let message = "the reply has too many values to map or select from";
            return Err(Failure::new(ErrorCode::ResponseTooLarge, message));
        }
    }
    serde_json::from_str(text)
        .map_err(|cause| Failure::upstream(format!("the reply cannot be mapped: {cause}")))
}

/// Whether a value is null, or a list or an object with nothing in it but such values.
pub fn holds_nothing(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Array(items) => items.iter().all(holds_nothing),
        Value::Object(fields) => fields.values().all(holds_nothing),
        _ => false,
    }
}

/// The items of a valid JSON list. None, if the text is something else.
pub(crate) fn items_of(json: &str) -> impl Iterator<Item = &str> {
    members(json.trim_start().strip_prefix('[').unwrap_or_default())
}

/// The fields of a valid JSON object, in order. None, if the text is something else.
pub(crate) fn fields_of(json: &str) -> impl Iterator<Item = (Cow<'_, str>, &str)> {
    members(json.trim_start().strip_prefix('{').unwrap_or_default()).filter_map(|member| {
        let (name, rest) = member.split_at_checked(scan_string(member.as_bytes(), 0).end)?;
        let name = match serde_json::from_str(name) {
            Ok(unescaped) => Cow::Borrowed(unescaped),
            Err(_) => Cow::Owned(serde_json::from_str(name).ok()?),
        };
        Some((name, rest.trim_start().strip_prefix(':')?.trim_start()))
    })
}

/// One field of a valid JSON object. The fields after it are not read.
pub(crate) fn field_of<'j>(json: &'j str, name: &str) -> Option<&'j str> {
    fields_of(json).find_map(|(known, field)| (known == name).then_some(field))
}

/// What stands between the commas of a list or an object, given the text after its opening bracket.
/// The text was validated when it arrived, so it is enough to count brackets.
fn members(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let bytes = rest.as_bytes();
        let (mut at, mut depth) = (0, 0_usize);
        loop {
            match bytes.get(at)? {
                b'"' => at = scan_string(bytes, at).end - 1,
                b',' | b']' | b'}' if depth == 0 => break,
                b'[' | b'{' => depth += 1,
                b']' | b'}' => depth -= 1,
                _ => {}
            }
            at += 1;
        }
        let (member, after) = rest.split_at_checked(at)?;
        rest = after.strip_prefix(',').unwrap_or_default();
        Some(member.trim()).filter(|member| !member.is_empty())
    })
}

/// Valid JSON without needless spaces and escapes.
pub(super) fn minified(json: &str) -> String {
    let bytes = json.as_bytes();
    let mut compact = String::with_capacity(json.len());
    let mut copied = 0;
    let mut at = 0;
    while let Some(byte) = bytes.get(at) {
        match byte {
            b'"' => {
                let string = scan_string(bytes, at);
                if string.has_needless_escapes {
                    compact += &json[copied..at];
                    compact += &respelled(&json[at..string.end]);
                    copied = string.end;
                }
                at = string.end;
            }
            b' ' | b'\n' | b'\r' | b'\t' => {
                compact += &json[copied..at];
                at += 1;
                copied = at;
            }
            _ => at += 1,
        }
    }
    compact + &json[copied..]
}

struct ScannedString {
    /// Just past its closing quote.
    end: usize,
    /// An escape can hide a secret, and `\u4e2d` costs a model more than `中`.
    has_needless_escapes: bool,
}

fn scan_string(bytes: &[u8], opening_quote: usize) -> ScannedString {
    let mut at = opening_quote + 1;
    let mut has_needless_escapes = false;
    while let Some(byte) = bytes.get(at) {
        at += 1;
        match byte {
            b'"' => break,
            b'\\' => {
                has_needless_escapes |= matches!(bytes.get(at), Some(b'u' | b'/'));
                at += 1;
            }
            _ => {}
        }
    }
    ScannedString {
        end: at.min(bytes.len()),
        has_needless_escapes,
    }
}

/// A string literal with only the escapes that JSON needs.
fn respelled(literal: &str) -> Cow<'_, str> {
    // Read as bytes, since a server that cuts text between the halves of an emoji leaves a lone
    // surrogate, which no `String` can hold.
    let mut reader = serde_json::Deserializer::from_str(literal);
    match serde::Deserializer::deserialize_bytes(&mut reader, LossyText) {
        Ok(text) => Value::String(text).to_string().into(),
        Err(_) => literal.into(),
    }
}

struct LossyText;

impl serde::de::Visitor<'_> for LossyText {
    type Value = String;

    fn expecting(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("a string")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<String, E> {
        let mut text = String::with_capacity(bytes.len());
        for chunk in bytes.utf8_chunks() {
            text += chunk.valid();
            // A surrogate is three invalid bytes, of which this is the first.
            if chunk.invalid().starts_with(&[0xED]) {
                text.push(char::REPLACEMENT_CHARACTER);
            }
        }
        Ok(text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spaces_and_needless_escapes_go_and_numbers_stay() {
        let json = r#"{ "a b" : "\u4e2d\/\n\"", "n": [ 1.10, 1790000000000000001 ] }"#;
        let expected = r#"{"a b":"中/\n\"","n":[1.10,1790000000000000001]}"#;
        assert_eq!(minified(json), expected);
    }

    #[test]
    fn brackets_and_commas_in_text_split_nothing() {
        let json = r#"{"a":[["]"],2,3], "b\",": "[,\\" ,"c":{"d":[]},"":[ ]}"#;
        let fields = Vec::from_iter(fields_of(json).map(|(name, json)| format!("{name}={json}")));
        assert_eq!(
            fields,
            [r#"a=[["]"],2,3]"#, r#"b",="[,\\""#, r#"c={"d":[]}"#, "=[ ]"]
        );
        assert_eq!(
            Vec::from_iter(items_of(r#"[["]"],2,{}]"#)),
            [r#"["]"]"#, "2", "{}"]
        );
        assert_eq!(
            items_of("[ ]").count() + items_of("{}").count() + fields_of("[1]").count(),
            0
        );
    }

    #[test]
    fn half_an_emoji_costs_one_character() {
        let json = r#"["cut \ud83d","\ude00x","\ud83d\ude00"]"#;
        assert_eq!(minified(json), "[\"cut \u{fffd}\",\"\u{fffd}x\",\"😀\"]");
    }
}
