//! Passwords inside what people type for an address, which an error must not repeat.

use std::ops::Range;

const KEYS: [&str; 2] = ["password", "pwd"];

/// A URL or a connection string, with the word `PASSWORD` in the place of its password.
pub fn without_password(text: &str) -> String {
    let mut shown = text.to_owned();
    for find in [after_a_key, after_a_user] {
        if let Some(span) = find(&shown) {
            shown.replace_range(span, "PASSWORD");
        }
    }
    shown
}

/// Whether it is a URL or a connection string with a password.
pub fn holds_a_password(text: &str) -> bool {
    after_a_key(text).or_else(|| after_a_user(text)).is_some()
}

/// All that follows `password=`, since each driver quotes and ends a value in its own way.
fn after_a_key(text: &str) -> Option<Range<usize>> {
    text.match_indices('=').find_map(|(at, _)| {
        let before = text.get(..at)?.trim_end();
        let key = before.rsplit([' ', ';', '?', '&', ':', '=']).next()?;
        let is_a_key = KEYS.iter().any(|it| key.eq_ignore_ascii_case(it));
        is_a_key.then_some(at + 1..text.len())
    })
}

/// The middle of `user:password@host`.
fn after_a_user(text: &str) -> Option<Range<usize>> {
    let end = text.rfind('@')?;
    let before = text.get(..end)?;
    let account = before.split_once("://").map_or(before, |(_, rest)| rest);
    let (user, password) = account.split_once(':')?;
    // A path may have an `@` too, after a drive's letter or a port.
    let follows_a_drive_or_port = password
        .split_once(['/', '\\'])
        .is_some_and(|(start, _)| start.chars().all(|it| it.is_ascii_digit()));
    let is_a_path = user.contains(['/', '\\']) || follows_a_drive_or_port;
    (!is_a_path).then_some(end - password.len()..end)
}
