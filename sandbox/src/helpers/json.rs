//! What can be said of JSON text without parsing it.

/// A float keeps every number that has fewer digits than this.
const FLOAT_DIGITS: usize = 16;

/// Whether `json` needs more than the engine's own parser, for a long number or one of Tryton's objects.
pub fn needs_reviving(json: &str) -> bool {
    has_long_number(json) || json.contains("\"__class__\"")
}

fn has_long_number(json: &str) -> bool {
    let mut digits = 0;
    for byte in outside_strings(json) {
        match byte {
            b'0'..=b'9' if digits + 1 == FLOAT_DIGITS => return true,
            b'0'..=b'9' => digits += 1,
            b'.' => {}
            _ => digits = 0,
        }
    }
    false
}

/// How many values `json` holds, at the most. Once parsed, each takes far more room than its text.
pub fn count_values(json: &str) -> usize {
    let openers = outside_strings(json).filter(|byte| matches!(byte, b'[' | b'{' | b','));
    1 + openers.count()
}

/// How many lists and objects of `json` are inside one another, at the most.
pub fn depth(json: &str) -> usize {
    let mut depth = 0_usize;
    let mut deepest = 0;
    for byte in outside_strings(json) {
        match byte {
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}

/// The bytes of `json`, with each string reduced to one quote.
fn outside_strings(json: &str) -> impl Iterator<Item = u8> {
    let mut bytes = json.bytes();
    std::iter::from_fn(move || {
        let byte = bytes.next()?;
        if byte != b'"' {
            return Some(byte);
        }
        loop {
            match bytes.next()? {
                b'"' => return Some(byte),
                b'\\' => _ = bytes.next(),
                _ => {}
            }
        }
    })
}
