//! Tells a web address that lacks its `https://` from the name of a missing file.

use std::{net::IpAddr, path::Path};

use anyhow::Result;

use crate::ui;

/// With no port and no path, only its ending tells `erp.example.com` from `erp.swagger.json`.
const DOMAINS: [&str; 8] = [
    "com", "corp", "internal", "io", "lan", "local", "net", "org",
];

/// The scheme is not guessed: it decides whether a login travels encrypted.
pub fn refuse(source: &str) -> Result<()> {
    let (start, has_a_path) = match source.split_once('/') {
        Some((start, _)) => (start, true),
        None => (source, false),
    };
    if source.contains("://") || source.contains(['\\', '@']) || Path::new(start).exists() {
        return Ok(());
    }
    let (host, has_a_port) = match start.rsplit_once(':') {
        Some((host, port)) if port.parse::<u16>().is_ok() => (host, true),
        _ => (start, false),
    };
    let address = host.parse::<IpAddr>().ok();
    let is_here = host == "localhost" || address.is_some_and(|it| it.is_loopback());
    let is_a_domain = host.rsplit_once('.').is_some_and(|(name, ending)| {
        let is_a_word = ending.chars().all(char::is_alphabetic);
        !name.is_empty() && (DOMAINS.contains(&ending) || (has_a_path && is_a_word))
    });
    if !(has_a_port || is_here || address.is_some() || is_a_domain) {
        return Ok(());
    }
    let scheme = if is_here { "http" } else { "https" };
    // A query may hold a key.
    let shown = match source.split_once('?') {
        Some((address, _)) => format!("{address}?…"),
        None => source.to_owned(),
    };
    Err(ui::problem(
        format!("there is no file `{shown}`"),
        format!("if it is a web address, write it as {scheme}://{shown}"),
    ))
}
