//! The binary as a user sees it, against mock APIs on loopback.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, reason = "a test fails by panicking")]

mod main_job;
mod sources;
mod support;
