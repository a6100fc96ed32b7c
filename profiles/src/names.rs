//! The names of profiles and connectors, which become file names and parts of tool names.

use crate::error::Error;

const MAX_NAME: usize = 40;

/// Refuses a name that could not be a file's, or part of a tool's.
pub fn check_name(name: &str) -> Result<(), Error> {
    let is_plain = name
        .chars()
        .all(|c| c.is_alphanumeric() || matches!(c, '_' | '-'));
    let length = name.chars().count();
    if !is_plain || name.starts_with('-') || !(1..=MAX_NAME).contains(&length) {
        return Err(Error::BadName(name.to_owned()));
    }
    Ok(())
}

/// Also refuses, on every system, what would break once the home folder is on Windows or macOS.
/// A name that is in use already passes, so that what an earlier Tenon made still opens.
pub(crate) fn check_new_name(name: &str, in_use: &[&str]) -> Result<(), Error> {
    check_name(name)?;
    if in_use.contains(&name) {
        return Ok(());
    }
    let lower = name.to_lowercase();
    if is_device(&lower) {
        return Err(Error::DeviceName(name.to_owned()));
    }
    for existing in in_use {
        if existing.to_lowercase() == lower {
            return Err(Error::NameClash {
                name: name.to_owned(),
                existing: (*existing).to_owned(),
            });
        }
    }
    Ok(())
}

fn is_device(lower: &str) -> bool {
    match lower.strip_prefix("com").or(lower.strip_prefix("lpt")) {
        Some(port) => port.chars().count() == 1 && "123456789¹²³".contains(port),
        None => matches!(lower, "con" | "prn" | "aux" | "nul"),
    }
}
