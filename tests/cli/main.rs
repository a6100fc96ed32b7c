//! The binary as a user sees it, against mock APIs on loopback.

#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    reason = "a test fails by panicking"
)]

mod audit;
mod big_apis;
mod catalogue;
mod compile;
mod docs;
mod doctor;
mod export;
mod faults;
mod install;
mod logins;
mod main_job;
mod mapping;
mod oauth;
mod paging;
mod policy;
mod requests;
mod sources;
mod stored_data;
mod support;
mod team;
