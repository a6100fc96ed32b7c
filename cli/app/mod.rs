//! What the commands do, apart from their flags and their printing. Each part decides, and gives
//! back a report for its command to show.

pub mod doctor;
pub mod engine;
pub mod install;
pub mod login;
pub mod policy;
pub mod reload;
pub mod run_flags;
pub mod source;
pub mod store;
pub mod targets;
