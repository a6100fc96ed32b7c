//! `NAME=VALUE` lines, as a `.env` file has them.
//!
//! The libraries for this expand `$` and backslashes, which would change a password in silence.

/// The number of each line that says something, with its name and value. One with no `=` has no name.
pub fn assignments(input: &str) -> Vec<(usize, String, String)> {
    let input = input.replace("\r\n", "\n").replace('\r', "\n");
    let mut found = Vec::new();
    let mut lines = input.lines().zip(1..);
    while let Some((line, number)) = lines.next() {
        let line = line.trim_start();
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let line = line.strip_prefix("export ").unwrap_or(line);
        let (name, written) = line.split_once('=').unwrap_or_default();
        let mut written = written.to_owned();
        // A key in PEM form runs over several lines.
        while written.matches("-----BEGIN").count() > written.matches("-----END").count()
            && let Some((more, _)) = lines.next()
        {
            written.extend(["\n", more]);
        }
        // Its closing quote may have a line of its own.
        if written.contains("-----END")
            && let Some((quote @ ("\"" | "'"), _)) = lines.clone().next()
        {
            lines.next();
            written += quote;
        }
        found.push((number, name.trim().to_owned(), value(&written).to_owned()));
    }
    found
}

/// Without matching quotes, or else without the spaces around it and a comment after it.
fn value(written: &str) -> &str {
    for quote in ['"', '\''] {
        let Some(rest) = written.trim_start().strip_prefix(quote) else {
            continue;
        };
        // The value may hold its own kind of quote, so the one that ends it has nothing after it.
        for (end, _) in rest.match_indices(quote) {
            if rest
                .get(end + 1..)
                .is_some_and(|after| without_comment(after).is_empty())
            {
                return rest.get(..end).unwrap_or(rest);
            }
        }
    }
    without_comment(written)
}

/// A `#` starts a comment only after a space, since passwords have them too.
fn without_comment(text: &str) -> &str {
    let start = [" #", "\t#"]
        .iter()
        .filter_map(|mark| text.find(mark))
        .min();
    start.and_then(|at| text.get(..at)).unwrap_or(text).trim()
}
