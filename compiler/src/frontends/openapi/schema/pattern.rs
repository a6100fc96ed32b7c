//! Patterns that mean the same to Tenon and to the JavaScript validators of clients.

/// Syntax that one side reads differently, or that only Java, .NET or PCRE has.
const FOREIGN: [&str; 16] = [
    r"\A", r"\Z", r"\z", r"\p", r"\P", r"\x{", r"\<", r"\>", r"\a", "[[", "&&", "~~", "--", "*+",
    "++", "?+",
];
/// The punctuation that JavaScript lets a backslash precede, under the `u` flag.
const ESCAPABLE: &str = r"^$\.*+?()[]{}|/";

/// The pattern as every client can run it, or nothing if some cannot.
pub fn portable(pattern: &str) -> Option<String> {
    if is_between_slashes(pattern) || has_group_syntax(pattern) {
        return None;
    }
    if FOREIGN.iter().any(|foreign| pattern.contains(foreign)) {
        return None;
    }
    let pattern = without_needless_escapes(pattern);
    regex_syntax::ast::parse::Parser::new()
        .parse(&pattern)
        .ok()?;
    regress::Regex::with_flags(&pattern, "u").ok()?;
    Some(pattern)
}

/// `/^a$/i` was copied from source code, slashes and all.
fn is_between_slashes(pattern: &str) -> bool {
    pattern.starts_with('/')
        && pattern.trim_end_matches(['g', 'i', 'm']).ends_with('/')
        && pattern.contains(['^', '$'])
}

/// Flags, names and look-around.
fn has_group_syntax(pattern: &str) -> bool {
    pattern.matches("(?").count() != pattern.matches("(?:").count()
}

/// Other dialects read `\:` as a colon, and JavaScript refuses it.
fn without_needless_escapes(pattern: &str) -> String {
    let mut mended = String::with_capacity(pattern.len());
    let mut in_class = false;
    let mut characters = pattern.chars();
    while let Some(character) = characters.next() {
        match character {
            '[' => in_class = true,
            ']' => in_class = false,
            _ => {}
        }
        if character == '\\'
            && let Some(escaped) = characters.next()
        {
            let is_needed = escaped.is_ascii_alphanumeric()
                || ESCAPABLE.contains(escaped)
                || (in_class && escaped == '-');
            if is_needed {
                mended.push('\\');
            } else if in_class && matches!(escaped, '&' | '~') {
                // Doubled, these are set operators to Rust.
                mended.push_str(&format!(r"\x{:02X}", u32::from(escaped)));
                continue;
            }
            mended.push(escaped);
        } else {
            mended.push(character);
        }
    }
    mended
}

#[cfg(test)]
mod tests {
    use super::portable;

    #[test]
    fn needless_escapes_go_and_needed_ones_stay() {
        assert_eq!(portable(r"^\d\d\:\d\d$").unwrap(), r"^\d\d:\d\d$");
        assert_eq!(portable(r"a\-[\_\-\.]\\:").unwrap(), r"a-[_\-\.]\\:");
    }

    #[test]
    fn what_javascript_refuses_is_left_out() {
        for pattern in ["a]", "a}", r"\U0001F600", "(?i)a", "/^a$/i"] {
            assert_eq!(portable(pattern), None, "{pattern}");
        }
    }
}
