//! Carries control characters past the XML parser.
//!
//! XML 1.0 has no way to write one, yet .NET writes `&#xB;` for a line break that was pasted from
//! Word, and the parser would refuse the whole reply for it. So each is parsed as a character of the
//! last private-use block, and turned back in the result.

use std::borrow::Cow;

use serde_json::Value;

const STAND_INS: u32 = 0x10_FF00;
/// As in `&#x0000000B;`.
const LONGEST_REFERENCE: usize = 12;

/// The text with a stand-in for each character that XML forbids. Borrowed, if it has none.
pub(super) fn hide(xml: &str) -> Cow<'_, str> {
    let mut hidden = String::new();
    let mut copied = 0;
    let mut end_of_cdata = 0;
    for (start, first) in xml.match_indices(|it| it == '&' || it == '<' || is_forbidden(it)) {
        let rest = &xml[start..];
        let found = match first {
            "<" | "&" if start < end_of_cdata => None,
            "<" => {
                if rest.starts_with("<![CDATA[") {
                    end_of_cdata = start + rest.find("]]>").unwrap_or(rest.len());
                }
                None
            }
            "&" => reference(rest),
            _ => first.chars().next().map(|it| (it, first.len())),
        };
        if let Some((character, length)) = found.filter(|(it, _)| is_forbidden(*it)) {
            hidden += &xml[copied..start];
            hidden.extend(char::from_u32(STAND_INS + u32::from(character)));
            copied = start + length;
        }
    }
    if copied == 0 {
        return xml.into();
    }
    (hidden + &xml[copied..]).into()
}

/// Turns each stand-in back into its character.
pub(super) fn restore(value: &mut Value) {
    let original = |it: char| {
        let code = u32::from(it).checked_sub(STAND_INS);
        code.and_then(char::from_u32).filter(|it| is_forbidden(*it))
    };
    match value {
        Value::String(text) => *text = text.chars().map(|it| original(it).unwrap_or(it)).collect(),
        Value::Array(items) => items.iter_mut().for_each(restore),
        Value::Object(fields) => fields.values_mut().for_each(restore),
        _ => {}
    }
}

fn is_forbidden(character: char) -> bool {
    character < ' ' && !matches!(character, '\t' | '\n' | '\r')
}

/// The character of the numeric reference that `text` starts with, and the reference's length.
fn reference(text: &str) -> Option<(char, usize)> {
    let mut bytes = text.bytes().take(LONGEST_REFERENCE);
    let end = bytes.position(|byte| byte == b';')?;
    let digits = text[..end].strip_prefix("&#")?;
    let code = match digits.strip_prefix('x') {
        Some(hex) => u32::from_str_radix(hex, 16),
        None => digits.parse(),
    };
    Some((char::from_u32(code.ok()?)?, end + 1))
}
