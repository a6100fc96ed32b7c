//! The `'` that keeps a spreadsheet from running a CSV file's text as a formula.

/// Whether `text` gets a `'` before it. Text that only looks guarded gets one too, so that reading
/// can always take exactly one away.
pub(crate) fn needs_a_guard(text: &str) -> bool {
    let bare = text.trim_start_matches('\'');
    bare.starts_with(['\t', '\r']) || bare.trim_start().starts_with(['=', '+', '-', '@'])
}

/// The text that a CSV field stands for. `="007"` is how other programs keep a leading zero.
pub(crate) fn unguarded(field: &str) -> &str {
    if let Some(text) = field.strip_prefix('\'').filter(|text| needs_a_guard(text)) {
        return text;
    }
    let literal = field
        .strip_prefix("=\"")
        .and_then(|it| it.strip_suffix('"'));
    literal.filter(|text| !text.contains('"')).unwrap_or(field)
}
