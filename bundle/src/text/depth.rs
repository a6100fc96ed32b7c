//! How deep brackets go. Parsers that recurse are guarded with this before they start.

/// Which brackets count.
#[derive(Clone, Copy, PartialEq)]
pub enum Nesting {
    /// `(`, `[` and `{`, in quotes too, since a language's own quoting is not known here.
    Code,
    /// `[` and `{`, in quotes too.
    Yaml,
    /// `[` and `{`, outside strings.
    Json,
}

/// The offset of the first bracket that goes deeper than `limit`.
pub fn deeper_than(text: &str, limit: usize, nesting: Nesting) -> Option<usize> {
    let mut depth = 0_usize;
    let mut in_string = false;
    let mut bytes = text.bytes().enumerate();
    while let Some((offset, byte)) = bytes.next() {
        match byte {
            b'"' if nesting == Nesting::Json => in_string = !in_string,
            b'\\' if in_string => _ = bytes.next(),
            _ if in_string => {}
            b'(' | b')' if nesting != Nesting::Code => {}
            b'(' | b'[' | b'{' if depth == limit => return Some(offset),
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    None
}
