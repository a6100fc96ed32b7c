//! Stored settings, checked logins, and a server that picks up changes.
