//! The binary as a user sees it, against mock APIs on loopback.

#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    reason = "a test fails by panicking"
)]

mod answers;
mod arguments;
mod audit;
mod big_apis;
#[cfg(unix)] // Its stand-in for a browser is a shell script.
mod browser;
mod call_command;
mod catalogue;
mod changes;
mod compile;
mod connector_settings;
mod connectors;
mod databases;
mod demo;
mod diagnostics;
mod diff;
mod docs;
mod doctor;
mod effects;
mod erp_connectors;
mod examples;
mod export;
#[cfg(unix)] // It stops servers with SIGTERM, which Windows lacks.
mod fault_injection;
mod install;
mod logins;
mod mapping;
mod mcp;
mod network;
mod no_spec;
mod oauth;
mod outcomes;
mod paging;
mod policy;
mod recording;
mod reloading;
mod requests;
mod schemas;
mod scripts;
mod signatures;
mod signing;
mod soap;
mod sources;
mod spreadsheets;
mod stored_data;
mod support;
mod team;
mod usage;
mod values;
mod writes;
